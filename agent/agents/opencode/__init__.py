"""OpenCode, versions 1 and 2. One SQLite database holds every session, so a transcript is `DATABASE#SESSION`."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from agent.adapter import announcements
from agent.adapter.base import Agent, Handoff, McpSettings
from agent.adapter.options import Launch, has_option, own_options, plain_words
from agent.agents.opencode import database
from vault import caches, files, ids, paths, platform
from vault.errors import CvError
from vault.runs import Run

if TYPE_CHECKING:
    from agent.adapter.writer import Writer

_OPTIONS_WITH_VALUE = {"--agent", "--log-level", "-m", "--model", "--prompt", "-s", "--server", "--session"}
_CONFIG = "OPENCODE_CONFIG_CONTENT"
_ANNOUNCE = f"""import {{ appendFileSync }} from "node:fs"
const announce = (session_id) => {{
  try {{ appendFileSync(process.env.{announcements.VARIABLE}, JSON.stringify({{ session_id }})) }} catch {{}}
}}
"""
_PLUGIN = """export const ContextVault = async () => {
  const seen = new Set()
  announce(null)
  return {
    event: async ({ event }) => {
      const id = event.type === "session.status" && event.properties.sessionID
      if (id && !seen.has(id) && seen.add(id)) announce(id)
    },
  }
}
"""
_PLUGIN_2 = """export default {
  id: "contextvault",
  setup: async ({ session }) => {
    const seen = new Set()
    const note = ({ sessionID }) => { if (!seen.has(sessionID) && seen.add(sessionID)) announce(sessionID) }
    await session.hook("prompt", note)
    await session.hook("context", note)
    announce(null)
  },
}
"""
PACKAGES = {"opencode-ai": False, "@opencode/cli": True}
_LARGEST_SHIM = 1_000_000  # a launcher stays the same when what it starts is upgraded
_PATIENCE_SECONDS = 20


class OpenCode(Agent):
    name = "opencode"
    title = "OpenCode"
    programs = ("opencode", "opencode2")
    packages = tuple(PACKAGES)
    reader_class = "agent.agents.opencode.reader.OpenCodeReader"
    one_shot_words = ("run",)
    first_prompt_option = "--prompt"
    path_variables = ("OPENCODE_DB",)
    command_variables = ("OPENCODE_PID",)
    session_variable = "OPENCODE_SESSION_ID"
    other_commands = (
        *("agent", "attach", "auth", "completion", "db", "debug", "export", "github", "import", "mcp", "models"),
        *("plug", "plugin", "providers", "session", "stats", "uninstall", "upgrade"),
        *("api", "pair", "reload", "service", "update"),
    )
    resuming_options = ("-c", "--continue", "-s", "--session")
    options_with_value = _OPTIONS_WITH_VALUE

    def stores(self) -> list[str]:
        """A build that is not a release, such as Nix's, has a database named for its channel."""
        folder = os.path.join(paths.user_data(), "opencode")
        if chosen := os.environ.get("OPENCODE_DB"):
            return [os.path.join(folder, chosen)]
        channels = (name for name in files.names_in(folder) if name.startswith("opencode-") and name.endswith(".db"))
        return [os.path.join(folder, name) for name in ("opencode.db", *sorted(channels))]

    def mcp_settings(self) -> McpSettings:
        names = [os.path.join(paths.user_config(), "opencode", f"opencode.{suffix}") for suffix in ("json", "jsonc")]
        file = next(filter(os.path.exists, names), names[0])
        return McpSettings(file, "mcp", fields={"type": "local"}, one_list=True)

    def transcripts(self) -> Iterator[str]:
        return (transcript for transcript, _, _ in self.changed_since(0))

    def state(self, transcript: str) -> tuple[float, str]:
        return database.state(transcript)

    def changed_since(self, moment: float) -> Iterator[tuple[str, float, str]]:
        """Of a session that is in two databases, only the newer copy. The older would seem to have undone turns."""
        found: dict[str, tuple[str, float, str]] = {}
        for path in filter(os.path.exists, self.stores()):
            for native_id, state in database.changed_in(path, moment):
                if native_id not in found or state[1] > found[native_id][1]:
                    found[native_id] = state
        return iter(found.values())

    def unread(self, since: float) -> list[str]:
        return [table for path in self.stores() for table in database.unread_tables(path)]

    def writer(self, launch: Launch) -> Writer | None:
        from agent.agents.opencode.writer import OpenCode2Writer, OpenCodeWriter

        try:
            second = is_second(launch.program)
        except (CvError, OSError):  # `prepare` meets the same fault, and reports it
            return None
        return (OpenCode2Writer if second else OpenCodeWriter)(self, launch)

    def prepare(self, launch: Launch, run: Run) -> None:
        second = is_second(launch.program)
        if second:
            _keep_to_itself(launch)
        script = run.file("contextvault/index.js" if second else "contextvault.js")
        files.write_atomically(script, _ANNOUNCE + (_PLUGIN_2 if second else _PLUGIN), durable=False)
        _configure(launch, "plugin", os.path.dirname(script) if second else script)
        announcements.expect(launch, run)

    def hand_off(self, launch: Launch, handoff: Handoff) -> None:
        _configure(launch, "instructions", handoff.file())

    def transcripts_of(self, run: Run, changed: Callable[[str], bool]) -> Iterator[str]:
        """A channel's database may be new since the run began."""
        stores = run.stores + [path for path in self.stores() if path not in run.stores]
        beside = [path for path in stores if os.path.dirname(path) == os.path.dirname(run.stores[0])]
        return (database.locate(native_id, beside) for native_id in run.native_ids)


