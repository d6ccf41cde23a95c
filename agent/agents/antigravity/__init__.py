"""Google's Antigravity CLI. It is closed and was never run here: its files are known from other readers' notes."""

import os
from collections.abc import Callable, Iterator

from agent.adapter.base import Agent, McpSettings
from vault import files
from vault.runs import Run


class Antigravity(Agent):
    name = "antigravity"
    title = "Antigravity CLI"
    programs = ("agy",)
    reader_class = "agent.agents.antigravity.reader.AntigravityReader"
    brief_is_pasted = True
    command_variables = ("ANTIGRAVITY_AGENT",)
    session_variable = "ANTIGRAVITY_CONVERSATION_ID"
    other_commands = ("agent", "agents", "changelog", "help", "install", "mcp", "models", "plugin", "plugins", "update")
    listing_options = ()
    resuming_options = ("-c", "--continue", "--conversation")

    def stores(self) -> list[str]:
        return [os.path.expanduser("~/.gemini/antigravity-cli/brain")]

    def mcp_settings(self) -> McpSettings:
        return McpSettings("~/.gemini/config/mcp_config.json")

    def transcripts(self) -> Iterator[str]:
        store = self.stores()[0]
        return (path for native_id in files.names_in(store) for path in _transcript_of(store, native_id))

    def unread(self, since: float) -> list[str]:
        """A conversation with no transcript is only in Antigravity's own store, part of which is encrypted."""
        store = self.stores()[0]
        folder = f"{os.path.dirname(store)}/conversations"
        kept = (name for name in sorted(files.names_in(folder)) if name.endswith((".db", ".pb")))
        alone = (f"{folder}/{name}" for name in kept if not _transcript_of(store, name.rpartition(".")[0]))
        return [path for path, modified, _ in self.states(alone) if modified >= since]

    def transcripts_of(self, run: Run, changed: Callable[[str], bool]) -> Iterator[str]:
        from agent.agents.antigravity.reader import subagents_of

        for native_id in run.native_ids:
            for each in (native_id, *subagents_of(run.stores[0], native_id)):
                yield from _transcript_of(run.stores[0], each)


def _transcript_of(store: str, native_id: str) -> list[str]:
    """At most one: both files hold the same steps, and the second shortens them."""
    logs = f"{store}/{native_id}/.system_generated/logs"
    return list(filter(os.path.exists, (f"{logs}/transcript_full.jsonl", f"{logs}/transcript.jsonl")))[:1]


AGENT = Antigravity()
