"""Reading transcripts through the follow rules, so that nothing outside them reaches a vault."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import cache

from agent import agents
from agent.base import Agent
from agent.following import Follower
from agent.reading import Batch, Reader
from service.follow.rules import Rules
from vault import runs
from vault.errors import describe

KEPT_READERS = 16


class FollowedCapture:
    def __init__(self) -> None:
        self._follower = Follower()
        self._folders: dict[str, str] = {}  # by transcript, the most recently used last
        self._since: Callable[[str], str] = lambda _: ""

    def store(self, transcripts: list[tuple[str, str]]) -> dict[str, str]:
        """Each is given with its agent's name. Returns those that failed, with the cause."""
        self._since = cache(Rules().since)
        wrapped = {path for run in runs.all_runs() for path in run.transcripts}
        failures = {}
        for name, path in transcripts:
            try:
                if path not in wrapped:
                    self._store(agents.load(name), path)
            except Exception as error:  # one transcript never stops the others
                if not (isinstance(error, FileNotFoundError) and error.filename == path):
                    failures[path] = describe(error)
        return failures

    def _store(self, agent: Agent, path: str) -> None:
        if not (folder := self._folders.pop(path, "")):
            session = agent.reader(path).peek()
            folder = session.cwd if session else ""
        self._folders[path] = folder
        if len(self._folders) > KEPT_READERS:
            del self._folders[(quiet := next(iter(self._folders)))]
            self._follower.drop(quiet)
        if self._since(folder):
            self._follower.sync(_ScreenedAgent(agent, lambda folder: self._since(folder)), path)


class _ScreenedAgent(Agent):
    def __init__(self, agent: Agent, since: Callable[[str], str]) -> None:
        self.name, self.title, self._agent, self._since = agent.name, agent.title, agent, since

    def reader(self, transcript: str) -> Reader:
        return _ScreenedReader(self._agent.reader(transcript), self._since)


class _ScreenedReader(Reader):
    """Passes on only what happened in a followed project after the opt-in. A fork brings its parent's events, too."""

    def __init__(self, reader: Reader, since: Callable[[str], str]) -> None:
        self._reader, self._since = reader, since
        super().__init__(reader.path)

    def reset(self) -> None:
        super().reset()
        self._reader.reset()

    def stamp(self) -> str:
        # Unlike the plain stamp, so that `cv import --agents` never takes the transcript for wholly stored.
        return f"followed {self._reader.stamp()}"

    def read(self) -> Iterator[Batch]:
        for session, events in self._reader.read():
            self.remote_url = self._reader.remote_url
            since = self._since(session.cwd)
            if since and (later := [event for event in events if event.time >= since]):
                if session.started_at < since or len(later) < len(events):
                    session = copy(session)
                    session.title = ""  # it may tell of the earlier part
                yield session, later
        self.unknown, self.damaged = self._reader.unknown, self._reader.damaged
