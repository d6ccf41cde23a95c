"""Whether a `cv` command was the user's or an agent's.

Inside an agent, `!command` and the agent's own tool call have the same parents and, in Claude Code, the same
environment. But Codex and Claude Code add what the user types to a history file before they run it. So a command
there is the user's only if that file has it.
"""

from __future__ import annotations

import os
import time

from agent import agents
from vault import ids, runs

# Agent: the variable with its session's id, and the history's keys for that id and for the typed line.
_HISTORIES = {
    "codex": ("CODEX_THREAD_ID", "session_id", "text"),
    "claude": ("CLAUDE_CODE_SESSION_ID", "sessionId", "display"),
}
_AGENT_VARIABLES = (
    *("AI_AGENT", "CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "CODEX_CI", "CODEX_SANDBOX"),
    *("CODEX_SANDBOX_NETWORK_DISABLED", "COPILOT_CLI", "CURSOR_AGENT", "GEMINI_CLI", "OPENCODE_PID", "QWEN_CODE"),
)
_SHELLS = ("bash", "zsh", "fish", "sh", "tmux")
_HISTORY_TAIL_BYTES = 256 * 1024
_HISTORY_DELAYS = (0, 0.05, 0.2)  # an agent starts the command without waiting for the history's write


def author(arguments: list[str] | None) -> str:
    """`user` or `agent`. `arguments` are those after `cv`, or None if they do not hold all that is logged."""
    if not _inside_agent():
        return "user"
    sessions = _native_sessions()
    if arguments and sessions and "CODEX_TOOL_CALL_ID" not in os.environ:
        for delay in _HISTORY_DELAYS:
            time.sleep(delay)
            if any(_runs_cv_with(line, arguments) for name in sessions for line in _typed(name, sessions[name])):
                return "user"
    return "agent"


def enclosing_session() -> str | None:
    """Our id of the session that this process runs in: empty if that is not captured, None if none is known."""
    from vault.model import Session
    from vault.store import session_file

    sessions = _native_sessions()
    for name, native_id in sessions.items():
        session = Session(ids.stable_id(name, native_id), name)
        if session_file.locate(session) or any(native_id in run.native_ids for run in runs.running()):
            return session.id
    return "" if sessions else None


def _native_sessions() -> dict[str, str]:
    return {name: native_id for name, keys in _HISTORIES.items() if (native_id := os.environ.get(keys[0]))}


def _inside_agent() -> bool:
    if any(map(os.environ.get, _AGENT_VARIABLES)) or os.environ.get("OR_APP_NAME") == "Aider":
        return True
    wrapped = {run.pid for run in runs.running() if os.path.basename(run.agent) not in _SHELLS}
    if not wrapped:
        return False
    import psutil

    return any(parent.pid in wrapped for parent in psutil.Process().parents())


def _typed(name: str, native_id: str) -> list[str]:
    """The last few lines that the user sent in this session."""
    import json

    _, session_key, line_key = _HISTORIES[name]
    try:
        with open(os.path.join(os.path.dirname(agents.load(name).stores()[0]), "history.jsonl"), "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _HISTORY_TAIL_BYTES, 0))
            lines = [line for line in file if os.fsencode(native_id) in line]
    except OSError:
        return []
    typed = []
    for line in lines[-5:]:
        try:
            record = json.loads(line)
            typed += [str(record[line_key])] if record[session_key] == native_id else []
        except (ValueError, LookupError, TypeError):
            continue
    return typed


def _runs_cv_with(line: str, arguments: list[str]) -> bool:
    """Whether it is a `!` line with exactly this command. A part of the user's words could say the opposite."""
    import shlex

    if not line.lstrip().startswith("!"):
        return False
    reader = shlex.shlex(line.lstrip()[1:], posix=True, punctuation_chars=True)
    reader.whitespace_split, reader.commenters = True, ""
    commands: list[list[str]] = [[]]
    try:
        for word in reader:
            if word in (";", "&&", "||", "|"):
                commands.append([])
            else:
                commands[-1].append(word)
    except ValueError:
        return False
    return any(words and os.path.basename(words[0]) == "cv" and words[1:] == arguments for words in commands)
