"""Pi, the coding agent of Earendil Works."""

import json
import os
from collections.abc import Callable, Iterator

from agent.adapter import announcements
from agent.adapter.base import Agent, Handoff, McpSettings
from agent.adapter.options import Launch
from agent.agents.pi import places
from vault import files
from vault.runs import Run

_EXTENSION = f"""import {{ appendFileSync }} from "node:fs"
export default (pi) => pi.on("session_start", (_, {{ sessionManager: session }}) => {{
  const id = JSON.stringify({{ session_id: session.getSessionId() }})
  try {{
    appendFileSync(process.env.{announcements.VARIABLE}, `${{id}}\\n${{session.getSessionFile()}}\\n`)
  }} catch {{}}
}})
"""


class Pi(Agent):
    name = "pi"
    title = "Pi"
    programs = ("pi",)
    packages = ("@earendil-works/pi-coding-agent", "@mariozechner/pi-coding-agent")
    reader_class = "agent.agents.pi.reader.PiReader"
    writer_class = "agent.agents.pi.writer.PiWriter"
    one_shot_words = ("-p", "--print")
    store_files = ("*.jsonl", "*.tmp", "*.html", "*.md")
    path_variables = ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR")
    command_variables = ("PI_CODING_AGENT",)
    session_variable = "PI_SESSION_ID"
    other_commands = ("auth", "config", "install", "list", "mcp", "remove", "uninstall", "update")
    listing_options = ("-v", "--list-models", "--export")
    resuming_options = ("-c", "--continue", "-r", "--resume", "--session", "--session-id")

    def stores(self) -> list[str]:
        return [places.chosen_store() or os.path.join(places.home(), "sessions")]

    def mcp_settings(self) -> McpSettings:
        """By default, Pi shows a server's tools only to scripts that the model writes."""
        return McpSettings(f"{places.home()}/mcp.json", fields={"exposure": "direct"})

    def transcripts(self) -> Iterator[str]:
        for folder in places.folders_in(self.stores()[0]):
            yield from (f"{folder}/{name}" for name in files.names_in(folder) if name.endswith(".jsonl"))

    def session_folders(self, run: Run) -> list[str]:
        return places.folders_in(run.stores[0])

    def prepare(self, launch: Launch, run: Run) -> None:
        files.write_atomically(run.file("contextvault.js"), _EXTENSION, durable=False)
        announcements.expect(launch, run)
        launch.arguments[:0] = ["--extension", run.file("contextvault.js")]

    def hand_off(self, launch: Launch, handoff: Handoff) -> None:
        """`--append-system-prompt` would take the place of the user's APPEND_SYSTEM.md, so an extension adds it."""
        source = (
            f"const brief = {json.dumps(handoff.text)}\n"
            'export default (pi) => pi.on("before_agent_start", ({ systemPrompt }) => '
            "({ systemPrompt: `${systemPrompt}\\n\\n${brief}` }))\n"
        )
        launch.arguments[:0] = ["--extension", handoff.write("contextvault-brief.js", source)]

    def transcripts_of(self, run: Run, changed: Callable[[str], bool]) -> Iterator[str]:
        """Options and settings can put a session anywhere, so the extension names its file."""
        if announced := announcements.transcripts(run):
            return filter(os.path.exists, announced)
        return super().transcripts_of(run, changed)


AGENT = Pi()
