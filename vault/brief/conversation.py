"""A session's events as turns of things to show, and which parts of them are kept."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from vault import command_events
from vault.events import REQUEST_TYPES, Event
from vault.store.sanitizer import clean_field
from vault.text import passages
from vault.text.lines import clip
from vault.text.passages import Passage
from vault.text.words import topic_of

# The kinds of item. A reply is the agent's last message in a turn, and a note is an earlier one.
USER, REPLY, NOTE, PLAN, SUMMARY, TEMPLATE, SCREEN = "user", "reply", "note", "plan", "summary", "template", "screen"
EDIT, COMMAND, PROBE, FAILURE = STEPS = "edit", "command", "probe", "failure"
WHOLE_PARAGRAPH = 240  # bytes; a longer one may lose sentences
ERROR_SIZE = 240
SMALL_EDIT = 60  # characters that are quoted with the name of the file
# A message that starts with a lone letter or number picks an entry of the list before it.
_PICK = re.compile(r"(?i)(?:\w+ )?([a-f]|\d{1,2})(?:[.,)!]|[ \t]*(?:\n|$))")
_LABELS = {
    PLAN: "Plan that the user approved",
    SUMMARY: "The agent's own summary of the conversation so far",
    TEMPLATE: "What that command stands for",
    SCREEN: "On screen",
}


class Item:
    """One message, or one step that the agent took. At first none of it is kept."""

    def __init__(self, event: Event, kind: str) -> None:
        self.event = event
        self.kind = kind
        self.picked = ""  # the letter or number of the entry that the user chose next
        self.is_whole = False
        self.kept: set[int] = set()  # places in `passages`
        self._topics: dict[int, frozenset[str]] = {}

    @cached_property
    def text(self) -> str:
        if self.kind in STEPS:
            return step_text(self.event, ERROR_SIZE)
        return self.event.text.replace("\r\n", "\n").strip("\n").rstrip()

    @cached_property
    def passages(self) -> list[Passage]:
        typed = self.kind in (USER, TEMPLATE, SCREEN)
        # A line of an answer holds the agent's question and what the user chose.
        whole = WHOLE_PARAGRAPH * (8 if self.event.data.get("answer") else 2 if self.kind == USER else 1)
        found = [] if self.kind in STEPS else passages.passages(self.text, typed=typed, whole_below=whole)
        return found or [Passage(passages.PROSE, 0, len(self.text), self.text)]

    @cached_property
    def fences(self) -> list[int]:
        """The places of the lines that open and close the long code blocks that a person pasted."""
        return [place for place, passage in enumerate(self.passages) if passage.kind == passages.FENCE]

    def topic(self, place: int) -> frozenset[str]:
        if place not in self._topics:
            self._topics[place] = topic_of(self.passages[place].text)
        return self._topics[place]

    @property
    def label(self) -> str:
        is_answer = self.event.data.get("answer")
        if self.event.shared_by:
            name = teammate(self.event.shared_by)
            if self.kind == USER:
                return f"{name}, answering their agent" if is_answer else name
            agent = clip(str(self.event.data.get("agent") or "agent"), 30).capitalize()
            return f"{name}'s {agent}, summing up" if self.kind == SUMMARY else f"{name}'s {agent}"
        if self.kind == USER:
            return "User, answering the agent" if is_answer else "User"
        if self.event.type in ("delegation", "document"):
            return "Task given to a sub-agent" if self.event.type == "delegation" else "Document"
        return _LABELS.get(self.kind) or clip(clean_field(self.event.source), 30).capitalize() or "Agent"

    @property
    def is_shown(self) -> bool:
        return self.is_whole or bool(self.kept)

    def shown(self) -> str:
        """The kept passages as they were written, with a mark for each cut."""
        if self.is_whole or len(self.kept) == len(self.passages):
            return self.text
        parts, last = [], -1
        for place in sorted(self.kept):
            passage, end = self.passages[place], self.passages[last].end
            if place > last + 1:
                parts.append(self._cut(last, place))
            elif place:
                parts.append(self.text[end : passage.start])
            parts.append(passage.text)
            last = place
        if last < len(self.passages) - 1:
            parts.append(self._cut(last, None))
        return "".join(parts)

    def _cut(self, before: int, after: int | None) -> str:
        """A line that opens or closes code must stand alone, and a line that was one stays one."""
        closes_code = before >= 0 and self.passages[before].kind in (passages.CODE, passages.FENCE)
        mark = "…" if before < 0 else "\n…" if closes_code else " …"
        if after is None:
            return mark
        following = self.passages[after]
        starts_line = self.text[following.start - 1] == "\n" and (before >= 0 or following.kind != passages.PROSE)
        return mark + ("\n" if starts_line else " ")


class Exchange:
    """One turn: a message of the user's and all that followed it. The first of a session may lack the message."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self.is_partial = False  # some of its events were not loaded

    @property
    def request(self) -> Item | None:
        return self.items[0] if self.items and self.items[0].kind == USER else None

    @property
    def said(self) -> str:
        """The request in lower case, if it is short enough to be one that people repeat."""
        return self.request.event.text.strip().lower() if self.request and len(self.request.event.text) < 80 else ""

    @property
    def reply(self) -> Item | None:
        return next((item for item in reversed(self.items) if item.kind in (REPLY, NOTE)), None)


