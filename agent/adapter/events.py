"""The events that the readers of several agents make alike, and the correction of one that was misread."""

import re
from collections.abc import Iterable
from typing import Any, cast

from agent.adapter.records import flattened
from vault import ids
from vault.events import Event, EventData, compaction_event, limit_event


class Misread(Event):
    """An event that the vault may hold but should not: an earlier release gave it, or a later record disproved it.

    A reader emits one before the events that stand `instead`, which may have the same id. It is never stored.
    """

    __slots__ = ("event", "instead", "is_withdrawal")

    def __init__(self, event: Event, *instead: Event, moved: bool = False) -> None:
        """`moved` says that they belong to another session."""
        super().__init__(event.id, "misread", event.time, "")
        self.event, self.instead = event, [each.id for each in instead]
        self.is_withdrawal = moved or event.id not in self.instead


def corrected(misread: Event, *instead: Event) -> list[Event]:
    """The events, after the correction that puts them in its place."""
    return [Misread(misread, *instead), *instead]


def reply_event(id: str, time: str, text: str, model: str) -> Event:
    return Event(id, "agent", time, text, {"model": model} if model else None)


def answer_event(id: str, time: str, text: str) -> Event:
    return Event(id, "user", time, text, {"answer": True})


def with_questions(pairs: Iterable[tuple[object, object]]) -> str:
    """Each answer after its question, without which it may be no more than `yes`."""
    return "\n".join(f"{question} → {answer}" for question, answer in pairs)


def refusal_event(id: str, time: str, resets_at: str | None = None) -> Event:
    """A usage limit that was reached, from an agent that does not tell how much is used."""
    return limit_event(id, time, reached=True, resets_at=resets_at, used_percent=None)


def tool_event(id: str, time: str, tool: str, arguments: object, result: str, **data: Any) -> Event:
    """A call that is neither a command nor a successful edit, in brief."""
    text = f"{tool} {excerpt(', '.join(flattened(arguments)), 400)}\n{excerpt(result)}"
    return Event(id, "tool", time, text.rstrip(), cast("EventData", {"tool": tool, **data}))


def expansion_event(id: str, time: str, text: str) -> Event:
    """What a slash command or a skill stands for. It can hold the output of commands, so it is not the user's words."""
    return Event(id, "tool", time, text, {"tool": "slash-command", "expansion": True})


def slash_command_events(prompt: Event, command: str, expansion: str) -> list[Event]:
    """In the place of a prompt that turns out to be what a typed command stands for."""
    typed = Event(prompt.id, prompt.type, prompt.time, command, {"slash": True})
    return corrected(prompt, typed, expansion_event(ids.stable_id(prompt.id, "expansion"), prompt.time, expansion))


def compaction_events(id: str, time: str, summary: str) -> list[Event]:
    return corrected(compaction_event(id, time), compaction_event(id, time, summary))


def excerpt(text: str, length: int = 1000) -> str:
    """The start of a text. Secrets and briefs go first, because half of one is not recognised."""
    if len(text) <= length:
        return text
    from vault.store.sanitizer import BRIEF_START, clean_text

    return clean_text(text.partition(BRIEF_START)[0])[:length].rstrip() + " […]"


def plan_title(plan: str) -> str:
    return heading[0] if (heading := re.search(r"(?m)^#+ .+", plan)) else plan


def signed(sign: str, text: str) -> list[str]:
    """Text as the added or removed lines of a diff."""
    return [sign + line for line in text.removesuffix("\n").split("\n")] if text else []
