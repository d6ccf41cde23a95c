import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from shellhooks import command_log, loaders
from tests.shellhooks.shells import BASHES, DECISION, PROBLEM, logged, pasted, plain
from tests.support import REPOSITORY, files_holding, git, in_own_mounts, require
from vault import paths
from vault.projects import registry
from vault.store import exclusions

pytestmark = pytest.mark.slow

BASH_PREEXEC = os.environ.get("TEST_BASH_PREEXEC", "")


@pytest.fixture(autouse=True)
def _opted_in(shop):
    command_log.set_logged(registry.register(str(shop)), True)


def outcomes():
    return [(event.data["command"], event.data["exit_code"]) for event in logged()]


def set_paused(paused):
    exclusions.set_paused(paused)
    loaders.refresh()


def test_commands_have_folder_status_and_duration(start, program, shop):
    (shop / "a b").mkdir()
    shell = start(program)
    awkward = """echo '$(x) "q" !! \\n %s 🧺' | cat"""
    for line in ("false", "", "cd 'a b'", awkward, "sleep 1.2", " echo hidden-words", "echo 'one\rtwo'"):
        shell.run(line)
    shell.run("true cv forget --text hidden-words")
    assert {path.stat().st_mode & 0o777 for path in Path(paths.SPOOL()).iterdir()} == {0o600}
    assert not files_holding("hidden-words")
    assert outcomes() == [("false", 1), ("cd 'a b'", 0), (awkward, 0), ("sleep 1.2", 0), ("echo 'one\ntwo'", 0)]
    assert [event.data["cwd"] for event in logged()[1:3]] == [str(shop), str(shop / "a b")]
    assert 1 <= logged()[3].data["duration"] < 30
    assert not os.listdir(paths.SPOOL())
    shell.run("touch made")
    assert Path("a b/made").stat().st_mode == Path("cart.py").stat().st_mode  # the umask is back


def test_only_the_project_that_opted_in_reaches_the_disk(start, program, shop, home):
    git(shop, "worktree", "add", home / "branch")
    for other in (shop / "nested", home / "shop-2"):
        git(home, "init", other)
        registry.register(str(other))
    (shop / "way-out").symlink_to(home / "shop-2")
    (shop / "inner").mkdir()
    (home / "way-in").symlink_to(shop / "inner")
    (home / "notes").mkdir()
    command_log.set_logged(registry.register(str(home / "notes")), True)
    shell = start(program)
    for folder in ("shop/nested", "shop-2", "shop/way-out", ""):
        shell.run(f" cd ~/{folder}")
        shell.run("echo private-words")
    for folder in ("branch", "way-in", "notes"):
        shell.run(f" cd ~/{folder}")
        shell.run("")
        shell.run(f"echo {folder}")
    assert not files_holding("private-words")
    git(shop, "worktree", "remove", home / "branch")
    found = [(event.project, event.data["command"]) for event in logged()]
    assert found == [("shop", "echo branch"), ("shop", "echo way-in"), ("notes", "echo notes")]


def test_pausing_and_opting_out_reach_a_waiting_prompt(start, program, cv):
    shell = start(program)
    shell.run("echo before")
    set_paused(True)
    shell.run("echo paused-words")
    shell.run("echo paused-words again")
    assert not files_holding("paused-words")
    set_paused(False)
    time.sleep(1)  # old bash dates commands to the second
    shell.run("")
    shell.run("echo resumed")
    cv("log", "commands", "off")
    shell.run("echo private-words")
    shell.run("cv log commands on")
    shell.run("echo again")
    assert not files_holding("private-words")
    assert [command for command, _ in outcomes()] == ["echo before", "echo resumed", "echo again"]


def test_commands_typed_on_a_full_disk_outlive_their_shell(program):
    require(program)
    result = in_own_mounts(f"PYTHONPATH={REPOSITORY} {sys.executable} -m tests.shellhooks.full_disk {program} rw")
    assert result.returncode == 0, result.stderr
    screens, events = json.loads(result.stdout)
    assert "is the disk full?" not in "".join(screens)
    assert [event["command"][:9] for event in events] == ["false", "sleep 1.1", "true xxxx", "true once", "true last"]


def test_with_no_room_anywhere_commands_wait_in_the_shell(program):
    require(program)
    result = in_own_mounts(f"PYTHONPATH={REPOSITORY} {sys.executable} -m tests.shellhooks.full_disk {program} ro")
    assert result.returncode == 0, result.stderr
    screens, events = json.loads(result.stdout)
    assert ["is the disk full?" in screen for screen in screens] == [True, False, False, False, False, True, False]
    assert "No space" not in "".join(screens[1:5])  # fish says so too, the first time
    assert [event["exit_code"] for event in events] == [1, 0, 0, 0, 0]
    assert [event["command"][:9] for event in events] == ["false", "sleep 1.1", "true xxxx", "true once", "true last"]
    assert len(events[2]["command"]) == 5005
    assert events[0]["duration"] < 1 <= events[1]["duration"]


def test_a_pause_that_ended_by_a_later_clock_does_not_stop_the_log(start, program, monkeypatch):
    with monkeypatch.context() as ahead:
        ahead.setattr(time, "time", lambda now=time.time: now() + 3600)
        set_paused(True)
        set_paused(False)
    start(program).run("false")
    assert outcomes() == [("false", 1)]


def test_a_pause_holds_though_the_settings_are_wrong(start):
    shell = start("bash")
    Path(paths.CONFIG()).write_text("[shell")
    set_paused(True)
    shell.run("echo paused-words")
    assert not os.listdir(paths.SPOOL())


