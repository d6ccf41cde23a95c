"""Which threads need attention, and one thread as a single conversation."""

import time
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

from vault import times
from vault.brief import scope, thinning
from vault.brief.conversation import exchanges
from vault.brief.layout import TARGETS
from vault.brief.prepare import checked_size
from vault.errors import CvError
from vault.events import Session
from vault.index.database import Index
from vault.index.filters import Filter
from vault.projects import registry
from vault.projects.registry import Project
from vault.settings import settings
from vault.store import links
from vault.threads import finder
from vault.threads.thread import RECENT_SECONDS, RUNNING, Thread, Threads

LONGEST_LIMIT_SECONDS = 32 * 86_400  # a monthly allowance


class Overview(NamedTuple):
    running: list[Thread]
    held: list[Thread]  # by a limit that has not reset
    recent: list[Thread]  # the latest of the others
    has_older: bool


def overview(index: Index, projects: list[Project] | None, most_recent: int) -> Overview:
    """Running and held threads are found by their runs and limits, so newer work never pushes one out of sight."""
    threads, now, lately = Threads(index), times.now(), times.iso(time.time() - RECENT_SECONDS)
    limited = {
        event.session
        for event in index.events_of_type("limit", times.iso(time.time() - LONGEST_LIMIT_SECONDS))
        if event.data.get("reached") and (event.time > lately or times.iso_or(event.data.get("resets_at"), "") > now)
    }
    sessions = index.sessions_called(sorted(threads.running | limited))
    if projects is not None:
        sessions = [each for each in sessions if registry.project_of(each).id in {project.id for project in projects}]
    found = sorted(finder.distinct(threads, sessions), key=lambda thread: thread.last_active, reverse=True)
    running = [thread for thread in found if thread.state == RUNNING]
    held = [thread for thread in found if thread.is_held_by_a_limit]
    latest = finder.distinct(threads, index.latest_first(Filter(projects)))
    recent = list(islice((thread for thread in latest if thread not in running + held), most_recent + 1))
    return Overview(running, held, recent[:most_recent], has_older=len(recent) > most_recent)


class Conversation:
    """The events that lead to the latest session of this session's thread, in the order in which they happened."""

    def __init__(self, index: Index, session: Session) -> None:
        if session.kind in ("log", "document"):
            raise CvError(f"{session.id} is a {session.kind}, and only a conversation has a thread.")
        self.thread = Threads(index).of(session)
        project = registry.project_of(self.thread.latest)
        self.sessions, self.events = scope.lineage(index, project, self.thread.latest, None)
        self._handed = {(link["from"], link["to"]) for link in links.hand_offs(project)}

    def changes(self) -> dict[int, bool]:
        """Gives each position at which another session takes over, and whether that was by a hand-off."""
        return {
            position: (before.session, after.session) in self._handed
            for position, (before, after) in enumerate(pairwise(self.events), 1)
            if before.session != after.session
        }

    def carried_to(self, event_id: str) -> str:
        """Gives the turns that the hand-off before this event had to carry, as Markdown.

        No copy of a hand-off is kept, so they are fitted to its budget again. A session that is resumed gets only what
        happened since it was left.
        """
        position = next((at for at in self.changes() if self.events[at].id == event_id), None)
        if position is None:
            raise CvError("No hand-off comes before that event.")
        taker = self.events[position].session
        news = list(takewhile(lambda event: event.session != taker, reversed(self.events[:position])))
        return thinning.fit(exchanges(news[::-1]), checked_size(settings().brief.switch_budget), TARGETS["generic"], "")
