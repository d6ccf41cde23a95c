"""For agents that delete what the user undoes. Only the vault still has those turns, so it is compared."""

from vault import ids
from vault.errors import DamagedFileError
from vault.events import Event, Session, rewind_event
from vault.store import session_file

_UNDONE_TYPES = ("user", "agent", "command", "edit", "tool", "plan", "delegation")


class Undoing:
    """Follows one session, of which it is told every event that the agent still has."""

    def __init__(self) -> None:
        self._standing: set[str] | None = None
        self._ended: set[str] = set()
        self._sent: set[str] = set()

    def news(self, session: Session, events: list[Event], time: str, *, whole: bool) -> list[Event]:
        """What of `current` no earlier call returned. Unless the events are the `whole` session, nothing is undone."""
        events = self.current(session, events, time) if whole else events
        new = [event for event in events if event.id not in self._sent]
        self._sent.update(event.id for event in new)
        return new

    def current(self, session: Session, events: list[Event], time: str) -> list[Event]:
        """The events, then a rewind of the stored ones that are gone. One that is back gets a new id."""
        present = {event.id for event in events}
        stored = self._read(session) if self._standing is None or not self._standing <= present else []
        self._standing = present
        events = [self._revived(event) for event in events]
        # `cv forget --text` changes an event's id, but not its citation.
        cited = {ids.citation(event.id) for event in events} | self._ended
        undoable = (event.id for event in stored if event.type in _UNDONE_TYPES and "awaits" not in event.data)
        if gone := [id for id in undoable if ids.citation(id) not in cited]:
            self._ended.update(map(ids.citation, gone))
            events.append(rewind_event(ids.stable_id(gone[0], gone[-1], "rewind"), time, gone))
        return events

    def _read(self, session: Session) -> list[Event]:
        try:
            stored = session_file.read(path)[1] if (path := session_file.locate(session)) else []
        except DamagedFileError:
            return []
        self._ended.update(ids.citation(id) for event in stored if event.type == "rewind" for id in event.ends)
        return stored

    def _revived(self, event: Event) -> Event:
        while ids.citation(event.id) in self._ended:
            event = Event(ids.stable_id(event.id, "again"), event.type, event.time, event.text, event.data)
        return event


def is_stored_as_fork(session: Session) -> bool:
    """If so, the vault got the turns that it inherited before the agent deleted its parent."""
    return bool((path := session_file.locate(session)) and session_file.read(path)[0].parent)
