"""Taking in entries from another vault, an export or a backup, without those that were forgotten."""

import os
from collections.abc import Iterable, Set

from vault import files, ids, paths
from vault.memory import store
from vault.memory.entry import ACCEPTED, SUGGESTED, Entry, render
from vault.projects.registry import PERSONAL_ID, Project, all_projects
from vault.store import exclusions
from vault.store.sanitizer import clean_text


def surviving(entry: Entry, forgotten: Set[str]) -> Entry | None:
    """An entry made from a forgotten event goes with it. One in the user's own words loses only its evidence."""
    masked_at = exclusions.stamps(forgotten).get(f"entry:{entry.id}", "")
    if entry.id in forgotten or entry.updated_at < masked_at:
        return None
    if entry.event in forgotten or entry.session in forgotten:
        if entry.by != "user":
            return None
        entry.evidence = entry.event = entry.session = ""
    return entry


def _news(arriving: list[Entry], project: Project | None) -> list[Entry]:
    """Those that were not forgotten, and of which the project and the personal vault have no copy as recent."""
    present = _newest(filter(None, (project, Project(PERSONAL_ID)))) if arriving else {}
    forgotten = exclusions.forgotten_ids()
    fresh = [entry for entry in arriving if entry.id not in present or entry.updated_at > present[entry.id].updated_at]
    return [entry for entry in fresh if surviving(entry, forgotten)]


def count_new(arriving: list[Entry], project: Project | None) -> int:
    """What `add_imported` would return."""
    return sum(len(_news(entries, home)) for home, entries in _by_home(arriving, project or Project(PERSONAL_ID)))


def add_imported(arriving: list[Entry], project: Project) -> int:
    """Returns how many were new. A later copy goes beside the file that is here, which may hold edits by hand."""
    with files.Lock(paths.vaults()):
        added = [(entry, home) for home, entries in _by_home(arriving, project) for entry in _news(entries, home)]
        for entry, home in added:
            entry.change_texts(clean_text)
            _copy(entry, home)
    return len(added)


def merge_moved(folder: str, project: Project) -> int:
    """Of a backup of the project's vault in `folder`, take the entries that have since gone to another vault there."""
    homes = _by_home(list(store.copies(project, folder=folder)), project)
    return sum(_merge(entries, home) for home, entries in homes if home.id != project.id)


def _by_home(arriving: list[Entry], project: Project) -> list[tuple[Project, list[Entry]]]:
    """An entry that was made personal, or that followed its session, stays where it is now."""
    vaults = [*all_projects(), project] if arriving else []  # the last that holds an entry counts
    homes = {
        entry.id: vault.id
        for vault in vaults
        for entry in store.copies(vault)
        if entry.session or vault.id in (project.id, PERSONAL_ID)
    }
    grouped: dict[str, list[Entry]] = {}
    for entry in arriving:
        grouped.setdefault(homes.get(entry.id, project.id), []).append(entry)
    return [(Project(id), entries) for id, entries in grouped.items()]


def merge_folder(folder: str, project: Project, *, by_time: bool = False) -> int:
    """Move in the entries of the vault in `folder`, and return how many were new. The caller holds the vaults' lock.

    With `by_time`, of two copies that were edited by hand the later one counts, and not the one that is here.
    """
    arriving = list(store.copies(project, folder=folder))
    here = _newest([project]) if arriving and by_time else {}
    later = [entry for entry in store.newest_copies(arriving) if _is_later_edit(entry, here.get(entry.id))]
    arriving = [entry for entry in arriving if entry not in later]
    for entry in later:  # it takes the place of the copy here, which then counts as the one that arrived
        files.write_atomically((twin := here[entry.id]).path, render(entry))
        twin.path = entry.path
        arriving.append(twin)
    return _merge(arriving, project) + len(later)


def _is_later_edit(entry: Entry, twin: Entry | None) -> bool:
    if not twin or entry.updated_at != twin.updated_at or render(entry) == render(twin):
        return False
    return os.path.getmtime(entry.path) > os.path.getmtime(twin.path)


def _merge(arriving: list[Entry], project: Project) -> int:
    added = _news(arriving, project)
    for entry in added:
        _copy(entry, project)
    # An edit by hand leaves no time, so where two copies differ the user chooses.
    here = _newest([project]) if arriving else {}
    for entry in arriving:
        twin = here.get(entry.id)
        if twin and twin.updated_at == entry.updated_at and twin.statement != entry.statement:
            entry.id, entry.status = ids.stable_id(entry.id, "twin"), SUGGESTED if entry.is_open else entry.status
            if entry.id not in here and surviving(entry, exclusions.forgotten_ids()):
                _copy(entry, project)
                added.append(entry)
        files.remove(entry.path)
    return len(added)


def follow_session(session_id: str, source: Project, target: Project) -> None:
    """Move the entries that were made from this session. The caller holds the vaults' lock."""
    for entry in list(store.copies(source)):
        if entry.session == session_id and not (entry.applies_everywhere and entry.status == ACCEPTED):
            _copy(entry, target)
            files.remove(entry.path)


def _copy(entry: Entry, project: Project) -> None:
    files.write_atomically(store.free_path(project, entry.id), render(entry))


def _newest(vaults: Iterable[Project]) -> dict[str, Entry]:
    return {entry.id: entry for entry in store.newest_copies(copy for vault in vaults for copy in store.copies(vault))}
