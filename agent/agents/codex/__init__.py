"""OpenAI's Codex CLI."""

from __future__ import annotations

import os
import re

from agent.base import Agent
from agent.command_line import has_option, plain_words
from vault import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from psutil import Process

    from agent.base import Launch
    from agent.handoff import Handoff
    from agent.reading import Reader
    from vault.runs import Run

_OTHER_SUBCOMMANDS = {
    *("a", "app", "app-server", "apply", "archive", "cloud", "completion", "debug", "delete", "doctor"),
    *("exec-server", "features", "help", "login", "logout", "mcp", "mcp-server", "migrate-nfs-db", "migrate-rollouts"),
    *("plugin", "queue", "remote-control", "sandbox", "unarchive", "update"),
}
_OPTIONS_WITH_VALUE = {
    *("-a", "--ask-for-approval", "--add-dir", "-c", "--config", "-C", "--cd", "--color", "--disable", "--enable"),
    *("--env", "-i", "--image", "--local-provider", "-m", "--model", "-o", "--output-last-message", "--output-schema"),
    *("-p", "--profile", "--remote", "--remote-auth-token-env", "-s", "--sandbox", "--thread-source"),
}
_HAS_NO_DAEMON_FLAG = (0, 177)  # the oldest release known to
_HAS_PROFILE_FILES = (0, 134)
_SESSION_FILE = r"/(?:thread-writer-locks/|rollout-[\d-]+T\d\d-\d\d-\d\d-)([\da-f-]{36})[\w-]*\.(lock|jsonl)$"


class Codex(Agent):
    name = "codex"
    title = "Codex"
    programs = ("codex",)
    packages = ("@openai/codex",)

    def home(self) -> str:
        return os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")

    def stores(self) -> list[str]:
        return [os.path.join(self.home(), name) for name in ("sessions", "archived_sessions")]

    def transcripts(self) -> Iterator[str]:
        for store in self.stores():
            for folder, _, names in os.walk(store):
                yield from (os.path.join(folder, name) for name in names if name.endswith((".jsonl", ".jsonl.zst")))

    def reader(self, transcript: str) -> Reader:
        from agent.agents.codex.reader import CodexReader

        return CodexReader(transcript)

    def launch(self, launch: Launch, run: Run) -> None:
        first, second, *_ = [*plain_words(launch.arguments, _OPTIONS_WITH_VALUE), "", ""]
        one_shot = first in ("exec", "e", "review")
        launch.converses = first not in _OTHER_SUBCOMMANDS and not has_option(launch.arguments, "-V")
        run.resumes = (second if one_shot else first) in ("resume", "fork")
        settled = first == "agents" or has_option(launch.arguments, "--no-daemon", "--remote", "--cloud")
        if launch.converses and not one_shot and not settled:
            # The shared daemon would hold the session in place of this process. Older releases reject the flag,
            # but every release takes a setting on the command line, which also keeps the daemon out.
            flagged = (_version(launch.program) or ()) >= _HAS_NO_DAEMON_FLAG
            launch.arguments[:0] = ["--no-daemon"] if flagged else ["-c", 'shell_environment_policy.set.CV_RUN="1"']

    def hand_off(self, launch: Launch, handoff: Handoff) -> None:
        from agent.agents.codex import routes

        if (_version(launch.program) or _HAS_PROFILE_FILES) < _HAS_PROFILE_FILES:
            routes.by_pointer(launch, handoff, self.home())
        elif handoff.run.resumes:
            routes.by_hook(launch, handoff)
        else:
            routes.by_profile(launch, handoff, self.home())

    def sessions_held(self, process: Process, run: Run) -> list[str]:
        # The session picker opens other sessions' files too, but only to read. macOS does not tell the mode.
        paths = [file.path for file in process.open_files() if getattr(file, "mode", "w") != "r"]
        return [found[1] for path in paths if (found := re.search(_SESSION_FILE, path))]

    def transcripts_of(self, run: Run, since: float) -> Iterator[str]:
        for folder in _day_folders(run.stores[0]):
            if os.path.getmtime(folder) >= since:
                for name in files.names_in(folder):
                    if name.endswith(".jsonl") and any(native_id in name for native_id in run.native_ids):
                        yield os.path.join(folder, name)
        archived = (name for name in files.names_in(run.stores[1]) if not since)
        yield from (os.path.join(run.stores[1], name) for name in archived if any(map(name.count, run.native_ids)))


def _day_folders(store: str) -> list[str]:
    folders = [store]
    for _ in ("year", "month", "day"):
        folders = [os.path.join(folder, name) for folder in folders for name in files.names_in(folder)]
    return folders


def _version(program: list[str]) -> tuple[int, ...] | None:
    """As far as it shows without running it: in `@openai/codex@1.2.3`, npm's manifest, or the folder's name."""
    from agent.running.process import which

    path = os.path.realpath(found) if len(program) == 1 and (found := which(program[0])) else program[-1]
    if path.endswith("/bin/codex.js"):
        path = files.read_text(path.removesuffix("bin/codex.js") + "package.json")
    version = re.search(r'(?:"version": *"|codex[@/]|/standalone/releases/)(\d+)\.(\d+)\.\d', path)
    return version and (int(version[1]), int(version[2]))


AGENT = Codex()
