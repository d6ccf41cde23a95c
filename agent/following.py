"""Storing what is new in transcripts, for the wrapper, the service and imports alike."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable

from agent import cursors
from agent.base import Agent
from agent.reading import Reader
from vault import times
from vault.model import Event, Session
from vault.projects import checkout, registry
from vault.projects.registry import Project
from vault.store import session_file
from vault.store.capture import capture
from vault.store.exclusions import allowed

# A session this young still has the commit that it started on.
_JUST_STARTED_SECONDS = 120


class Progress:
    """What has come of following, in all."""

    def __init__(self) -> None:
        self.sessions: dict[str, Session] = {}  # by id, in the order met; `path` is empty if nothing of it is stored
        self.added: Counter[str] = Counter()  # events stored, by session id
        self.limit: Event | None = None  # the latest, unless the agent has answered since it was reached
        self.unknown: Counter[str] = Counter()  # records, by kind
        self.damaged = 0  # records


class Follower:
    """Keeps a reader for each transcript, so that `sync` costs only what was written since the last one."""

    def __init__(self, project: Project | None = None, *, cache_projects: bool = False) -> None:
        """New sessions go to `project`, else to that of their folder. Only a short-lived follower may cache those."""
        self._project = project
        self._places: dict[tuple[str, str], tuple[Project, str]] | None = {} if cache_projects else None
        self._readers: dict[str, Reader] = {}
        self._stamps: dict[str, str] = {}
        self._progress: dict[str, Progress] = {}

    def sync(self, agent: Agent, transcript: str) -> int:
        """Store what is new, and return the number of events. After an OSError or CvError, just call it again."""
        if transcript not in self._readers:
            self._readers[transcript], self._progress[transcript] = agent.reader(transcript), Progress()
        reader, progress = self._readers[transcript], self._progress[transcript]
        before = progress.added.total()
        try:
            stamp = reader.stamp()
            if stamp == self._stamps.get(transcript):
                return 0
            for session, events in reader.read():
                self._store(session, events, reader, progress)
        except BaseException as error:
            reader.reset()  # it has moved past events that were not stored
            if isinstance(error, FileNotFoundError) and error.filename == transcript:
                return 0  # not written yet, or archived
            raise
        self._stamps[transcript] = stamp
        progress.unknown, progress.damaged = reader.unknown.copy(), reader.damaged
        if not progress.unknown and not progress.damaged:  # else the next import should report them again
            cursors.remember(transcript, stamp, [each.path for each in progress.sessions.values() if each.path])
        return progress.added.total() - before

    def progress(self, *transcripts: str) -> Progress:
        """Of these transcripts, or of all."""
        total = Progress()
        for part in (self._progress.get(path, Progress()) for path in transcripts or self._progress):
            total.sessions |= part.sessions
            total.added += part.added
            total.unknown += part.unknown
            total.damaged += part.damaged
            if part.limit and (not total.limit or part.limit.time >= total.limit.time):
                total.limit = part.limit
        return total

    def drop(self, transcript: str) -> None:
        """Free the memory of a transcript that has gone quiet. It can be followed again later."""
        for kept in (self._readers, self._stamps, self._progress):
            kept.pop(transcript, None)

    def _store(self, session: Session, events: list[Event], reader: Reader, progress: Progress) -> None:
        progress.sessions[session.id] = session
        progress.limit = _latest_limit(progress.limit, events)
        project = None
        if self._places is not None and (place := self._places.get((session.cwd, reader.remote_url))):
            project, session.root = place
        elif not session.path and not session_file.locate(session):
            if not allowed(session.id, events):  # a paused or forgotten session must not register its project
                return
            project = self._project or registry.register(session.cwd, reader.remote_url)
            if self._places is not None and session.cwd:
                self._places[session.cwd, reader.remote_url] = project, checkout.find(session.cwd).root
        if project and session.cwd and not session.git_commit and _just_started(session.started_at or events[0].time):
            session.git_commit = checkout.find(session.cwd).git("rev-parse", "HEAD")
        if added := capture(session, events, project):
            progress.added[session.id] += len(added)


def _latest_limit(limit: Event | None, events: Iterable[Event]) -> Event | None:
    for event in events:
        if event.type == "limit":
            limit = event
        elif limit and event.type == "agent" and limit.data["reached"]:
            limit = None
    return limit


def _just_started(started_at: str) -> bool:
    return abs(time.time() - times.seconds(started_at)) < _JUST_STARTED_SECONDS
