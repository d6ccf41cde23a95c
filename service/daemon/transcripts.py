"""Noticing that an agent wrote to a transcript, with a fixed number of watches.

Only the most recently active folders are watched. Anything else that stirs in them, or in an agent's home folder,
sets off a scan, which finds a session that was started or resumed elsewhere.
"""

import heapq
import os
import time
from collections.abc import Callable

from watchdog.events import FileAttribEvent, FileSystemEvent
from watchdog.observers.api import BaseObserver

from agent.agents import all_agents
from service.daemon.folder_watches import Watches, paths_of
from service.daemon.loop import Loop
from vault import platform

RECENT_FOLDERS = 24
# The pause after a scan, as a multiple of what it took, so that a busy agent costs the service little.
_PAUSE_FOR_NEW_FILE, _PAUSE_FOR_HINT = 15, 100
_SETTLING_SECONDS = 0.1


class TranscriptWatch:
    """`changed` is called in the loop with an agent's name and a transcript, or with None to look at them all."""

    def __init__(self, observer: BaseObserver, loop: Loop, changed: Callable[[tuple[str, str] | None], object]) -> None:
        self._loop = loop
        self._changed = changed
        self._watches = Watches(observer, lambda event: loop.call(lambda: self._note(event)))
        self._lookouts = Watches(observer, self._note_installation)
        self._enabled = False
        self._known: dict[str, tuple[str, float, str]] = {}  # each transcript's agent, time of change and stamp
        self._fresh: list[str] = []  # new folders, which may get a transcript later
        self._anchors: set[str] = set()
        self._scanned_at = self._scan_seconds = 0.0

    def enable(self, enabled: bool) -> None:
        self._enabled = enabled
        self._known = _transcripts() if enabled else {}
        if enabled:
            self._changed(None)
            self.scan()
        else:
            self._watches.cover([])
            self._lookouts.cover([])

    def check(self, longest_gap: float) -> None:
        """Scan if it is long since the last, or if an agent has been installed since."""
        if self._enabled and (time.monotonic() - self._scanned_at > longest_gap or self._anchors != _anchors()):
            self.scan()

    def scan(self) -> None:
        if not self._enabled:
            return
        started = time.thread_time()
        found = _transcripts()
        for path, state in found.items():
            if self._known.get(path) != state:
                self._changed((state[0], path))
        self._known, self._anchors = found, _anchors()
        activity: dict[str, float] = {}
        for path, (_, changed_at, _) in found.items():
            folder = path.rpartition(os.sep)[0]
            activity[folder] = max(changed_at, activity.get(folder, 0))
        recent = heapq.nlargest(RECENT_FOLDERS, activity, key=activity.__getitem__)
        self._scan_seconds, self._scanned_at = time.thread_time() - started, time.monotonic()
        folders = {above for folder in (*recent, *self._fresh) for above in _up_to_store(folder)} | {*recent}
        if self._lookouts.cover(_lookouts() - self._anchors) | self._watches.cover(self._anchors | folders):
            self._scan_after(_PAUSE_FOR_NEW_FILE)  # for what was written before the watch began

    def _note(self, event: FileSystemEvent) -> None:
        path = paths_of(event)[-1]
        if isinstance(event, FileAttribEvent) and path.endswith(("-wal", "-shm")):
            return  # reading a database, as a scan does, sets their owner
        if path in self._known:
            self._changed((self._known[path][0], path))
        elif event.event_type in ("created", "moved") and _up_to_store(path):
            if event.is_directory:
                self._fresh = [*self._fresh, *(folder for folder, _, _ in os.walk(path))][-RECENT_FOLDERS // 3 :]
            self._scan_after(_PAUSE_FOR_NEW_FILE)
        else:
            self._scan_after(_PAUSE_FOR_HINT)
            # The agent may touch its home folder just before the transcript.
            self._loop.postpone(1, self._scan_once_more)

    def _note_installation(self, event: FileSystemEvent) -> None:
        if event.is_directory and any(store.startswith(paths_of(event)[-1] + os.sep) for store in _stores()):
            self._loop.call(self.scan)

    def _scan_once_more(self) -> None:
        self._scan_after(_PAUSE_FOR_HINT)

    def _scan_after(self, pause: int) -> None:
        wait = self._scanned_at + pause * self._scan_seconds - time.monotonic()
        self._loop.within(max(wait, _SETTLING_SECONDS), self.scan)


def _up_to_store(path: str) -> list[str]:
    """The path and the folders above it, as far as the store that holds it."""
    stores, chain = tuple(store + os.sep for store in _stores()), []
    while f"{path}{os.sep}".startswith(stores):
        chain.append(path)
        path = os.path.dirname(path)
    return chain


def _transcripts() -> dict[str, tuple[str, float, str]]:
    return {
        path: (agent.name, modified, stamp)
        for agent in all_agents()
        for path, modified, stamp in agent.changed_since(0)
    }


def _stores() -> list[str]:
    return [store for agent in all_agents() for store in agent.stores()]


def _anchors() -> set[str]:
    """The stores that exist, and the agents' home folders that hold them."""
    return {folder for store in _stores() for folder in (store, os.path.dirname(store)) if os.path.isdir(folder)}


def _lookouts() -> set[str]:
    """Where the home folder of an agent that has never run would appear. FSEvents would report all below it."""
    homes = {os.path.dirname(store) for store in _stores()}
    return {os.path.dirname(home) for home in homes if platform.LINUX and not os.path.isdir(home)}
