"""The decisions, problems and tasks that nobody logged, but that the structure of a session proves.

Each has the id of the event that proves it, so it can be cited and closed like a logged one.
"""

from collections.abc import Callable, Iterator
from itertools import islice

from vault import command_events
from vault.events import REWOUND, Event
from vault.index.database import Index
from vault.index.filters import Filter
from vault.index.snapshot import healing
from vault.projects import registry
from vault.search.keyword import text_filter
from vault.search.query import phrase
from vault.store import links

ERROR_SIZE = 280  # bytes
MOST_RUNS_COMPARED = 200  # later runs of a program that are searched for one that passed


@healing
def proven_entries(index: Index, wanted: Filter, query: str, *, closed: bool) -> list[Event]:
    """Gives the entries of `wanted`'s one type, the newest first. `closed` adds those closed or replaced."""
    (entry_type,) = wanted.types
    if entry_type not in _PROOFS or wanted.projects == []:
        return []
    # A later plan or run may lie past the end of the dates asked for, so that end is applied last.
    proofs = _PROOFS[entry_type](index, Filter(wanted.projects, sources=wanted.sources, since=wanted.since))
    found = (
        entry
        for proof in proofs
        if (closed or not proof.state) and proof.time <= (wanted.until or proof.time)
        for entry in entries_in(proof)
    )
    if query.strip():
        matches = text_filter(query)
        found = (entry for entry in found if matches(entry.text))
    return list(islice(found, wanted.limit))


def entries_in(event: Event) -> list[Event]:
    """Gives what one event proves, whatever has happened since."""
    if event.shared_by:
        return []
    if event.type == "plan":
        return [_entry(event, "task", text, "the agent's plan") for text, _ in event.open_items]
    if event.type == "command" and command_events.has_failed(event):
        error = command_events.error_in(command_events.output_of(event), ERROR_SIZE)
        text = f"{command_events.as_code(command_events.command_of(event))} failed with exit {event.data['exit_code']}"
        return [_entry(event, "problem", f"{text}: {error}" if error else text, "a failed command")]
    if event.data.get("approved_plan"):
        return [_entry(event, "decision", event.text, "an approved plan")]
    # The reason that a user gives for refusing a tool is marked as an answer too, but no question was asked.
    if event.type == "user" and event.data.get("answer") and " → " in event.text:
        return [_entry(event, "decision", event.text, "an answer to the agent")]
    return []


def _entry(proof: Event, entry_type: str, text: str, basis: str) -> Event:
    author = "user" if entry_type == "decision" else proof.data.get("by", "agent")
    entry = Event(proof.id, entry_type, proof.time, text, {"inferred": True, "basis": basis, "by": author})
    entry.session, entry.project, entry.source, entry.state = proof.session, proof.project, proof.source, proof.state
    return entry


def _decisions(index: Index, wanted: Filter) -> Iterator[Event]:
    return _standing(index, index.newest_choices(wanted))


def _failures(index: Index, wanted: Filter) -> Iterator[Event]:
    """Of the failures of one program with the same operands, only the last counts."""
    seen = set()
    for event in _standing(index, index.newest_failures(wanted)):
        if event.type == "command" and command_events.has_failed(event):
            purpose = command_events.calls_in(command_events.command_of(event))[-1]
            if (event.project, purpose) not in seen and not _has_passed_since(index, event, purpose):
                yield event
            seen.add((event.project, purpose))


def _has_passed_since(index: Index, failure: Event, purpose: command_events.ProgramCall) -> bool:
    later = Filter([registry.named(failure.project)], types=["command"], since=failure.time)
    words = phrase(purpose.program.partition(" ")[0])
    keys = islice(index.newest(words if words.strip('"') else "", later), MOST_RUNS_COMPARED)
    return any(not run.shared_by and command_events.mends(run, purpose) for run in index.each_by_key(keys))


def _plans(index: Index, wanted: Filter) -> Iterator[Event]:
    """Gives the last plan of each session, unless one that took the work over has made its own."""
    planned: set[str] = set()
    origins: dict[str, list[links.Link]] = {}
    for plan in _standing(index, index.newest("", wanted._replace(types=["plan"]))):
        if plan.session in planned:
            continue
        yield plan
        if plan.project not in origins:
            origins[plan.project] = links.hand_offs(registry.named(plan.project))
        earlier = [plan.session]
        for session in earlier:
            planned.add(session)
            earlier += {link["from"] for link in origins[plan.project] if link["to"] == session} - planned


def _standing(index: Index, keys: Iterator[int]) -> Iterator[Event]:
    """Gives each event once, as a fork can repeat its parent's."""
    seen = set()
    for event in index.each_by_key(keys):
        if event.state != REWOUND and event.id not in seen and not event.shared_by:
            seen.add(event.id)
            yield event


_PROOFS: dict[str, Callable[[Index, Filter], Iterator[Event]]] = {
    "decision": _decisions,
    "problem": _failures,
    "task": _plans,
}
