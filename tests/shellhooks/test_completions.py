"""Tab in real shells, and what it offers for each argument that takes an id."""

from pathlib import Path

import pytest

from cv_cli.completion import candidates
from tests.shellhooks.shells import CTRL_U, PROGRAMS, Shell, plain
from tests.support import START, store
from vault import times
from vault.events import Event, Session
from vault.store.capture import capture

pytestmark = pytest.mark.slow

HOSTILE = "Fix a:b $(touch ran) \\n %F{red} \x1b]0;title\x07 end"


@pytest.mark.parametrize("program", PROGRAMS)
def test_tab_lists_titles_and_puts_only_the_id_on_the_line(cv, shop, program):
    # Were the ids random, they would sometimes start alike, and the first Tab would only complete that.
    tasks = {"a1b2c3d4e5f6": HOSTILE, "k7m8n9p0q1r2": "Rotate the keys"}
    store(*(Event(id, "task", times.iso(START), text) for id, text in tasks.items()))
    cv("tasks")
    shell = Shell(program, after="autoload -Uz compinit; compinit -u -D" if program.endswith("zsh") else "")
    try:
        if shell.kind != "bash" or "<3>" not in shell.run('echo "<$BASH_VERSINFO>"'):
            shell.send("cv done \t\t" if shell.kind == "bash" else "cv done \t")
            screen = shell.expect("title␇ end")
            assert "\x1b]0;title" not in screen
            assert "task: Fix a:b $(touch ran) \\n %F{red} ␛]0;" in plain(screen)
        shell.run(f"{CTRL_U}cv done a1b2\t")
    finally:
        shell.close()
    assert [task["text"] for task in cv.json("tasks")] == ["Rotate the keys"]
    assert cv.json("history")[0]["text"].startswith("Closed task")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "line", ["show", "forget", "export", "move", "link", "distill", "prepare --session", "switch --session"]
)
def test_sessions_are_offered_newest_first(cv, shop, line):
    old, _ = store(("user", "Export the orders as CSV"), name="old")
    new, _ = store(("user", "Mend the footer of the login page"), name="new", start=START + 100)
    cv("list")
    assert list(candidates([*line.split(), ""]).items()) == [
        (new.id, "Mend the footer of the login page"),
        (old.id, "Export the orders as CSV"),
    ]


def test_entries_are_offered_where_they_fit(cv, shop):
    task, other, decision = (cv.json("log", kind, "Some words")[0]["id"][:7] for kind in ("task", "rule", "decision"))
    memory = cv.json("memory", "add", "project", "Amounts are cents")
    cv("list")
    assert candidates(["done", ""]) == {task: "task: Some words", other: "rule: Some words"}
    assert list(candidates(["done", task, ""])) == [other]
    assert list(candidates(["log", "decision", "--replaces", ""])) == [decision]
    assert list(candidates(["show", decision[:5]])) == [decision]
    assert list(candidates(["memory", "reject", ""])) == [memory["id"][:7]]
    assert candidates(["done", "--project", "nowhere", ""]) == candidates(["distill", "./"]) == {}


def test_an_id_that_a_shell_would_run_is_not_offered(cv, shop):
    capture(Session("a;touch", "codex", cwd=str(Path.cwd())), [Event("e1", "user", "2026-01-01T00:00:00.000Z", "Hi")])
    assert [session["id"] for session in cv.json("list")] == ["a;touch"]
    assert candidates(["show", ""]) == candidates(["show", "a"]) == {}


def test_the_days_log_is_not_offered_to_continue(cv, shop):
    session, _ = store(("user", "Fix the cart"))
    cv("log", "note", "Some words")
    cv("list")
    assert (list(candidates(["continue", ""])), len(candidates(["show", ""]))) == ([session.id], 2)
