"""Which sessions make one thread, and the title that the user gave it."""

from functools import cached_property

from vault.events import Event, Session
from vault.index.database import Index
from vault.projects import registry
from vault.store import links
from vault.text.lines import as_title

LARGEST = 500  # sessions


class Joins:
    """It reads each project's links, and the titles, once."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._links: dict[str, dict[str, list[links.Link]]] = {}

    def sessions_with(self, first: Session, *, onwards: bool = False) -> list[Session]:
        """Gives the sessions of its thread or, with `onwards`, only those that hand-offs lead to from it."""
        found, seen = [first], {first.id}
        for session in found:
            near = [link[end] for link in self._links_of(session) for end in (("to",) if onwards else ("from", "to"))]
            if not onwards:
                near += [child.id for child in self._index.children(session) if child.kind == "fork"]
                near += [session.parent] * (session.kind == "fork")
            new = [session_id for session_id in dict.fromkeys(near) if session_id not in seen][: LARGEST - len(seen)]
            seen.update(new)
            found += self._index.sessions_called(new)
        return found

    def given_title(self, sessions: list[Session]) -> str:
        """Gives the last title that any of them was given, or nothing."""
        given = [event for session in sessions if (event := self.titles.get(session.id))]
        return as_title(max(given, key=lambda event: event.time).text) if given else ""

    @cached_property
    def titles(self) -> dict[str, Event]:
        """Gives the last title of each session that has one."""
        return {str(event.data.get("of")): event for event in self._index.events_of_type("title")}

    def _links_of(self, session: Session) -> list[links.Link]:
        project = registry.project_of(session)
        if project.id not in self._links:
            by_session = self._links[project.id] = {}
            for link in links.hand_offs(project):
                for end in ("from", "to"):
                    by_session.setdefault(link[end], []).append(link)
        return self._links[project.id].get(session.id, [])
