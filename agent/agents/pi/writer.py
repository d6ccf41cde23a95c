"""Writing turns as the entries of a Pi session."""

import os
import re
import uuid
from collections.abc import Iterator, Sequence

from agent.adapter.reader import CARRIED_FIELD
from agent.adapter.records import Record, optional
from agent.adapter.writer import Native, Writer, append_rows, milliseconds, newest_rows, timed, write_rows
from agent.agents.pi import places
from vault.brief.turns import Turn

_NO_TOKENS = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)
_NO_USAGE = _NO_TOKENS | {"totalTokens": 0, "cost": _NO_TOKENS | {"total": 0}}
# With no model named, Pi takes the user's own.
_REPLY: Record = {"role": "assistant", "api": "", "provider": "", "model": "", "usage": _NO_USAGE, "stopReason": "stop"}


class PiWriter(Writer):
    naming_options = ("--session", "--session-id")
    latest_options = ("--continue", "-c")
    barring_options = ("--fork", "--no-session", "--resume", "-r", "--session-dir", "--agent-dir")

    def resuming(self, session: Native) -> list[str]:
        return ["--session", session.transcript, *self.arguments]

    def create(self, turns: Sequence[Turn], title: str) -> Native:
        id, entries = str(uuid.uuid4()), list(_entries(turns, None))
        began = entries[0]["timestamp"]
        project = re.sub(r"[/\\:]", "-", self.folder.removeprefix("/"))
        folder = places.chosen_store() or f"{self.agent.stores()[0]}/--{project}--"
        path = f"{folder}/{re.sub('[:.]', '-', began)}_{id}.jsonl"
        header = {"type": "session", "version": 3, "id": id, "timestamp": began, "cwd": self.folder}
        name = {"type": "session_info", **_linked(entries[-1]["id"], entries[-1]["timestamp"]), "name": title}
        write_rows(path, [header, *entries, name])
        return Native(id, path)

    def extend(self, session: Native, turns: Sequence[Turn], title: str) -> Native:
        """Pi goes on from the file's last entry."""
        last = next(newest_rows(session.transcript), {})
        append_rows(session.transcript, _entries(turns, optional(last.get("id")) if "parentId" in last else None))
        return session


def _entries(turns: Sequence[Turn], parent: str | None) -> Iterator[Record]:
    for turn, time in timed(turns):
        message: Record = {"content": [{"type": "text", "text": turn.text}], "timestamp": milliseconds(time)}
        message |= {"role": "user"} if turn.role == "user" else _REPLY
        entry = {"type": "message", **_linked(parent, time), "message": message, CARRIED_FIELD: True}
        yield entry
        parent = entry["id"]


def _linked(parent: str | None, time: str) -> Record:
    return {"id": os.urandom(4).hex(), "parentId": parent, "timestamp": time}
