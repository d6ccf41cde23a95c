"""Reading Qwen Code's recorded chats."""

import json
import os
import re
from collections.abc import Iterator
from hashlib import sha256

from agent.adapter import prompt_history
from agent.adapter.events import compaction_events, refusal_event, reply_event, slash_command_events
from agent.adapter.json_lines import LineReader
from agent.adapter.reader import CARRIED_FIELD, Typed, modified, until
from agent.adapter.records import Record, optional, string, text_of
from agent.adapter.tool_calls import Call, shell_report, snapshot
from vault import files, ids, times
from vault.events import Event, Session, rewind_event

# At the start of a part or a line. In mid-line it is being talked about.
_INJECTED = r"(?ms)^(?:[ \t]*<(system-reminder|hook_context|qwen:[\w-]+)>.*?</\1>)+"


class QwenReader(LineReader):
    """A fork begins with marked copies of its parent's rows. They go to the parent's session, under the same ids."""

    source = "qwen"
    record_start = b'{"uuid"'

    def reset(self) -> None:
        super().reset()
        self._sessions: dict[str, Session] = {}
        self._calls: dict[str, Call] = {}
        self._live: list[str] = []  # the events that no rewind has ended
        self._places: dict[str | None, int] = {None: 0}  # how many of them there were after each row
        self._origin = self._copied_until = self._time = ""
        self._limited = False

    def own_session(self, record: Record) -> Session | None:
        return self._session(record, copied=False)

    def prompt_history(self) -> list[Typed]:
        own = [session for session in self._sessions.values() if session.kind != "subagent"]
        if not own:
            return []
        # Commands typed in shell mode are logged like prompts, and are in no transcript.
        commands = files.read_text(os.path.join(os.path.dirname(self._log(own[-1].cwd)), "shell_history"))
        history = self._history_of(own[-1])
        return [typed for typed in history if json.dumps(typed.text, ensure_ascii=False) not in commands]

    def handle(self, record: Record) -> None:
        key = string(record["uuid"])
        self._time = times.iso_or(record.get("timestamp"), self._time) or modified(self.path)
        if copied := "forkedFrom" in record:
            self._origin = string(record["forkedFrom"]["sessionId"])
            self._places[key] = 0
            if os.path.exists(self._origin_file()):  # it also knows which of them it inherited in turn
                self._copied_until = max(self._copied_until, self._time)
                return
        elif self._copied_until:
            self.borrowed.append(until(QwenReader(self._origin_file()), self._copied_until))
            self._copied_until = ""
        session = self._session(record, copied=copied)
        for event in () if CARRIED_FIELD in record else self._events(ids.stable_id(self.source, key), record, session):
            self.emit(session, event)
            self._live += [event.id] if event.type not in ("rewind", "misread") and not copied else []
        self._places[key] = len(self._live)

    def _events(self, id: str, row: Record, session: Session) -> Iterator[Event]:
        kind, subtype, time = string(row["type"]), row.get("subtype"), self._time
        payload, parts = row.get("systemPayload") or {}, (row.get("message") or {}).get("parts") or []
        text = "".join(part["text"] for part in parts if "text" in part and not part.get("thought")).strip()
        if kind == "user":
            typed = subtype in (None, "mid_turn_user_message") and row.get("provenance", "real_user") == "real_user"
            words = "".join(re.sub(_INJECTED, "", part["text"]) for part in parts if "text" in part)
            text = optional(payload.get("displayText")) or words.strip()
            if text and (typed or session.kind == "subagent"):
                self._limited = False
                plain = Event(id, "delegation" if session.kind == "subagent" else "user", time, text)
                command = prompt_history.command_behind(self._history_of(session), time, text)
                yield from slash_command_events(plain, command, text) if command else [plain]
        elif kind == "assistant":
            self._limited, model = False, optional(row.get("model"))
            session.model = session.model or model
            if text:
                yield reply_event(id, time, text, model)
            for number, asked in enumerate(part["functionCall"] for part in parts if "functionCall" in part):
                call = Call(ids.stable_id(id, number), asked["name"], asked.get("args"))
                if optional(asked.get("id")):  # else no result can be told to be its own
                    self.await_result(session, stand_ins := call.unfinished(time))
                    self._live += [event.id for event in stand_ins if "forkedFrom" not in row]
                self._calls[optional(asked.get("id"))] = call
        elif kind == "tool_result":
            for number, response in enumerate(part["functionResponse"] for part in parts if "functionResponse" in part):
                unasked = Call(ids.stable_id(id, number), response["name"], {})
                call = self._calls.pop(optional(response.get("id")), unasked)
                yield from _finished(call, response["response"], row.get("toolCallResult") or {}).events(time)
        elif kind != "system":
            yield from self.unknown_events(id, time, kind, row)
        elif subtype == "chat_compression":
            first = (payload.get("compressedHistory") or [{}])[0]
            yield from compaction_events(id, time, snapshot(text_of(first.get("parts"))))
        elif subtype == "rewind":
            place = self._places.get(row.get("parentUuid"), len(self._live))
            abandoned, self._live = self._live[place:], self._live[:place]
            if abandoned:
                yield rewind_event(id, time, abandoned)
        elif subtype == "custom_title":
            session.title = optional(payload.get("customTitle"))
        elif (request := payload.get("uiEvent") or {}).get("status_code") == 429 and not self._limited:
            self._limited = "subagent_name" not in request  # each retry is recorded, and background work too
            if self._limited:
                yield refusal_event(id, time)

    def _origin_file(self) -> str:
        return os.path.join(os.path.dirname(self.path), f"{os.path.basename(self._origin)}.jsonl")

    def _session(self, row: Record, *, copied: bool) -> Session:
        owner = string(row["sessionId"])
        agent_id = optional(row.get("agentId")) if row.get("isSidechain") else ""
        native_id = self._origin if copied else f"{owner}/{agent_id}" if agent_id else owner
        if native_id not in self._sessions:
            parent = "" if copied else owner if agent_id else self._origin
            cwd = optional(row.get("cwd"))
            self._sessions[native_id] = self.new_session(
                native_id,
                parent=parent,
                kind="subagent" if agent_id else "fork" if parent else "main",
                cwd=cwd,
                git_branch=optional(row.get("gitBranch")),
                interactive=not agent_id and self._had_terminal(native_id, cwd),
            )
        elif not (agent_id or self._live):  # a written session is read before Qwen has opened it
            session = self._sessions[native_id]
            session.interactive = session.interactive or self._had_terminal(native_id, session.cwd)
        return self._sessions[native_id]

    def _had_terminal(self, native_id: str, cwd: str) -> bool:
        """Only the interactive interface keeps a status file and a log of prompts."""
        status = self.path.removesuffix(".jsonl") + ".runtime.json"
        return os.path.exists(status) or native_id in files.read_text(self._log(cwd))

    def _history_of(self, session: Session) -> list[Typed]:
        return prompt_history.of_session(self._log(session.cwd), session.native_id)

    def _log(self, cwd: str) -> str:
        project = sha256(cwd.encode(errors="replace")).hexdigest()
        return f"{self.path.rpartition('/projects/')[0]}/tmp/{project}/logs.json"


def _finished(call: Call, reply: Record, outcome: Record) -> Call:
    display = outcome["resultDisplay"] if isinstance(outcome.get("resultDisplay"), dict) else {}
    call.result, call.diff = optional(reply.get("output") or reply.get("error")), optional(display.get("fileDiff"))
    call.failed, call.interrupted = "error" in reply, outcome.get("status") == "cancelled"
    if call.is_command:
        call.result, call.exit_code = shell_report(call.result)
        if isinstance(display.get("exitCode"), int):
            call.exit_code = display["exitCode"]
    return call
