"""Reading a task of Cline's older editor extension, from the list of what it showed the user."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache

from agent.adapter.events import answer_event, refusal_event, tool_event, with_questions
from agent.adapter.records import MALFORMED, Record, json_object, load_beside, optional, string
from agent.agents.cline.reader import LIMIT, DocumentReader
from vault import files, ids, times
from vault.events import Event, Session, command_event, edit_event

_REPLIES = {"text": "", "completion_result": "", "followup": "question", "plan_mode_respond": "response"}
_EDITS = ("editedExistingFile", "newFileCreated", "fileDeleted")
_SETBACKS = ("diff_error", "error", "clineignore_error", "resume_task", "user_feedback")


class TaskReader(DocumentReader):
    """It shows no exit codes. Its many other kinds of row are progress and notices, and no new ones will come."""

    def describe(self, document: list[Record]) -> Session:
        folder = os.path.dirname(self.path)
        history = f"{os.path.dirname(os.path.dirname(folder))}/state/taskHistory.json"
        tasks = _listed_in(history, files.stamp(history)) if os.path.exists(history) else {}
        task = tasks.get(native_id := os.path.basename(folder), {})
        cwd, model = optional(task.get("cwdOnTaskInitialization")), optional(task.get("modelId"))
        return self.new_session(native_id, cwd=cwd, model=model)

    def events(self, session: Session, document: list[Record]) -> Iterator[Event]:
        for number, row in enumerate(document):
            try:
                if not row.get("partial") and (text := optional(row.get("text")).strip()):
                    id, time = ids.stable_id(session.id, row["ts"], number), times.iso(row["ts"] / 1000)
                    yield from _events(id, time, "task" if number == 0 else _kind(row), text, document, number)
            except MALFORMED:
                self.damaged += 1


def _events(id: str, time: str, kind: str, text: str, rows: list[Record], number: int) -> Iterator[Event]:
    details = json_object(text) if text.startswith("{") else {}
    if kind in ("task", "user_feedback"):
        yield Event(id, "user", time, text)
    elif kind in _REPLIES:
        if reply := optional(details.get(_REPLIES[kind], text)).removesuffix("HAS_CHANGES").strip():
            yield Event(id, "agent", time, reply)
        if choice := optional(details.get("selected")):
            yield answer_event(ids.stable_id(id, "answer"), time, with_questions([(reply, choice)]))
    elif kind == "api_req_failed" and re.search(LIMIT, text):
        yield refusal_event(id, time)
    elif kind in ("command", "tool") and (outcome := _outcome(rows, number)) is not None:
        if kind == "command":
            output = "\n".join(optional(row.get("text")) for row in outcome if _kind(row) == "command_output")
            yield command_event(id, time, text.removesuffix("REQ_APP"), output, None, by="agent")
        elif details["tool"] in _EDITS and not any(_kind(row) in _SETBACKS for row in outcome):
            yield edit_event(id, time, string(details["path"]), _diff(details))
        else:
            yield tool_event(id, time, string(details["tool"]), optional(details.get("path")), "")


def _diff(edit: Record) -> str:
    """A change is shown as SEARCH and REPLACE blocks, and a new file as its text."""
    lines: list[str] = []
    sign = "+"
    for line in optional(edit.get("diff") or edit.get("content")).splitlines():
        if re.fullmatch(r"[-<]{3,} SEARCH>?", line):
            sign = "-"
        elif sign == "-" and re.fullmatch("={3,}", line):
            sign = "+"
        elif not re.fullmatch(r"[+>]{3,} REPLACE>?", line):
            lines.append(sign + line)
    return "\n".join(lines)


def _outcome(rows: list[Record], number: int) -> list[Record] | None:
    """The rows from a step to the next request to the model. None if that has not come, so the step may not be over."""
    for end in range(number + 1, len(rows)):
        if _kind(rows[end]) in ("api_req_started", "command", "tool"):
            return rows[number + 1 : end]
    return None


def _kind(row: Record) -> str:
    return string(row[row["type"]])


@lru_cache(maxsize=1)
def _listed_in(history: str, stamp: str) -> dict[str, Record]:
    tasks = load_beside(history)
    return {str(task.get("id")): task for task in (tasks if isinstance(tasks, list) else ()) if isinstance(task, dict)}
