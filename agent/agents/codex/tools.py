"""Codex's tool calls as events.

A command or edit may be recorded as a call with its output, as a finished item, or as both in either order.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator
from typing import Any

from agent.adapter.events import answer_event, corrected, signed, tool_event, with_questions
from agent.adapter.json_lines import HistoryNeededError
from agent.adapter.records import Record, flattened, optional, string, text_of
from agent.agents.codex import scripts
from vault import ids
from vault.events import Event, command_event, edit_event, plan_event
from vault.store.unfinished import stand_in

_SHELLS = ("exec_command", "shell", "shell_command", "local_shell", "container.exec")
_POLLS = ("write_stdin", "wait", "wait_agent")
_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Process|Exit code|Original token|Total output|Script)\b.*\n)+Output:\n?"
)
_EXIT_CODE = re.compile(r"(?:exited with code|Exit code:) (-?\d{1,9})")
_RUNNING = re.compile(r"running with (?:session|cell) ID (\w+)")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)\n?(?:\*\*\* Move to: (.+)\n?)?", re.MULTILINE)
_PATCH_APPLIED = re.compile(r"^Success\. Updated the following files:", re.MULTILINE)
_ABORTED = re.compile(r"(?:Wall time.*\n)?aborted(?: by user|$)")
_LATEST_ITEM = 50  # how many commands later an item may still come for a finished one


class Result:
    """A call's output, in any of the forms that versions of Codex have used."""

    def __init__(self, text: str) -> None:
        self.output, self.exit_code, self.process = text, None, ""
        self.aborted = bool(_ABORTED.match(text))
        if header := _HEADER.match(text):
            self.output = text[header.end() :]
            if stated := _EXIT_CODE.search(header[0]):
                self.exit_code = int(stated[1])
            elif running := _RUNNING.search(header[0]):
                self.process = running[1]
        elif isinstance((fields := _json_object(text)).get("output"), str):
            code = (fields.get("metadata") or fields).get("exit_code")
            self.output, self.exit_code = fields["output"], code if isinstance(code, int) else None
            self.process = str(fields.get("session_id") or "") if self.exit_code is None else ""

    def is_patch_applied(self) -> bool:
        """The shell may print warnings first, and a later command of the same line may fail."""
        return "Success" in self.output[:40] or bool(_PATCH_APPLIED.search(self.output))

    def without_output(self) -> "Result":
        """For the earlier steps of a script, whose output cannot be told apart and goes with the last."""
        result = Result("")
        result.aborted, result.process = self.aborted, self.process
        return result


class Step:
    """One use of a tool. A script may hold several."""

    def __init__(self, id: str, name: str, arguments: Any, began: str = "") -> None:
        self.id, self.name, self.arguments, self.began = id, name, arguments, began
        self.command = ""
        if name in _SHELLS and isinstance(arguments, dict):
            self.command = command_line(arguments.get("cmd") or arguments.get("command"))
        self.output = self.process = ""
        self.provisional = False  # whether an event stands in for it
        self.done = self.itemised = False


