"""The service's child processes, as the service sees them."""

import json
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import vault
from service.daemon.loop import Loop

log = logging.getLogger(__name__)
LINGER_SECONDS = 20
_SETTLING_SECONDS = 0.02
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.5, 300


def python(module: str, *arguments: str) -> list[str]:
    """The command that calls a module's `main`."""
    return [*_running(f"from {module} import main; sys.exit(main(*sys.argv[1:]))"), *arguments]


def can_import(module: str) -> bool:
    try:
        return spawn(_running(f"import {module}")).wait() == 0
    except OSError:
        return False


def _running(code: str) -> list[str]:
    """With this copy of cv, whatever the folder or PYTHONPATH holds."""
    root = os.path.dirname(os.path.dirname(vault.__file__))
    return [sys.executable, "-I", "-c", f"import sys; sys.path.insert(0, sys.argv.pop(1)); {code}", root]


def spawn(command: list[str], streams: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
    # What a child prints as it fails could quote captured text. In a group of its own, Ctrl-C leaves it to us.
    return subprocess.Popen(command, stdin=streams, stdout=streams, stderr=subprocess.DEVNULL, process_group=0)


class Worker:
    """Hands work to one child, a round at a time. The child leaves when idle, and takes its memory with it."""

    def __init__(self, loop: Loop, replied: Callable[[dict[str, Any]], object]) -> None:
        self._loop = loop
        self._replied = replied
        self.process: subprocess.Popen[bytes] | None = None
        self._waiting: dict[str, set[Any]] = {}
        self._sent: dict[str, set[Any]] = {}
        self._retry_seconds = 0.0

    def request(self, step: str, *items: object) -> None:
        """Have a step of `service.daemon.worker` done, for these items and any others that wait for it."""
        self._waiting.setdefault(step, set()).update(items)
        self._loop.within(self._retry_seconds or _SETTLING_SECONDS, self._send)

    def _send(self) -> None:
        if self._sent or not self._waiting:
            return
        if not self.process:
            self.process = spawn(python("service.daemon.worker"), subprocess.PIPE)
            threading.Thread(target=self._listen, args=[self.process], daemon=True).start()
        self._sent, self._waiting = self._waiting, {}
        assert self.process.stdin
        with suppress(OSError):  # if it has died, `_ended` asks again
            self.process.stdin.write(json.dumps(self._sent, default=list).encode() + b"\n")
            self.process.stdin.flush()

    def _listen(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout
        with process.stdout:
            while (line := process.stdout.readline()).endswith(b"\n"):
                self._loop.call(partial(self._finished, json.loads(line)))
        process.wait()
        self._loop.call(lambda: self._ended(process))

    def _finished(self, reply: dict[str, Any]) -> None:
        self._sent, self._retry_seconds = {}, 0.0
        self._loop.within(_SETTLING_SECONDS, self._send)
        self._loop.postpone(LINGER_SECONDS, self._dismiss)
        self._replied(reply)

    def _dismiss(self) -> None:
        if not self._sent:
            self._release()

    def _release(self) -> None:
        if self.process and self.process.stdin:
            with suppress(OSError):
                self.process.stdin.close()
        self.process = None

    def _ended(self, process: subprocess.Popen[bytes]) -> None:
        if process is not self.process:
            return
        self._release()
        self._retry_seconds = min(self._retry_seconds * 2 or _FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS)
        log.warning("The worker ended with status %s. Its work will be done again.", process.returncode)
        unfinished, self._sent = self._sent, {}
        for step, items in unfinished.items():
            self.request(step, *items)
