"""Agents' usage limits: which are in force, and where the work can go on."""

import shlex
import time

from agent import agents
from agent.run.outcome import resetting
from vault import times
from vault.events import Event
from vault.index.database import Index
from vault.index.filters import Filter
from vault.projects.registry import Project

LONGEST_WINDOW_SECONDS = 32 * 86400
ASSUMED_WINDOW_SECONDS = 3600  # where the agent does not say when it resets


class Limit:
    """What a `limit` event says of its agent's usage."""

    def __init__(self, event: Event) -> None:
        self.event, self.agent = event, event.source
        self.reached = bool(event.data.get("reached"))
        self.resets_at = times.iso_or(event.data.get("resets_at"), "")
        assumed_end = times.seconds(event.time) + ASSUMED_WINDOW_SECONDS
        self.ends = times.seconds(self.resets_at) if self.resets_at else assumed_end

    @property
    def title(self) -> str:
        return title_of(self.agent)

    def headline(self) -> str:
        percent = self.event.data.get("used_percent")
        if self.reached:
            return f"{self.title} reached its usage limit"
        used = f"{percent:.0f}%" if isinstance(percent, int | float) else "most"
        return f"{self.title} has used {used} of its usage limit"

    def told(self) -> str:
        """The headline as a sentence, with the time of the reset."""
        return f"{self.headline()}{resetting(self.resets_at)}."


def title_of(agent: str) -> str:
    return agents.load(agent).title if agent in agents.names() else agent


def in_force(
    index: Index, projects: list[Project] | None = None, within: float = LONGEST_WINDOW_SECONDS
) -> list[Limit]:
    """Each agent's latest limit, unless it has been reset."""
    wanted = Filter(projects, types=["limit"], since=times.iso(time.time() - within), until=times.horizon())
    latest = {event.source: event for event in reversed(index.events(wanted))}
    return [limit for limit in map(Limit, latest.values()) if limit.ends > time.time() and not _is_lifted(index, limit)]


def exhausted(index: Index) -> dict[str, Limit]:
    """The agents that are known to be out, in any project."""
    return {limit.agent: limit for limit in in_force(index) if limit.reached}


def successor(index: Index, stopped: str, out: dict[str, Limit], usable: list[str]) -> str:
    """Of the `usable` agents that have credit, the one that the user worked with last. Empty if there is none."""

    def last_used(agent: str) -> str:
        wanted = Filter(types=["user"], sources=[agent], until=times.horizon(), limit=1)
        return next((event.time for event in index.events(wanted)), "")

    others = [agent for agent in usable if agent != stopped and agent not in out]
    return max(others, key=last_used) if len(others) > 1 else "".join(others)


def way_on(index: Index, stopped: str, session_id: str, usable: list[str] | None = None, *, folder: str = "") -> str:
    """The command that goes on with a session that met a limit or, if no agent has credit, when the first has.

    `cv switch` starts the agent where it is typed, so the command first goes to any `folder`.
    """
    usable = agents.installed_names() if usable is None else usable
    out, switch = exhausted(index), f"cv switch --session {session_id}"
    if folder and folder.isprintable():
        switch = f"cd {shlex.quote(folder)} && {switch}"
    if other := successor(index, stopped, out, usable if set(usable) - {stopped} else list(agents.LIKELIEST)):
        return f"{switch} {other}"
    first = min(out.values(), key=lambda limit: limit.ends)
    command = f"cv continue {session_id}" if first.agent == stopped else f"{switch} {first.agent}"
    if len(out) == 1:
        return f"{first.title} is out too. Once it is back: {command}"
    when = f"is back first, at {times.clock(first.resets_at)}" if first.resets_at else "may be back first"
    return f"{'Both' if len(out) == 2 else 'All'} agents are out. {first.title} {when}. Then: {command}"


def _is_lifted(index: Index, limit: Limit) -> bool:
    """Whether the agent has answered since, as after buying credits."""
    later = times.iso(times.seconds(limit.event.time) + 1)
    wanted = Filter(types=["agent"], sources=[limit.agent], since=later, until=times.horizon(), limit=1)
    return limit.reached and bool(index.events(wanted))
