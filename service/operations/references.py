"""What an id, a citation or `latest` names for a caller. Among several, one in the projects `near` wins."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from service.operations.caller import Caller
from vault.errors import CvError
from vault.events import SHARED, Event, Session
from vault.index.database import Index, open_index
from vault.index.filters import Filter
from vault.projects import checkout
from vault.projects.registry import Project, all_projects

if TYPE_CHECKING:
    from vault.memory.entry import Entry

LATEST = "latest"
NO_CONVERSATIONS = ("log", "terminal", "document")  # the kinds of session that cannot be continued or shared


def resolve(caller: Caller, index: Index, reference: str, near: list[Project]) -> Session | Event:
    """Looks in an index that the caller has opened. To a client, another project's id is the same as nobody's."""
    if reference == LATEST:
        if latest := latest_conversation(caller, index, near):
            return latest
        for session in index.sessions(Filter(near)):  # with no conversation, there may still be a log or a document
            if session.kind != SHARED:
                return session
        raise CvError("Nothing has been captured in this project yet. `cv list --all` lists every session.")
    try:
        return index.resolve(reference, near)
    except CvError:
        if caller.is_confined:
            raise CvError(caller.not_found) from None
        raise


def latest_conversation(caller: Caller, index: Index, near: list[Project]) -> Session | None:
    from vault.threads.choice import latest_session

    worktree = caller.folder and checkout.find(caller.folder).root
    return latest_session(index, near[0], caller.asker(worktree)) if near else None


@contextmanager
def located(caller: Caller, reference: str, near: list[Project]) -> Iterator[tuple[Index, Session | Event]]:
    """Gives it with an index that holds it. Only if it is not `near` are the user's other projects read."""
    stays_near = caller.is_confined or reference == LATEST
    with caller.open_index(near) as index:
        try:
            found = resolve(caller, index, reference, near)
        except CvError:
            if stays_near:
                raise
        else:
            if stays_near or found.project in [project.name for project in near]:
                yield index, found
                return
    with open_index(None, caller.patience) as index:
        yield index, index.resolve(reference, near)


def find(caller: Caller, reference: str, near: list[Project]) -> Session | Event:
    with located(caller, reference, near) as (_, found):
        return found


def find_session(caller: Caller, reference: str, near: list[Project]) -> Session:
    with located(caller, reference, near) as (index, found):
        return as_session(index, found)


def memory_instead(caller: Caller, reference: str, error: CvError) -> Entry:
    """Gives the memory entry with an id that no session or event has. If there is none either, `error` is raised."""
    from vault.memory import store

    try:
        return store.find(reference, [project for project in all_projects() if caller.may_read(project.id)])
    except CvError:
        raise error from None


def as_session(index: Index, found: Session | Event) -> Session:
    """An event stands for its session."""
    return found if isinstance(found, Session) else index.session_of(found)
