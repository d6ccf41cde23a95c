"""Plain `cv sync` between machines that share only a backup, and the service's schedule."""

import os

import pytest

from service.health import sync as part
from tests.backup.sync.helpers import texts
from tests.daemons import running
from tests.support import CV, files_holding, store, wait_for
from vault import paths
from vault.errors import CvError

pytestmark = pytest.mark.slow


@pytest.fixture
def shared(lock_keyring, at, cv, tmp_path):
    code = cv.json("backup", "init", tmp_path / "disk")["recovery_code"]
    at("box")
    cv("backup", "init", tmp_path / "disk", "--recovery-code", "-", input=code)
    at("laptop")
    return tmp_path / "disk"


def test_machines_that_are_never_on_together_stay_in_step(shared, at, cv):
    turns = [("user", "The login is papaya-77"), ("agent", "Noted.")]
    store(*turns)
    store(("user", "Personal"), name="chat", cwd=os.environ["HOME"])
    cv("config", "set", "brief.budget", "999")
    cv("sync")
    at("box")
    assert "backup (laptop): took" in cv("sync").stdout
    assert texts() == ["Noted.", "The login is papaya-77"]
    assert not os.path.exists(paths.CONFIG())
    assert " laptop " in (listed := cv("backup", "list").stdout)
    assert "box (this one)" in listed
    store(("user", "Is papaya-77 right?"), name="second")
    cv("search", "papaya")
    at("laptop")
    store(*turns, ("user", "Go on"))
    cv("forget", "--text", "papaya-77", "--yes")
    for name in ("laptop", "box", "laptop"):
        at(name)
        cv("sync")
    expected = ["Go on", "Is [forgotten] right?", "Noted.", "Personal", "The login is [forgotten]"]
    assert (texts(), files_holding("papaya")) == (expected, [])
    at("box")
    assert "Personal" not in texts()
    cv("sync", "--personal")
    assert (texts(), files_holding("papaya")) == (expected, [])


def test_a_damaged_snapshot_is_named_and_nothing_is_taken(shared, at, cv):
    store(("user", "Hello"))
    cv("sync")
    [pack] = shared.glob("machines/*/packs/*")
    pack.write_bytes(pack.read_bytes()[:200])
    at("box")
    assert "is damaged, and nothing was taken" in cv("sync", status=1).stderr
    assert texts() == []


def test_the_service_syncs_once_asked_and_says_when_the_keyring_is_locked(shared, at, cv, lock_keyring, monkeypatch):
    store(("user", "By the backup"))
    cv("sync")
    at("box")
    cv("sync", "desk")
    assert list(part.jobs()) == []
    at("desk")
    store(("user", "By ssh"), name="second")
    at("box")
    cv("config", "set", "sync.every_minutes", "15")
    with running(CV, "service", "run"):
        wait_for(lambda: os.path.exists(paths.JOBS("sync.json")), 120)
    assert texts() == ["By ssh", "By the backup"]

    at("laptop")
    store(("user", "While locked"), name="third")
    cv("backup", "now")
    at("box")
    lock_keyring()
    told = []
    monkeypatch.setattr(part.notifications, "notify", lambda *words: told.append(words))
    [job] = part.jobs()
    for _ in range(2):
        with pytest.raises(CvError, match="keyring is locked"):
            job.run()
    assert len(told) == 1
    assert "The keyring is locked" in cv("status").stdout
