"""Which agents the user can switch to, and what is known of their limits."""

from __future__ import annotations

import time

from agent import agents
from agent.running.process import which
from vault import times

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

    from agent.base import Agent
    from vault.model import Event

_LIKELIEST = ("claude", "codex")
_UNDATED_LIMIT_SECONDS = 5 * 3600  # how long a limit with no reset time is taken to last


def program_of(agent: Agent) -> str | None:
    """The installed executable's name."""
    return next(filter(which, agent.programs), None)


def installed() -> list[Agent]:
    return sorted(filter(program_of, agents.all_agents()), key=lambda agent: agent.name not in _LIKELIEST)


def limit_advice(agent: Agent, limit: Event) -> str:
    other = next(name for name in [*(each.name for each in installed()), *_LIKELIEST] if name != agent.name)
    return f"{agent.title} reached its usage limit{_resetting(limit)}. Carry on with `cv switch {other}`."


def known_limit(index: Connection, agent: Agent) -> str:
    """What the agent last reported in any project, in words. Empty if that no longer holds."""
    from vault.index import queries

    for limit in queries.events(index, queries.Filter(sources=[agent.name], types=["limit"], limit=1)):
        lasts_until = times.iso(times.seconds(limit.time) + _UNDATED_LIMIT_SECONDS)
        if times.iso_or(limit.data.get("resets_at"), lasts_until) <= times.now():
            break
        if not limit.data.get("reached"):
            return f"{limit.data.get('used_percent') or 0:.0f}% of its usage limit used{_resetting(limit)}"
        answers = queries.Filter(sources=[agent.name], types=["agent"], since=limit.time, limit=1)
        if not any(answer.time > limit.time for answer in queries.events(index, answers)):
            return f"usage limit reached{_resetting(limit)}"
    return ""


def _resetting(limit: Event) -> str:
    resets_at = times.iso_or(limit.data.get("resets_at"), "")
    return resets_at and f", which resets at {times.local(resets_at).removeprefix(time.strftime('%Y-%m-%d '))}"
