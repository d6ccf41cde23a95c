"""The memory entries that apply for a caller, and those that they may add."""

from typing import Any

from service.operations.caller import NO_VAULT, PERSONAL_MEMORY, USER, Caller
from vault import ids
from vault.errors import CvError, UsageError
from vault.memory import entry_changes, store
from vault.memory.entry import PERSONAL_TYPES, REPLACED, Entry
from vault.projects import registry
from vault.projects.registry import Project
from vault.store import exclusions


def applying(
    caller: Caller, projects: list[Project], *, personal: bool = True, skipped: list[str] | None = None
) -> list[Entry]:
    """Gives the projects' entries and the personal preferences and style, as far as the caller may read them."""
    personal = personal and caller.may_read(PERSONAL_MEMORY)
    readable = [project for project in projects if caller.may_read(project.id)] or [Project(NO_VAULT)]
    entries = store.newest_copies(entry for project in readable for entry in store.applying(project, personal, skipped))
    if sources := {entry.project.id: entry.project for entry in entries if entry.event}:
        with caller.open_index([each for each in sources.values() if caller.may_read(each.id)]) as index:
            store.mark_superseded(index, entries)
    return entries


def why_not_in_force(caller: Caller, project: Project, accepted: Entry) -> str:
    """Says what keeps an accepted entry from applying in the project, if anything does."""
    entries, name = applying(caller, [project]), f"Entry [{ids.citation(accepted.id)}]"
    if not any(entry.id == accepted.id and entry.status == REPLACED for entry in entries):
        return ""
    if rival := next((entry for entry in entries if entry.is_open and accepted.id in entry.overrides), None):
        return f"{name} applies in other projects, but here “{rival.title}” overrides it. Reject that one first."
    return f"{name} rests on words that were superseded, so it stays replaced. Add it as a new entry."


def add(caller: Caller, named: str, type: str, text: str, *, personal: bool, **details: Any) -> Entry:
    """Adds an entry to a project or, if `personal`, for all of them. What an agent adds is only a suggestion."""
    if personal and type.strip().lower() not in PERSONAL_TYPES:
        raise UsageError(f"Only a preference or a style applies to every project, and this is of type {type}.")
    if caller.by != USER and exclusions.paused_since():
        raise CvError(f"Capture is paused, so the {type} was not saved.")
    if personal:
        caller.require_write(PERSONAL_MEMORY, PERSONAL_MEMORY)
    project = registry.personal() if personal else caller.project_to_write(named)
    return entry_changes.add(project, type, text, by=caller.by, **details)
