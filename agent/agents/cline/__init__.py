"""Cline, on the command line and in editors."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from agent.adapter.base import Agent, McpSettings, editor_folder
from agent.adapter.options import Launch, take_option
from agent.agents.cline.places import MESSAGES, TASK, data, transcripts_in
from vault import files
from vault.errors import DamagedFileError
from vault.runs import Run

if TYPE_CHECKING:
    from psutil import Process

    from agent.adapter.reader import Reader

_EDITORS = ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")
_BACKEND = "CLINE_SESSION_BACKEND_MODE"


class Cline(Agent):
    name = "cline"
    title = "Cline"
    programs = ("cline",)
    packages = ("cline",)
    writer_class = "agent.agents.cline.writer.ClineWriter"
    store_files = ("*.json", "*.jsonl", "*.json.*", "*.tmp", "*.lock", "*.md", "*.txt", "checkpoints/")
    brief_is_pasted = True
    command_variables = ("CLINE_ACTIVE", "CLINE_CONNECTOR_CLI_LAUNCH")  # in an editor, and on the command line
    path_variables = ("CLINE_DIR", "CLINE_DATA_DIR", "CLINE_SESSION_DATA_DIR", "CLINE_MCP_SETTINGS_PATH")
    other_commands = (
        *("auth", "config", "connect", "doctor", "hook", "hub", "kanban", "mcp", "plugin", "schedule", "skill"),
        *("update", "version"),
    )
    listing_options = ("-V", "--update", "--kanban", "-z", "--zen")
    resuming_options = ("--id",)
    resuming_commands = ("history", "h")

    def stores(self) -> list[str]:
        """The sessions, then the tasks that older releases of the extension kept."""
        users = [*map(editor_folder, _EDITORS), os.path.expanduser("~/.vscode-server/data/User")]
        sessions = os.path.abspath(os.environ.get("CLINE_SESSION_DATA_DIR") or f"{data()}/sessions")
        return [sessions, f"{data()}/tasks", *(f"{user}/globalStorage/saoudrizwan.claude-dev/tasks" for user in users)]

    def mcp_settings(self) -> McpSettings:
        return McpSettings(os.environ.get("CLINE_MCP_SETTINGS_PATH") or f"{data()}/settings/cline_mcp_settings.json")

    def transcripts(self) -> Iterator[str]:
        """A task that is resumed becomes a session of the same id, and is read there."""
        sessions, *older = self.stores()
        seen = set(files.names_in(sessions))
        for native_id in seen:
            yield from transcripts_in(f"{sessions}/{native_id}")
        for store in older:
            for native_id in set(files.names_in(store)) - seen:
                if os.path.exists(path := f"{store}/{native_id}/{TASK}"):
                    seen.add(native_id)
                    yield path

    def reader(self, transcript: str) -> Reader:
        from agent.agents.cline.reader import SessionReader
        from agent.agents.cline.tasks import TaskReader

        return (SessionReader if transcript.endswith(MESSAGES) else TaskReader)(transcript)

    def launch(self, launch: Launch, run: Run) -> None:
        super().launch(launch, run)
        for option, below in (("--config", "data/sessions"), ("--data-dir", "sessions")):
            for folder in take_option(launch.arguments, option)[0]:
                run.stores[0] = os.path.abspath(os.path.join(folder, below))
        if launch.converses and _BACKEND not in os.environ:  # else a shared hub may own the session
            launch.environment[_BACKEND] = "local"

    def sessions_held(self, process: Process, run: Run) -> list[str]:
        """A session's manifest names the process that has it."""
        if "cline" not in process.name():
            return []
        held, store, began = [], run.stores[0], process.create_time() - 1
        for native_id in files.names_in(store):
            try:
                manifest = f"{store}/{native_id}/{native_id}.json"
                if os.path.getmtime(manifest) >= began and files.read_json(manifest, {}).get("pid") == process.pid:
                    held.append(native_id)
            except (OSError, DamagedFileError):  # it is being written
                continue
        return held

    def transcripts_of(self, run: Run, changed: Callable[[str], bool]) -> Iterator[str]:
        return (path for native_id in run.native_ids for path in transcripts_in(f"{run.stores[0]}/{native_id}"))


AGENT = Cline()
