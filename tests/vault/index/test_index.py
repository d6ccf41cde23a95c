import json
import os
import random
import shutil
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import CV, START, files_holding, in_own_mounts, store
from vault import files, paths, times
from vault.events import Event
from vault.index import batch, file_slices, freshness, maintenance, shards, snapshot, storage
from vault.index.database import open_index
from vault.index.filters import Filter
from vault.projects import registry
from vault.search import candidates
from vault.search.keyword import search
from vault.search.retrieval import retrieve
from vault.store import exclusions, session_file


def found(query):
    return [hit.event.text for hit in search(open_index(), query, Filter())]


def index_path():
    return Path(storage.folder(storage.current(), storage.FILE_NAME))


def note(text, number=1):
    return Event(f"later{number}", "note", times.iso(START + 500 + number), text)


@pytest.fixture
def parsed(monkeypatch):
    """The text of each event that is parsed from now on."""
    texts, parse = [], session_file.parse

    def recording(content, path, *rest):
        texts.append(Path(path).name)
        session, events = parse(content, path, *rest)
        texts.extend(event.text for event in events)
        return session, events

    monkeypatch.setattr(session_file, "parse", recording)
    return texts


def test_an_append_indexes_only_the_new_events(shop, parsed):
    session, _ = store(("user", "first words"))
    open_index()
    store(note("second words"))
    parsed.clear()
    assert found("words") == ["second words", "first words"]
    assert parsed == [Path(session.path).name, "second words"]
    (listed,) = open_index().sessions(Filter())
    assert (listed.event_count, listed.ended_at) == (2, note("").time)


@pytest.mark.parametrize("by_hand", ["", "\n## Decision\nword by hand\n", "\n## Not a heading\n"])
def test_a_long_file_read_in_slices_gives_the_same_events(shop, monkeypatch, parsed, by_hand):
    monkeypatch.setattr(file_slices, "SLICE_BYTES", 700)
    monkeypatch.setattr(batch, "BATCH_BYTES", 3000)
    session, _ = store(*[("user", f"word {n} " * (300 if n == 9 else 3)) for n in range(40)])
    path = Path(session.path)
    path.write_text(path.read_text() + by_hand)
    store(note("last word"))
    for _ in range(2):
        index = open_index()
        (listed,) = index.sessions(Filter())
        whole, events = session_file.read(session.path)
        assert repr(index.session_events(listed)) == repr(events)
        assert (listed.event_count, listed.ended_at) == (whole.event_count, whole.ended_at)
        assert len(found("word")) == len(events)
        path.write_text(path.read_text().replace("word 3 ", "word three "))
    assert parsed.count(path.name) > 10


