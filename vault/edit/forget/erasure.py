"""Making the changes that `forget_plan` has worked out."""

import os
import re
import shutil
from itertools import product

from vault import files, ids, paths
from vault.edit.forget.forget_plan import Change, Target, all_files, new_ids
from vault.edit.workspace import adopted_originals
from vault.memory import memory_file
from vault.projects.registry import PERSONAL_ID, Project, all_projects
from vault.store import exclusions, folders, links, session_file


def apply(target: Target, changes: list[Change]) -> None:
    """The caller holds the vaults' exclusive lock. Doing it again after a crash finishes the job."""
    forgotten = [line for change in changes for line in change.forgotten] + target.events
    if target.project:
        forgotten += [exclusions.stamp("project", id) for id in Project(target.project).all_ids]
    exclusions.add_forgotten(forgotten)  # first, so that nothing captures it again
    if renamed := new_ids(changes):
        _keep_endings(renamed, changes)
    for project in all_projects():
        for original, derived in product(adopted_originals(project), paths.DERIVED_FOLDERS):
            shutil.rmtree(os.path.join(original, derived), ignore_errors=True)  # ContextVault's tools make it again
    for change in changes:
        if os.path.exists(change.path):  # else it was a second way to a file that is done
            _write(change)
    if target.project and target.project != PERSONAL_ID:
        remove_vault(paths.vaults(target.project))
    if target.project or target.sessions:
        gone = exclusions.forgotten_ids() | set(target.sessions)
        for project in all_projects():
            links.drop_links(project, gone)
    if not target.mask:
        for project in all_projects():
            memory_file.empty_block(project)


def release_unmasked(masking: list[str]) -> None:
    """After a kill, let the events that were about to be masked count again. Their ids are already barred."""
    stored = set[str]()
    for path in all_files() if masking else ():
        stored |= session_file.event_ids_in(files.read_bytes(path))
    exclusions.add_forgotten([], but=[id for id in masking if id in stored and ids.masked_id(id) not in stored])


def _keep_endings(renamed: dict[str, str], changes: list[Change]) -> None:
    """A closed task stays closed under its new id. Files that name it are written before the file that holds it."""
    planned = {change.path: change for change in changes}
    for path in all_files():
        content = files.read_bytes(path)
        if path.endswith(".md") and (updated := _with_new_ids(content, renamed)) != content:
            folders.write_through_links(path, updated)
        if (change := planned.get(path)) and change.content:
            change.content = _with_new_ids(change.content, renamed)


def _with_new_ids(content: bytes, renamed: dict[str, str]) -> bytes:
    def with_new(match: re.Match[bytes]) -> bytes:
        named = re.findall(r'"([^"]+)"', match[2].decode(errors="replace"))
        added = [renamed[id] for id in named if id in renamed and renamed[id] not in named]
        return match[1] + match[2] + "".join(f',"{id}"' for id in added).encode()

    if b'"ends":[' not in content:
        return content
    return re.sub(rb'(\n<!-- context-event: [^\n]*?"ends":\[)([^\]\n]*)', with_new, content)


def _write(change: Change) -> None:
    if change.content is None:
        folders.remove_through_links(change.path)
        return
    folders.write_through_links(change.path, change.content)
    if change.new_name and change.new_name != os.path.basename(change.path):
        real = os.path.realpath(change.path)
        link = _free_path(change.path, change.new_name) if os.path.islink(change.path) else ""
        os.replace(real, renamed := _free_path(real, change.new_name))
        if link:
            os.symlink(renamed, link)
            files.remove(change.path)


def _free_path(beside: str, name: str) -> str:
    path = os.path.join(os.path.dirname(beside), name)
    return f"{path[:-3]}-{ids.random_id()}.md" if os.path.lexists(path) else path


def remove_vault(path: str) -> None:
    shutil.rmtree(os.path.realpath(path), ignore_errors=True)
    if os.path.islink(path):
        files.remove(path)
