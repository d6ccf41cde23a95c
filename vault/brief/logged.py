"""Quoting the decisions, problems, tasks and notes that were logged on purpose."""

from __future__ import annotations

from vault import ids, times
from vault.brief import prose, sections, work
from vault.brief.page import Line, Quote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.brief.page import Page
    from vault.model import Event

ENTRY_SIZE = 600  # bytes
_SECTIONS = {"decision": sections.DECISIONS, "problem": sections.THREADS, "task": sections.THREADS}


def quote_entries(entries: list[Event], since: str) -> dict[Quote, Event]:
    """`entries` are in force, oldest first. Notes count only from `since`, when the work began."""
    quotes = {}
    newer = dict.fromkeys((*_SECTIONS, "note"), 0)
    for order, entry in reversed(list(enumerate(entries))):
        if entry.type != "note" or entry.time >= since:
            line = Line(section_of(entry), order - len(entries) - 100, ids.citation(entry.id), label(entry))
            score = (1.5 if entry.data.get("by") == "agent" else 2.5) + 3 * 0.9 ** newer[entry.type]
            quotes[Quote(line, entry_text(entry), score)] = entry
            newer[entry.type] += 1
    return quotes


def count_left_out(page: Page, quotes: dict[Quote, Event]) -> list[Quote]:
    """A line for each type of entry that did not all fit."""
    counts = []
    for order, (entry_type, section) in enumerate(_SECTIONS.items()):
        if missing := [entry for quote, entry in quotes.items() if entry.type == entry_type and quote not in page]:
            line = Line(section, order - 50, ids.citation(missing[0].id), "")
            counts.append(Quote(line, f"{len(missing):,} more logged: see `cv {entry_type}s`.", 1))
    return counts


def section_of(entry: Event) -> str:
    return _SECTIONS.get(entry.type, sections.FACTS)


def label(entry: Event) -> str:
    author = " by an agent" if entry.data.get("by") == "agent" else ""
    return f"{entry.type.capitalize()} logged{author} {times.local(entry.time)[:10]}:"


def entry_text(entry: Event) -> str:
    text = prose.clip(entry.text, ENTRY_SIZE)
    if command := entry.data.get("command"):
        status = f", exit {entry.data['exit_code']}" if entry.data.get("exit_code") else ""
        text += f" (after {work.as_code(str(command))}{status})"
    return text
