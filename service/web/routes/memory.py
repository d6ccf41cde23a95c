"""Memory entries, their graph and their conflicts."""

from service.operations.memory import add, applying, why_not_in_force
from service.web import safe_html
from service.web.calls import Call, endpoint
from vault.errors import CvError
from vault.memory import entry_changes, memory_file, store
from vault.memory.conflicts import conflicts
from vault.memory.distiller import distill_text
from vault.memory.entry import TYPES, Entry
from vault.memory.relations import graph
from vault.projects import registry


@endpoint("GET", "/app/memory")
def memory(call: Call) -> object:
    notices: list[str] = []
    entries = applying(call.user, [call.project], skipped=notices)
    return {
        "entries": entries,
        "conflicts": conflicts(entries),
        "graph": graph(entries) if call.text("show") == "graph" else None,
        "notes": safe_html.markdown(memory_file.read_users_part(call.project)),
        "types": TYPES,
        "notices": notices,
    }


@endpoint("GET", "/app/memory/entry")
def cited(call: Call) -> object:
    """None where the citation is not of memory."""
    try:
        entry = store.find(call.required("id"), registry.all_projects())
    except CvError:
        return None
    return {"id": entry.id, "project": entry.project.id, "everywhere": entry.applies_everywhere}


@endpoint("POST", "/app/memory/save")
def save(call: Call) -> object:
    kind, summary, title = call.text("type"), call.text("summary"), call.text("title")
    entities, tags = call.text("entities").split(","), call.text("tags").split(",")
    if call.text("id"):
        return entry_changes.edit(_entry(call), type=kind, summary=summary, title=title, entities=entities, tags=tags)
    named = "" if (personal := call.flag("personal")) else call.project.id
    return add(call.user, named, kind, summary, personal=personal, title=title, entities=entities, tags=tags)


@endpoint("POST", "/app/memory/accept")
def accept(call: Call) -> object:
    return {"notice": why_not_in_force(call.user, call.project, entry_changes.accept(_entry(call)))}


@endpoint("POST", "/app/memory/reject")
def reject(call: Call) -> object:
    return entry_changes.reject(_entry(call))


@endpoint("POST", "/app/memory/settle")
def settle(call: Call) -> object:
    return entry_changes.settle(_entry(call), _entry(call, "other"), both=call.flag("both"))


@endpoint("POST", "/app/memory/extract", "cancellable")
def extract(call: Call) -> object:
    return distill_text(call.project, call.text("text"), progress=call.progress)


def _entry(call: Call, name: str = "id") -> Entry:
    return store.find(call.required(name), [call.project, registry.Project(registry.PERSONAL_ID)])
