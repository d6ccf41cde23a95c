"""One thread: what it is about, where it ran and how it stopped."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple

from vault import machines, runs, times
from vault.errors import CvError
from vault.events import REQUEST_TYPES, SHARED, Event, Session
from vault.index.database import Index
from vault.index.queries import FIRST_LOADED
from vault.projects import checkout, registry
from vault.text import cues
from vault.text.lines import as_title
from vault.threads.joins import Joins

RUNNING, LIMIT, INTERRUPTED, FINISHED = "running", "limit", "interrupted", "finished"
RECENT_SECONDS = 6 * 3600  # a little more than the window after which most limits reset
MOST_EVENTS_READ = 200  # from the end, to tell how it stopped and what was last asked
MOST_REQUESTS_READ = 6  # from the start of a session, for a title
_LINK = r"\[?https?://\S+"  # bare, or as Markdown with the address for its text


class Ending(NamedTuple):
    state: str
    time: str = ""  # when it met the limit
    resets_at: str = ""  # empty if the agent did not say


def ending_of(newest_first: Iterable[Event]) -> Ending:
    """A turn is finished once the agent has had the last word."""
    state = FINISHED
    for event in newest_first:
        if event.type == "limit" and event.data.get("reached"):
            return Ending(LIMIT, event.time, times.iso_or(event.data.get("resets_at"), ""))
        is_work = event.type in ("command", "edit") and event.data.get("by") != "user"
        if event.type == "agent" or is_work:
            return Ending(INTERRUPTED if is_work else state)
        # A prompt that was sent after a limit may have met the same one, which is not recorded again.
        if event.type == "tool" or (event.type in REQUEST_TYPES and not event.data.get("slash")):
            state = INTERRUPTED
    return Ending(state)


class Thread:
    """`sessions` are oldest first, and `latest` is the one in which the work went on last."""

    def __init__(self, threads: "Threads", sessions: list[Session]) -> None:
        self._threads = threads
        self._index = threads.index
        self.sessions = sorted(sessions, key=lambda session: (session.started_at, session.id))
        self.latest = max(self.sessions, key=threads.standing)
        self.id = self.latest.id  # any session's id names it, and this one needs no following
        self.last_active = threads.recency(self.latest)[0]

    @property
    def agents(self) -> list[str]:
        """Names the agents in the order in which they first took part."""
        return list(dict.fromkeys(session.source for session in self.sessions if session.kind != SHARED))

    @property
    def shared_by(self) -> list[str]:
        """Names the teammates whose shares are part of it."""
        return list(dict.fromkeys(session.shared_by for session in self.sessions if session.shared_by))

    @property
    def participants(self) -> str:
        return " → ".join([*(f"shared by {name}" for name in self.shared_by), *self.agents])

    @cached_property
    def title(self) -> str:
        """Gives the title that the user chose, or else the first words that tell the thread's purpose."""
        given = self._threads.joins.given_title(self.sessions)
        return given or as_title(next(filter(_tells_a_purpose, self._openings()), self.sessions[0].title))

    @cached_property
    def ending(self) -> Ending:
        return ending_of(self._last_events())

    @property
    def is_open(self) -> bool:
        """Tells whether an agent under `cv run` has it now, perhaps waiting at its limit."""
        return any(session.id in self._threads.running for session in self.sessions)

    @property
    def state(self) -> str:
        return RUNNING if self.is_open and self.ending.state != LIMIT else self.ending.state

    @property
    def is_held_by_a_limit(self) -> bool:
        """Tells whether it stopped on a limit that has not reset.

        Where the agent named no time, that is for some hours.
        """
        lasts_until = self.ending.resets_at or times.iso(
            times.seconds(self.ending.time or self.latest.started_at) + RECENT_SECONDS
        )
        return self.ending.state == LIMIT and lasts_until > times.now()

    @property
    def state_in_words(self) -> str:
        if self.state != LIMIT:
            return self.state
        if not self.ending.resets_at:
            return "stopped on a limit"
        return (
            f"stopped on a limit until {times.clock(self.ending.resets_at)}"
            if self.is_held_by_a_limit
            else "stopped on a limit, since reset"
        )

    @cached_property
    def last_request(self) -> Event | None:
        """Gives the last request that means something by itself."""
        requests = (
            event for event in self._last_events() if event.type in REQUEST_TYPES and not event.data.get("answer")
        )
        return next((event for event in requests if not cues.is_bare(event.text)), None)

    @cached_property
    def last_reply(self) -> Event | None:
        return next((event for event in self._last_events() if event.type == "agent"), None)

    @property
    def worktree(self) -> str:
        return next((session.root for session in [self.latest, *reversed(self.sessions)] if session.root), "")

    @property
    def other_machine(self) -> str:
        """Names the machine on which the work went on last, unless that is this one."""
        return self._threads.name_if_other(self.latest.machine)

    @property
    def branch(self) -> str:
        return next((each.git_branch for each in [self.latest, *reversed(self.sessions)] if each.git_branch), "")

    @property
    def uncommitted(self) -> list[str]:
        """The files that are uncommitted in its worktree now, whoever changed them.

        On another machine, they are those of its last sync.
        """
        if self.other_machine:
            there = machines.worktrees(self.latest.machine).get(self.worktree)
            return there.uncommitted if there else []
        return self._threads.uncommitted(self.worktree, self.latest)

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "title": self.title,
            "project": self.latest.project,
            "worktree": self.worktree,
            "machine": machines.name_of(self.latest.machine) or None,
            "branch": self.branch,
            "agents": self.agents,
            "shared_by": self.shared_by,
            "state": self.state,
            "resets_at": self.ending.resets_at or None,
            "started_at": self.sessions[0].started_at,
            "last_active": self.last_active,
            "last_request": self.last_request.text if self.last_request else None,
            "sessions": [session.id for session in self.sessions],
        }

    def _openings(self) -> Iterator[str]:
        for session in self.sessions:
            yield session.title
            for request in self._index.first_requests(session, MOST_REQUESTS_READ):
                yield from request.text[:2000].split("\n")

    def _last_events(self) -> Iterator[Event]:
        yield from self._last_few
        if len(self._last_few) == FIRST_LOADED:
            yield from islice(self._backwards(), FIRST_LOADED, MOST_EVENTS_READ)

    @cached_property
    def _last_few(self) -> list[Event]:
        """These mostly tell the ending, the last request and the last reply, so they are loaded once."""
        return list(islice(self._backwards(), FIRST_LOADED))

    def _backwards(self) -> Iterator[Event]:
        newest_first = sorted(self.sessions, key=self._threads.standing, reverse=True)
        events = (event for session in newest_first for event in self._index.backwards(session))
        return (event for event in events if not event.state)


