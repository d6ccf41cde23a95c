"""Writing to the shared index: refreshing, rebuilding, checking and erasing it."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager

from vault import files, paths
from vault.errors import CvError
from vault.index import shards, storage, texts, updates
from vault.index.batch import BATCH_BYTES, rows_of_shard
from vault.index.freshness import Survey
from vault.projects.registry import Project
from vault.service_link import vault_tokens

FOREVER = float("inf")
FIRST_BATCH_BYTES = 1_000_000
# How long a purge waits for look-ups to end.
READERS_MILLISECONDS = 500


def refresh(projects: list[Project] | None = None) -> None:
    """Bring these projects, or all, up to date. Waits for other writers."""
    update_shared(projects, {}, vault_tokens(), "", FOREVER)


def update_shared(
    projects: list[Project] | None, known: dict[str, list[str]], tokens: dict[str, str], damaged: str, patience: float
) -> str:
    """Returns the build. `known` has the stale projects of a build that was just surveyed; `damaged` is replaced."""

    def change(index: sqlite3.Connection) -> None:
        stale = known.get(storage.current()) or Survey(index, projects, tokens).stale
        updates.update(index, stale, tokens)

    return _write(change, damaged, patience)


def remember_tokens(confirmed: list[tuple[str, str, str]]) -> None:
    """Spare the next look-up a scan, if the index can be written at once."""
    try:
        with storage.lock(0), storage.writing(storage.current()) as index:
            index.executemany("UPDATE vaults SET token = ? WHERE project = ? AND fingerprint = ?", confirmed)
    except (CvError, OSError, sqlite3.DatabaseError):
        return


def index_files(session_paths: Iterable[str]) -> None:
    """Index session files in batches, as the iterator yields them, so that indexing overlaps whatever writes them."""
    refresh()  # so that all which the index then lacks of these files has just been masked
    start, batch, size, limit = len(paths.vaults()) + 1, list[str](), 0, FIRST_BATCH_BYTES
    for path in session_paths:
        if path and os.path.exists(path):
            batch.append(path[start:])
            size += os.path.getsize(path)
        if size >= limit:
            _write(lambda index: updates.update_files(index, batch, just_masked=True))
            batch.clear()
            # Small batches start the work early, and large ones do it with less merging.
            size, limit = 0, min(limit * 2, BATCH_BYTES * 2 // 3)
    if batch:
        _write(lambda index: updates.update_files(index, batch, just_masked=True))
    refresh()


def rebuild() -> dict[str, int]:
    """Build the index anew while the old one goes on answering. Returns its `totals`."""
    with _explained(), _rebuilding():
        _write(lambda _: None)  # with a build in use, no look-up starts one and clears ours away
        build = storage.create()
        try:
            with storage.writing(build) as index:
                _update(index)
                with storage.lock():
                    if os.path.isdir(storage.folder(build)):  # else a look-up met damage, and built its own
                        _update(index)
                        storage.put_in_use(build)
                counted = storage.totals(index)
        finally:
            if storage.current() != build:
                files.remove_tree(storage.folder(build))
    return counted


def erase() -> None:
    """Remove every file of the index. Call it after changing the vault."""
    with _rebuilding(), storage.lock():
        storage.remove_all()


def purge(projects: list[Project] | None, *, headers: bool) -> None:
    """Bring these projects, or all, up to date, and leave no trace of any event that the index has ever dropped.

    With `headers`, the same goes for the titles, folders and file names of sessions.
    """
    with _rebuilding(), storage.lock():
        try:
            build = storage.current() and _purged(storage.current(), projects, headers)
        except (CvError, OSError, sqlite3.DatabaseError):  # damaged, or out of space
            build = ""
        if build:
            storage.put_in_use(build)
        else:
            storage.remove_all()


def _purged(build: str, projects: list[Project] | None, headers: bool) -> str:
    """Gives the build to use from now on."""
    with storage.writing(build) as index:
        updates.update(index, Survey(index, projects, {}).stale, {})
        # Another project's rows may hold what was forgotten too, if a file was deleted there since it was indexed.
        updates.update(index, [id for (id,) in index.execute("SELECT project FROM vaults WHERE fingerprint = ''")], {})
        index.executescript(f"PRAGMA temp_store = MEMORY; PRAGMA busy_timeout = {READERS_MILLISECONDS};")
        for shard in shards.with_remains(index):
            with index:
                index.execute("BEGIN IMMEDIATE")
                shards.purge(index, shard, rows_of_shard(index, shard))
        with index:
            index.execute("BEGIN IMMEDIATE")
            for table in ("damaged", "sessions") if headers else ("damaged",):
                shards.rewrite(index, table)
        is_held, _, _ = index.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if is_held:  # a reader keeps the old pages in these files, so it is left alone with them
            with storage.writing(build := storage.create()) as copy:
                index.backup(copy)
    return build


def check() -> str:
    """Gives what is damaged in the index, or nothing. It reads all of it."""
    if not (build := storage.current()):
        return ""
    from concurrent.futures import ThreadPoolExecutor

    def damage(check_part: Callable[[sqlite3.Connection], None]) -> str:
        with closing(sqlite3.connect(storage.address(build, "ro"), uri=True)) as index:
            try:
                check_part(index)
            except sqlite3.DatabaseError as error:
                return str(error) if storage.current() == build else ""
        return ""

    with ThreadPoolExecutor() as threads:  # SQLite and zlib let other threads run
        return next(filter(None, threads.map(damage, (_check_pages, _check_words, texts.check))), "")


def _check_pages(index: sqlite3.Connection) -> None:
    if (verdict := index.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(verdict)


def _check_words(index: sqlite3.Connection) -> None:
    """FTS5's own check needs the right to write. Counting the vocabulary walks every list of matches too."""
    for (shard,) in index.execute("SELECT number FROM shards"):
        index.execute(f"SELECT sum(cnt) FROM vocabulary_{shard}").fetchone()


def size() -> int:
    """Bytes on disk."""
    folder = storage.folder(storage.current() or "none")
    return sum(os.path.getsize(os.path.join(folder, name)) for name in files.names_in(folder))


def _update(index: sqlite3.Connection) -> None:
    updates.update(index, Survey(index, None, {}).stale, {})


def _write(change: Callable[[sqlite3.Connection], object], damaged: str = "", patience: float = FOREVER) -> str:
    """Change the build in use, or a new one if that is missing or damaged."""
    with _explained(), storage.lock(patience):
        if (build := storage.current()) not in ("", damaged):
            try:
                with storage.writing(build) as index:
                    change(index)
                return build
            except sqlite3.DatabaseError as error:
                if not storage.is_damage(error):
                    raise
        storage.put_in_use(build := storage.create())
        with storage.writing(build) as index:
            change(index)
        return build


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise CvError(
            f"The index in {storage.folder()} cannot be written: {error}. Check the disk's free space and the "
            "folder's permissions. The vaults are not affected."
        ) from None


def _rebuilding() -> files.Lock:
    return files.Lock(paths.INDEX_REBUILD_LOCK(), patience=FOREVER)
