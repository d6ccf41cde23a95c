"""The register of the agents' sessions that `cv` wrote turns into. It holds ids, paths and times, and no text."""

from contextlib import suppress
from typing import NamedTuple

from vault import files, ids, paths
from vault.errors import DamagedFileError
from vault.events import Session
from vault.projects import registry
from vault.store import links


class Written(NamedTuple):
    agent: str
    native_id: str
    transcript: str
    created: bool  # by cv; else it is the agent's own, and cv added to it
    projects: list[str]  # those that the turns came from
    sessions: dict[str, int]  # likewise, each with how many events it had then
    until: str  # it was told of what happened up to this time
    origin: str  # the session that it continues, until that link is in the vault

    @property
    def id(self) -> str:
        """In the vault, where it is once the user has typed into it."""
        return ids.stable_id(self.agent, self.native_id)

    def save(self) -> None:
        files.write_json(_path(self.id), self._asdict(), durable=False)

    def drop(self) -> None:
        files.remove(_path(self.id))


def find(session_id: str) -> Written | None:
    try:
        return Written(**files.read_expendable(_path(session_id)))
    except TypeError:  # there is none
        return None


def all_written() -> list[Written]:
    """The oldest first."""
    found = (find(name.removesuffix(".json")) for name in files.names_in(paths.WRITTEN_SESSIONS()))
    return sorted(filter(None, found), key=lambda written: written.until)


def link(session: Session) -> None:
    """Join a session that has new events to the thread that was carried into it, however late it was first used."""
    if (written := find(session.id)) and written.origin:
        with suppress(DamagedFileError):  # capture goes on, and its next events try again
            links.add_link(registry.project_of(session), written.origin, session.id, links.HANDED_OFF)
            written._replace(origin="").save()


def _path(session_id: str) -> str:
    return paths.WRITTEN_SESSIONS(f"{session_id}.json")