class Threads:
    """Puts threads together from one snapshot of the index."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.joins = Joins(index)
        self._threads: dict[str, Thread] = {}
        self._recency: dict[str, tuple[str, str]] = {}
        self._uncommitted: dict[str, list[str]] = {}
        self.name_if_other = cache(lambda machine: machines.name_of(machine) if machines.is_other(machine) else "")

    def of(self, session: Session) -> Thread:
        """A sub-agent's session names the thread that it worked for."""
        if session.kind == "subagent":
            session = self.index.session_called(session.parent) or session
        if session.id not in self._threads:
            thread = Thread(self, self.joins.sessions_with(session))
            self._threads |= dict.fromkeys((member.id for member in thread.sessions), thread)
        return self._threads[session.id]

    def went_on_in(self, session: Session) -> Session:
        """Gives the latest session that hand-offs lead to from this one, which may be itself."""
        return max(self.joins.sessions_with(session, onwards=True), key=self.standing)

    def standing(self, session: Session) -> tuple[bool, str, str]:
        """As `recency`, but a teammate's share never passes the user's own work, however lately it was updated."""
        return session.kind != SHARED, *self.recency(session)

    def recency(self, session: Session) -> tuple[str, str]:
        """Sorts sessions by when they were last active. A time in the future does not count."""
        if session.id not in self._recency:
            self._recency[session.id] = self.index.last_active(session), session.started_at
        return self._recency[session.id]

    @cached_property
    def running(self) -> set[str]:
        return {session for run in runs.running() for session in run.sessions[-1:]}

    def uncommitted(self, worktree: str, session: Session) -> list[str]:
        if worktree not in self._uncommitted:
            place = checkout_of(worktree, session)
            self._uncommitted[worktree] = (place and place.uncommitted()) or []
        return self._uncommitted[worktree]


def rename(session: Session, folder: str, title: str, **data: str | None) -> Event:
    """The title is an event in the day's log, since only the machine that made a session writes to it."""
    from vault.entries.logbook import log_entry

    if session.kind in ("log", "document"):
        raise CvError(f"{session.id} is a {session.kind}, and only a conversation has a thread. `cv` lists them.")
    return log_entry(registry.project_of(session), folder, "title", title, of=session.id, **data)


def checkout_of(worktree: str, session: Session) -> checkout.Checkout | None:
    """Gives None if the folder is gone, the session was moved, or another project has taken the folder."""
    project = registry.find(worktree) if os.path.isdir(worktree) else None
    return checkout.find(worktree) if project and project.id == registry.project_of(session).id else None


def _tells_a_purpose(line: str) -> bool:
    """Neither "continue", nor a line that only introduces what follows, nor a link or a slash command alone."""
    line = re.sub(_LINK, "", line).strip() if "://" in line else line.strip()
    is_command_alone = line.startswith("/") and " " not in line
    return not (cues.is_bare(line) or line.endswith((":", "：")) or is_command_alone or line == "Untitled")
