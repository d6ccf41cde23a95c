"""OpenCode. One SQLite database holds every session, so a transcript is `DATABASE#SESSION`."""

from __future__ import annotations

import errno
import json
import os
from collections.abc import Iterator

from agent import announcing
from agent.base import Agent, Launch
from agent.calls import Call
from agent.command_line import has_option
from agent.reading import MALFORMED, Batch, Reader, Record, UnreadableError, optional, parse_record, string, until
from vault import files, ids, times
from vault.errors import CvError
from vault.model import Event, Session, compaction_event, limit_event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from agent.handoff import Handoff
    from vault.runs import Run

TABLES = ("session", "message", "part")  # the others include credentials
_SUBCOMMANDS = {
    *("agent", "attach", "auth", "completion", "db", "debug", "export", "github", "import", "mcp", "models"),
    *("plug", "plugin", "providers", "session", "stats", "uninstall", "upgrade"),
}
_CONFIG = "OPENCODE_CONFIG_CONTENT"
_PLUGIN = f"""import {{ appendFileSync }} from "node:fs"
const announce = (session_id) => {{
  try {{ appendFileSync(process.env.{announcing.VARIABLE}, JSON.stringify({{ session_id }})) }} catch {{}}
}}
export const ContextVault = async () => {{
  const seen = new Set()
  announce(null)
  return {{
    event: async ({{ event }}) => {{
      const id = event.type === "session.status" && event.properties.sessionID
      if (id && !seen.has(id) && seen.add(id)) announce(id)
    }},
  }}
}}
"""
_OTHER_PARTS = {"agent", "file", "patch", "reasoning", "retry", "snapshot", "step-finish", "step-start"}
_STATES = """
    SELECT id, max(time_updated, coalesce((
        SELECT max(time_updated, coalesce((SELECT max(time_updated) FROM part WHERE message_id = message.id), 0))
        FROM message WHERE session_id = session.id ORDER BY time_created DESC, id DESC LIMIT 1
    ), 0)), revert FROM session
"""
_LONGEST_TURN_SECONDS = 86400  # a session's own time moves with each prompt, but not while the agent works


class OpenCode(Agent):
    name = "opencode"
    title = "OpenCode"
    programs = ("opencode",)
    packages = ("opencode-ai",)

    def stores(self) -> list[str]:
        data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
        return [os.path.join(data, "opencode", os.environ.get("OPENCODE_DB") or "opencode.db")]

    def transcripts(self) -> Iterator[str]:
        return (transcript for transcript, _, _ in self.changed_since(0))

    def state(self, transcript: str) -> tuple[float, str]:
        if os.path.exists(transcript):  # see `changed_since`
            return super().state(transcript)
        path, _, native_id = transcript.rpartition("#")
        try:
            with Database(path, transcript) as database:
                for _, updated, revert in database.rows(f"{_STATES} WHERE id = ?", native_id):
                    return _state(updated, revert)
        except UnreadableError as error:
            raise OSError(errno.EIO, str(error), transcript) from None
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), transcript)

    def changed_since(self, moment: float) -> Iterator[tuple[str, float, str]]:
        path = self.stores()[0]
        try:
            if max(os.path.getmtime(name) for name in (path, *filter(os.path.exists, [f"{path}-wal"]))) < moment:
                return
            with Database(path, path) as database:
                rows = database.rows(f"{_STATES} WHERE time_updated >= ?", (moment - _LONGEST_TURN_SECONDS) * 1000)
        except OSError:
            return
        except UnreadableError:  # listed whole, so that whoever reads it can say why
            yield path, *self.state(path)
            return
        for native_id, updated, revert in rows:
            if (state := _state(updated, revert))[0] >= moment:
                yield f"{path}#{native_id}", *state

    def reader(self, transcript: str) -> Reader:
        return OpenCodeReader(transcript)

    def launch(self, launch: Launch, run: Run) -> None:
        launch.converses = _SUBCOMMANDS.isdisjoint(launch.arguments[:1]) and not has_option(launch.arguments, "-v")
        run.resumes = has_option(launch.arguments, "-c", "--continue", "-s", "--session")

    def prepare(self, launch: Launch, run: Run) -> None:
        files.write_atomically(run.file("contextvault.js"), _PLUGIN, durable=False)
        _configure(launch, "plugin", run.file("contextvault.js"))
        announcing.expect(launch, run)

    def hand_off(self, launch: Launch, handoff: Handoff) -> None:
        _configure(launch, "instructions", handoff.file())

    def transcripts_of(self, run: Run, since: float) -> Iterator[str]:
        return (f"{run.stores[0]}#{native_id}" for native_id in run.native_ids)


