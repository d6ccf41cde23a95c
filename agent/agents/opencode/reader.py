"""Reading an OpenCode session's rows."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from agent.adapter import templates
from agent.adapter.events import Misread, compaction_events, refusal_event, reply_event, slash_command_events
from agent.adapter.reader import CARRIED_FIELD, Batch, Reader, modified, until
from agent.adapter.records import MALFORMED, Record, json_object, optional, parse_record, string, text_of
from agent.adapter.tool_calls import Call
from agent.adapter.undone_turns import Undoing, is_stored_as_fork
from agent.agents.opencode.database import FIRST, SECOND, Database, state, state_of, undone_from
from vault import ids, paths, times
from vault.events import Event, Session, compaction_event
from vault.projects import checkout
from vault.store import session_file

_OTHER_PARTS = {"agent", "file", "patch", "reasoning", "retry", "snapshot", "step-finish", "step-start"}
_OTHER_ROWS = {"agent-switched", "idle", "location-switched", "model-switched", "skill", "synthetic", "system"}
_DELEGATED = "You are a subagent spawned by another session.\n"


class OpenCodeReader(Reader):
    """Rows change in place, and an undo deletes them. A fork copies them under new ids, with their old times.

    OpenCode 2 copies version 1's messages under the same ids. Those are still read from the old tables, so that
    their events keep their ids.
    """

    source = "opencode"

    def reset(self) -> None:
        super().reset()
        self._file, _, self._native_id = (self.path, "", "") if os.path.exists(self.path) else self.path.rpartition("#")
        self._session: Session | None = None
        self._inherited_until = 0
        self._finished: dict[str, list[Event]] = {}  # by message
        self._undoing = Undoing()
        self._templates: list[templates.Template] = []
        self._compaction: tuple[str, str] | None = None  # the id and time of one whose summary is to come
        self._corrected: set[str] = set()

    def stamp(self) -> str:
        return state(self.path)[1]

    def peek(self) -> Session | None:
        with Database(self._file, self.path) as database:
            return self._described(database)

    def read(self) -> Iterator[Batch]:
        origin = ""
        with Database(self._file, self.path) as database:
            if not self._session and (session := self._described(database)):
                self._session, origin = session, self._find_origin(database, session)
                self._templates = _commands_for(session.cwd)
            state = database.states("id = ?", self._native_id).get(self._native_id)
            if not self._session or not state:
                return
            events = self._events(database, self._session, undone_from(state[1]))
        if origin:
            yield from until(OpenCodeReader(f"{self._file}#{origin}"), self._session.started_at)
        updated = times.iso_or(state_of(*state)[0], modified(self._file))
        corrections = [event for event in events if isinstance(event, Misread) and event.id not in self._corrected]
        self._corrected.update(event.id for event in corrections)
        events = [event for event in events if not isinstance(event, Misread)]
        news = self._undoing.news(self._session, events, updated, whole=not self.damaged)
        self.emit_all(self._session, corrections + news)
        yield from self.take()

    def _as_typed(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            prompt = event.type == "user" and not event.data
            command = templates.command_behind(self._templates, event.text) if prompt else ""
            yield from slash_command_events(event, command, event.text) if command else [event]

    def _described(self, database: Database) -> Session | None:
        table = SECOND if database.has(SECOND, self._native_id) and not database.has(FIRST, self._native_id) else FIRST
        query = f"SELECT parent_id, directory, title, time_created / 1000.0, permission FROM {table} WHERE id = ?"
        if not self._native_id:
            database.states("time_updated >= ?", 0)  # raises why it was listed whole
        if not database.has(table, self._native_id):
            return None
        for parent, folder, title, created, permission in database.rows(query, self._native_id):
            scripted = '"permission":"question","pattern":"*","action":"deny"' in optional(permission)
            scripted |= table == SECOND and self._began_with_run(database)
            return self.new_session(
                self._native_id,
                works_for=optional(parent),
                cwd=optional(folder),
                title="" if optional(title).startswith(("New session - ", "Child session - ")) else optional(title),
                started_at=times.iso_or(created, ""),
                interactive=not scripted,
            )
        return None

    def _began_with_run(self, database: Database) -> bool:
        """A prompt from `opencode run` lists files, but no agents. One that cv carried lists neither."""
        query = """SELECT data FROM session_message WHERE session_id = ? AND type = 'user' AND data LIKE '%"files":%'
            ORDER BY seq LIMIT 1"""
        return any("agents" not in json_object(data) for (data,) in database.rows(query, self._native_id))

    def _find_named_origin(self, database: Database, session: Session) -> str:
        query = "SELECT fork_session_id, time_created FROM session_v2 WHERE id = ? AND fork_session_id IS NOT NULL"
        for origin, created in database.rows(query, self._native_id):
            parent = self.new_session(origin)
            session.kind, session.parent = "fork", parent.id
            if (present := database.has(SECOND, origin)) or session_file.locate(parent):
                self._inherited_until = created if isinstance(created, int) else 0
            return str(origin) if present else ""
        return ""

    def _find_origin(self, database: Database, session: Session) -> str:
        """In version 1, a fork's parent is the session with a message of the same millisecond as a copy."""
        if not database.has(FIRST, self._native_id):
            return self._find_named_origin(database, session)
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
        if copies and is_stored_as_fork(session):
            self._inherited_until = copies[0][0]
        return ""

    def _events(self, database: Database, session: Session, first_undone: str) -> list[Event]:
        old, new = self._listed(database)
        if first_undone in (keys := [row[0] for row in (*old, *new)]):
            end = keys.index(first_undone)
            old, new = old[:end], new[: max(end - len(old), 0)]
        self._awaited = {}
        return self._old_events(database, session, old) + self._new_events(database, session, new)

    def _listed(self, database: Database) -> tuple[list[Any], list[Any]]:
        """The messages to read from version 1's tables, and those to read from version 2's."""
        own, values = "WHERE session_id = ? AND time_created > ?", (self._native_id, self._inherited_until)
        old = []
        if database.has(FIRST, self._native_id):
            old = database.rows(f"SELECT id, time_created FROM message {own} ORDER BY time_created, id", *values)
        if not database.has(SECOND, self._native_id):
            return old, []
        new = database.rows(f"SELECT id, time_created, type FROM session_message {own} ORDER BY seq", *values)
        old_keys, new_keys = ({row[0] for row in rows} for rows in (old, new))
        copied = max((number for number, row in enumerate(old, 1) if row[0] in new_keys), default=0)
        # Of the old ones after the last copy, version 2 undid the earlier, and version 1 has since written the later.
        last = max((row[1] for row in new if isinstance(row[1], int)), default=0)
        later = [row for row in old[copied:] if isinstance(row[1], int) and row[1] > last]
        return old[:copied] + later, [row for row in new if row[0] not in old_keys]

    def _new_events(self, database: Database, session: Session, rows: list[Any]) -> list[Event]:
        events: list[Event] = []
        for key, _, kind in rows:
            if (found := self._finished.get(key)) is None:
                awaited = len(self._awaited)
                try:
                    message = _record(database.rows("SELECT data FROM session_message WHERE id = ?", key)[0][0])
                    found = list(self._as_typed(self._new_message(session, key, string(kind), message)))
                    done = _is_finished(kind, message)
                except MALFORMED:
                    found, done = [], True
                    self.damaged += 1
                if done and len(self._awaited) == awaited:
                    self._finished[key] = found
            events += found
        return events

    def _old_events(self, database: Database, session: Session, rows: list[Any]) -> list[Event]:
        events: list[Event] = []
        typed_command = False
        for number, (key, created) in enumerate(rows, 1):
            if key in self._finished:
                events += self._finished[key]
                continue
            awaited = len(self._awaited)
            try:
                message = _record(database.rows("SELECT data FROM message WHERE id = ?", key)[0][0])
                parts = database.rows("SELECT id, data FROM part WHERE message_id = ? ORDER BY id", key)
                by_user = typed_command  # the message before announces a command that the user typed
                typed_command = any("was executed by the user" in data[:99] for _, data in parts)
                time = times.iso(created / 1000)
                found = list(self._as_typed(self._old_message(session, key, time, message, parts, by_user)))
                done = "completed" in message["time"] if message["role"] == "assistant" else number < len(rows)
            except MALFORMED:
                found, done = [], True
                self.damaged += 1
            if done and not typed_command and len(self._awaited) == awaited:
                self._finished[key] = found
            events += found
        return events

    def _old_message(
        self, session: Session, key: str, time: str, message: Record, parts: list[Any], by_user: bool
    ) -> Iterator[Event]:
        id, model, words = ids.stable_id(self.source, key), optional(message.get("modelID")), []
        if any(CARRIED_FIELD in (_record(data).get("metadata") or ()) for _, data in parts[:1]):
            return
        session.model = session.model or model
        if message.get("summary") is True:
            if self._compaction and "completed" in message["time"]:
                texts = (part for _, data in parts if (part := _record(data))["type"] == "text")
                yield from compaction_events(*self._compaction, text_of(list(texts)))
                self._compaction = None
            parts = []
        for part_key, data in parts:
            part, part_id = _record(data), ids.stable_id(self.source, part_key)
            kind = string(part["type"])
            if kind in ("text", "subtask"):
                text = string(part.get("text", part.get("prompt"))).strip()
                if not text or part.get("synthetic") or part.get("ignored"):
                    continue
                if message["role"] == "user":
                    words.append(text)
                elif "end" in (part.get("time") or {}) or "completed" in message["time"]:
                    yield reply_event(part_id, _ended_at(part, time), text, model)
            elif kind == "tool" and part["state"]["status"] in ("completed", "error"):
                yield from _old_call(part_id, part, by_user).events(_ended_at(part["state"], time))
            elif kind == "tool" and part["state"]["status"] == "running":
                self.await_result(session, _old_call(part_id, part, by_user).unfinished(time))
            elif kind == "compaction":
                self._compaction = part_id, time
            elif kind != "tool" and kind not in _OTHER_PARTS:
                yield from self.unknown_events(part_id, time, kind, part)
        if words:
            yield Event(id, "delegation" if session.kind == "subagent" else "user", time, "\n".join(words))
        if (error := (message.get("error") or {}).get("data") or {}).get("statusCode") == 429:
            wait = str((error.get("responseHeaders") or {}).get("retry-after"))
            time = _ended_at(message, time)
            yield refusal_event(id, time, times.iso(times.seconds(time) + int(wait)) if wait.isdecimal() else None)

    def _new_message(self, session: Session, key: str, kind: str, message: Record) -> Iterator[Event]:
        """In version 2, a message is one row with all its parts."""
        id, time = ids.stable_id(self.source, key), times.iso(message["time"]["created"] / 1000)
        if CARRIED_FIELD in (message.get("metadata") or ()):
            return
        if kind == "user":
            delegated = session.kind == "subagent"
            if text := string(message["text"]).removeprefix(_DELEGATED if delegated else "").strip():
                yield Event(id, "delegation" if delegated else "user", time, text)
        elif kind == "assistant":
            yield from self._new_reply(session, id, time, message)
        elif kind == "shell":
            call = Call(id, "shell", {"command": string(message["command"])})
            call.result, call.exit_code = optional((message.get("output") or {}).get("output")), message.get("exit")
            call.by, call.interrupted = "user", message.get("status") == "killed"
            if _is_finished(kind, message):
                yield from call.events(_ended_at(message, time))
            else:
                self.await_result(session, call.unfinished(time))
        elif kind == "compaction":
            if message.get("status") == "completed":
                yield compaction_event(id, time, optional(message.get("summary")))
        elif kind not in _OTHER_ROWS:
            yield from self.unknown_events(id, time, kind, message)

    def _new_reply(self, session: Session, id: str, time: str, message: Record) -> Iterator[Event]:
        model, parts = optional((message.get("model") or {}).get("id")), message["content"]
        session.model = session.model or model
        for number, part in enumerate(parts):
            kind, part_id = string(part["type"]), ids.stable_id(id, number)
            if kind == "text":
                whole = number + 1 < len(parts) or "completed" in message["time"]
                if whole and (text := string(part["text"]).strip()):
                    yield reply_event(part_id, time, text, model)
            elif kind == "tool" and part["state"]["status"] in ("completed", "error"):
                time = _ended_at(part, time)
                yield from _new_call(part_id, part).events(time)
            elif kind == "tool" and part["state"]["status"] == "running":
                self.await_result(session, _new_call(part_id, part).unfinished(time))
            elif kind not in ("tool", "reasoning"):
                yield from self.unknown_events(part_id, time, kind, part)
        error = message.get("error") or {}
        if error.get("status") == 429 or error.get("type") == "provider.quota":
            wait = (message.get("retryAfterMs") or error.get("retryAfterMs") or 0) // 1000
            time = _ended_at(message, time)
            yield refusal_event(id, time, times.iso(times.seconds(time) + wait) if wait else None)


