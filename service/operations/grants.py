"""What each client may read and write. `allows` is the one rule, for every server.

A client has the project that it runs in. All else takes a grant, which is read from disk at each call.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Literal

from service.operations.caller import AGENT, Caller
from service.operations.caller import PERSONAL_MEMORY as PERSONAL_MEMORY
from vault import files, ids, paths, times
from vault.errors import CvError, DamagedFileError, UsageError
from vault.index.database import Index, open_confined
from vault.projects import registry
from vault.projects.registry import PERSONAL_ID, Project

if TYPE_CHECKING:
    from vault.threads.choice import Asker

Access = Literal["read", "write"]  # neither implies the other
READ: Access = "read"
WRITE: Access = "write"
PENDING, GRANTED, DENIED = "pending", "granted", "denied"

DAY = 86400
DEFAULT_SECONDS = 30 * DAY
REQUEST_SECONDS = 7 * DAY
DENIAL_SECONDS = DAY  # during which the client cannot ask again
MOST_REQUESTS = 20  # of one client
LONGEST_TEXT = 300


@dataclass(frozen=True)
class Client(Caller):
    """A program that calls one of the servers. Whatever it writes is marked as an agent's.

    `name` must come from the user's own configuration or from a credential, never from the client's say-so.
    """

    kind: str  # mcp, api or browser
    name: str  # a client with none can hold no grant
    folder: str = ""  # where it runs, if that is known for sure
    program: str = ""  # what it calls itself, which only narrows: agents borrow each other's configuration
    is_confined = True

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z0-9._-]{0,64}", self.name):
            raise UsageError(f"'{self.name}' is no client name. Use up to 64 small letters, digits, '.', '_' and '-'.")

    @property
    def id(self) -> str:
        return f"{self.kind}:{self.name}"

    def own_project(self) -> Project | None:
        """The home and temporary folders belong to the personal vault, which nobody has by merely starting there."""
        project = registry.find(self.folder) if self.folder else None
        return project if project and project.id != PERSONAL_ID else None

    @property
    def by(self) -> str:
        return AGENT

    def may_read(self, scope: str) -> bool:
        return allows(self, scope, READ)

    def require_write(self, scope: str, named: str) -> None:
        if not allows(self, scope, WRITE):
            raise NotGrantedError(named, WRITE)

    def project(self, named: str = "") -> Project | None:
        return require(self, named.strip() or self.folder, READ) if named.strip() or super().project() else None

    def project_to_write(self, named: str = "") -> Project:
        if not named.strip() and not super().project():
            super().project_to_write()
        project = require(self, named.strip() or self.folder, WRITE)
        return registry.personal() if project.id == PERSONAL_ID else project

    def open_index(self, projects: list[Project] | None) -> Index:
        return open_confined(readable(self) if projects is None else [one for one in projects if self.may_read(one.id)])

    def asker(self, worktree: str) -> Asker:
        from agent.asker import of_agent

        return of_agent(worktree) if self.kind == "mcp" else super().asker(worktree)


@dataclass(frozen=True)
class Grant:
    """A request, and what the user made of it."""

    id: str
    state: str
    client: str
    program: str  # empty for any
    access: Access
    asked_for: str  # in the client's words, which may name nothing
    scope: str  # empty until granted
    reason: str
    folder: str
    time: str
    expires: str  # empty for never

    def is_for(self, client: Client) -> bool:
        return self.client == client.id and self.program in ("", _plain(client.program))

    def as_json(self) -> dict[str, str]:
        return asdict(self)


class NotGrantedError(CvError):
    """Its words are the same whether or not the project exists."""

    def __init__(self, asked_for: str | None, access: Access) -> None:
        scope = "any project" if asked_for is None else f"'{asked_for}'"
        super().__init__(f"No {access} access to {scope} has been granted.")


def allows(client: Client, scope: str, access: Access) -> bool:
    if (own := client.own_project()) and own.id == scope:
        return True
    covering = (scope, PERSONAL_ID) if scope == PERSONAL_MEMORY else (scope,)
    return any(grant.scope in covering and grant.access == access for grant in held_by(client))


def has(client: Client, asked_for: str, access: Access) -> bool:
    """As `allows`, for a name or path in the client's words."""
    return allows(client, scope_named(_anchored(client, asked_for)), access)


def require(client: Client, asked_for: str, access: Access) -> Project:
    """The project of this name or path, if the client may have it."""
    scope = scope_named(_anchored(client, asked_for))
    if scope in ("", PERSONAL_MEMORY) or not allows(client, scope, access):
        raise NotGrantedError(asked_for, access)
    return Project(scope)


def readable(client: Client) -> list[Project]:
    """All that the client may read, its own project first."""
    scopes = [own.id] if (own := client.own_project()) else []
    scopes += [grant.scope for grant in held_by(client) if grant.scope != PERSONAL_MEMORY]
    return [Project(scope) for scope in dict.fromkeys(scopes) if allows(client, scope, READ)]


def held_by(client: Client) -> list[Grant]:
    try:
        return [grant for grant in listed() if client.name and grant.state == GRANTED and grant.is_for(client)]
    except DamagedFileError:  # it grants nothing, and `cv doctor` says why
        return []


def listed() -> list[Grant]:
    """The requests, grants and denials that have not expired, oldest first."""
    now = times.now()
    try:
        stored = [Grant(**record) for record in files.read_json(paths.GRANTS(), [])]
        if not all(isinstance(value, str) for grant in stored for value in vars(grant).values()):
            raise TypeError("a field is not text")
        return [grant for grant in stored if grant.expires == "" or times.iso(grant.expires) > now]
    except (TypeError, ValueError) as error:
        raise DamagedFileError(paths.GRANTS(), error) from None


