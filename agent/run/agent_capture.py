"""The watcher's work for an agent: following its transcripts until it ends, and acting on a usage limit."""

import os
import select
import subprocess
import threading
import time
from contextlib import suppress

import psutil

from agent.adapter.base import Agent
from agent.run.capture_process import ENDED, save_quietly
from agent.run.matcher import Matcher
from agent.run.outcome import AtLimit, Report, limit_reached
from vault import files
from vault.errors import CvError
from vault.runs import Run
from vault.settings import settings

_QUICK_SECONDS, _STEADY_SECONDS = 0.02, 0.25
_QUICK_PERIOD_SECONDS = 3  # a one-shot run can be over within it
_STORE_EVERY_SECONDS = 0.5
_LOOK_EVERY_SECONDS, _RETRY_SECONDS = 2, 5
_LOOKING_SHARE = 0.02  # of the time, among very many transcripts
_OWN_EXIT_SECONDS = 1.5  # a one-shot agent usually prints its error and exits by itself
_PATIENCE_SECONDS = 3  # between asking a process to end and killing it
_MESSAGE_MILLISECONDS = 10_000


class LimitWatch:
    """Alerts the user the moment that the agent meets its usage limit and, if they chose so, ends it."""

    def __init__(self, agent: Agent, run: Run, screen: str, *, ends_agent: bool, is_one_shot: bool) -> None:
        """`screen` is the terminal's device, or empty. The capturing process has no terminal of its own."""
        self._agent = agent
        self._run = run
        self._screen = screen
        self._ends_agent = ends_agent
        self._delay = _OWN_EXIT_SECONDS if is_one_shot else 0
        self._met_at: float | None = None
        self.has_ended_agent = False

    def check(self, limit: AtLimit | None) -> None:
        self.alert_once(limit)
        is_due = self._met_at is not None and time.monotonic() >= self._met_at + self._delay
        if self._ends_agent and limit and limit.is_cut_off and is_due:
            self.has_ended_agent |= _end(self._run.living_pids())

    def alert_once(self, limit: AtLimit | None) -> None:
        if not limit:
            self._met_at = None
        elif self._met_at is None:
            self._met_at = time.monotonic()
            self._alert(limit)

    def _alert(self, limit: AtLimit) -> None:
        with suppress(OSError, CvError, subprocess.TimeoutExpired):
            if not self._screen or not settings().service.notify:
                return
            with open(os.open(self._screen, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK), "wb") as screen:
                screen.write(b"\a")
            if os.environ.get("TMUX"):
                text = f"cv: {limit_reached(self._agent.title, limit.resets_at)}"
                command = ["tmux", "display-message", "-d", str(_MESSAGE_MILLISECONDS), text]
                subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=2)


def follow(agent: Agent, run: Run, pid: int, inbox: int, limit_watch: LimitWatch) -> Report:
    matcher = Matcher(agent, run, wrapper=os.getppid())
    run.note_process(pid)
    save_quietly(run)
    # A thread of its own, so that no session comes and goes unseen while storing waits for a lock.
    observer = threading.Thread(target=_observe_until_ended, args=[matcher, run, inbox], daemon=True)
    observer.start()

    from agent.run.storer import Storer

    storer, saved = Storer(agent, run), ""
    next_look, next_store = time.monotonic() + _QUICK_PERIOD_SECONDS, 0.0
    while observer.is_alive():
        matcher.locate()
        if time.monotonic() >= next_look:
            began = time.monotonic()
            matcher.look_around()
            next_look = began + max(_LOOK_EVERY_SECONDS, (time.monotonic() - began) / _LOOKING_SHARE)
        if time.monotonic() >= next_store:
            storer.store()
            limit_watch.check(storer.limit())
            next_store = time.monotonic() + _RETRY_SECONDS if run.failure else 0
        if (record := repr(run.as_json())) != saved:
            saved = record
            save_quietly(run)
        observer.join(_STORE_EVERY_SECONDS)
    report = storer.conclude(matcher)
    limit_watch.alert_once(limit := report.limit)
    return report._replace(limit=limit and limit._replace(was_ended=limit_watch.has_ended_agent))


def _observe_until_ended(matcher: Matcher, run: Run, inbox: int) -> None:
    wrapper = [inbox]
    while wrapper or run.living_pids():
        with suppress(Exception):  # leaving this loop would remove the files of an agent that still runs
            matcher.observe()
        pause = _STEADY_SECONDS if run.native_ids else 4 * _STEADY_SECONDS  # searching costs more than checking
        quick = run.age() < _QUICK_PERIOD_SECONDS
        if select.select(wrapper, [], [], _QUICK_SECONDS if quick else pause)[0]:
            if os.read(inbox, len(ENDED)):
                return
            wrapper.clear()


def _end(pids: list[int]) -> bool:
    """Returns once the agent and its helpers are gone, and whether there were any.

    A process that has left the terminal's session is a daemon, which other sessions of the agent may be using.
    """
    family: set[psutil.Process] = set()
    for pid in pids:
        with suppress(psutil.Error, OSError):
            session, head = os.getsid(pid), psutil.Process(pid)
            family |= {head, *(child for child in head.children(recursive=True) if _session_of(child) == session)}
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for process in filter(_lives, family):
            with suppress(psutil.Error):
                end(process)
        files.wait_until(lambda: not any(map(_lives, family)), _PATIENCE_SECONDS, pause=0.01)
    return bool(family)


def _session_of(process: psutil.Process) -> int:
    try:
        return os.getsid(process.pid)
    except OSError:
        return 0


def _lives(process: psutil.Process) -> bool:
    """`psutil.wait_procs` would wait for a zombie that nobody collects, as in a container."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
