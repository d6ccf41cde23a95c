"""Anthropic's Claude Code."""

from __future__ import annotations

import os

from agent.base import Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from agent.reading import Reader


class Claude(Agent):
    name = "claude"
    title = "Claude Code"

    def home(self) -> str:
        return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")

    def stores(self) -> list[str]:
        return [os.path.join(self.home(), "projects")]

    def transcripts(self) -> Iterator[str]:
        for folder, _, names in os.walk(self.stores()[0]):
            yield from (os.path.join(folder, name) for name in names if name.endswith(".jsonl"))

    def reader(self, transcript: str) -> Reader:
        from agent.agents.claude.reader import ClaudeReader

        return ClaudeReader(transcript)


AGENT = Claude()
