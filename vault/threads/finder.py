"""Finding threads: the recent ones, and those that hold some words."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from vault.events import Event, Session
from vault.ids import CITATION_LENGTH
from vault.index.database import Index
from vault.index.filters import Filter
from vault.index.queries import SHORTEST_PREFIX
from vault.index.snapshot import healing
from vault.projects.registry import Project
from vault.text.tokens import unaccented
from vault.threads.thread import Thread, Threads

FIRST_LISTED = 100
TITLES_SEARCHED = 100  # of the most recent threads; older ones are found by their text
MOST_MATCHES_READ = 300  # events
# One or two letters start so many words that finding them all would hold up the next key.
_JUST_BEGUN = re.compile(r"(?<=\S) +[A-Za-z]{1,2}$")


@healing
def recent(index: Index, projects: list[Project] | None, limit: int | None) -> list[Thread]:
    """Gives the most recently active threads first. `projects` None means all of them."""
    return narrowed(index, Filter(projects, limit=limit))


@healing
def narrowed(index: Index, wanted: Filter, known: Threads | None = None) -> list[Thread]:
    """Gives the threads with a session that passes the filter, the most recently active first."""
    return list(islice(distinct(known or Threads(index), index.latest_first(wanted)), wanted.limit))


def each_narrowed(index: Index, wanted: Filter) -> Iterator[Thread]:
    """Works like `narrowed`, but gives the first screens of a long list before it puts the rest together."""
    threads, opening = Threads(index), wanted._replace(limit=min(wanted.limit or FIRST_LISTED, FIRST_LISTED))
    yield from (first := narrowed(index, opening, threads))
    if len(first) == FIRST_LISTED:
        yield from narrowed(index, wanted, threads)[FIRST_LISTED:]


def distinct(threads: Threads, sessions: Iterable[Session]) -> Iterator[Thread]:
    """Gives the thread of each session, once."""
    seen = set()
    for thread in map(threads.of, sessions):
        if thread.id not in seen:
            seen.add(thread.id)
            yield thread


class Finder:
    """Answers each key that someone types into a picker."""

    def __init__(self, index: Index, projects: list[Project] | None, first: list[Thread]) -> None:
        """`first` are offered before the other threads of these projects."""
        self._threads = Threads(index)
        self._wanted = Filter(projects, limit=MOST_MATCHES_READ, documents=False)
        others = distinct(self._threads, index.latest_first(self._wanted))
        known = {thread.id for thread in first}
        self._recent = [*first, *(thread for thread in islice(others, TITLES_SEARCHED) if thread.id not in known)]

    def get_ready(self) -> None:
        """Loads the titles and the search, so that the first key is answered as fast as the others."""
        self.find("no such title", 1)

    def find(self, typed: str, most: int) -> list[tuple[Thread, Event | None]]:
        """Gives the threads whose names hold the words, then those with a message that does, or else with each word."""
        words = unaccented(typed).split()
        named = (thread for thread in self._recent if not words or all(word in _names(thread) for word in words))
        found: dict[str, tuple[Thread, Event | None]] = {thread.id: (thread, None) for thread in islice(named, most)}
        if words and len(found) < most:
            for session, event in self._in_index(typed):
                if session.kind not in ("log", "terminal", "document"):
                    found.setdefault((thread := self._threads.of(session)).id, (thread, event))
                if len(found) == most:
                    break
        return list(found.values())

    def _in_index(self, typed: str) -> Iterator[tuple[Session, Event | None]]:
        from vault.search.keyword import each_matching_event, sessions_by_word, with_starts

        index, seen = self._threads.index, set()
        yield from ((session, None) for session in self._with_id(typed.strip().strip("[]").lower()))
        query = with_starts(index, _JUST_BEGUN.sub(" ", typed))
        for event in each_matching_event(index, query, self._wanted):
            if event.session not in seen:
                seen.add(event.session)
                yield index.session_of(event), event
        if not seen and (holders := sessions_by_word(index, query, self._wanted)):
            yield from ((session, None) for session in self._with_each_word(holders))

    def _with_id(self, start: str) -> Iterator[Session]:
        """It may start a session's id, a citation, or the id that an agent gave a recent session."""
        index, projects = self._threads.index, self._wanted.projects
        if len(start) >= SHORTEST_PREFIX:
            yield from index.sessions_starting(start, 1, self._wanted)
        if len(start) >= CITATION_LENGTH:
            cited = map(index.session_of, index.events_starting(start, 1))
            yield from (each for each in cited if projects is None or each.project in [one.name for one in projects])
            recent = (session for thread in self._recent for session in thread.sessions)
            yield from (session for session in recent if session.native_id.lower().startswith(start))

    def _with_each_word(self, holders: dict[str, set[str]]) -> Iterator[Session]:
        """A recent thread may have each word in its names or in any session. An older one needs them in one session."""
        for thread in self._recent:
            own = {session.id for session in thread.sessions}
            if all(own & ids or unaccented(word) in _names(thread) for word, ids in holders.items()):
                yield thread.latest
        sessions = self._threads.index.sessions_called(sorted(set.intersection(*holders.values())))
        yield from sorted(sessions, key=lambda session: session.ended_at, reverse=True)


def _names(thread: Thread) -> str:
    places = [thread.branch, thread.latest.project, os.path.basename(thread.worktree)]
    ids = [session.id for session in thread.sessions]
    return unaccented(" ".join([thread.title, *places, *thread.agents, *thread.shared_by, *ids]))
