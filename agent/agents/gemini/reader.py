"""Reading Gemini CLI's recorded chats."""

import os
import re
from collections.abc import Iterator
from hashlib import sha256

from agent.adapter import prompt_history
from agent.adapter.events import Misread, compaction_events, corrected, refusal_event, reply_event, slash_command_events
from agent.adapter.json_lines import LineReader
from agent.adapter.reader import CARRIED_ID_START, SCRIPTED_SECONDS, Batch, Reader, Typed, modified
from agent.adapter.records import MALFORMED, Record, enclosing_tag, load, optional, string, text_of
from agent.adapter.tool_calls import Call, shell_report, snapshot
from vault import files, ids, runs, times
from vault.events import Event, Session, command_event, rewind_event
from vault.projects import registry
from vault.store import session_file

_INJECTED = r"(?s)\A(?:\s*<(session_context|loaded_context|hook_context|state_snapshot)>.*?</\1>)+"
_NOT_TYPED = ("System: ", "Here is the user's editor context", "Here is a summary of changes in the user's editor")
_BACKGROUND = "Background execution update:\n<background_output>"
_STEERING = r"(?s)(?:User steering update|User hints):\n<user_input>\n(.*?)\n</user_input>"
_SHELL = (
    r"(?s)I ran the following shell command:\n```sh\n(.*?)\n```\n\nThis produced the following result:\n```\n(.*)```"
)
_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"
_LIMIT = r"(?i)quota|\b429\b|RESOURCE_EXHAUSTED|usage limit|exhausted your"


