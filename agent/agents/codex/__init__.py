"""OpenAI's Codex CLI."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from agent.adapter.base import Agent, Handoff, McpSettings
from agent.adapter.options import Launch, has_option, plain_words
from vault import files, platform
from vault.errors import CvError
from vault.runs import Run

if TYPE_CHECKING:
    from psutil import Process

_HAS_NO_DAEMON_FLAG = (0, 177)  # the oldest release known to
_HAS_PROFILE_FILES = (0, 134)
_SESSION_FILE = r"/(?:thread-writer-locks/|rollout-[\d-]+T\d\d-\d\d-\d\d-)([\da-f-]{36})[\w-]*\.(lock|jsonl)$"


class Codex(Agent):
    name = "codex"
    title = "Codex"
    programs = ("codex",)
    packages = ("@openai/codex",)
    reader_class = "agent.agents.codex.reader.CodexReader"
    writer_class = "agent.agents.codex.writer.CodexWriter"
    one_shot_words = ("exec", "e", "review")
    read_only_option = ("--sandbox", "-s"), "read-only"
    path_variables = ("CODEX_HOME",)
    command_variables = ("CODEX_CI", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED")
    session_variable = "CODEX_THREAD_ID"
    call_variable = "CODEX_TOOL_CALL_ID"
    transcript_endings = (".jsonl", ".jsonl.zst")
    other_commands = (
        *("a", "app", "app-server", "apply", "archive", "cloud", "completion", "debug", "delete", "doctor"),
        *("exec-server", "features", "help", "login", "logout", "mcp", "mcp-server", "migrate-nfs-db"),
        *("migrate-rollouts", "plugin", "queue", "remote-control", "sandbox", "unarchive", "update"),
    )
    options_with_value = (
        *("-a", "--ask-for-approval", "--add-dir", "-c", "--config", "-C", "--cd", "--color", "--disable", "--enable"),
        *("--env", "-i", "--image", "--local-provider", "-m", "--model", "-o", "--output-last-message"),
        *("--output-schema", "-p", "--profile", "--remote", "--remote-auth-token-env", "-s", "--sandbox"),
        *("--thread-source", "--cyber-access-program"),
    )
    store_files = ("*.jsonl", "*.jsonl.zst", "*.tmp", "*.lock")

    def home(self) -> str:
        return os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")

    def stores(self) -> list[str]:
        return [os.path.join(self.home(), name) for name in ("sessions", "archived_sessions")]

    def mcp_settings(self) -> McpSettings:
        return McpSettings(os.path.join(self.home(), "config.toml"), "mcp_servers")

    def history_file(self) -> str:
        return os.path.join(self.home(), "history.jsonl")

    def session_folders(self, run: Run) -> list[str]:
        folders = run.stores[:1]
        for _ in ("year", "month", "day"):
            folders = [f"{folder}/{name}" for folder in folders for name in files.names_in(folder)]
        return folders

    def launch(self, launch: Launch, run: Run) -> None:
        first, second, *_ = [*plain_words(launch.arguments, self.options_with_value), "", ""]
        one_shot = first in self.one_shot_words
        launch.converses = first not in self.other_commands and not has_option(launch.arguments, "-V")
        run.resumes = (second if one_shot else first) in ("resume", "fork")
        settled = first == "agents" or has_option(launch.arguments, "--no-daemon", "--remote", "--cloud")
        if launch.converses and not one_shot and not settled:
            # The shared daemon would hold the session in place of this process. Older releases reject the flag,
            # but every release takes a setting on the command line, which also keeps the daemon out.
            flagged = (_version(launch.program) or ()) >= _HAS_NO_DAEMON_FLAG
            launch.arguments[:0] = ["--no-daemon"] if flagged else ["-c", 'shell_environment_policy.set.CV_RUN="1"']

    def hand_off(self, launch: Launch, handoff: Handoff) -> None:
        from agent.agents.codex import profile

        if (_version(launch.program) or _HAS_PROFILE_FILES) < _HAS_PROFILE_FILES:
            raise CvError("This release of Codex reads no profile file.")
        if handoff.run.resumes:
            raise CvError("Codex takes no new instructions when it resumes. Give `resume` a session's id, or --last.")
        profile.stand_in(launch, handoff, self.home())

    def finish(self, run: Run) -> None:
        if len(run.temporary_files) == 2:  # a profile and its copy
            from agent.agents.codex import profile

            profile.keep_saved(run)

    def sessions_held(self, process: Process, run: Run) -> list[str]:
        # Codex also opens other sessions' files, but only to read. macOS does not tell the mode, so there only the
        # writer's lock counts.
        paths = [
            file.path
            for file in process.open_files()
            if getattr(file, "mode", "w" if file.path.endswith(".lock") else "r") != "r"
        ]
        return [found[1] for path in paths if (found := re.search(_SESSION_FILE, path))]

    def transcripts_of(self, run: Run, changed: Callable[[str], bool]) -> Iterator[str]:
        for folder in filter(changed, [*self.session_folders(run), run.stores[1]]):
            names = files.names_in(folder)
            for native_id in run.native_ids:
                yield from (f"{folder}/{name}" for name in names if native_id in name and self.is_transcript(name))


def _version(program: list[str]) -> tuple[int, ...] | None:
    """As far as it shows without running it: in `@openai/codex@1.2.3`, npm's manifest, or the folder's name."""
    path = os.path.realpath(found) if len(program) == 1 and (found := platform.which(program[0])) else program[-1]
    if path.endswith("/bin/codex.js"):
        path = files.read_text(path.removesuffix("bin/codex.js") + "package.json")
    version = re.search(r'(?:"version": *"|codex[@/]|/standalone/releases/)(\d+)\.(\d+)\.\d', path)
    return version and (int(version[1]), int(version[2]))


AGENT = Codex()
