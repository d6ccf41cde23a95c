"""What comes in and goes out through the app, in a real browser, held against what the commands do."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.support import SAMPLES, files_holding, git, store
from tests.vault.importing.exports import chatgpt, pdf, saved
from vault import files, paths

CLAUDE = SAMPLES / "imports" / "04-claude-manifest"


@pytest.fixture
def importing(app, cv):
    cv("init")
    expect(app.page.locator("#project")).to_contain_text("shop")
    app.go("vault/import?project=shop")
    return app


@pytest.mark.parametrize("screen", ["sessions", "memory"])
def test_a_filter_heeds_neither_case_nor_accents(shop, app, cv, screen):
    for title in ("Café in İstanbul, Hauptstraße", "Another 100% sure"):
        store(("user", "Hello"), name=title, title=title)
        cv("memory", "add", "decision", title)
    expect(app.page.locator("#project")).to_contain_text("shop")
    app.go(f"{screen}?project=shop")
    for typed in ("cafe", "CAFE\u0301 istanbul", "STRASSE"):
        app.main.get_by_role("searchbox").fill("%")
        expect(app.main.locator(".row")).to_have_text([re.compile("Another 100% sure")])
        app.main.get_by_role("searchbox").fill(typed)
        expect(app.main.locator(".row")).to_have_text([re.compile("Café in İstanbul, Hauptstraße")])


def test_a_filtered_export_holds_the_listed_sessions_and_nothing_else(shop, app, cv):
    store(("user", "On main"), title="Trunk work", git_branch="main")
    store(("user", "Elsewhere"), name="other", source="claude", title="Fix the main menu", git_branch="maintenance")
    (shop / "plan.md").write_text("The quokka plan\n")
    cv("import", "plan.md")
    cv("memory", "add", "decision", "Keep the quokka secret")
    expect(app.page.locator("#project")).to_contain_text("shop")
    both = ["Fix the main menu", "Trunk work"]
    for narrowed, titles in (("since=2001-01-01", both), ("source=codex", ["Trunk work"]), ("", ["Trunk work"])):
        app.go(f"sessions?project=shop&{narrowed}")
        if not narrowed:
            app.main.get_by_label("Branch", exact=True).select_option("main")
        expect(app.main.locator(".row")).to_have_count(len(titles))
        assert sorted(app.main.locator(".title").all_text_contents()) == titles
        app.press("Export")
        exported = app.downloaded(lambda: app.press("JSON, for programs", app.dialog))
        assert sorted(session["title"] for session in json.loads(exported)["sessions"]) == titles
        assert b"quokka" not in exported
    app.go("sessions?project=shop&source=gemini")
    app.press("Export")
    app.press("JSON, for programs", app.dialog)
    expect(app.page.locator(".toasts")).to_contain_text("nothing to export")


def test_dropped_chats_are_personal_unless_a_project_is_chosen(home, importing, cv):
    first, second = (saved(chatgpt("Hello", "Hi", id=name), name=home / f"{name}.json") for name in ("one", "two"))
    assert "Added to personal." in importing.drop(first)
    assert cv.json("list") == []
    importing.main.get_by_label("Into").select_option(label="shop")
    assert "Already in personal" in importing.drop(first)
    assert "Added to shop." in importing.drop(second)
    assert len(cv.json("list")) == 1


def test_a_dropped_repository_loses_what_the_command_leaves_out(shop, home, importing, cv):
    (shop / ".git" / "info" / "exclude").write_text("private.md\n")
    (home / "ignored").write_text("mine.md\n")
    git(shop, "config", "--global", "core.excludesFile", home / "ignored")
    for name in ("private.md", "mine.md"):
        (shop / name).write_text("The quokka plan\n")
    saved(chatgpt("A quokka fixture", "Yes"), name=shop / "fixture.json")
    by_command, told = cv.json("import", ".", "--dry-run"), importing.drop(shop)
    assert by_command["kept"] == 1
    assert "1Kept" in told
    left_out = [file for file in by_command["left_out"] if file["reason"] != "symbolic link"]  # no browser lists those
    assert len(left_out) == 3
    for file in left_out:
        assert f"{file['path'].removeprefix('./')}: {file['reason']}" in told
    assert files_holding("quokka") == []


def test_chats_and_documents_that_are_dropped_together_are_all_kept(home, importing, cv):
    (home / "notes").mkdir()
    (home / "notes" / "plan.md").write_text("The quokka plan\n")
    (home / "hive.pdf").write_text(pdf("Feed the quokka"))
    chats = saved(chatgpt("Hello", "Hi"), name=home / "conversations.json")
    given = [chats, shutil.copy(CLAUDE / "conversations-000.zip", home), home / "hive.pdf", home / "notes"]
    by_command = cv.json("import", *given, "--dry-run")
    assert f"{by_command['kept']}Kept" in importing.drop(*given)
    assert sorted(hit["path"] for hit in cv.json("search", "quokka")) == ["dropped/hive.pdf", "dropped/notes/plan.md"]


def test_a_manifest_and_a_false_archive_get_the_commands_advice(home, importing, cv):
    manifest = shutil.copy(CLAUDE / "manifest-example.json", home)
    (home / "export.zip").write_text("<html><body>Your link has expired.</body></html>")
    for path, cause in ((manifest, "Download conv"), (home / "export.zip", "not a ZIP")):
        advice = cv("import", path, status=1).stderr.splitlines()[0].partition(f"{path}: ")[2]
        assert cause in advice
        assert advice in importing.drop(path)


def test_an_import_is_found_again_after_a_reload(home, importing):
    chats = saved(*(chatgpt(f"Hello {n}", "Hi", id=f"chat{n}") for n in range(3)), name=home / "chats.json")
    with files.Lock(paths.vaults()):  # the import has to wait for it
        importing.start_drop(chats)
        expect(importing.main).to_contain_text("Reading session")
        importing.page.reload()
        expect(importing.main).to_contain_text("Reading session")
        assert "still running" in importing.drop(chats)
    expect(importing.main.get_by_label("Imported")).to_contain_text("3Kept0Unchanged")
    again = importing.drop(chats)
    assert "0Kept3Unchanged" in again
    assert "Forgotten" not in again
