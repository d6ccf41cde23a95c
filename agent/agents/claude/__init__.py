"""Anthropic's Claude Code."""

import os
from collections.abc import Callable, Iterator

from agent.adapter.base import Agent, Handoff, McpSettings
from agent.adapter.options import Launch, take_option
from vault import files
from vault.runs import Run

_INSTRUCTIONS, _SNAPSHOT = "--append-system-prompt-file", "--system-prompt-snapshot"


class Claude(Agent):
    name = "claude"
    title = "Claude Code"
    programs = ("claude",)
    packages = ("@anthropic-ai/claude-code",)
    reader_class = "agent.agents.claude.reader.ClaudeReader"
    writer_class = "agent.agents.claude.writer.ClaudeWriter"
    one_shot_words = ("-p", "--print")
    read_only_option = ("--permission-mode",), "plan"
    path_variables = ("CLAUDE_CONFIG_DIR",)
    command_variables = ("CLAUDECODE",)
    session_variable = "CLAUDE_CODE_SESSION_ID"
    transcript_endings = (".jsonl",)
    store_files = (
        *("*.jsonl", "*.meta.json", "*.jsonl.*", "*.md", "*-*.json"),
        *("memory/", "tool-results/", "session-memory/", "workflows/"),
    )
    other_commands = (
        *("accept-program", "auth", "auto-mode", "config", "doctor", "gateway", "import", "install", "logs", "mcp"),
        *("plugin", "plugins", "purge", "respawn", "rm", "setup-token", "stop", "update", "upgrade"),
    )
    resuming_options = ("-c", "--continue", "-r", "--resume", "--from-pr")

    def home(self) -> str:
        return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")

    def stores(self) -> list[str]:
        return [os.path.join(self.home(), "projects")]

    def mcp_settings(self) -> McpSettings:
        file = os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or "~", ".claude.json")
        return McpSettings(file, fields={"type": "stdio"}, permissions_file=f"{self.home()}/settings.json")

    def history_file(self) -> str:
        return os.path.join(self.home(), "history.jsonl")

    def session_folders(self, run: Run) -> list[str]:
        return [f"{run.stores[0]}/{project}" for project in files.names_in(run.stores[0])]

    def launch(self, launch: Launch, run: Run) -> None:
        super().launch(launch, run)
        run.foreign = list(_left_by_the_dead(_status_folder(run)))

    def hand_off(self, launch: Launch, handoff: Handoff) -> None:
        own, arguments = take_option(launch.arguments, _INSTRUCTIONS)  # only the last would count
        text = "\n\n".join([*map(files.read_text, own[-1:]), handoff.text])
        route = [f"{_INSTRUCTIONS}={handoff.write('instructions.md', text)}"]
        if handoff.run.resumes and _SNAPSHOT in _help(launch.program):  # else it keeps the instructions that it had
            route.append(f"{_SNAPSHOT}=off")
        launch.arguments = route + arguments

    def sessions_left(self, pid: int, run: Run) -> list[str]:
        path = os.path.join(_status_folder(run), f"{pid}.json")
        status = files.read_expendable(path)  # it may be half written
        fresh = status.get("sessionId") and files.stamp(path) not in run.foreign
        return [str(status["sessionId"])] if fresh else []

    def transcripts_of(self, run: Run, changed: Callable[[str], bool]) -> Iterator[str]:
        for project in self.session_folders(run):
            for session in (os.path.join(project, native_id) for native_id in run.native_ids):
                if os.path.exists(f"{session}.jsonl"):
                    yield f"{session}.jsonl"
                for folder, _, names in os.walk(os.path.join(session, "subagents")):
                    yield from (f"{folder}/{name}" for name in names if name.endswith(".jsonl"))


def _help(program: list[str]) -> str:
    import subprocess

    return subprocess.run([*program, "--help"], stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout


def _status_folder(run: Run) -> str:
    return os.path.join(os.path.dirname(run.stores[0]), "sessions")


def _left_by_the_dead(folder: str) -> Iterator[str]:
    """A killed Claude leaves its status file behind, and its pid is used again."""
    for name in files.names_in(folder) if os.access(folder, os.R_OK) else ():
        try:
            stamp = files.stamp(os.path.join(folder, name))
            os.kill(int(name.removesuffix(".json")), 0)
        except ProcessLookupError:
            yield stamp
        except (OSError, ValueError, OverflowError):
            continue


AGENT = Claude()
