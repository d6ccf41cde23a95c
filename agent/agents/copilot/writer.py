"""Writing turns into Copilot CLI's events."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from uuid import uuid4

from agent.adapter.reader import CARRIED_UUID_END
from agent.adapter.records import Record
from agent.adapter.writer import Native, Writer, append_rows, newest_rows, timed, write_rows
from vault import files
from vault.brief.turns import Turn


class CopilotWriter(Writer):
    naming_options = ("--resume", "-r")
    latest_options = ("--continue",)
    barring_options = ("--session-id", "--name", "-n", "--connect", "-C")

    def create(self, turns: Sequence[Turn], title: str) -> Native:
        id, first = str(uuid4()), str(uuid4())
        folder, rows = os.path.join(self.agent.stores()[0], id), list(_rows(first, turns))
        began = rows[0]["timestamp"]
        about = {"sessionId": id, "version": 1, "producer": "cv", "copilotVersion": "0.0.0", "startTime": began}
        start = {"type": "session.start", "data": about | {"context": {"cwd": self.folder}}}
        listed = {"id": id, "cwd": self.folder, "name": title, "created_at": began, "updated_at": began}
        # JSON's strings are YAML's too.
        lines = (f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in listed.items())
        files.write_atomically(f"{folder}/workspace.yaml", "".join(lines), durable=False)
        write_rows(f"{folder}/events.jsonl", [start | {"id": first, "timestamp": began, "parentId": None}, *rows])
        return Native(id, f"{folder}/events.jsonl")

    def extend(self, session: Native, turns: Sequence[Turn], title: str) -> Native:
        parent = next((row["id"] for row in newest_rows(session.transcript) if "id" in row), None)
        append_rows(session.transcript, _rows(parent, turns))
        return session

    def remove(self, session: Native) -> None:
        shutil.rmtree(os.path.dirname(session.transcript))


def _rows(parent: str | None, turns: Sequence[Turn]) -> Iterator[Record]:
    for turn, time in timed(turns):
        key = str(uuid4())[: -len(CARRIED_UUID_END)] + CARRIED_UUID_END
        kind = "user.message" if turn.role == "user" else "assistant.message"
        data = {"content": turn.text, "messageId": str(uuid4())}
        yield {"type": kind, "data": data, "id": key, "timestamp": time, "parentId": parent}
        parent = key
