"""Finding threads: the recent ones, and those that hold some words."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from vault.events import Event, Session
from vault.index.database import Index
from vault.index.filters import Filter
from vault.index.snapshot import healing
from vault.projects.registry import Project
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
def narrowed(index: Index, wanted: Filter) -> list[Thread]:
    """Gives the threads with a session that passes the filter, the most recently active first."""
    return list(islice(distinct(Threads(index), index.latest_first(wanted)), wanted.limit))


def each_narrowed(index: Index, wanted: Filter) -> Iterator[Thread]:
    """Works like `narrowed`, but gives the first screens of a long list before it puts the rest together."""
    yield from (first := narrowed(index, wanted.limited(min(wanted.limit or FIRST_LISTED, FIRST_LISTED))))
    if len(first) == FIRST_LISTED:
        yield from narrowed(index, wanted)[FIRST_LISTED:]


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
        """Gives the threads whose title, branch, project or agent holds the words, then those whose text does."""
        words = typed.casefold().split()
        named = (thread for thread in self._recent if not words or all(word in _names(thread) for word in words))
        found: dict[str, tuple[Thread, Event | None]] = {thread.id: (thread, None) for thread in islice(named, most)}
        if words and len(found) < most:
            for thread, event in self._in_text(typed):
                found.setdefault(thread.id, (thread, event))
                if len(found) == most:
                    break
        return list(found.values())

    def _in_text(self, typed: str) -> Iterator[tuple[Thread, Event]]:
        from vault.search.keyword import each_matching_event
        from vault.search.query import open_ended

        index, seen = self._threads.index, set()
        for event in each_matching_event(index, open_ended(_JUST_BEGUN.sub(" ", typed)), self._wanted):
            if event.session not in seen:
                seen.add(event.session)
                if (session := index.session_of(event)).kind not in ("log", "terminal"):
                    yield self._threads.of(session), event


def _names(thread: Thread) -> str:
    return " ".join(
        [thread.title, thread.branch, thread.latest.project, *thread.agents, *thread.shared_by, thread.id]
    ).casefold()
