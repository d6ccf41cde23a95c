"""Cursor's agent, in the editor and on the command line. Its format is known only from other readers' notes."""

import os

from agent.adapter.base import Agent, McpSettings, unread_files
from vault import files


class Cursor(Agent):
    name = "cursor"
    title = "Cursor"
    programs = ("cursor-agent", "cursor")
    reader_class = "agent.agents.cursor.reader.CursorReader"
    command_variables = ("CURSOR_AGENT",)
    transcript_endings = (".jsonl",)
    held_file = r"/chats/\w+/([\w-]+)/store\.db$"
    brief_is_pasted = True
    other_commands = ("about", "create-chat", "help", "login", "logout", "mcp", "models", "status", "update", "whoami")
    resuming_options = ("--resume", "--continue")
    resuming_commands = ("resume", "ls")

    def stores(self) -> list[str]:
        return [os.path.expanduser("~/.cursor/projects")]

    def mcp_settings(self) -> McpSettings:
        """The editor starts its servers outside the project."""
        return McpSettings("~/.cursor/mcp.json", arguments=("--folder", "${workspaceFolder}"))

    def transcript_folders(self) -> list[str]:
        store = self.stores()[0]
        return [f"{store}/{project}/agent-transcripts" for project in files.names_in(store)]

    def unread(self, since: float) -> list[str]:
        return unread_files(self.transcript_folders(), ("*.jsonl",), since)


AGENT = Cursor()
