import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from backup import new_snapshot, state
from backup.routine import back_up
from tests.backup.helpers import noise, put, tree
from tests.support import REPOSITORY, files_holding, git, store
from vault import files, ids, paths
from vault.errors import CvError
from vault.projects import registry
from vault.store import exclusions, links, session_file

TURNS = [("user", "add a discount"), ("agent", "done, in cart.py"), ("user", "now the marmalade tax")]


def texts(session):
    return [event.text for event in session_file.read(session_file.locate(session))[1]]


def test_an_empty_home_gets_everything_back(disk, shop, cv, move_to):
    store(*TURNS)
    store(("user", "personal"), name="second", cwd=str(Path.home()))
    project = registry.register(str(shop))
    links.add_link(project, "a", "b", "related")
    put(f"{project.id}/memory.md", "# Memory\r\n\r\nMine.\r\n")
    put(f"{project.id}/exports/prepared-context.md", "a brief")
    exclusions.add_forgotten(["gone"])
    exclusions.set_paused(True)
    exclusions.set_paused(False)
    files.write_atomically(paths.CONFIG(), config := "# mine\n[brief]\nbudget = 900\n")
    cv("backup", "now")
    expected, machine = tree(), ids.machine_id()

    laptop = move_to("laptop")
    cv("backup", "restore", *disk.flags, input=disk.code)
    assert tree() == expected
    assert Path(paths.CONFIG()).read_text() == config
    assert ids.machine_id() != machine
    assert state.target() is None
    assert {path.stat().st_mode & 0o777 for path in Path(paths.vaults()).rglob("*")} == {0o600, 0o700}
    git(laptop, "clone", shop, "checkout")
    assert [event["text"] for event in cv.json("search", "marmalade", cwd=laptop / "checkout")] == [TURNS[2][1]]
    assert disk.restore().files == 0
    assert tree() == expected


def test_a_project_that_began_as_a_copy_stays_apart(disk, shop, cv, move_to):
    store(*TURNS)
    git(
        copy := shutil.copytree(shop, shop.with_name("globex")),
        "remote",
        "add",
        "origin",
        "git@example.org:globex/store",
    )
    store(("user", "another client"), name="second", cwd=str(copy))
    back_up()
    move_to("laptop")
    cv("backup", "restore", *disk.flags, input=disk.code)
    assert sorted(project["name"] for project in cv.json("projects") if project["sessions"]) == ["globex", "shop"]


def test_newer_local_data_stays(disk, shop):
    session, _ = store(*TURNS[:2])
    project = registry.register(str(shop))
    put(f"{project.id}/memory.md", "Old.\n")
    files.write_atomically(paths.CONFIG(), "[brief]\nbudget = 900\n")
    back_up()
    store(*TURNS)
    Path(session.path).write_text(Path(session.path).read_text().replace("done, in", "edited, in"))
    put(f"{project.id}/memory.md", "Old.\n\nNew.\n")
    files.write_atomically(paths.CONFIG(), "[brief]\nbudget = 700\n")
    expected = tree()
    assert "config.restored.toml" in disk.restore().notices[0]
    assert tree() == expected
    assert "700" in Path(paths.CONFIG()).read_text()


@pytest.mark.parametrize("keep", [0, 30, -9])
def test_a_session_cut_short_is_made_whole(disk, shop, keep):
    session, _ = store(*TURNS)
    back_up()
    expected, path = tree(), Path(session.path)
    path.write_bytes(path.read_bytes()[:keep])
    assert disk.restore().files == 1
    assert tree() == expected


def test_damaged_lists_give_way_to_the_backups(disk, shop):
    store(*TURNS)
    links.add_link(registry.register(str(shop)), "a", "b", "related")
    exclusions.set_paused(True)
    exclusions.set_paused(False)
    back_up()
    expected = tree()
    broken = [name for name in expected if name.endswith(".json")]
    for name in broken:
        put(name, "{half")
    disk.restore()
    assert tree() == expected | {f"{name}.damaged": b"{half" for name in broken}


def test_two_machines_are_united(disk, shop, move_to):
    session, _ = store(*TURNS[:2])
    links.add_link(registry.register(str(shop)), "a", "b", "related")
    back_up()
    desk = move_to("desk")
    disk.restore()
    disk.join()
    git(desk, "clone", shop, "shop")
    store(*TURNS)
    other, _ = store(("user", "from the desk"), name="second", cwd=str(desk / "shop"))
    links.add_link(registry.register(str(desk / "shop")), "b", "c", "related")
    back_up()

    move_to("laptop")
    assert len(disk.restore().snapshots) == 2
    assert texts(session) == [text for _, text in TURNS]
    assert texts(other) == ["from the desk"]
    assert len(links.read_links(registry.named("shop"))) == 2
    disk.restore(to="both")
    assert len(list(Path("both").glob("*/vaults"))) == 2


def test_a_vault_made_before_the_restore_takes_in_its_repository(disk, shop, move_to):
    old, _ = store(*TURNS)
    back_up()
    laptop = move_to("laptop")
    git(laptop, "clone", shop, "renamed")
    new, _ = store(("user", "early"), name="second", cwd=str(laptop / "renamed"))
    disk.restore()
    assert registry.vault_of(session_file.locate(old)) == registry.vault_of(new.path)