def _keep_to_itself(launch: Launch) -> None:
    """Version 2 would join or start a service that all projects share, and which keeps its first environment."""
    serving = plain_words(launch.arguments, _OPTIONS_WITH_VALUE)[:1] in (["serve"], ["acp"])
    if serving or has_option(launch.arguments, "--server", "--no-standalone"):
        raise CvError("That OpenCode server may also serve other projects.")
    if "--standalone" not in own_options(launch.arguments):
        launch.arguments.insert(0, "--standalone")


def _configure(launch: Launch, key: str, value: str) -> None:
    """OpenCode joins these lists to those in the user's files."""
    try:
        config = json.loads(launch.environment.get(_CONFIG) or os.environ.get(_CONFIG) or "{}")
        config.setdefault(key, []).append(value)
    except (ValueError, AttributeError):
        raise CvError(f"{_CONFIG} is not plain JSON, so cv cannot add to it.") from None
    launch.environment[_CONFIG] = json.dumps(config)


def is_second(program: list[str]) -> bool:
    """Version 2 has the same name as version 1, and other options, tables and plugins.

    Asking takes up to a second, so only where the path does not tell, and once for each executable.
    """
    file = os.path.realpath(platform.which(program[-1]) or program[-1])
    for package, second in PACKAGES.items():
        if f"/node_modules/{package}/" in file or any(re.fullmatch(f"{package}(@.*)?", word) for word in program):
            return second
    if len(program) == 1 and not os.path.exists(file):
        return False
    if len(program) > 1 or os.path.getsize(file) <= _LARGEST_SHIM:
        return _major(program) > 1
    note, stamp = paths.AGENT_RELEASES(ids.stable_id(file)), files.stamp(file)
    if not (major := caches.recall(note, stamp)):
        caches.keep(note, stamp, major := _major(program))
    return int(major) > 1


def _major(program: list[str]) -> int:
    import subprocess

    try:
        command = [*program, "--version"]
        said = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE_SECONDS).stdout
    except subprocess.TimeoutExpired:
        said = b""
    if not (version := re.search(rb"(opencode v)?(\d+)\.\d+\.\d+", said)):
        raise CvError("`opencode --version` names no version.")
    return max(int(version[2]), 2 if version[1] else 1)  # a preview is numbered 0.0.0; only version 2 prints its name


AGENT = OpenCode()
