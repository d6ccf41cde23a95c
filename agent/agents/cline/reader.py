"""Reading a Cline session: its messages, and the manifest beside them."""

import os
import re
from collections.abc import Iterator
from typing import Any

from agent.adapter.events import refusal_event, reply_event
from agent.adapter.reader import CARRIED_ID_START, Batch, Reader, modified, until
from agent.adapter.records import MALFORMED, Record, json_object, load, load_beside, optional, parts_of, string, text_of
from agent.adapter.tool_calls import Call
from agent.adapter.undone_turns import Undoing, is_stored_as_fork
from agent.agents.cline.places import MESSAGES
from vault import files, ids, times
from vault.events import Event, Session, compaction_event

LIMIT = r"(?i)\b429\b|quota|(?:rate|usage).limit|insufficient.(?:credits|balance)"
_OTHER_BLOCKS = {"text", "thinking", "redacted_thinking", "image", "file", "media"}
_OWN_PROMPTS = ("[TASK RESUMPTION]", "The user approved switching to act mode. Continue with the approved plan now.")
_FINISHERS = {"submit_and_exit": "summary", "attempt_completion": "result", "plan_mode_respond": "response"}


class DocumentReader(Reader):
    """For one JSON document, which Cline writes anew after each step. What it no longer holds was undone."""

    source = "cline"

    def reset(self) -> None:
        super().reset()
        self._session: Session | None = None
        self._undoing = Undoing()
        self.whole = True  # false once the agent has dropped turns for another reason than an undo

    def describe(self, document: Any) -> Session:
        raise NotImplementedError

    def events(self, session: Session, document: Any) -> Iterator[Event]:
        """All that it holds. A damaged message is counted and passed over."""
        raise NotImplementedError

    def peek(self) -> Session | None:
        try:
            return self.describe(load(self.path))
        except MALFORMED:
            return None
        finally:
            self.reset()

    def read(self) -> Iterator[Batch]:
        document = load(self.path)
        self.damaged, self._awaited = 0, {}
        self.unknown.clear()
        try:
            session = self._session = self._session or self.describe(document)
            events = list(self.events(session, document))
        except MALFORMED:  # also while it is half written
            self.damaged += 1
            return
        whole = self.whole and not self.damaged
        self.emit_all(session, self._undoing.news(session, events, modified(self.path), whole=whole))
        yield from self.take()


class SessionReader(DocumentReader):
    """A fork, an undo and an edited prompt each begin a session with copies of the messages so far."""

    def reset(self) -> None:
        super().reset()
        self._calls: dict[str, Call] = {}
        self._origin_file = self._forked_at = ""

    def describe(self, document: Record) -> Session:
        folder, name = os.path.split(self.path.removesuffix(MESSAGES))
        lead, manifest = os.path.basename(folder), self._manifest()
        cwd = optional(manifest.get("cwd"))
        if name != lead:
            return self.new_session(f"{lead}__{name}", works_for=lead, cwd=cwd)
        session = self.new_session(lead, cwd=cwd, interactive=manifest.get("interactive") is not False)
        self._find_origin(session, document["messages"])
        return session

    def _find_origin(self, session: Session, messages: list[Record]) -> None:
        """Only `/fork` names the parent. It is the session that holds the last copy, and began before that did."""
        store, began = os.path.dirname(os.path.dirname(self.path)), _beginning(session.native_id)
        dated = (each for each in messages if isinstance(each, dict) and isinstance(each.get("ts"), int))
        copies = [each for each in dated if each["ts"] < began and optional(each.get("id"))]
        if not copies:
            return
        forked_at, mark = times.iso(began / 1000), f'"{copies[-1]["id"]}"'
        earlier = (name for name in files.names_in(store) if 0 < _beginning(name) <= copies[-1]["ts"])
        for name in sorted(earlier, key=_beginning, reverse=True):
            if mark in files.read_text(path := f"{store}/{name}/{name}{MESSAGES}"):
                session.kind, session.parent = "fork", self.new_session(name).id
                self._origin_file, self._forked_at = path, forked_at
                return
        if is_stored_as_fork(session):
            self._forked_at = forked_at

    def read(self) -> Iterator[Batch]:
        batches = list(super().read())
        if self._origin_file:
            origin, self._origin_file = self._origin_file, ""
            yield from until(SessionReader(origin), self._forked_at)
        yield from batches

    def events(self, session: Session, document: Record) -> Iterator[Event]:
        self._calls, time = {}, ""
        compaction = load_beside(self.path.removesuffix(MESSAGES) + ".compaction.json") or {}
        for number, message in enumerate(document["messages"]):
            try:
                time = times.iso(message["ts"] / 1000) if "ts" in message else time or modified(self.path)
                key = optional(message.get("id"))
                if time >= self._forked_at and not key.startswith(CARRIED_ID_START):
                    yield from self._message(session, ids.stable_id(session.id, key or number), time, message)
                    if number + 1 == compaction.get("source_message_count"):
                        when = times.iso_or(compaction.get("updated_at"), time)
                        id = ids.stable_id(session.id, number, "compaction")
                        yield compaction_event(id, when, _summary(compaction))
            except MALFORMED:
                self.damaged += 1
        for call in self._calls.values():
            for command in _commands(call):
                self.await_result(session, command.unfinished(time))

    def _manifest(self) -> Record:
        folder = os.path.dirname(self.path)
        manifest = load_beside(f"{folder}/{os.path.basename(folder)}.json")
        if not isinstance(manifest, dict):  # without its folder, the session would go to the wrong project
            raise ValueError("no manifest")
        return manifest

    def _message(self, session: Session, id: str, time: str, message: Record) -> Iterator[Event]:
        marks, blocks = message.get("metadata") or {}, parts_of(message["content"])
        text = text_of([block for block in blocks if block["type"] == "text"]).strip()
        if "compaction" in optional(marks.get("kind")):
            self.whole = False
            yield compaction_event(id, time, optional(marks.get("summary")))
        elif marks.get("displayRole") in ("system", "status", "error") or marks.get("userRunSpan") == 0:
            if marks.get("displayRole") == "error" and re.search(LIMIT, text):
                yield refusal_event(id, time)
        elif message["role"] == "assistant":
            model = optional((message.get("modelInfo") or {}).get("id"))
            session.model = session.model or model
            if text:
                yield reply_event(id, time, text, model)
        elif session.kind == "subagent":
            yield from [Event(id, "delegation", time, _typed(text) or text)] if text else []
        elif typed := _typed(text):
            is_command = typed[0] == "/" and "<user_command" in text
            yield Event(id, "user", time, typed, {"slash": True} if is_command else None)
        for number, block in enumerate(blocks):
            kind, block_id = string(block["type"]), ids.stable_id(id, number)
            if kind == "tool_use" and (field := _FINISHERS.get(block["name"])):
                if (summary := optional(block["input"].get(field)).strip()) and summary != text:
                    yield Event(block_id, "agent", time, summary)
            elif kind == "tool_use":
                self._calls[string(block["id"])] = Call(block_id, block["name"], block.get("input"))
            elif kind == "tool_result":
                if asked := self._calls.pop(block["tool_use_id"], None):
                    yield from _results(asked, time, block)
            elif kind not in _OTHER_BLOCKS:
                yield from self.unknown_events(block_id, time, kind, block)


