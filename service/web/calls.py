"""What an endpoint is made of: its address, a call's parameters as the library's own values, and its answer."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeVar

from service.operations import references
from service.operations.caller import Caller
from service.operations.grants import Client
from vault import paths
from vault.errors import CvError, UsageError
from vault.events import Event, Session
from vault.index.database import Index
from vault.index.filters import Filter, typed_filter
from vault.projects import registry
from vault.projects.registry import Project

EVERY_PROJECT = "*"
LARGEST_NUMBER = 10**9

Function = TypeVar("Function", bound=Callable[..., object])
Manner = Literal["look-up", "job", "streamed", "cancellable", "lasting"]


@dataclass
class Call:
    """`values` joins the query and the JSON body. `progress` reaches the caller only from a job."""

    values: dict[str, Any]
    client: Client | None = None
    progress: Callable[[str], None] = lambda _: None

    def takes_only(self, *names: str) -> None:
        """A misspelt filter would otherwise give a wider answer that looks right."""
        if unknown := sorted(self.values.keys() - names):
            raise UsageError(f"There is no parameter {unknown[0]!r}. Choose from {', '.join(names)}.")

    def text(self, name: str, default: str = "") -> str:
        value = self.values.get(name)
        if not isinstance(value, str | None):
            raise UsageError(f"`{name}` takes text.")
        return value.encode(errors="replace").decode().replace("\0", " ") if value else default

    def required(self, name: str) -> str:
        if not (value := self.text(name)).strip():
            raise UsageError(f"`{name}` is missing.")
        return value

    def number(self, name: str, default: int = 0) -> int:
        if (value := self.values.get(name)) in (None, ""):
            return default
        typed = str(value).strip()
        if not (typed.isdecimal() and len(typed) <= len(str(LARGEST_NUMBER)) and int(typed) <= LARGEST_NUMBER):
            raise UsageError(f"`{name}` takes a whole number from 0 to {LARGEST_NUMBER:,}.")
        return int(typed)

    def choice(self, name: str, options: Collection[str], default: str = "") -> str:
        if (value := self.text(name, default)) not in options:
            raise UsageError(f"`{name}` takes one of {', '.join(options)}.")
        return value

    def flag(self, name: str) -> bool:
        return self.values.get(name) in (True, "1", "true")

    @property
    def user(self) -> Caller:
        """The caller of the app's own endpoints. Those under /api/ have `client`."""
        if self.client:
            raise CvError("This takes the app's own token.")
        return _AppUser(self)

    @cached_property
    def projects(self) -> list[Project] | None:
        """None for all of them."""
        name = self.text("project", EVERY_PROJECT)
        return None if name == EVERY_PROJECT else [registry.named(name)]

    @property
    def project(self) -> Project:
        """For what needs exactly one."""
        if not self.projects:
            raise UsageError("Choose a project first.")
        return registry.personal() if self.projects[0].id == registry.PERSONAL_ID else self.projects[0]

    @cached_property
    def folder(self) -> str:
        """The window's worktree. It counts only in a call about the project that it belongs to."""
        folder = self.text("folder")
        if not (os.path.isabs(folder) and os.path.isdir(folder) and self.projects):
            return ""
        owner = registry.find(folder)
        return folder if owner and owner.id == self.projects[0].id else ""

    def filter(self, limit: int, within: list[Project] | None = None) -> Filter:
        """A client gives the projects that it may read as `within`, in the place of those that the call names."""
        return typed_filter(
            self.projects if within is None else within,
            types=[self.text("type")],
            sources=[self.text("source")],
            since=self.text("since"),
            until=self.text("until"),
            limit=self.number("limit", limit),
        )

    @cached_property
    def index(self) -> Index:
        """Up to date for the chosen project, or for all if the call names none."""
        return self.user.open_index(self.projects)

    def found(self, name: str = "id") -> Session | Event:
        return references.resolve(self.user, self.index, self.required(name), self.projects or [])

    def session(self, name: str = "id") -> Session:
        return references.as_session(self.index, self.found(name))

    def close(self) -> None:
        if "index" in vars(self):
            self.index.close()


class _AppUser(Caller):
    """The user at a window. They cannot be asked during a call, so the call brings the answers: `yes` and `code`."""

    # While an import or a rebuild writes the index, waiting beats making a private one for every request.
    patience = 120

    def __init__(self, call: Call) -> None:
        self._call, self.yes, self.folder = call, call.flag("yes"), call.folder

    def tell(self, notice: str) -> None:
        self._call.progress(notice)

    def ask(self, question: str, *, secret: bool = False) -> str:
        return self._call.required("code")


@dataclass(frozen=True)
class Download:
    """An answer that is a file. A job writes it to `path`, in the cache, and the browser saves it as `name`."""

    name: str
    path: str = field(default_factory=lambda: paths.DOWNLOADS(os.urandom(8).hex()))


@dataclass(frozen=True)
class Endpoint:
    """A `job` is slow, so it has a process of its own; a `streamed` one also sends its progress as JSON lines.

    The other two are streamed too. A `cancellable` one is interrupted when its caller leaves. Of the `lasting` ones,
    one runs at a time, and a window that was reloaded can join it again.
    """

    method: str
    path: str
    answer: Callable[[Call], object]
    runs_as: Manner
    takes_uploads: bool  # its `batch` names them, and arrives as `uploads.take` gives them


ENDPOINTS: list[Endpoint] = []


def endpoint(
    method: Literal["GET", "POST"], path: str, runs_as: Manner = "look-up", *, takes_uploads: bool = False
) -> Callable[[Function], Function]:
    def add(answer: Function) -> Function:
        ENDPOINTS.append(Endpoint(method, path, answer, runs_as, takes_uploads))
        return answer

    return add
