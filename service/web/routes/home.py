"""The projects, and how things stand in one."""

import time

from service.web import event_json
from service.web.calls import Call, endpoint
from vault import times
from vault.entries import lists
from vault.events import EVENT_TYPES
from vault.index.filters import Filter

CHART_DAYS = 30
SHOWN = 6


@endpoint("GET", "/app/projects")
def projects(call: Call) -> object:
    return {"projects": call.index.project_sizes(), "types": EVENT_TYPES}


@endpoint("GET", "/app/sources")
def sources(call: Call) -> object:
    return call.index.sources(Filter(call.projects))


@endpoint("GET", "/app/branches")
def branches(call: Call) -> object:
    return call.index.branches(Filter(call.projects))


@endpoint("GET", "/app/open-entries")
def open_entries(call: Call) -> object:
    groups = {}
    for name in ("task", "problem"):
        found = lists.entries(call.index, name, Filter(call.projects), inferred=False)
        groups[name] = {"count": len(found), "first": event_json.listed(call.index, found[:SHOWN])}
    return groups


@endpoint("GET", "/app/activity")
def activity(call: Call) -> object:
    recent = call.index.sessions(Filter(call.projects, limit=1))
    # A project that has rested shows its last active month.
    end = min(times.seconds(recent[0].ended_at), time.time()) if recent else time.time()
    end = end if time.time() - end > CHART_DAYS * 86400 / 2 else time.time()
    start = times.iso(end - (CHART_DAYS + 1) * 86400)  # with room for a change of the clocks
    quarters = call.index.activity(Filter(call.projects, since=start))
    return {"quarters": quarters, "days": CHART_DAYS, "end": end // 900 * 900}
