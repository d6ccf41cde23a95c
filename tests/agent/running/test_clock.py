"""A session that nobody saw begin is found by its time, even if the clock was set during the run."""

import os
import time

import pytest

from agent import agents
from agent.running.matching import Matcher
from tests.agent.transcripts import Claude
from vault import runs, times


@pytest.mark.parametrize("step", [-3600, 3600])
@pytest.mark.parametrize("began", ["before the step", "after the step"])
def test_a_run_finds_its_session_and_no_other(shop, monkeypatch, step, began):
    def session(moment):
        transcript = Claude(shop).user("Hello", timestamp=times.iso(moment))
        os.utime(transcript.path, (moment, moment))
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
