import json
import os
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from agent.adapter.base import Handoff
from agent.adapter.options import Launch
from tests.support import CV, store, wait_for
from vault import platform, runs, times
from vault.events import limit_event
from vault.store.sanitizer import BRIEF_END, BRIEF_START


@pytest.fixture
def earlier(shop):
    return store(("user", "Fix the cart total."), ("agent", "I will look at cart.py."))[0]


def test_a_brief_too_long_for_a_hook_goes_as_its_start_and_a_private_file(shop):
    run = runs.Run("qwen", str(shop))
    run.register()
    brief = f"{BRIEF_START}\n" + "A line with 注文 in it.\n" * 9000 + BRIEF_END
    launch = Launch(["qwen"], [])
    hook = Handoff(brief, run).hook(launch)
    added = json.loads(subprocess.check_output(hook, shell=True, input=b"", env=os.environ | launch.environment))
    added = added["hookSpecificOutput"]["additionalContext"]
    assert brief.startswith(added[:6000])
    assert len(added.encode()) <= 9000
    assert Path(added.split()[-5]).read_text() == brief


def test_a_brief_that_did_not_arrive_is_reported_with_its_path(claude, programs, earlier, cv):
    assert "did not reach" not in cv("switch", "claude", "announce(); say('plum')").stderr
    programs("qwen", "#!/bin/sh\n")  # it runs no hook
    for arguments in (["qwen", "--resume"], ["qwen", "--bare", "--resume"], ["claude", "mcp", "pass"]):
        notices = cv("switch", "--session", earlier.id, *arguments).stderr
        [line] = [line for line in notices.splitlines() if "did not reach" in line]
        with open(line.split()[-1]) as copy:
            assert "Fix the cart total." in copy.read()


def test_with_nothing_captured_the_agent_starts_anyway(claude, cv):
    result = cv("switch", "Claude", "print(len(sys.argv))")
    assert (result.stdout, "without a brief" in result.stderr) == ("2\n", True)


def test_wrong_names(claude, earlier, cv):
    assert "Choose from" in cv("switch", "make", status=2).stderr
    assert "No session" in cv("switch", "--session", "zzzzzz", "claude", "pass", status=1).stderr
    if not platform.which("codex"):
        assert "not installed" in cv("switch", "codex", status=127).stderr


def test_it_warns_of_an_agent_that_still_runs_here(claude, earlier, cv, home):
    previous = subprocess.Popen([CV, "run", "claude", "wait('end')"])
    wait_for(runs.running)
    assert "is still running in this worktree" in cv("switch", "claude", "pass").stderr
    (home / "end").touch()
    previous.wait()
    assert "still running" not in cv("switch", "claude", "pass").stderr


def test_the_wrapper_holds_nothing_of_the_vault_open(claude, earlier, home):
    wrapper = subprocess.Popen([CV, "switch", "claude", "wait('end')"])
    [run] = wait_for(lambda: [run for run in runs.running() if run.pid and run.processes[0][1]])  # by the watcher
    held = [file.path for file in psutil.Process(wrapper.pid).open_files() if file.path.startswith(str(home))]
    (home / "end").touch()
    wrapper.wait()
    assert set(held) - {run.file(runs.WATCHER)} == {run.file(runs.WRAPPER)}  # it may just be passing that one on


def test_bare_switch_lists_limits_and_asks(claude, programs, shell, cv):
    programs("codex", "#!/bin/sh\necho codex has started")
    now = time.time()
    reached = {"reached": True, "used_percent": 100}
    store(limit_event("limit1", times.iso(now - 9), resets_at=times.iso(now + 3600), **reached), source="claude")
    store(limit_event("limit2", times.iso(now - 9), resets_at=times.iso(now - 1), **reached), name="second")
    assert "name the agent" in cv("switch", status=2).stderr
    shell.type("cv switch")
    shell.expect(r"1 +claude +Claude Code reached its usage limit, which resets at .*2 +codex +no known limit.*which\?")
    shell.type("9")
    shell.expect(r"or q to quit.*which\?")
    shell.type("2")
    shell.expect("codex has started")
