"""A session that nobody saw begin is found by its time, even after a kill or if the clock was set."""

import os
import time

import pytest

from agent import agents
from agent.running.matching import Matcher
from agent.running.recovery import recover
from tests.agent.transcripts import Claude
from vault import runs, times


@pytest.mark.parametrize("step", [-3600, 3600])
@pytest.mark.parametrize("began", ["before the step", "after the step"])
def test_a_run_finds_its_session_and_no_other(shop, monkeypatch, step, began):
    def session(moment):
        transcript = Claude(shop).user("Hello", timestamp=times.iso(moment))
        os.utime(transcript.path, (moment + 600, moment + 600))  # it is the start that counts
        return str(transcript.path)

    agent, run = agents.load("claude"), runs.Run("claude", str(shop))
    run.root, run.stores = str(shop), agent.stores()
    own = session(run.started + 5 + step * (began == "after the step"))
    session(run.started + step / 2)
    with monkeypatch.context() as later:
        later.setattr(time, "time", lambda: run.started + 10 + step)
        later.setattr(time, "monotonic", lambda: run.ticks[0] + 10)
        run.end()
    Matcher(agent, run).search()
    assert run.transcripts == [own]


def test_a_killed_run_that_could_not_note_its_pid_is_not_closed_at_once(shop):
    run = runs.Run("claude", str(shop))
    run.root, run.stores = str(shop), agents.load("claude").stores()
    for lock in run.register().values():
        os.close(lock)
    recover()
    transcript = Claude(shop).user("Hello", timestamp=times.now())
    recover()
    assert transcript.said() == ["Hello"]
    run.started -= 600
    run.save()
    recover()
    assert not runs.all_runs()
