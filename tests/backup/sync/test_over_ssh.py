"""`cv sync HOST` between real homes, through a real sshd."""

import os
import shutil
from pathlib import Path

import pytest

from tests.backup.helpers import noise, tree
from tests.backup.sync.helpers import stored, texts
from tests.support import CV, files_holding, git, store
from vault import ids, paths
from vault.projects import registry

pytestmark = pytest.mark.slow
PASSWORD = "papaya staple-77"


def test_everything_travels_both_ways_and_only_once(at, cv):
    first, _ = store(("user", "Fix the cart"), ("agent", "Done."))
    second, _ = store(("user", "Test the cart"), name="second")
    cv("link", first.id, second.id)
    cv("log", "title", "Cart work")
    cv("memory", "add", "decision", "Use cents")
    Path(registry.find(".").file("memory.md")).write_text("Deploy on Fridays.\n")
    at("box")
    cv("log", "decision", "Use SQLite")
    at("laptop")
    assert cv("sync", "box").stdout == "box: took 1 file, gave 6 files.\n"
    assert cv("sync").stdout == "box: nothing new.\n"
    assert [event["text"] for event in cv.json("decisions", "--logged")] == ["Use SQLite"]
    expected = stored()
    at("box")
    assert stored() == expected
    assert [entry["summary"] for entry in cv.json("memory", "list")] == ["Use cents"]
    assert "Deploy on Fridays." in Path(registry.find(".").file("memory.md")).read_text()
    assert second.id in Path(registry.find(".").file("links.json")).read_text()
    assert "Cart work" in (listed := cv().stdout)
    assert "on laptop" in listed
    assert "laptop (from its end): last at" in cv("status").stdout


def test_a_grown_session_travels_as_its_new_end(at, cv):
    turns = [("user", noise(300_000))]
    session, _ = store(*turns)
    cv("sync", "box")
    store(*turns, ("agent", "One more turn."))
    assert cv.json("status")["sync"][0]["waiting"] == 1
    assert cv.json("sync")[0]["bytes"] < 5000
    assert cv.json("status")["sync"][0]["waiting"] == 0
    here = Path(session.path).read_bytes()
    at("box")
    assert Path(registry.find(".").file("sessions", f"{session.id}.md")).read_bytes() == here


def test_an_edit_by_hand_counts_on_both_and_settles(at, cv):
    session, _ = store(("user", "Use floats"), ("agent", "Fine."))
    cv("memory", "add", "decision", "Ship on Monday")
    [entry] = cv.json("memory", "list")
    cv("sync", "box")
    for path, old, new in (
        (session.path, "\nUse floats\n", "\nUse cents\n"),
        (entry["path"], "Monday", "Tuesday"),
    ):
        Path(path).write_text(Path(path).read_text().replace(old, new))
    cv("sync")
    assert cv("sync").stdout == "box: nothing new.\n"
    for name in ("laptop", "box"):
        at(name)
        assert [event.get("text") for event in cv.json("history", "--type", "user")] == ["Use cents"]
        assert texts() == ["Fine.", "Use cents", "Use floats"]  # the last as a replaced note
        accepted = [each["summary"] for each in cv.json("memory", "list") if each["status"] == "accepted"]
        assert accepted == ["Ship on Tuesday"]


@pytest.mark.parametrize("forgets", ["laptop", "box"])
def test_a_forgotten_text_is_erased_there_even_where_only_that_machine_had_it(at, cv, forgets):
    other = "box" if forgets == "laptop" else "laptop"
    store(("user", f"The login is {PASSWORD} for now"), ("agent", "Noted."))
    cv("memory", "add", "project", f"Staging takes {PASSWORD}")
    Path(registry.find(".").file("memory.md")).write_text(f"Try {PASSWORD} first.\n")
    cv("sync", "box")
    at(other)
    store(("user", f"Is {PASSWORD.upper()} still right?"), name="second")
    assert cv.json("search", "papaya")
    cv("prepare")
    at(forgets)
    assert f"It is erased on {other} at the next" in cv("forget", "--text", PASSWORD, "--yes").stdout
    assert "may still hold what was forgotten" in cv("status").stdout
    at("laptop")
    assert "erased" in cv("sync").stdout
    assert cv("sync").stdout == "box: nothing new.\n"
    for name in ("laptop", "box"):
        at(name)
        assert files_holding("papaya") == []
        assert texts() == ["Is [forgotten] still right?", "Noted.", "The login is [forgotten] for now"]
        assert [entry["summary"] for entry in cv.json("memory", "list")] == ["Staging takes [forgotten]"]
        assert "may still hold" not in cv("status").stdout


