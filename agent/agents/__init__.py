"""One module for each agent, named as the user types it. Each defines `AGENT`."""

import os

from agent.adapter.base import Agent, imported

LIKELIEST = ("claude", "codex")


def names() -> list[str]:
    entries = os.listdir(os.path.dirname(__file__))
    return sorted(entry.removesuffix(".py") for entry in entries if not entry.startswith(("_", ".")))


def load(name: str) -> Agent:
    agent: Agent = imported(f"{__name__}.{name}.AGENT")
    return agent


def all_agents() -> list[Agent]:
    return [load(name) for name in names()]


def installed() -> list[Agent]:
    """Those that the user can switch to."""
    return sorted(
        filter(Agent.is_installed, all_agents()), key=lambda agent: (agent.name not in LIKELIEST, agent.is_editor)
    )


def installed_names() -> list[str]:
    """Those that can go on with a conversation in a terminal."""
    return [agent.name for agent in installed() if not agent.is_editor]
