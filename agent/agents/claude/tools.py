"""Claude Code's tool calls as events."""

import re
from collections.abc import Iterator
from contextlib import suppress

from agent.adapter.events import answer_event, corrected, signed, tool_event
from agent.adapter.json_lines import HistoryNeededError, open_transcript
from agent.adapter.records import MALFORMED, Record, optional, parse_record, string, text_of
from agent.agents.claude import prompts
from vault import ids
from vault.events import Event, approved_plan_event, command_event, edit_event, plan_event
from vault.store.unfinished import stand_in

_SHELLS = ("Bash", "PowerShell")
_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_FILE_READERS = ("Read", "NotebookRead")
_REJECTED = "The user doesn't want to "
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,9})\n?")
_TASK_CREATED = re.compile(r"Task #(\w+) created successfully: (.*)")


class Tools:
    """Joins one conversation's calls to their results."""

    def __init__(self) -> None:
        self._calls: dict[str, tuple[str, Record, str, str]] = {}  # name, arguments, a command's event id, time
        self._tasks: dict[str, tuple[str, str]] = {}  # by number, the call that gave its subject, and its status
        self._subjects: dict[str, str] = {}  # by call
        self._resumed = ""  # the transcript, if reading went on from a bookmark

    def state(self) -> Record | None:
        return None if self._calls else dict(self._tasks)

    def restore(self, state: Record, transcript: str) -> None:
        self._tasks, self._resumed = {number: (call, status) for number, (call, status) in state.items()}, transcript

    def call(self, block: Record, row_key: str, time: str) -> None:
        name, key = string(block["name"]), string(block["id"])
        command_id = ids.stable_id("claude", row_key, key) if name in _SHELLS else ""
        self._calls[key] = (name, dict(block["input"]), command_id, time)

    def unfinished(self, **data: object) -> list[Event]:
        return [
            stand_in(command_id, time, command, "", by="agent", **data)
            for _, arguments, command_id, time in self._calls.values()
            if command_id and (command := optional(arguments.get("command")))
        ]

    def abandon(self) -> list[Event]:
        """Give up on the calls that never got a result, as when the agent was killed."""
        commands, self._calls = self.unfinished(interrupted=True), {}
        return commands

    def result(self, id: str, time: str, block: Record, row: Record) -> Iterator[Event]:
        if self._resumed and block["tool_use_id"] not in self._calls:
            raise HistoryNeededError
        name, arguments, command_id, _ = self._calls.pop(block["tool_use_id"], ("unknown tool", {}, "", ""))
        text, failed = text_of(block.get("content")), bool(block.get("is_error"))
        details = row["toolUseResult"] if isinstance(row.get("toolUseResult"), dict) else {}
        rejected = failed and text.startswith(_REJECTED)
        path = optional(arguments.get("file_path") or arguments.get("notebook_path"))
        if command_id:
            yield _command(command_id, time, arguments, text, failed, details)
        elif failed:
            about = {"path": path} if path and name in _EDITORS else {}
            outcome = "Rejected by the user." if rejected else prompts.inside("tool_use_error", text) or text
            yield tool_event(id, time, name, path or arguments, outcome, failed=True, **about)
        elif name in _EDITORS and path:
            yield edit_event(id, time, path, "\n".join(_diff(arguments, details)))
        elif name == "AskUserQuestion":
            yield answer_event(id, time, prompts.answers(text, details) or text)
        elif name == "ExitPlanMode" and (plan := optional(arguments.get("plan") or details.get("plan"))):
            approved = approved_plan_event(id, time, optional(details.get("plan")) or plan)  # as the user left it
            yield from corrected(Event(id, "agent", time, plan), approved)
        elif name == "TodoWrite":
            items = [(string(todo["content"]), string(todo["status"])) for todo in arguments["todos"]]
            yield plan_event(id, time, items)
        elif name in ("TaskCreate", "TaskUpdate"):
            before = self._plan()
            self._change_tasks(block["tool_use_id"], arguments, text)
            if (after := self._plan()) != before:
                yield plan_event(id, time, list(after.values()))
        elif name in _FILE_READERS or (name == "Grep" and arguments.get("output_mode") == "content"):
            yield tool_event(id, time, name, path or arguments, "")
        else:
            yield tool_event(id, time, name, arguments, "" if details.get("isAsync") else text)
        if rejected and (reason := prompts.rejection_reason(text)):
            yield answer_event(ids.stable_id(id, "reason"), time, reason)

    def _change_tasks(self, call: str, arguments: Record, result: str) -> None:
        if created := _TASK_CREATED.match(result):
            self._subjects[call] = optional(arguments.get("subject")) or created[2]
            self._tasks[created[1]] = (call, "pending")
        elif (number := str(arguments.get("taskId"))) in self._tasks:
            named_by, status = self._tasks[number]
            if "subject" in arguments:
                named_by, self._subjects[call] = call, string(arguments["subject"])
            self._tasks[number] = (named_by, string(arguments.get("status", status)))
            if arguments.get("status") == "deleted":
                del self._tasks[number]

    def _plan(self) -> dict[str, tuple[str, str]]:
        """Each task's subject and status. A bookmark holds no text, so earlier subjects are looked up."""
        if missing := {call for call, _ in self._tasks.values()} - self._subjects.keys():
            self._subjects = dict(_subjects_in(self._resumed)) | self._subjects
            if not missing <= self._subjects.keys():
                raise HistoryNeededError
        return {number: (self._subjects[call], status) for number, (call, status) in self._tasks.items()}


def _subjects_in(transcript: str) -> Iterator[tuple[str, str]]:
    with open_transcript(transcript) as file:
        for row in filter(None, (parse_record(line) for line in file if b'"subject"' in line)):
            with suppress(*MALFORMED):
                for block in row["message"]["content"]:
                    if block["type"] == "tool_use" and (subject := optional(block["input"].get("subject"))):
                        yield block["id"], subject


def _command(id: str, time: str, arguments: Record, output: str, failed: bool, details: Record) -> Event:
    interrupted = bool(details.get("interrupted"))
    if failed and output.startswith(_REJECTED):
        output, interrupted = "", True
    exit_code: int | None = 0
    if failed and (stated := _EXIT_CODE.match(output)):
        exit_code, output = int(stated[1]), output[stated.end() :]
    elif details.get("returnCodeInterpretation"):  # grep, diff and test answering no
        exit_code = 1
    elif failed or interrupted or arguments.get("run_in_background") or details.get("backgroundTaskId"):
        exit_code = None
    event = command_event(id, time, string(arguments["command"]), output, exit_code, by="agent")
    if interrupted:
        event.data["interrupted"] = True
    elif failed and exit_code is None:
        event.data["failed"] = True
    return event


def _diff(arguments: Record, details: Record) -> Iterator[str]:
    if hunks := details.get("structuredPatch"):
        for hunk in hunks:
            yield "@@ -{oldStart},{oldLines} +{newStart},{newLines} @@".format_map(hunk)
            yield from hunk["lines"]
        return
    for edit in arguments.get("edits") or [arguments]:
        yield from signed("-", optional(edit.get("old_string")))
        yield from signed("+", optional(edit.get("new_string") or edit.get("content") or edit.get("new_source")))
