"""Events and sessions. docs/reference/vault-format.md lists each type's fields.

These are plain classes because importing dataclasses costs a third of a search's time.
"""

from collections.abc import Mapping
from typing import Any, TypedDict, cast

MESSAGE_TYPES = ("user", "agent")
# What a teammate typed has a type of its own, so that nothing takes it for the user's words. `SHARED` is the type of
# what they logged, and the kind and source of the session that holds their share.
TEAMMATE, SHARED = "teammate", "shared"
REQUEST_TYPES = ("user", TEAMMATE)
SPOKEN_TYPES = (*MESSAGE_TYPES, TEAMMATE)
# These entries have a heading in ContextVault's format, and a hotkey.
BASIC_ENTRY_TYPES = ("decision", "problem", "task", "note")
ENTRY_TYPES = (*BASIC_ENTRY_TYPES, "rule")
LIST_COMMANDS = {name: f"cv {name}s" for name in ("decision", "problem", "task")}
LIST_COMMANDS |= {name: f"cv history --type {name}" for name in ("note", "rule")}
# Written by programs, so their text is clipped and fenced.
OUTPUT_TYPES = ("command", "edit", "tool", "output", "unknown")
EVENT_TYPES = (
    *MESSAGE_TYPES,
    *ENTRY_TYPES,
    *OUTPUT_TYPES,
    *("plan", "limit", "delegation", "compaction", "rewind", "done", "title", "document", TEAMMATE, SHARED),
)

# An event ends earlier ones by naming them in `data["ends"]`. Its type gives their state.
REWOUND, DONE, REPLACED = "rewound", "done", "replaced"
# What `cv forget --text` leaves in the place of the text.
FORGOTTEN_MARK = "[forgotten]"


def ending_state(event_type: str) -> str:
    return {"rewind": REWOUND, "done": DONE}.get(event_type, REPLACED)


class PlanItem(TypedDict):
    text: str
    status: str  # pending, in_progress or completed


class EventData(TypedDict, total=False):
    """Every key that an event's data may have. A file that was edited by hand can hold others, and other types."""

    by: str  # user or agent
    path: str  # of an edit or a document
    ends: list[str]
    version_of: str  # it has the words that another copy of the session gave to this id
    # Of messages.
    model: str
    answer: bool  # the user answered an agent's question, or gave a reason for refusing a tool
    slash: bool  # the user typed a slash command
    pasted: bool
    plan: bool  # the agent proposed a plan
    approved_plan: bool
    report: bool  # a chat's research report
    partial: bool  # it was read from a web page
    mark: str  # a hash of that page's own id for it
    # Of logged entries and titles.
    during: str  # the session that was running when it was logged
    of: str  # the session whose thread a title renames
    inferred: bool  # set by a look-up, and never stored
    basis: str  # what it was inferred from
    # Of commands and tools.
    command: str
    exit_code: int | None
    cwd: str
    duration: float  # in seconds
    interrupted: bool
    awaits: str  # the id that the result will have
    tool: str
    failed: bool
    expansion: bool  # what a slash command stood for
    record: str  # a kind of transcript record that cannot be read yet
    # Of a document's passages.
    line: int
    page: int
    paragraph: int
    last: int
    git_ignored: bool  # the file was imported by name although git ignored it
    edition: int  # this copy has replaced a partly forgotten one
    # Of what a teammate shared.
    shared_by: str  # the teammate whose share it came in
    origin: str  # its id in that share
    agent: str  # the agent that wrote the message
    # Of plans, compactions and usage limits.
    items: list[PlanItem]
    summary: bool  # a compaction's text is the agent's own summary
    reached: bool
    resets_at: str | None
    used_percent: float | None


class Event:
    """One thing that happened. `session`, `project`, `source` and `state` are filled in by look-ups."""

    __slots__ = ("data", "id", "project", "session", "source", "state", "text", "time", "type")

    def __init__(self, id: str, type: str, time: str, text: str, data: EventData | None = None) -> None:
        self.id = id
        self.type = type
        self.time = time
        self.text = text
        self.data: EventData = data or {}
        self.session = self.project = self.source = self.state = ""

    def __repr__(self) -> str:
        return f"Event({self.id!r}, {self.type!r}, {self.time!r}, {self.text!r}, {self.data!r})"

    @property
    def ends(self) -> list[str]:
        targets = self.data.get("ends")
        return [str(target) for target in targets] if isinstance(targets, list) else []

    @property
    def shared_by(self) -> str:
        """The teammate whose share it came in. It is empty for the user's own."""
        return str(self.data.get("shared_by") or "")

    @property
    def origin(self) -> str:
        """Where it comes from, as a heading says it."""
        return f"shared by {self.shared_by}" if self.shared_by else self.source

    @property
    def open_items(self) -> list[tuple[str, bool]]:
        """What a plan has left to do, each with whether it has been begun."""
        items = self.data.get("items")
        return [
            (str(item.get("text")), item["status"] == "in_progress")
            for item in (items if isinstance(items, list) else ())
            if isinstance(item, dict) and item.get("status") in ("pending", "in_progress")
        ]

    @property
    def place(self) -> str:
        """Where a document's passage stands in its file, as `notes.md:12-40` or `manual.pdf, page 3`."""
        data: Mapping[str, object] = self.data
        for unit, lead in (("line", ":"), ("page", ", page "), ("paragraph", ", paragraph ")):
            if self.type == "document" and unit in data:
                last = f"-{self.data['last']}" if "last" in self.data else ""
                return f"{self.data.get('path')}{lead}{data[unit]}{last}"
        return ""

    def as_json(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in ("id", "session", "project", "type", "source", "time", "text")}
        if self.state:
            fields["state"] = self.state
        if self.state == REWOUND:  # a program that reads by type must not take it for current
            fields |= {"type": REWOUND, "was": self.type}
        return fields | {key: value for key, value in self.data.items() if key not in fields}


