"""One thread's queue of things to do, now or later."""

import logging
import os
import queue
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from vault.errors import describe

Action = Callable[[], object]
log = logging.getLogger(__name__)


def attempt(action: Action) -> None:
    try:
        action()
    except Exception as error:
        log.error("A step of the service failed: %s", describe(error))


class Loop:
    """Other threads use only `call`, so the actions need no locks."""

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

    def on_signals(self, actions: dict[int, Action]) -> None:
        """A signal may land in any thread, where a plain handler would not wake this one."""
        reading, writing = os.pipe()
        os.set_blocking(writing, False)
        signal.set_wakeup_fd(writing)
        for number in actions:
            signal.signal(number, lambda *_: None)

        def relay() -> None:
            while True:
                self.call(actions[os.read(reading, 1)[0]])

        threading.Thread(target=relay, daemon=True).start()

    def stop(self) -> None:
        self._stopped = True

    def run(self) -> None:
        while not self._stopped:
            attempt(self._next())

    def _next(self) -> Action:
        while True:
            first = min(self._deadlines, key=self._deadlines.__getitem__, default=None)
            if first is None:
                return self._calls.get()
            if (wait := self._deadlines[first] - time.monotonic()) <= 0:
                del self._deadlines[first]
                return first
            with suppress(queue.Empty):
                return self._calls.get(timeout=wait)
