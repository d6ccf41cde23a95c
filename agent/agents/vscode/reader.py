"""Reading a VS Code chat: one document, or a log of the changes to it."""

import os
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote, urlsplit

from agent.adapter.events import refusal_event, reply_event, signed, tool_event
from agent.adapter.json_lines import LineReader
from agent.adapter.reader import Batch, modified, until
from agent.adapter.records import MALFORMED, Record, load, load_beside, optional, string
from agent.adapter.undone_turns import Undoing, is_stored_as_fork
from vault import files, ids, times
from vault.events import Event, Session, command_event, edit_event, plan_event

_START, _SET, _PUSH, _DELETE = range(4)
_ENDED = (1, 2, 3)  # complete, cancelled, failed
# On a request that a button, a finished command or another session sent.
_NOT_TYPED = ("confirmation", "isSystemInitiated", "hiddenFromTranscript", "requestHiddenFromTranscript", "origin")
_WORDS = ("markdownContent", "markdownVuln", "inlineReference")
_OTHER_PARTS = {
    *("autoModeResolution", "clearToPreviousToolInvocation", "codeblockUri", "command", "confirmation"),
    *("disabledClaudeHooks", "elicitation", "elicitationSerialized", "extensions", "externalEdit", "hook", "info"),
    *("mcpServersStarting", "multiDiffData", "planReview", "prepareToolInvocation", "progressMessage", "progressTask"),
    *("progressTaskSerialized", "pullRequest", "questionCarousel", "systemNotification", "thinking", "treeData"),
    *("undoStop", "warning", "workspaceEdit"),
}
_STATUSES = {"completed": "completed", "in-progress": "in_progress"}
_DENIED = (False, {"type": 0}, {"type": 5})  # the last is Skip


class ChatReader(LineReader):
    """A fork has copies of its parent's requests, with their old times. Editing a request deletes those after it."""

    source = "vscode"
    record_start = b'{"kind"'

    def reset(self) -> None:
        super().reset()
        self._chat: Record = {}
        self._session: Session | None = None
        self._inherited_until = 0
        self._told: dict[str, list[Event]] = {}  # of the requests that have ended
        self._undoing = Undoing()

    def read(self) -> Iterator[Batch]:
        if self.path.endswith(".jsonl"):
            yield from super().read()
            return
        document = load(self.path)
        self._chat, self.damaged = (document, 0) if isinstance(document, dict) else ({}, 1)
        self.caught_up()
        yield from self._drain()

    def peek(self) -> Session | None:
        if self.path.endswith(".jsonl"):
            return super().peek()
        document = load(self.path)
        return self._described(document) if isinstance(document, dict) else None

    def own_session(self, record: Record) -> Session | None:
        return self._described(record["v"]) if record["kind"] == _START else None

    def handle(self, record: Record) -> None:
        if (kind := record["kind"]) == _START:
            self._chat = dict(record["v"])
            return
        *way, key = record["k"]
        holder: Any = self._chat
        if record["k"][0] not in ("requests", "customTitle", "workingDirectory"):  # such as the unsent draft
            return
        for step in way:
            holder = holder[step]
        if kind == _PUSH:
            items = holder.setdefault(key, []) if isinstance(holder, dict) else holder[key]
            items[record.get("i", len(items)) :] = record.get("v") or []
        elif kind in (_SET, _DELETE):
            value = record.get("v")
            if key == "result" and isinstance(value, dict):
                value.pop("metadata", None)  # all that the model was sent, which is most of the file
            holder[key] = value
        else:
            self.unknown[f"change {kind}"[:80]] += 1

    def caught_up(self) -> None:
        if not isinstance(requests := self._chat.get("requests"), list) or not (requests or self._session):
            return
        if not (session := self._session):
            session = self._session = self._described(self._chat)
            self._find_origin(session, requests)
        session.title = session.title or optional(self._chat.get("customTitle"))
        events: list[Event] = []
        for number, request in enumerate(requests):
            try:
                if request.get("shouldBeRemovedOnSend") == {"requestId": request.get("requestId")}:
                    break  # undone, with all after it
                if not 0 < (request.get("timestamp") or 0) <= self._inherited_until:
                    events += self._request(session, request, number, last=number == len(requests) - 1)
            except MALFORMED:
                self.damaged += 1
        self.emit_all(session, self._undoing.news(session, events, modified(self.path), whole=not self.damaged))

    def _described(self, chat: Record) -> Session:
        (folder, name), created = os.path.split(self.path), chat.get("creationDate")
        return self.new_session(
            name.rpartition(".")[0],
            cwd=_path(optional(chat.get("workingDirectory"))) or _workspace(os.path.dirname(folder)),
            started_at=times.iso_or(created / 1000, "") if isinstance(created, int) else "",
        )

    def _find_origin(self, session: Session, requests: list[Any]) -> None:
        """No field names a fork's parent. It is an older chat with a request of the same millisecond as a copy."""
        moments = (request.get("timestamp") for request in requests if isinstance(request, dict))
        created = self._chat["creationDate"] if session.started_at else 0
        if not (copied := max((each for each in moments if isinstance(each, int) and each < created), default=0)):
            return
        folder = os.path.dirname(self.path)
        for path in sorted(f"{folder}/{name}" for name in files.names_in(folder) if name.endswith((".json", ".jsonl"))):
            other = ChatReader(path).peek() if _holds(path, copied) else None
            if other and other.started_at and times.seconds(other.started_at) <= copied / 1000:
                session.kind, session.parent, self._inherited_until = "fork", other.id, copied
                self.borrowed.append(until(ChatReader(path), session.started_at))
                return
        if is_stored_as_fork(session):
            self._inherited_until = copied

    def _request(self, session: Session, request: Record, number: int, *, last: bool) -> list[Event]:
        id = ids.stable_id(session.id, request.get("requestId") or number)
        if id in self._told:
            return self._told[id]
        sent = request.get("timestamp")
        time = times.iso(sent / 1000) if sent else session.started_at or modified(self.path)
        message, model = request["message"], optional(request.get("modelId"))
        text = string(message if isinstance(message, str) else message["text"]).strip()
        session.model = session.model or model
        events = [Event(id, "user", time, text)] if text and not any(map(request.get, _NOT_TYPED)) else []
        state = request.get("modelState")
        if not last or (state["value"] in _ENDED if state else request.get("result") or request.get("isCanceled")):
            events += self._response(id, time, request)
            self._told[id] = events
        return events

    def _response(self, id: str, time: str, request: Record) -> Iterator[Event]:
        """A reply comes in fragments. Those between two actions are one message."""
        ended = (request.get("modelState") or {}).get("completedAt")
        words: list[str] = []
        seen: set[str] = set()
        model = optional(request.get("modelId"))

        def reply(at: object, time: str) -> Iterator[Event]:
            if text := "".join(words).strip():
                yield reply_event(ids.stable_id(id, at, "reply"), time, text, model)
            words.clear()

        in_edit = False
        for number, part in enumerate(request.get("response") or []):
            kind, part_id = string(part.get("kind", "markdownContent")), ids.stable_id(id, number)
            if kind in _WORDS:
                text = _words(part)
                if in_edit:  # an edit stands inside a code fence of its own
                    text, in_edit = re.sub(r"\A\s*`{3,}\n?", "", text), False
                words.append(text)
            elif kind in ("textEditGroup", "notebookEditGroup"):
                before, _, last_line = "".join(words).rstrip().rpartition("\n")
                if re.fullmatch(r"`{3,}\w*", last_line) and len(re.findall("(?m)^```", before)) % 2 == 0:
                    words[:], in_edit = [before], True
                yield from reply(number, time)
                added = (
                    optional(edit.get("text")) for group in part["edits"] if isinstance(group, list) for edit in group
                )
                diff = "\n".join(line for text in added for line in signed("+", text))
                yield edit_event(part_id, time, string(part["uri"]["path"]), diff)
            elif kind == "toolInvocationSerialized":
                yield from reply(number, time)
                call = optional(part.get("toolCallId")) or part_id
                if call not in seen and part.get("presentation") != "hidden":
                    seen.add(call)
                    yield _action(part_id, time, part)
            elif kind not in _OTHER_PARTS:
                yield from self.unknown_events(part_id, time, kind, part)
        time = times.iso(ended / 1000) if ended else time
        yield from reply("last", time)
        error = (request.get("result") or {}).get("errorDetails") or {}
        if error.get("isQuotaExceeded") or error.get("isRateLimited"):
            yield refusal_event(ids.stable_id(id, "limit"), time)


