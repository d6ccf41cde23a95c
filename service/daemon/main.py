"""`cv service run`."""

import logging
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from typing import Any

from watchdog.events import FileSystemEvent
from watchdog.observers import Observer

import vault
from service.daemon import children
from service.daemon.folder_watches import Watches, paths_of
from service.daemon.freshness_server import FreshnessServer
from service.daemon.loop import Loop, attempt
from service.daemon.transcripts import TranscriptWatch
from service.follow import rules
from service.system import service_process, service_records
from shellhooks import spool
from vault import files, paths, platform, runs
from vault.errors import CvError
from vault.projects.registry import all_projects

log = logging.getLogger(__name__)
LOG_BYTES, OLD_LOGS = 512 * 1024, 2
TICK_SECONDS = 60
# File events are only hints, so all transcripts are also looked at this often.
TRANSCRIPT_SCAN_SECONDS = 300 if platform.service_sees_changes_at_once() else 0  # that is, at every tick
# Indexing waits for a lull, so as not to slow an import. Look-ups never wait for it.
LULL_SECONDS, LONGEST_WAIT_SECONDS = 0.1, 10
CHILDREN_GRACE_SECONDS = 5


def main() -> None:
    """Returns on SIGTERM or Ctrl-C. After an upgrade, the new cv takes this process over."""
    os.umask(0o077)
    service_process.claim()
    _start_logging()
    service = Daemon()
    try:
        service.run()
    finally:
        service.close()
    if service.outdated:
        log.info("cv or its data folder was replaced. Starting again.")
        os.execv(sys.executable, children.python(__name__))
    log.info("Stopped.")


