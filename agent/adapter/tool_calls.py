"""A finished tool call as events. Agents name their tools and arguments much alike, so one vocabulary serves."""

import re

from agent.adapter.events import answer_event, corrected, signed, tool_event, with_questions
from agent.adapter.records import Record, json_object, optional, string
from vault import ids
from vault.events import Event, approved_plan_event, command_event, edit_event, plan_event
from vault.store.unfinished import stand_in

# In lower case and without underscores.
_SHELLS = ("bash", "shell", "localshell", "powershell", "runshellcommand")
_EDITORS = ("edit", "editor", "multiedit", "replace", "strreplace", "write", "writefile", "create")
_PATCHERS = ("applypatch", "patch")
_FILE_READERS = ("read", "readfile", "readfiles", "readmanyfiles", "view")
_PLANNERS = ("todowrite", "writetodos")
_QUESTIONS = ("askuser", "askuserquestion", "askquestion", "question")
_UNANSWERED = re.compile(r"(?:The )?[Uu]ser (?:dismissed|declined|cancel|skipped|is not available)|Cannot ask user")
_PLAN_EXITS = ("exitplanmode",)
_PLAN_FEEDBACK = r"(?s)Plan rejected\. User feedback: (.*?)(?:\n\nThe plan is stored at: |\Z)"
_PATH = ("file_path", "filePath", "path", "absolute_path")
_OLD = ("old_string", "oldString", "old_str", "oldText", "old_text")
_NEW = ("new_string", "newString", "new_str", "newText", "new_text", "content", "contents", "file_text")


class Call:
    """A reader fills in what its agent recorded."""

    def __init__(self, id: str, name: str, arguments: object) -> None:
        self.id = id  # of the event that it becomes
        self.name = string(name)
        self.arguments: Record = arguments if isinstance(arguments, dict) else {"input": arguments}
        self.result = ""
        self.exit_code: int | None = None
        self.failed = False  # the call itself, which a command's exit code is not about
        self.interrupted = False
        self.diff = ""  # unified, if the agent has a better one than the arguments give
        self.plan = ""  # what is put up for approval, if the arguments only name its file
        self.by = "agent"
        self._kind = name.lower().replace("_", "")

    @property
    def is_command(self) -> bool:
        return self._kind in _SHELLS and isinstance(self.arguments.get("command"), str)

    def events(self, time: str) -> list[Event]:
        id, kind, arguments, path = self.id, self._kind, self.arguments, _first(self.arguments, _PATH)
        if self.is_command:
            return [self._command(time)]
        if self.failed or self.interrupted:
            about = {"path": path} if path and kind in _EDITORS else {}
            return [tool_event(id, time, self.name, path or arguments, self.result, failed=True, **about)]
        if kind in _EDITORS and path:
            return [edit_event(id, time, path, self._changes())]
        if kind in _PATCHERS and (edits := _patched(id, time, _first(arguments, ("patchText", "patch", "input")))):
            return edits
        if kind in _PLANNERS and isinstance(todos := arguments.get("todos"), list) and not arguments.get("merge"):
            wanted = [todo for todo in todos if todo["status"] != "cancelled"]
            items = [(_first(todo, ("content", "description")), string(todo["status"])) for todo in wanted]
            return [plan_event(id, time, items)]
        if kind in _QUESTIONS and self.result:
            return self._answer(time)
        if kind in _PLAN_EXITS and (verdict := self._verdict(time)):
            return verdict
        if kind in _FILE_READERS:
            return [tool_event(id, time, self.name, path or arguments, "")]
        return [self._in_brief(time)]

    def unfinished(self, began: str) -> list[Event]:
        """What stands in for it while it has no result."""
        return [stand_in(self.id, began, self.arguments["command"], by=self.by)] if self.is_command else []

    def _in_brief(self, time: str) -> Event:
        return tool_event(self.id, time, self.name, self.arguments, self.result)

    def _command(self, time: str) -> Event:
        exit_code = None if self.exit_code is None else int(self.exit_code)
        event = command_event(self.id, time, self.arguments["command"], self.result, exit_code, by=self.by)
        if self.interrupted:
            event.data["interrupted"] = True
        elif self.failed and self.exit_code is None:
            event.data["failed"] = True
        return event

    def _changes(self) -> str:
        if hunk := re.search("^@@ ", self.diff, re.M):
            return self.diff[hunk.start() :].rstrip("\n")
        edits = self.arguments.get("edits") or [self.arguments]
        return "\n".join(
            line for edit in edits for line in signed("-", _first(edit, _OLD)) + signed("+", _first(edit, _NEW))
        )

    def _answer(self, time: str) -> list[Event]:
        asked = self.arguments.get("questions") or [self.arguments]
        questions = [optional(each.get("question")) for each in asked]
        if pairs := re.findall(r'"([^"\n]+)"="([^\n]*?)"(?=, "|\.|$)', self.result):
            return [answer_event(self.id, time, with_questions(pairs))]
        whole = answer_event(self.id, time, with_questions([(" ".join(questions), self.result)]))
        if isinstance(numbered := json_object(self.result).get("answers"), dict):
            pairs = [(question, numbered[str(n)]) for n, question in enumerate(questions) if numbered.get(str(n))]
        elif self.result.startswith("User has provided the following answers:"):
            by_header = {each.get("header") or f"Question {n}": questions[n - 1] for n, each in enumerate(asked, 1)}
            _, *parts = re.split(r"(?m)^\*\*(.+?)\*\*: ", self.result)
            answers = zip(parts[::2], parts[1::2], strict=True)
            pairs = [(by_header.get(header, header), text.strip()) for header, text in answers]
        elif not _UNANSWERED.match(self.result):
            pairs = [(" ".join(questions), re.sub(r"^User (?:selected|responded): ", "", self.result))]
        event = answer_event(self.id, time, with_questions(pairs)) if pairs else self._in_brief(time)
        return corrected(whole, event) if event.text != whole.text else [event]

    def _verdict(self, time: str) -> list[Event]:
        """The plan if the user approved it, or what they said against it."""
        call = self._in_brief(time)
        plan = self.plan or _first(self.arguments, ("plan", "summary"))
        if plan and self.result.startswith(("Plan approved", "User approved", "User has approved")):
            return corrected(call, approved_plan_event(self.id, time, plan))
        if feedback := re.match(_PLAN_FEEDBACK, self.result):
            return corrected(call, call, answer_event(ids.stable_id(self.id, "reason"), time, feedback[1]))
        return []


