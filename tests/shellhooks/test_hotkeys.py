import os
import time
from pathlib import Path

import pytest

from shellhooks import loaders
from tests.shellhooks.shells import CTRL_C, CTRL_U, DECISION, ESCAPE, NOTE, PROBLEM, TASK, VI_MODE, pasted
from tests.support import files_holding, wait_for
from vault import paths, runs
from vault.index.database import open_index
from vault.index.filters import Filter
from vault.settings import config_file
from vault.store import exclusions

pytestmark = pytest.mark.slow

AWKWARD = """it's "fine": $(touch ran) `touch ran` !! !$ \\n %s * ~ 🧺 naïve; touch ran #"""
LINES = "first line\n\ttouch ran\n\n## last line"


def entries():
    return open_index().events(Filter(None))[::-1]


def texts():
    return [event.text for event in entries()]


def test_text_is_stored_exactly_and_never_run(start, program, shop):
    shell = start(program)
    shell.log(DECISION, AWKWARD)
    shell.log(TASK, pasted(LINES))
    shell.log(NOTE, LINES.replace("\n", "\r"))  # from a terminal that does not mark pastes
    shell.run("")
    assert [(event.type, event.text) for event in entries()] == [
        ("decision", AWKWARD),
        ("task", LINES),
        ("note", LINES),
    ]
    assert {(event.project, event.data["by"]) for event in entries()} == {("shop", "user")}
    assert not (shop / "ran").exists()


@pytest.mark.parametrize("mode", ["emacs", "vi"])
def test_the_line_comes_back_after_saving_or_cancelling(start, program, mode):
    shell = start(program, after=VI_MODE[Path(program).name] if mode == "vi" else "")
    shell.send("printf 'half%s\\n' ")
    shell.log(DECISION, "kept")
    for cancel in (ESCAPE, CTRL_C):
        shell.open_prompt(DECISION)
        shell.send("dropped" + cancel)
        shell.await_line()
    assert "halftyped" in shell.run("typed")
    if mode == "vi":
        shell.send(ESCAPE)
        time.sleep(0.7)
        shell.log(NOTE, "from command mode")
    assert texts() == ["kept", "from command mode"][: 1 + (mode == "vi")]


def test_a_problem_carries_the_last_command(start, program):
    shell = start(program)
    shell.run("sh -c 'exit 3'")
    shell.run("")
    shell.log(NOTE, "in between")
    shell.log(PROBLEM, "it fails")
    shell.run(" echo hidden-words")
    shell.log(PROBLEM, "again")
    _, first, second = entries()
    assert (first.text, first.data["command"], first.data["exit_code"]) == ("it fails", "sh -c 'exit 3'", 3)
    assert "command" not in second.data
    assert not files_holding("hidden-words")


def test_the_status_outlives_a_hotkey(start, program):
    shell = start(program)
    shell.run("sh -c 'exit 3'")
    shell.log(NOTE, "seen")
    assert "was 3" in shell.run("echo was $status" if shell.kind == "fish" else "echo was $?")


def test_a_paste_is_still_not_run_after_a_hotkey(start, program):
    shell = start(program)
    shell.send("x")
    if "\x1b[?2004h" not in shell.greeting + shell.expect("x"):
        pytest.skip("this shell does not mark pastes")
    shell.open_prompt(NOTE)
    shell.send(ESCAPE)
    shell.expect(r"\x1b\[\?2004l")
    shell.expect(r"\x1b\[\?2004h")


def test_an_entry_is_tied_to_the_session_running_there(start, shop):
    run = runs.Run("codex", str(shop))
    run.root, run.sessions = str(shop), ["the-session"]
    locks = run.register()
    shell = start("bash")
    shell.log(DECISION, "meanwhile")
    for lock in locks.values():
        os.close(lock)
    shell.log(DECISION, "afterwards")
    assert [event.data.get("during") for event in entries()] == ["the-session", None]


def test_editing_keys(start):
    shell = start("bash")
    shell.log(NOTE, f"all gone{CTRL_U}one two thre🧺\x7f\x17\x01\x1b[3~O\x1b[C\x1b[C,\x05end")
    shell.log(NOTE, "long " * 100 + "line")
    shell.open_prompt(NOTE)
    shell.send("  \r")
    shell.await_line()
    assert texts() == ["One, two end", "long " * 100 + "line"]


def test_rebinding_reaches_a_running_shell(start, program):
    shell = start(program)
    config_file.save({"shell.decision_key": "Alt-J", "shell.note_key": "C-x y"})
    loaders.refresh()
    shell.run("true")
    shell.log("\x1bj", "by the new key")
    shell.log(DECISION, "by the old key")
    assert [event.type for event in entries()] == ["decision", "note"]


def test_a_hand_edit_of_the_settings_needs_no_command(start, program):
    shell = start(program)
    Path(paths.CONFIG()).parent.mkdir(parents=True)
    Path(paths.CONFIG()).write_text('[shell]\ntask_key = "ctrl-x w"\n')
    before = Path(loaders.path("fish")).read_text()  # the last that is written
    shell.run("true")
    wait_for(lambda: Path(loaders.path("fish")).read_text() != before)
    shell.run("true")
    shell.log("\x18w", "moved")
    assert texts() == ["moved"]


def test_a_failure_gives_the_text_back(start):
    shell = start("bash")
    shell.open_prompt(DECISION)
    exclusions.set_paused(True)
    shell.send("worth keeping\r")
    shell.expect(r"paused.*\s+Not saved:\s+worth keeping")
    shell.await_line()
    shell.send(DECISION)
    shell.expect("Capture is paused")
    assert not files_holding("worth keeping")


def test_completions(start, program):
    shell = start(program, after="autoload -Uz compinit; compinit -u -D" if program.endswith("zsh") else "")
    shell.run("cv log note first")
    shell.run("cv lo\tdeci\tcompleted --proj\tsh\t")
    assert [(event.type, event.text) for event in entries()][1:] == [("decision", "completed")]


def test_aliases_come_and_go(start, program, home):
    (home / "bin").mkdir()
    for name in ("cv", "codex"):
        (home / "bin" / name).write_text(f'#!/bin/sh\necho "ran {name}:$*"\n')
        (home / "bin" / name).chmod(0o700)
    config_file.save({"shell.aliases": ["codex", "claude"]})
    shell = start(program, before="alias claude='echo ran own:'", PATH=f"{home}/bin:{os.environ['PATH']}")
    assert "Codex recorded no conversation" in shell.run("codex resume")
    assert "ran own:" in shell.run("claude ")
    loaders.uninstall()
    shell.run("true")
    assert "ran codex:resume" in shell.run("codex resume")


def test_start_up_runs_no_python_and_survives_an_upgrade(start, program):
    loaders.install()
    loader = Path(loaders.path(Path(program).name))
    current = loader.read_text()
    Path("spy").mkdir()
    Path("spy/sitecustomize.py").write_text("open('python-ran', 'w')")
    start(program, PYTHONPATH="spy").run("true")
    assert not Path("python-ran").exists()
    loader.write_text(current.replace("shellhooks/hook.", "shellhooks/moved."))
    start(program, PYTHONPATH="spy").log(NOTE, "still here")
    assert Path("python-ran").exists()
    assert loader.read_text() == current
