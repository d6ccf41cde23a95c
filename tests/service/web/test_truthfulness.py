"""The app loses nothing, and claims only what it did. Each test drives a real browser."""

import re
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support import files_holding, git, store, wait_for
from tests.vault.llm.mock_api import SILENCE, MockApi, ollama_says
from vault import ids, times
from vault.events import command_event
from vault.projects import registry
from vault.settings import config_file


@pytest.fixture
def session(shop, app):
    stored, _ = store(("user", "Webhooks are retried 3 times."), ("agent", "Noted."), title="Retries")
    expect(app.page.locator("#project")).to_contain_text("shop")
    app.go("sessions?project=shop")
    return stored


@pytest.fixture
def model():
    with MockApi() as mock:
        config_file.save({"models.ollama_model": "tiny", "models.ollama_url": mock.url})
        yield mock


def hold(app, pattern):
    """Keeps matching requests from the server, until the function that is returned is called."""
    held, is_open = [], []
    app.page.route(pattern, lambda route: route.continue_() if is_open else held.append(route))

    def release():
        wait_for(lambda: app.page.evaluate("true") and held)
        is_open.append(True)
        for route in held:
            route.continue_()

    return release


def test_a_tools_name_cannot_be_taken_twice(app, served, cv):
    token = cv("ui", "--add-client", "editor").stdout.strip()
    app.go("vault/grants")
    app.press("Add a tool")
    app.dialog.get_by_label("Name").fill("editor")
    app.press("Make a token", app.dialog)
    expect(app.dialog).to_contain_text("already called 'editor'")
    assert served.ask("/api/v1/grants", token=token) == (200, [])


def test_prepare_briefs_the_worktree_that_the_app_was_opened_in(shop, home, app, cv, monkeypatch):
    git(shop, "worktree", "add", "-b", "side", home / "side")
    briefs = {}
    for folder in (shop, home / "side"):
        monkeypatch.chdir(folder)
        store(("user", f"Work in {folder.name}"), name=folder.name, title=f"At {folder.name}", root=str(folder))
    for folder in (shop, home / "side"):
        monkeypatch.chdir(folder)
        briefs[folder.name] = cv.json("prepare")["text"]
    expect(app.page.locator("#project")).to_contain_text("shop")
    app.page.goto(cv("ui", "--no-open").stdout.strip())
    app.page.wait_for_url(lambda url: "token" not in url)
    app.go("prepare")
    for name, other in (("side", "shop"), ("shop", "side")):
        expect(app.main).to_contain_text(f"Describes At {name}")
        assert app.downloaded(lambda: app.press("Download")).decode() == briefs[name]
        app.main.get_by_label("Worktree").select_option(str(home / other))


def test_the_recovery_code_is_guarded_and_a_damaged_restore_fails(session, home, app, cv):
    def set_up(button, folder):
        app.press(button)
        app.dialog.get_by_label("Destination").fill(str(home / folder))
        app.press("Set up", app.dialog)
        return app.page.locator(".secret").inner_text()

    app.go("vault/backups")
    first = set_up("Set up backups", "safe")
    for leave in (lambda: app.page.keyboard.press("Escape"), app.page.go_back):
        leave()
        expect(app.dialog).to_contain_text("Have you kept the recovery code?")
        app.confirm("Cancel")
        expect(app.page.locator(".secret")).to_have_text(first)
    assert app.downloaded(lambda: app.press("Download", app.dialog)).decode() == f"{first}\n"
    app.confirm("Close")
    app.confirm("I have kept it")
    app.go("vault/backups")
    code = set_up("Start again", "safer")
    assert code != first
    app.confirm("Close")
    app.confirm("I have kept it")
    app.press("Back up now")
    expect(app.main.get_by_label("Snapshots").locator(".row")).to_have_count(1)
    Path(session.path).unlink()
    for pack in home.glob("safer/machines/*/packs/*"):
        pack.write_bytes(b"spoilt")
    app.press("Restore")
    app.dialog.get_by_label("Recovery code").fill(code)
    app.press("Restore", app.dialog)
    expect(app.dialog.get_by_role("alert")).to_contain_text(re.compile(f"Not restored.*{Path(session.path).name}"))


