"""Screens say where things are, and why they refuse, in a real browser."""

import re
import time
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from playwright.sync_api import expect

from service.operations import grants
from tests.service.web import story
from tests.service.web.served import App, Served
from tests.support import store
from vault import paths
from vault.projects import registry

CONTRAST = """element => {
    const {color, backgroundColor} = getComputedStyle(element);
    const [low, high] = [color, backgroundColor].map(colour => colour.match(/[\\d.]+/g).slice(0, 3)
        .reduce((sum, part, n) => sum + [0.2126, 0.7152, 0.0722][n] * ((part / 255 + 0.055) / 1.055) ** 2.4, 0.05))
        .sort();
    return backgroundColor.startsWith("rgb(") ? high / low : 0;
}"""


def test_citations_of_memory_open_it_and_the_focus_is_kept(told, shop, app, cv):
    notes = Path(registry.find(str(shop)).file("memory.md"))
    notes.write_text("Deploy only on Tuesdays.\n\n" + (notes.read_text() if notes.exists() else ""))
    app.go("prepare?project=shop&target=claude")
    expect(app.main.locator(".prose > p", has_text="</conversation>").first).to_be_visible()
    expect(app.main.locator(".prose li", has_text="</")).to_have_count(0)
    entry = app.main.locator(".prose li", has_text="share one Postgres").get_by_role("link").text_content()
    app.main.get_by_role("link", name="memory.md").first.click()
    expect(app.main.get_by_label("Your notes")).to_be_in_viewport()
    app.main.get_by_role("button", name="Keep this one").first.press("Enter")
    expect(app.main.locator(".conflict")).to_have_count(0)
    expect(app.main.locator(".statement:focus")).to_have_count(1)
    app.go("search?project=*")
    app.page.goto(f"{app.origin}/#/open/{entry}")
    expect(app.main.locator(".entry")).to_contain_text(["share one Postgres"])


def test_the_timeline_and_the_graph_leave_nothing_untold(told, app):
    app.page.set_viewport_size({"width": 390, "height": 760})
    app.go("timeline?source=claude")
    expect(app.main.locator(".canvas a", has_text=story.TITLE)).to_contain_text("from Codex")
    app.go("memory?show=graph")
    expect(app.main.locator(".graph .suggested")).to_contain_text(["Suggested: Write a failing test"])
    expect(app.main.locator(".graph .suggested circle")).not_to_have_css("stroke-dasharray", "none")
    assert app.main.locator(".graph svg").evaluate("svg => svg.getScreenCTM().a") * 12 > 11


