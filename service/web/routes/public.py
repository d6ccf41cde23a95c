"""The JSON API for other local tools (docs/reference/api.md). Each call sees only what its client was granted."""

from service.operations import briefs, grants
from service.operations.catchup import catch_up
from service.operations.grants import READ, WRITE, Client
from service.web.calls import Call, endpoint
from vault.errors import CvError, UsageError
from vault.memory.distiller import distill_text
from vault.search.keyword import search
from vault.search.retrieval import retrieve

HITS, MOST_HITS = 20, 200
_MODES = {"search": search, "retrieve": retrieve}


@endpoint("GET", "/api/v1/context")
def context(call: Call) -> object:
    call.takes_only("project", "query", "budget", "target")
    catch_up()
    return briefs.make(
        _client(call),
        call.required("project"),
        query=call.text("query").strip(),
        budget=call.number("budget") or None,
        target=call.text("target", "generic"),
    ).brief


@endpoint("GET", "/api/v1/search")
def hits(call: Call) -> object:
    call.takes_only("query", "project", "mode", "type", "source", "since", "until", "limit")
    name = call.text("project")
    projects = [grants.require(_client(call), name, READ)] if name else grants.readable(_client(call))
    if not projects:
        raise grants.NotGrantedError(None, READ)
    find = _MODES[call.choice("mode", _MODES, "search")]
    wanted = call.filter(HITS, within=projects)
    if not 0 < (wanted.limit or 0) <= MOST_HITS:
        raise UsageError(f"`limit` takes a number from 1 to {MOST_HITS}.")
    catch_up()
    with _client(call).open_index(projects) as index:
        return find(index, call.required("query"), wanted)


@endpoint("POST", "/api/v1/extract", "job")
def extract(call: Call) -> object:
    """What is already in memory stays untold: a right to write is none to read."""
    call.takes_only("project", "text", "title")
    client = _client(call)
    project = grants.require(client, call.required("project"), WRITE)
    title = f"From {client.id}: {call.text('title', 'pasted text')}"
    found = distill_text(project, call.required("text"), title=title, hosted=False)
    told = ("id", "type", "title", "summary", "status", "confidence", "entities", "tags", "evidence", "event")
    entries = [{name: getattr(entry, name) for name in told} for entry in found.entries]
    return {"entries": entries, "written_by": found.written_by}


@endpoint("GET", "/api/v1/grants")
def own_grants(call: Call) -> object:
    return [_told(grant) for grant in grants.listed() if grant.is_for(_client(call))]


@endpoint("POST", "/api/v1/grants")
def request(call: Call) -> object:
    call.takes_only("project", "access", "reason")
    wanted = READ if call.choice("access", (READ, WRITE), READ) == READ else WRITE
    return _told(grants.request(_client(call), call.required("project"), wanted, call.text("reason")))


def _told(grant: grants.Grant) -> dict[str, str]:
    return {name: getattr(grant, name) for name in ("id", "state", "access", "expires")} | {"project": grant.asked_for}


def _client(call: Call) -> Client:
    if not call.client:
        raise CvError("This takes a client's token.")
    return call.client
