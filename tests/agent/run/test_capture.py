"""What a run stores, and what becomes of it when things fail."""

import os
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from tests.support import CV, files_holding, in_own_mounts, wait_for
from vault import paths, runs
from vault.store import exclusions


def start(script):
    return subprocess.Popen([CV, "run", "claude", script], stderr=subprocess.PIPE, text=True)


def conversations(cv):
    shown = (cv.json("show", session["id"]) for session in cv.json("list"))
    return sorted([event["text"] for event in session["events"]] for session in shown)


def kill(wrapper, *roles):
    [run] = runs.running()
    [watcher] = [child for child in psutil.Process(wrapper.pid).children() if os.getsid(child.pid) == child.pid]
    for role in roles:
        (wrapper if role == runs.WRAPPER else watcher).kill()
        wait_for(lambda role=role: not run.has(role))
    return run


def test_events_arrive_while_it_runs_and_clear_is_followed(claude, cv, home, shop):
    wrapper = start("announce(); say('plum'); wait('go'); clear(); say('pear'); wait('end')")
    first = wait_for(lambda: runs.current_session(str(shop)))
    assert conversations(cv) == [["plum"]]
    (home / "go").touch()
    wait_for(lambda: runs.current_session(str(shop)) != first)
    assert runs.running(str(home)) == []
    (home / "end").touch()
    assert wrapper.communicate()[1] == ""
    assert conversations(cv) == [["pear"], ["plum"]]
    assert runs.all_runs() == []


def test_neighbours_keep_their_own_sessions_and_an_unwrapped_one_is_left_alone(claude, cv, home):
    wrappers = [start(f"announce(); say('{word}'); wait('end')") for word in ("plum", "pear")]
    wrappers.append(start("say('quince'); wait('end')"))  # as a release that does not show its session
    unwrapped = subprocess.Popen(["claude", "announce(); say('private'); touch('said'); wait('later')"])
    wait_for(lambda: sorted(len(run.sessions) for run in runs.running()) == [0, 1, 1] and (home / "said").exists())
    assert len({run.sessions[0] for run in runs.running() if run.sessions}) == 2
    (home / "end").touch()
    assert [wrapper.wait() for wrapper in wrappers] == [0, 0, 0]
    (home / "later").touch()
    unwrapped.wait()
    assert conversations(cv) == [["pear"], ["plum"], ["quince"]]


def test_a_run_too_quick_to_be_seen(claude, cv):
    subprocess.run(["claude", "say('earlier')"], check=True)
    time.sleep(0.1)
    assert cv("run", "claude", "say('plum')").stderr == ""
    assert conversations(cv) == [["plum"]]


def test_a_run_that_captured_nothing_says_so(claude, cv):
    assert "Nothing was captured" in cv("run", "claude", "announce()").stderr
    assert cv("run", "claude", "mcp", "pass").stderr == ""


@pytest.mark.parametrize("killed", [[runs.WRAPPER], [runs.WATCHER], runs.ROLES])
def test_kill_loses_nothing_even_if_the_agent_runs_on(claude, cv, home, shop, killed):
    wrapper = start("announce(); say('plum'); wait('go'); say('pear'); touch('said'); wait('end'); say('fig')")
    wait_for(lambda: runs.current_session(str(shop)))
    run = kill(wrapper, *killed)
    (home / "go").touch()
    wait_for((home / "said").exists)
    assert conversations(cv) == [["plum", "pear"]]
    assert len(runs.running()) == 1
    (home / "end").touch()
    wrapper.wait()
    wait_for(lambda: not run.living_pids())
    assert conversations(cv) == [["plum", "pear", "fig"]]
    wait_for(lambda: not runs.all_runs())


def test_the_command_that_an_agent_was_killed_in_is_stored(claude, cv):
    call = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "make migrate"}}
    row = {"type": "assistant", "uuid": "u", "message": {"content": [call]}}
    start(f"announce(); say('plum'); scribble(json.dumps({row})); os.kill(os.getpid(), 9)").communicate()
    assert conversations(cv) == [["plum", "$ make migrate"]]


def test_paused(claude, cv):
    exclusions.set_paused(True)
    assert "paused" in cv("run", "claude", "announce(); say('plum')").stderr
    exclusions.set_paused(False)
    assert cv.json("list", "--all") == []
    assert files_holding("plum") == []


def test_broken_settings_lose_nothing(claude, cv):
    config = Path(paths.CONFIG())
    config.parent.mkdir(parents=True)
    config.write_text("[capture")
    result = cv("run", "claude", "announce(); say('plum'); time.sleep(0.5); os.write(2, b'bye\\n'); exit(3)", status=3)
    warning, last = result.stderr.splitlines()
    assert ("config.toml is not valid TOML" in warning, last) == (True, "bye")
    assert runs.all_runs() == []
    assert conversations(cv) == [["plum"]]


def test_damaged_and_unknown_records(claude, cv):
    script = """announce(); say('plum'); scribble('{"type": "us'); scribble('{"type": "novelty"}'); say('pear')"""
    notices = cv("run", "claude", script).stderr
    assert "Damaged records in Claude Code's transcript: 1." in notices
    assert "novelty (1)" in notices
    assert {"plum", "pear"} <= set(*conversations(cv))


FILL = "cat /dev/zero > $CV_HOME/filler 2>/dev/null || true"


def test_another_programs_output_waits_masked_for_a_full_disk(claude, home):
    script = f"""export CV_HOME={home}/data; mkdir $CV_HOME; mount -t tmpfs -o size=2m tmpfs $CV_HOME; cv list
        cv run sh -c '{FILL}; echo pl"u"m ghp_{"a1" * 18}' >/dev/null
        if grep -rs ghp_a1a1 $TMPDIR/contextvault-runs-*; then exit 1; fi
        rm $CV_HOME/filler; cv search plum --json; cv status"""
    result = in_own_mounts(f"set -e; {script}")
    assert result.returncode == 0, result.stderr
    assert "The output is not stored yet" in result.stderr
    assert result.stdout.count('"type": "command"') + result.stdout.count('"type":"command"') == 1


@pytest.mark.parametrize(
    ("before", "during", "mend", "message"),
    [
        ("mount -o remount,bind,ro $CV_HOME", "", "mount -o remount,bind,rw $CV_HOME", "Read-only file system"),
        (FILL, "", "rm $CV_HOME/filler", "No space left"),
        (":", f"os.system('{FILL}');", "rm $CV_HOME/filler", "No space left"),
    ],
)
def test_a_vault_that_cannot_be_written_is_filled_in_later(claude, home, before, during, mend, message):
    script = f"""export CV_HOME={home}/data; mkdir $CV_HOME; mount -t tmpfs -o size=2m tmpfs $CV_HOME; {before}
        cv run claude "announce(); {during} say('plum'); print('it ran'); exit(4)" || echo "status $?"
        {mend}; cv list; cv list"""
    result = in_own_mounts(f"set -e; {script}")
    assert result.stdout.startswith("it ran\nstatus 4\n"), result.stderr
    assert message in result.stderr
    assert result.stdout.count("plum") == 2
    assert result.stderr.count("Stored 1 more") == 1
