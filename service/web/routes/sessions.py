"""Listing, reading, recording and curating sessions."""

from service.operations import forgetting, transfers
from service.web import event_json
from service.web.calls import Call, Download, endpoint
from vault import exporter, files
from vault.edit import project_changes, user_links
from vault.errors import UsageError
from vault.events import ENTRY_TYPES, MESSAGE_TYPES, OUTPUT_TYPES, Event, Session
from vault.projects import registry
from vault.recorder import Recorder
from vault.search.hits import find
from vault.store import links

LISTED, PAGE = 100, 20
# Of each event on a page. The rest comes when the reader asks for it.
MESSAGE_LENGTH, OUTPUT_LENGTH = 8000, 4000


@endpoint("GET", "/app/sessions")
def sessions(call: Call) -> object:
    found, total = call.index.titled(call.filter(LISTED), call.text("q"), call.text("branch"))
    return {"sessions": found, "total": total}


@endpoint("GET", "/app/timeline")
def timeline(call: Call) -> object:
    found, total = call.index.titled(call.filter(LISTED), "")
    ids = {session.id for session in found}
    drawn = [link for link in _links(call) if link["from"] in ids or link["to"] in ids]
    unlisted = call.index.sessions_called({link[end] for link in drawn for end in ("from", "to")} - ids)
    return {"sessions": found, "total": total, "links": drawn, "unlisted": unlisted}


@endpoint("GET", "/app/session")
def session(call: Call) -> object:
    """An event's id opens its session, and `at` is then its position."""
    found, opened = call.found(), call.session()
    own = [link for link in _links(call) if opened.id in (link["from"], link["to"])]
    related = [opened.parent, *(link[end] for link in own for end in ("from", "to"))]
    return {
        "session": opened,
        "at": call.index.position_of(opened, found) if isinstance(found, Event) else None,
        "page_size": PAGE,
        "prompts": call.index.prompts(opened),
        "children": call.index.children(opened),
        "links": own,
        "related": {each.id: each for each in call.index.sessions_called(related)},
    }


@endpoint("GET", "/app/session/page")
def page(call: Call) -> object:
    events = call.index.session_events(call.session(), call.number("page") * PAGE, PAGE)
    lengths = dict.fromkeys(OUTPUT_TYPES, OUTPUT_LENGTH)
    return [event_json.in_transcript(event, lengths.get(event.type, MESSAGE_LENGTH)) for event in events]


@endpoint("GET", "/app/session/find")
def matches(call: Call) -> object:
    return find(call.index, call.session(), call.required("q"))


def _links(call: Call) -> list[links.Link]:
    """Each once, even if several vaults hold it."""
    found = (link for project in call.projects or registry.all_projects() for link in links.read_links(project))
    return list({(link["from"], link["to"], link["relationship"]): link for link in found}.values())


@endpoint("POST", "/app/record")
def record(call: Call) -> object:
    """Adds one entry to a recording, or starts one with it."""
    kind = call.choice("type", (*MESSAGE_TYPES, *ENTRY_TYPES))
    title, source = call.text("title").strip(), call.text("source").strip()
    recorder = Recorder(call.project, call.user.folder_for(call.project), title=title, source=source)
    if call.text("id"):
        recorder.session = call.session()
        if recorder.session.kind != "recording":
            raise UsageError("Only a recording takes typed entries. Start a new one.")
    recorder.take(f"/{kind} {call.required('text')}")
    recorder.finish()
    return {"id": recorder.session.id, "saved": recorder.saved}


@endpoint("POST", "/app/link")
def link(call: Call) -> object:
    change = user_links.unlink if call.flag("remove") else user_links.link
    return change(call.session("from"), call.session("to"), call.text("relationship"))


@endpoint("POST", "/app/move", "job")
def move(call: Call) -> object:
    return len(project_changes.move([call.session()], registry.named_or_registered(call.required("to"))))


@endpoint("GET", "/app/export", "job")
def export(call: Call) -> object:
    format = call.choice("format", exporter.FILE_NAMES)
    made = transfers.export(call.user, call.index, call.filter(0), _named(call))
    download = Download(exporter.FILE_NAMES[format])
    files.write_streamed(download.path, lambda file: made.write(format, file), durable=False)
    return download


def _named(call: Call) -> list[Session] | None:
    """Gives the session with the id, or those of a narrowed list. None stands for whole projects."""
    if call.text("id"):
        return [call.session()]
    if not (call.text("q").strip() or call.text("branch") or call.filter(0).is_narrowed):
        return None
    return call.index.titled(call.filter(0), call.text("q"), call.text("branch"))[0]


@endpoint("POST", "/app/forget", "job")
def forget(call: Call) -> object:
    target = forgetting.target_of(call.user, [call.found()])
    call.close()  # an open snapshot would keep the erased pages in the index
    return forgetting.forget(target).notices
