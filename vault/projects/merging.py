"""Uniting vaults and copies of sessions without losing or doubling anything.

The functions here expect the caller to hold the vaults folder's exclusive lock.
"""

import os
import re
from collections.abc import Iterator

from vault import files, ids, paths
from vault.errors import CvError
from vault.forgetting import rewriting
from vault.memory.memory_file import MEMORY_FILE, around_block
from vault.memory.merging import merge_folder
from vault.model import Event
from vault.projects.registry import IDENTITY_KEYS, PROJECT_FILE, Project, all_projects
from vault.store import exclusions, links, session_file

_NOT_COPIED = (PROJECT_FILE, links.LINKS_FILE, MEMORY_FILE, exclusions.FORGOTTEN_FILE, exclusions.PAUSES_FILE)
_DERIVED_FOLDERS = ("exports/", "index/")


def merge_vault(folder: str, project: Project) -> int:
    """Add all that the vault in `folder` holds to the project's, and return how many files that changed.

    `folder` is used up: files are moved out of it where that saves a copy. Nothing in `project` is overwritten.
    """
    record = files.read_json(os.path.join(folder, PROJECT_FILE), {})
    added_links = links.read_links_file(os.path.join(folder, links.LINKS_FILE))
    name = "" if project.record else _free_name(str(record.get("name") or project.id))
    project.update(name, **{key: list(record.get(key, [])) for key in (*IDENTITY_KEYS, "adopted")})
    forgotten = exclusions.forgotten_ids()
    elsewhere = {
        file: vault.file(file)
        for vault in all_projects()
        if vault.path != folder
        for file in _files_in(vault.path)
        if paths.is_session_file(file)
    }
    changed = merge_folder(folder, project)
    for file in _files_in(folder):
        source, target = os.path.join(folder, file), project.file(file)
        if paths.is_session_file(file):
            # `cv move` may have taken the session to another vault.
            changed += merge_session(
                source, target if os.path.exists(target) else elsewhere.get(file, target), forgotten
            )
        elif file not in _NOT_COPIED and not file.startswith(_DERIVED_FOLDERS):
            changed += _keep_file(source, target)
    changed += links.add_links(project, [link for link in added_links if not {link["from"], link["to"]} & forgotten])
    return changed + add_memory(project, files.read_text(os.path.join(folder, MEMORY_FILE)))


def merge_session(source: str, target: str, forgotten: set[str]) -> bool:
    """Give the file `target` the events of `source` that it lacks. Returns whether there were any."""
    if not forgotten and not os.path.exists(target):
        return _keep_file(source, target)
    try:
        session, events = session_file.read(source)
        local, local_events = session_file.read(target) if os.path.exists(target) else (session, [])
    except CvError:
        return _keep_file(source, target)
    if session.id in forgotten:
        return False
    if local.id != session.id:  # two of ContextVault's files can share a name
        return merge_session(
            source, f"{target[:-3]}-{os.path.basename(session_file.relative_path(session))}", forgotten
        )
    kept = [event for event in events if event.id not in forgotten]
    if len(kept) == len(events) and not os.path.exists(target):
        return _keep_file(source, target)
    arriving = {event.id: event for event in kept}
    # What another machine masked takes the place of the event here, which has the same citation.
    current = [arriving.get(ids.surviving_id(e.id, forgotten), e) if e.id in forgotten else e for e in local_events]
    united = _unite(current, kept)
    if [event.id for event in united] == [event.id for event in local_events]:
        return False
    if local.title == rewriting.title_from(local_events or kept):
        local.title = rewriting.title_from(united)
    session_file.write(target, local, united)
    return True


def add_memory(project: Project, text: str) -> bool:
    """Append the paragraphs of the user's own that `memory.md` lacks."""
    path = project.file(MEMORY_FILE)
    present = files.read_text(path)
    paragraphs = re.split(r"\n\s*\n", "".join(around_block(text.replace("\r\n", "\n"))))
    missing = [part.strip("\n") for part in paragraphs if part.strip() not in present.replace("\r\n", "\n")]
    if missing:
        files.write_atomically(path, "\n\n".join([present.rstrip(), *missing]) + "\n" if present.strip() else text)
    return bool(missing)


def _unite(local: list[Event], other: list[Event]) -> list[Event]:
    """The local version of an event wins, as it may have been edited by hand."""
    by_id = {event.id: event for event in (*other, *local)}
    longer, shorter = (other, local) if len(other) > len(local) else (local, other)
    return [by_id[event_id] for event_id in dict.fromkeys(event.id for event in (*longer, *shorter))]


def _keep_file(source: str, target: str) -> bool:
    """Move the file into place. If another is there, it goes beside that one."""
    import filecmp

    stem, extension = os.path.splitext(target)
    copy = 1
    while os.path.exists(target):
        if filecmp.cmp(source, target, shallow=False):
            return False
        copy += 1
        target = f"{stem}-{copy}{extension}"
    files.make_folder(os.path.dirname(target))
    os.replace(source, target)
    return True


def _free_name(name: str) -> str:
    taken = {project.name.casefold() for project in all_projects() if project.record}
    candidates = (name, *(f"{name}-{number}" for number in range(2, len(taken) + 3)))
    return next(candidate for candidate in candidates if candidate.casefold() not in taken)


def _files_in(folder: str) -> Iterator[str]:
    for parent, _, names in os.walk(folder):
        prefix = parent[len(folder) :].lstrip(os.sep)
        yield from (os.path.join(prefix, name) for name in sorted(names) if not name.endswith(files.TEMPORARY_SUFFIX))