def test_two_texts_forgotten_in_one_event_on_two_machines_both_go(at, cv):
    store(("user", "Hello"), ("agent", "Take papaya first and mango second"))
    cv("sync", "box")
    for name, text in (("box", "mango"), ("laptop", "papaya")):
        at(name)
        cv("forget", "--text", text, "--yes")
    cv("sync")
    for name in ("laptop", "box"):
        at(name)
        assert texts() == ["Hello", "Take [forgotten] first and [forgotten] second"]


def test_forgotten_events_sessions_and_projects_go_by_way_of_a_third_machine(at, cv):
    _, events = store(("user", "papaya one"), ("agent", "Kept."))
    session, _ = store(("user", "papaya two"), name="second")
    at("laptop", "blog")
    store(("user", "papaya three"), name="third")
    cv("memory", "add", "project", "papaya four")
    cv("sync", "box")
    cv("sync", "desk")
    cv("forget", events[0].id, session.id, "--yes")
    cv("forget", "--project", "blog", "--yes")
    cv("sync", "box")
    at("desk")
    assert cv.json("search", "papaya", "--all")
    cv("sync", "box")
    for name in ("laptop", "box", "desk"):
        at(name)
        assert (texts(), files_holding("papaya")) == (["Kept."], [])
        assert [project.name for project in registry.all_projects()] == ["personal", "shop"]


def test_a_limit_holds_both_ways_and_the_personal_vault_must_be_chosen(at, cv):
    for name in ("box", "laptop"):
        for project in ("", "blog", "shop"):
            at(name, project)
            store(("user", f"{name} {project or 'personal'}"), name=f"{name}{project}")
    cv("sync", "box", "--project", "shop")
    cv("sync", "box-again")
    assert texts() == ["box shop", "laptop blog", "laptop personal", "laptop shop"]
    at("box")
    cv("sync", "laptop", "--personal")
    assert texts() == ["box blog", "box personal", "box shop", "laptop shop"]
    at("laptop")
    cv("sync", "box-again", "--remove")
    cv("sync", "box", "--all")
    assert {"box blog", "box personal"} & set(texts()) == {"box blog"}
    cv("sync", "box", "--personal")
    assert len(texts()) == 6


def test_what_lies_outside_the_limit_is_neither_changed_nor_forgotten(at, cv):
    turns = [("user", "Take papaya"), ("agent", "Taken.")]
    session, events = store(*turns)
    cv("sync", "box")
    cv("move", session.id, "../blog")
    before = tree(registry.named("blog").path)
    at("box")
    store(*turns, ("user", "Added there"))
    cv("forget", events[1].id, "--yes")
    cv("forget", "--text", "papaya", "--yes")
    at("laptop")
    assert "outside this sync's limit" in cv("sync", "box", "--project", "shop").stderr
    assert tree(registry.named("blog").path) == before
    assert len(cv.json("history", "--all")) == len(texts()) == 2


@pytest.mark.parametrize(
    "changes",
    [
        [("move", ids.stable_id("first"), "../shop")],
        [("move", ids.stable_id("first"), "../shop"), ("forget", "--project", "blog", "--yes")],
        [("projects", "rename", "blog", "journal")],
        [("projects", "merge", "blog", "shop", "--yes")],
    ],
    ids=["move", "move and forget the rest", "rename", "merge"],
)
def test_rearranging_one_machine_doubles_and_loses_nothing(at, cv, changes):
    store(("user", "In the shop"), name="second")
    at("laptop", "blog")
    store(*(turns := [("user", "Begun"), ("agent", "Half done.")]))
    cv("sync", "box")
    at("box", "blog")
    store(*turns, ("user", "Added there"))
    at("laptop")
    for change in changes:
        cv(*change)
    cv("sync", "desk")
    cv("sync", "box")
    at("desk")
    cv("sync", "box")
    at("laptop")
    assert cv("sync").stdout.count("nothing new") == 2
    for name in ("laptop", "box", "desk"):
        at(name)
        assert texts() == ["Added there", "Begun", "Half done.", "In the shop"]
        assert len(cv.json("history", "--all")) == 4


def test_clones_with_other_names_are_one_project_and_settings_stay(at, cv):
    store(("user", "Here"))
    cv("pause")
    cv("config", "set", "brief.budget", "999")
    shutil.move(folder := at("box"), folder.with_name("store"))
    at("box", "store")
    store(("user", "There"), name="second")
    cv("sync", "laptop", "--personal")
    assert sorted(event["text"] for event in cv.json("history")) == ["Here", "There"]
    assert not os.path.exists(paths.CONFIG())
    cv("log", "note", "Not paused")


