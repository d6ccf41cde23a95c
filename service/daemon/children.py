"""The service's child processes, as the service sees them: the worker, and one for each scheduled job."""

import json
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.date import DateTrigger

import vault
from service.daemon.loop import Loop
from service.system import service_records

log = logging.getLogger(__name__)
LINGER_SECONDS = 20
_SETTLING_SECONDS = 0.02
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.5, 300
_HORIZON_SECONDS = 86400  # a later time waits for another `renew`, and may be too large for a date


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


class Schedule:
    """APScheduler holds each job's next time. That comes from the job's record, and so survives a restart."""

    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        # By default, APScheduler would skip a job that fell due during sleep.
        self._scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
        self._scheduler.start()
        self._intervals: dict[str, float] = {}
        self.running: dict[str, subprocess.Popen[bytes]] = {}

    def plan(self, intervals: dict[str, float]) -> None:
        if intervals != self._intervals:
            log.info("Scheduled: %s.", ", ".join(f"{name} every {every:g} s" for name, every in intervals.items()))
        self._intervals = intervals
        self.renew()

    def renew(self) -> None:
        """Set the times afresh. APScheduler's own wait notices neither sleep nor a clock that was set."""
        self._scheduler.remove_all_jobs()
        for name, every in self._intervals.items():
            wait = service_records.record(name).seconds_until_due(every)
            if name not in self.running and wait < _HORIZON_SECONDS:
                due = datetime.now(UTC) + timedelta(seconds=wait)
                self._scheduler.add_job(self._loop.call, DateTrigger(due, UTC), args=[partial(self._start, name)])

    def close(self) -> None:
        self._scheduler.remove_all_jobs()  # else APScheduler's thread crashes on a job that is just falling due
        self._scheduler.shutdown(wait=False)

    def _start(self, name: str) -> None:
        if name in self._intervals and name not in self.running:
            self.running[name] = spawn(python("service.daemon.jobs", name))
            threading.Thread(target=self._await, args=[name], daemon=True).start()

    def _await(self, name: str) -> None:
        self.running[name].wait()
        self._loop.call(partial(self._ended, name))

    def _ended(self, name: str) -> None:
        """Its next time waits for `renew`, or a job that cannot write its record would run without a break."""
        if status := self.running.pop(name).returncode:
            service_records.note_failure(name, f"Its process ended with status {status}.")
        if failure := service_records.record(name).failure:
            log.error("The job %s failed: %s", name, failure)
        else:
            log.info("The job %s is done.", name)
