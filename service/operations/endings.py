"""Closing a task, problem or rule, and replacing an entry. Either is a new event that names the old one.

That takes the right to write, and an agent can end only what an agent logged.
"""

from service.operations import references
from service.operations.caller import Caller
from service.operations.entries import signature
from vault import ids
from vault.entries import logbook
from vault.entries.proven import entries_in
from vault.errors import CvError
from vault.events import LIST_COMMANDS, Event
from vault.projects import registry

CLOSABLE = ("task", "problem", "rule")


def find(caller: Caller, reference: str, near: list[registry.Project], types: tuple[str, ...] = CLOSABLE) -> Event:
    """Gives the logged or proven entry that an id stands for, which must be of one of the types."""
    found = references.find(caller, reference, near)
    what = f"{found.id} is a session"
    if isinstance(found, Event):
        if found.type in types:
            return found
        if (proven := entries_in(found)) and proven[0].type in types:
            proven[0].text = "; ".join(entry.text for entry in proven)  # the items of a plan share its id
            return proven[0]
        what = f"[{ids.citation(found.id)}] is an event of type {found.type}"
    lists = " or ".join(f"`{LIST_COMMANDS[name]}`" for name in types)
    raise CvError(f"{what}, not a {' or '.join(types)}. Take the id from {lists}.")


def close(caller: Caller, entries: list[Event], note: str) -> list[Event | None]:
    """Returns each one's ending, or None where it had ended already. If one is refused, none is closed.

    If all had ended, the note is logged by itself, so that it is not lost.
    """
    for entry in entries:
        _require_right_to_end(caller, entry)
    note, closed = note.strip(), list[Event | None]()
    for entry in entries:
        # The ending does not quote the entry, which may be forgotten later.
        text = note or f"Closed {entry.type} [{ids.citation(entry.id)}]."
        closed.append(None if entry.state else _log_beside(caller, entry, "done", text, ends=[entry.id]))
    if entries and note and not any(closed):
        cited = " ".join(f"[{ids.citation(entry.id)}]" for entry in entries)
        _log_beside(caller, entries[0], "note", f"On {cited}: {note}")
    return closed


def replace(caller: Caller, entry: Event, text: str) -> Event:
    _require_right_to_end(caller, entry)
    if entry.state:
        raise CvError(
            f"The {entry.type} [{ids.citation(entry.id)}] is already {entry.state}. "
            "Name the current one, or leave out --replaces."
        )
    return _log_beside(caller, entry, entry.type, text, ends=[entry.id])


def _require_right_to_end(caller: Caller, entry: Event) -> None:
    """Nobody logged a proven entry, so no agent may end one."""
    caller.require_write(registry.named(entry.project).id, entry.project)
    if caller.by == "agent" and (entry.data.get("by") != "agent" or entry.data.get("inferred")):
        whose = "was not logged by an agent" if entry.data.get("inferred") else "is the user's"
        raise CvError(
            f"The {entry.type} [{ids.citation(entry.id)}] {whose}, and an agent cannot close or replace it. "
            "Ask the user to do it, in a terminal of their own."
        )


def _log_beside(caller: Caller, entry: Event, event_type: str, text: str, **data: object) -> Event:
    """Logs in the entry's own project."""
    project = registry.named(entry.project)
    return logbook.log_entry(project, caller.folder_for(project), event_type, text, **signature(caller), **data)
