"""Whether anyone still uses the server."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Presence:
    def __init__(self) -> None:
        self._visits = 0
        self._last_seen = time.monotonic()

    @contextmanager
    def visit(self) -> Iterator[None]:
        self._visits += 1
        try:
            yield
        finally:
            self._visits -= 1
            self._last_seen = time.monotonic()

    def idle_seconds(self) -> float:
        return 0 if self._visits else time.monotonic() - self._last_seen