def test_the_recorder_goes_on_at_the_caret_saves_once_and_can_be_discarded(session, app, cv):
    app.go("recorder")
    app.press("Start recording")
    entry = app.main.get_by_label("Entry")
    app.page.keyboard.type("First half, ")
    app.go("timeline")
    app.go("recorder")
    app.page.keyboard.type("second half")
    release = hold(app, "**/app/record")
    app.press("Add")
    app.press("Finish")
    release()
    expect(app.main.locator(".reading .turn")).to_have_count(1)
    (recording,) = (each for each in cv.json("list") if each["kind"] == "recording")
    assert [event["text"] for event in cv.json("show", recording["id"])["events"]] == ["First half, second half"]
    app.go(f"recorder?id={recording['id']}")
    cv("forget", recording["id"], "--yes")
    app.page.locator(".toast").evaluate_all("toasts => toasts.forEach(toast => toast.remove())")
    app.press("Finish")
    expect(app.page.locator(".toast.failed")).to_be_visible()
    assert "is saved" not in app.page.locator(".toasts").text_content()
    entry.fill("Too late")
    app.press("Discard")
    app.confirm("Discard")
    app.go("recorder")
    expect(app.main.get_by_label("Title")).to_be_empty()


def test_a_personal_decision_is_refused_as_by_the_command(session, app, cv):
    refusal = cv("memory", "add", "decision", "Use cents", "--personal", status=2).stderr
    app.go("memory")
    app.press("Add")
    app.dialog.get_by_label("What to remember").fill("Use cents")
    app.dialog.get_by_label("Personal").check()
    app.press("Save", app.dialog)
    expect(app.dialog.get_by_role("alert")).to_contain_text("Only a preference")
    assert app.dialog.get_by_role("alert").text_content() in refusal


def test_memory_ends_with_the_decision_that_it_rests_on(session, app, cv):
    (old,) = cv.json("log", "decision", "The queue runs on Redis")
    entry = cv.json("memory", "add", "decision", "Redis runs the queue", "--evidence", old["id"])
    app.go("decisions")
    app.press("Supersede")
    app.dialog.get_by_label("What holds instead").fill("The queue runs on Postgres")
    app.confirm("Supersede")
    app.go("search?mode=ask&q=what runs the queue")
    app.press("Ask")
    expect(app.main.locator(".answer li").first).to_contain_text("Postgres")
    expect(app.main).not_to_contain_text("Redis runs the queue")
    app.go("memory?all=1")
    expect(app.main.locator("h2.day")).to_have_text(["Replaced"])
    assert [each["id"] for each in cv.json("memory", "list", "--status", "replaced")] == [entry["id"]]
    app.go("decisions?closed=1")
    app.press("Copy list")
    assert [line.partition("] ")[2] for line in app.clipboard().splitlines()] == [
        "The queue runs on Postgres",
        "(replaced) The queue runs on Redis",
    ]


def test_accepting_an_overridden_entry_says_why_it_does_not_apply(session, app, cv):
    personal = cv.json("memory", "add", "preference", "Use tabs", "--personal")
    cv("memory", "settle", cv.json("memory", "add", "preference", "Use spaces", "--here")["id"], personal["id"])
    app.go("memory?all=1")
    app.press("Accept", app.row("Use tabs"))
    expect(app.page.locator(".toast")).to_contain_text("“Use spaces” overrides it")
    assert app.page.locator(".toast").text_content() in cv("memory", "accept", personal["id"]).stderr