def test_import_says_why_and_lists_all_that_it_skipped(shop, home, app):
    (picture := home / "logo.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(200))
    zipfile.ZipFile(archive := home / "nothing.zip", "w").close()
    (chats := home / "conversations.json").write_text("[]")
    (folder := home / "notes").mkdir()
    (folder / "plan.md").write_text("# Plan\n\nShip it.\n")
    for number in range(53):
        (folder / f"{number}.png").write_bytes(picture.read_bytes())
    app.go("vault/import")
    assert "no format that cv imports" in app.drop(picture)
    assert "holds no files" in app.drop(archive)
    assert "It is empty" in app.drop(chats)
    assert "3 more files" in app.drop(folder)
    app.press("Import their history")
    expect(app.main).to_contain_text("Found nothing new to import")


def test_settings_refuse_slips_as_the_command_does(shop, app, cv):
    app.go("vault/settings")
    slips = {
        "shell.log_commands": ("nonesuch", "nonesuch"),
        "shell.aliases": ("ls, git", "'ls' is no agent"),
        "brief.budget": ("9" * 23, "up to 1,000,000,000"),
        "models.ollama_model": ("two words", "with no spaces"),
    }
    for key, (typed, why) in slips.items():
        field = app.main.locator(f"[id='{key}']")
        field.fill(typed)
        field.press("Enter")
        expect(app.main.locator("form", has=app.page.locator(f"[id='{key}']")).locator(".error")).to_contain_text(why)
        assert why in cv("config", "set", key, typed, status=1).stderr
    app.main.get_by_label("Provider", exact=True).select_option("gemini")
    expect(app.page.locator(".toasts")).to_contain_text("Saved models.provider")
    held = []
    app.page.route("**/app/settings", lambda route: held.append(route))
    app.main.get_by_label("Keep last").fill("0")
    app.page.get_by_role("link", name="Tasks").click()
    expect(app.main.locator("h1")).to_have_text("Tasks")
    app.page.unroute("**/app/settings")
    expect(app.page.locator(".toast.failed")).to_contain_text("backup.keep_last")
    Path(paths.CONFIG()).write_text("[brief]\nbudget = 1\n")
    app.go("vault/settings")
    expect(app.main.locator(".notice.bad")).to_contain_text("brief.budget")
    expect(app.main.get_by_label("Keep last")).to_be_visible()


def test_a_tool_is_given_access_and_leaves_no_request_behind(shop, app, served):
    store(("user", "Mend the webhook."))
    expect(app.page.locator("#project")).to_contain_text("shop")
    app.go("vault/grants?project=shop")
    app.press("Add a tool")
    app.dialog.get_by_label("Name").fill("editor")
    app.confirm("Make a token")
    expect(app.dialog).to_contain_text(f"{app.origin}/api/v1/search?query=webhook")
    token = app.dialog.locator(".secret").text_content()
    app.confirm("Close")
    app.press("Give access")
    app.confirm("Give access")
    status, found = served.ask("/api/v1/search?query=webhook", token=token)
    assert status == 200
    assert "Mend the" in str(found)
    grants.request(grants.Client("api", "editor"), "shop", grants.WRITE)
    assert app.page.locator(".requests .badge").evaluate(CONTRAST) >= 4.5
    app.press("Remove")
    app.confirm("Remove")
    expect(app.main).not_to_contain_text("api:editor")
    assert grants.listed() == []


def test_every_day_is_the_browsers_day(shop, chromium, served):
    now = time.time()
    for hour in range(26):
        store(("user", f"Hour {hour}"), name=f"hour {hour}", start=now - hour * 3600 - 5)
    context = chromium.new_context(timezone_id="Pacific/Kiritimati", locale="en-US")
    app = App(context.new_page(), served)
    app.go("sessions?project=shop")
    today = app.main.locator(".day:text-is('Today') + .rows .row").count()
    app.main.get_by_label("Time").select_option("today")
    expect(app.main.locator(".row")).to_have_count(today)
    day = (datetime.fromtimestamp(now - 5, UTC) + timedelta(hours=14)).date()
    app.go(f"history?project=shop&since={day}&until={day}")
    expect(app.main.locator(".day")).to_have_count(1)
    events = app.main.locator(".row").count()
    app.go("?project=shop&activity=1")
    bar = app.main.locator(f".bars a[href*='since={day}']")
    expect(bar).to_have_attribute("aria-label", re.compile(f"Codex: {events} event"))
    context.close()


def test_the_window_tells_of_logging_moving_and_a_restart(shop, app, served, cv):
    app.go("tasks")
    expect(app.main).to_contain_text("Choose a project to log a task")
    session, _ = store(("user", "Mend the webhook."))
    expect(app.page.locator("#project")).to_contain_text("shop")
    app.go("tasks?project=shop&q=quokka")
    app.main.get_by_label("New task").fill("Paint the fence")
    app.press("Log")
    expect(app.page.locator(".toasts")).to_contain_text("Logged the task")
    app.go(f"sessions/{session.id}?project=shop")
    app.press("Move")
    app.confirm("Move")
    expect(app.page.locator("#project")).to_have_value("personal")
    cv("ui", "--stop")
    with Served("--port", str(served.port)):
        expect(app.page.get_by_role("alert")).to_contain_text("was restarted")
