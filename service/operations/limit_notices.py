"""Telling the user of a usage limit: one desktop notification for each, and the advice that goes with it."""

import os
import time

from agent import agents
from agent.handoff import limits
from agent.handoff.limits import Limit, in_force
from service.system import notifications
from vault import files, paths, times
from vault.errors import DamagedFileError
from vault.index.database import Index, open_index
from vault.projects.registry import Project
from vault.settings import settings
from vault.threads.thread import Threads

NEWS_SECONDS = 10 * 60  # an older limit came from an import, or the user has seen it by now
_SAME_RESET_SECONDS = 5 * 60  # some agents give the time left, from which the reset comes out a little different


def advice(index: Index, limit: Limit) -> str:
    reset = f"It resets at {times.local(limit.resets_at)}. " if limit.resets_at else ""
    latest = Threads(index).of(index.session_of(limit.event)).latest
    if latest.source != limit.agent:
        return f"{reset}The work went on in {limits.title_of(latest.source)}: cv continue {latest.id}"
    # The service's PATH does not tell what is installed, but an agent that was used has a store.
    used = [agent.name for agent in agents.all_agents() if any(map(os.path.isdir, agent.stores()))]
    usable = list(dict.fromkeys([*agents.installed_names(), *used]))
    way_on = limits.way_on(index, limit.agent, limit.event.session, usable)
    return reset + (f"To carry on in {limit.event.project}: {way_on}" if way_on.startswith("cv ") else way_on)


def notify(projects: list[Project]) -> None:
    """Announce these projects' new limits. A limit is one agent's window, whichever sessions run into it."""
    if not settings().service.notify:
        return
    with open_index(projects) as index:
        new = {limit: advice(index, limit) for limit in in_force(index, projects, NEWS_SECONDS)}
    path = paths.ANNOUNCED_LIMITS()
    for limit in new:
        try:
            told = [entry for entry in files.read_json(path, []) if entry["ends"] > time.time()]
        except (DamagedFileError, KeyError, TypeError):
            told = []
        if any(_is_same(limit, entry) for entry in told):
            continue
        if notifications.notify(limit.headline(), new[limit]):
            files.write_json(path, [*told, {"agent": limit.agent, "ends": limit.ends, "exact": bool(limit.resets_at)}])


def _is_same(limit: Limit, told: dict[str, object]) -> bool:
    if told.get("agent") != limit.agent:
        return False
    exact = limit.resets_at and told.get("exact")
    return not exact or abs(limit.ends - float(str(told["ends"]))) < _SAME_RESET_SECONDS
