"""OpenAI's Codex CLI."""

from __future__ import annotations

import os

from agent.base import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from agent.reading import Reader


class Codex(Agent):
    name = "codex"
    title = "Codex"

    def home(self) -> str:
        return os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")

    def stores(self) -> list[str]:
        return [os.path.join(self.home(), name) for name in ("sessions", "archived_sessions")]

    def transcripts(self) -> Iterator[str]:
        for store in self.stores():
            for folder, _, names in os.walk(store):
                yield from (os.path.join(folder, name) for name in names if name.endswith((".jsonl", ".jsonl.zst")))

    def reader(self, transcript: str) -> Reader:
        from agent.agents.codex.reader import CodexReader

        return CodexReader(transcript)


AGENT = Codex()
