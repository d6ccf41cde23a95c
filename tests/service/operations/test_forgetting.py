import os
import shutil
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent import agents
from agent.transcripts.follower import Follower
from backup.restore.forgotten import ForgetScreen
from service.operations import forgetting
from tests.support import CV, SAMPLES, files_holding, store
from vault import paths, runs, times
from vault.edit.forget import forget_plan
from vault.events import Event, command_event
from vault.index import storage
from vault.projects import registry
from vault.store import exclusions
from vault.store.forgotten_text import Mask
from vault.store.markdown import render_event

pytestmark = pytest.mark.slow

SECRET = "Quokkas-Jumping9"
STEM = "quokka"
SAMPLE = SAMPLES / "contextvault" / "vault"
TURNS = [("user", f"Say hello to {SECRET} please"), ("agent", "I logged in."), ("decision", f"Rotate {SECRET.upper()}")]


def make_copies(cv):
    """Fill everything that derives from the vault."""
    for command in ("prepare", "export", "timeline", "memory", "decisions", "search logged", "export --format json"):
        cv(*command.split())
    cv("export", "--format", "zip")
    run = runs.Run("claude", os.getcwd())
    locks = run.register()
    Path(run.file("brief.md")).write_text(cv("prepare").stdout)
    Path(paths.state("logs")).mkdir(exist_ok=True)
    Path(paths.state("logs", "service.log")).write_text(f"failed on {SECRET}")
    Path(registry.find(".").file("sessions", ".dead.cv-tmp")).write_text(SECRET)
    assert any("index" in str(path) for path in files_holding(STEM))
    return locks


def texts(cv):
    return [event["text"] for event in cv.json("history")][::-1]


def snapshot():
    top = Path(paths.vaults())
    kept = [path for path in top.rglob("*") if path.is_file() and path.parent.name != "exports"]
    return times.now(), {str(path.relative_to(top)): path.read_bytes() for path in kept if path.suffix != ".cv-tmp"}


def restored(taken):
    screen = ForgetScreen(taken[0], exclusions.forgotten_ids(), set())
    return b"\n".join(screen.passed(name, content) or b"" for name, content in taken[1].items()).lower()


@pytest.mark.parametrize("what", ["text", "events", "session", "project"])
def test_nothing_is_left_and_nothing_brings_it_back(cv, shop, what):
    session, events = store(*TURNS, title=f"Use {SECRET}")
    store(("user", "Another matter"), name="other", start=1_700_000_000)
    make_copies(cv)
    taken = snapshot()
    arguments = {
        "text": ["--text", SECRET.lower()],
        "events": [events[0].id[:7], events[2].id],
        "session": [session.id],
        "project": ["--project", "shop"],
    }[what]

    cv("forget", *arguments, "--yes")

    assert files_holding(STEM) == []
    assert not list(Path(paths.data()).rglob("*.zip"))
    store(*TURNS, title=f"Use {SECRET}")
    assert (
        texts(cv)
        == {
            "text": ["Another matter", "Say hello to [forgotten] please", "I logged in.", "Rotate [forgotten]"],
            "events": ["Another matter", "I logged in."],
            "session": ["Another matter"],
            "project": [],
        }[what]
    )
    assert files_holding(STEM) == []
    assert STEM.encode() not in restored(taken)
    assert (b"another matter" in restored(taken)) == (what != "project")


def test_a_note_goes_from_every_file_and_copy_without_reading_other_sessions(cv, shop, home, monkeypatch):
    other = Path(store(("user", "Another matter"))[0].path)
    cv("log", "note", "This one stays")
    (note,) = cv.json("log", "note", f"The key is {SECRET}")
    (log,) = files_holding(STEM, paths.vaults())
    (versions := log.parent / ".stversions").mkdir()
    for copy in (versions / log.name, log.with_name("copy.md")):
        shutil.copy(log, copy)
    make_copies(cv)
    read, build, change = [], storage.current(), forget_plan._change
    monkeypatch.setattr(forget_plan, "_change", lambda *given: read.append(given[3]) or change(*given))

    forgetting.forget(forget_plan.Target(events=[note["id"]]))

    assert files_holding(STEM, home) == []
    assert (str(log) in read, str(other) in read, storage.current()) == (True, False, build)
    assert texts(cv) == ["Another matter", "This one stays"]


def test_a_log_keeps_its_title_when_its_first_entry_goes(cv, shop):
    (first,) = cv.json("log", "note", SECRET)
    cv("log", "note", "This one stays")
    cv("forget", first["id"], "--yes")
    assert cv.json("list")[0]["title"].startswith("Log of ")
    assert files_holding(STEM) == []


def test_a_snapshot_made_afterwards_restores_whole(cv, shop):
    store(*TURNS)
    cv("forget", "--text", SECRET, "--yes")
    taken = snapshot()
    screen = ForgetScreen(taken[0], exclusions.forgotten_ids(), exclusions.forgotten_ids())
    assert {name: screen.passed(name, content) for name, content in taken[1].items()} == taken[1]


