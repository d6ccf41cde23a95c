"""Reading a transcript that is one JSON document, which its agent writes anew after each step."""

from collections.abc import Iterator
from typing import Any

from agent.adapter.reader import Batch, Reader, modified
from agent.adapter.records import MALFORMED, load
from agent.adapter.undone_turns import Undoing
from vault.events import Event, Session


class DocumentReader(Reader):
    """A subclass implements `describe` and `events`. What the document no longer holds was undone."""

    def reset(self) -> None:
        super().reset()
        self._session: Session | None = None
        self._undoing = Undoing()
        self.whole = True  # false once the agent has dropped turns for another reason than an undo

    def describe(self, document: Any) -> Session:
        raise NotImplementedError

    def events(self, session: Session, document: Any) -> Iterator[Event]:
        """All that it holds. A damaged message is counted and passed over."""
        raise NotImplementedError

    def peek(self) -> Session | None:
        try:
            return self.describe(load(self.path))
        except MALFORMED:
            return None
        finally:
            self.reset()

    def read(self) -> Iterator[Batch]:
        document = load(self.path)
        self.damaged, self._awaited = 0, {}
        self.unknown.clear()
        try:
            session = self._session = self._session or self.describe(document)
            events = list(self.events(session, document))
        except MALFORMED:  # also while it is half written
            self.damaged += 1
            return
        whole = self.whole and not self.damaged
        self.emit_all(session, self._undoing.news(session, events, modified(self.path), whole=whole))
        yield from self.take()
