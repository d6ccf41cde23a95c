"""Finding and writing the entries in a vault's `memory` folder, one file each."""

import os
from collections.abc import Iterable, Iterator

from vault import events, files, paths
from vault.errors import CvError, DamagedFileError, explain
from vault.index.database import Index
from vault.index.filters import Filter
from vault.index.queries import SHORTEST_PREFIX
from vault.memory.entry import REPLACED, Entry, id_from_name, parse, render
from vault.projects.registry import PERSONAL_ID, Project
from vault.store.sanitizer import clean_text

LARGEST_FILE = 1 << 20


def read(project: Project, skipped: list[str] | None = None) -> list[Entry]:
    """The newest first. `skipped` gains a notice for each file that could not be read."""
    entries = newest_copies(copies(project, skipped))
    for entry in entries:  # a file may have been written by hand
        entry.change_texts(clean_text)
    return entries


def applying(project: Project, personal: bool = True, skipped: list[str] | None = None) -> list[Entry]:
    """The project's entries and the user's personal preferences and style, of any status."""
    entries = read(project, skipped)
    if personal and project.id != PERSONAL_ID:
        shared = [entry for entry in read(Project(PERSONAL_ID), skipped) if entry.applies_everywhere]
        overridden = {id for entry in entries if entry.is_open for id in entry.overrides}
        for entry in shared:
            entry.status = REPLACED if entry.id in overridden else entry.status
        entries = newest_copies([*entries, *shared])
    return entries


def find(reference: str, projects: Iterable[Project]) -> Entry:
    """The entry of these projects that an id, or its start, names."""
    typed = reference.strip().strip("[]").lower()
    found = newest_copies(entry for project in projects for entry in read(project) if entry.id.startswith(typed))
    if not found or len(typed) < SHORTEST_PREFIX:
        raise CvError(f"No memory entry has the id '{reference}'. `cv memory list` shows ids.")
    if len(found) > 1:
        raise CvError(f"'{reference}' could be {', '.join(entry.id for entry in found[:5])}. Type more of the id.")
    return found[0]


def write(entry: Entry) -> None:
    entry.path = entry.path or free_path(entry.project, entry.id)
    files.write_atomically(entry.path, render(entry))


def free_path(project: Project, id: str) -> str:
    return next(path for path in files.numbered(project.file(paths.MEMORY, id), ".md") if not os.path.exists(path))


def is_entry_file(name: str) -> bool:
    """`name` is relative to its vault."""
    folder, base = os.path.split(name)
    return folder == paths.MEMORY and base.lower().endswith(".md") and not base.startswith(".")


def copies(project: Project, skipped: list[str] | None = None, *, folder: str = "") -> Iterator[Entry]:
    """Every file as it is. A restore may leave an older copy of an entry beside it, as `ID-2.md`."""
    folder = os.path.join(folder or project.path, paths.MEMORY)
    names = files.names_in(folder)
    present = set(names)
    for name in sorted((name for name in names if is_entry_file(f"{paths.MEMORY}/{name}")), key=lambda n: (len(n), n)):
        path = os.path.join(folder, name)
        try:
            entry = read_file(path, project)
        except (CvError, OSError) as error:
            if skipped is not None:
                skipped.append(f"Skipped: {explain(error)}")
            continue
        if f"{entry.id}.md" in present and name[:-3].rstrip("0123456789") != f"{entry.id}-" and name[:-3] != entry.id:
            entry.id = id_from_name(path)  # the user copied a file to start a new entry
        yield entry


def read_file(path: str, project: Project) -> Entry:
    if len(content := files.read_bytes(path, LARGEST_FILE + 1)) > LARGEST_FILE:
        raise DamagedFileError(path, "an entry takes at most 1 MB")
    return parse(content, path, project)


def newest_copies(entries: Iterable[Entry]) -> list[Entry]:
    newest: dict[str, Entry] = {}
    for entry in entries:
        if entry.id not in newest or entry.updated_at > newest[entry.id].updated_at:
            newest[entry.id] = entry
    return sorted(newest.values(), key=lambda entry: (entry.created_at, entry.id), reverse=True)


def mark_superseded(index: Index, entries: list[Entry]) -> None:
    """An entry that was distilled from a decision ends when that decision is superseded.

    Only the objects change, so an entry stands again if what superseded its source is forgotten.
    """
    if resting := [entry for entry in entries if entry.event and entry.is_open]:
        projects = list({entry.project.id: entry.project for entry in resting}.values())
        logged = index.events(Filter(projects, types=events.ENTRY_TYPES))
        superseded = {event.id for event in logged if event.state == events.REPLACED}
        for entry in resting:
            entry.status = REPLACED if entry.event in superseded else entry.status
