"""Uniting vaults and copies of sessions without losing or doubling anything.

The functions here expect the caller to hold the vaults folder's exclusive lock.
"""

import filecmp
import os
import re
import shutil
from collections.abc import Iterator
from functools import cache, partial
from typing import Literal

from vault import files, paths
from vault.errors import CvError
from vault.events import Session
from vault.memory.entry_merge import merge_folder
from vault.memory.memory_file import MEMORY_FILE, around_block
from vault.projects.registry import IDENTITY_KEYS, PROJECT_FILE, Project, all_projects
from vault.store import copies, exclusions, folders, links, session_file
from vault.store.copies import Standing

# As `Standing`, or "by time": the file that was changed last counts, so that two machines end with the same words.
Order = Standing | Literal["by time"]

_NOT_COPIED = (PROJECT_FILE, links.LINKS_FILE, MEMORY_FILE, *exclusions.LISTS)


def merge_vault(folder: str, project: Project, local: Order = "equal") -> int:
    """Add all that the vault in `folder` holds to the project's, and return how many files that changed.

    `folder` is used up: files are moved out of it where that saves a copy. Nothing in `project` is overwritten.
    `local` is how the project's sessions stand to those that arrive, as for `copies.unite`.
    """
    record = files.read_json(os.path.join(folder, PROJECT_FILE), {})
    added_links = links.read_links_file(os.path.join(folder, links.LINKS_FILE))
    name = "" if project.record else _free_name(str(record.get("name") or project.id))
    project.update(name, **{key: list(record.get(key, [])) for key in (*IDENTITY_KEYS, "adopted")})
    forgotten = exclusions.forgotten_ids()
    whereabouts = cache(partial(_sessions_outside, folder))  # which a merge of known sessions never needs
    changed = merge_folder(folder, project, by_time=local == "by time")
    for file in _files_in(folder):
        source, target = os.path.join(folder, file), project.file(file)
        if file in _NOT_COPIED or file.partition("/")[0] in paths.DERIVED_FOLDERS:
            continue
        if os.path.islink(source) and not os.path.realpath(source).startswith(os.path.realpath(folder) + os.sep):
            changed += _keep_link(source, file, project, str(record.get("name") or os.path.basename(folder)))
        elif os.path.islink(source):  # what it leads to is moved too
            continue
        elif paths.is_session_file(file):
            if not os.path.exists(target):  # the user may have renamed it, or moved it to another vault
                usual, (elsewhere, moved) = session_file.usual_name(source), whereabouts()
                in_usual_place = (elsewhere.get(f"{each}/{usual}") for each in paths.SESSION_FOLDERS)
                target = elsewhere.get(file) or next(filter(None, in_usual_place), "") or moved.get(usual, target)
            changed += merge_session(source, target, forgotten, local)
        else:
            changed += _keep_file(source, target)
    changed += links.add_links(project, [link for link in added_links if not {link["from"], link["to"]} & forgotten])
    return changed + add_memory(project, files.read_text(os.path.join(folder, MEMORY_FILE)))


def _sessions_outside(folder: str) -> tuple[dict[str, str], dict[str, str]]:
    """The paths of all other session files by their names in their vaults, and of renamed ones by their usual names."""
    vaults = (vault.path for vault in all_projects() if vault.path != folder)
    elsewhere = {path[len(vault) + 1 :]: path for vault in vaults for path in folders.session_paths(vault)}
    moved = session_file.moved_files().items()
    return elsewhere, {f"{id}.md": path for id, path in moved if not path.startswith(folder + os.sep)}