def test_it_is_silent_when_loaded_twice_under_strict_options(start, program):
    kind = Path(program).name
    strict = {"bash": "set -euC; IFS=:", "zsh": "setopt errexit nounset noclobber ksharrays warncreateglobal"}
    shell = start(program, before=strict.get(kind, ""), after=f"source {loaders.path(kind)}")
    screen = shell.run("false && true")
    assert shell.status == 1
    shell.log(PROBLEM, "it works")
    assert outcomes() == [("false && true", 1)]
    shutil.rmtree(paths.SPOOL())
    screen += shell.run("true")
    assert outcomes()[-1] == ("true", 0)
    loaders.uninstall()
    screen += shell.run("true")
    assert "cv" not in plain(shell.greeting + screen).replace(str(Path.home()), "")
    assert "spool" not in screen


@pytest.mark.parametrize("bash", BASHES)
def test_beside_a_prompt_command_array_and_a_debug_trap(start, bash):
    own = "f() { count; }; g() { echo g >>ran; }; PROMPT_COMMAND=(f g); trap 'echo trap >>ran' DEBUG"
    shell = start(bash, before=own, after=f". {loaders.path('bash')}")
    shell.run("false")
    assert shell.status == 1
    Path("ran").unlink()
    assert "1" in plain(shell.run("echo $?")).split()
    shell.run("true")
    assert outcomes() == [("false", 1), ("echo $?", 0), ("true", 0)]
    runs_arrays = subprocess.run([bash, "-c", "((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] > 500))"]).returncode == 0
    assert set(Path("ran").read_text().split()) == ({"g", "trap"} if runs_arrays else {"trap"})


@pytest.mark.parametrize("memory", ["there", "missing"])
@pytest.mark.parametrize("bash", BASHES)
def test_repeats_are_logged_and_history_stays_as_the_user_set_it(start, bash, memory):
    shell = start(
        bash, before="HISTCONTROL=ignoreboth", **({"XDG_RUNTIME_DIR": "/none"} if memory == "missing" else {})
    )
    for line in ("rm cart.py", "rm cart.py", " true", "history >listed"):
        shell.run(line)
    assert outcomes() == [("rm cart.py", 0), ("rm cart.py", 1), ("history >listed", 0)]
    assert Path("listed").read_text().count("rm cart.py") == 1
    shell.run("cd")
    assert "is ignoreboth" in shell.run("echo is $HISTCONTROL")


@pytest.mark.parametrize("bash", BASHES)
def test_another_shells_history_is_not_taken_for_a_command(start, bash, home):
    sharing = 'HISTCONTROL=ignorespace; PROMPT_COMMAND="history -a; history -c; history -r; $PROMPT_COMMAND"'
    shell = start(bash, after=sharing)
    shell.run("false")
    with (home / ".bash_history").open("a") as history:
        history.write("echo private-words\n")
    for line in ("", "", " true", "sh -c 'exit 4'"):
        shell.run(line)
    assert outcomes() == [("false", 1), ("sh -c 'exit 4'", 4)]


def test_each_of_several_pasted_commands_is_logged(start):
    shell = start("bash", before="bind 'set enable-bracketed-paste on'")
    if "\x1b[?2004h" not in shell.greeting:
        pytest.skip("this bash does not mark pastes")
    shell.run(pasted("true 🧺\n echo hidden-words\necho 'a\nb'\nfalse"))
    assert outcomes() == [("true 🧺", None), ("echo 'a\nb'", None), ("false", 1)]


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize("tool", ["starship", "zoxide", "direnv"])
def test_beside_other_prompt_tools(start, program, tool, place, home):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    kind = Path(program).name
    (home / "starship.toml").write_text("add_newline = false\nformat = 'ready> '\n")
    init = f"{tool} {'hook' if tool == 'direnv' else 'init'} {kind}"
    load = f"{init} | source" if kind == "fish" else f'eval "$({init})"'
    shell = start(program, **{place: load}, STARSHIP_CONFIG=str(home / "starship.toml"))
    shell.run("false")
    shell.log(DECISION, "both work")
    shell.run("true")
    assert outcomes() == [("false", 1), ("true", 0)]


@pytest.mark.skipif(not BASH_PREEXEC, reason="set TEST_BASH_PREEXEC to a copy of bash-preexec.sh")
@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize("bash", BASHES)
def test_beside_bash_preexec(start, bash, place):
    shell = start(bash, **{place: f'. {BASH_PREEXEC}; preexec() {{ echo "$1" >>seen; }}'})
    for line in ("false", "", " true", "sh -c 'exit 4'"):
        shell.run(line)
    assert outcomes() == [("false", 1), ("sh -c 'exit 4'", 4)]
    assert Path("seen").read_text().splitlines() == ["false", " true", "sh -c 'exit 4'"]


def test_shellcheck():
    require("shellcheck")
    subprocess.run(["shellcheck", REPOSITORY / "shellhooks" / "hook.bash"], check=True)


def test_a_copy_with_another_remote_has_not_opted_in(start, shop, home):
    git(copy := shutil.copytree(shop, home / "globex"), "remote", "add", "origin", "git@example.org:globex/store")
    shell = start("bash")
    shell.run(f"cd {copy}")
    shell.run("echo globex-only")
    assert (outcomes(), files_holding("globex-only")) == ([(f"cd {copy}", 0)], [])


def test_a_new_folder_at_the_old_path_has_not_opted_in(start, home):
    (notes := home / "notes").mkdir()
    command_log.set_logged(registry.register(str(notes)), True)
    shell = start("bash")
    shell.run(f"mv {notes} {home}/old; mkdir {notes}; cd {notes}")
    shell.run("echo stranger-only")
    assert (len(outcomes()), files_holding("stranger-only")) == (1, [])
