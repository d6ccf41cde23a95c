"""The index's files.

Each build has a folder of its own, and a link names the one in use. Renaming a database over another could pair a
reader with the wrong write-ahead log.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from vault import files, paths
from vault.index.schema import SCHEMA, VERSION
from vault.index.texts import DAMAGED

FILE_NAME = "index.sqlite"
_LINK_NAME = f"current-{VERSION}"
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_DAMAGE_MESSAGES = (
    "no such table",
    "vtable constructor",
    "Could not decode",
    "invalid fts5",
    "unsupported file format",
    DAMAGED,
)


def folder(*names: str) -> str:
    return paths.INDEX(*names)


def lock(patience: float = float("inf")) -> files.Lock:
    """Held by whoever writes to the build in use, or changes which that is."""
    return files.Lock(folder(), patience=patience)


def current() -> str:
    """Gives the name of the build in use, or nothing."""
    try:
        build = os.readlink(folder(_LINK_NAME))
    except OSError:
        return ""
    return build if os.path.isfile(folder(build, FILE_NAME)) else ""


def address(build: str, mode: str) -> str:
    path = "".join(
        chr(byte) if 45 <= byte <= 122 and byte != 63 else f"%{byte:02x}" for byte in os.fsencode(folder(build))
    )
    return f"file://{path}/{FILE_NAME}?mode={mode}"


def is_damage(error: BaseException) -> bool:
    return isinstance(error, sqlite3.DatabaseError) and (
        getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE_CODES
        or isinstance(error, sqlite3.IntegrityError)
        or str(error).startswith(_DAMAGE_MESSAGES)
    )


def create() -> str:
    """Makes a new, empty build, which is not yet in use."""
    build = f"{VERSION}-{os.urandom(6).hex()}"
    os.close(files.private(os.path.join(files.make_folder(folder(build)), FILE_NAME), os.O_CREAT))
    with closing(_writable(build)) as index:
        index.executescript(
            f"PRAGMA page_size = 4096; PRAGMA auto_vacuum = FULL; BEGIN; {SCHEMA} COMMIT; PRAGMA journal_mode = WAL;"
        )
    return build


def put_in_use(build: str) -> None:
    """Also removes every other build, of any version. The caller holds the lock."""
    files.remove(folder(build, _LINK_NAME))  # a kill may have left it
    os.symlink(build, folder(build, _LINK_NAME))
    os.replace(folder(build, _LINK_NAME), folder(_LINK_NAME))
    remove_all(but=(build, _LINK_NAME))


def remove_all(but: tuple[str, ...] = ()) -> None:
    """The caller holds the lock. Look-ups take none, so one that has just opened a build may still make its log."""
    for name in files.names_in(folder()):
        if name not in but:
            files.remove_tree(folder(name))


def totals(index: sqlite3.Connection) -> dict[str, int]:
    """Gives the numbers of sessions, of documents, and of the events in both."""
    sql = """SELECT count(*), coalesce(sum(kind = 'document'), 0), coalesce(sum(event_count), 0)
             FROM sessions WHERE NOT shadowed"""
    both, documents, events = index.execute(sql).fetchone()
    return {"sessions": both - documents, "documents": documents, "events": events}


@contextmanager
def writing(build: str) -> Iterator[sqlite3.Connection]:
    """Gives a connection that may write to a build."""
    # The last connection to close deletes the log's files, unless it is read-only. Without those files, a process that
    # cannot write to the folder cannot read the index.
    with closing(sqlite3.connect(address(build, "ro"), uri=True)) as keeper:
        keeper.execute("PRAGMA user_version").fetchall()
        with closing(_writable(build)) as index:
            # What is deleted is overwritten at once, since it may be forgotten later.
            index.executescript("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32000; PRAGMA secure_delete = ON;")
            yield index
            # The next process to open the index would have to read all of a log left behind.
            index.executescript("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE);")


def _writable(build: str) -> sqlite3.Connection:
    return sqlite3.connect(address(build, "rw"), uri=True, isolation_level=None)
