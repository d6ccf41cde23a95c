"""Messages typed while Claude Code was working. Some versions record them only as operations on its queue."""

import re
from typing import NamedTuple

from agent.adapter.prompt_history import squeezed
from agent.adapter.records import Record, text_of
from agent.agents.claude import prompts
from vault import ids
from vault.events import Event

# A background task is noted in the same way, but never leaves the queue.
_TASK_NOTE = re.compile(r'\{\s*"task_id"')


class _Entry(NamedTuple):
    id: str
    time: str
    text: str


class Queue:
    """`dequeue` starts a turn, which has a row. `remove` gives the message to the running turn, and may leave none."""

    def __init__(self) -> None:
        self._waiting: list[_Entry] = []
        self._absorbed: list[_Entry] = []  # until the next reply shows that no row will hold them
        self._dequeued = False

    def is_empty(self) -> bool:
        return not self._waiting and not self._absorbed

    def operate(self, record: Record, time: str, last_row: str) -> None:
        operation, text = record["operation"], text_of(record.get("content"))
        if operation == "enqueue":
            if not _TASK_NOTE.match(text):
                self._waiting.append(_Entry(ids.stable_id("claude", last_row, time, len(self._waiting)), time, text))
        elif operation == "popAll":  # taken back for editing
            self._waiting = [entry for entry in self._waiting if entry.text and not prompts.queued_words(entry.text)]
        else:
            self._dequeued |= operation == "dequeue"
            entry = _take(self._waiting, text) if text else self._waiting.pop(0) if self._waiting else None
            if entry and operation == "remove" and record.get("reason", "absorbed_mid_turn") == "absorbed_mid_turn":
                self._absorbed.append(entry)

    def met_row(self, text: str, *, starts_turn: bool) -> list[Event]:
        """A row holds this message, so the queue must not give it. Returns what the queue may have given already."""
        if entry := _take(self._absorbed, text):
            return _events([entry])
        if starts_turn:
            _take(self._waiting, text)
            if not self._dequeued:  # typed at an idle prompt: what seems to wait was lost with an earlier process
                self._waiting = []
            self._dequeued = False
        elif (place := _place(self._waiting, text)) is not None:  # its `remove` is still to come
            self._waiting[place] = self._waiting[place]._replace(text="")
        return []

    def absorbed(self) -> list[Event]:
        return _events(self._absorbed)

    def release(self) -> list[Event]:
        events, self._absorbed = self.absorbed(), []
        return events


def _place(entries: list[_Entry], text: str) -> int | None:
    def key(text: str) -> str:
        return squeezed(prompts.typed_words(text)[0] or text)

    wanted = key(text) if entries else ""
    return next((place for place, entry in enumerate(entries) if key(entry.text) == wanted), None)


def _take(entries: list[_Entry], text: str) -> _Entry | None:
    return None if (place := _place(entries, text)) is None else entries.pop(place)


def _events(entries: list[_Entry]) -> list[Event]:
    return [
        Event(entry.id, "user", entry.time, words, {"pasted": True} if prompts.typed_words(entry.text)[1] else None)
        for entry in entries
        if (words := prompts.queued_words(entry.text))
    ]