def merge_session(source: str, target: str, forgotten: set[str], standing: Order = "equal") -> bool:
    """Give the file `target` all of `source` that it lacks. Returns whether there was anything."""
    if not forgotten and not os.path.exists(target):
        return _keep_file(source, target)
    try:
        arriving = copies.read(source, main=not os.path.exists(target))
        local = [copies.read(target)] if os.path.exists(target) else []
    except CvError:
        return _keep_file(source, target)
    session = arriving.session
    if session.id in forgotten:
        return False
    if local and local[0].session.id != session.id:  # two of ContextVault's files can share a name
        beside = f"{target[:-3]}-{os.path.basename(session_file.relative_path(session))}"
        return merge_session(source, beside, forgotten, standing)
    if not local and forgotten.isdisjoint(event.id for event in arriving.events):
        return _keep_file(source, target)
    before = local[0].render() if local else b""
    is_newer = standing == "by time" and local and os.path.getmtime(source) > os.path.getmtime(target)
    in_order = [arriving, *local] if is_newer else [*local, arriving]
    united = copies.unite(in_order, forgotten, "equal" if standing == "by time" else standing)
    if standing == "by time":  # one of the two may have lost its details to a forget, and the other only the text
        for name in Session.DETAILS:
            setattr(united.session, name, next(filter(None, (getattr(each.session, name) for each in in_order)), ""))
    if united.render() == before or not (local or united.events):
        return False
    united.write(target)
    return True


def move_session(source: str, target: str) -> None:
    """As `merge_session`, and the file goes. One that is only linked into its vault stays where the link leads."""
    if os.path.islink(source) and not os.path.lexists(target):
        files.make_folder(os.path.dirname(target))
        os.symlink(os.path.realpath(source), target)
        files.remove(source)
    else:
        merge_session(os.path.realpath(source), target, set())
        folders.remove_through_links(source)


def add_memory(project: Project, text: str) -> bool:
    """Append the paragraphs of the user's own that `memory.md` lacks."""
    path = project.file(MEMORY_FILE)
    present = files.read_text(path)
    paragraphs = re.split(r"\n\s*\n", "".join(around_block(text.replace("\r\n", "\n"))))
    missing = [part.strip("\n") for part in paragraphs if part.strip() not in present.replace("\r\n", "\n")]
    if missing:
        folders.write_through_links(path, "\n\n".join([present.rstrip(), *missing]) + "\n" if present.strip() else text)
    return bool(missing)


def _keep_link(link: str, file: str, project: Project, name: str) -> bool:
    """What the user keeps elsewhere stays there. A folder of sessions is linked in as a subfolder with this name."""
    if file == paths.MEMORY:  # its entries have been moved
        return False
    if file == os.path.dirname(paths.CHATS):
        inside = (f"{file}/{each}" for each in sorted(files.names_in(link)))
        return sum(_keep_link(f"{link}/{os.path.basename(each)}", each, project, name) for each in inside) > 0
    wanted = project.file(file, name) if file in paths.SESSION_FOLDERS else project.file(file)
    for target in files.numbered(*os.path.splitext(wanted)):
        if not os.path.lexists(target):
            break
        if os.path.realpath(target) == os.path.realpath(link):
            return False
    files.make_folder(os.path.dirname(target))
    os.symlink(os.path.realpath(link), target)
    return True


def _keep_file(source: str, wanted: str) -> bool:
    """Move the file into place. If another is there, it goes beside that one."""
    for target in files.numbered(*os.path.splitext(wanted)):
        if not os.path.exists(target):
            break
        if filecmp.cmp(source, target, shallow=False):
            return False
    files.make_folder(os.path.dirname(target))
    shutil.move(source, target)  # a link may lead to another disk
    return True


def _free_name(name: str) -> str:
    taken = {project.name.casefold() for project in all_projects() if project.record}
    return next(candidate for candidate in files.numbered(name) if candidate.casefold() not in taken)


def _files_in(folder: str) -> Iterator[str]:
    """With the links to folders, which are not followed."""
    for parent, subfolders, names in os.walk(folder):
        prefix = parent[len(folder) :].lstrip(os.sep)
        names += [name for name in subfolders if os.path.islink(os.path.join(parent, name))]
        yield from (os.path.join(prefix, name) for name in sorted(names) if not name.endswith(files.TEMPORARY_SUFFIX))