def _configure(launch: Launch, key: str, value: str) -> None:
    """OpenCode joins these lists to those in the user's files."""
    try:
        config = json.loads(launch.environment.get(_CONFIG) or os.environ.get(_CONFIG) or "{}")
        config.setdefault(key, []).append(value)
    except (ValueError, AttributeError):
        raise CvError(f"{_CONFIG} is not plain JSON, so cv cannot add to it.") from None
    launch.environment[_CONFIG] = json.dumps(config)


def _state(updated: object, revert: object) -> tuple[float, str]:
    return updated / 1000 if isinstance(updated, int) else 0, f"{updated} {_undone_from(revert)}"


def _undone_from(revert: object) -> str:
    """The first message that `/undo` has hidden. The next prompt deletes them, and `/redo` shows them again."""
    record = parse_record(revert.encode()) if isinstance(revert, str) else None
    return optional(record and record.get("messageID"))


class Database:
    """One snapshot, which can read `TABLES` and do nothing else."""

    def __init__(self, path: str, transcript: str) -> None:
        self._path, self._transcript = path, transcript

    def __enter__(self) -> Database:
        import sqlite3

        def authorise(action: int, table: str | None, *_: str | None) -> int:
            harmless = action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION)
            readable = action == sqlite3.SQLITE_READ and table in TABLES
            return sqlite3.SQLITE_OK if harmless or readable else sqlite3.SQLITE_DENY

        if not os.path.exists(self._path):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), self._transcript)
        # Even a read-only connection would create the log's files, or write to its index.
        logged, indexed = (os.path.exists(self._path + suffix) for suffix in ("-wal", "-shm"))
        mode = "immutable=1" if not logged else "mode=ro" + "&readonly_shm=1" * indexed
        address = os.path.abspath(self._path).replace("%", "%25").replace("?", "%3f").replace("#", "%23")
        try:
            self._connection = sqlite3.connect(f"file:{address}?{mode}", uri=True, isolation_level=None, timeout=1)
            self._connection.execute("BEGIN")
        except sqlite3.Error as error:
            raise self._unreadable(error) from None
        self._connection.text_factory = lambda text: text.decode(errors="replace")
        self._connection.set_authorizer(authorise)
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def rows(self, query: str, *values: object) -> list[Any]:
        try:
            return self._connection.execute(query, values).fetchall()
        except self._connection.Error as error:
            raise self._unreadable(error) from None

    def _unreadable(self, error: Exception) -> UnreadableError:
        return UnreadableError(f"{self._transcript}: OpenCode's database cannot be read ({error}).")


