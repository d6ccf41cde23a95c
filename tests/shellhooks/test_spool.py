import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shellhooks import spool
from tests.support import START, files_holding, wait_for
from vault import files, ids, paths
from vault.errors import CvError
from vault.store import exclusions

DRAIN = [sys.executable, "-c", "from shellhooks import spool; spool.BATCH = 20; spool.drain()"]


def leave(command, start=START, ending=spool.END):
    path = Path(files.make_folder(paths.SPOOL()), ids.random_id())
    path.write_bytes(f"0\0{start}.0\0\0{os.getcwd()}\0{command}".encode() + ending)
    return path


def commands(cv):
    return [event["command"] for session in cv.json("list") for event in cv.json("show", session["id"])["events"]]


@settings(max_examples=50)
@given(st.text())
def test_a_record_holds_any_command(command):
    event = spool._parse(f"7\0\0001500\0/a b\0{command}".encode() + spool.END, "id", START)
    assert event.data == {"command": command, "exit_code": 7, "by": "user", "cwd": "/a b", "duration": 1.5}


def test_a_look_up_stores_what_waits_and_masks_it(shop, cv):
    token = "ghp_" + "a1" * 18
    leave(f"deploy --token {token}")
    [command] = commands(cv)
    assert command.startswith("deploy --token ")
    assert not files_holding(token)


def test_commands_of_one_millisecond_keep_their_order_across_both_spools(shop, cv):
    spare = Path(files.make_folder(paths.SPARE_SPOOL()))
    try:
        for count, folder in enumerate([Path(paths.SPOOL()), spare] * 2):
            shutil.move(leave(f"echo {count}"), folder / f"shell-100000{count}")
        assert commands(cv) == ["echo 0", "echo 1", "echo 2", "echo 3"]
    finally:
        shutil.rmtree(spare)


def test_an_unfinished_record_waits_and_stops_no_other(shop, cv):
    unfinished, abandoned = leave("echo pap", ending=b""), leave("echo lost", ending=b"")
    os.utime(abandoned, (time.time() - 7200,) * 2)
    leave("echo whole", START + 1)
    assert commands(cv) == ["echo whole"]
    with unfinished.open("ab") as file:
        file.write(b"aya" + spool.END)
    assert sorted(commands(cv)) == ["echo papaya", "echo whole"]
    assert not os.listdir(paths.SPOOL())


def test_a_command_from_a_pause_is_dropped(shop):
    exclusions.set_paused(True)
    leave("echo paused-words", int(time.time()) + 1)
    assert spool.drain() == 0
    assert not files_holding("paused-words")


def test_records_wait_while_they_cannot_be_stored(shop, cv):
    leave("echo patient")
    files.write_atomically(pauses := paths.vaults("personal", "pauses.json"), "[{")
    with pytest.raises(CvError, match="damaged"):
        spool.drain()
    os.remove(pauses)
    assert commands(cv) == ["echo patient"]


def test_drainers_that_race_and_are_killed_store_each_once(shop, cv):
    expected = [f"echo {number}" for number in range(600)]
    for number, command in enumerate(expected):
        leave(command, START + number)
    for left in (560, 450, 300):
        drainers = [subprocess.Popen(DRAIN) for _ in range(3)]
        wait_for(lambda left=left: len(os.listdir(paths.SPOOL())) < left)
        for drainer in drainers:
            drainer.kill()
            assert drainer.wait() in (0, -signal.SIGKILL)
    assert sorted(commands(cv)) == sorted(expected)
