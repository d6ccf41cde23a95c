"""Taking in entries from another vault, an export or a backup."""

from collections.abc import Iterable, Iterator

from vault import files, paths
from vault.forgetting.memory_entries import surviving
from vault.memory import store
from vault.memory.entry import ACCEPTED, Entry
from vault.projects.registry import PERSONAL_ID, Project
from vault.store import exclusions
from vault.store.cleaning import clean_text


def news(arriving: list[Entry], project: Project | None) -> list[Entry]:
    """Those that were not forgotten, and of which the project and the personal vault have no copy as recent."""
    vaults = filter(None, (project, Project(PERSONAL_ID))) if arriving else ()
    present = {entry.id: entry.updated_at for entry in sorted(_copies(vaults), key=lambda entry: entry.updated_at)}
    forgotten = exclusions.forgotten_ids()
    fresh = [entry for entry in arriving if entry.id not in present or entry.updated_at > present[entry.id]]
    return [entry for entry in fresh if surviving(entry, forgotten)]


def add_imported(arriving: list[Entry], project: Project) -> int:
    """Returns how many were new. A later copy goes beside the file that is here, which may hold edits by hand."""
    with files.Lock(paths.vaults()):
        added = news(arriving, project)
        for entry in added:
            entry.change_texts(clean_text)
            entry.project, entry.path = project, store.free_path(project, entry.id)
            store.write(entry)
    return len(added)


def follow_sessions(session_ids: set[str], source: Project, target: Project) -> None:
    """Move the entries that were made from these sessions. The caller holds the vaults' lock."""
    for entry in list(store.copies(source)):
        if entry.session in session_ids and not (entry.applies_everywhere and entry.status == ACCEPTED):
            old_path, entry.project, entry.path = entry.path, target, store.free_path(target, entry.id)
            store.write(entry)
            files.remove(old_path)


def _copies(vaults: Iterable[Project]) -> Iterator[Entry]:
    return (entry for vault in vaults for entry in store.copies(vault))
