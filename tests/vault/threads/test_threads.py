import os
import shutil
import time
from pathlib import Path

import pexpect
import pytest

from cv_cli.id_completion import SESSION, titled_ids
from tests.support import CV, git, store
from vault import ids, paths, times
from vault.events import Event, Session, limit_event
from vault.index.database import open_index
from vault.projects import registry
from vault.store import links
from vault.store.capture import capture
from vault.threads import finder, marks

HOUR = 3600


def work(request, ago, *, ends="finished", resets_in=HOUR, **details):
    """A session of one request, so many seconds ago."""
    start = time.time() - ago
    stopped = limit_event(
        ids.stable_id(request, "limit"),
        times.iso(start + 1),
        reached=True,
        resets_at=times.iso(time.time() + resets_in),
        used_percent=100,
    )
    last = {"finished": [("agent", "Done.")], "limit": [stopped], "interrupted": []}[ends]
    return store(("user", request), *last, name=request, start=start, **details)[0]


def hand_off(origin, target):
    links.add_link(registry.find(os.getcwd()), origin.id, target.id, links.HANDED_OFF)


def described(cv, *arguments, **options):
    return cv.json("prepare", *arguments, **options)["session"]


def test_hand_offs_and_forks_make_one_thread_with_the_title_of_its_purpose(cv, shop):
    first = work("Export orders as CSV.", 900, ends="limit", git_branch="csv")
    second = work("continue", 600, source="claude")
    fork = work("go on", 300, source="claude", kind="fork", parent=second.id, ends="interrupted")
    work("Mend the footer.", 500)
    hand_off(first, second)
    csv, footer = cv.json("list", "--threads")
    assert (csv["id"], csv["sessions"]) == (fork.id, [first.id, second.id, fork.id])
    assert (csv["title"], csv["agents"], csv["branch"]) == ("Export orders as CSV.", ["codex", "claude"], "csv")
    assert (csv["state"], csv["last_request"], footer["state"]) == ("interrupted", csv["title"], "finished")
    assert [thread["id"] for thread in cv.json("list", "--threads", "--source", "claude")] == [fork.id]


@pytest.mark.parametrize(
    "opening",
    [
        "continue",
        "/review",
        "Implement the following plan:\n\n# Ship in parts",
        "where were we?",
        "[https://ci.test/1](https://ci.test/1)",
    ],
)
def test_a_title_is_the_first_words_that_tell_a_purpose(cv, shop, opening):
    store(("user", opening), ("agent", "Ready."), ("user", "Ship in parts"))
    assert [thread["title"] for thread in cv.json("list", "--threads")] == ["Ship in parts"]


def test_the_user_renames_a_thread_by_any_of_its_ids(cv, shop):
    first, second = work("Export orders.", 900), work("continue", 600)
    hand_off(first, second)
    cv("log", "title", "CSV export")
    assert "CSV export" in cv().stdout
    assert titled_ids([SESSION], second.id, "") == {second.id: "CSV export"}
    cv("log", "title", "--session", ids.citation(cv.json("show", first.id)["events"][0]["id"]), "Orders \x1b[2J export")
    shutil.rmtree(paths.cache())
    shutil.rmtree(paths.state())
    assert [thread["title"] for thread in cv.json("list", "--threads")] == ["Orders [2J export"]


def test_plain_cv_shows_how_to_start_then_this_project_or_else_all(cv, shop, home):
    assert "cv run codex" in cv().stdout
    stopped, done = work("Export orders.", 900, ends="limit"), work("Mend the footer.", 600, source="claude")
    (shop / "cart.py").write_text("changed")
    shown = cv().stdout
    assert shown.index("Mend the footer.") < shown.index("Export orders.")
    for fact in ("Uncommitted: cart.py", f"cv continue {done.id}", "stopped on a limit until "):
        assert shown.count(fact) == 1
    assert f"cv switch --session {stopped.id} claude" in shown
    assert ("all projects" in shown, "all projects" in cv(cwd=home).stdout) == (False, True)
    assert ("cd " in shown, f"cd {shop} && cv switch --session {stopped.id}" in cv(cwd=home).stdout) == (False, True)


