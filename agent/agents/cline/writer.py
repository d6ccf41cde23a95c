"""Writing turns as a Cline session: its messages, and the manifest by which Cline finds them."""

import os
import shutil
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

from agent.adapter.options import plain_words
from agent.adapter.reader import CARRIED_ID_START
from agent.adapter.records import Record
from agent.adapter.writer import Native, Writer, milliseconds, timed
from agent.agents.cline.places import MESSAGES
from vault import files, times
from vault.brief.turns import Turn
from vault.errors import CvError

_OPTIONS_WITH_VALUE = {
    *("--auto-approve", "--thinking", "--compaction", "--id", "-P", "--provider", "-k", "--key", "-m", "--model"),
    *("-s", "--system", "--retries", "-t", "--timeout", "--hooks-dir"),
}


class ClineWriter(Writer):
    forks = True  # as Cline itself does for an undo
    naming_options = ("--id",)
    barring_options = ("--json", "--acp", "--config", "--data-dir", "--worktree", "-c", "--cwd")

    def take_choice(self) -> str:
        if plain_words(self.arguments, _OPTIONS_WITH_VALUE) or not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise CvError("It resumes a session only in a terminal, and with no prompt on the command line.")
        return super().take_choice()

    def create(self, turns: Sequence[Turn], title: str) -> Native:
        return self._write([], turns, title)

    def extend(self, session: Native, turns: Sequence[Turn], title: str) -> Native:
        document = files.read_json(session.transcript, {}) if session.transcript.endswith(MESSAGES) else {}
        if not isinstance(document.get("messages"), list):
            raise CvError("That session is in a format that cv cannot add to.")
        return self._write(document["messages"], turns, title)

    def _write(self, earlier: list[Record], turns: Sequence[Turn], title: str) -> Native:
        """The id starts with the time of the first new turn. The reader takes what is older for copies."""
        added = _messages(turns)
        moment = added[0]["ts"] if added else round(time.time() * 1000)
        id, began = f"{moment}_{os.urandom(3).hex()[:5]}", times.iso(moment / 1000)
        stem = f"{self.agent.stores()[0]}/{id}/{id}"
        document = {"version": 1, "updated_at": began, "agent": "lead", "sessionId": id, "messages": earlier + added}
        manifest = {"version": 1, "session_id": id, "source": "cli", "pid": 0, "started_at": began}
        # Cline needs a provider and a model here, but goes on with those that the user has chosen.
        manifest |= {"status": "completed", "interactive": True, "provider": "carried", "model": "carried"}
        manifest |= {"cwd": self.folder, "workspace_root": self.folder, "messages_path": stem + MESSAGES}
        manifest |= {"enable_tools": True, "enable_spawn": True, "enable_teams": True, "metadata": {"title": title}}
        files.write_json(f"{stem}.json", manifest, durable=False)
        files.write_json(stem + MESSAGES, document, durable=False)
        return Native(id, stem + MESSAGES)

    def remove(self, session: Native) -> None:
        """Once Cline has opened a session, its own list has it too."""
        with suppress(CvError):
            self.ask("history", "delete", "--session-id", session.id)
        shutil.rmtree(os.path.dirname(session.transcript), ignore_errors=True)


def _messages(turns: Sequence[Turn]) -> list[Record]:
    return [
        {
            "id": CARRIED_ID_START + os.urandom(8).hex(),
            "role": "user" if turn.role == "user" else "assistant",
            "content": [{"type": "text", "text": turn.text}],
            "ts": milliseconds(sent),
        }
        for turn, sent in timed(turns)
    ]