class GeminiReader(LineReader):
    """A log of operations on a list of messages. Older releases rewrote one JSON document.

    Compaction appends the recent messages again under new ids, and only the record after them shows that they are
    copies. So a new message waits for the next operation, which Gemini writes at once.
    """

    source = "gemini"
    record_start = b'{"id"'

    def reset(self) -> None:
        super().reset()
        self._session = self.new_session("")  # until the first record tells it
        self._time = ""
        self._waiting: list[Record] = []
        self._reopened = False  # whether the last operation was the one that a compaction starts with
        self._plans: dict[str, str] = {}  # the text of each plan that was written to a file, by its name
        self._seen: set[str] = set()
        self._live: list[tuple[str, str]] = []  # the id and type of each event that no rewind has ended
        self._prompts: dict[str, tuple[int, int]] = {}  # by message id: the place in `_live`, and its words' hash

    def read(self) -> Iterator[Batch]:
        if self.path.endswith(".jsonl"):
            yield from super().read()
            return
        self.reset()
        if not isinstance(document := load(self.path), dict):  # or it is being rewritten, and will be read again
            self.damaged = 1
            return
        messages = document.get("messages")
        for record in [document, *(messages if isinstance(messages, list) else [])]:
            try:
                self.handle(record)
                self._release()
            except MALFORMED:
                self.damaged += 1
        yield from self.take()

    def peek(self) -> Session | None:
        return super().peek() if self.path.endswith(".jsonl") else Reader.peek(self)

    def prompt_history(self) -> list[Typed]:
        folder = self.path.rpartition("/chats/")[0]
        return prompt_history.of_session(f"{folder}/logs.json", self._session.native_id)

    def own_session(self, record: Record) -> Session:
        return self.new_session(
            optional(record.get("sessionId")) or self._lost_id(),
            works_for=os.path.basename(os.path.dirname(self.path)) if record.get("kind") == "subagent" else "",
            started_at=times.iso_or(record.get("startTime"), ""),
            cwd=self._project_root(optional(record.get("projectHash"))),
        )

    def handle(self, record: Record) -> None:
        if not self._session.native_id:
            self._session = self.own_session(record)
        if "id" in record:
            self._waiting.append(record)
            if "model" in record or record["type"] not in ("user", "gemini"):  # copies have no model
                self._release()
            return
        if (record.get("$patch") or {}).get("removeIds"):
            copies, self._waiting = self._waiting, []
            self._replace_history(copies)
        self._release()
        changes = record.get("$set") or {}
        self._reopened = "sessionId" in changes
        if "messages" in changes and (self._live or self._prompts):
            self._replace_history([message for message in changes["messages"] if message["id"] not in self._prompts])
        elif "messages" in changes:
            self._waiting = list(changes["messages"])
            self._release()
        elif "$rewindTo" in record:
            self._rewind(string(record["$rewindTo"]))
        elif not {"$set", "$patch", "sessionId"} & record.keys():
            self._unknown(f"operation {self.unknown.total()}", next(iter(record)), record)

    def caught_up(self) -> None:
        if not self._reopened:
            self._release()

    def _release(self) -> None:
        waiting, self._waiting = self._waiting, []
        for message in waiting:
            try:
                self._time = times.iso_or(message.get("timestamp"), self._time) or modified(self.path)
                self._message(string(message["id"]), message)
            except MALFORMED:
                self.damaged += 1

    def _message(self, key: str, message: Record) -> None:
        kind, text = message["type"], _words(message)
        if key.startswith(CARRIED_ID_START):
            if kind == "user":  # a rewind may name it, or a compaction's copy of it
                self._prompts.setdefault(key, (len(self._live), hash(text)))
        elif kind == "user":
            if (hooked := _words(message, with_hooks=True)) != text:  # as the first release stored it
                stored = Event(self._id(key), "user", self._time, hooked)
                self._add(Misread(stored, stored))
            self._user(key, text, _words(message | {"displayContent": None}))
        elif kind == "gemini":
            model = optional(message.get("model"))
            self._session.model = self._session.model or model
            if text and text != _ACKNOWLEDGEMENT:
                self._add(reply_event(self._id(key), self._time, text, model))
            for call in message.get("toolCalls") or ():
                id = self._id(key, call["id"])
                if call["status"] in ("success", "error", "cancelled"):
                    self._add(*self._with_plan(_call(id, call)).events(times.iso_or(call.get("timestamp"), self._time)))
                elif id not in self._seen:
                    self.await_result(self._session, _call(id, call).unfinished(self._time))
        elif kind == "error" and re.search(_LIMIT, text):
            self._add(refusal_event(self._id(key), self._time))
        elif kind not in ("error", "info", "warning"):
            self._unknown(key, string(kind), message)

    def _with_plan(self, call: Call) -> Call:
        """A plan is written to a file, and the call that puts it up for approval only names that."""
        arguments = call.arguments
        folder, name = os.path.split(optional(arguments.get("file_path")))
        if call.name == "exit_plan_mode":
            named = optional(arguments.get("plan_filename") or arguments.get("plan_path"))
            call.plan = self._plans.get(os.path.basename(named), "")
        elif name.endswith(".md") and (not folder or "plans" in folder) and not (call.failed or call.interrupted):
            if call.name == "write_file":
                self._plans[name] = optional(arguments.get("content"))
            elif call.name == "replace" and name in self._plans and (old := optional(arguments.get("old_string"))):
                self._plans[name] = self._plans[name].replace(old, optional(arguments.get("new_string")))
        return call

    def _user(self, key: str, text: str, sent: str) -> None:
        """`text` is what was shown, and `sent` what the model got."""
        session = self._session
        if shell := re.fullmatch(_SHELL, text):
            self._add(command_event(self._id(key), self._time, shell[1], shell[2], None, by="user"))
        elif text and not text.startswith(_NOT_TYPED):
            if not self._prompts and session.interactive and session.started_at:
                soon = times.seconds(self._time) - times.seconds(session.started_at) < SCRIPTED_SECONDS
                session.interactive = not soon or session.native_id in self._project_file("logs.json")
            self._prompts.setdefault(key, (len(self._live), hash(text)))
            plain = Event(self._id(key), "delegation" if session.parent else "user", self._time, text)
            self._add(*self._as_typed(plain, sent))

    def _as_typed(self, plain: Event, sent: str) -> list[Event]:
        text, history = plain.text, self.prompt_history()
        if steering := re.match(_STEERING, text):
            return corrected(plain, Event(plain.id, plain.type, plain.time, steering[1]))
        if text.startswith("/") and not sent.startswith("/") and sent:
            return slash_command_events(plain, text, sent)
        if not text.startswith("/") and (command := prompt_history.command_behind(history, plain.time, text)):
            return slash_command_events(plain, command, text)
        nudge = text == "Please continue." and history and not prompt_history.has(history, text)
        return [Misread(plain)] if nudge or text.startswith(_BACKGROUND) else [plain]

    def _replace_history(self, copies: list[Record]) -> None:
        """A later rewind names a copy, so each copied prompt takes the place of its original."""
        originals = sorted(set(self._prompts.values()))
        for place, copy in reversed(list(enumerate(copies))):
            text = _words(copy)
            if copy["type"] == "gemini" and text == _ACKNOWLEDGEMENT:
                time = times.iso_or(copy.get("timestamp"), self._time)
                summary = text_of(copies[place - 1].get("content")) if place else ""
                self._add(*compaction_events(self._id(copy["id"]), time, snapshot(summary)))
            elif same := [original for original in originals if original[1] == hash(text)]:
                self._prompts[copy["id"]] = same[-1]
                originals.remove(same[-1])

    def _rewind(self, key: str) -> None:
        place = self._prompts.get(key, (len(self._live), 0))[0]
        abandoned = self._live[place:]
        # Gemini also takes back a prompt whose request failed, and the user still wants that done.
        if any(kind not in ("user", "limit") for _, kind in abandoned):
            del self._live[place:]
            self._prompts = {other: prompt for other, prompt in self._prompts.items() if prompt[0] < place}
            self.emit(self._session, rewind_event(self._id(key, "rewind"), self._time, [id for id, _ in abandoned]))

    def _unknown(self, key: str, kind: str, record: Record) -> None:
        self._add(*self.unknown_events(self._id(key), self._time or modified(self.path), kind, record))

    def _add(self, *events: Event) -> None:
        for event in events:
            if isinstance(event, Misread):
                self.emit(self._session, event)
            elif event.id not in self._seen:
                self._seen.add(event.id)
                self._live.append((event.id, event.type))
                self.emit(self._session, event)

    def _id(self, *keys: str) -> str:
        return ids.stable_id(self._session.id, *keys)

    def _lost_id(self) -> str:
        """A Gemini that starts deletes another's file if it has no prompt yet. It is written on without its header."""
        name = os.path.basename(self.path).partition(".")[0]
        if not name.startswith("session-"):
            return name
        whole = rf"\b{re.escape(name[-8:])}-[\w-]{{27}}"
        if found := re.search(whole, " ".join(id for run in runs.all_runs() for id in run.native_ids)):
            return found[0]
        for path in session_file.vault_files().values():
            with open(path, errors="replace") as file:
                if found := re.search(f'\nnative_id: "({whole})"', file.read(1000)):
                    return found[1]
        return name

    def _project_file(self, name: str) -> str:
        return files.read_text(os.path.join(self.path.rpartition("/chats/")[0] or os.path.dirname(self.path), name))

    def _project_root(self, digest: str) -> str:
        """Older releases keep only the folder's hash. The folder is then among our projects or the paths named."""
        if root := self._project_file(".project_root").strip():
            return root
        named = re.findall(r'"(/[^"\\\n]{1,400})"', files.read_text(self.path))
        for path in {*named, *registry.working_folders()}:
            while path.strip("/"):
                if sha256(os.fsencode(path)).hexdigest() == digest:
                    return str(path)
                path = os.path.dirname(path)
        return ""


