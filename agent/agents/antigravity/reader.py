"""Reading an Antigravity conversation: its steps, and the files that say where it took place and for whom."""

import os
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote

from agent.adapter.events import refusal_event
from agent.adapter.json_lines import LineReader
from agent.adapter.reader import Batch, Reader, modified
from agent.adapter.records import MALFORMED, Record, json_object, load_beside, optional, parse_record, string
from agent.adapter.tool_calls import Call
from agent.adapter.undone_turns import Undoing
from vault import files, ids, times
from vault.events import Event, Session

_EDITORS = ("write_to_file", "replace_file_content", "multi_replace_file_content")
_PROMPT_DELAY_SECONDS = 60
_EXIT_CODE = (
    r"(?m)^[ \t]*The command (?:(?:exited with code|failed with exit code:) (-?\d{1,9})|completed successfully)"
)


class AntigravityReader(LineReader):
    """A step may be written late, or again once it is done. So all are kept by number, and told in that order."""

    source = "antigravity"
    record_start = b'{"step_index"'

    def reset(self) -> None:
        super().reset()
        self._store, _, self._native_id = self.path.rpartition("/.system_generated/")[0].rpartition("/")
        self._steps: dict[int, Record] = {}
        self._session: Session | None = None
        self._told: dict[tuple[int, bool], list[Event]] = {}  # of finished steps, by number and whether a call is known
        self._undoing = Undoing()
        self._unplaced: list[Batch] = []

    def handle(self, record: Record) -> None:
        number = int(record["step_index"])
        step = record | {"type": string(record["type"]), "created_at": times.iso(record["created_at"])}
        earlier = self._steps.get(number)
        if earlier and step["type"] == "USER_INPUT" and earlier["created_at"] != step["created_at"]:  # a rewind
            self._steps = {each: kept for each, kept in self._steps.items() if each < number}
            self._told = {}
        self._steps[number] = step

    def peek(self) -> Session | None:
        return Reader.peek(self)  # no single step tells the session

    def caught_up(self) -> None:
        steps = sorted(self._steps.items())
        if not any(step["type"] in ("USER_INPUT", "PLANNER_RESPONSE") for _, step in steps):
            return
        session = self._session or self._describe([step for _, step in steps])
        self._awaited, self._unplaced = {}, []
        events = list(self._events(session, steps))
        if not session.cwd:  # it would go to the wrong project, so it waits for as long as that may come to light
            self._unplaced = [(session, events)]
            return
        self._session = session
        whole = 0 in self._steps and not self.damaged
        self.emit_all(session, self._undoing.news(session, events, modified(self.path), whole=whole))

    def unfinished(self) -> Iterator[Batch]:
        return iter([*self._unplaced, *super().unfinished()])

    def _describe(self, steps: list[Record]) -> Session:
        store, native_id = self._store, self._native_id
        parent = _parents(store, os.stat(store).st_mtime_ns).get(native_id, "")
        first = next((step for step in steps if step["type"] == "USER_INPUT"), steps[0])
        cwd = _folder_of(store, parent or native_id, _typed(optional(first.get("content"))), first["created_at"])
        used = (optional(call.arguments.get("cwd")) for step in steps for call in self._asked(step))
        cwd = cwd or next((folder for folder in used if folder.startswith("/")), "")
        notes = optional(first.get("content")).rpartition("<USER_SETTINGS_CHANGE>")[2][:500]
        model = re.search(r"`Model Selection` from .*? to (.+?)\.(?:\s|$)", notes)
        began = steps[0]["created_at"]
        return self.new_session(native_id, works_for=parent, cwd=cwd, model=model[1] if model else "", started_at=began)

    def _events(self, session: Session, steps: list[tuple[int, Record]]) -> Iterator[Event]:
        """Results name no call. They follow in the order of the calls, and one that never came leaves a gap."""
        waiting: list[Call] = []
        expected = 0
        for number, step in steps:
            kind, time = step["type"], step["created_at"]
            del waiting[: max(number - expected, 0)]
            expected, asked = number + 1, None
            if kind in ("USER_INPUT", "PLANNER_RESPONSE"):
                waiting = self._asked(step)
            elif waiting and (step.get("source") != "SYSTEM" or kind == "ERROR_MESSAGE"):
                asked = waiting.pop(0)
            if step.get("status") in ("RUNNING", "PENDING", "GENERATING", "IN_PROGRESS", "WAITING"):
                if asked:
                    self.await_result(session, asked.unfinished(time))
                if asked or number == steps[-1][0]:
                    continue
            if (key := (number, bool(asked))) not in self._told:
                self._told[key] = list(self._step(session, ids.stable_id(session.id, number, time), step, asked))
            yield from self._told[key]
        for call in waiting:
            self.await_result(session, call.unfinished(steps[-1][1]["created_at"]))

    def _step(self, session: Session, id: str, step: Record, asked: Call | None) -> Iterator[Event]:
        kind, time, text = step["type"], step["created_at"], optional(step.get("content"))
        if asked:
            yield from _finished(asked, step).events(time)
        elif kind == "USER_INPUT":
            if (words := _typed(text)) and (session.parent or step.get("source") == "USER_EXPLICIT"):
                yield Event(id, "delegation" if session.parent else "user", time, words)
        elif kind == "PLANNER_RESPONSE":
            if text.strip():
                yield Event(id, "agent", time, text.strip())
        elif kind == "ERROR_MESSAGE":
            if re.search(r"(?i)RESOURCE_EXHAUSTED|quota", text + optional(step.get("error"))):
                yield refusal_event(id, time)
        elif step.get("source") not in ("SYSTEM", "MODEL", "USER_EXPLICIT", "USER_IMPLICIT"):
            yield from self.unknown_events(id, time, kind, step)

    def _asked(self, step: Record) -> list[Call]:
        if "calls" not in step:
            place = ids.stable_id(self.source, self._native_id), int(step["step_index"]), step["created_at"]
            try:
                calls = enumerate(step.get("tool_calls") or ())
                step["calls"] = [_call(ids.stable_id(*place, number), each) for number, each in calls]
            except MALFORMED:
                step["calls"] = []
                self.damaged += 1
        return list(step["calls"])