def test_a_masked_event_keeps_its_citation_and_its_state(cv, shop):
    (task,) = cv.json("log", "task", f"Change {SECRET}")
    store(("done", "Closed.", {"ends": [task["id"]]}))
    cv("forget", "--text", "--yes", input=SECRET + "\r\n")
    (shown,) = cv.json("show", task["id"][:7])["events"]
    assert (shown["text"], shown["state"]) == ("Change [forgotten]", "done")


def test_text_goes_from_metadata_cut_titles_cut_output_links_memory_and_the_spool(cv, shop):
    output = "x" * 100_000
    _, (probe,) = store(command_event("probe", times.now(), "cat", output, 0), name="probe")
    head = cv.json("show", probe.id)["events"][0]["text"].index("\n[…") - len("$ cat\n")
    first, _ = store(
        ("user", "y" * 69 + SECRET),
        command_event("c1", times.now(), f"mysql -u {SECRET}", "", 0),
        command_event("c2", times.now(), "cat", output[: head - 8] + SECRET + output, 0),
        git_branch=SECRET,
    )
    cv("link", first.id, probe.id, "leaks", SECRET)
    Path(cv("memory", "--path").stdout.strip()).write_text(f"Keep this. {SECRET}\n")
    Path(paths.SPOOL()).mkdir(exist_ok=True)
    Path(paths.SPOOL("unfinished")).write_text(f"0\0\0001\0/\0echo {SECRET}")
    taken = snapshot()

    cv("forget", "--text", SECRET, "--yes")

    assert files_holding(STEM) == []
    assert STEM.encode() not in restored(taken)
    assert cv.json("memory")["text"] == "Keep this. [forgotten]"
    assert cv.json("link")[0]["relationship"] == "leaks [forgotten]"


@pytest.mark.parametrize("by_hand", [False, True])
def test_an_imported_or_hand_placed_vault_loses_the_text_for_good(cv, shop, by_hand):
    if by_hand:
        shutil.copytree(SAMPLE, registry.register(".").path, dirs_exist_ok=True)
    else:
        cv("import", SAMPLE)
    cv("forget", "--text", "webhook", "--yes")
    assert len(texts(cv)) == 18
    cv("import", SAMPLE)
    assert files_holding("webhook") == []
    assert not list(Path(paths.data()).rglob("*webhook*"))
    assert by_hand or len(texts(cv)) == 18
    assert not by_hand or files_holding("tags: [[forgotten]s, retry]")


@pytest.mark.parametrize("by_hand", [False, True])
def test_another_tools_metadata_does_not_change_the_events_that_stay(cv, shop, by_hand):
    comment = '<!-- context-event: {"metadata":{"id":"theirs","type":"rule","margins":["a","b"],"kept":1}} -->'
    notes = "".join(f"\n## Note\n\n{comment}\n{text}\n" for text in ("first", "second", "third"))
    path = Path(registry.register(".").file("sessions") if by_hand else shop, "theirs.md")
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"---\nid: abcd\nevent_count: 3\nstarted_at: 2026-12-01T09:00:00Z\n---\n{notes}")
    if not by_hand:
        cv("import", path)

    def shown():
        return [(event["id"], event["type"], event["text"]) for event in cv.json("show", "abcd")["events"]]

    first, second, third = shown()
    assert (first[1:], third[1:]) == (("note", "first"), ("note", "third"))
    cv("forget", second[0], "--yes")
    assert shown() == [first, third]
    assert [event["kept"] for event in cv.json("show", "abcd")["events"]] == [1, 1]


def test_the_forget_command_itself_does_not_bring_the_text_back(cv, shop):
    for number, command in enumerate((f"cv forget --text {SECRET}", f"echo {SECRET} | cv forget -y --text")):
        store(command_event(str(number), times.now(), command, "Forgotten.", 0))
    assert len(texts(cv)) == 2
    assert files_holding(STEM) == []


