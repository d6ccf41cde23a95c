"""Which session gets the conversation, and what happens when that goes wrong."""

import json
import subprocess
import time

import pytest

from tests.support import CV, START, store, wait_for
from vault import ids, times
from vault.events import Event
from vault.projects import registry
from vault.store import links

pytestmark = pytest.mark.slow

FIRST, MEANWHILE, LATER = "Fix the cart total.", "Round the refunds too.", "And the tax."
BACKDATED = "Typed where the clock is slow."
SHOW = "announce(); history()"
AS_INSTRUCTIONS = "print(open(options['--append-system-prompt-file']).read())"


@pytest.fixture
def first(claude):
    return store(("user", FIRST), ("agent", "I will look at cart.py."))[0]


@pytest.fixture
def switch(cv):
    def switch(*arguments, flags=(), then="", **options):
        result = cv("switch", *flags, "claude", *arguments, f"{SHOW}; {then}", **options)
        return json.loads(result.stdout) | {"notices": result.stderr}

    return switch


@pytest.fixture
def own(first, switch, shop):
    """Claude worked on the thread, and then Codex did."""
    native_id = switch(then="say('My own words.')")["id"]
    carry_on(shop, ids.stable_id("claude", native_id), MEANWHILE)
    return native_id


def carry_on(shop, origin, prompt, start=None):
    session, _ = store(("user", prompt), name=prompt, start=start or time.time())
    links.add_link(registry.find(str(shop)), origin, session.id, links.HANDED_OFF)


def transcript(home, native_id):
    [path] = home.glob(f".claude/projects/*/{native_id}.jsonl")
    return path


def test_going_back_without_typing_adds_each_turn_once(own, switch, shop):
    switch()
    assert "lacks nothing" in switch()["notices"]
    carry_on(shop, ids.stable_id(MEANWHILE), LATER)
    resumed = switch()
    assert resumed["id"] == own
    assert [resumed["sent"].count(text) for text in (FIRST, "My own words.", MEANWHILE, LATER)] == [1, 1, 1, 1]


@pytest.mark.parametrize("place", ["a new session", "a known session"])
def test_a_turn_that_is_dated_before_the_last_hand_off_is_not_left_out(own, switch, shop, place):
    switch()
    origin = ids.stable_id(MEANWHILE)
    if place == "a new session":
        carry_on(shop, origin, BACKDATED, START)
        origin = ids.stable_id(BACKDATED)
    else:
        store(Event(ids.stable_id(BACKDATED), "user", times.iso(START), BACKDATED), name=MEANWHILE)
    carry_on(shop, origin, LATER)
    new = switch()
    assert [new["sent"].count(text) for text in (FIRST, MEANWHILE, BACKDATED, LATER)] == [1, 1, 1, 1]
    assert "lacks those turns" in new["notices"]


@pytest.mark.parametrize("is_known", [True, False])
def test_a_session_that_cv_never_wrote_to_knows_only_those_it_came_from(first, switch, cv, shop, is_known):
    native_id = json.loads(cv("run", "claude", f"{SHOW}; say('My own words.')").stdout)["id"]
    origin = ids.stable_id("claude", native_id)
    if is_known:
        links.add_link(registry.find(str(shop)), first.id, origin, links.HANDED_OFF)
    else:
        links.add_link(registry.find(str(shop)), origin, first.id, links.HANDED_OFF)
        origin = first.id
    carry_on(shop, origin, LATER)
    resumed = switch(flags=["--session", ids.stable_id(LATER)])
    assert (resumed["id"] == native_id, FIRST in resumed["sent"]) == (is_known, not is_known)


def test_a_rule_logged_since_reaches_a_session_that_lacks_nothing_else(first, switch, cv):
    native_id = switch(then="say('My own words.')")["id"]
    cv("log", "rule", "Never log card numbers.")
    resumed = switch()
    assert (resumed["id"], resumed["sent"].count("Never log card numbers.")) == (native_id, 1)
    assert switch()["sent"] == resumed["sent"]


def test_an_open_session_is_not_written_to(own, switch, home):
    before = transcript(home, own).read_bytes()
    unwrapped = subprocess.Popen(["claude", f"--resume={own}", "announce(); touch('open'); wait('end')"])
    wait_for((home / "open").exists)
    new = switch()
    (home / "end").touch()
    unwrapped.wait()
    assert "may still be open" in new["notices"]
    assert transcript(home, own).read_bytes() == before
    assert [new["sent"].count(text) for text in (FIRST, "My own words.", MEANWHILE)] == [1, 1, 1]
    assert switch()["id"] == own


