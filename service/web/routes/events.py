"""Searching and listing events, and logging and closing entries."""

import json

from service.operations import endings, entries
from service.web import event_json
from service.web.calls import Call, Download, endpoint
from vault import exporter, files
from vault.entries import lists
from vault.entries.typeahead import search_so_far
from vault.errors import UsageError
from vault.events import ENTRY_TYPES, Event
from vault.projects import registry
from vault.search.query import open_ended
from vault.search.retrieval import retrieve
from vault.search.spelling import near_spelling

PAGE = 100
HITS, EXCERPT_LENGTH = 25, 280


@endpoint("GET", "/app/search")
def hits(call: Call) -> object:
    query, wanted = call.required("q"), call.filter(HITS)
    if call.text("mode") == "retrieve":
        return {"hits": [event_json.hit(hit, 2 * EXCERPT_LENGTH) for hit in retrieve(call.index, query, wanted)]}
    found, meant = search_so_far(call.index, query, wanted)
    return {"hits": [event_json.hit(hit, EXCERPT_LENGTH) for hit in found], "meant": meant and meant._asdict()}


@endpoint("GET", "/app/spelling")
def spelling(call: Call) -> object:
    return near_spelling(call.index, call.required("q"), call.filter(HITS))


@endpoint("GET", "/app/events")
def events(call: Call) -> object:
    return {"events": event_json.listed(call.index, _chosen(call))}


@endpoint("GET", "/app/events/export", "job")
def export(call: Call) -> object:
    found, name = _chosen(call), f"contextvault-{call.text('list')}s" if call.text("list") else "contextvault-history"
    if call.text("format") == "json":
        download = Download(f"{name}.json")
        files.write_atomically(download.path, json.dumps([event.as_json() for event in found], indent=2), durable=False)
    else:
        download, project = Download(f"{name}.md"), (call.projects or [registry.Project(registry.PERSONAL_ID)])[0]
        exporter.write_timeline(call.index, found[::-1], project, download.path)
    return download


def _chosen(call: Call) -> list[Event]:
    wanted, query = call.filter(PAGE), open_ended(call.text("q"))
    if not call.text("list"):
        return lists.history(call.index, wanted, query)
    entry_type, closed, inferred = call.choice("list", ENTRY_TYPES), call.flag("closed"), not call.flag("logged")
    return lists.entries(call.index, entry_type, wanted, query, closed=closed, inferred=inferred)


@endpoint("GET", "/app/event")
def event(call: Call) -> object:
    if not isinstance(found := call.found(), Event):
        raise UsageError(f"{found.id} is a session, not an event.")
    return event_json.in_transcript(found, None)


@endpoint("POST", "/app/log")
def log(call: Call) -> object:
    return entries.log(call.user, call.project.id, call.choice("type", ENTRY_TYPES), call.text("text"))


@endpoint("POST", "/app/close")
def close(call: Call) -> object:
    entry = endings.find(call.user, call.required("id"), call.projects or [])
    return endings.close(call.user, [entry], call.text("text"))[0]


@endpoint("POST", "/app/replace")
def replace(call: Call) -> object:
    entry = endings.find(call.user, call.required("id"), call.projects or [], (call.choice("type", ENTRY_TYPES),))
    return endings.replace(call.user, entry, call.text("text"))