def test_a_follower_that_is_still_running_goes_on_without_it(cv, shop):
    (sample,) = (SAMPLES / "claude" / "resume" / "home").rglob("*.jsonl")
    lines, transcript = sample.read_bytes().splitlines(keepends=True), shop / sample.name
    agent, follower, text = agents.load("claude"), Follower(registry.register(".")), "goes negative with big discounts"
    transcript.write_bytes(b"".join(lines[: len(lines) // 2]))
    follower.sync(agent, str(transcript))
    before = len(texts(cv))
    assert files_holding(text)
    cv("forget", "--text", text, "--yes")
    transcript.write_bytes(b"".join(lines))
    for reading in (follower, Follower()):
        reading.sync(agent, str(transcript))
    assert len(texts(cv)) > before
    assert files_holding(text) == []


def test_a_chat_whose_whole_message_was_masked_still_grows(cv, shop):
    head = "---\nplatform: claude\nconversation_id: one\n---\n"
    for said in ([SECRET], [SECRET, "A second prompt"]):
        Path("chat.md").write_text(head + "".join(f"## User\n{text}\n" for text in said))
        cv("import", "chat.md")
        if len(said) == 1:
            cv("forget", "--text", SECRET, "--yes")
    assert texts(cv) == ["[forgotten]", "A second prompt"]
    assert files_holding(STEM) == []


def test_text_that_no_vault_holds_changes_nothing_unasked(cv, shop):
    store(*TURNS)
    exported = Path(cv("export").stdout.strip())
    assert "No vault holds" in cv("forget", "--text", "never said").stdout
    assert exported.exists()


def test_a_forgotten_project_is_not_imported_again(cv, shop):
    cv("import", SAMPLE)
    cv("forget", "--project", "shop", "--yes")
    assert cv.json("import", SAMPLE)["forgotten"] == 5
    assert files_holding("tidepool") == []


def test_a_session_takes_its_sub_agents_and_links_along(cv, shop):
    parent, _ = store(("user", "Look around"))
    store(("delegation", SECRET), name="helper", kind="subagent", parent=parent.id)
    fork, _ = store(("user", "A fork"), name="fork", kind="fork", parent=parent.id)
    cv("link", parent.id, fork.id)
    cv("forget", parent.id, "--yes")
    assert (texts(cv), cv.json("link")) == (["A fork"], [])


def test_forgetting_the_personal_vault_keeps_the_list_of_what_was_forgotten(cv, home):
    store(*TURNS)
    cv("forget", "--project", "personal", "--yes")
    store(*TURNS)
    assert files_holding(STEM) == []


def test_it_shows_what_will_go_and_needs_consent(cv, shop):
    store(*TURNS)
    before = snapshot()[1]
    assert "Say hello to [forgotten] please" in cv("forget", "--text", SECRET, "--dry-run").stdout
    assert "--yes" in cv("forget", "--text", SECRET, status=2).stderr
    for wrong in ([], ["--text", "ab"], ["--project", ""], ["abcd", "--project", "shop"]):
        cv("forget", *wrong, "--yes", status=2)
    assert snapshot()[1] == before


@pytest.mark.parametrize("piped", [False, True])
def test_on_a_terminal_the_text_is_never_shown(shop, piped):
    store(*TURNS)
    Path("leak").write_text(SECRET)
    for answer, remains in (("n", True), ("y", False)):
        child = pexpect.spawn("sh", ["-c", f"{'cat leak |' * piped} {CV} forget --text"], encoding="utf-8")
        if not piped:
            child.expect_exact("(not shown): ")
            child.sendline(SECRET)
        child.expect_exact("[y/N]")
        assert STEM not in child.before.lower()
        child.sendline(answer)
        child.expect(pexpect.EOF)
        assert bool(files_holding(STEM)) == remains


def test_a_reader_that_has_gone_does_not_stop_a_forget(shop):
    store(*TURNS)
    reader, writer = os.pipe()
    os.close(reader)
    command = [CV, "forget", "--yes", "--text", SECRET]
    subprocess.run(command, stdout=writer, env=os.environ | {"PYTHONUNBUFFERED": "1"}, check=True)
    os.close(writer)
    assert files_holding(STEM) == []


KILLED_AT = """
import os, sys
from cv_cli.dispatch import dispatch
left = int(sys.argv[1])
def count(event, arguments):
    global left
    if event in ("os.rename", "os.remove") and os.path.exists(sys.argv[2]) and (left := left - 1) < 0:
        os.kill(os.getpid(), 9)
sys.addaudithook(count)
sys.exit(dispatch(sys.argv[3:]))
"""


@pytest.mark.parametrize("what", ["text", "events", "session", "project"])
@pytest.mark.parametrize("step", [0, 1, 2, 4, 7])
def test_a_killed_forget_is_finished_or_reported_by_the_next_command(cv, shop, what, step):
    session, events = store(*TURNS)
    cv("export")
    arguments = {
        "text": ["--text", SECRET],
        "events": [events[0].id, events[2].id],
        "session": [session.id],
        "project": ["--project", "shop"],
    }[what]
    command = [sys.executable, "-c", KILLED_AT, str(step), paths.state("forgetting.json"), "forget", "-y", *arguments]
    killed = subprocess.run(command, capture_output=True).returncode == -9
    assert killed or step > 2
    assert ("interrupted" in cv("list", "--all").stderr) == killed
    if what == "text":
        assert len(texts(cv)) == 3
        cv("forget", "-y", *arguments)
        assert len(texts(cv)) == 3
    store(*TURNS)
    assert files_holding(STEM) == []


@given(st.text('aé"\\ &#<_Z9\n', min_size=4, max_size=12).filter(lambda text: len(text.strip()) >= 4), st.text())
def test_the_quick_test_never_misses_a_stored_text(text, around):
    mask = Mask(text)
    for event in (Event("e", "user", "", f"{around} {text.upper()}"), Event("e", "tool", "", "", {"tool": text})):
        assert mask.may_be_in(render_event(event).encode(errors="replace"))
    assert text.strip() not in mask.text(f"[{text}]")


def test_half_a_character_in_an_id_does_not_stop_a_forget(cv, shop):
    path = Path(store(("user", "Hello marmalade"))[0].path)
    path.write_text(path.read_text().replace('{"id":"', '{"id":"\\ud800'))
    cv("forget", "--text", "marmalade", "--yes")
    assert not files_holding("marmalade")
