"""One thread's queue of things to do, now or later."""

import logging
import queue
import time
from collections.abc import Callable

from service.jobs import describe

Action = Callable[[], object]
log = logging.getLogger(__name__)


class Loop:
    """Other threads and signal handlers use only `call`, so the actions need no locks."""

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[Action] = queue.SimpleQueue()
        self._deadlines: dict[Action, float] = {}
        self._stopped = False

    def call(self, action: Action) -> None:
        self._calls.put(action)

    def within(self, seconds: float, action: Action) -> None:
        """Do it once, by then or by an earlier time that was asked for."""
        deadline = time.monotonic() + seconds
        self._deadlines[action] = min(deadline, self._deadlines.get(action, deadline))

    def postpone(self, seconds: float, action: Action) -> None:
        """Do it once, then, whatever was asked for before."""
        self._deadlines[action] = time.monotonic() + seconds

    def stop(self) -> None:
        self._stopped = True

    def run(self) -> None:
        while not self._stopped:
            action = self._next()
            try:
                action()
            except Exception as error:
                log.error("A step of the service failed: %s", describe(error))

    def _next(self) -> Action:
        while True:
            first = min(self._deadlines, key=self._deadlines.__getitem__, default=None)
            wait = self._deadlines[first] - time.monotonic() if first else None
            if first and wait is not None and wait <= 0:
                del self._deadlines[first]
                return first
            try:
                return self._calls.get(timeout=wait)
            except queue.Empty:
                continue
