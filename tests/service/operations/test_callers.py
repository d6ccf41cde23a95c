"""One policy holds for whoever asks, by whichever face."""

import pytest

from backup import state
from service.operations import backups, consent, endings, entries, grants, memory, transfers
from service.operations.caller import Caller
from service.operations.grants import READ, Client
from service.web.calls import Call
from service.web.routes import backups as backup_routes
from tests.support import store
from vault.errors import CvError
from vault.index.filters import Filter


def test_a_client_can_neither_end_what_it_only_reads_nor_grant_itself_more(shop, home):
    task = entries.log(Client("mcp", "claude", str(shop)), "", "task", "Feed the cat")
    reader = Client("api", "editor")
    grants.give(reader, grants.scope_named("shop"), READ)
    with pytest.raises(grants.NotGrantedError, match="No write access to 'shop'"):
        endings.close(reader, [endings.find(reader, task.id, grants.readable(reader))], "")
    with pytest.raises(CvError, match="Only the user"):
        consent.give(reader, reader, "shop", grants.WRITE, "1h")


def test_what_an_agent_adds_to_memory_by_a_command_is_only_a_suggestion(cv, shop, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    entry = cv.json("memory", "add", "decision", "Use tabs")
    assert (entry["by"], entry["status"]) == ("agent", "suggested")


def test_only_preferences_and_style_are_personal():
    with pytest.raises(CvError, match="Only a preference"):
        memory.add(Caller(), "", "decision", "Use tabs", personal=True)


def test_an_empty_choice_of_sessions_does_not_export_the_project(shop):
    store(("user", "Fix the cart"))
    with pytest.raises(CvError, match="nothing to export"):
        transfers.export(Caller(), Caller().open_index(None), Filter(), [])


def test_the_app_ends_working_backups_only_with_a_yes(tmp_path):
    first = backups.turn_on(Caller(), str(tmp_path / "first"), use_keyring=False).done.destination
    with pytest.raises(CvError, match="Stop those"):
        backup_routes.set_up(Call({"destination": str(tmp_path / "second")}))
    assert state.target().destination == first
