"""Reading a Pi session, which is a tree of entries that each name their parent."""

import os
import re
from collections import Counter
from collections.abc import Iterator

from agent.adapter import templates
from agent.adapter.events import expansion_event, refusal_event, reply_event
from agent.adapter.json_lines import LineReader
from agent.adapter.reader import CARRIED_FIELD, until
from agent.adapter.records import Record, optional, string, text_of
from agent.adapter.tool_calls import Call
from agent.agents.pi import places
from vault import ids, times
from vault.events import Event, Session, compaction_event, rewind_event

_OTHER_ENTRIES = {
    *("branch_summary", "context_edit", "custom", "custom_message", "label", "model_change", "session_info"),
    *("thinking_level_change", "usage"),
}
_OTHER_ROLES = {"system", "custom", "hookMessage", "branchSummary", "compactionSummary"}
_FILE = re.compile(r'<file name="([^"\n]+)">')
_LIMIT = r"(?i)^429\b|usage limit|rate.limit"


class PiReader(LineReader):
    """A fork begins with copies of its parent's entries, with their old times. They go to the parent's session."""

    source = "pi"
    record_start = b'{"type"'

    def reset(self) -> None:
        super().reset()
        self._session: Session | None = None
        self._origin: Session | None = None
        self._origin_file = self._leaf = ""
        self._borrowing = self._limited = False
        self._templates: list[templates.Template] = []
        self._calls: dict[str, Call] = {}
        self._tree: dict[str, tuple[str, list[Event]]] = {}  # by entry, its parent and what a rewind would end
        self._moments: Counter[str] = Counter()

    def own_session(self, record: Record) -> Session | None:
        if record["type"] != "session":
            return None
        session = self._named(string(record["id"]), times.iso(record["timestamp"]), optional(record.get("cwd")))
        self._origin_file = optional(record.get("parentSession") or record.get("branchedFrom"))
        if name := re.fullmatch(r"(.{13})-(..)-(..)-(.{3}Z)_(.+)\.jsonl", os.path.basename(self._origin_file)):
            self._origin = self._named(name[5], times.iso_or("{}:{}:{}.{}".format(*name.groups()), ""), session.cwd)
            session.kind, session.parent = "fork", self._origin.id
            if not os.path.exists(self._origin_file):  # the store has moved
                self._origin_file = os.path.join(os.path.dirname(self.path), name[0])
        return session

    def handle(self, record: Record) -> None:
        if session := self.own_session(record):
            self._session = session
            self._templates = templates.in_folders(f"{places.home()}/prompts", f"{session.cwd}/.pi/prompts")
            self._borrowing = bool(self._origin) and os.path.exists(self._origin_file)
            if self._borrowing:
                self.borrowed.append(until(PiReader(self._origin_file), session.started_at))
            return
        if not (session := self._session):
            raise ValueError("the header is missing")
        time, key = times.iso(record["timestamp"]), optional(record.get("id"))
        # The first format had no ids, and Pi adds random ones when it opens such a file.
        self._moments[time] += 1
        owner = self._origin if self._origin and time < session.started_at else session
        id, parent = ids.stable_id(owner.id, time, self._moments[time]), optional(record.get("parentId"))
        if key and parent != self._leaf and (not parent or parent in self._tree):
            self._branch(session, parent, id, time)
        else:
            parent = self._leaf
        undoable: list[Event] = []
        if key and key not in self._tree:
            self._tree[key], self._leaf = (parent, undoable), key
        if CARRIED_FIELD in record or (owner is not session and self._borrowing):
            return
        for event in self._events(owner, id, time, record):
            self.emit(owner, event)
            undoable += [event] if owner is session else []

    def _named(self, native_id: str, started_at: str, cwd: str) -> Session:
        session = self.new_session(native_id, cwd=cwd, started_at=started_at)
        if not re.fullmatch(r"[\da-f-]{36}", native_id):  # one that the user chose is unique only in its folder
            session.id = ids.stable_id(self.source, native_id, started_at)
        return session

    def _branch(self, session: Session, parent: str, id: str, time: str) -> None:
        """`/tree` goes back, or across to a branch that was left before. What returns gets new ids."""
        old, new = self._path_to(self._leaf), self._path_to(parent)
        if left := [event.id for key, events in old.items() if key not in new for event in events]:
            self.emit(session, rewind_event(ids.stable_id(id, "rewind"), time, left))
        for events in (events for key, events in new.items() if key not in old):
            events[:] = [Event(ids.stable_id(was.id, "again"), was.type, time, was.text, was.data) for was in events]
            self.emit_all(session, events)

    def _path_to(self, key: str) -> dict[str, list[Event]]:
        path = []
        while key:
            path.append(key)
            key = self._tree[key][0]
        return {key: self._tree[key][1] for key in reversed(path)}

    def _events(self, session: Session, id: str, time: str, entry: Record) -> Iterator[Event]:
        kind = string(entry["type"])
        if kind == "message":
            yield from self._message(session, id, time, entry["message"])
        elif kind == "compaction":
            yield compaction_event(id, time, optional(entry.get("summary")))
        elif kind == "session_info":
            session.title = optional(entry.get("name"))
        elif kind not in _OTHER_ENTRIES:
            yield from self.unknown_events(id, time, kind, entry)

    def _message(self, session: Session, id: str, time: str, message: Record) -> Iterator[Event]:
        role = string(message["role"])
        if role == "user":
            self._limited = False
            attached, text = _without_files(text_of(message["content"]))
            if command := _skill_behind(text) or templates.command_behind(self._templates, text):
                yield Event(id, "user", time, " ".join([*attached, command]), {"slash": True})
                yield expansion_event(ids.stable_id(id, "expansion"), time, text)
            elif attached or text:
                yield Event(id, "user", time, " ".join([*attached, text]).strip())
        elif role == "assistant":
            yield from self._reply(session, id, time, message)
        elif role == "toolResult":
            call = self._calls.pop(message["toolCallId"], Call(id, message["toolName"], {}))
            yield from _finished(call, message).events(time)
        elif role == "bashExecution":
            call = Call(id, "bash", {"command": string(message["command"])})
            call.result, call.exit_code = optional(message.get("output")), message.get("exitCode")
            call.by, call.interrupted = "user", bool(message.get("cancelled"))
            if not message.get("excludeFromContext"):  # with `!!`, the user keeps it from every model
                yield from call.events(time)
        elif role not in _OTHER_ROLES:
            yield from self.unknown_events(id, time, role, message)

    def _reply(self, session: Session, id: str, time: str, message: Record) -> Iterator[Event]:
        model, parts = optional(message.get("model")), message["content"]
        session.model = session.model or model
        if text := text_of(parts).strip():
            yield reply_event(id, time, text, model)
        for number, part in enumerate(parts if isinstance(parts, list) else ()):
            if part["type"] == "toolCall" and message.get("stopReason") not in ("aborted", "error"):
                call = Call(ids.stable_id(id, number), part["name"], part.get("arguments"))
                self._calls[string(part["id"])] = call
                self.await_result(session, call.unfinished(time))
        retried, self._limited = self._limited, bool(re.search(_LIMIT, optional(message.get("errorMessage"))))
        if self._limited and not retried:
            yield refusal_event(ids.stable_id(id, "limit"), time)