def _typed(content: str) -> str:
    """Notes on the time and the settings follow the request. A step with only those has none."""
    _, opened, rest = content.partition("<USER_REQUEST>")
    if opened:
        return (rest.rpartition("</USER_REQUEST>")[0] or rest).partition("\n<ADDITIONAL_METADATA>")[0].strip()
    return "" if re.match(r"\s*<[A-Z_]+>", content) else content.strip()


def _call(id: str, asked: Record) -> Call:
    """In the words of `Call`."""
    name, arguments = asked["name"], {key: _decoded(value) for key, value in (asked.get("args") or {}).items()}
    if name == "run_command":
        return Call(id, "bash", {"command": string(arguments["CommandLine"]), "cwd": arguments.get("Cwd")})
    if name == "view_file":
        return Call(id, "view", {"path": arguments.get("AbsolutePath")})
    path = optional(arguments.get("TargetFile"))
    if name in _EDITORS and "/.gemini/antigravity-cli/brain/" not in path:  # it keeps its own plans there
        chunks = arguments.get("ReplacementChunks")
        edits = [
            {
                "old_string": each.get("TargetContent"),
                "new_string": each.get("ReplacementContent", each.get("CodeContent")),
            }
            for each in (chunks if isinstance(chunks, list) else [arguments])
        ]
        return Call(id, "edit", {"path": path, "edits": edits})
    return Call(id, name, arguments)


def _decoded(value: object) -> object:
    """The shortened transcript has each argument as JSON in a string."""
    if isinstance(value, str) and value[:1] + value[-1:] in ('""', "[]"):
        return json_object(f'{{"value":{value}}}').get("value", value)
    return value


def _finished(call: Call, step: Record) -> Call:
    report = re.sub(r"\A(?:(?:Created|Completed) At: .*\n?)+", "", optional(step.get("content")))
    call.result = report.strip() or optional(step.get("error"))
    call.failed = step.get("status") == "ERROR" or step["type"] == "ERROR_MESSAGE" or bool(step.get("error"))
    call.interrupted = step.get("status") in ("CANCELED", "USER_CANCELED", "ABORTED")
    if call.is_command:
        summary, label, output = report.partition("Output:\n")
        call.result = textwrap.dedent(output).lstrip("\t") if label else call.result
        if isinstance(step.get("exit_code"), int):
            call.exit_code = step["exit_code"]
        elif code := re.search(_EXIT_CODE, summary[:1000]):
            call.exit_code = int(code[1] or 0)
    return call


def subagents_of(store: str, native_id: str) -> list[str]:
    return [name.removesuffix(".json") for name in files.names_in(f"{store}/{native_id}/.system_generated/subagents")]


@lru_cache(maxsize=1)
def _parents(store: str, version: int) -> dict[str, str]:
    return {child: parent for parent in files.names_in(store) for child in subagents_of(store, parent)}


def _folder_of(store: str, native_id: str, first_prompt: str, sent_at: str) -> str:
    """The prompt history names it. A conversation's first prompt is listed before the conversation has an id."""
    home = os.path.dirname(store)
    history = f"{home}/history.jsonl"
    by_id, by_prompt = _history(history, files.stamp(history)) if os.path.exists(history) else ({}, {})
    if native_id in by_id:
        return by_id[native_id]
    latest = load_beside(f"{home}/cache/last_conversations.json")
    folders = {folder for folder, id in latest.items() if id == native_id} if isinstance(latest, dict) else set()
    if not folders:
        same = by_prompt.get(first_prompt, [])
        folders = {folder for moment, folder in same if abs(moment - times.seconds(sent_at)) < _PROMPT_DELAY_SECONDS}
    return _path(folders.pop()) if len(folders) == 1 else ""


def _path(folder: str) -> str:
    return unquote(folder.removeprefix("file://")) if folder.startswith("file://") else folder


@lru_cache(maxsize=1)
def _history(path: str, stamp: str) -> tuple[dict[str, str], dict[str, list[tuple[float, str]]]]:
    by_id: dict[str, str] = {}
    by_prompt: dict[str, list[tuple[float, str]]] = {}
    with open(path, "rb") as file:
        for entry in filter(None, map(parse_record, file)):
            with suppress(*MALFORMED):
                folder = _path(string(entry["workspace"]))
                if native_id := optional(entry.get("conversationId")):
                    by_id.setdefault(native_id, folder)
                else:
                    by_prompt.setdefault(entry["display"].strip(), []).append((entry["timestamp"] / 1000, folder))
    return by_id, by_prompt
