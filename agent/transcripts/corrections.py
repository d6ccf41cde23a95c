"""Bringing a stored session in line with a new reading of its transcript.

Capture only appends what is new. An earlier release may have missed an event or mislabelled one, and a later record
may change what an earlier one means. A stored event is changed only if a reader names it and its text is as it was
read, so whatever someone wrote or edited by hand stays.
"""

from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from itertools import pairwise, takewhile

from agent.adapter.events import Misread, plan_title
from agent.adapter.reader import Reader
from vault import files, paths
from vault.events import MESSAGE_TYPES, Event, Session, compaction_event
from vault.projects import registry
from vault.store import copies, exclusions, folders, session_file, unfinished
from vault.store.capture import clean_events
from vault.store.sanitizer import clean_title, differ_only_in_masks, learn_secrets

# These alone are no conversation.
_INCIDENTAL = ("unknown", "limit", "rewind", "compaction")


def is_conversation(events: list[Event]) -> bool:
    return any(event.type not in _INCIDENTAL or event.data.get("summary") for event in events)


class Corrector:
    """Serves one reader. If `partial`, not all that it reads gets stored, so nothing may be removed."""

    def __init__(self, reader: Reader, reread: Callable[[], Reader], *, partial: bool) -> None:
        self._reader, self._reread, self._partial = reader, reread, partial
        self._withheld: set[str] = set()  # events that would double one which has to stay
        self._held: dict[str, list[Event]] = {}  # of sessions that have no conversation yet
        self._harmless = "", set[str]()  # as of this stamp, the events before any that is kept out
        self._met: dict[str, Session] = {}

    def is_holding(self) -> bool:
        return bool(self._held)

    def settle(self, session: Session, events: list[Event]) -> tuple[list[Event], int]:
        """Correct the session's file. Returns the events to capture, and how many were put among the stored ones."""
        self._withdraw()
        amended = self._reader.misread.pop(session.id, (session, []))[1]
        unique = {event.id: event for event in (*self._held.pop(session.id, ()), *events)}
        events = self._without_telltale_summaries([event for id, event in unique.items() if id not in self._withheld])
        path = session_file.locate(session)
        if session.id not in self._met and not self._partial:
            self._met[session.id] = session
            if path:
                _drop_unknown(session, only_if_alone=True)
                path = session_file.locate(session)  # it is gone if it held nothing else
        if not path:
            if is_conversation(events):
                return events, 0
            self._held |= {session.id: events} if events else {}
            return [], 0
        known = session_file.event_ids(path)
        amended = [misread for misread in amended if misread.id in known]
        allowed = exclusions.allowed(session.id, events)
        if not amended and not any(a.id not in known and b.id in known for a, b in pairwise(allowed)):
            return events, 0
        with _editing(session) as copy:
            inserted = self._amend(session, copy, exclusions.allowed(session.id, events), amended) if copy else 0
        return [event for event in events if event.id not in self._withheld], inserted

    def finish(self, *, whole: bool) -> None:
        """`whole` says that the transcript was read from its top to its end."""
        self._withdraw()
        self._reader.misread.clear()
        for session in self._met.values() if whole else ():
            _drop_unknown(session, keeping=set(self._reader.unknown))

    def _withdraw(self) -> None:
        """Remove the events that stand for nothing now, or for events with other ids or in another session."""
        for session, misreads in self._reader.misread.values():
            void = [each for each in misreads if each.is_withdrawal]
            misreads[:] = [each for each in misreads if not each.is_withdrawal]
            path = session_file.locate(session) if void else None
            known = session_file.event_ids(path) if path else set[str]()
            if not (void := [each for each in void if each.id in known]):
                continue
            if self._partial:
                self._withheld.update(id for each in void for id in each.instead)
                continue
            with _editing(session) as copy:
                gone = _as_read(copy, void) if copy else set()
                self._withheld.update(id for each in void if each.id not in gone for id in each.instead)
                if copy and gone:
                    copy.events = [event for event in copy.events if event.id not in gone]
                    if session.parent and not copy.session.parent:  # it turned out to be a copy
                        copy.session.kind, copy.session.parent = session.kind, session.parent

    def _amend(self, session: Session, copy: copies.SessionCopy, events: list[Event], misreads: list[Misread]) -> int:
        learn_secrets(session.id, events)  # a missed event may repeat a secret that a stored one gave away
        stored, untouched = {event.id: event for event in copy.events}, _as_read(copy, misreads)
        edited = (each for each in misreads if each.id not in untouched)
        self._withheld.update(id for each in edited for id in each.instead if id not in stored)
        last = max((place for place, event in enumerate(events) if event.id in stored), default=-1)
        wanted = [e for e in events[: last + 1] if e.id in untouched or not (e.id in stored or e.id in self._withheld)]
        cleaned = {event.id: event for event in unfinished.settled(clean_events(session, wanted), stored)}
        before: dict[str, list[Event]] = {}  # the missing events, by the stored one that comes next
        missing: list[Event] = []
        for event in events[: last + 1]:
            if event.id in stored:
                before[event.id], missing = missing, []
            elif event.id in cleaned:
                missing.append(cleaned[event.id])
        inserted, merged = sum(map(len, before.values())), list[Event]()
        for old in copy.events:
            new = cleaned.get(old.id, old)
            merged += [*before.pop(old.id, ()), old if repr(new) == repr(old) else new]
        copy.events = merged
        if merged != list(stored.values()):
            copy.session.interactive &= session.interactive
        return inserted

    def _without_telltale_summaries(self, events: list[Event]) -> list[Event]:
        """A summary retells all that came before it, so it would bring back what was forgotten or said in a pause."""
        if not any(event.data.get("summary") for event in events):
            return events
        if not exclusions.forgotten_ids() and not exclusions.pauses():
            return events
        if self._harmless[0] != (stamp := self._reader.stamp()):
            self._harmless = stamp, {event.id for event in _until_one_is_kept_out(self._reread())}
        harmless = self._harmless[1]
        return [
            compaction_event(event.id, event.time) if event.data.get("summary") and event.id not in harmless else event
            for event in events
        ]


