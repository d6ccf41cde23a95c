"""Storing what is new in transcripts, for the wrapper, the service and imports alike."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

from agent.adapter.base import Agent
from agent.adapter.reader import Batch, Reader
from agent.transcripts import bookmarks, catalogue, earlier_secrets, ledger, pause_snapshot, written
from agent.transcripts.corrections import Corrector
from vault import times
from vault.events import Event, Session
from vault.projects import checkout, registry
from vault.projects.registry import Project
from vault.store import session_file
from vault.store.capture import capture
from vault.store.exclusions import allowed, paused_since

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
        self.unfinished = False  # whether a command waits for its result, and is not stored


class Follower:
    """Keeps a reader for each transcript, so that `sync` costs only what was written since the last one."""

    def __init__(
        self,
        project: Project | None = None,
        *,
        cache_projects: bool = False,
        screen: Callable[[Session, list[Event]], Batch] | None = None,
        leaves_out: Callable[[str], bool] = lambda folder: False,
        briefed: str = "",
        keep: Callable[[ledger.Facts], None] = ledger.put,
        durable: bool = True,
    ) -> None:
        """New sessions go to `project`, else to that of their folder. Only a short-lived follower may cache those.

        With a `screen`, only what it returns is stored. Nothing is stored of a folder that it `leaves_out`.
        `briefed` is the session whose brief these transcripts were given. `keep` takes facts for the ledger.
        `durable` is as for `capture`.
        """
        self._screen = screen
        self._leaves_out = leaves_out
        self._keep = keep
        self._briefed = briefed
        self._durable = durable
        self._project = project
        self._places: dict[tuple[str, str], tuple[Project, str]] | None = {} if cache_projects else None
        self._tenancies = cache(registry.tenancies) if cache_projects else registry.tenancies
        self._readers: dict[str, Reader] = {}
        self._correctors: dict[str, Corrector] = {}
        self._stamps: dict[str, str] = {}
        self._progress: dict[str, Progress] = {}

    def sync(self, agent: Agent, transcript: str, *, to_end: bool = False, peeked: Session | None = None) -> int:
        """Store what is new, and return the number of events. After an OSError or CvError, just call it again.

        `to_end` also stores the commands that have no result, for a transcript that may never go on.
        A caller that has `peeked` at it spares a second look.
        """
        progress = self._progress.setdefault(transcript, Progress())
        before = progress.added.total()
        try:
            reader = self._readers.get(transcript) or self._open(agent, transcript, progress)
            stamp = reader.stamp()
            if stamp == self._stamps.get(transcript) and not (to_end and progress.unfinished):
                return 0
            paused, reader.end = paused_since(), pause_snapshot.length_at_start(transcript)
            for session, events in reader.read_to_end() if to_end else reader.read():
                self._store(session, events, reader, progress)
            self._correctors[transcript].finish(whole=to_end and not reader.resumed and reader.end is None)
        except BaseException as error:
            self._readers.pop(transcript, None)  # it has moved past events that were not stored
            if isinstance(error, FileNotFoundError) and error.filename == transcript:
                return 0  # not written yet, or archived
            raise
        progress.unknown, progress.damaged = reader.unknown.copy(), reader.damaged
        progress.unfinished = not to_end and any(events for _, events in reader.unfinished())
        if reader.end is None:
            self._stamps[transcript] = stamp
        if agent.transcript_endings and not (before or reader.resumed) and (to_end or progress.added.total()):
            folder = catalogue.working_folder(peeked or agent.peek(transcript))
            self._keep({(ledger.FOLDER, transcript): folder or None})
        if not paused and reader.end is None:
            self._remember(reader, stamp, progress)
        return progress.added.total() - before

    def progress(self, *transcripts: str) -> Progress:
        """Of these transcripts, or of all."""
        total = Progress()
        for part in (self._progress.get(path, Progress()) for path in transcripts or self._progress):
            total.sessions |= part.sessions
            total.added += part.added
            total.unknown += part.unknown
            total.damaged += part.damaged
            total.unfinished |= part.unfinished
            if part.limit and (not total.limit or part.limit.time >= total.limit.time):
                total.limit = part.limit
        return total

    def readers(self) -> list[Reader]:
        return list(self._readers.values())

    def drop(self, transcript: str) -> None:
        """Free the memory of a transcript that has gone quiet. It can be followed again later."""
        for kept in (self._readers, self._correctors, self._stamps, self._progress):
            kept.pop(transcript, None)

    def _open(self, agent: Agent, transcript: str, progress: Progress) -> Reader:
        reader = self._readers[transcript] = agent.reader(transcript)
        self._correctors[transcript] = Corrector(reader, lambda: agent.reader(transcript), partial=bool(self._screen))
        progress.sessions |= {each.id: each for each in bookmarks.resume(reader, screened=bool(self._screen))}
        return reader

    def _remember(self, reader: Reader, stamp: str, progress: Progress) -> None:
        sessions = progress.sessions.values()
        if not self._correctors[reader.path].is_holding():
            bookmarks.save(reader, sessions, screened=bool(self._screen))
        # The next import must read on, or report the same records again.
        if not (self._screen or progress.unfinished or progress.unknown or progress.damaged):
            self._keep(catalogue.as_stored(reader.path, stamp, [session.path for session in sessions if session.path]))

    def _former_project(self, session: Session, began: str) -> Project | None:
        """A session belongs to the folder that it ran in, though another may have taken that path since."""
        return None if session.path or self._project else registry.tenant(self._tenancies(session.cwd), began)

    def _store(self, session: Session, events: list[Event], reader: Reader, progress: Progress) -> None:
        if self._screen:
            session, events = self._screen(session, events)
        if not events or self._leaves_out(session.cwd):
            return
        progress.limit = _latest_limit(progress.limit, events)
        events, inserted = self._correctors[reader.path].settle(session, events)
        progress.added += {session.id: inserted}
        if not events:
            return
        progress.sessions[session.id] = session
        project = self._former_project(session, session.started_at or events[0].time)
        if not project and self._places is not None and (place := self._places.get((session.cwd, reader.remote_url))):
            project, session.root = place
        elif not project and not session.path and not session_file.locate(session):
            if not allowed(session.id, events):  # a paused or forgotten session must not register its project
                return
            project = self._project or registry.register(session.cwd, reader.remote_url)
            if self._places is not None and session.cwd:
                self._places[session.cwd, reader.remote_url] = project, checkout.find(session.cwd).root
        if project and session.cwd and not session.git_commit and _just_started(session.started_at or events[0].time):
            session.git_commit = checkout.find(session.cwd).git("rev-parse", "HEAD")
        earlier_secrets.recall(session, reader, project, self._briefed)
        if added := capture(session, events, project, durable=self._durable):
            progress.added[session.id] += len(added)
            written.link(session)


def _latest_limit(limit: Event | None, events: Iterable[Event]) -> Event | None:
    for event in events:
        if event.type == "limit":
            limit = event
        elif limit and event.type == "agent" and limit.data["reached"]:
            limit = None
    return limit


def _just_started(started_at: str) -> bool:
    return abs(time.time() - times.seconds(started_at)) < _JUST_STARTED_SECONDS
