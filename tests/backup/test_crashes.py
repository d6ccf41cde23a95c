import itertools
import os
import random
import signal
import sys
import threading
import traceback
from pathlib import Path

import pytest

from backup import forget_requests
from backup.pruning import prune
from backup.routine import back_up
from tests.backup.helpers import noise, put, tree
from tests.support import in_own_mounts
from vault import files, paths

pytestmark = pytest.mark.slow

FILE_CALLS = {"open", "write", "flush", "fsync", "replace", "unlink", "mkdir"}
KEPT = 3


def killed_at(step, work):
    """Run `work` in a child that gets SIGKILL just before or after its nth file call. False if it finishes first."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return bool(status)
    steps = itertools.count()

    def watch(_, event, function):
        if event in ("c_call", "c_return") and function.__name__ in FILE_CALLS and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        threading.setprofile(watch)
        sys.setprofile(watch)
        work()
        os._exit(0)
    finally:
        traceback.print_exc()
        os._exit(1)


def test_kill_9_at_100_random_points(disk, small_packs):
    rules = f"[backup]\nkeep_last={KEPT}\nkeep_daily=0\nkeep_weekly=0\nkeep_monthly=0\n"
    files.write_atomically(paths.CONFIG(), rules)
    chance, expected, kills = random.Random(9), {}, 100

    def change():
        name = f"p/sessions/{chance.randrange(4)}.md"
        put(name, tree().get(name, b"") + noise(chance.choice([200, 9000]), chance.random()).encode())
        if chance.random() < 0.3:
            forget_requests.start_fresh_base()

    def check(earlier):
        present = disk.ids()
        assert set(earlier) <= set(present)
        for snapshot in present:
            assert disk.contents(snapshot) == expected.setdefault(snapshot, tree())

    def succeed(times):
        for _ in range(times):
            change()
            expected[back_up().snapshot] = tree()

    succeed(KEPT)
    while kills:
        work, steps = (back_up, 130) if kills % 2 else (prune, 50)
        if work is back_up:
            change()
        earlier = disk.ids()
        kills -= killed_at(chance.randrange(steps), work)
        check(earlier if work is back_up else earlier[-KEPT:])
        succeed(2)
        if work is prune:
            assert prune().kept == KEPT
    prune()
    check([])
    verified = disk.verify()
    assert not verified.problems
    assert len(tree(disk.folder)) == verified.packs + KEPT + 2, "what the kills left is cleared away"


def test_a_full_destination(home, tmp_path):
    put("p/a.md", noise(100_000))
    first = tree()
    Path("big.md").write_text(noise(12_000_000, 1))
    script = f"""
        mkdir disk; mount -t tmpfs -o size=5m tmpfs disk
        cv backup init disk --json | cut -d'"' -f10 > code
        cv backup now; du -sk disk > before
        cp big.md {paths.vaults("p")}
        if cv backup now 2> error; then exit 1; fi
        du -sk disk | cmp - before
        cv backup restore --to first --recovery-code - < code
        mount -o remount,size=20m -t tmpfs tmpfs disk
        cv backup now
        cv backup verify --recovery-code - < code
        cv backup restore --to second --recovery-code - < code
    """
    result = in_own_mounts(f"set -e; {script}")
    assert result.returncode == 0, result.stderr
    assert "No space left" in Path("error").read_text()
    assert tree("first/vaults") == first
    assert tree("second/vaults") == tree()