def command_event(id: str, time: str, command: str, output: str, exit_code: int | None, **data: Any) -> Event:
    text = f"$ {command}\n{output}".rstrip()
    return Event(id, "command", time, text, cast("EventData", {"command": command, "exit_code": exit_code, **data}))


def edit_event(id: str, time: str, path: str, diff: str, **data: Any) -> Event:
    """A successful edit. An absolute `path` becomes relative to the project when the event is stored."""
    return Event(id, "edit", time, diff, cast("EventData", {"path": path, **data}))


def plan_event(id: str, time: str, items: list[tuple[str, str]]) -> Event:
    """The whole plan as it now stands, as (text, status): `pending`, `in_progress` or `completed`."""
    marks = {"completed": "x", "in_progress": ">"}
    lines = [f"- [{marks.get(status, ' ')}] {text}" for text, status in items]
    listed: list[PlanItem] = [{"text": text, "status": status} for text, status in items]
    return Event(id, "plan", time, "\n".join(lines) or "The plan is empty.", {"items": listed})


def limit_event(id: str, time: str, *, reached: bool, resets_at: str | None, used_percent: float | None) -> Event:
    text = "Usage limit reached." if reached else f"Usage limit {used_percent or 0:.0f}% used."
    if resets_at:
        text += f" It resets at {resets_at}."
    return Event(id, "limit", time, text, {"reached": reached, "resets_at": resets_at, "used_percent": used_percent})


def compaction_event(id: str, time: str, summary: str = "") -> Event:
    """`summary` is the agent's own account of what came before, if it can be read."""
    if summary := summary.strip():
        return Event(id, "compaction", time, summary, {"summary": True})
    return Event(id, "compaction", time, "The conversation was compacted.")


def approved_plan_event(id: str, time: str, plan: str, data: EventData | None = None) -> Event:
    """The agent wrote it, and the user chose to have it carried out."""
    return Event(id, "agent", time, plan.strip(), {**(data or {}), "approved_plan": True})


def rewind_event(id: str, time: str, abandoned: list[str]) -> Event:
    return Event(id, "rewind", time, "The conversation went back to an earlier point.", {"ends": abandoned})


class Session:
    """A session file's front matter. `project` and `path` are filled in by look-ups."""

    # Set when the file is created. What changes later is an event.
    DETAILS = (
        "kind",
        "native_id",
        "parent",
        "cwd",
        "root",
        "git_branch",
        "git_commit",
        "model",
        "url",
        "machine",
        "shared_by",
    )

    def __init__(
        self,
        id: str,
        source: str,
        *,
        title: str = "",  # taken from the first prompt when empty
        started_at: str = "",  # taken from the first event when empty
        kind: str = "main",  # or fork, subagent, log, recording, terminal, chat, document, shared
        native_id: str = "",  # the agent's or site's own id
        parent: str = "",  # the session that this one was forked from, or works for
        cwd: str = "",
        root: str = "",  # the top of the worktree, found from `cwd` when empty
        git_branch: str = "",
        git_commit: str = "",
        model: str = "",
        url: str = "",
        machine: str = "",
        shared_by: str = "",
        interactive: bool = True,
    ) -> None:
        self.id = id
        self.source = source
        self.title = title
        self.started_at = self.ended_at = started_at
        self.event_count = 0
        self.kind = kind
        self.native_id = native_id
        self.parent = parent
        self.cwd = cwd
        self.root = root
        self.git_branch = git_branch
        self.git_commit = git_commit
        self.model = model
        self.url = url
        self.machine = machine
        self.shared_by = shared_by
        self.interactive = interactive
        self.project = self.path = ""

    def __repr__(self) -> str:
        return f"Session({self.id!r}, {self.source!r}, title={self.title!r})"

    @property
    def origin(self) -> str:
        """Where it comes from, as a heading says it."""
        return f"shared by {self.shared_by}" if self.shared_by else self.source

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value != ""}
