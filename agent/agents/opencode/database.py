"""OpenCode's database, of which only the conversations can be read."""

import errno
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self

from agent.adapter.reader import UnreadableError
from agent.adapter.records import json_object, optional
from vault import files

# Each version's table of sessions. After an upgrade the first stays, and its sessions are copied into the second.
FIRST, SECOND = "session", "session_v2"
TABLES = (FIRST, "message", "part", SECOND, "session_message", "session_part")  # the others include credentials
_BOOKKEEPING = ("session_context_epoch", "session_inbox", "session_input", "session_pending", "session_share")
_LONGEST_TURN_SECONDS = 86400  # a session's own time moves with each prompt, but not while the agent works
_STATES = {
    FIRST: """
        SELECT id, max(time_updated, coalesce((
            SELECT max(time_updated, coalesce((SELECT max(time_updated) FROM part WHERE message_id = message.id), 0))
            FROM message WHERE session_id = session.id ORDER BY time_created DESC, id DESC LIMIT 1
        ), 0)), revert FROM session
    """,
    SECOND: """
        SELECT id, max(time_updated, coalesce((
            SELECT max(time_updated) FROM (
                SELECT time_updated FROM session_message WHERE session_id = session_v2.id ORDER BY seq DESC LIMIT 5
            )
        ), 0)), revert FROM session_v2
    """,
}


def state(transcript: str) -> tuple[float, str]:
    """As `Agent.state`."""
    if os.path.exists(transcript):  # see `changed_in`
        return os.path.getmtime(transcript), files.stamp(transcript)
    path, _, native_id = transcript.rpartition("#")
    try:
        with Database(path, transcript) as database:
            for recorded in database.states("id = ?", native_id).values():
                return state_of(*recorded)
    except UnreadableError as error:
        raise OSError(errno.EIO, str(error), transcript) from None
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), transcript)


def changed_in(path: str, moment: float) -> Iterator[tuple[str, tuple[str, float, str]]]:
    """The sessions written to since then, each as its id, and its transcript with the `state`."""
    try:
        if max(os.path.getmtime(name) for name in (path, *filter(os.path.exists, [f"{path}-wal"]))) < moment:
            return
        with Database(path, path) as database:
            states = database.states("time_updated >= ?", (moment - _LONGEST_TURN_SECONDS) * 1000)
    except OSError:
        return
    except UnreadableError:  # listed whole, so that whoever reads it can say why
        yield path, (path, *state(path))
        return
    for native_id, recorded in states.items():
        if (found := state_of(*recorded))[0] >= moment:
            yield native_id, (f"{path}#{native_id}", *found)


def locate(native_id: str, stores: list[str]) -> str:
    """The session's transcript, in whichever database has the newest copy."""
    copies, changed_at = [f"{store}#{native_id}" for store in stores], {}
    for copy in copies if len(copies) > 1 else ():
        with suppress(OSError):
            changed_at[copy] = state(copy)[0]
    return max(changed_at, key=changed_at.__getitem__, default=copies[0])


def unread_tables(path: str) -> list[str]:
    try:
        with Database(path, path) as database:
            return database.unread_tables()
    except (OSError, UnreadableError):  # its reader says why
        return []


def state_of(updated: object, revert: object) -> tuple[float, str]:
    return updated / 1000 if isinstance(updated, int) else 0, f"{updated} {undone_from(revert)}"


def undone_from(revert: object) -> str:
    """The first message that `/undo` has hidden. The next prompt deletes them, and `/redo` shows them again."""
    return optional(json_object(revert).get("messageID")) if revert else ""


class Database:
    """One snapshot, which can read `TABLES` and do nothing else."""

    def __init__(self, path: str, transcript: str) -> None:
        self._path, self._transcript = path, transcript

    def __enter__(self) -> Self:
        import sqlite3

        def authorise(action: int, table: str | None, *_: str | None) -> int:
            harmless = action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION)
            readable = action == sqlite3.SQLITE_READ and table in TABLES
            return sqlite3.SQLITE_OK if harmless or readable else sqlite3.SQLITE_DENY

        if not os.path.exists(self._path):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), self._transcript)
        # Even a read-only connection would create the log's files, or write to its index.
        logged, indexed = (os.path.exists(self._path + suffix) for suffix in ("-wal", "-shm"))
        mode = "mode=ro" if logged else "immutable=1"
        if logged and indexed:
            mode += "&readonly_shm=1"
        address = os.path.abspath(self._path).replace("%", "%25").replace("?", "%3f").replace("#", "%23")
        try:
            self._connection = sqlite3.connect(f"file:{address}?{mode}", uri=True, isolation_level=None, timeout=1)
            self._connection.execute("BEGIN")
            listed = self._connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            self.tables = {name for (name,) in listed}
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise self._unreadable(error) from None
        self._connection.text_factory = lambda text: text.decode(errors="replace")
        self._connection.set_authorizer(authorise)
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def states(self, condition: str, value: object) -> dict[str, tuple[object, object]]:
        """By session, when it last changed and its undo. With neither version's table, it raises."""
        found: dict[str, tuple[object, object]] = {}
        for table in [table for table in _STATES if table in self.tables] or [FIRST]:
            for id, *state in self.rows(f"{_STATES[table]} WHERE {condition}", value):
                if id not in found or state_of(*state)[0] >= state_of(*found[id])[0]:
                    found[id] = state[0], state[1]
        return found

    def unread_tables(self) -> list[str]:
        """Those that may hold conversations, by their names. Version 2 has `session_part`, but leaves it empty."""
        named = (name for name in self.tables if any(word in name for word in ("session", "message", "part")))
        unread = {name for name in named if name not in (*TABLES, *_BOOKKEEPING)}
        if "session_part" in self.tables and self.rows("SELECT 1 FROM session_part LIMIT 1"):
            unread.add("session_part")
        return sorted(unread)

    def has(self, table: str, native_id: str) -> bool:
        return table in self.tables and bool(self.rows(f"SELECT id FROM {table} WHERE id = ?", native_id))

    def rows(self, query: str, *values: object) -> list[Any]:
        try:
            return self._connection.execute(query, values).fetchall()
        except (self._connection.Error, UnicodeDecodeError) as error:  # its message may quote damaged bytes
            raise self._unreadable(error) from None

    def _unreadable(self, error: Exception) -> UnreadableError:
        return UnreadableError(f"{self._transcript}: OpenCode's database cannot be read ({error}).")
