"""The real service, a real gnome-keyring and the real rclone."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from backup import destination, packer, routine, state
from service.health import backup as part
from service.system import service_process
from tests.backup.helpers import put, tree
from tests.daemons import running
from tests.support import CV, store, wait_for
from vault import files, paths
from vault.errors import CvError

pytestmark = pytest.mark.slow


def scheduled_run():
    """Start the service as if it had slept past a backup, and wait for the outcome."""
    shutil.rmtree(paths.state("jobs"), ignore_errors=True)
    with running(CV, "service", "run"):
        wait_for(lambda: os.path.exists(paths.state("jobs", "backup.json")), 120)
    return state.load("status")


@pytest.mark.parametrize("through_rclone", [False, True])
def test_from_the_schedule_to_an_empty_home(cv, shop, lock_keyring, move_to, tmp_path, request, through_rclone):
    address = tmp_path / "disk"
    if through_rclone:
        request.getfixturevalue("remote")
        address = "server:my backups"
    store(("user", "first"))
    made = cv.json("backup", "init", address)
    assert made["keyring"]
    first = scheduled_run()["snapshot"]
    assert cv.json("backup", "verify")["good"] == [first]

    lock_keyring()
    store(("user", "first"), ("agent", "while locked"))
    second = scheduled_run()["snapshot"]
    assert cv.json("status")["backup"][0]["snapshot"] == second != first
    assert cv.json("backup", "prune", "--drop", first, "--yes")["dropped"] == [first]
    assert "locked" in cv("backup", "verify", status=1).stderr

    expected = tree()
    move_to("laptop")
    cv("backup", "restore", "--from", address, "--recovery-code", "-", input=made["recovery_code"])
    assert tree() == expected


def test_init_turns_on_the_schedule_of_a_running_service(cv, shop):
    store(("user", "first"))
    with running(CV, "service", "run"):
        wait_for(service_process.running_pid)
        wait_for(lambda: files.names_in(paths.state("jobs")))
        assert "The service backs up every hour when" in cv("backup", "init", "../disk").stderr
        wait_for(lambda: state.load("status").get("succeeded"), 40)


def test_damage_and_a_wrong_name_through_rclone(cv, remote, tmp_path):
    put("p/a.md", "text")
    code = cv.json("backup", "init", "server:")["recovery_code"]
    cv("backup", "now")
    [pack] = tmp_path.glob("served/machines/*/packs/*")
    subprocess.run(["rclone", "deletefile", f"server:{pack.relative_to(tmp_path / 'served')}"], check=True)
    assert "is missing" in cv("backup", "verify", "--recovery-code", "-", input=code, status=1).stderr
    assert cv.json("backup", "now")["full"]
    assert "rclone config" in cv("backup", "list", "--from", "unknown:place", status=1).stderr


def test_one_rclone_process_carries_many_packs(cv, remote, small_packs, tmp_path, monkeypatch):
    for number in range(30):
        put(f"p/{number}.md", os.urandom(8000).hex())
    code = cv.json("backup", "init", "server:")["recovery_code"]
    monkeypatch.setattr(packer, "PACKS_IN_OUTBOX", 16)
    run, commands = subprocess.run, []
    monkeypatch.setattr(subprocess, "run", lambda command, **given: commands.append(command) or run(command, **given))
    made = routine.back_up()
    assert len(list(tmp_path.glob("served/machines/*/packs/*"))) > 20
    assert sum("move" in command for command in commands) == 2
    assert len(commands) < 20
    assert not list(Path(paths.state("backup")).rglob("packs"))
    assert cv.json("backup", "verify", "--recovery-code", "-", input=code)["good"] == [made.snapshot]


def test_a_pack_that_a_remote_spoils_fails_the_backup(cv, remote, tmp_path, monkeypatch):
    put("p/a.md", "text")
    cv("backup", "init", "server:")
    nearby = destination.Remote.nearby

    def spoil_first(self, names):
        [pack] = tmp_path.glob("served/machines/*/packs/*")
        pack.write_bytes(pack.read_bytes()[::-1])
        return nearby(self, names)

    monkeypatch.setattr(destination.Remote, "nearby", spoil_first)
    with pytest.raises(CvError, match="did not give back"):
        routine.back_up()
    assert not [*tmp_path.glob("served/machines/*/packs/*"), *tmp_path.glob("served/machines/*/snapshots/*")]


@pytest.mark.linux
def test_repeated_failure_is_shown_and_notified_once(disk, cv, home, monkeypatch):
    program = home / "bin/notify-send"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\necho "$@" >> "{home}/notified"\n')
    program.chmod(0o700)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    [job] = part.jobs()
    assert job.every == 3600
    job.run()
    unplugged = disk.folder.rename(home / "unplugged")
    for failures in range(1, 6):
        with pytest.raises(CvError):
            job.run()
        assert files.read_text(str(home / "notified")).count("failing") == (failures >= 3)
    assert "last good" in (shown := cv("status").stdout)
    assert "5 failed runs in a row" in shown
    assert [check.state for check in part.checks()] == ["failed"]
    unplugged.rename(disk.folder)
    job.run()
    assert [check.state for check in part.checks()] == ["ok"]
    Path(paths.CONFIG()).write_text("[backup]\nevery_minutes = 0\n")
    assert not list(part.jobs())
