"""The watcher's work for an agent: following its transcripts until it ends."""

import os
import select
import time

from agent.base import Agent
from agent.running.matching import Matcher
from agent.running.watcher import ENDED, save_quietly
from vault.runs import Run

_QUICK_SECONDS, _STEADY_SECONDS = 0.02, 0.25
_QUICK_PERIOD_SECONDS = 3
_SEARCH_EVERY_SECONDS = 1
_GUESS_EVERY_SECONDS = _RETRY_SECONDS = 5


def follow(agent: Agent, run: Run, pid: int, inbox: int) -> list[str]:
    matcher = Matcher(agent, run)
    matcher.watch(pid)
    matcher.observe()
    waiting: list[int] = [inbox]

    def still_runs(pause: float) -> bool:
        if select.select(waiting, [], [], pause)[0]:
            if os.read(inbox, len(ENDED)):
                return False
            waiting.clear()
        return bool(waiting or run.living_pids())

    # A one-shot run can be over within a second, so its session is looked for before anything slow is loaded.
    save_quietly(run)
    running = True
    while not run.native_ids and time.time() < run.started + _QUICK_PERIOD_SECONDS and running:
        running = still_runs(_QUICK_SECONDS)
        matcher.observe()
    save_quietly(run)

    from agent.running.storing import Storer

    storer = Storer(agent, run)
    next_search = next_guess = next_store = 0.0
    while running:
        before = repr(run.as_json())
        if run.native_ids or time.monotonic() >= next_search:
            matcher.observe()
        if time.monotonic() >= next_search:
            matcher.locate()
            next_search = time.monotonic() + _SEARCH_EVERY_SECONDS
        if time.monotonic() >= next_guess:
            matcher.guess()
            next_guess = time.monotonic() + _GUESS_EVERY_SECONDS
        if time.monotonic() >= next_store:
            storer.store()
            next_store = time.monotonic() + _RETRY_SECONDS if run.failure else 0
        if repr(run.as_json()) != before:
            save_quietly(run)
        running = still_runs(_STEADY_SECONDS)
    run.ended = time.time()
    return storer.conclude(matcher)
