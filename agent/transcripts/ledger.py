"""What cv has found out about each transcript. It is only a cache: without it they are read again.

It holds paths, ids, times and sizes, and no captured text. A ledger that is damaged, locked or read-only is never an
error. Each call has a connection of its own, so threads, forked workers and `cv forget` need take no care of it.
"""

import json
import os
import sqlite3
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from vault import __version__, files, paths

# Raise the last number when the readers change what they make of a transcript: all are then read again.
EDITION = f"{__version__}-3"

# These are the kinds of fact. A transcript has at most one of each.
FOLDER = "folder"  # where its agent worked
STORED = "stored"  # its stamp when all of it was in the vault, and the sizes of its session files
BOOKMARK = "bookmark"  # where reading can go on
SCREENED_BOOKMARK = "screened bookmark"  # likewise, but some was left out, which an import must still read
FOLLOWED = "followed"  # its stamp when following last looked at it
UNFINISHED = "unfinished"  # its agent's name, while a followed command has no result
EARLIER = "earlier {} {}"  # the ids of the events that it held at that length and time
# These two are of a folder of transcripts. See `catalogue`.
LISTING = "listing"
GROUP = "group of {}"  # those of its files whose agent worked there

Facts = dict[tuple[str, str], object]  # by kind and transcript

_SCHEMA = "CREATE TABLE IF NOT EXISTS facts (kind, transcript, value, PRIMARY KEY (kind, transcript)) WITHOUT ROWID"
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_MOST_PARAMETERS = 900  # in one statement
_PATIENCE_SECONDS = 0.5
_IMPATIENT_SECONDS = 30  # a suspended process may hold the lock, and an import must not wait at each transcript
_patient_from = 0.0


def get(kind: str, transcript: str) -> Any:
    """Returns None if it is not known."""
    return _select("kind = ? AND transcript = ?", kind, os.fsencode(transcript)).get(transcript)


def all_of(kind: str) -> dict[str, Any]:
    """The facts of this kind, by transcript."""
    return _select("kind = ?", kind)


def some_of(kind: str, transcripts: Collection[str]) -> dict[str, Any]:
    """As `all_of`, for those of these transcripts that have one."""
    keys, found = list(map(os.fsencode, transcripts)), dict[str, Any]()
    for start in range(0, len(keys), _MOST_PARAMETERS):
        part = keys[start : start + _MOST_PARAMETERS]
        found |= _select(f"kind = ? AND transcript IN ({','.join('?' * len(part))})", kind, *part)
    return found


def put(facts: Facts) -> None:
    """Keep all of them or none. A value of None removes the fact."""
    if not facts:
        return
    with _as_a_cache():
        if not os.path.exists(_file()):
            _create()
        with _connection() as connection:
            for (kind, transcript), value in facts.items():
                key = kind, os.fsencode(transcript)
                if value is None:
                    connection.execute("DELETE FROM facts WHERE kind = ? AND transcript = ?", key)
                else:
                    connection.execute("REPLACE INTO facts VALUES (?, ?, ?)", (*key, json.dumps(value).encode()))


def _select(condition: str, *values: object) -> dict[str, Any]:
    if os.path.exists(_file()):
        with _as_a_cache():
            with _connection() as connection:
                rows = connection.execute(f"SELECT transcript, value FROM facts WHERE {condition}", values).fetchall()
            found = json.loads(b"[%b]" % b",".join(value for _, value in rows))  # quicker than one by one
            return {os.fsdecode(row[0]): value for row, value in zip(rows, found, strict=True)}
    return {}


def _create() -> None:
    """SQLite would let other users read the file. The ledgers of other editions go."""
    for name in os.listdir(files.make_folder(paths.LEDGER())):
        if not paths.LEDGER(name).startswith(_file()):
            files.remove(paths.LEDGER(name))
    os.close(files.private(_file(), os.O_CREAT | os.O_WRONLY))


@contextmanager
def _connection() -> Iterator[sqlite3.Connection]:
    patience = _PATIENCE_SECONDS if time.monotonic() >= _patient_from else 0
    with closing(sqlite3.connect(_file(), timeout=patience, isolation_level="IMMEDIATE")) as connection, connection:
        connection.execute("PRAGMA synchronous = OFF")  # the journal still undoes the write of a killed process
        connection.execute(_SCHEMA)
        yield connection


@contextmanager
def _as_a_cache() -> Iterator[None]:
    """Pass over a failure. A damaged ledger is removed, so that the next write begins a new one."""
    global _patient_from
    with suppress(OSError):
        try:
            yield
        except (sqlite3.Error, ValueError, TypeError) as error:  # the last two come from damaged rows
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if code == sqlite3.SQLITE_BUSY:
                _patient_from = time.monotonic() + _IMPATIENT_SECONDS
            elif code in _DAMAGE:
                files.remove(_file())


def _file() -> str:
    return paths.LEDGER(f"{EDITION}.db")