def test_cv_is_found_on_a_login_path_or_named_as_missing_or_too_old(at, cv):
    home = at("box").parent
    (home / ".local/bin/cv").unlink()
    at("laptop")
    assert "cv is not installed there" in cv("sync", "box", status=1).stderr
    assert "Name a host" in cv("sync", status=2).stderr
    (home / "tools").mkdir()
    (home / ".profile").write_text("echo Welcome\nPATH=$PATH:$HOME/tools\n")
    for script, advice in (
        ("echo \"cv: There is no command 'sync'.\" >&2; exit 2", "cannot sync (cv: There is no command"),
        ("echo cv-sync 99; cat >/dev/null", "Upgrade cv here"),
        ("yes", "is not cv"),
    ):
        (home / "tools/cv").write_text(f"#!/bin/sh\n{script}\n")
        (home / "tools/cv").chmod(0o700)
        assert advice in cv("sync", "box", status=1).stderr
    (home / "tools/cv").write_text(f'#!/bin/sh\nprintf "Some greeting"; exec {CV} "$@"\n')
    cv("sync", "box")
    (home / "tools/cv").rename(home / "mine")
    cv("sync", "box", "--cv", "~/mine")
    cv("sync")
    assert "this very machine" in cv("sync", "laptop", status=1).stderr


@pytest.mark.parametrize("way", ["CUT_UP", "CUT_DOWN"])
def test_a_dropped_connection_is_named_and_loses_nothing(at, cv, way):
    cv("sync", "box")
    for name in ("box", "laptop"):
        at(name)
        store(("user", noise(20_000, len(name))), name=name)
    assert "box: The connection was lost" in cv("sync", status=1, env={**os.environ, way: "3000"}).stderr
    assert "The last sync with box failed" in cv("status").stdout
    cv("sync")
    assert "failed" not in cv("status").stdout
    expected = stored()
    at("box")
    assert (stored(), len(expected)) == (expected, 2)


def test_continue_takes_the_local_clone_and_says_what_stayed_there(at, cv, monkeypatch):
    there = at("box")
    (there / "cart.py").write_text("total = 0\n")
    git(there, "add", ".")
    git(there, "commit", "-m", "Add the cart")
    (there / "cart.py").write_text("total = 1\n")
    store(("user", "Fix the cart"), ("agent", "Half done."), source="claude")
    clone = at("laptop")
    (program := clone.parent / ".local/bin/claude").write_text('#!/bin/sh\necho "started in $PWD"\n')
    program.chmod(0o700)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    cv("sync", "box")
    assert "Uncommitted: cart.py" in cv().stdout
    there = there.rename(there.with_name("out of sight"))  # as it is from a real other machine
    assert "no clone of shop" in cv("continue", ids.stable_id("first"), cwd=clone.parent, status=1).stderr
    there = there.rename(there.with_name("shop"))
    continued = cv("continue", ids.stable_id("first"))
    assert f"started in {clone}" in continued.stdout
    assert f"Its commit {git(there, 'rev-parse', 'HEAD')[:7]} is not in this clone" in continued.stderr
    assert "box had 1 file left uncommitted" in continued.stderr
    git(there, "commit", "-am", "Fix the cart")
    git(clone, "pull", there, "main")
    cv("sync")
    assert "commit" not in cv("continue", ids.stable_id("first")).stderr


def test_a_teammates_share_stays_on_the_machine_that_took_it_in(at, cv):
    at("desk")
    for key, value in (("user.name", "Ana"), ("user.email", "ana@example.org")):
        git(".", "config", key, value)
    session, _ = store(("user", "A teammate's words"))
    cv("share", session.id, "-o", file := at("desk").parent / "thread.md", "--yes")
    at("laptop")
    cv("import", file)
    assert texts() == ["A teammate's words"]
    assert cv("sync", "box").stdout == "box: nothing new.\n"
    assert cv.json("status")["sync"][0]["waiting"] == 0


def test_an_event_that_is_erased_here_and_masked_there_goes_with_its_other_words(at, cv):
    session, events = store(("user", "Take papaya and mango"), ("agent", "Taken."))
    cv("sync", "box")
    Path(session.path).write_text(Path(session.path).read_text().replace("\nTake papaya", "\nBring papaya"))
    cv("sync")
    at("box")
    cv("forget", "--text", "mango", "--yes")
    at("laptop")
    cv("forget", events[0].id, "--yes")
    cv("sync")
    for name in ("laptop", "box"):
        at(name)
        assert (texts(), files_holding("papaya")) == (["Taken."], [])
        assert [thread["machine"] for thread in cv.json("list", "--threads")] == ["laptop"]
