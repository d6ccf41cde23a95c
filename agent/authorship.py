"""Whether a `cv` command was the user's or an agent's.

Inside an agent, `!command` and the agent's own tool call have the same parents and, in Claude Code, the same
environment. But Codex and Claude Code add what the user types to a history file before they run it. So a command
there is the user's only if that file has it.
"""

import json
import os
import shlex
import time
from contextlib import suppress

from agent import agents
from agent.adapter.base import Agent
from vault import ids, runs
from vault.events import Session
from vault.store import session_file

_ANY_AGENT = "AI_AGENT"  # a variable that many set, those too that cv does not read
_SHELLS = ("bash", "zsh", "fish", "sh", "tmux")
_HISTORY_TAIL_BYTES = 256 * 1024
_HISTORY_DELAYS = (0, 0.05, 0.2)  # an agent starts the command without waiting for the history's write


def author(arguments: list[str] | None) -> str:
    """`user` or `agent`. `arguments` are those after `cv`, or None if they do not hold all that is logged."""
    if not _inside_agent():
        return "user"
    sessions = {agent.history_file(): id for agent, id in native_sessions().items() if agent.history_file()}
    if arguments and sessions and not any(os.environ.get(agent.call_variable) for agent in agents.all_agents()):
        for delay in _HISTORY_DELAYS:
            time.sleep(delay)
            if any(_runs_cv_with(line, arguments) for file in sessions for line in _typed(file, sessions[file])):
                return "user"
    return "agent"


def enclosing_session() -> str | None:
    """Our id of the session that this process runs in: empty if that is not captured, None if none is known."""
    sessions = native_sessions()
    for agent, native_id in sessions.items():
        session = Session(ids.stable_id(agent.name, native_id), agent.name)
        if session_file.locate(session) or any(native_id in run.native_ids for run in runs.running()):
            return session.id
    return "" if sessions else None


def native_sessions() -> dict[Agent, str]:
    return {agent: id for agent in agents.all_agents() if (id := os.environ.get(agent.session_variable))}


def _is_set(variable: str) -> bool:
    name, _, wanted = variable.partition("=")
    return os.environ.get(name) == wanted if wanted else bool(os.environ.get(name))


def _inside_agent() -> bool:
    marks = (name for agent in agents.all_agents() for name in (*agent.command_variables, agent.session_variable))
    if _is_set(_ANY_AGENT) or any(map(_is_set, marks)):
        return True
    wrapped = {run.pid for run in runs.running() if os.path.basename(run.agent) not in _SHELLS}
    if not wrapped:
        return False
    import psutil

    return any(parent.pid in wrapped for parent in psutil.Process().parents())


def _typed(history: str, native_id: str) -> list[str]:
    """The last few lines that the user sent in this session."""
    try:
        with open(history, "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _HISTORY_TAIL_BYTES, 0))
            lines = [line for line in file if os.fsencode(native_id) in line]
    except OSError:
        return []
    typed = []
    for line in lines[-5:]:
        with suppress(ValueError, LookupError, AttributeError):
            record = json.loads(line)
            if native_id == (record.get("session_id") or record["sessionId"]):
                typed.append(str(record.get("text") or record["display"]))
    return typed


def _runs_cv_with(line: str, arguments: list[str]) -> bool:
    """Whether it is a `!` line with exactly this command. A part of the user's words could say the opposite."""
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
