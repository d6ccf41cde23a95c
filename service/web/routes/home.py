"""The projects, and how things stand in one."""

import time

from service import health
from service.pausing import set_paused
from service.web import showing
from service.web.calls import Call, Endpoint
from vault import times
from vault.curating import listing
from vault.index import browsing, queries
from vault.index.queries import Filter
from vault.model import EVENT_TYPES
from vault.projects.overview import overview

CHART_DAYS = 30
SHOWN = 6


def projects(call: Call) -> object:
    return {"projects": overview(call.index), "types": EVENT_TYPES}


def sources(call: Call) -> object:
    return browsing.sources(call.index, Filter(call.projects))


def home(call: Call) -> object:
    everything = Filter(call.projects)
    recent = queries.sessions(call.index, everything.limited(SHOWN))
    # A project that has rested shows its last active month.
    end = min(times.seconds(recent[0].ended_at), time.time()) if recent else time.time()
    end = end if time.time() - end > CHART_DAYS * 86400 / 2 else time.time()
    entries = {name: listing.entries(call.index, name, everything, inferred=False) for name in ("task", "problem")}
    return {
        "recent": recent,
        "activity": browsing.activity(call.index, Filter(call.projects, since=times.iso(end - CHART_DAYS * 86400))),
        "chart": {"days": CHART_DAYS, "last_day": times.local(times.iso(end))[:10]},
        "counts": {name: len(found) for name, found in entries.items()},
        "open": {name: showing.listed(call.index, found[:SHOWN]) for name, found in entries.items()},
    }


def status(_: Call) -> object:
    return health.status()


def pause(call: Call) -> object:
    return set_paused(call.flag("paused"))


ENDPOINTS = [
    Endpoint("GET", "/app/projects", projects),
    Endpoint("GET", "/app/sources", sources),
    Endpoint("GET", "/app/home", home),
    Endpoint("GET", "/app/status", status),
    Endpoint("POST", "/app/pause", pause),
]
