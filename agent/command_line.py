"""Reading a command line far enough to know which agent it starts."""

import os

from agent import agents
from agent.adapter.base import Agent

# Programs that start the one named after them, and the words that may stand between.
_LAUNCHERS = {
    *("npx", "pnpx", "bunx", "npm", "pnpm", "yarn", "bun", "node", "uvx", "uv", "pipx", "python"),
    *("env", "nice", "nohup", "timeout", "caffeinate", "mise"),
}
_SCRIPT_RUNNERS = {"npm", "pnpm", "yarn", "bun", "mise"}
_LAUNCHER_VERBS = {"exec", "x", "dlx", "run", "tool"}
_LAUNCHER_OPTIONS_WITH_VALUE = {"-p", "--package", "--from", "--with", "--python", "--spec", "-u"}


def recognise(command: list[str]) -> tuple[Agent, list[str], list[str]] | None:
    """The agent, the words that start it, and its own arguments. None for any other program."""
    for at, word in enumerate(command):
        if at and (command[at - 1] in _LAUNCHER_OPTIONS_WITH_VALUE or _is_launcher_argument(word)):
            continue
        if os.path.basename(word).rstrip(".0123456789") in _LAUNCHERS:
            continue
        if command[at - 1] == "run" and command[0] in _SCRIPT_RUNNERS:  # a project's script of that name
            return None
        agent = _agent_called(word)
        end = at + 1 + (command[0] == "npm" and command[at + 1 : at + 2] == ["--"])
        return (agent, command[:end], command[end:]) if agent else None
    return None


def agent_of(command: list[str]) -> Agent | None:
    """The agent alone, as `recognise` finds it."""
    return recognised[0] if (recognised := recognise(command)) else None


def assignments(program: list[str]) -> dict[str, str]:
    """What `env NAME=VALUE agent` sets."""
    pairs = (word.partition("=")[::2] for word in program[1:] if "=" in word)
    return {name: value for name, value in pairs if name.isidentifier()}


def _is_launcher_argument(word: str) -> bool:
    name, assigns, _ = word.partition("=")
    return word in _LAUNCHER_VERBS or word[:1] in "-0123456789" or bool(assigns and name.isidentifier())


def _agent_called(word: str) -> Agent | None:
    package = word[:1] + word[1:].partition("@")[0].partition("==")[0].partition("[")[0]
    program = os.path.basename(word if os.path.exists(word) else package).removesuffix(".js").removesuffix(".exe")
    if program in agents.names() and program in (agent := agents.load(program)).programs:
        return agent
    called = (agent for agent in agents.all_agents() if program in agent.programs or package in agent.packages)
    return next(called, None)