def test_changes_by_hand_show_in_the_next_answer(shop):
    path = Path(store(("user", "hello"), ("agent", "use redis"))[0].path)
    assert found("redis") == ["use redis"]
    before = path.stat()
    time.sleep(0.02)
    path.write_text(path.read_text().replace("redis", "kafka"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (found("redis"), found("kafka")) == ([], ["use kafka"])
    path.write_text(path.read_text() + "and nats\n\n## Decision\nno broker\n")
    assert (found("nats"), found("broker")) == (["use kafka\nand nats"], ["no broker"])
    path.with_name("Mine.MD").write_text("## Note\nkafka again\n")
    path.unlink()
    assert found("kafka") == ["kafka again"]
    shutil.rmtree(path.parent.parent)
    assert found("kafka") == []
    assert maintenance.check() == ""
    assert list(open_index().stems("")) == []


def test_an_unfinished_append_shows_once_it_is_finished(shop):
    path = Path(store(("user", "one"), ("user", "two"))[0].path)
    whole = path.read_bytes()
    at = whole.rindex(b"\n## User")
    path.write_bytes(whole[:at] + b"\0" + whole[at + 1 :])
    assert found("two") == []
    path.write_bytes(whole)
    assert found("two") == ["two"]


def test_damaged_files_stop_no_others_and_are_not_read_again(shop, parsed):
    folder = Path(store(("user", "intact"))[0].path).parent
    (folder / "binary.md").write_bytes(b"\0\1\2" * 50)
    (folder / "surrogate.md").write_text('---\ncv_format: 1\nid: "\\ud800"\n---\n## Note\nx\n')
    (folder / "folder.md").mkdir()
    (folder / "dangling.md").symlink_to("nowhere")
    (folder / os.fsdecode(b"\xff.md")).write_text("## Note\nx\n")
    os.mkfifo(folder / "pipe.md")
    assert found("intact") == ["intact"]
    assert len(open_index().damaged_files()) == 6
    store(note("more"))
    parsed.clear()
    assert found("more") == ["more"]
    assert not {"binary.md", "surrogate.md"} & set(parsed)
    (folder / "binary.md").write_text("## Note\nmended\n")
    (folder / os.fsdecode(b"\xff.md")).unlink()
    assert found("mended") == ["mended"]
    assert len(open_index().damaged_files()) == 4


def test_two_files_with_one_id_are_one_session(shop):
    path = Path(store(("user", "twin"))[0].path)
    shutil.copy(path, path.with_name("zz copy.md"))
    store(note("twin, later"))
    assert found("twin") == ["twin, later", "twin"]
    path.unlink()
    assert found("twin") == ["twin"]


@pytest.mark.parametrize("shard_bytes", [3000, 10**9])
def test_deleting_the_index_changes_no_answer(shop, home, monkeypatch, shard_bytes):
    monkeypatch.setattr(shards, "SHARD_BYTES", shard_bytes)
    monkeypatch.setattr(candidates, "MOST_MATCHES_OF_A_TERM", 30)
    monkeypatch.setattr(candidates, "CANDIDATES", 12)
    monkeypatch.setattr(batch, "BATCH_BYTES", 5000)
    chance, vocabulary = random.Random(5), ["cache", "queue", "retry", "build", "token"]
    (home / "other").mkdir()
    for step in range(90):
        turns = [
            Event(
                f"e{step}x{n}",
                chance.choice(["user", "agent", "tool", "note"]),
                times.iso(START + chance.randrange(4) * 3000),
                " ".join(chance.sample(vocabulary, 2)),
            )
            for n in range(4)
        ]
        number = chance.randrange(20)
        store(*turns, name=number, cwd=str(shop if number % 4 else home / "other"))
        open_index()

    def answers():
        wanted = Filter([registry.find(str(shop))], limit=5)
        index = open_index(wanted.projects)
        lookups = [look(index, text, wanted) for look in (search, retrieve) for text in ("cache", "queue retry")]
        return json.dumps(
            [lookups, index.events(wanted), index.sessions(wanted)],
            default=lambda item: item.as_json(),
        )

    before = answers()
    assert (len(open_index()._shards()) > 5) == (shard_bytes == 3000)
    monkeypatch.setattr(shards, "SHARD_BYTES", 10**9)
    shutil.rmtree(paths.cache())
    assert answers() == before


@pytest.mark.parametrize("damage", ["garbage", "emptied", "cut short", "words", "blocks"])
def test_a_damaged_index_rebuilds_itself(shop, damage):
    store(*[("user", f"needle {n} " + "hay " * 50) for n in range(300)])
    expected, path = found("needle"), index_path()
    assert len(expected) == 300
    content = bytearray(path.read_bytes())
    if damage in ("words", "blocks"):  # opening notices neither
        table = {"words": "words_1_data", "blocks": "blocks"}[damage]
        (page,) = (
            open_index()._connection.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (table,)).fetchone()
        )
        content[(page - 1) * 4096 : page * 4096] = b"\xff" * 4096
    path.write_bytes({"garbage": b"junk" * 9000, "emptied": b"", "cut short": content[:20000]}.get(damage, content))
    assert maintenance.check()
    assert found("needle") == expected
    assert maintenance.check() == ""
    assert not path.exists()


def test_a_block_of_text_that_is_spoilt_is_noticed_and_rebuilt(shop):
    store(("user", "needle"))
    maintenance.refresh()
    with storage.writing(storage.current()) as index:
        index.execute("UPDATE blocks SET content = substr(content, 1, 4)")
    assert maintenance.check()
    assert (found("needle"), maintenance.check()) == (["needle"], "")


def test_an_index_of_another_version_is_replaced(shop):
    store(("user", "needle"))
    old = Path(storage.folder("1-abc"))
    old.mkdir(parents=True)
    (old / storage.FILE_NAME).write_text("old")
    old.with_name("current-1").symlink_to(old.name)
    assert found("needle") == ["needle"]
    assert not [name for name in os.listdir(storage.folder()) if name in ("1-abc", "current-1")]


def test_erasing_leaves_no_stem(shop):
    session, _ = store(("user", "zanzibars"))
    found("zanzibar")
    os.unlink(session.path)
    maintenance.erase()
    assert found("zanzibar") == []
    assert files_holding("zanzib") == []


@pytest.mark.parametrize("shard_bytes", [20_000, 10**9])
@pytest.mark.parametrize("length", [3, 400])
def test_a_purge_leaves_no_trace_however_the_index_was_written(shop, monkeypatch, shard_bytes, length):
    monkeypatch.setattr(shards, "SHARD_BYTES", shard_bytes)
    chance, present = random.Random(length), {}

    def word():
        return "".join(chance.choices("bcdfghjkmnpqrvwxz", k=12))

    for step in range(60):
        own = word()
        turns = [("user", " ".join([own, *(word() for _ in range(length))])) for _ in range(chance.randrange(1, 6))]
        present[own] = Path(store(*turns, name=step, start=START + chance.randrange(10**6))[0].path)
        maintenance.refresh()
        edited = present[chance.choice(list(present))]
        edited.write_text(edited.read_text().replace("\n## User\n", "\n## User\n\n", 1))
        maintenance.refresh()
        if step % 6 == 5:
            gone = chance.choice(list(present))
            assert files_holding(gone[4:], paths.cache())
            present.pop(gone).unlink()
            build = storage.current()
            maintenance.purge(None, headers=True)
            assert storage.current() == build
            assert files_holding(gone[4:]) == []  # a word's start may be shared with the word before it
    assert maintenance.check() == ""
    assert all(map(found, present))


def test_a_purge_reaches_what_was_forgotten_in_a_project_that_it_was_not_given(shop):
    session, (event,) = store(("user", "zanzibars"))
    maintenance.refresh()
    os.unlink(session.path)
    exclusions.add_forgotten([event.id])
    maintenance.purge([], headers=True)
    assert files_holding("zanzib") == []


def test_a_purge_leaves_a_reader_its_snapshot_and_no_trace(shop, monkeypatch):
    monkeypatch.setattr(maintenance, "READERS_MILLISECONDS", 1)
    store(("user", "needle"), name="kept")
    session, _ = store(("user", "zanzibars"))
    index = open_index()
    os.unlink(session.path)
    maintenance.purge(None, headers=True)
    assert len(search(index, "zanzibar", Filter())) == 1
    assert files_holding("zanzib") == []
    assert files_holding("needle", paths.cache())
    assert (found("zanzibar"), found("needle"), maintenance.check()) == ([], ["needle"], "")


@pytest.mark.parametrize("built", [True, False])
def test_a_reader_does_not_wait_for_a_writer(shop, monkeypatch, built):
    monkeypatch.setattr(snapshot, "PATIENCE_SECONDS", 0.01)
    store(("user", "first words"))
    if built:
        open_index()
    store(note("second words"))
    with storage.lock():
        assert found("words") == ["second words", "first words"]


def test_a_snapshot_outlives_a_rebuild(shop):
    store(("user", "needle"))
    index = open_index()
    assert maintenance.rebuild() == {"sessions": 1, "documents": 0, "events": 1}
    assert len(search(index, "needle", Filter())) == 1
    assert len(os.listdir(storage.folder())) == 2


def test_the_services_token_spares_the_scan(shop, monkeypatch):
    store(("user", "first words"))
    open_index()
    tokens, scans, scan = {registry.find(str(shop)).id: "one"}, [], freshness.scan
    monkeypatch.setattr(snapshot, "vault_tokens", lambda: tokens)
    monkeypatch.setattr(freshness, "scan", lambda project: scans.append(project) or scan(project))
    open_index()
    open_index()
    assert len(scans) == 1
    store(note("second words"))
    tokens.update(dict.fromkeys(tokens, "two"))
    assert len(found("words")) == 2


@pytest.mark.parametrize("state", ["fresh", "stale", "missing", "damaged"])
@pytest.mark.parametrize("temporary_files", [True, False])
def test_look_ups_work_on_a_read_only_mount(shop, cv, state, temporary_files):
    store(("user", "first words"), *[("tool", f"{n} " + "padding " * 300) for n in range(1200)])
    if state != "missing":
        cv("index")
    store(note("second words"))
    if state == "fresh":
        cv("list")
    if state == "damaged":
        index_path().write_bytes(b"junk" * 9000)
    folders = [paths.data(), *([] if temporary_files else ["/var/tmp", "/tmp"])]
    script = "".join(f"mount --rbind {folder} {folder} && mount -o remount,bind,ro {folder} && " for folder in folders)
    answer = in_own_mounts(f'{script} cd "$PWD" && {CV} search words --json')
    assert answer.stderr == ""
    assert [hit["text"] for hit in json.loads(answer.stdout)] == ["second words", "first words"]


@pytest.mark.parametrize("room", ["16k", "400k"])
def test_a_full_disk_stops_a_rebuild_but_no_look_up(shop, room):
    store(("user", "needle"), *[("tool", f"{n} " + "padding " * 100) for n in range(900)])
    result = in_own_mounts(
        f"mount -t tmpfs -o size={room} none {files.make_folder(storage.folder())}; {CV} search needle; {CV} index"
    )
    assert "    needle" in result.stdout
    assert result.returncode == 1
    assert result.stderr.startswith("cv: ")
    assert "space" in result.stderr


def test_a_current_index_leaves_what_a_read_only_reader_needs(shop, cv):
    store(("user", "needle"))
    cv("search", "needle")
    assert sorted(os.listdir(index_path().parent)) == ["index.sqlite", "index.sqlite-shm", "index.sqlite-wal"]
    assert {path.stat().st_mode & 0o777 for path in index_path().parent.iterdir()} == {0o600}
    with pytest.raises(sqlite3.OperationalError, match="readonly"):
        open_index()._connection.execute("DELETE FROM events")


def test_processes_that_write_rebuild_and_search_at_once_each_see_their_own(shop, cv):
    def work(name):
        for number in range(4):
            cv("log", "note", f"{name} {number}")
            if name == "rebuilder":
                cv("index")
            if name == "eraser":
                maintenance.erase()
            assert len(cv.json("search", name)) == number + 1

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, ["alpha", "beta", "rebuilder", "eraser"]))
    assert len(open_index().events(Filter())) == 16
    assert maintenance.check() == ""