def _beginning(native_id: str) -> int:
    """An id starts with the time, in milliseconds. The manifest's own time moves with each resume."""
    return int(native_id[:13]) if re.match(r"\d{13}", native_id) else 0


def _summary(compaction: Record) -> str:
    first = (compaction.get("messages") or [{}])[0]
    return optional((first.get("metadata") or {}).get("summary"))


def _typed(text: str) -> str:
    """Cline puts what the user typed in a tag, so a message without one is its own."""
    opening = re.search(r"<(user_input|task|user_message|feedback)(?: mode=\"\w+\")?>", text)
    if not opening:
        return ""
    rest = text[opening.end() :]
    words = (rest.rpartition(f"</{opening[1]}>")[0] or rest).strip()
    if words.startswith("<mode_notice>"):
        words = words.partition("</mode_notice>")[2].strip()
    first, *commands = words.split('<user_command slash="')
    for command in commands:  # each holds a workflow's text, in the place of its name
        first += "/" + command.partition('"')[0] + command.partition("</user_command>")[2]
    return "" if first.startswith(_OWN_PROMPTS) else first


def _commands(call: Call) -> list[Call]:
    """One call runs many commands."""
    if call.name != "run_commands":
        return []
    listed = call.arguments.get("commands") or call.arguments.get("command") or call.arguments.get("input") or []
    lines = (
        " ".join([each["command"], *each.get("args", [])]) if isinstance(each, dict) else each
        for each in (listed if isinstance(listed, list) else [listed])
    )
    return [Call(ids.stable_id(call.id, n), "bash", {"command": string(line)}) for n, line in enumerate(lines)]


def _results(call: Call, time: str, block: Record) -> Iterator[Event]:
    content = block.get("content")
    if isinstance(content, str) and content.startswith('{"query"'):
        content = json_object(content) or content
    outcomes = [each for each in (content if isinstance(content, list) else [content]) if isinstance(each, dict)]
    if not any("success" in each for each in outcomes):
        said = text_of(content) if isinstance(content, str | list) else ""
        outcomes = [{"result": said, "success": not block.get("is_error")}]
    for number, each in enumerate(_commands(call) or [call]):
        outcome = outcomes[min(number, len(outcomes) - 1)]
        error = optional(outcome.get("error"))
        each.result, each.failed = optional(outcome.get("result")) or error, not outcome.get("success")
        if each.is_command:
            code = re.fullmatch(r"Command exited with code (\d{1,9})", error)
            each.exit_code = int(code[1]) if code else None if each.failed else 0
            each.result, each.interrupted = each.result.removeprefix(f"[{error}]").lstrip("\n"), "aborted" in error
        yield from each.events(time)