class OpenCodeReader(Reader):
    """Rows change in place, and an undo deletes them. A fork copies them under new ids, with their old times."""

    source = "opencode"

    def reset(self) -> None:
        from agent.undoing import Undoing

        super().reset()
        self._file, _, self._native_id = (self.path, "", "") if os.path.exists(self.path) else self.path.rpartition("#")
        self._session: Session | None = None
        self._inherited_until = 0
        self._finished: dict[str, list[Event]] = {}  # by message
        self._sent: set[str] = set()
        self._undoing = Undoing()

    def stamp(self) -> str:
        return AGENT.state(self.path)[1]

    def peek(self) -> Session | None:
        with Database(self._file, self.path) as database:
            return self._described(database)

    def read(self) -> Iterator[Batch]:
        origin = ""
        with Database(self._file, self.path) as database:
            if not self._session and (session := self._described(database)):
                self._session, origin = session, self._find_origin(database, session)
            states = database.rows(f"{_STATES} WHERE id = ?", self._native_id)
            if not self._session or not states:
                return
            events = self._events(database, self._session, _undone_from(states[0][2]))
        if origin:
            yield from until(OpenCodeReader(f"{self._file}#{origin}"), self._session.started_at)
        if not self.damaged:
            events = self._undoing.current(self._session, events, times.iso(_state(states[0][1], None)[0]))
        if new := [event for event in events if event.id not in self._sent]:
            self._sent.update(event.id for event in new)
            yield self._session, new

    def _described(self, database: Database) -> Session | None:
        query = "SELECT parent_id, directory, title, time_created / 1000.0, permission FROM session WHERE id = ?"
        database.rows(f"{_STATES} LIMIT 1" if not self._native_id else "SELECT 1")  # raises why it was listed whole
        for parent, folder, title, created, permission in database.rows(query, self._native_id):
            scripted = '"permission":"question","pattern":"*","action":"deny"' in optional(permission)
            return self.new_session(
                self._native_id,
                parent=optional(parent),
                kind="subagent" if parent else "main",
                cwd=optional(folder),
                title="" if optional(title).startswith(("New session - ", "Child session - ")) else optional(title),
                started_at=times.iso_or(created, ""),
                interactive=not (parent or scripted),
            )
        return None

    def _find_origin(self, database: Database, session: Session) -> str:
        """No row names a fork's parent. It is the session with a message of the same millisecond as a copy."""
        from vault.store import session_file

        copies = database.rows(
            """SELECT message.time_created FROM message JOIN session ON session.id = session_id
            WHERE session_id = ? AND message.time_created < session.time_created ORDER BY 1 DESC""",
            self._native_id,
        )
        for (created,) in copies:
            for (origin,) in database.rows(
                """SELECT session.id FROM session CROSS JOIN message ON session_id = session.id
                WHERE session.time_created <= ? AND directory = ? AND message.time_created = ?""",
                *(created, session.cwd, created),
            ):
                session.kind, session.parent, self._inherited_until = "fork", self.new_session(origin).id, created
                return str(origin)
        if copies and (path := session_file.locate(session)) and session_file.read(path)[0].parent:
            self._inherited_until = copies[0][0]  # the vault got them before the parent was deleted
        return ""

    def _events(self, database: Database, session: Session, undone_from: str) -> list[Event]:
        rows = database.rows(
            "SELECT id, time_created FROM message WHERE session_id = ? AND time_created > ? ORDER BY time_created, id",
            *(self._native_id, self._inherited_until),
        )
        events: list[Event] = []
        typed_command = False
        for number, (key, created) in enumerate(rows, 1):
            if key == undone_from:
                break
            if key in self._finished:
                events += self._finished[key]
                continue
            try:
                message = _record(database.rows("SELECT data FROM message WHERE id = ?", key)[0][0])
                parts = database.rows("SELECT id, data FROM part WHERE message_id = ? ORDER BY id", key)
                by_user, typed_command = (
                    typed_command,
                    any("was executed by the user" in data[:99] for _, data in parts),
                )
                found = list(self._message(session, key, times.iso(created / 1000), message, parts, by_user))
                done = "completed" in message["time"] if message["role"] == "assistant" else number < len(rows)
            except MALFORMED:
                found, done = [], True
                self.damaged += 1
            if done and not typed_command:
                self._finished[key] = found
            events += found
        return events

    def _message(
        self, session: Session, key: str, time: str, message: Record, parts: list[Any], by_user: bool
    ) -> Iterator[Event]:
        id, model, words = ids.stable_id(self.source, key), optional(message.get("modelID")), []
        session.model = session.model or model
        for part_key, data in parts if message.get("summary") is not True else ():
            part, part_id = _record(data), ids.stable_id(self.source, part_key)
            kind = string(part["type"])
            if kind in ("text", "subtask"):
                text = string(part.get("text", part.get("prompt"))).strip()
                if not text or part.get("synthetic") or part.get("ignored"):
                    continue
                if message["role"] == "user":
                    words.append(text)
                elif "end" in (part.get("time") or {}) or "completed" in message["time"]:
                    yield Event(part_id, "agent", _end(part, time), text, {"model": model} if model else None)
            elif kind == "tool" and part["state"]["status"] in ("completed", "error"):
                yield from _call(part, by_user).events(part_id, _end(part["state"], time))
            elif kind == "compaction":
                yield compaction_event(part_id, time)
            elif kind != "tool" and kind not in _OTHER_PARTS:
                yield from filter(None, [self.unknown_event(part_id, time, kind, part)])
        if words:
            yield Event(id, "delegation" if session.kind == "subagent" else "user", time, "\n".join(words))
        if (error := (message.get("error") or {}).get("data") or {}).get("statusCode") == 429:
            wait = str((error.get("responseHeaders") or {}).get("retry-after"))
            time = _end(message, time)
            resets_at = times.iso(times.seconds(time) + int(wait)) if wait.isdecimal() else None
            yield limit_event(id, time, reached=True, resets_at=resets_at, used_percent=None)


def _record(data: str) -> Record:
    if (record := parse_record(data.encode())) is None:
        raise ValueError("not a JSON object")
    return record


def _end(record: Record, default: str) -> str:
    moments = record.get("time") or {}
    end = moments.get("end") or moments.get("completed")
    return times.iso(end / 1000) if end else default


def _call(part: Record, by_user: bool) -> Call:
    state = part["state"]
    call, details = Call(part["tool"], state.get("input")), state.get("metadata") or {}
    call.result, call.diff = optional(state.get("output") or state.get("error")), optional(details.get("diff"))
    call.failed, call.interrupted = state["status"] == "error", bool(details.get("interrupted"))
    call.exit_code, call.by = details.get("exit"), "user" if by_user else "agent"
    return call


AGENT = OpenCode()