@pytest.mark.parametrize("whole_vault", [False, True])
def test_a_moved_session_is_not_doubled(disk, shop, whole_vault):
    session, _ = store(*TURNS)
    back_up()
    moved = Path(registry.personal().file("sessions", os.path.basename(session.path)))
    os.rename(session.path, moved)
    if whole_vault:
        shutil.rmtree(registry.vault_of(session.path))
    disk.restore()
    assert list(Path(paths.vaults()).rglob("*.md")) == [moved]


@pytest.mark.parametrize("what", ["session", "event", "text", "project"])
def test_what_was_forgotten_stays_out(disk, shop, cv, move_to, tmp_path, what):
    session, events = store(*TURNS, title="Marmalade" if what == "text" else "Tax")
    cv("memory")
    put(f"{registry.register(str(shop)).id}/exports/prepared-context.md", "marmalade")
    old = back_up().snapshot
    arguments = {
        "session": [session.id],
        "event": [events[2].id],
        "text": ["--text", "marmalade"],
        "project": ["--project", "shop"],
    }
    result = cv("forget", *arguments[what], "--yes")
    assert "cv backup prune --forgotten" in result.stdout + result.stderr
    disk.restore()
    disk.restore(to=str(tmp_path / "aside"))
    assert not files_holding("marmalade") + files_holding("marmalade", tmp_path / "aside")
    assert back_up().full

    move_to("laptop")
    disk.restore(snapshot=old)
    assert not files_holding("marmalade")
    assert bool(files_holding("add a discount")) == (what in ("event", "text"))

    move_to("home")
    assert "add --yes" in cv("backup", "prune", "--forgotten", status=2).stderr
    cv("backup", "prune", "--forgotten", "--yes")
    assert old not in disk.ids()
    assert len(disk.files("packs")) == 1


def test_what_another_machine_forgot_stays_out(disk, shop, move_to):
    session, _ = store(*TURNS)
    back_up()
    move_to("desk")
    disk.join()
    exclusions.add_forgotten([session.id])
    back_up()
    move_to("laptop")
    disk.restore(project="shop")
    assert not files_holding("marmalade")
    assert session.id in exclusions.forgotten_ids()


def test_neither_a_pause_nor_bad_settings_break_the_new_machine(disk, shop, cv, move_to):
    store(*TURNS)
    exclusions.set_paused(True)
    files.write_atomically(paths.CONFIG(), "[from_the_future]\nsetting = 1\n")
    back_up()
    move_to("laptop")
    assert len(disk.restore().notices) == 2
    assert len(exclusions.pauses()) == 1
    assert "from_the_future" in Path(paths.CONFIG()).with_name("config.restored.toml").read_text()
    cv("log", "note", "capture works")
    assert files_holding("capture works", paths.vaults())


def test_restored_settings_go_into_the_empty_file_that_a_link_leads_to(disk, move_to):
    files.write_atomically(paths.CONFIG(), settings := "[backup]\nkeep_last = 7\n")
    back_up()
    dotfile = move_to("laptop") / "cv.toml"
    dotfile.touch()
    files.make_folder(paths.config())
    os.symlink(dotfile, paths.CONFIG())
    disk.restore()
    assert os.path.islink(paths.CONFIG())
    assert dotfile.read_text() == settings


def test_one_project(disk, shop, move_to):
    store(*TURNS)
    store(("user", "private"), name="second", cwd=str(Path.home()))
    back_up()
    move_to("laptop")
    with pytest.raises(CvError, match=r"no project 'shoe'.*personal, shop"):
        disk.restore(project="shoe")
    disk.restore(project="SHOP")
    assert files_holding("marmalade")
    assert not files_holding("private")


def test_a_folder_in_use_is_refused(disk, shop):
    store(*TURNS)
    back_up()
    with pytest.raises(CvError, match="not empty"):
        disk.restore(to=str(shop))


@pytest.mark.parametrize(
    "name", ["vaults/../../outside", "state/machine-id", "backup.json", "vaults//a", "vaults/a/.."]
)
def test_a_name_outside_the_vaults_is_refused(disk, tmp_path, monkeypatch, name):
    put("p/a.md", "text")
    commit = new_snapshot._commit

    def commit_misnamed(place, machine, key, catalogue, earlier):
        catalogue["files"][name] = catalogue["files"]["vaults/p/a.md"]
        commit(place, machine, key, catalogue, earlier)

    monkeypatch.setattr(new_snapshot, "_commit", commit_misnamed)
    back_up()
    before = tree(tmp_path)
    with pytest.raises(CvError, match="outside the vaults"):
        disk.restore()
    assert tree(tmp_path) == before


def test_the_script_in_the_docs_restores(disk, shop, small_packs, tmp_path):
    turns = [("agent", noise(9000, n)) for n in range(6)]
    for count in (4, 6):
        store(*turns[:count])
        back_up()
    script = re.search(r"```python\n(.*?)```", (REPOSITORY / "docs/reference/backup-format.md").read_text(), re.DOTALL)[
        1
    ]
    command = [sys.executable, "-I", "-c", script, disk.files("snapshots")[-1], tmp_path / "restored"]
    subprocess.run(command, input=disk.code.lower(), text=True, check=True)
    assert tree(tmp_path / "restored/vaults") == tree()