def _commands_for(folder: str) -> list[templates.Template]:
    places = dict.fromkeys([folder, checkout.find(folder).root] if folder else [])
    homes = [*(f"{place}/.opencode" for place in places), f"{paths.user_config()}/opencode"]
    return templates.in_folders(*(f"{home}/{name}" for home in homes for name in ("commands", "command")))


def _record(data: str) -> Record:
    if (record := parse_record(data.encode())) is None:
        raise ValueError("not a JSON object")
    return record


def _old_call(id: str, part: Record, by_user: bool) -> Call:
    state = part["state"]
    call, details = Call(id, part["tool"], state.get("input")), state.get("metadata") or {}
    call.result, call.diff = optional(state.get("output") or state.get("error")), optional(details.get("diff"))
    call.failed, call.interrupted = state["status"] == "error", bool(details.get("interrupted"))
    call.exit_code, call.by = details.get("exit"), "user" if by_user else "agent"
    return call


def _new_call(id: str, part: Record) -> Call:
    state = part["state"]
    details, error = state.get("metadata") or {}, state.get("error") or {}
    call = Call(id, part["name"], state.get("input"))
    call.result = text_of(state.get("content")) or optional(error.get("message"))
    call.failed, call.interrupted = state["status"] == "error", error.get("type") == "aborted"
    call.exit_code = details.get("exit")
    changed = details.get("files")
    call.diff = optional(changed[0].get("patch") if changed and isinstance(changed[0], dict) else details.get("diff"))
    return call


def _is_finished(kind: str, message: Record) -> bool:
    if kind == "compaction":
        return message.get("status") != "running"
    return kind not in ("assistant", "shell") or "completed" in message["time"]


def _ended_at(record: Record, default: str) -> str:
    """When a message or one of its parts ended, if it tells."""
    moments = record.get("time") or {}
    end = moments.get("end") or moments.get("completed")
    return times.iso(end / 1000) if end else default
