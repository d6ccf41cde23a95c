"""Agents' usage limits: which are in force, and one desktop notification for each."""

import os
import time
from contextlib import closing
from dataclasses import dataclass
from sqlite3 import Connection

from agent import agents, switching
from agent.base import Agent
from service import notifications
from vault import files, paths, times
from vault.errors import DamagedFileError
from vault.index import queries
from vault.index.database import open_index
from vault.index.queries import Filter
from vault.model import Event
from vault.projects.registry import Project
from vault.settings import settings

NEWS_SECONDS = 10 * 60  # an older limit came from an import, or the user has seen it by now
LONGEST_WINDOW_SECONDS = 32 * 86400
ASSUMED_WINDOW_SECONDS = 3600  # where the agent does not say when it resets
_SAME_RESET_SECONDS = 5 * 60  # some agents give the time left, from which the reset comes out a little different


@dataclass(frozen=True)
class Limit:
    event: Event

    @property
    def agent(self) -> str:
        return self.event.source

    @property
    def reached(self) -> bool:
        return bool(self.event.data.get("reached"))

    @property
    def resets_at(self) -> str:
        return times.iso_or(self.event.data.get("resets_at"), "")

    @property
    def ends(self) -> float:
        return (
            times.seconds(self.resets_at) if self.resets_at else times.seconds(self.event.time) + ASSUMED_WINDOW_SECONDS
        )

    def headline(self) -> str:
        title = agents.load(self.agent).title if self.agent in agents.names() else self.agent
        percent = self.event.data.get("used_percent")
        if self.reached:
            return f"{title} reached its usage limit"
        return (
            f"{title} has used {f'{percent:.0f}%' if isinstance(percent, int | float) else 'most'} of its usage limit"
        )

    def advice(self) -> str:
        reset = f"It resets at {times.local(self.resets_at)}. " if self.resets_at else ""
        # The one that the user ran last. The service's PATH does not tell what is installed.
        others = (agent for agent in agents.all_agents() if agent.name != self.agent)
        successor = max(others, key=lambda agent: (_last_used(agent), agent.name in switching.LIKELIEST)).name
        return f"{reset}To carry on in {self.event.project}: cv switch {successor}"


def _last_used(agent: Agent) -> float:
    folders = [folder for store in agent.stores() if os.path.isdir(store) for folder in (store, os.path.dirname(store))]
    return max(map(os.path.getmtime, folders), default=0)


def in_force(
    index: Connection, projects: list[Project] | None = None, within: float = LONGEST_WINDOW_SECONDS
) -> list[Limit]:
    """Each agent's latest limit, unless it has been reset."""
    events = queries.events(index, Filter(projects, types=["limit"], since=times.iso(time.time() - within)))
    latest = {event.source: Limit(event) for event in reversed(events)}
    return [limit for limit in latest.values() if limit.ends > time.time() and not _is_lifted(index, limit)]


def _is_lifted(index: Connection, limit: Limit) -> bool:
    """Whether the agent has answered since, as after buying credits."""
    later = times.iso(times.seconds(limit.event.time) + 1)
    return limit.reached and bool(
        queries.events(index, Filter(types=["agent"], sources=[limit.agent], since=later, limit=1))
    )


def notify(projects: list[Project]) -> None:
    """Announce these projects' new limits. A limit is one agent's window, whichever sessions run into it."""
    if not settings().service.notify:
        return
    with closing(open_index(projects)) as index:
        new = in_force(index, projects, NEWS_SECONDS)
    path = paths.state("notified.json")
    for limit in new:
        try:
            told = [entry for entry in files.read_json(path, []) if entry["ends"] > time.time()]
        except (DamagedFileError, KeyError, TypeError):
            told = []
        if any(_is_same(limit, entry) for entry in told):
            continue
        if notifications.notify(limit.headline(), limit.advice()):
            files.write_json(path, [*told, {"agent": limit.agent, "ends": limit.ends, "exact": bool(limit.resets_at)}])


def _is_same(limit: Limit, told: dict[str, object]) -> bool:
    if told.get("agent") != limit.agent:
        return False
    exact = limit.resets_at and told.get("exact")
    return not exact or abs(limit.ends - float(str(told["ends"]))) < _SAME_RESET_SECONDS
