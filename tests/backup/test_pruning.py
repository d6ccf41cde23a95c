import os
import shutil
from pathlib import Path

import pytest

from backup import forget_requests, routine
from backup.layout import Snapshot
from backup.pruning import prune, retained
from backup.routine import back_up
from tests.backup.helpers import noise, put, tree
from tests.support import store
from vault import files, paths, times
from vault.errors import CvError
from vault.projects import registry


@pytest.fixture
def keep_one():
    files.write_atomically(paths.CONFIG(), "[backup]\nkeep_last=1\nkeep_daily=0\nkeep_weekly=0\nkeep_monthly=0\n")


def churn(count=3):
    for _ in range(count):
        put("p/changing.md", os.urandom(8).hex())
        outcome = back_up()
    return outcome.snapshot


def test_two_years_of_hourly_snapshots_thin_out():
    end = times.seconds("2027-06-16T12:00:00Z")
    moments = [times.iso(end - hours * 3600) for hours in reversed(range(2 * 365 * 24))]
    kept = sorted(retained([Snapshot(moment, "m", "k", moment, [], "", {}) for moment in moments]))
    assert kept[-24:] == moments[-24:]
    months = ["07-31", "08-31", "09-30", "10-31", "11-30", "12-31", "01-31", "02-28", "03-31", "04-30"]
    assert [moment[5:10] for moment in kept[:-24]] == [
        *months,
        *["05-30", "05-31", "06-06", "06-10", "06-11", "06-12", "06-13", "06-14"],
    ]


def test_only_what_nothing_needs_goes(disk, keep_one, move_to):
    move_to("desk")
    disk.join()
    churn()
    others = tree(disk.folder)
    move_to("home")
    put("p/steady.md", "in the first pack")
    newest = churn()
    before = tree(disk.folder)
    assert len(prune(dry_run=True).dropped) == 2
    assert tree(disk.folder) == before
    assert len(prune().dropped) == 2
    assert others.items() <= tree(disk.folder).items()
    assert len(disk.files("packs")) == 3 + 2
    assert disk.contents(newest) == tree()
    assert not disk.verify().problems


def test_a_backup_prunes_when_that_is_due(disk, keep_one, monkeypatch):
    churn()
    assert len(disk.ids()) == 3
    monkeypatch.setattr(routine, "PRUNE_SECONDS", 0)
    assert [churn(1)] == disk.ids()


@pytest.mark.parametrize("harm", ["emptied", "deleted", "truncated", "garbled", "emptied with the state", "and forgot"])
def test_the_last_good_copy_never_ages_out(disk, shop, keep_one, harm):
    path = Path(store(("user", noise(12_000)))[0].path)
    good, expected = back_up().snapshot, tree()
    content = path.read_bytes()
    if harm in ("truncated", "and forgot"):
        path.write_bytes(content[:-100])
    elif harm == "garbled":
        path.write_bytes(content[:6000] + bytes(100) + content[6100:])
    elif harm == "deleted":
        path.unlink()
    else:
        shutil.rmtree(paths.vaults())
    if harm == "emptied with the state":
        shutil.rmtree(paths.state("backup"))
    if harm == "and forgot":
        forget_requests.start_fresh_base()
    newest = churn()
    prune(forgotten=True)
    assert disk.ids() == [good, newest]
    assert disk.contents(good) == expected
    assert good in disk.restore(to="aside").notices[0]
    prune(drop=[good])
    assert disk.ids() == [newest]


def test_dropping_one_last_copy_neither_frees_another_nor_keeps_its_elders(disk, keep_one):
    copies = []
    for name in ("p/a.md", "p/b.md"):
        path = put(name, "precious")
        copies.append(churn())
        path.unlink()
    newest = churn()
    prune(drop=copies[1:])
    prune()
    assert disk.ids() == [copies[0], newest]


def test_a_move_is_no_loss(disk, shop, keep_one):
    session, _ = store(("user", "hello"))
    back_up()
    os.rename(session.path, registry.personal().file("sessions", os.path.basename(session.path)))
    assert not back_up().notices
    assert prune().kept == 1


def test_an_unreadable_snapshot_keeps_every_pack(disk, keep_one):
    churn()
    first, packs = disk.ids()[0], disk.files("packs")
    disk.files("snapshots")[0].write_bytes(b"")
    assert f"--drop {first}" in prune().notices[0]
    assert disk.files("packs") == packs
    prune(drop=[first])
    assert len(disk.files("packs")) == 2, "the newest, and the first for the settings in it"


def test_nothing_goes_while_the_newest_is_damaged(disk, keep_one):
    churn()
    packs = set(disk.files("packs"))
    newest = churn(1)
    with pytest.raises(CvError, match="newest good one"):
        prune(drop=[newest])
    (set(disk.files("packs")) - packs).pop().unlink()
    with pytest.raises(CvError, match="nothing was dropped"):
        prune()
    assert len(disk.files("snapshots")) == 4