def test_a_look_up_that_makes_the_log_again_does_not_stop_the_index_from_being_erased(shop, cv, monkeypatch):
    store(("user", "needle"))
    cv("search", "needle")
    path, unlink, made = index_path(), os.unlink, []
    for ending in ("-wal", "-shm"):  # An erasure may take these first.
        unlink(f"{path}{ending}")

    def after_a_look_up(name, **options):
        if name == path.name:
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as reader:
                reader.execute("SELECT count(*) FROM vaults")
            made.extend(os.listdir(path.parent))
        unlink(name, **options)

    monkeypatch.setattr(os, "unlink", after_a_look_up)
    maintenance.erase()
    assert "index.sqlite-wal" in made
    assert os.listdir(storage.folder()) == []


def test_an_import_is_indexed_as_it_goes(shop, monkeypatch):
    monkeypatch.setattr(maintenance, "FIRST_BATCH_BYTES", 1)

    def written():
        yield store(("user", "first words"))[0].path
        assert sqlite3.connect(index_path()).execute("SELECT count(*) FROM events").fetchone() == (1,)
        yield store(("user", "second words"), name="second")[0].path

    maintenance.index_files(written())
    with storage.lock():
        assert freshness.Survey(open_index()._connection, None, {}).stale == []
    assert len(found("words")) == 2


