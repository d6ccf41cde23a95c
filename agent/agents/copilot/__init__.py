"""GitHub Copilot CLI."""

import os
from collections.abc import Callable, Iterator

from agent.adapter.base import Agent, Handoff, McpSettings
from agent.adapter.options import Launch, has_option
from vault import files
from vault.errors import CvError
from vault.runs import Run

_INSTRUCTIONS = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"


class Copilot(Agent):
    name = "copilot"
    title = "Copilot CLI"
    programs = ("copilot",)
    packages = ("@github/copilot",)
    reader_class = "agent.agents.copilot.reader.CopilotReader"
    writer_class = "agent.agents.copilot.writer.CopilotWriter"
    one_shot_words = ("-p", "--prompt")
    first_prompt_option = "-i"
    path_variables = ("COPILOT_HOME",)
    command_variables = ("COPILOT_CLI",)
    held_file = r"/session-state/([\w-]+)/inuse\.\d+\.\w+$"
    store_files = (
        *("*.jsonl", "*.yaml", "*.json", "*.md", "session.db*", "inuse.*"),
        *("checkpoints/", "files/", "research/", "rewind-*/"),
    )
    other_commands = (
        *("app", "completion", "config", "help", "instruction", "login", "lsp", "mcp", "memories", "plugin", "sandbox"),
        *("sessions", "skill", "update", "version"),
    )
    resuming_options = ("-r", "--resume", "--continue")

    def stores(self) -> list[str]:
        return [os.path.join(os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot"), "session-state")]

    def mcp_settings(self) -> McpSettings:
        file = os.path.join(os.path.dirname(self.stores()[0]), "mcp-config.json")
        return McpSettings(file, fields={"type": "local", "tools": ["*"]})

    def transcripts(self) -> Iterator[str]:
        store = self.stores()[0]
        entries = (f"{store}/{name}" for name in files.names_in(store))
        found = (entry if entry.endswith(".jsonl") else f"{entry}/events.jsonl" for entry in entries)
        return filter(os.path.isfile, found)

    def hand_off(self, launch: Launch, handoff: Handoff) -> None:
        if has_option(launch.arguments, "--no-custom-instructions"):
            raise CvError("Copilot CLI reads no instructions with --no-custom-instructions.")
        folder = os.path.dirname(handoff.write("brief/contextvault.instructions.md", handoff.text))
        if "," in folder:
            raise CvError(f"Copilot CLI cannot be given a folder with a comma in its path: {folder}")
        launch.environment[_INSTRUCTIONS] = ",".join(filter(None, [os.environ.get(_INSTRUCTIONS), folder]))

    def transcripts_of(self, run: Run, changed: Callable[[str], bool]) -> Iterator[str]:
        return filter(os.path.isfile, (f"{run.stores[0]}/{native_id}/events.jsonl" for native_id in run.native_ids))


AGENT = Copilot()