def _first(arguments: Record, names: tuple[str, ...]) -> str:
    return next((text for name in names if (text := optional(arguments.get(name)))), "")


def _patched(id: str, time: str, patch: str) -> list[Event]:
    parts = re.split(r"^\*\*\* (?:Add|Update|Delete) File: (.+)\n?", patch.partition("*** End Patch")[0], flags=re.M)
    changes = enumerate(zip(parts[1::2], parts[2::2], strict=True))
    return [edit_event(ids.stable_id(id, n), time, path.strip(), diff.rstrip("\n")) for n, (path, diff) in changes]


def shell_report(report: str) -> tuple[str, int | None]:
    """The output and the exit code, if stated, in the labelled lines of Gemini CLI and of agents built on it."""
    report = report.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    lines, fields = report.split("\n"), {}
    # From the end, and each label once, since the output may hold such lines too. Only the long form has every label.
    optional_labels = ("Error",) if report.startswith("Command: ") else ()
    for label in ("Process Group PGID", "Background PIDs", "Signal", "Exit Code", *optional_labels):
        if len(lines) > 1 and lines[-1].startswith(f"{label}: "):
            fields[label] = lines.pop().partition(": ")[2]
    text = "\n".join(lines)
    output = text[start.end() :] if (start := re.search("^Output: ", text, re.M)) else text
    code, killed = fields.get("Exit Code", ""), fields.get("Signal", "0") not in ("0", "(none)")
    unstated = 0 if start and not code and not killed else None
    return output.removeprefix("(empty)"), int(code) if re.fullmatch(r"-?\d{1,9}", code) else unstated


def snapshot(summary: str) -> str:
    """A compaction's summary in Gemini CLI and the agents built on it, without the reasoning and advice around it."""
    inside = summary.partition("<state_snapshot>")[2].rpartition("</state_snapshot>")[0]
    return inside or summary.partition("\n\nResume the prior task using the summary above.")[0]
