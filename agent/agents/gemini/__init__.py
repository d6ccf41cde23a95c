"""Google's Gemini CLI."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from agent.adapter import announcements
from agent.adapter.base import REPORTS, Agent, Handoff, McpSettings
from agent.adapter.options import Launch, has_option, take_option
from agent.adapter.records import Record
from vault import files, platform
from vault.runs import Run

if TYPE_CHECKING:
    from agent.adapter.writer import Writer

_HOOK_BYTES = 30_000
# The settings may hold comments, so they are searched and not parsed.
_SANDBOX_SETTING = r'(?m)^[^/\n]*"sandbox":\s*(true|"sandbox-exec"|\{[^}]*"enabled":\s*true)'


class Gemini(Agent):
    name = "gemini"
    title = "Gemini CLI"
    programs = ("gemini",)
    packages = ("@google/gemini-cli",)
    reader_class = "agent.agents.gemini.reader.GeminiReader"
    writer_class = "agent.agents.gemini.writer.GeminiWriter"
    one_shot_words = ("-p", "--prompt")
    first_prompt_option = "-i"
    read_only_option = ("--approval-mode",), "plan"
    path_variables = ("GEMINI_CLI_HOME",)
    command_variables = ("GEMINI_CLI",)
    transcript_endings = (".jsonl", ".json")
    store_files = (
        *("*.json", "*.jsonl", "*.md", "*.txt", "*.log", "*.png", "shell_history"),
        *("bin/", "tool-outputs/", "logs/", "images/"),
    )
    other_commands = ("extension", "extensions", "gemma", "hook", "hooks", "mcp", "models", "skill", "skills")
    listing_options = ("-v", "-l", "--list-extensions", "--list-models", "--list-sessions", "--delete-session")
    resuming_options = ("-r", "--resume")

    def stores(self) -> list[str]:
        """In macOS's sandbox it cannot write to the first."""
        home = os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~")
        folders = (".gemini", ".cache/.gemini") if platform.MACOS else (".gemini",)
        return [os.path.join(home, folder, "tmp") for folder in folders]

    def mcp_settings(self) -> McpSettings:
        folder = os.path.join(os.environ.get("GEMINI_CLI_HOME") or "~", ".gemini")
        return McpSettings(f"{folder}/settings.json", permissions_file=f"{folder}/policies/contextvault.toml")

    def transcript_folders(self) -> list[str]:
        return _chat_folders(self.stores())

    def writer(self, launch: Launch) -> Writer | None:
        return None if self._is_in_seatbelt(launch) else super().writer(launch)

    def prepare(self, launch: Launch, run: Run) -> None:
        """Gemini takes hooks from no file but the user's settings and root's. So the run links in an extension."""
        name = f"contextvault-{run.id}"
        announcements.expect(launch, run)
        files.write_json(run.file("extension", "gemini-extension.json"), {"name": name, "version": "1"}, durable=False)
        _write_hooks(launch, run, "")
        link = os.path.join(files.make_folder(os.path.join(os.path.dirname(run.stores[0]), "extensions")), name)
        run.temporary_files.append(link)
        run.save()
        os.symlink(run.file("extension"), link)
        if self._is_in_seatbelt(launch):
            launch.arguments.insert(0, f"--include-directories={run.file(REPORTS)}")
        chosen, others = take_option(launch.arguments, "-e", "--extensions")
        if chosen:
            launch.arguments = [f"--extensions={name}", *(others if chosen == ["none"] else launch.arguments)]

    def hand_off(self, launch: Launch, handoff: Handoff) -> None:
        _write_hooks(launch, handoff.run, handoff.hook(launch, size=_HOOK_BYTES))
        handoff.advice = "It needs hooks and extensions to be allowed."
        if not handoff.fits(_HOOK_BYTES):
            launch.arguments.insert(0, f"--include-directories={os.path.dirname(handoff.file())}")

    def transcripts_of(self, run: Run, changed: Callable[[str], bool]) -> Iterator[str]:
        endings = tuple(f"-{native_id[:8]}.{suffix}" for native_id in run.native_ids for suffix in ("jsonl", "json"))
        for chats in _chat_folders(run.stores):
            for name in files.names_in(chats):
                if name.endswith(endings):
                    yield f"{chats}/{name}"
                elif name in run.native_ids:
                    yield from (f"{chats}/{name}/{subagent}" for subagent in files.names_in(f"{chats}/{name}"))

    def _is_in_seatbelt(self, launch: Launch) -> bool:
        """Whether it will run in macOS's sandbox, where it has other chats and writes only to folders it is given."""
        if not platform.MACOS:
            return False
        if chosen := os.environ.get("GEMINI_SANDBOX", "").strip().lower():
            return chosen in ("1", "true", "sandbox-exec")
        if has_option(launch.arguments, "-s", "--sandbox", "--no-sandbox"):
            return {"--no-sandbox", "--sandbox=false"}.isdisjoint(launch.arguments)
        settings = files.read_text(".gemini/settings.json") + files.read_text(self.mcp_settings().file)
        return bool(re.search(_SANDBOX_SETTING, settings))


def _chat_folders(stores: list[str]) -> list[str]:
    return [os.path.join(store, project, "chats") for store in stores for project in files.names_in(store)]


def _write_hooks(launch: Launch, run: Run, brief_hook: str) -> None:
    """Every Gemini that starts meanwhile loads the extension, so its hooks act only in this run's environment."""
    ours = f'test "${announcements.VARIABLE}" = {shlex.quote(launch.environment[announcements.VARIABLE])} || exit 0'

    def hook(matcher: str, command: str) -> Record:
        return {"matcher": matcher, "hooks": [{"type": "command", "name": "cv", "command": f"{ours}; {command}"}]}

    briefs = [hook(source, brief_hook) for source in ("startup", "resume") if brief_hook]
    hooks = {"SessionStart": [hook("*", announcements.HOOK), *briefs], "BeforeAgent": [hook("*", announcements.HOOK)]}
    files.write_json(run.file("extension", "hooks", "hooks.json"), {"hooks": hooks}, durable=False)


AGENT = Gemini()