def test_what_a_model_wrote_stays_after_back_and_after_a_change(session, model, app, cv):
    point = {"passage": 1, "quote": "retried 3 times", "text": "Each is tried 3 times."}
    model.will(ollama_says(claims=[point]))
    app.go("search?mode=ask&q=are webhooks retried")
    app.press("Ask")
    app.main.locator(".answer .citation").click()
    expect(app.main.locator(".target")).to_be_visible()
    app.page.go_back()
    expect(app.main.get_by_label("Answer")).to_contain_text(point["text"])
    model.will(ollama_says(points=[point | {"section": "decision"}]))
    app.go("prepare")
    app.press("Summarize with a model")
    expect(app.main).to_contain_text(point["text"])
    with app.page.expect_response(lambda response: "/app/brief?" in response.url):
        cv("log", "task", "Mend the fence")
    app.main.locator(".prose a").first.click()
    expect(app.main.locator(".brief")).to_have_count(0)
    app.page.go_back()
    app.press("Copy")
    assert point["text"] in app.clipboard()
    app.press("Show the plain brief")
    expect(app.main).to_contain_text("Mend the fence")


def test_a_cancelled_extraction_keeps_nothing(session, model, app, cv):
    model.will(SILENCE)
    app.go("memory")
    app.press("Extract from text")
    app.dialog.get_by_label("Text").fill("We decided to use the quokka for search.")
    app.press("Extract", app.dialog)
    wait_for(lambda: model.requests)
    vault = Path(registry.named("shop").path)
    assert files_holding("quokka", vault)
    app.confirm("Cancel")
    wait_for(lambda: not list(vault.glob("imports/documents/*.md")), 10)
    assert files_holding("quokka", vault) == []
    assert cv.json("memory", "list", "--status", "all") == []


def test_a_link_goes_to_the_pasted_title_and_is_removed_after_a_move(session, app, cv):
    wanted, _ = store(("user", "Old"), name="wanted", title="The quokka plan")
    store(("user", "New"), name="newer", title="Something newer", start=time.time())
    app.go(f"sessions/{session.id}")
    app.press("Link")
    expect(app.dialog.get_by_role("option")).to_have_count(2)
    release = hold(app, "**/app/sessions?*")
    app.dialog.get_by_role("textbox", name="Find").fill("The quokka plan")
    app.page.keyboard.press("Enter")
    release()
    expect(app.main.locator(".related")).to_contain_text("The quokka plan")
    cv("move", wanted.id, "personal")
    app.press("Unlink")
    expect(app.main.locator(".related li")).to_have_count(0)
    assert cv.json("link") == cv.json("link", "--project", "personal") == []


def test_homes_figures_open_what_they_count(shop, app):
    start = time.mktime((2025, 7, 1, 12, 0, 0, 0, 0, -1))
    failed = command_event(ids.stable_id("failed"), times.iso(start + 9), "pytest", "1 failed", 1, by="agent")
    store(("user", "Test it"), ("agent", "Testing"), failed, start=start)
    expect(app.page.locator("#project")).to_contain_text("shop")
    app.go("problems?project=shop")
    expect(app.main.locator(".row")).to_have_count(1)
    app.go("?project=shop&activity=1")
    expect(app.main.get_by_label("Activity", exact=True)).to_contain_text("3 events in the 30 days to Jul 1, 2025")
    expect(app.main.get_by_label("Open problems").locator(".badge")).to_have_text("0")
    app.main.get_by_label("Open problems").get_by_role("link", name="View all").click()
    expect(app.main).to_contain_text("No open problems")
    app.page.go_back()
    app.main.get_by_role("link", name="Codex: 3 events").click()
    expect(app.main.locator("h1")).to_have_text("History")
    expect(app.main.locator(".row")).to_have_count(3)


def test_a_note_on_a_task_that_was_just_closed_elsewhere_is_kept(session, app, cv):
    (task,) = cv.json("log", "task", "Mend the fence")
    app.go("tasks")
    app.press("Close", app.row("fence"))
    app.dialog.get_by_label("How it ended").fill("With new posts")
    cv("done", task["id"])
    app.confirm("Close it")
    expect(app.page.locator(".toasts")).to_contain_text("had already ended")
    cv("done", task["id"], "With new posts")
    by_command, by_app = (event["text"] for event in cv.json("history", "--type", "note"))
    assert by_command == by_app == f"On [{ids.citation(task['id'])}]: With new posts"
