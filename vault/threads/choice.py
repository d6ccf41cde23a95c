"""Which thread a caller means when they name none. Every command and server asks here, also for `latest`."""

import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from vault import times
from vault.events import SHARED, Session
from vault.index import queries
from vault.index.database import Index
from vault.index.filters import Filter
from vault.index.snapshot import healing
from vault.projects.registry import Project
from vault.threads import marks
from vault.threads.finder import distinct
from vault.threads.thread import LIMIT, RECENT_SECONDS, Thread, Threads

MOST_COMPARED = 20  # recent threads
MOST_PASSED_OVER = 200  # scripts, while looking for a person's thread

IsOwn = Callable[[Session], bool]


class Asker(NamedTuple):
    worktree: str = ""  # empty for one who is in none, such as the app
    mark: marks.Mark = marks.Mark()  # the session that last ended in their terminal, or that they are typing in
    is_own: IsOwn = lambda session: False  # for an agent, whether it is the session that asks
    continued: str = ""  # the session that they went back into from this worktree, wherever its own is

    def has_continued(self, thread: Thread) -> bool:
        return any(session.id == self.continued for session in thread.sessions)


class Choice(NamedTuple):
    session: Session  # the one to describe: the latest of the best thread
    thread: Thread
    rivals: tuple[Thread, ...] = ()  # those that the user may just as well mean
    newer_script: Thread | None = None  # one that would have been taken, had a person run it


@healing
def choose(index: Index, project: Project, asker: Asker) -> Choice | None:
    """The thread that last ended in the asker's terminal. Else this worktree's before the project's, a person's before
    a script's, and one that lately stopped on a limit before the most recent.
    """
    threads, chat = Threads(index), marks.chosen_chat(project)
    candidates = _Candidates(threads, project, asker)
    marked = candidates.marked(asker.mark) if asker.mark.time >= chat.time else None
    # A user who has gone to another worktree since means the work there.
    is_here = marked and (marked.worktree in ("", asker.worktree) or asker.has_continued(marked))
    if marked and (is_here or not candidates.recent(asker.worktree or None)[0]):
        return Choice(candidates.session_of(marked), marked)
    chosen = candidates.marked(chat)
    ranked, script = candidates.recent(asker.worktree or None)
    if not (ranked or chosen):
        ranked, script = candidates.recent(None)
    active = {thread: thread.last_active for thread in ranked}
    if chosen:
        active = {thread: moment for thread, moment in active.items() if thread is not chosen}
        active[chosen] = max(chat.time, chosen.last_active)
    ranked = sorted(active, key=active.__getitem__, reverse=True)
    if not ranked:
        return None
    lately = [thread for thread in ranked if active[thread] >= candidates.since]
    if ranked[0] is chosen:  # capturing a chat is a choice that the user made
        lately = []
    best, *rivals = [thread for thread in lately if thread.ending.state == LIMIT] or lately or ranked[:1]
    is_newer = script and script is not best and script.last_active > active[best]
    return Choice(candidates.session_of(best), best, tuple(rivals), script if is_newer else None)


def latest_session(index: Index, project: Project, asker: Asker) -> Session | None:
    """Picks a session for a caller that cannot ask which of several threads is meant."""
    return choice.session if (choice := choose(index, project, asker)) else None


class _Candidates:
    """The threads of one project that may be offered to one asker."""

    def __init__(self, threads: Threads, project: Project, asker: Asker) -> None:
        self._threads = threads
        self._project = project
        self._is_own = asker.is_own
        self.since = times.iso(time.time() - RECENT_SECONDS)

    def marked(self, mark: marks.Mark) -> Thread | None:
        sessions = self._threads.index.sessions_called([mark.session] * bool(mark.session))
        ours = (session for session in sessions if queries.file_of(session).startswith(f"{self._project.id}/"))
        return next(filter(self._has_more_than_the_askers, map(self._threads.of, ours)), None)

    def recent(self, worktree: str | None) -> tuple[list[Thread], Thread | None]:
        """The best kind that there is, the latest first; and the latest script, if a person's were preferred to it."""
        found = self._latest_first(worktree, screens=False)
        scripts: list[Thread] = []
        persons: list[Thread] = []
        for thread in found:
            is_a_persons = any(session.interactive for session in thread.sessions)
            (persons if is_a_persons else scripts).append(thread)
            if persons and (thread.last_active < self.since or len(persons) == MOST_COMPARED):
                break
        if persons:
            return persons, scripts[0] if scripts else None
        return scripts[:MOST_COMPARED] or list(islice(self._latest_first(worktree, screens=True), 1)), None

    def session_of(self, thread: Thread) -> Session:
        return max((each for each in thread.sessions if self._may_offer(each)), key=self._threads.recency)

    def _latest_first(self, worktree: str | None, *, screens: bool) -> Iterator[Thread]:
        sessions = self._threads.index.latest_first(Filter([self._project]), root=worktree, screens=screens)
        sessions = (session for session in sessions if session.kind != SHARED)
        return islice(filter(self._has_more_than_the_askers, distinct(self._threads, sessions)), MOST_PASSED_OVER)

    def _has_more_than_the_askers(self, thread: Thread) -> bool:
        return any(map(self._may_offer, thread.sessions))

    def _may_offer(self, session: Session) -> bool:
        """A teammate's share is taken only when it is named."""
        return session.kind != SHARED and not self._is_own(session)
