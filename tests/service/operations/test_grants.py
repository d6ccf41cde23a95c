import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pexpect
import pytest

from service.operations import grants
from service.operations.grants import PERSONAL_MEMORY, READ, WRITE, Client
from tests.support import CV, files_holding
from vault import paths, times
from vault.edit import project_changes
from vault.errors import CvError
from vault.projects import registry

CODEX = Client("mcp", "codex")


@pytest.fixture
def bank(home):
    (home / "bank").mkdir()
    return registry.register(str(home / "bank"))


def at_terminal(*arguments, answer="y", **variables):
    child = pexpect.spawn(CV, ["grants", *arguments], env=os.environ | variables, encoding="utf-8", timeout=60)
    shown = ""
    if child.expect([r"\[y/N\]", pexpect.EOF]) == 0:
        shown = child.before
        child.sendline(answer)
        child.expect(pexpect.EOF)
    child.close()
    return shown + child.before


def test_the_user_approves_at_a_terminal(cv, bank):
    asked = grants.request(CODEX, "BANK", READ, "To compare\x1b[2J\nrates")
    assert "asks to read" in cv("status").stdout
    assert "Nothing was granted" in at_terminal("approve", asked.id, answer="")
    assert not grants.allows(CODEX, bank.id, READ)
    shown = at_terminal("approve", asked.id, "--for", "8 Hours")
    assert "Let mcp:codex read the project bank" in shown
    assert "\x1b[2J" not in shown
    assert grants.allows(CODEX, bank.id, READ)
    assert not grants.allows(CODEX, bank.id, WRITE)
    assert not grants.allows(Client("api", "codex"), bank.id, READ)
    (granted,) = cv.json("grants")
    assert times.seconds(granted["expires"]) - times.seconds(granted["time"]) == pytest.approx(8 * 3600, abs=5)
    assert "may read the project bank" in cv("status").stdout


def test_nobody_else_can(cv, bank):
    asked = grants.request(CODEX, "bank", READ)
    for arguments in (("approve", asked.id), ("give", "codex", "bank")):
        assert "Only the user" in cv("grants", *arguments, input="y\n", status=1).stderr
        cv("grants", *arguments, "--yes", status=2)
        for variable in ("CLAUDECODE", "CODEX_THREAD_ID"):  # an agent's tool call that has a terminal
            assert "Only the user" in at_terminal(*arguments, **{variable: "1"})
    assert not grants.allows(CODEX, bank.id, READ)


def test_giving_and_revoking(cv, bank):
    at_terminal("give", "Codex", "personal", "memory", "--for", "always")
    at_terminal("give", "codex", "bank", "--write")
    assert [(g["scope"], g["access"], bool(g["expires"])) for g in cv.json("grants")] == [
        (PERSONAL_MEMORY, READ, False),
        (bank.id, WRITE, True),
    ]
    assert grants.readable(CODEX) == []
    assert len(cv.json("grants", "revoke", "codex")) == 2
    assert "No grant" in cv("grants", "revoke", "codex", status=1).stderr
    assert "No project is called" in at_terminal("give", "codex", "tank")
    assert "not a length of time" in cv("grants", "give", "codex", "bank", "--for", "soon", status=2).stderr


def test_a_denial_stands_and_requests_are_limited(cv, bank):
    asked = grants.request(CODEX, "bank", READ)
    assert grants.request(CODEX, "Bank", READ).id == asked.id
    cv("grants", "deny", asked.id)
    assert grants.request(CODEX, "bank", READ).state == grants.DENIED
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: grants.request(CODEX, f"project-{n}", READ), range(grants.MOST_REQUESTS - 1)))
    with pytest.raises(CvError, match="requests already"):
        grants.request(CODEX, "one more", READ)


def test_a_reason_is_masked(bank):
    token = "ghp_" + "a1" * 18
    grants.request(CODEX, "bank", READ, f"To use {token}")
    assert files_holding("To use")
    assert not files_holding(token)


def test_a_grant_survives_a_rename_and_does_not_widen_by_a_merge(shop, bank):
    grants.give(CODEX, bank.id, READ)
    project_changes.rename(bank, "ledger")
    assert grants.require(CODEX, "ledger", READ).id == bank.id
    project_changes.merge(bank, registry.register(str(shop)))
    assert not grants.has(CODEX, "shop", READ)


def test_a_repository_cannot_name_the_personal_vault_as_its_own(shop):
    registry.personal()
    (shop / ".git/contextvault-project").write_text("personal\n")
    assert grants.readable(Client("mcp", "codex", str(shop))) == []


@pytest.mark.parametrize("content", ["[{", "{}", "[1]", '[{"client": "mcp:codex"}]'])
def test_a_damaged_file_grants_nothing(cv, shop, bank, content):
    own = registry.register(str(shop))
    grants.give(CODEX, bank.id, READ)
    Path(paths.GRANTS()).write_text(content)
    assert [project.id for project in grants.readable(Client("mcp", "codex", str(shop)))] == [own.id]
    assert "grants nothing" in cv("doctor", status=1).stdout


def test_a_field_that_is_not_text_is_reported_as_damage(cv, shop):
    grants.request(CODEX, "blog", READ)
    path = Path(paths.GRANTS())
    path.write_text(path.read_text().replace('"pending"', "null"))
    assert f"{path} is damaged (a field is not text)" in cv("grants", status=1).stderr