def _without_files(prompt: str) -> tuple[list[str], str]:
    """Pi puts the text of each `@file` argument first. Returns those arguments, and the rest."""
    attached, start = [], 0
    while file := _FILE.match(prompt, start):
        closing = "\n</file>\n" if prompt.startswith("\n", file.end()) else "</file>\n"
        if (end := prompt.find(closing, file.end())) < 0:
            break
        attached.append(f"@{file[1]}")
        start = end + len(closing)
    return attached, prompt[start:].strip()


def _skill_behind(text: str) -> str:
    skill, (_, closed, arguments) = re.match(r'<skill name="([^"\n]+)" location="', text), text.partition("\n</skill>")
    return f"/skill:{skill[1]} {arguments.strip()}".strip() if skill and closed else ""


def _finished(call: Call, result: Record) -> Call:
    call.result, call.failed = text_of(result.get("content")), bool(result.get("isError"))
    details = result.get("details")
    call.diff = optional(details.get("patch")) if isinstance(details, dict) else ""
    if call.is_command:
        output, _, last_line = call.result.rpartition("\n")
        if not call.failed:
            call.exit_code = 0
        elif code := re.fullmatch(r"Command exited with code (\d{1,9})", last_line):
            call.result, call.exit_code = output, int(code[1])
        elif last_line == "Command aborted":
            call.result, call.interrupted = output, True
    return call
