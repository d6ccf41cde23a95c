"""`cv continue`: going back into a thread."""

import json
import shlex
import shutil
import subprocess

import pexpect
import pytest

from tests.support import CV, git, store, wait_for

TASK = "Export the orders as CSV."
SHOW = "announce(); history(); print(os.getcwd(), file=sys.stderr)"


@pytest.fixture
def thread(claude, cv):
    cv("run", "claude", f"announce(); say({TASK!r})")
    return cv.json("list")[0]


def test_any_citation_resumes_the_agents_own_session_in_its_folder(thread, cv, shop, home):
    [hit] = cv.json("search", "orders")
    result = cv("continue", hit["id"][:7], f"{SHOW}; say('And the refunds.')", cwd=home)
    assert json.loads(result.stdout)["id"] == thread["native_id"]
    assert result.stderr.splitlines()[-1] == str(shop)
    assert [event["text"] for event in cv.json("show", thread["id"])["events"]] == [TASK, "And the refunds."]


def test_a_deleted_transcript_is_written_anew(thread, cv, home):
    shutil.rmtree(home / ".claude/projects")
    resumed = json.loads(cv("continue", thread["id"], f"{SHOW}; say('And the refunds.')").stdout)
    assert resumed["sent"].count(TASK) == 1
    [listed] = cv.json("list", "--threads")
    assert len(listed["sessions"]) == 2


def test_a_removed_worktree_gives_way_to_the_main_one(claude, cv, shop, home):
    cv("log", "note", "The main worktree is known too.")
    git(shop, "worktree", "add", home / "side")
    cv("run", "claude", f"announce(); say({TASK!r})", cwd=home / "side")
    git(shop, "worktree", "remove", home / "side")
    result = cv("continue", cv.json("list")[0]["id"], SHOW, cwd=home)
    assert "is gone" in result.stderr
    assert str(shop) in result.stderr.splitlines()
    assert TASK in json.loads(result.stdout)["sent"]


@pytest.mark.parametrize("named", [False, True])
def test_a_thread_continued_from_another_worktree_is_handed_over_in_its_own(thread, cv, shop, home, named):
    git(shop, "worktree", "add", home / "side")
    cv("run", "claude", "announce(); say('Port the importer.')", cwd=home / "side")
    commands = [
        [CV, "continue", thread["id"], "announce(); say('And the refunds.')"],
        [CV, "switch", *(["--session", thread["id"]] if named else []), "claude", SHOW],
    ]
    shown = pexpect.run(shlex.join(["sh", "-c", "; ".join(map(shlex.join, commands))]), cwd=home / "side").decode()
    assert (TASK in shown, "And the refunds." in shown, "Port the importer." in shown) == (True, True, False)
    assert str(shop) in shown.splitlines()
    # Another terminal has not been there.
    assert str(home / "side") in cv("switch", "--session", thread["id"], "claude", SHOW, cwd=home / "side").stderr


def test_an_open_thread_is_not_opened_twice(claude, cv, home):
    running = subprocess.Popen([CV, "run", "claude", f"announce(); say({TASK!r}); wait('end')"])
    [thread] = wait_for(lambda: [each for each in cv.json("list", "--threads") if each["state"] == "running"])
    assert "is open in Claude Code" in cv("continue", thread["id"], SHOW, status=1).stderr
    (home / "end").touch()
    running.wait()


def test_another_agent_is_only_offered(claude, cv):
    session, _ = store(("user", TASK), ("agent", "Begun."))
    refusal = cv("continue", session.id, status=1).stderr
    assert "Codex, which is not installed" in refusal
    assert f"cv switch --session {session.id} claude" in refusal


def test_without_an_id_or_a_terminal_it_says_what_to_type(thread, cv):
    assert f"cv continue {thread['id']}" in cv("continue", status=2).stderr
    assert f"cv continue {thread['id']}" in cv("resume", thread["id"], status=2).stderr
    [entry] = cv.json("log", "note", "Not a conversation")
    assert "no conversation" in cv("continue", entry["id"], status=1).stderr
