"""Listing, reading, recording and curating sessions."""

from service import forgetting
from service.web import uploads
from service.web.calls import Call, Download, Endpoint, folder_of
from service.web.routes.events import shown
from vault import files
from vault.curating import exporting, linking
from vault.curating.recording import Recorder
from vault.errors import UsageError
from vault.index import browsing, queries
from vault.model import ENTRY_TYPES, MESSAGE_TYPES, OUTPUT_TYPES, Event
from vault.projects import mending, registry
from vault.store import links

LISTED, PAGE = 100, 40
# Of each event on a page. The rest comes when the reader asks for it.
MESSAGE_LENGTH, OUTPUT_LENGTH = 8000, 4000


def sessions(call: Call) -> object:
    found, total = browsing.titled(call.index, call.filter(LISTED), call.text("q"))
    return {"sessions": found, "total": total}


def timeline(call: Call) -> object:
    found, total = browsing.titled(call.index, call.filter(LISTED), "")
    ids = {session.id for session in found}
    drawn = {
        (link["from"], link["to"], link["relationship"]): link
        for link in _links(call)
        if link["from"] in ids and link["to"] in ids
    }
    return {"sessions": found, "total": total, "links": list(drawn.values())}


def session(call: Call) -> object:
    """An event's id opens its session, and `at` is then its position."""
    found, opened = call.found(), call.session()
    own = [link for link in _links(call) if opened.id in (link["from"], link["to"])]
    related = [opened.parent, *(link[end] for link in own for end in ("from", "to"))]
    return {
        "session": opened,
        "at": browsing.position_of(call.index, opened, found) if isinstance(found, Event) else None,
        "page_size": PAGE,
        "prompts": browsing.prompts(call.index, opened),
        "children": queries.children(call.index, opened),
        "links": list({(link["from"], link["to"], link["relationship"]): link for link in own}.values()),
        "related": {each.id: each for each in browsing.with_ids(call.index, related)},
    }


def page(call: Call) -> object:
    events = queries.session_events(call.index, call.session(), call.number("page") * PAGE, PAGE)
    return [
        shown(event, OUTPUT_LENGTH if event.type in OUTPUT_TYPES else MESSAGE_LENGTH, rendered=True) for event in events
    ]


def _links(call: Call) -> list[links.Link]:
    return [link for project in call.projects or registry.all_projects() for link in links.read_links(project)]


def record(call: Call) -> object:
    """Adds one entry to a recording, or starts one with it."""
    if (kind := call.text("type")) not in (*MESSAGE_TYPES, *ENTRY_TYPES):
        raise UsageError(f"`type` takes one of {', '.join((*MESSAGE_TYPES, *ENTRY_TYPES))}.")
    title, source = call.text("title").strip(), call.text("source").strip()
    recorder = Recorder(call.project, folder_of(call.project), title=title, source=source)
    if call.text("id"):
        recorder.session = call.session()
        if recorder.session.kind != "recording":
            raise UsageError("Only a recording takes typed entries. Start a new one.")
    recorder.take(f"/{kind} {call.required('text')}")
    recorder.finish()
    return {"id": recorder.session.id, "saved": recorder.saved}


def link(call: Call) -> object:
    change = linking.unlink if call.flag("remove") else linking.link
    return change(call.session("from"), call.session("to"), call.text("relationship"))


def move(call: Call) -> object:
    return len(mending.move([call.session()], registry.named_or_registered(call.required("to"))))


def export(call: Call) -> object:
    if (format := call.text("format")) not in exporting.FILE_NAMES:
        raise UsageError(f"`format` takes one of {', '.join(exporting.FILE_NAMES)}.")
    chosen = [call.session()] if call.text("id") else []
    made, path = exporting.Export(call.index, call.filter(0), chosen), uploads.scratch_file()
    files.write_streamed(path, lambda file: made.write(format, file), durable=False)
    return Download(path, exporting.FILE_NAMES[format])


def forget(call: Call) -> object:
    return forgetting.forget(forgetting.target_of([call.found()]))


ENDPOINTS = [
    Endpoint("GET", "/app/sessions", sessions),
    Endpoint("GET", "/app/timeline", timeline),
    Endpoint("GET", "/app/session", session),
    Endpoint("GET", "/app/session/page", page),
    Endpoint("GET", "/app/export", export, "job"),
    Endpoint("POST", "/app/record", record),
    Endpoint("POST", "/app/link", link),
    Endpoint("POST", "/app/move", move, "job"),
    Endpoint("POST", "/app/forget", forget, "job"),
]
