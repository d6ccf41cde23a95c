"""The machines that this one syncs with, what each may have, and how the last sync went."""

from typing import Any, NamedTuple

from backup import state
from vault import files, ids, paths
from vault.errors import CvError
from vault.projects.registry import PERSONAL_ID, Project, all_projects

# Neither can be the name of a host.
BACKUP = "(backup)"
_VISITOR = "(from) "


class Limit(NamedTuple):
    """What is exchanged with one machine, in both directions."""

    projects: list[str] | None = None  # their ids, or None for every project
    personal: bool = False

    def covers(self, project_id: str) -> bool:
        if project_id.casefold() == PERSONAL_ID:  # a Mac opens that folder under any spelling
            return self.personal and project_id == PERSONAL_ID
        return self.projects is None or project_id in self.projects

    def inside(self) -> list[Project]:
        return [project for project in all_projects() if self.covers(project.id)]

    def outside(self) -> list[Project]:
        return [project for project in all_projects() if not self.covers(project.id)]

    def within(self, other: "Limit") -> "Limit":
        """What both allow."""
        projects = other.projects if self.projects is None else list(filter(other.covers, self.projects))
        return Limit(projects, self.personal and other.personal)

    def told_of(self, forgotten: set[str]) -> set[str]:
        """The forgotten list holds only ids, but that of a project tells its name."""
        stamps = (line for line in forgotten if line.startswith("project:"))
        return forgotten - {line for line in stamps if not self.covers(line.partition(":")[2].rpartition("@")[0])}

    def in_words(self) -> str:
        names = ["every project"] if self.projects is None else [Project(id).name for id in self.projects]
        return ", ".join([*names, "the personal vault"] if self.personal else names) or "nothing"


class Peer(NamedTuple):
    """A host, the backup, or a machine that syncs from its end."""

    key: str
    limit: Limit = Limit()
    program: str = ""  # the path of cv there, if the user gave one
    machine: str = ""  # the id that it gave, which nothing proves
    synced: str = ""
    told: str = ""  # the digest of this machine's forgotten list, as it last got it
    error: str = ""

    @property
    def is_host(self) -> bool:
        return not self.key.startswith("(")


def digest_of(forgotten: set[str]) -> str:
    return ids.stable_id(*sorted(forgotten)) if forgotten else ""


def visitor(machine: str) -> str:
    """The key of a machine that syncs from its end."""
    return _VISITOR + machine


def all_peers() -> dict[str, Peer]:
    """Damage is an error, since a lost limit would send what the user has held back."""
    found = {}
    for key, saved in files.read_json(paths.SYNC_PEERS(), {}).items():
        match saved:
            case {"projects": None | list() as projects, "personal": bool(personal)}:
                texts: list[Any] = [saved.get(name) for name in Peer._fields[2:]]
                if all(isinstance(text, str) for text in (*texts, *(projects or ()))):
                    found[key] = Peer(key, Limit(projects, personal), *texts)
        if key not in found:
            raise CvError(f"{paths.SYNC_PEERS()} is damaged. Delete it, then name each host and its limit again.")
    return found


def has_partners() -> bool:
    """Tells whether there is a host or a backup to sync with."""
    return bool(state.target()) or any(peer.is_host for peer in all_peers().values())


def limit_for(machine: str, limit: Limit) -> Limit:
    """A limit that the user gave a host also holds when the same machine comes by another way."""
    for peer in all_peers().values():
        if peer.is_host and peer.machine == machine:
            limit = limit.within(peer.limit)
    return limit


def note(key: str, *, create: bool = True, **changes: Any) -> None:
    with files.editing_json(paths.SYNC_PEERS(), {}) as saved:
        if create or key in saved:
            peer = all_peers().get(key, Peer(key))._replace(**changes)
            saved[key] = peer.limit._asdict() | {name: getattr(peer, name) for name in Peer._fields[2:]}


def remove(key: str) -> None:
    with files.editing_json(paths.SYNC_PEERS(), {}) as saved:
        del saved[key]
