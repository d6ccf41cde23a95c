"""Writing turns into Qwen Code's recorded chats."""

import os
from collections.abc import Iterator, Sequence
from uuid import uuid4

from agent.adapter.reader import CARRIED_FIELD, dashed
from agent.adapter.records import Record
from agent.adapter.writer import Native, Writer, append_rows, newest_rows, timed, write_rows
from vault.brief.turns import Turn


class QwenWriter(Writer):
    naming_options = ("--resume", "-r")
    latest_options = ("--continue", "-c")
    barring_options = ("--session-id", "--fork-session", "--worktree", "--chat-recording", "--no-chat-recording")

    def create(self, turns: Sequence[Turn], title: str) -> Native:
        id = str(uuid4())
        path = os.path.join(self.agent.stores()[0], dashed(self.folder), "chats", f"{id}.jsonl")
        rows = list(self._rows(id, None, turns))
        named = self._row("system", id, rows[-1]["uuid"], rows[-1]["timestamp"])
        named |= {"subtype": "custom_title", "systemPayload": {"customTitle": title, "titleSource": "manual"}}
        write_rows(path, [*rows, named])
        return Native(id, path)

    def extend(self, session: Native, turns: Sequence[Turn], title: str) -> Native:
        parent = next((row["uuid"] for row in newest_rows(session.transcript) if "uuid" in row), None)
        append_rows(session.transcript, self._rows(session.id, parent, turns))
        return session

    def _rows(self, id: str, parent: str | None, turns: Sequence[Turn]) -> Iterator[Record]:
        for turn, time in timed(turns):
            kind, role = ("user", "user") if turn.role == "user" else ("assistant", "model")
            row = self._row(kind, id, parent, time)
            yield row | {CARRIED_FIELD: True, "message": {"role": role, "parts": [{"text": turn.text}]}}
            parent = row["uuid"]

    def _row(self, kind: str, id: str, parent: str | None, time: str) -> Record:
        place = {"uuid": str(uuid4()), "parentUuid": parent, "sessionId": id, "timestamp": time}
        return place | {"type": kind, "cwd": self.folder, "version": "0.0.0"}