def _words(message: Record, *, with_hooks: bool = False) -> str:
    """What a hook adds to a prompt is a part of its own, which a quotation of it is not."""
    content = message.get("displayContent") or message.get("content") or ""
    if not isinstance(content, str):
        parts = content if isinstance(content, list) else [content]
        spoken = (part for part in parts if isinstance(part, str) or not part.get("thought"))
        texts = [part if isinstance(part, str) else part.get("text", "") for part in spoken]
        whole = with_hooks or message["type"] != "user"
        content = "".join(text for text in texts if whole or enclosing_tag(text.strip()) != "hook_context")
    if message["type"] == "user":
        content = re.sub(_INJECTED, "", content).partition("\n--- Content from referenced files ---")[0]
    return content.strip()


def _call(id: str, record: Record) -> Call:
    call = Call(id, record["name"], record.get("args"))
    results = (part["functionResponse"] for part in record.get("result") or () if "functionResponse" in part)
    response: Record = next((each["response"] for each in results if each.get("id") in (None, record["id"])), {})
    call.result = optional(response.get("output") or response.get("error"))
    call.failed, call.interrupted = record["status"] == "error", record["status"] == "cancelled"
    if call.is_command:
        call.result, call.exit_code = shell_report(call.result)
        if not call.exit_code and (call.failed or call.interrupted or call.arguments.get("is_background")):
            call.exit_code = None
    elif isinstance(display := record.get("resultDisplay"), dict):
        call.diff = optional(display.get("fileDiff"))
    return call