class Daemon:
    def __init__(self) -> None:
        self.outdated = False
        self._identity = _identity()
        self._loop = loop = Loop()
        self._observer = observer = Observer()
        self._schedule = children.Schedule(loop)
        self._worker = children.Worker(loop, self._replied)
        self._freshness = FreshnessServer(observer, self._vault_changed)
        self._transcripts = TranscriptWatch(observer, loop, self._transcript_changed)
        self._spool = Watches(observer, self._spool_changed, recursive=True)
        self._settings = Watches(observer, lambda event: loop.call(lambda: self._setting_changed(event)))
        self._unindexed: set[str] = set()
        self._stamps: dict[str, object] = {}
        self._failures: dict[str, str] = {}

    def run(self) -> None:
        stop = self._loop.stop
        on_hang_up = stop if sys.stderr.isatty() else self._tick  # in a terminal, it means that that was closed
        self._loop.on_signals({signal.SIGTERM: stop, signal.SIGINT: stop, signal.SIGHUP: on_hang_up})
        service_records.save_failures({})
        self._observer.start()
        for step in (self._tick, self._freshness.serve, service_process.PROCESS.announce):
            self._loop.call(step)
        self._worker.request("catch_up")
        log.info("Started cv %s, as process %s.", vault.__version__, os.getpid())
        self._loop.run()

    def close(self) -> None:
        files.remove(paths.SERVICE_SOCKET())
        self._schedule.close()
        self._observer.stop()
        processes = [process for process in (self._worker.process, *self._schedule.running.values()) if process]
        for number in (signal.SIGTERM, signal.SIGKILL):  # every write is crash-safe
            for process in processes:
                with suppress(OSError):
                    if process.poll() is None:
                        os.killpg(process.pid, number)
            deadline = time.monotonic() + CHILDREN_GRACE_SECONDS
            for process in processes:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(max(0, deadline - time.monotonic()))

    def _tick(self) -> None:
        self._loop.postpone(TICK_SECONDS, self._tick)
        is_replaced = _identity() != self._identity and not self._schedule.running
        # Half-way through an upgrade, starting again would end the service for good.
        if is_replaced and paths.installation() and children.can_import(__name__):
            self.outdated = True
            return self._loop.stop()
        for chore in (self._renew_watches, self._read_settings, self._retry, self._schedule.renew):
            attempt(chore)
        return None

    def _renew_watches(self) -> None:
        if self._freshness.watch():
            self._worker.request("plan")
            self._transcript_changed(None)
        self._spool.cover([files.make_folder(paths.SPOOL())])
        self._settings.cover([files.make_folder(paths.config()), paths.state()])
        self._transcripts.check(TRANSCRIPT_SCAN_SECONDS)

    def _retry(self) -> None:
        """Take up what failed, or waits where nothing is watched."""
        if "follow" in self._failures:
            self._transcript_changed(None)
        if "index" in self._failures:
            self._worker.request("index", *(project.id for project in all_projects()))
        waiting = spool.waiting() or files.names_in(paths.OUTBOX()) or "catch_up" in self._failures
        if waiting or any(run.failure or not run.is_attended() for run in runs.all_runs()):
            self._worker.request("catch_up")

    def _setting_changed(self, event: FileSystemEvent) -> None:
        path = paths_of(event)[-1]
        if path == paths.FOLLOW_RULES() or os.path.dirname(path) != paths.state():
            self._loop.within(LULL_SECONDS, self._read_settings)

    def _read_settings(self) -> None:
        names = [name for name in files.names_in(paths.config()) if name.endswith((".toml", ".json"))]
        if self._is_new("config", {name: _stamp(os.path.join(paths.config(), name)) for name in names}):
            self._worker.request("settings")
            self._worker.request("plan")
        if self._is_new("follow", _stamp(paths.FOLLOW_RULES())):
            try:
                following = bool(rules.Rules().earliest)
            except CvError:
                following = False
                self._transcript_changed(None)  # which reports the damage
            self._transcripts.enable(following)

    def _is_new(self, name: str, stamp: object) -> bool:
        new = self._stamps.get(name) != stamp
        self._stamps[name] = stamp
        return new

    def _spool_changed(self, event: FileSystemEvent) -> None:
        if event.event_type != "deleted":
            self._loop.call(lambda: self._worker.request("catch_up"))

    def _transcript_changed(self, transcript: tuple[str, str] | None) -> None:
        self._worker.request("follow", transcript)

    def _vault_changed(self, project: str) -> None:
        def note() -> None:
            self._unindexed.add(project)
            self._loop.postpone(LULL_SECONDS, self._index)
            self._loop.within(LONGEST_WAIT_SECONDS, self._index_at_last)

        self._loop.call(note)

    def _index(self) -> None:
        if self._unindexed:
            self._worker.request("index", *self._unindexed)
            self._worker.request("notify", *self._unindexed)
            self._unindexed.clear()

    def _index_at_last(self) -> None:
        """An action of its own, so that postponing the other does not move its deadline."""
        self._index()

    def _replied(self, reply: dict[str, Any]) -> None:
        """The reply has, for each step, its `result` or its `failure`."""
        failures = dict(self._failures)
        for step, outcome in reply.items():
            if failure := outcome.get("failure"):
                if failures.get(step) != failure:
                    log.error("%s", failure)
                failures[step] = failure
            elif failures.pop(step, None):
                log.info("The step %s works again.", step)
        if failures != self._failures:
            self._failures = failures
            service_records.save_failures(failures)
        for notice in reply.get("catch_up", {}).get("result", []):
            log.info("%s", notice)
        if (intervals := reply.get("plan", {}).get("result")) is not None:
            self._schedule.plan(intervals)


def _stamp(path: str) -> str:
    try:
        return files.stamp(path)
    except OSError:
        return ""


def _identity() -> tuple[object, ...]:
    """Changes when cv is installed again, or its lock is deleted along with the data folder."""
    lock_inode = _stamp(service_process.PROCESS.lock_file()).partition(" ")[0]
    return paths.installation(), _stamp(vault.__file__), lock_inode


def _start_logging() -> None:
    path = service_process.log_file()
    files.make_folder(os.path.dirname(path))
    to_file = RotatingFileHandler(path, "a", LOG_BYTES, OLD_LOGS, encoding="utf-8", errors="backslashreplace")
    handlers: list[logging.Handler] = [to_file, logging.StreamHandler()] if sys.stderr.isatty() else [to_file]
    logging.raiseExceptions = False  # a full disk costs a line of the log, and prints no traceback
    logging.basicConfig(handlers=handlers, format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("service").setLevel(logging.INFO)