class Tools:
    def __init__(self, session_id: str) -> None:
        self.cwd = ""
        self._session_id = session_id
        self._calls: dict[str, tuple[str, list[Step]]] = {}  # a script's source, and the steps
        self._commands: list[Step] = []  # that an item or a poll may yet be about
        self._items_during: set[str] = set()  # open calls during which an item was recorded
        self._of_past_turns: set[str] = set()  # open calls
        self._lost_track = False  # whether something from before a bookmark may yet be referred to

    def state(self) -> Record | None:
        if not self._calls.keys() <= self._of_past_turns or self.unfinished():
            return None
        open_ended = self._calls or not all(step.done and step.itemised for step in self._commands)
        return {"cwd": self.cwd, "open": self._lost_track or bool(open_ended)}

    def restore(self, state: Record) -> None:
        self.cwd, self._lost_track = state["cwd"], state["open"]

    def call(self, call: Record, time: str) -> None:
        call_id, name = string(call["call_id"]), string(call.get("name", "local_shell"))
        if (namespace := optional(call.get("namespace"))).startswith("mcp"):
            name = f"{namespace.rstrip('_')}__{name}"
        raw = call.get("arguments", call.get("input", call.get("action")))
        script = string(raw) if name == "exec" else ""
        uses = scripts.calls(script) if script else [(name, _json_object(optional(raw)) or raw)]
        steps = [Step(self._id(call_id, number), *use, time) for number, use in enumerate(uses)]
        self._calls[call_id] = (script, steps)
        self._commands += [step for step in steps if step.command]
        if len(self._commands) > 2 * _LATEST_ITEM:
            self._commands[:-_LATEST_ITEM] = [step for step in self._commands[:-_LATEST_ITEM] if not step.done]

    def is_calling(self, name: str) -> bool:
        return any(step.name == name for _, steps in self._calls.values() for step in steps)

    def output(self, record: Record, time: str) -> Iterator[Event]:
        call_id, output = string(record["call_id"]), record["output"]
        self._expect_known(call_id in self._calls)
        script, steps = self._calls.pop(call_id, ("", [Step(self._id(call_id, 0), "unknown tool", None)]))
        itemised = call_id in self._items_during
        self._items_during.discard(call_id)
        text = text_of(output.get("content") if isinstance(output, dict) else output)
        whole = Result(text)
        if not script:
            yield from self._finish(steps[0], whole, time, itemised)
            return
        failed = text.startswith("Script failed")
        printed = [Result(line) for line in whole.output.split("\n") if line.startswith('{"chunk_id"')]
        shells = [step for step in steps if step.name in (*_SHELLS, "write_stdin")]
        results = dict(zip(shells, printed, strict=True)) if len(shells) == len(printed) else {}
        whole.process = whole.process and f"cell {whole.process}"
        for step in steps:
            if step.arguments is None or (itemised and step.command and step not in results and not whole.aborted):
                step.done = step.done or not whole.process  # the items tell which of them really ran
            elif step.name == "apply_patch":
                yield from () if itemised else self._patch(step, whole.output, not (failed or whole.aborted), time)
            elif not (failed and step.name == "update_plan"):
                result = results.get(step) or (whole if step is steps[-1] else whole.without_output())
                yield from self._finish(step, result, time, itemised)
        if not itemised and (not steps or any(step.arguments is None for step in steps)):
            yield tool_event(self._id(call_id, "script"), time, "exec", script, whole.output)

    def command_item(self, item: Record, time: str) -> Iterator[Event]:
        command, own_id = command_line(item["command"]), self._id(item.get("id") or item.get("call_id") or time, 0)
        by = "user" if item.get("source") == "user_shell" else "agent"
        waiting = [step for step in self._commands if not step.itemised and by == "agent"]
        same = [step for step in waiting if step.id == own_id] or [step for step in waiting if step.command == command]
        self._expect_known(bool(same) or by == "user")
        step = min(same, key=lambda step: (step.done, step.provisional), default=Step(own_id, "", None))
        step.command, step.itemised = command, True
        step.output = optional(item.get("aggregated_output"))
        self._items_during.update(call_id for call_id, (script, _) in self._calls.items() if script)
        if not step.done:
            exit_code = item.get("exit_code")
            yield self._command(step, time, exit_code if isinstance(exit_code, int) else None, by=by)

    def change_item(self, item: Record, time: str) -> Iterator[Event]:
        key = item.get("id") or item.get("call_id") or time
        self._items_during.update([key] if key in self._calls else self._calls)
        diffs = {change.get("move_path") or path: _change_diff(change) for path, change in item["changes"].items()}
        succeeded = item.get("status", "completed") == "completed" and item.get("success", True)
        yield from self._edits(self._id(key, 0), diffs, optional(item.get("stderr")), succeeded, time)

    def unfinished(self, **data: object) -> list[Event]:
        waiting = (step for step in self._commands if not step.done and not step.provisional)
        return [stand_in(step.id, step.began, step.command, step.output, by="agent", **data) for step in waiting]

    def end_turn(self, *, interrupted: bool) -> list[Event]:
        """Record the commands that have no result. One that comes later still replaces the record."""
        events = self.unfinished(interrupted=True) if interrupted else self.unfinished()
        self._commands, self._of_past_turns = [step for step in self._commands if not step.done], set(self._calls)
        for step in self._commands:
            step.provisional = True
        return events

    def _expect_known(self, known: bool) -> None:
        if self._lost_track and not known:
            raise HistoryNeededError

    def _finish(self, step: Step, result: Result, time: str, itemised: bool) -> Iterator[Event]:
        if step.name == "apply_patch" or (step.command.startswith("apply_patch") and "*** Begin" in step.command):
            step.done = True
            if not itemised:
                yield from self._patch(step, result.output, result.is_patch_applied(), time)
        elif step.command:
            yield from self._progress(step, result, time)
        elif step.name in _POLLS:
            arguments = step.arguments if isinstance(step.arguments, dict) else {}
            process = str(arguments.get("session_id") or f"cell {arguments.get('cell_id')}")
            polled = [running for running in self._commands if running.process == process]
            self._expect_known(bool(polled) or step.name == "wait_agent")
            for running in polled:
                yield from self._progress(running, result, time)
        elif step.name == "update_plan":
            items = [(string(item["step"]), string(item["status"])) for item in step.arguments["plan"]]
            yield plan_event(step.id, time, items)
        elif step.name == "request_user_input" and (answers := _answers(step.arguments, result.output)):
            yield answer_event(step.id, time, answers)
        else:
            output = "" if step.name == "read_file" else result.output
            yield tool_event(step.id, time, step.name, step.arguments, output)

    def _progress(self, step: Step, result: Result, time: str) -> Iterator[Event]:
        if step.done:
            return
        if result.aborted:
            yield self._command(step, time, None, by="agent", interrupted=True)
            return
        step.output += result.output
        step.process = step.process or result.process
        if not result.process:
            yield self._command(step, time, result.exit_code, by="agent")

    def _command(self, step: Step, time: str, exit_code: int | None, **data: Any) -> Event:
        output, step.output, step.done = step.output, "", True
        return command_event(step.id, time, step.command, output, exit_code, **data)

    def _patch(self, step: Step, output: str, succeeded: bool, time: str) -> Iterator[Event]:
        arguments = step.arguments
        patch = arguments if isinstance(arguments, str) else "\n".join(flattened(list(arguments.values())))
        _, *parts = _PATCHED_FILE.split(patch.partition("\n*** End Patch")[0])
        folder = optional(arguments.get("workdir")) if isinstance(arguments, dict) else ""
        files = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
        diffs = {os.path.join(folder, (moved or path).strip()): diff for path, moved, diff in files}
        return self._edits(step.id, diffs, output, succeeded, time)

    def _edits(self, id: str, diffs: dict[str, str], error: str, succeeded: bool, time: str) -> Iterator[Event]:
        located = sorted((os.path.join(self.cwd, path), diff) for path, diff in diffs.items())
        about = {"path": located[0][0]} if located else {}
        failure = tool_event(id, time, "apply_patch", list(diffs), error, failed=True, **about)
        edits = [edit_event(ids.stable_id(id, n), time, path, diff) for n, (path, diff) in enumerate(located)]
        yield from corrected(failure, *edits) if succeeded else [failure]

    def _id(self, call_id: object, part: object) -> str:
        return ids.stable_id(self._session_id, call_id, part)


def command_line(command: object) -> str:
    """As the model wrote it, without the shell that ran it."""
    if not isinstance(command, list):
        return optional(command)
    if len(command) >= 3 and command[-2] in ("-lc", "-c", "-Command") and "sh" in os.path.basename(command[0]):
        return string(command[-1])
    return shlex.join(command)


def _change_diff(change: Record) -> str:
    whole_file = signed("-" if change.get("type") == "delete" else "+", optional(change.get("content")))
    return optional(change.get("unified_diff")) or "\n".join(whole_file)


def _answers(arguments: Record, output: str) -> str:
    questions = {question["id"]: question["question"] for question in arguments["questions"]}
    given = _json_object(output).get("answers", {})
    return with_questions((questions.get(key, key), "; ".join(answer["answers"])) for key, answer in given.items())


def _json_object(text: str) -> Record:
    try:
        return dict(json.loads(text)) if text.startswith("{") else {}
    except (ValueError, RecursionError):
        return {}
