"""Adding and changing entries. Each change is made to the file as it is now, under the vaults' lock."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from vault import files, ids, paths, times
from vault.errors import CvError, UsageError
from vault.events import Event
from vault.memory import store
from vault.memory.entry import ACCEPTED, PERSONAL_TYPES, REJECTED, REPLACED, SUGGESTED, Entry, check, confidence_of
from vault.projects.registry import PERSONAL_ID, Project
from vault.store import exclusions
from vault.store.sanitizer import clean_text, clean_title
from vault.text.quotes import as_in

LONGEST_TEXT = 10_000
MOST_NAMES = 100
EDITABLE = ("type", "title", "summary", "confidence", "entities", "tags")


def add(
    project: Project,
    type: str,
    summary: str,
    *,
    title: str = "",
    entities: Iterable[str] = (),
    tags: Iterable[str] = (),
    confidence: float | str = 1.0,
    by: str = "user",
    model: str = "",
    source: Event | None = None,
    evidence: str = "",
) -> Entry:
    """What anyone but the user adds is a suggestion. `evidence` is words of `source`: by default, all of them."""
    entry = Entry(ids.random_id(), type, summary, project)
    entry.by, entry.model, entry.status = by, model, ACCEPTED if by == "user" else SUGGESTED
    if source:
        entry.event, entry.session = source.id, source.session
        entry.evidence = as_in(source.text, evidence) if evidence else source.text.strip()
        if not entry.evidence:
            raise CvError(f"The quote is not in event {ids.citation(source.id)}. Copy it from `cv show`.")
        if len(entry.evidence) > LONGEST_TEXT:
            raise UsageError(f"Event {ids.citation(source.id)} is long. Quote the words that matter.")
    elif evidence:
        raise UsageError("A quote needs the id of the event that it comes from.")
    _set(entry, {"title": title, "confidence": confidence, "entities": entities, "tags": tags})
    if by == "user" and not source and (known := _same_as(entry)):
        details = {"title": title, "entities": entry.entities, "tags": entry.tags, "confidence": confidence}
        return edit(known, **{name: value for name, value in details.items() if value not in ("", [])})
    entry.created_at = entry.updated_at = times.now()
    with files.Lock(paths.vaults(), shared=True):  # `cv forget` and `cv projects merge` hold it exclusively
        if {entry.event, entry.session} & exclusions.forgotten_ids() or not os.path.isdir(project.path):
            raise CvError("The entry was not saved: its source has just been forgotten or merged away.")
        store.write(entry)
    return entry


def _same_as(entry: Entry) -> Entry | None:
    """A second copy would stay true when a conflict is settled against the first."""
    words = entry.summary.casefold().split()
    standing = (other for other in store.read(entry.project) if (other.type, other.status) == (entry.type, ACCEPTED))
    # One that rests on an event leaves briefs with that event, and the user's new word must not.
    return next((other for other in standing if not other.event and other.summary.casefold().split() == words), None)


def edit(entry: Entry, **fields: Any) -> Entry:
    """Set any of `EDITABLE`. Earlier verdicts on its conflicts were about other words, so new words drop them."""
    if unknown := fields.keys() - set(EDITABLE):
        raise UsageError(f"An entry has no '{min(unknown)}' to change. Choose from {', '.join(EDITABLE)}.")
    with _changing(entry) as current:
        before = current.summary
        if current.title == clean_title(before) and fields.get("title", current.title) == current.title:
            fields["title"] = ""  # it only repeated the summary, so it follows that
        _set(current, fields)
        if reworded := current.summary != before:
            current.contradicts, current.agrees = [], []
    for other in store.applying(entry.project) if reworded else ():
        if entry.id in other.contradicts + other.agrees:
            with _changing(other) as judged:
                judged.contradicts = [id for id in judged.contradicts if id != entry.id]
                judged.agrees = [id for id in judged.agrees if id != entry.id]
    return current


def accept(entry: Entry) -> Entry:
    return _with_status(entry, ACCEPTED)


def reject(entry: Entry) -> Entry:
    """Its file stays, so that it is not suggested again."""
    return _with_status(entry, REJECTED)


def move(entry: Entry, project: Project) -> Entry:
    """To the personal vault, so that it applies everywhere, or to one project."""
    if project.id == entry.project.id:
        return entry
    if project.id == PERSONAL_ID and entry.type not in PERSONAL_TYPES:
        raise UsageError(f"Only a preference or a style applies to every project, and this is of type {entry.type}.")
    with _changing(entry) as current:
        current.project, current.path = project, ""
    files.remove(entry.path)
    return current


def settle(kept: Entry, other: Entry, *, both: bool = False) -> Entry:
    """Accept `kept`, and end `other` or, with `both`, let the two stand together."""
    if kept.id == other.id:
        raise UsageError("Both ids name one entry. `cv memory conflicts` lists the pairs.")
    only_here = other.personal and not kept.personal and not both  # other projects keep the personal entry
    with _changing(kept) as current:
        current.status = ACCEPTED
        current.agrees = sorted({*current.agrees, other.id}) if both else current.agrees
        overrides = set(current.overrides)
        current.overrides = sorted(overrides | {other.id} if only_here else overrides - {other.id})
    if not only_here:
        _with_status(other, ACCEPTED if both else REPLACED)
    return current


def mark_conflict(entry: Entry, other: Entry) -> None:
    with _changing(entry) as current:
        current.contradicts = sorted({*current.contradicts, other.id})


def _with_status(entry: Entry, status: str) -> Entry:
    with _changing(entry) as current:
        current.status = status
    return current


@contextmanager
def _changing(entry: Entry) -> Iterator[Entry]:
    with files.Lock(paths.vaults(), shared=True), files.Lock(paths.MEMORY_LOCK()):
        try:
            current = store.read_file(entry.path, entry.project)
        except FileNotFoundError:
            raise CvError(f"Entry {ids.citation(entry.id)} is gone. `cv memory list` shows those left.") from None
        current.id = entry.id
        current.change_texts(clean_text)
        yield current
        current.updated_at = max(times.now(), _just_after(current.updated_at))  # the later copy of an entry wins
        store.write(current)


def _just_after(time: str) -> str:
    return times.iso(times.seconds(time) + 0.0015) if time else ""


def _set(entry: Entry, fields: dict[str, Any]) -> None:
    vars(entry).update(fields)
    entry.entities, entry.tags = list(entry.entities), list(entry.tags)
    if max(map(len, [entry.summary, entry.title, *entry.entities, *entry.tags])) > LONGEST_TEXT:
        raise UsageError(f"An entry takes at most {LONGEST_TEXT:,} characters. `cv distill` takes longer texts.")
    if len(entry.entities) + len(entry.tags) > MOST_NAMES:
        raise UsageError(f"An entry takes at most {MOST_NAMES} entities and tags.")
    entry.type, entry.summary = entry.type.strip().lower(), clean_text(entry.summary).strip()
    entry.title = clean_title(entry.title.strip() or entry.summary)
    entry.entities, entry.tags = _names(entry.entities), _names(entry.tags)
    try:
        entry.confidence = confidence_of(entry.confidence)
        check(entry)
    except ValueError as error:
        raise UsageError(f"Nothing was saved: {error}.") from None


def _names(typed: list[str]) -> list[str]:
    names: dict[str, str] = {}
    for name in (clean_title(name) for name in typed if name.strip(" \t\n#")):
        names.setdefault(name.casefold(), name)
    return list(names.values())