def test_with_every_agent_out_it_says_which_is_back_first(cv, shop):
    codex = work("Export orders.", 900, ends="limit", resets_in=2 * HOUR)
    work("Mend the footer.", 600, source="claude", ends="limit")
    for shown in (cv().stdout, cv("status").stdout):
        assert "Both agents are out. Claude Code is back first, at " in shown
        assert f"Then: cv switch --session {codex.id} claude" in shown


def test_a_recent_limit_comes_before_what_finished_since_but_an_old_one_does_not(cv, shop):
    old = work("Port the importer.", 30 * HOUR, ends="limit")
    done = work("Mend the footer.", 600)
    assert described(cv) == done.id != old.id
    stopped = work("Export orders.", 900, ends="limit")
    assert described(cv) == described(cv, "--session", "latest") == cv.json("show", "latest")["id"] == stopped.id


def test_latest_is_never_the_days_log_while_there_is_a_conversation(cv, shop):
    session = work("Export orders.", 900)
    cv("log", "task", "Tell finance.")
    assert cv.json("show")["id"] == session.id


def test_a_time_in_the_future_does_not_win(cv, shop):
    work("Port the importer.", 50 * HOUR)
    store(Event("future000000", "user", "2099-01-01T00:00:00.000Z", "Later."), name="Port the importer.")
    work("All wrong.", -500 * HOUR, ends="limit")
    today = work("Mend the footer.", 600)
    assert described(cv) == cv.json("list", "--threads")[0]["id"] == today.id


def test_a_script_gets_the_best_and_the_others_are_named(cv, shop):
    older, newer = work("Export orders.", 900), work("Mend the footer.", 600)
    told = cv("prepare").stderr
    assert f"session {newer.id}" in told
    assert f"“Export orders.”, add --session {older.id}" in told


def test_a_brief_of_an_early_session_says_where_it_went_on(cv, shop):
    first, second, third = work("Export orders.", 900), work("go on", 600, source="claude"), work("continue", 300)
    hand_off(first, second)
    hand_off(second, third)
    result = cv("prepare", "--session", first.id)
    assert "was continued in Codex" in result.stdout
    assert third.id in result.stdout
    assert f"--session {third.id}" in result.stderr
    assert "continued" not in cv("prepare").stdout


def in_a_terminal(commands, **options):
    environment = os.environ | {"TERM": "xterm", "PAGER": ""}
    return pexpect.spawn("sh", ["-c", commands], env=environment, encoding="utf-8", timeout=60, **options)


def test_the_thread_that_ended_in_this_terminal_wins_while_the_user_stays_in_its_worktree(shop, home):
    git(shop, "worktree", "add", home / "other")
    mine = work("Export orders.", 900)
    work("Mend the footer.", 600, ends="limit")
    work("Port the importer.", 700, cwd=str(home / "other"))
    note = f"from vault.threads import marks; marks.note_ended(marks.this_terminal(), {mine.id!r})"
    shown = in_a_terminal(f'python -c "{note}"; {CV} prepare; cd ../other; {CV} prepare').read()
    assert [line.partition(": ")[2].rpartition(": ")[2] for line in shown.splitlines() if "Brief of" in line] == [
        "Export orders.",
        "Port the importer.",
    ]
    assert "Mend the footer." in in_a_terminal(f"{CV} prepare").read()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("\r", "footer"),
        ("\x1b[B\r", "orders"),
        ("ORD\r", "orders"),
        ("gunic\r", "importer"),
        ("zzz\r\x15\r", "footer"),
        ("\x1b[200~orders\rand more\r\x1b[201~\x15gunic\r", "importer"),
    ],
)
def test_a_terminal_gets_a_picker_among_several_likely_threads(shop, keys, expected):
    store(("user", "Port the importer."), ("agent", "It runs under gunicorn \x1b[2J now."))
    work("Export orders.", 900)
    work("Mend the footer.", 600)
    terminal = in_a_terminal(f"{CV} prepare >brief.md && stty -a")
    terminal.expect("Replied: Done")
    terminal.send(keys)
    shown = terminal.read()
    assert f" the {expected}." in Path("brief.md").read_text().replace("Export ", " the ")
    assert (" icanon" in shown, "\x1b[2J" in shown) == (True, False)


