import os
import shutil
import signal
import time
from contextlib import closing
from pathlib import Path

import pytest

from service.web.change_feed import Watcher
from tests.support import store, wait_for
from vault import paths, service_link
from vault.index import freshness
from vault.index.database import open_index
from vault.index.filters import Filter
from vault.projects import registry

pytestmark = [pytest.mark.linux, pytest.mark.slow]


@pytest.fixture
def patient(monkeypatch):
    """On a busy machine most answers would come too late, and a wrong one would pass unseen."""
    monkeypatch.setattr(service_link, "PATIENCE_SECONDS", 5)


def token():
    return wait_for(lambda: service_link.vault_tokens().get(registry.find(os.getcwd()).id))


def texts():
    with closing(open_index()) as index:
        return [event.text for event in index.events(Filter())]


def test_a_look_up_skips_the_scan_while_nothing_changes(shop, service, patient, monkeypatch):
    store(("user", "papaya"))
    service.start()
    scans, scan = [], freshness.scan
    monkeypatch.setattr(freshness, "scan", lambda project: scans.append(project) or scan(project))

    def answered_without_a_scan():
        scans.clear()
        return texts() == ["papaya"] and not scans

    wait_for(answered_without_a_scan)


def test_the_app_waits_for_a_service_that_a_command_would_give_up_on(shop, service, patient, monkeypatch):
    store(("user", "papaya"))
    service.start()
    services_own = token().partition("-")[0]
    monkeypatch.setattr(service_link, "PATIENCE_SECONDS", 0)
    assert wait_for(Watcher()._vault_tokens).startswith(services_own)


def test_every_kind_of_change_shows_at_once(home, shop, service, patient):
    session, _ = store(("user", "word000"))
    path, spare = Path(session.path), home / "spare.md"
    service.start()

    def in_place(text):
        with path.open("r+") as file:
            file.write(text)

    def by_rename(text, beside):
        beside.write_text(text)
        beside.replace(path)

    def in_a_new_folder(text):
        shutil.rmtree(path.parent)
        path.parent.mkdir()
        path.write_text(text)

    edits = [in_place, path.write_text, lambda text: by_rename(text, spare), in_a_new_folder]
    edits.append(lambda text: by_rename(text, path.with_name(".swap")))
    for number in range(1, 200):
        before = token()
        edits[number % len(edits)](path.read_text().replace(f"word{number - 1:03}", f"word{number:03}"))
        assert before not in service_link.vault_tokens().values()
        assert texts() == [f"word{number:03}"]
    path.rename(spare)
    assert texts() == []


def test_changes_in_a_subfolder_and_to_the_forgotten_list_show_at_once(home, shop, service, patient):
    session, events = store(("user", "papaya"))
    service.start()
    token()
    os.renames(session.path, filed := Path(session.path).parent / "archive/2027/old.md")
    for old, new in (("papaya", "mango"), ("mango", "lychee")):
        assert texts() == [old]
        token()
        filed.write_text(filed.read_text().replace(old, new))
    assert texts() == ["lychee"]
    Path(registry.personal().file("forgotten.txt")).write_text(events[0].id)
    assert texts() == []


def test_a_brief_or_a_read_changes_no_token(cv, shop, service, patient):
    session, _ = store(("user", "papaya"))
    service.start()
    before = token()
    Path(session.path).read_text()
    cv("prepare")
    assert token() == before


@pytest.mark.parametrize("depth", [0, 1, 2], ids=["file", "sessions", "vault"])
@pytest.mark.parametrize("before_start", [True, False])
def test_an_edit_behind_a_link_shows(home, shop, service, patient, depth, before_start):
    session, _ = store(("user", "papaya"))
    linked = [Path(session.path), *Path(session.path).parents][depth]
    if not before_start:
        service.start()
    linked.rename(home / "elsewhere")
    linked.symlink_to(home / "elsewhere")
    if before_start:
        service.start()
    time.sleep(0.7)  # watchdog waits half a second for the other end of a move
    assert texts() == texts() == ["papaya"]
    real = Path(session.path).resolve()
    real.write_text(real.read_text().replace("papaya", "quince"))
    assert texts() == ["quince"]


def test_vaults_put_in_the_place_of_the_watched_ones_are_scanned(home, shop, service, patient):
    session, _ = store(("user", "papaya"))
    service.start()
    token()
    assert texts() == ["papaya"]
    os.rename(paths.vaults(), home / "old")
    shutil.copytree(home / "old", paths.vaults())
    Path(session.path).write_text(Path(session.path).read_text().replace("papaya", "quince"))
    assert texts() == ["quince"]
    service.tick()
    token()


def test_a_change_lost_in_an_overflow_shows(shop, service, patient):
    session, _ = store(("user", "papaya"))
    service.start()
    before = token()
    service.process.send_signal(signal.SIGSTOP)
    noise = [Path(paths.vaults(f".noise-{n}")) for n in range(2)]
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 100):
        noise[number % 2].touch()
    Path(session.path).write_text(Path(session.path).read_text().replace("papaya", "quince"))
    service.process.send_signal(signal.SIGCONT)
    assert token() != before


@pytest.mark.parametrize("number", [signal.SIGSTOP, signal.SIGKILL])
def test_a_suspended_or_killed_service_vouches_for_nothing(shop, service, number):
    store(("user", "papaya"))
    service.start()
    token()
    service.process.send_signal(number)
    os.waitid(os.P_PID, service.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    assert not any(service_link.vault_tokens() for _ in range(150))  # more than its backlog holds
    store(("user", "quince"), name="second")
    assert sorted(texts()) == ["papaya", "quince"]


def test_a_long_data_path_works(home, shop, service, monkeypatch):
    monkeypatch.setenv("CV_HOME", str(home / ("long name " * 15)))
    store(("user", "papaya"))
    service.start()
    assert token()
    assert os.stat(paths.SERVICE_SOCKET()).st_mode & 0o077 == 0
