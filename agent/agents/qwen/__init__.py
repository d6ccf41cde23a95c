"""Qwen Code."""

import os
from collections.abc import Callable, Iterator

from agent.adapter import announcements
from agent.adapter.base import HOOK_BYTES, Agent, Handoff, McpSettings
from agent.adapter.options import Launch, has_option
from vault import files, platform
from vault.errors import CvError
from vault.runs import Run

_DEFAULTS = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
_SYSTEM_FOLDER = "/Library/Application Support/QwenCode" if platform.MACOS else "/etc/qwen-code"


class Qwen(Agent):
    name = "qwen"
    title = "Qwen Code"
    programs = ("qwen",)
    packages = ("@qwen-code/qwen-code",)
    reader_class = "agent.agents.qwen.reader.QwenReader"
    writer_class = "agent.agents.qwen.writer.QwenWriter"
    one_shot_words = ("-p", "--prompt")
    first_prompt_option = "-i"
    read_only_option = ("--approval-mode",), "plan"
    path_variables = ("QWEN_HOME", "QWEN_RUNTIME_DIR")
    command_variables = ("QWEN_CODE",)
    transcript_endings = (".jsonl",)
    store_files = ("*.json", "*.jsonl", "*.md", "*.lock", "memory/", "tool-results/")
    other_commands = (
        *("auth", "board", "channel", "extensions", "hooks", "mcp", "sandbox", "serve", "sessions", "update"),
    )
    listing_options = ("-v", "-l", "--list-extensions")
    resuming_options = ("-c", "--continue", "-r", "--resume")

    def stores(self) -> list[str]:
        home = os.environ.get("QWEN_RUNTIME_DIR") or os.environ.get("QWEN_HOME") or "~/.qwen"
        return [os.path.abspath(os.path.join(os.path.expanduser(home), "projects"))]

    def mcp_settings(self) -> McpSettings:
        file = os.path.join(os.environ.get("QWEN_HOME") or "~/.qwen", "settings.json")
        return McpSettings(file, permissions_file=file)

    def transcript_folders(self) -> list[str]:
        store = self.stores()[0]
        return [f"{store}/{project}/{part}" for project in files.names_in(store) for part in ("chats", "subagents")]

    def is_transcript(self, name: str) -> bool:
        return name.partition(".")[2] == "jsonl"

    def prepare(self, launch: Launch, run: Run) -> None:
        """Hooks go in a copy of the system's defaults, to which Qwen adds the user's settings."""
        if has_option(launch.arguments, "--bare", "--safe-mode"):
            raise CvError("Qwen Code runs no hooks with --bare or --safe-mode.")
        system = os.path.dirname(os.environ.get("QWEN_CODE_SYSTEM_SETTINGS_PATH", "")) or _SYSTEM_FOLDER
        defaults = os.environ.get(_DEFAULTS) or f"{system}/system-defaults.json"
        _add_hook(defaults, run, ("SessionStart", "UserPromptSubmit"), "", announcements.HOOK)
        announcements.expect(launch, run)
        launch.environment[_DEFAULTS] = run.file("defaults.json")

    def hand_off(self, launch: Launch, handoff: Handoff) -> None:
        _add_hook(launch.environment[_DEFAULTS], handoff.run, ("SessionStart",), "startup|resume", handoff.hook(launch))
        handoff.advice = "It needs hooks to be allowed."
        if not handoff.fits(HOOK_BYTES):
            launch.arguments.insert(0, f"--include-directories={os.path.dirname(handoff.file())}")

    def transcripts_of(self, run: Run, changed: Callable[[str], bool]) -> Iterator[str]:
        for project in (os.path.join(run.stores[0], name) for name in files.names_in(run.stores[0])):
            for native_id in run.native_ids:
                if os.path.exists(path := f"{project}/chats/{native_id}.jsonl"):
                    yield path
                    folder = f"{project}/subagents/{native_id}"
                    yield from (f"{folder}/{name}" for name in files.names_in(folder) if name.endswith(".jsonl"))


def _add_hook(defaults: str, run: Run, moments: tuple[str, ...], matcher: str, command: str) -> None:
    settings = files.read_json(defaults, {})
    hook = {"matcher": matcher, "hooks": [{"type": "command", "name": f"cv {matcher}".strip(), "command": command}]}
    try:
        for moment in moments:
            settings.setdefault("hooks", {}).setdefault(moment, []).append(hook)
    except AttributeError:
        raise CvError(f"The hooks in {defaults} are not in the form that Qwen Code documents.") from None
    files.write_json(run.file("defaults.json"), settings, durable=False)


AGENT = Qwen()