@pytest.mark.parametrize(
    ("typed", "titles"),
    [
        ("connecti rotate", ["Pool"]),
        ("filesys watcher", ["Café"]),
        ("rotate leaks", ["Pool"]),
        ("rotate watcher", []),
        ("rotate leaks -pool", []),
        ("cafe", ["Café"]),
        ("shop-wt", ["Café"]),
        (ids.stable_id("pool")[:5], ["Pool"]),
    ],
)
@pytest.mark.parametrize("titles_searched", [100, 0])
def test_the_picker_finds_a_thread_by_what_people_type(shop, home, monkeypatch, typed, titles, titles_searched):
    git(shop, "worktree", "add", other := home / "shop-wt")
    store(("user", "Fix the connection pool and rotate the keys."), ("agent", "It leaks."), name="pool", title="Pool")
    store(("user", "A filesystem watcher for the café in shop-wt"), name="cafe", title="Café", cwd=str(other))
    monkeypatch.setattr(finder, "TITLES_SEARCHED", titles_searched)
    assert [thread.title for thread, _ in finder.Finder(open_index(), None, []).find(typed, 10)] == titles


@pytest.mark.parametrize(
    ("typed", "titles"),
    [
        ("billing invoices", ["Totals"]),
        ("CLAUDE invoi", ["Totals"]),
        ("rounding bigint", ["Totals"]),
        ("billing coupon", []),
        (f"[{ids.citation(ids.stable_id('totals', 1))}]", ["Totals"]),
        ("0199A7c2-", ["Totals"]),
    ],
)
def test_the_picker_joins_a_threads_names_and_sessions(shop, typed, titles):
    turns = ("user", "Mend the invoices."), ("agent", "It was the rounding.")
    first, _ = store(*turns, name="totals", title="Totals", git_branch="billing", native_id="0199a7c2-55d1")
    hand_off(first, store(("user", "Use a bigint."), name="next", source="claude", start=time.time() - 60)[0])
    store(("user", "A coupon for invoices."), name="coupon", title="Coupon")
    assert [thread.title for thread, _ in finder.Finder(open_index(), None, []).find(typed, 10)] == titles


def test_lines_that_are_pasted_unmarked_take_no_thread(shop):
    work("Export orders.", 900)
    work("Mend the footer.", 600)
    terminal = in_a_terminal(f"{CV} prepare >brief.md")
    terminal.expect("Replied: Done")
    terminal.send("orders\r\tand more\r")
    terminal.expect("Which thread. orders and more")
    terminal.send("\x15footer\r")
    terminal.read()
    assert "Mend the footer." in Path("brief.md").read_text()


def test_leaving_the_picker_makes_no_brief(shop):
    work("Export orders.", 900)
    work("Mend the footer.", 600)
    terminal = in_a_terminal(f"{CV} prepare; echo status $?; stty -a", dimensions=(6, 30))
    terminal.expect("Which thread")
    terminal.send("\x1b")
    shown = terminal.read()
    assert ("status 130" in shown, " icanon" in shown, "Prepared" in shown) == (True, True, False)


def test_an_agent_is_not_briefed_on_its_own_session(cv, shop):
    own = Session(ids.stable_id("codex", "its-own-id"), "codex", cwd=str(shop))
    capture(own, [Event("asking000000", "user", times.now(), "where were we?")])
    asking = {"env": os.environ | {"CODEX_THREAD_ID": "its-own-id", "CODEX_TOOL_CALL_ID": "1"}}
    assert cv.json("prepare", **asking) is None
    earlier = work("Export orders.", 20 * HOUR)
    assert (described(cv, **asking), described(cv)) == (earlier.id, own.id)


def test_the_chosen_chat_is_kept_in_the_vault(cv, shop):
    project = registry.register(str(shop))
    work("Export orders.", 900)
    chat = work("Plan the launch.", 90 * HOUR, kind="chat", source="chatgpt")
    chat.id = f"browser-{chat.id}"
    marks.choose_chat(project, chat.id, times.now())
    shutil.rmtree(paths.state())
    assert described(cv) == chat.id


@pytest.mark.parametrize(("limit", "listed"), [(0, 105), (3, 3), (100, 100), (102, 102)])
def test_a_long_list_has_each_thread_once(cv, shop, limit, listed):
    for number in range(105):
        store(("user", f"Fix part {number}"), name=f"thread {number}", start=1_700_000_000 + number * 60)
    titles = [thread["title"] for thread in cv.json("list", "--threads", "--limit", limit)]
    assert titles == [f"Fix part {104 - number}" for number in range(listed)]