def request(client: Client, asked_for: str, access: Access, reason: str = "") -> Grant:
    """Ask the user, or return the request or denial that already stands. No project is looked up, so none shows."""
    asked = _new(client, asked_for, access, reason)
    with _changing() as grants:
        open_ones = [grant for grant in grants if grant.state != GRANTED and grant.client == client.id]
        for grant in open_ones:
            if grant.is_for(client) and (grant.asked_for.lower(), grant.access) == (asked.asked_for.lower(), access):
                return grant
        if len(open_ones) >= MOST_REQUESTS:
            raise CvError(f"{client.id} has made {MOST_REQUESTS} requests already. The user must settle those first.")
        grants.append(asked)
    return asked


def approve(grant_id: str, scope: str, seconds: float | None = DEFAULT_SECONDS) -> Grant:
    """Stores the yes that `consent` has had from the user. `scope` is `scope_named(asked_for)`, as shown to them."""
    with _changing() as grants:
        return _add_granted(grants, _take_request(grants, grant_id), scope, seconds)


def give(client: Client, scope: str, access: Access, seconds: float | None = DEFAULT_SECONDS) -> Grant:
    """As `approve`, with no request."""
    asked = _new(client, scope, access, "")
    with _changing() as grants:
        return _add_granted(grants, asked, scope, seconds)


def deny(grant_id: str) -> Grant:
    with _changing() as grants:
        grants.append(replace(_take_request(grants, grant_id), state=DENIED, expires=_in(DENIAL_SECONDS)))
        return grants[-1]


def revoke(grant_or_client_id: str) -> list[Grant]:
    """End one grant, or all of a client's."""
    with _changing() as grants:
        ended = [each for each in grants if each.state == GRANTED and grant_or_client_id in (each.id, each.client)]
        grants[:] = [grant for grant in grants if grant not in ended]
    return ended


def remove_all(client: Client) -> None:
    """Ends a client's grants, and drops its requests, answered or not."""
    with _changing() as grants:
        grants[:] = [grant for grant in grants if grant.client != client.id]


def find(grant_id: str) -> Grant:
    for grant in listed():
        if grant.id == grant_id.strip("[] ").lower():
            return grant
    raise CvError(f"No request has the id '{grant_id}'. It may have expired: `cv grants` lists them.")


def scope_named(name_or_path: str) -> str:
    """Empty if it names nothing. A client must not learn which."""
    if is_personal_memory(name_or_path):
        return PERSONAL_MEMORY
    try:
        return registry.named(name_or_path).id
    except (CvError, OSError, ValueError):
        return ""


def is_personal_memory(name: str) -> bool:
    return re.split(r"[\s_-]+", name.strip().lower()) == PERSONAL_MEMORY.split()


def scope_title(scope: str) -> str:
    """For the user."""
    titles = {PERSONAL_MEMORY: "your personal memory", PERSONAL_ID: "your personal vault (memory, chats and sessions)"}
    return titles.get(scope) or f"the project {Project(scope).name}"


@contextmanager
def _changing() -> Iterator[list[Grant]]:
    with files.editing_json(paths.GRANTS(), []) as records:
        grants = listed()
        yield grants
        records[:] = [grant.as_json() for grant in grants]


def _new(client: Client, asked_for: str, access: Access, reason: str) -> Grant:
    if not client.name:
        raise CvError("This client has no name, so it can hold no grant. Start its server as `cv mcp --client NAME`.")
    if not asked_for.strip():
        raise UsageError(f"Name a project, or '{PERSONAL_MEMORY}'.")
    return Grant(
        id=ids.citation(ids.random_id()),
        state=PENDING,
        client=client.id,
        program=_plain(client.program),
        access=access,
        asked_for=_plain(_anchored(client, asked_for)),
        scope="",
        reason=_plain(reason),
        folder=client.folder,
        time=times.now(),
        expires=_in(REQUEST_SECONDS),
    )


def _add_granted(grants: list[Grant], asked: Grant, scope: str, seconds: float | None) -> Grant:
    """It replaces an earlier grant of the same, so that one revocation ends the access."""
    if not scope:
        raise CvError(f"No project is called '{asked.asked_for}' or lies there. `cv projects` lists them.")
    expires = "" if seconds is None else _in(seconds)
    granted = replace(asked, state=GRANTED, scope=scope, time=times.now(), expires=expires)
    same = (asked.client, scope, asked.access)
    grants[:] = [
        old for old in grants if (old.client, old.scope, old.access) != same or asked.program not in ("", old.program)
    ]
    grants.append(granted)
    return granted


def _take_request(grants: list[Grant], grant_id: str) -> Grant:
    if (found := find(grant_id)).state not in (PENDING, DENIED):
        raise CvError(f"{found.id} is granted already. `cv grants revoke {found.id}` ends it.")
    grants.remove(found)
    return found


def _anchored(client: Client, asked_for: str) -> str:
    """A relative path means the same when the user approves it from another folder."""
    asked_for = asked_for.strip()
    if os.sep in asked_for or asked_for in (".", "..", "~"):
        return os.path.normpath(os.path.join(client.folder or os.sep, os.path.expanduser(asked_for)))
    return asked_for


def _plain(text: str) -> str:
    from vault.store.sanitizer import clean_field

    return " ".join("".join(filter(str.isprintable, " ".join(clean_field(text).split()))).split())[:LONGEST_TEXT]


def _in(seconds: float) -> str:
    return times.iso(time.time() + seconds)
