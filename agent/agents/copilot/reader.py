"""Reading Copilot CLI's events."""

import os
import re
from collections.abc import Iterator

from agent.adapter.events import Misread, compaction_events, refusal_event, reply_event
from agent.adapter.json_lines import LineReader
from agent.adapter.reader import CARRIED_UUID_END, SCRIPTED_SECONDS, modified
from agent.adapter.records import Record, optional, string
from agent.adapter.tool_calls import Call
from agent.adapter.undone_turns import Undoing
from vault import files, ids, times
from vault.events import Event, Session

_CALLS = ("tool.execution_start", "tool.user_requested")
_INJECTORS = ("skill", "agent", "system", "hook", "schedule", "autopilot")
# The families of records that Copilot's schema has. Only a few kinds in them are conversation.
_FAMILIES = {
    *("abort", "assistant", "external_tool", "hook", "human_response", "mcp", "model", "permission", "session"),
    *("skill", "subagent", "system", "tool", "tool_search"),
}


class CopilotReader(LineReader):
    """A rewind cuts the file short. A fork begins with its parent's records, and names the parent after them."""

    source = "copilot"
    record_start = b'{"type"'

    def reset(self) -> None:
        super().reset()
        self._main: Session | None = None
        self._subagents: dict[str, Session] = {}
        self._calls: dict[str, Call] = {}
        self._inherited: list[Event] = []
        self._origin = self._time = self._rewound_at = ""
        self._own: list[Event] = []  # without their text
        self._terminal = self._in_silent_turn = False
        self._silent_before = ""  # `silent_at` when the turn began

    def own_session(self, record: Record) -> Session:
        data = record["data"] if record["type"] == "session.start" else {}
        context = data.get("context") or {}
        name = os.path.basename(self.path.removesuffix("/events.jsonl").removesuffix(".jsonl"))
        workspace = files.read_text(os.path.join(os.path.dirname(self.path), "workspace.yaml"))
        noted = re.search(r"^cwd: ['\"]?(.+?)['\"]?\r?$", workspace, re.M)
        return self.new_session(
            optional(data.get("sessionId")) or name,
            started_at=times.iso_or(data.get("startTime"), ""),
            cwd=optional(context.get("cwd")) or (noted[1] if noted else ""),
            git_branch=optional(context.get("branch")),
            git_commit=optional(context.get("headCommit")),
            model=optional(data.get("selectedModel")),
        )

    def handle(self, record: Record) -> None:
        kind, data = string(record["type"]), record.get("data") or {}
        self._time = times.iso_or(record.get("timestamp"), self._time) or modified(self.path)
        main = self._main = self._main or self.own_session(record)
        if optional(record.get("id")).endswith(CARRIED_UUID_END):
            return
        if kind == "session.info":
            self._note(data, main)
        self._terminal = self._terminal or data.get("source") == "startup"
        if kind == "subagent.started":
            self._subagent(optional(record.get("agentId")) or data["toolCallId"], main, data["toolCallId"])
        agent_id = optional(record.get("agentId") or data.get("parentToolCallId"))
        id, inherited = ids.stable_id(self.source, string(record["id"])), self._time < main.started_at and not self._own
        events = list(self._events(id, kind, data, bool(agent_id)))
        self._note_silence(kind)
        if kind in _CALLS and not inherited:
            session = self._subagent(agent_id, main) if agent_id else main
            self.await_result(session, self._calls[data["toolCallId"]].unfinished(self._time))
        if inherited:
            self._inherited += [] if agent_id else events
        elif events and agent_id:
            self.emit_all(self._subagent(agent_id, main), events)
        elif events:
            if not self._own and not self._origin and main.started_at:
                waited = times.seconds(self._time) - times.seconds(main.started_at)
                main.interactive = self._terminal or waited > SCRIPTED_SECONDS
            events, self._inherited = self._inherited + events, []  # no parent was named
            for event in events:
                self._own += [] if isinstance(event, Misread) else [Event(event.id, event.type, event.time, "")]
                self.emit(main, event)

    def caught_up(self) -> None:
        if self._rewound_at and self._main and not self.damaged:
            self.emit_all(self._main, Undoing().current(self._main, self._own, self._rewound_at)[len(self._own) :])
        self._rewound_at = ""

    def _events(self, id: str, kind: str, data: Record, delegated: bool) -> Iterator[Event]:
        time, model = self._time, optional(data.get("model"))
        if kind == "user.message":
            typed = not optional(data.get("source")).startswith(_INJECTORS) and not data.get("isAutopilotContinuation")
            if (text := string(data["content"]).strip()) and (typed or delegated):
                yield Event(id, "delegation" if delegated else "user", time, text)
        elif kind in ("assistant.message", "session.task_complete"):
            if text := optional(data.get("content") or data.get("summary")).strip():
                yield reply_event(id, time, text, model)
        elif kind in _CALLS:
            earlier = self._calls.get(data["toolCallId"])
            call = Call(earlier.id if earlier else id, data["toolName"], data.get("arguments"))
            self._calls[data["toolCallId"]] = call
            call.by = "user" if kind == "tool.user_requested" else "agent"
        elif kind == "tool.execution_complete":
            call = self._calls.pop(data["toolCallId"], Call(id, "unknown tool", {}))
            if call.name != "report_intent":
                yield from _finished(call, data).events(time)
        elif kind == "session.compaction_complete" and data.get("success"):
            yield from compaction_events(id, time, optional(data.get("summaryContent")))
        elif kind == "session.error" and (data.get("errorType") in ("rate_limit", "quota")):
            yield refusal_event(id, time)
        elif kind.partition(".")[0] not in _FAMILIES:
            yield from self.unknown_events(id, time, kind, data)

    def _note_silence(self, kind: str) -> None:
        """A turn holds a reply or a call, unless it fails. Its error may come after its end."""
        if kind == "assistant.turn_start":
            self._in_silent_turn, self._silent_before = True, self.silent_at
        elif kind == "assistant.turn_end" and self._in_silent_turn:
            self.silent_at = self._time
        elif kind in ("assistant.message", "session.error", "abort", *_CALLS):
            self._in_silent_turn, self.silent_at = False, self._silent_before

    def _note(self, data: Record, main: Session) -> None:
        if data.get("infoType") == "rewind":
            self._rewound_at = self._time
        message = optional(data.get("message"))
        named = re.findall(r"\(([\da-f-]{36})\)", message)
        if data.get("infoType") == "fork" and message.startswith("Forked from") and named:
            origin = named[-2:][0]
            kind = "fork" if self._origin else "main"
            parent = self.new_session(origin, parent=self._origin, kind=kind, cwd=main.cwd, model=main.model)
            self.emit_all(parent, self._inherited)
            self._inherited, self._origin = [], origin
            main.kind, main.parent = "fork", parent.id

    def _subagent(self, agent_id: str, main: Session, call_id: str = "") -> Session:
        if agent_id not in self._subagents:
            native_id = f"{main.native_id}/{call_id or agent_id}"
            self._subagents[agent_id] = self.new_session(native_id, works_for=main.native_id, cwd=main.cwd)
        return self._subagents[agent_id]


def _finished(call: Call, data: Record) -> Call:
    result = data.get("result") or {}
    call.failed = not data.get("success", True)
    call.result = optional(result.get("content") or (data.get("error") or {}).get("message"))
    call.diff = optional(result.get("detailedContent"))
    if call.is_command:
        if ending := re.search(r"\n?<(?:shellId: \S+ completed|exited) with exit code (-?\d{1,9})>\s*$", call.result):
            call.result, call.exit_code = call.result[: ending.start()], int(ending[1])
        call.exit_code = (data.get("shellExecution") or {}).get("exitCode", call.exit_code)
    return call
