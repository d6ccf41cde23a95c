"""GitHub Copilot Chat in VS Code. It was never run here: its files are known from VS Code's source."""

import os
from collections.abc import Iterator

from agent.adapter.base import Agent, McpSettings, editor_folder, unread_files
from vault import files

_EDITIONS = ("Code", "Code - Insiders")


class VsCode(Agent):
    name = "vscode"
    title = "Copilot Chat in VS Code"
    programs = ("code", "code-insiders")
    reader_class = "agent.agents.vscode.reader.ChatReader"
    brief_is_pasted = True
    is_editor = True
    command_variables = ("COPILOT_AGENT",)

    def stores(self) -> list[str]:
        names = ("workspaceStorage", "globalStorage/emptyWindowChatSessions")
        return [f"{editor_folder(edition)}/{name}" for edition in _EDITIONS for name in names]

    def mcp_settings(self) -> McpSettings:
        """The editor starts the user's servers in the home folder."""
        users = [editor_folder(edition) for edition in _EDITIONS]
        file = next(filter(os.path.isdir, users), users[0]) + "/mcp.json"
        return McpSettings(file, "servers", fields={"type": "stdio"}, arguments=("--folder", "${workspaceFolder}"))

    def transcripts(self) -> Iterator[str]:
        """A chat leaves an old copy behind when its format or its workspace changes. The newest is read."""
        copies: dict[str, list[str]] = {}
        for folder in self._chat_folders():
            for name in files.names_in(folder):
                if name.endswith((".json", ".jsonl")):
                    copies.setdefault(name.rpartition(".")[0], []).append(f"{folder}/{name}")
        for found in copies.values():
            states = self.states(found) if len(found) > 1 else ()
            yield max(states, key=lambda state: (state[0].endswith(".jsonl"), state[1]), default=found)[0]

    def unread(self, since: float) -> list[str]:
        return unread_files(list(self._chat_folders()), ("*.json", "*.jsonl", "*.vsctmp"), since)

    def _chat_folders(self) -> Iterator[str]:
        for store in self.stores():
            if store.endswith("workspaceStorage"):
                yield from (f"{store}/{name}/chatSessions" for name in files.names_in(store))
            else:
                yield store


AGENT = VsCode()