def _words(part: Record) -> str:
    if "inlineReference" not in part:
        return string((part.get("content") or part)["value"])
    target = part["inlineReference"]  # a file, a place in one, or a symbol
    name = part.get("name") or target.get("name") or string(target.get("uri", target)["path"]).rpartition("/")[2]
    return f"`{name}`"


def _action(id: str, time: str, part: Record) -> Event:
    details, denied = part.get("toolSpecificData") or {}, part.get("isConfirmed") in _DENIED
    if details.get("kind") == "terminal" and not denied:
        line = details.get("commandLine") or {"original": details["command"]}
        command = string(line.get("userEdited") or line["original"])
        output = optional((details.get("terminalCommandOutput") or {}).get("text")).replace("\r\n", "\n")
        code = (details.get("terminalCommandState") or {}).get("exitCode")
        return command_event(id, time, command, output, None if code is None else int(code), by="agent")
    if details.get("kind") == "todoList":
        items = [(string(item["title"]), _STATUSES.get(item["status"], "pending")) for item in details["todoList"]]
        return plan_event(id, time, items)
    said = part.get("pastTenseMessage") or part.get("invocationMessage")
    said = said.get("value") if isinstance(said, dict) else said
    return tool_event(id, time, string(part["toolId"]), said, "", **({"failed": True} if denied else {}))


def _holds(path: str, moment: int) -> bool:
    with open(path, "rb") as file:
        return any(b"%d" % moment in line for line in file)


def _workspace(storage: str) -> str:
    """The folder that the window had open, or the first of several."""
    note = load_beside(f"{storage}/workspace.json")
    if not isinstance(note, dict):
        return ""
    if not (file := _path(optional(note.get("workspace")))):
        return _path(optional(note.get("folder")))
    readable = os.path.isfile(file) and os.access(file, os.R_OK)
    first = re.search(r'"path"\s*:\s*"([^"]+)"', files.read_text(file) if readable else "")  # it may have comments
    return os.path.normpath(os.path.join(os.path.dirname(file), first[1] if first else ""))


def _path(uri: str) -> str:
    try:
        return unquote(urlsplit(uri).path)
    except ValueError:
        return ""