def _drop_unknown(session: Session, *, keeping: Set[str] = frozenset(), only_if_alone: bool = False) -> None:
    """Remove the records that were stored as unknown, and are understood now."""
    if not (path := session_file.locate(session)) or b'"type":"unknown"' not in files.read_bytes(path):
        return
    with _editing(session) as copy:
        if copy and (not only_if_alone or all(event.type == "unknown" for event in copy.events)):
            copy.events = [e for e in copy.events if e.type != "unknown" or e.data.get("record") in keeping]


def _until_one_is_kept_out(reader: Reader) -> Iterator[Event]:
    for session, events in reader.read():
        allowed = set(exclusions.allowed(session.id, events))
        yield from takewhile(allowed.__contains__, events)
        if len(allowed) < len(events):
            return


@contextmanager
def _editing(session: Session) -> Iterator[copies.SessionCopy | None]:
    """The session's file, locked. It is written again if its events change, and removed if nothing is left."""
    with files.Lock(paths.vaults(), shared=True):
        if not (path := session_file.locate(session)):
            yield None
            return
        with files.Lock(registry.vault_of(path)):
            copy = copies.read(path)
            events = list(copy.events)
            yield copy
            if copy.events == events:
                return
            if not (copy.events or copy.preamble or copy.properties):
                folders.remove_through_links(path)
                session.path = ""
                return
            if copy.events and copy.session.title == copies.title_from(events):  # so nobody chose it
                copy.session.title = _title(copy.events)
            if copy.events and copy.session.started_at == events[0].time:
                copy.session.started_at = copy.events[0].time
            copy.write(path)


def _as_read(copy: copies.SessionCopy, misreads: list[Misread]) -> set[str]:
    """The ids of those that nobody has edited since they were stored. The rules for masking may have changed since."""
    stored, found = {event.id: event for event in copy.events}, set()
    for read in (each.event for each in misreads if each.id in stored):
        event, cleaned = stored[read.id], clean_events(copy.session, [read])
        same = any(event.text == each.text or differ_only_in_masks(event.text, each.text) for each in cleaned)
        if same and event.type == read.type:
            found.add(event.id)
    return found


def _title(events: list[Event]) -> str:
    first = next((event for event in events if event.type in MESSAGE_TYPES), events[0])
    return clean_title(plan_title(first.text)) if first.data.get("approved_plan") else copies.title_from(events)
