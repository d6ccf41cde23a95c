"""Reading the transcripts of Cursor's agent."""

import os
import re
from collections import Counter
from collections.abc import Iterator

from agent.adapter.events import corrected
from agent.adapter.json_lines import LineReader
from agent.adapter.reader import modified
from agent.adapter.records import Record, json_object, optional, parts_of, string, text_of
from agent.adapter.tool_calls import Call
from vault import files, ids, times
from vault.events import Event, Session, approved_plan_event

_PARTS = {"text", "tool_use", "tool_result", "thinking", "image"}
_APPROVAL = "Implement the plan as specified, it is attached for your reference."  # what the Build button sends
_MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"
_STAMP = r"<timestamp>\w+, (\w{3})\w* (\d+), (\d{4}), (\d+):(\d\d)\s([AP])M \(UTC(?:([+-])(\d+)(?::(\d\d))?)?\)"


class CursorReader(LineReader):
    """Records have no ids and no tool results, and only a prompt has a time, to the minute."""

    source = "cursor"
    record_start = b'{"role"'

    def reset(self) -> None:
        super().reset()
        self._session: Session | None = None
        self._stamp = self._plan = ""
        self._counts: Counter[str] = Counter()

    def own_session(self, record: Record) -> Session:
        project, _, inside = self.path.removesuffix(".jsonl").rpartition("/agent-transcripts/")
        chat, *below = inside.split("/")
        lead, native_id = (chat, below[-1]) if "subagents" in below else ("", chat)
        return self.new_session(native_id, works_for=lead, cwd=_workspace(project, chat))

    def handle(self, record: Record) -> None:
        session = self._session = self._session or self.own_session(record)
        if record.get("type") == "turn_ended":  # the next prompt overwrites that line
            return
        role = string(record.get("role") or record["type"])
        parts = parts_of(record["message"]["content"]) if role in ("user", "assistant") else []
        text = text_of([part for part in parts if part["type"] == "text"])
        if role == "user":
            self._stamp = _sent_at(text) or self._stamp
        self._counts[self._stamp] += 1
        id, time = ids.stable_id(session.id, self._stamp, self._counts[self._stamp]), self._stamp or modified(self.path)
        events: list[Event] = []
        for kind in {string(part["type"]) for part in parts} - _PARTS:
            events += self.unknown_events(ids.stable_id(id, kind), time, kind, record)
        if role == "user":
            prompt = Event(id, "delegation" if session.parent else "user", time, _typed(text))
            is_approval = self._plan and _APPROVAL in prompt.text
            events += corrected(prompt, approved_plan_event(id, time, self._plan)) if is_approval else [prompt]
        elif role == "assistant":
            events += [Event(id, "agent", time, re.sub(r"(?m)^\[REDACTED\]$| \[REDACTED\]\Z", "", text).strip())]
            for number, part in enumerate(parts):
                if part["type"] == "tool_use":
                    call = Call(ids.stable_id(id, number), part["name"], part.get("input"))
                    self._plan = optional(call.arguments.get("plan")) if call.name == "CreatePlan" else self._plan
                    events += call.events(time)
        else:
            events += self.unknown_events(id, time, role, record)
        self.emit_all(session, (event for event in events if event.text or event.type in ("edit", "misread")))


def _typed(text: str) -> str:
    _, opened, rest = text.partition("<user_query>")
    if opened:
        return (rest.rpartition("</user_query>")[0] or rest).strip()
    return "" if text.lstrip().startswith(("<timestamp>", "<system_", "<user_info>")) else text.strip()


def _sent_at(text: str) -> str:
    if not (stamp := re.search(_STAMP, text.partition("<user_query>")[0])):
        return ""
    month, day, year, hour, minute, half, sign, zone_hours, zone_minutes = stamp.groups("0")
    date = f"{year}-{_MONTHS.find(month) // 3 + 1:02}-{day:0>2}"
    zone = f"{'-' if sign == '-' else '+'}{zone_hours:0>2}:{zone_minutes:0>2}"
    return times.iso_or(f"{date}T{int(hour) % 12 + (12 if half == 'P' else 0):02}:{minute}{zone}", "")


def _workspace(project: str, chat: str) -> str:
    chats = os.path.join(os.path.dirname(os.path.dirname(project)), "chats")
    notes = [f"{chats}/{digest}/{chat}/meta.json" for digest in files.names_in(chats)]
    for note in filter(os.path.isfile, [*notes, f"{project}/.workspace-trusted"]):
        record = json_object(files.read_text(note))
        if folder := optional(record.get("cwd") or record.get("workspacePath")):
            return folder
    found = list(_folders_called(os.path.basename(project) + "-", "/"))
    return found[0] if len(found) == 1 else ""


def _folders_called(slug: str, inside: str) -> Iterator[str]:
    """A slug is a path with each run of other characters than letters and digits as one `-`."""
    if not slug:
        yield inside
    elif os.access(inside, os.R_OK):
        for name in files.names_in(inside):
            start = re.sub(r"[^A-Za-z0-9]+", "-", f"{name}-").lstrip("-")
            if start and slug.startswith(start) and os.path.isdir(folder := os.path.join(inside, name)):
                yield from _folders_called(slug.removeprefix(start), folder)
