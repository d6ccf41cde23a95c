"""Lists of events, and logging and closing entries."""

import json
from sqlite3 import Connection
from typing import Any

from service.web import rendering, uploads
from service.web.calls import Call, Download, Endpoint, folder_of
from vault import entries, files
from vault.curating import closing, exporting, listing
from vault.errors import UsageError
from vault.model import ENTRY_TYPES, OUTPUT_TYPES, Event
from vault.projects import registry

PAGE, LISTED_LENGTH = 100, 600
_FIELDS = ("id", "session", "project", "type", "source", "time", "state", "place")


def shown(event: Event, length: int | None, *, rendered: bool = False) -> dict[str, Any]:
    """Its data stays apart, so that no field of a file can pass for one of ours."""
    text = event.text[:length]
    fields = {name: getattr(event, name) for name in _FIELDS}
    html = rendering.markdown(text) if rendered and event.type not in OUTPUT_TYPES else None
    return fields | {"text": text, "clipped": len(text) < len(event.text), "data": event.data, "html": html}


def listed(index: Connection, events: list[Event]) -> list[dict[str, Any]]:
    titles = listing.titles(index, events)
    return [shown(event, LISTED_LENGTH) | {"session_title": titles[event.session]} for event in events]


def events(call: Call) -> object:
    return {"events": listed(call.index, _chosen(call))}


def export(call: Call) -> object:
    found, path = _chosen(call), uploads.scratch_file()
    suffix = "json" if call.text("format") == "json" else "md"
    if suffix == "json":
        files.write_atomically(path, json.dumps([event.as_json() for event in found], indent=2), durable=False)
    else:
        project = (call.projects or [registry.Project(registry.PERSONAL_ID)])[0]
        exporting.write_timeline(call.index, found[::-1], project, path)
    return Download(
        path, f"contextvault-{_entry_type(call, 'list') + 's' if call.text('list') else 'history'}.{suffix}"
    )


def _chosen(call: Call) -> list[Event]:
    wanted, query = call.filter(PAGE), call.text("q")
    if not call.text("list"):
        return listing.history(call.index, wanted, query)
    closed, inferred = call.flag("closed"), not call.flag("logged")
    return listing.entries(call.index, _entry_type(call, "list"), wanted, query, closed=closed, inferred=inferred)


def event(call: Call) -> object:
    if not isinstance(found := call.found(), Event):
        raise UsageError(f"{found.id} is a session, not an event.")
    return shown(found, None, rendered=True)


def log(call: Call) -> object:
    return entries.log_entry(call.project, folder_of(call.project), _entry_type(call, "type"), call.text("text"))


def close(call: Call) -> object:
    entry = closing.entry_named(call.index, call.found(), ("task", "problem"))
    return closing.close(entry, folder_of(registry.named(entry.project)), call.text("text"))


def replace(call: Call) -> object:
    entry = closing.entry_named(call.index, call.found(), (_entry_type(call, "type"),))
    return closing.replace(entry, folder_of(registry.named(entry.project)), call.text("text"))


def _entry_type(call: Call, name: str) -> str:
    if (typed := call.text(name)) not in ENTRY_TYPES:
        raise UsageError(f"`{name}` takes one of {', '.join(ENTRY_TYPES)}.")
    return typed


ENDPOINTS = [
    Endpoint("GET", "/app/events", events),
    Endpoint("GET", "/app/events/export", export, "job"),
    Endpoint("GET", "/app/event", event),
    Endpoint("POST", "/app/log", log),
    Endpoint("POST", "/app/close", close),
    Endpoint("POST", "/app/replace", replace),
]
