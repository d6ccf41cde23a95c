"""The rows of one Claude Code conversation as events."""

import re
from collections.abc import Callable, Iterator

from agent.adapter.events import (
    Misread,
    compaction_events,
    corrected,
    expansion_event,
    refusal_event,
    reply_event,
    tool_event,
)
from agent.adapter.json_lines import HistoryNeededError
from agent.adapter.prompt_history import squeezed
from agent.adapter.reader import Typed
from agent.adapter.records import Record, enclosing_tag, optional, string, text_of
from agent.agents.claude import prompts
from agent.agents.claude.queue import Queue
from agent.agents.claude.tools import Tools
from vault import ids, times
from vault.events import Event, approved_plan_event, command_event, compaction_event, rewind_event

_LIMIT = re.compile(r"API Error: 429|usage limit reached|hit your [\w -]{0,30}limit|credit balance is too low", re.I)
_RECENT_ROWS = 50


class Conversation:
    """Rows form a tree. A prompt that does not descend from the one before it has rewound the conversation."""

    def __init__(self, *, delegated: bool, history: Callable[[], list[Typed]] = list) -> None:
        self.parents: dict[str, str | None] = {}
        self.queue = Queue()
        self._prompt_type = "delegation" if delegated else "user"
        self._history = history
        self._compaction: Event | None = None  # the latest, while its summary may still follow
        self._tools = Tools()
        self._turns: dict[str, list[str]] = {}  # each live prompt's row, with the events of its turn
        self._prompts: set[str] = set()
        self._shell_command = ""
        self._expansion_due = self._resumed = False

    def state(self) -> Record | None:
        """The latest prompt and the last rows below it, from one of which the next prompt descends."""
        if self._expansion_due or self._compaction or not self.queue.is_empty():
            return None
        if not self._turns or (tools := self._tools.state()) is None:
            return None
        prompt, rows = next(reversed(self._turns)), [next(reversed(self.parents))]
        if rows[0] != prompt and self._ancestor(rows[0]) != prompt:
            return None
        while len(rows) < _RECENT_ROWS and rows[-1] != prompt:
            rows.append(self.parents[rows[-1]] or prompt)
        return {"prompt": prompt, "rows": [row for row in reversed(rows) if row != prompt], "tools": tools}

    def restore(self, state: Record, transcript: str) -> None:
        prompt = state["prompt"]
        self.parents = {prompt: None} | dict(zip(state["rows"], [prompt, *state["rows"]], strict=False))
        self._turns, self._prompts, self._resumed = {prompt: []}, {prompt}, True
        self._tools.restore(state["tools"], transcript)

    def unfinished(self) -> list[Event]:
        return [*self._tools.unfinished(), *self.queue.absorbed(), *filter(None, [self._compaction])]

    def events(self, row: Record, key: str, time: str) -> list[Event]:
        """`key` is the row's uuid. A fork keeps it, so that a copied row gives the same ids."""
        self.parents[key] = optional(row.get("parentUuid") or row.get("logicalParentUuid")) or None
        events: list[Event] = []
        if row["type"] == "user":
            events += self._user(row, key, time)
        elif row["type"] == "assistant":
            events += [*self.queue.release(), *self._assistant(row, key, time)]
        elif row.get("subtype") == "compact_boundary":
            events += [self._compaction] if self._compaction else []
            self._compaction = compaction_event(ids.stable_id("claude", key), time)
        elif row["type"] == "attachment" and row["attachment"]["type"] == "queued_command":
            attachment = row["attachment"]
            text = text_of(attachment.get("prompt")).strip()
            events += map(Misread, self.queue.met_row(text, starts_turn=False))
            if attachment.get("commandMode", "prompt") == "prompt":
                events += self._message(attachment, ids.stable_id("claude", key), time, text)
        if self._compaction and (events or row["type"] == "assistant") and row["type"] != "system":
            events, self._compaction = [self._compaction, *events], None
        if events and self._turns:
            made = (event.id for event in events if event.type not in ("rewind", "misread"))
            self._turns[next(reversed(self._turns))] += made
        return events

    def disown(self) -> None:
        """What came so far belongs to the session that this one was forked from, where it cannot be rewound."""
        for turn in reversed(self._turns.values()):
            if not turn:
                break
            turn.clear()

    def _assistant(self, row: Record, key: str, time: str) -> Iterator[Event]:
        message, self._expansion_due = row["message"], False
        content, model = message["content"], optional(message.get("model"))
        if row.get("isApiErrorMessage") or model == "<synthetic>":
            text = text_of(content)
            if row.get("error") in ("rate_limit", "billing_error") or _LIMIT.search(text):
                stated = (row.get("quotaLimits") or {}).get("resetsAt") or text.partition("limit reached|")[2]
                resets_at = times.iso_or(int(stated), "") if str(stated).isdecimal() else ""
                yield refusal_event(ids.stable_id("claude", key), time, resets_at or None)
            return
        if text := text_of(content).strip():
            yield reply_event(ids.stable_id("claude", key), time, text, model)
        for block in content if isinstance(content, list) else ():
            if block["type"] == "tool_use":
                self._tools.call(block, key, time)

    def _user(self, row: Record, key: str, time: str) -> Iterator[Event]:
        content = row["message"]["content"]
        if isinstance(content, list):
            for number, block in enumerate(content):
                if block["type"] == "tool_result":
                    yield from self._tools.result(ids.stable_id("claude", key, number), time, block, row)
            texts = [string(block["text"]) for block in content if block["type"] == "text"]
            content = "\n".join(text for text in texts if len(texts) == 1 or prompts.typed_words(text)[0])
        if text := string(content).strip():
            yield from self._user_text(row, key, time, text)

    def _user_text(self, row: Record, key: str, time: str, text: str) -> Iterator[Event]:
        event_id = ids.stable_id("claude", key)
        expansion, self._expansion_due = self._expansion_due and "origin" not in row, False
        said: list[Event] = []
        if text.startswith(("<command-name>", "<command-message>")):
            self._expansion_due = text.startswith("<command-message>")
            if (command := prompts.slash_command(text)) and not row.get("isMeta"):
                said = [Event(event_id, self._prompt_type, time, command, {"slash": True})]
            if not self._expansion_due:  # a local command starts no turn
                yield from said
                return
        elif text.startswith("<bash-input>"):
            self._shell_command = prompts.inside("bash-input", text)
        elif text.startswith(("<bash-stdout>", "<bash-stderr>")):
            if self._resumed and not self._shell_command:
                raise HistoryNeededError
            output = "\n".join(filter(None, (prompts.inside(tag, text) for tag in ("bash-stdout", "bash-stderr"))))
            yield command_event(event_id, time, self._shell_command, output, None, by="user")
        elif text.startswith("<task-notification>"):
            summary, result = prompts.inside("summary", text), prompts.inside("result", text)
            yield tool_event(event_id, time, "task-notification", summary, result)
        elif row.get("isCompactSummary") or (self._compaction and text.startswith(prompts.SUMMARY_START)):
            yield from self._summary(event_id, time, text)
        elif expansion:
            yield expansion_event(event_id, time, text)
        elif not row.get("isMeta"):
            said = list(self._message(row, event_id, time, text))
        if any(event.type in ("user", "agent", "delegation") for event in said):
            yield from map(Misread, self.queue.met_row(text, starts_turn=True))
            unfinished = [*self._tools.abandon(), *self.queue.release()]
            yield from unfinished
            if abandoned := self._rewind(row, key):
                abandoned += [event.id for event in unfinished]
                yield rewind_event(ids.stable_id("claude", key, "rewind"), time, abandoned)
            self._turns[key] = []
            self._prompts.add(key)
        yield from said

    def _summary(self, id: str, time: str, text: str) -> Iterator[Event]:
        """It follows the compaction's own row. Early versions, and a fork made after it, have no such row."""
        bare, self._compaction = self._compaction or compaction_event(id, time), None
        yield from compaction_events(bare.id, bare.time, prompts.summary(text))

    def _message(self, row: Record, id: str, time: str, text: str) -> Iterator[Event]:
        """A text in the user's name, as whoever wrote it."""
        words, pasted = prompts.typed_words(text)
        if not words:
            return
        plain = Event(id, self._prompt_type, time, words, {"pasted": True} if pasted else None)
        plan, remark = prompts.approved_plan(row, words)
        if plan:
            remarks = [Event(ids.stable_id(id, "remark"), "user", time, remark)] if remark else []
            yield from corrected(plain, approved_plan_event(id, time, plan), *remarks)
        elif self._is_typed(row, words) or (self._prompt_type == "delegation" and not prompts.is_notice(words)):
            yield plain
        elif relayed := list(prompts.relayed(words)):
            yield from corrected(plain, self._relayed(id, time, relayed))
        else:
            yield Misread(plain)

    def _is_typed(self, row: Record, words: str) -> bool:
        """By the row's marks, else by the history of prompts, and only then by how the text looks."""
        if (marked := prompts.marked_as_typed(row)) is not None:
            return marked
        if not (notice := prompts.is_notice(words)) and "-" not in enclosing_tag(words):
            return True
        history = [squeezed(typed.text) for typed in self._history()]
        if squeezed(words) in history:
            return True
        # The history abridges a paste, so with one in it, or with no history, it cannot rule a text out.
        return not notice and (not history or any("[Pastedtext#" in typed for typed in history))

    def _relayed(self, id: str, time: str, messages: list[tuple[str, str]]) -> Event:
        """A teammate's task comes from its lead, or opens its transcript. Anything else is a report."""
        if (not self._turns and not self._resumed) or messages[0][0] == "team-lead":
            return Event(id, "delegation", time, "\n\n".join(words for _, words in messages))
        text = "\n\n".join(f"Message from {sender or 'another agent'}:\n{words}" for sender, words in messages)
        return Event(id, "tool", time, text, {"tool": "agent_message"})

    def _rewind(self, row: Record, key: str) -> list[str]:
        """Drop the turns that this prompt does not descend from, and return their events."""
        ancestor = self._ancestor(key)
        if self._resumed and ancestor != next(reversed(self._turns)):
            raise HistoryNeededError
        if ancestor not in self._turns:
            # A broken chain proves nothing. Going back to the very start shows in a shared root, or in the count.
            first = next(iter(self._turns), None)
            position = row.get("turnPosition")
            counted_first = isinstance(position, dict) and position.get("promptIndex") == 1
            if not first or not (ancestor == self._ancestor(first) or (counted_first and ancestor == key)):
                return []
        abandoned: list[str] = []
        while self._turns and next(reversed(self._turns)) != ancestor:
            abandoned[:0] = self._turns.popitem()[1]
        return abandoned

    def _ancestor(self, key: str) -> str:
        """The nearest prompt above a row, else the top of its chain."""
        for _ in self.parents:  # bounds a cycle
            if not (parent := self.parents.get(key)):
                break
            key = parent
            if key in self._prompts:
                break
        return key