@pytest.mark.parametrize("cause", ["cannot find", "no room left", "lacks those turns"])
def test_a_session_that_cannot_serve_gives_way_to_a_new_one(own, switch, home, cv, cause):
    if cause == "cannot find":
        transcript(home, own).unlink()
    elif cause == "no room left":
        reply = {"role": "assistant", "content": [], "usage": {"input_tokens": 9, "cache_read_input_tokens": 164_000}}
        row = {"parentUuid": None, "uuid": "full", "type": "assistant", "message": reply}
        subprocess.run(["claude", f"--resume={own}", f"scribble({json.dumps(row)!r})"], check=True)
    else:
        cv("run", "claude", f"--resume={own}", f"{SHOW}; say('Unaware of Codex.')")
    new = switch(flags=["--session", ids.stable_id(MEANWHILE)])
    assert cause in new["notices"]
    assert new["id"] != own
    assert [new["sent"].count(text) for text in (FIRST, MEANWHILE)] == [1, 1]


def test_another_folder_or_a_query_gets_a_new_session(own, switch, shop):
    (shop / "src").mkdir()
    assert switch(cwd=shop / "src")["id"] != own
    assert switch(flags=["--query", "refunds"])["id"] != own


def test_half_a_last_line_does_not_swallow_what_is_added(own, home, cv):
    with transcript(home, own).open("a") as file:
        file.write('{"parentUuid": "cut')
    cv("switch", "claude", "pass")
    added = transcript(home, own).read_text().partition('"cut\n')[2].splitlines()
    assert json.loads(added[0])["message"]["content"][0]["text"] == MEANWHILE


def test_a_refused_session_is_taken_back_and_the_brief_goes_as_instructions(own, home):
    before = transcript(home, own).read_bytes()
    command = [CV, "switch", "claude", f"exit(1) if '--resume' in options else {AS_INSTRUCTIONS}"]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True)
    assert "It starts again" in result.stderr
    assert FIRST in result.stdout
    assert transcript(home, own).read_bytes() == before


def test_ctrl_c_still_reaches_an_agent_that_was_started_again(first, shell):
    again = "(report('SIGINT'), print('sec' + 'ond', flush=True), wait('end'))"
    shell.type(f"cv switch claude \"exit(1) if '--resume' in options else {again}\"; echo status=$?")
    shell.expect("second")
    shell.send("\x03")
    shell.expect("got SIGINT")
    subprocess.run("touch ~/end", shell=True, check=True)
    shell.expect("status=0")


@pytest.mark.parametrize(("work", "input"), [("say('Sent once.')", None), ("pass", "piped")])
def test_an_agent_that_may_have_begun_is_not_started_again(first, work, input):
    streams = {"input": input} if input else {"stdin": subprocess.DEVNULL}
    command = [CV, "switch", "claude", f"print('started'); {work}; exit(1)"]
    result = subprocess.run(command, capture_output=True, text=True, **streams)
    assert (result.returncode, result.stdout) == (1, "started\n")


def test_a_session_first_used_later_joins_the_thread(first, switch, cv):
    native_id = switch()["id"]
    assert [session["id"] for session in cv.json("list")] == [first.id]
    assert "not captured" not in cv("prepare").stderr
    subprocess.run(["claude", f"--resume={native_id}", f"history(); say({LATER!r})"], check=True)
    cv("import", "--agents")
    assert cv.json("prepare")["sessions"] == [first.id, ids.stable_id("claude", native_id)]


def test_naming_an_unused_session_does_not_repeat_its_turns(first, switch):
    native_id = switch()["id"]
    for arguments in (["--continue"], ["-r", native_id]):
        resumed = switch(*arguments)
        assert (resumed["id"], resumed["sent"].count(FIRST)) == (native_id, 1)


def test_forget_names_written_sessions_and_removes_the_unused(first, switch, cv, home):
    unused, used = switch()["id"], switch()["id"]
    subprocess.run(["claude", f"--resume={used}", "say('Typed without cv.')"], check=True)
    unrelated, _ = store(("user", "Something else."), name="unrelated")
    assert unused not in cv("forget", unrelated.id, "--yes").stdout
    shown = cv("forget", first.id, "--dry-run").stdout.splitlines()
    assert ["never used" in line for line in shown if unused in line or used in line] == [True, False]
    assert transcript(home, unused)
    cv("forget", first.id, "--yes")
    assert [path.stem for path in home.glob(".claude/projects/*/*.jsonl")] == [used]
