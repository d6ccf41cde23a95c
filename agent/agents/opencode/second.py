"""The messages of OpenCode 2, each of which is one row with all its parts."""

from collections.abc import Iterator

from agent.adapter.events import refusal_event, reply_event
from agent.adapter.reader import CARRIED_FIELD, Reader
from agent.adapter.records import Record, optional, string, text_of
from agent.adapter.tool_calls import Call
from agent.agents.opencode.database import ended_at
from vault import ids, times
from vault.events import Event, Session, compaction_event

_OTHER_ROWS = {"agent-switched", "idle", "location-switched", "model-switched", "skill", "synthetic", "system"}
_DELEGATED = "You are a subagent spawned by another session.\n"


def is_finished(kind: str, message: Record) -> bool:
    if kind == "compaction":
        return message.get("status") != "running"
    return kind not in ("assistant", "shell") or "completed" in message["time"]


def events(reader: Reader, session: Session, key: str, kind: str, message: Record) -> Iterator[Event]:
    id, time = ids.stable_id(reader.source, key), times.iso(message["time"]["created"] / 1000)
    if CARRIED_FIELD in (message.get("metadata") or ()):
        return
    if kind == "user":
        delegated = session.kind == "subagent"
        if text := string(message["text"]).removeprefix(_DELEGATED if delegated else "").strip():
            yield Event(id, "delegation" if delegated else "user", time, text)
    elif kind == "assistant":
        yield from _reply(reader, session, id, time, message)
    elif kind == "shell":
        call = Call(id, "shell", {"command": string(message["command"])})
        call.result, call.exit_code = optional((message.get("output") or {}).get("output")), message.get("exit")
        call.by, call.interrupted = "user", message.get("status") == "killed"
        if is_finished(kind, message):
            yield from call.events(ended_at(message, time))
        else:
            reader.await_result(session, call.unfinished(time))
    elif kind == "compaction":
        if message.get("status") == "completed":
            yield compaction_event(id, time, optional(message.get("summary")))
    elif kind not in _OTHER_ROWS:
        yield from reader.unknown_events(id, time, kind, message)


def _reply(reader: Reader, session: Session, id: str, time: str, message: Record) -> Iterator[Event]:
    model, parts = optional((message.get("model") or {}).get("id")), message["content"]
    session.model = session.model or model
    for number, part in enumerate(parts):
        kind, part_id = string(part["type"]), ids.stable_id(id, number)
        if kind == "text":
            whole = number + 1 < len(parts) or "completed" in message["time"]
            if whole and (text := string(part["text"]).strip()):
                yield reply_event(part_id, time, text, model)
        elif kind == "tool" and part["state"]["status"] in ("completed", "error"):
            time = ended_at(part, time)
            yield from _call(part_id, part).events(time)
        elif kind == "tool" and part["state"]["status"] == "running":
            reader.await_result(session, _call(part_id, part).unfinished(time))
        elif kind not in ("tool", "reasoning"):
            yield from reader.unknown_events(part_id, time, kind, part)
    error = message.get("error") or {}
    if error.get("status") == 429 or error.get("type") == "provider.quota":
        time, wait = ended_at(message, time), (message.get("retryAfterMs") or error.get("retryAfterMs") or 0) // 1000
        yield refusal_event(id, time, times.iso(times.seconds(time) + wait) if wait else None)


def _call(id: str, part: Record) -> Call:
    state = part["state"]
    details, error = state.get("metadata") or {}, state.get("error") or {}
    call = Call(id, part["name"], state.get("input"))
    call.result = text_of(state.get("content")) or optional(error.get("message"))
    call.failed, call.interrupted = state["status"] == "error", error.get("type") == "aborted"
    call.exit_code = details.get("exit")
    changed = details.get("files")
    call.diff = optional(changed[0].get("patch") if changed and isinstance(changed[0], dict) else details.get("diff"))
    return call
