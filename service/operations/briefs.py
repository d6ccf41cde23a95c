"""Making a brief for a caller: of which project and thread, for which worktree, and with how much of the memory."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple, TypedDict, Unpack

from service.operations import references
from service.operations.caller import NO_VAULT, PERSONAL_MEMORY, Caller
from vault import times
from vault.brief.layout import Target
from vault.brief.prepare import Brief, checked_size, prepare
from vault.errors import CvError, explain
from vault.events import Session
from vault.index.database import Index
from vault.index.filters import Filter
from vault.projects import checkout, registry
from vault.projects.registry import PERSONAL_ID, Project
from vault.store import links
from vault.threads.choice import Choice, IsOwn, choose
from vault.threads.thread import Threads, checkout_of

MOST_RIVALS = 3


class Shape(TypedDict, total=False):
    """These options go to `prepare` as they are."""

    budget: int | None
    words: int | None
    target: str | Target
    summarize: bool
    redo: bool
    progress: Callable[[str], None]


class Briefed(NamedTuple):
    brief: Brief | None  # None if there is nothing to tell
    project: Project | None  # None where nothing was ever captured
    worktree: str
    rivals: dict[str, str]  # where cv chose the thread, the titles of others that are as likely, by id
    newer_script: str  # the id of one that cv would have chosen, had a person run it
    limit: str  # a sentence, if the `reader` is known to be out


def make(
    caller: Caller,
    named: str = "",
    *,
    session: str = "",
    query: str = "",
    wanted: Filter | None = None,
    onwards: bool = False,
    alone: bool = False,
    personal: bool = True,
    uncaptured: bool = False,
    reader: str = "",
    **shape: Unpack[Shape],
) -> Briefed:
    """Describes the `session` of that id, or gathers the evidence on a `query`, or describes the likeliest thread.

    `named` is a project's name or path. With `onwards`, a session stands for the one in which its work went on.
    `alone` leaves out the project's log and memory. `uncaptured` offers a likelier session that ran without cv.
    `reader` names the agent that is to get it. Its limit is read here, as another index would scan the files again.
    """
    checked_size(shape.get("budget"), shape.get("words"))
    project = caller.project(named)
    worktree, near = _worktree(caller, project, named), [project] if project else []
    by_id, everywhere = session not in ("", references.LATEST), wanted is not None and wanted.projects is None
    described = guess = None
    with ExitStack() as indexes:
        is_wide = everywhere or (by_id and not caller.is_confined)
        index = indexes.enter_context(caller.open_index(None if is_wide else near))
        if by_id:
            described = references.as_session(index, references.resolve(caller, index, session, near))
            described = Threads(index).went_on_in(described) if onwards else described
            project = registry.project_of(described)
        elif session or not query or caller.yes:  # like any search, a query does not look for uncaptured sessions
            asker = caller.asker(worktree)
            guess = choose(index, project, asker) if project else None
            described = guess.session if guess else None
            if uncaptured and (taken := _take_uncaptured(caller, project, guess, worktree, asker.is_own, not named)):
                indexes.close()  # a snapshot lacks what was just taken
                project = project or caller.project(named)
                near = [project] if project else []
                index = indexes.enter_context(caller.open_index(None if everywhere else near))
                described, guess = index.session_called(taken) or described, None
            elif project and guess and guess.rivals and not (caller.yes or session or query):
                picked = caller.pick(index, project, [guess.thread, *guess.rivals])
                described, guess = (picked.latest, None) if picked else (described, guess)
            if query and not session:
                described = guess = None
        if wanted and project and not everywhere:
            wanted = wanted._replace(projects=[project])
        source = project or Project(PERSONAL_ID if everywhere else NO_VAULT)
        if project and (alone or not caller.may_read(project.id)):  # as of a chat, which the extension may always read
            source, query = _LinksOnly(project), ""
        if described and described.root not in ("", worktree) and _works_there(caller, index, described, worktree):
            worktree = described.root
        personal = personal and caller.may_read(PERSONAL_MEMORY)
        brief = prepare(
            index, source, worktree, session=described, query=query, wanted=wanted, personal=personal, **shape
        )
        limit = _limit_of(index, reader) if reader else ""
        rivals = {rival.id: rival.title for rival in guess.rivals[:MOST_RIVALS]} if guess else {}
    script = guess.newer_script.id if guess and guess.newer_script else ""
    if brief:
        brief.project = project or Project(PERSONAL_ID)
    return Briefed(brief, project or (source if everywhere else None), worktree, rivals, script, limit)


class _LinksOnly(Project):
    """Stands in for a project. It has no log or memory, and only tells which session continues which."""

    def __init__(self, project: Project) -> None:
        super().__init__(NO_VAULT)
        self._real = project

    def file(self, *names: str) -> str:
        return self._real.file(*names) if names == (links.LINKS_FILE,) else super().file(*names)


def _works_there(caller: Caller, index: Index, session: Session, worktree: str) -> bool:
    """A reader works in the session's worktree if they have none, or if `cv continue` took them there from theirs."""
    goes_along = not worktree or caller.asker(worktree).has_continued(Threads(index).of(session))
    return goes_along and checkout_of(session.root, session) is not None


def _limit_of(index: Index, agent: str) -> str:
    from agent.handoff import limits

    return limit.told() if (limit := limits.exhausted(index).get(agent)) else ""


def _worktree(caller: Caller, project: Project | None, named: str) -> str:
    """The reader works in the project's folder that they name, or else in their own, if they have one."""
    path = os.path.join(caller.folder, os.path.expanduser(named))
    found = registry.find(path) if named and os.path.isabs(path) and os.path.isdir(path) else None
    folder = path if found and project and found.id == project.id else caller.folder
    return folder and checkout.find(folder).root


def _take_uncaptured(
    caller: Caller, project: Project | None, guess: Choice | None, worktree: str, is_own: IsOwn, here: bool
) -> str:
    """Offers a session that ran without cv, if it is likelier than the guess. Returns its id if it was taken."""
    from agent.transcripts import history

    if guess and guess.thread.is_held_by_a_limit and not caller.yes:
        return ""
    latest = guess and _claim(guess.session, guess.thread.last_active, worktree)
    since = latest[2] if latest and latest[:2] == (True, True) else ""
    found = (each for each in history.uncaptured(project, since, worktree if here else "") if not is_own(each.session))
    standing = {_claim(each.session, each.modified, worktree): each for each in found}
    if not standing or (latest and max(standing) <= latest):
        return ""
    newest = standing[max(standing)]
    which = f"A newer {newest.agent.title}" if latest else f"A {newest.agent.title}"
    named = f"{which} session was not captured ({times.local(newest.modified)}): {newest.session.title}"
    if not caller.yes and not caller.can_ask:
        caller.tell(f"{named}. Add --yes to take it.")
        return ""
    if not caller.confirm(f"{named}\nTake it into the vault?", default=True):
        return ""
    try:
        from agent.transcripts import backfill  # it is slow to import, and seldom needed

        backfill.take([newest])
    except (CvError, OSError) as error:
        caller.tell(f"It could not be taken. {explain(error)}")
        return ""
    return newest.session.id


def _claim(session: Session, last_active: str, worktree: str) -> tuple[bool, bool, str]:
    """This worktree's session comes first, then a person's, then the later."""
    return (session.root or checkout.find(session.cwd).root) == worktree, session.interactive, last_active
