"""Listing, reading and renaming threads."""

from typing import Any

from service.operations import entries, threads
from service.web import event_json, safe_html
from service.web.calls import Call, endpoint
from vault.projects import registry
from vault.threads.thread import Thread, rename

RECENT, EVENTS_SHOWN, EVENT_LENGTH = 8, 200, 4000


@endpoint("GET", "/app/threads")
def overview(call: Call) -> object:
    found = threads.overview(call.index, call.projects, call.number("limit", RECENT))
    groups = {"running": found.running, "held": found.held, "recent": found.recent}
    return {name: list(map(_described, group)) for name, group in groups.items()} | {"has_older": found.has_older}


@endpoint("GET", "/app/thread")
def conversation(call: Call) -> object:
    """Gives the last `limit` events. One at which another session takes over has a `change`."""
    whole = threads.Conversation(call.index, call.session())
    start, changes = max(len(whole.events) - call.number("limit", EVENTS_SHOWN), 0), whole.changes()
    shown = [event_json.in_transcript(event, EVENT_LENGTH) for event in whole.events[start:]]
    for position in (at for at in changes if at >= start):
        shown[position - start]["change"] = {"from": whole.events[position - 1].source, "handed": changes[position]}
    told = {session.id for session in whole.sessions}
    return {
        "thread": _described(whole.thread),
        "events": shown,
        "earlier": start,
        "sessions": whole.sessions,
        "side_sessions": [session for session in whole.thread.sessions if session.id not in told],
    }


@endpoint("GET", "/app/thread/carried")
def carried(call: Call) -> object:
    whole = threads.Conversation(call.index, call.session())
    return safe_html.cited(whole.carried_to(call.required("event")))


@endpoint("POST", "/app/thread/rename")
def retitle(call: Call) -> object:
    session = call.session()
    folder = call.user.folder_for(registry.project_of(session))
    return rename(session, folder, call.required("title"), **entries.signature(call.user)).id


def _described(thread: Thread) -> dict[str, Any]:
    return thread.as_json() | {
        "project_id": registry.project_of(thread.latest).id,
        "last_request": thread.last_request and thread.last_request.text[: event_json.LISTED_LENGTH],
        "other_machine": thread.other_machine,
        "is_held": thread.is_held_by_a_limit,
    }