def test_being_killed_while_indexing_changes_no_answer(shop):
    for number in range(40):
        store(*[("user", f"word{n} " * 100) for n in range(100)], name=number)
    for command in ("list", "index"):
        builds = set(files.names_in(storage.folder()))
        with subprocess.Popen([CV, command], stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and builds >= set(files.names_in(storage.folder())):
                time.sleep(0.005)
            time.sleep(0.04)
            process.kill()
        assert len(found("word7")) == 40
        assert maintenance.check() == ""


def test_activity_counts_each_event_in_its_quarter_of_an_hour(shop):
    moments = [times.iso(START + seconds) for seconds in (0, 1, 3 * 86400)]
    store(*(Event(f"e{number}", "user", moment, "words") for number, moment in enumerate(moments)))
    first = START // 900 * 900
    assert open_index().activity(Filter(None)) == [(first, "codex", 2), (first + 3 * 86400, "codex", 1)]


def test_titles_are_filtered_in_any_case_and_by_the_very_characters_typed(shop):
    titles = ["Raise 100% of a_b!", "Raise 1000 of axb", "Die STRASSE", "Die Straße, Élan"]
    for title in titles:
        store(("user", title), name=title)

    def named(text):
        found, total = open_index().titled(Filter(limit=3), text)
        assert total == len(found)
        return sorted(titles.index(session.title) for session in found)

    assert [named(text) for text in ("RAISE of", "100%", "a_b", "b!", "straße", "élan DIE")] == [
        [0, 1], [0], [0], [0], [2, 3], [3],
    ]  # fmt: skip
    assert open_index().titled(Filter(limit=3), "i")[1] == 4