def teammate(name: str) -> str:
    """Whatever they call themselves, this cannot read as the user."""
    return f"Teammate “{clip(re.sub('[“”:]', ' ', name), 60)}”"


def exchanges(events: list[Event]) -> list[Exchange]:
    """An event with no id stands for some that were not loaded."""
    found = [Exchange()]
    for event in events:
        if event.type in REQUEST_TYPES and event.text.strip():
            found.append(Exchange())
        items = found[-1].items
        if not event.id:
            found[-1].is_partial = True
        elif kind := _kind(event):
            if kind == EDIT and items and items[-1].kind == EDIT and _path(items[-1].event) == _path(event):
                items.pop()
            items.append(Item(event, kind))
    for exchange in found:
        if reply := exchange.reply:
            reply.kind = REPLY
    for earlier, later in pairwise(found):
        if earlier.reply and later.request and (pick := _PICK.match(later.request.event.text.lstrip())):
            earlier.reply.picked = pick[1]
    return [exchange for exchange in found if exchange.items or exchange.is_partial]


def items_of(conversation: list[Exchange]) -> Iterator[Item]:
    return (item for exchange in conversation for item in exchange.items)


def thinned_out(conversation: list[Exchange]) -> list[Item]:
    """Gives the items that were left out or shortened. An agent's own summary only repeats others."""
    return [
        item
        for item in items_of(conversation)
        if item.kind != SUMMARY and not (item.is_whole or (item.kept and len(item.kept) == len(item.passages)))
    ]


def step_text(event: Event, error_size: int) -> str:
    """One line on an edit or a command."""
    if event.type == "edit":
        rows = event.text.split("\n")[1:] if len(event.text) < 2000 else []
        added = " ".join(" ".join(row[1:].split()) for row in rows if row[:1] == "+" and row[:4] != "+++ ")
        change = f", adding {command_events.as_code(added)}" if 0 < len(added) <= SMALL_EDIT else ""
        return f"Edited {clip(_path(event), 200)}{change}"
    command = command_events.as_code(command_events.command_of(event))
    ran = f"The user ran {command}" if event.data.get("by") == "user" else f"Ran {command}"
    if event.shared_by:
        ran += " on the teammate's machine"
    if not command_events.has_ended(event):
        return f"{ran}, which was interrupted" if event.data.get("interrupted") else f"{ran}, with no result"
    if not command_events.may_have_failed(event):
        return ran
    error = command_events.error_in(command_events.output_of(event), error_size)
    status = f", which failed with exit {code}" if (code := event.data.get("exit_code")) else ""
    return ran + status + (error and f". Its output, as quoted data: {error}")


def _kind(event: Event) -> str:
    """Empty for what a brief never shows, such as the files that an agent read."""
    if event.type == "command":
        if command_events.awaits_a_brief(event):
            return ""
        if command_events.may_have_failed(event):
            return FAILURE
        return COMMAND if command_events.calls_in(command_events.command_of(event)) else PROBE
    if event.type == "edit":
        return EDIT
    if not event.text.strip():
        return ""
    if event.data.get("approved_plan"):
        return PLAN
    if event.type == "compaction":
        return SUMMARY if event.data.get("summary") else ""
    if event.data.get("expansion"):
        return TEMPLATE
    if event.type in REQUEST_TYPES:
        return USER
    kinds = {"agent": NOTE, "output": SCREEN, "delegation": TEMPLATE, "document": TEMPLATE}
    return kinds.get(event.type, "")


def _path(edit: Event) -> str:
    return str(edit.data.get("path", ""))
