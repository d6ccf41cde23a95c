"""`cv forget`: erasing from the vaults, and from every copy that the other parts keep."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from backup import forget_requests as backups
from backup.sync import peers
from service.operations import references
from service.operations.caller import Caller
from vault import exporter, files, machines, paths, runs
from vault.edit.forget import erasure, forget_plan, heard_forgets
from vault.edit.forget.forget_plan import Change, Target
from vault.errors import CvError
from vault.events import Event, Session
from vault.index import maintenance, storage
from vault.index.database import open_index
from vault.memory import generated_block, memory_file
from vault.projects.registry import PERSONAL_ID, PROJECT_FILE, Project, all_projects
from vault.sharing import pushed
from vault.store import exclusions
from vault.store.copies import VERSION_OF
from vault.store.forgotten_text import Mask
from vault.store.links import LINKS_FILE
from vault.store.sanitizer import BRIEF_END, BRIEF_START
from vault.store.unfinished import twin_ids

_EXPORTS = (*exporter.FILE_NAMES.values(), exporter.TIMELINE_FILE, "prepared-context.md", "context-index.json")
_BRIEF = re.compile(f"{re.escape(BRIEF_START)}.*?(?:{re.escape(BRIEF_END)}|\\Z)".encode(), re.DOTALL)
_WITHDRAWN = f"{BRIEF_START} was withdrawn by cv forget. {BRIEF_END}".encode()


class Forgotten(NamedTuple):
    changes: list[Change]
    notices: list[str]  # what the user should know about copies that cv cannot reach


def target_named(caller: Caller, ids: list[str], near: list[Project]) -> Target:
    """Each id may be a session's, an event's or a memory entry's, or one that was forgotten and has come back."""
    found, entries, again = [], [], _brought_back(ids)
    for id in (id for id in ids if id not in again):
        try:
            found.append(references.find(caller, id, near))
        except CvError as error:
            entries.append(references.memory_instead(caller, id, error).id)
    target = target_of(caller, found)
    target.events += [*entries, *again]
    target.sessions += again
    return target


def target_of(caller: Caller, named: list[Session | Event]) -> Target:
    """A client can erase only whole chats, which are what the extension captures."""
    for item in named:
        if caller.is_confined and not (isinstance(item, Session) and item.kind == "chat"):
            raise CvError(f"Only chats can be deleted here. Run `cv forget {item.id}` in a terminal.")
    sessions = forget_plan.with_sub_agents([item.id for item in named if isinstance(item, Session)])
    events = [item for item in named if isinstance(item, Event)]
    # Another copy's words for an event stand in that copy's file under the event's own id.
    originals = [str(event.data[VERSION_OF]) for event in events if VERSION_OF in event.data]
    return Target(sessions, [*(id for event in events for id in twin_ids(event)), *originals])


def _brought_back(ids: list[str]) -> list[str]:
    """Those of the ids that were forgotten, and that a copy of a file holds again. No look-up finds them."""
    if exclusions.forgotten_ids().isdisjoint(ids):
        return []
    with open_index() as index:
        return sorted({id for _, id in index.files_with_forgotten()}.intersection(ids))


def forget(target: Target, *, in_a_sync: bool = False) -> Forgotten:
    with backups.lock():
        with files.Lock(paths.vaults()):
            changes = forget_plan.plan(target)  # more may have been captured while the user was asked
            sessions = [change.session.id for change in changes if change.session and target.project]
            journal = {"sessions": target.sessions + sessions, "events": target.events, "project": target.project}
            journal["masking"] = list(forget_plan.new_ids(changes))
            files.write_json(paths.FORGET_JOURNAL(), journal | {"text": bool(target.mask)})
            # Also beforehand, so that a kill does not leave what was erased looking like a loss.
            backups.start_fresh_base(change.path for change in changes)
            left_behind = _left_behind(target, changes)
            erasure.apply(target, changes)
            _clear_copies(target.mask, in_a_sync=in_a_sync)
        if target.is_by_id:
            # A session's row has an event's words only as its title, and a new title gives the file a new name.
            headers = bool(target.sessions) or any(change.new_name for change in changes)
            maintenance.purge(_projects_of(changes), headers=headers)
        else:
            maintenance.erase()
        _finish(changes)
    notices = [backups.older_snapshots_notice(), "" if in_a_sync else _other_machines_notice(target)]
    gone = [*target.sessions, *sessions, *(event.id for change in changes for event in change.events)]
    return Forgotten(changes, [*filter(None, notices), *_out_of_reach(gone, target.mask, left_behind)])


def _out_of_reach(gone: list[str], mask: Mask | None, left_behind: list[str]) -> Iterator[str]:
    """Notices of where it may remain."""
    for project in [*all_projects(), Project("")]:
        if os.path.exists(project.file(".git")):
            yield f"{project.path} is kept in git, whose history may still hold it."
    for id in pushed.holding(gone):
        command = f"cv share --withdraw {id}"
        yield f"You shared it with your team. `{command}` takes it back, although git's history keeps it."
    for path in _holders(mask) if mask else ():
        yield f"{path} has it in its name."
    for project in all_projects():
        for path in forget_plan.links_not_followed(project):
            yield f"{path} links to a folder that cv does not read, and that was not searched."
    for path in left_behind:
        yield f"{path} was linked into the vault, and holds files that cv did not write. They stay."


def heed(news: set[str], projects: list[Project], arrived: heard_forgets.Arrived, notices: list[str]) -> int:
    """Erase from these vaults what another machine has forgotten, and return how many files that changed."""
    changed = set()
    if mask := heard_forgets.masked_texts(news, arrived):
        target = Target(mask=mask, within=projects)
        changed = {change.path for change in forget_plan.plan(target)}
        notices += forget(target, in_a_sync=True).notices if changed else []
    if not news:
        return len(changed)
    with backups.lock():
        with files.Lock(paths.vaults()):
            if changes := heard_forgets.plan(news, projects, arrived):
                files.write_json(paths.FORGET_JOURNAL(), {"sessions": [], "events": [], "project": "", "text": False})
                backups.start_fresh_base(change.path for change in changes)
                gone = [change.session.id for change in changes if change.session and change.session.id in news]
                erasure.apply(Target(gone), changes)
                _clear_copies(None, in_a_sync=True)
            for project in heard_forgets.forgotten_projects(news, projects):
                left = {os.path.basename(path) for path in forget_plan.files_of(project.path)}
                if project.id != PERSONAL_ID and left <= {PROJECT_FILE, LINKS_FILE}:
                    erasure.remove_vault(project.path)
            exclusions.add_forgotten(news)  # last, so that after a kill they are news again
        if changes:
            maintenance.erase()
            _finish(changes)
            notices += filter(None, [backups.older_snapshots_notice()])
    return len(changed | {change.path for change in changes})


def _other_machines_notice(target: Target) -> str:
    try:
        names = {machines.name_of(peer.machine) for peer in peers.all_peers().values()}
    except CvError:  # `cv status` says what is damaged
        return ""
    others = ", ".join(sorted(filter(None, names))) or "your other machines"  # the backup has no name
    notice = f"It is erased on {others} at the next `cv sync`."
    if target.mask:
        notice += " The text itself does not travel, so repeat this on a machine that had it only in work of its own."
    return notice if names else ""


def finish_interrupted() -> list[str]:
    """Complete a forget that was killed. A text is never written down, so the user must give that again."""
    with backups.lock():  # or the journal could belong to a forget that is still at work
        if not (journal := files.read_json(paths.FORGET_JOURNAL(), {})):
            return []
        with files.Lock(paths.vaults()):
            erasure.release_unmasked(journal.get("masking", []))
            target = Target(journal["sessions"], journal["events"])
            changes = forget_plan.plan(target)
            erasure.apply(target, changes)
            whole = replace(target, project=journal["project"])
            # Sessions captured since were not among those that the user agreed to lose.
            if whole.project and not any(change.session for change in forget_plan.plan(whole)):
                erasure.apply(whole, rest := forget_plan.plan(whole))
                changes += rest
            _clear_copies(None)
        if journal["text"] or journal["project"] or not (target.sessions or target.events):
            maintenance.erase()
        else:
            maintenance.purge(None, headers=True)
        _finish(changes)
    if journal["text"]:
        return ["`cv forget --text` was interrupted, and some of the text may remain. Run it again."]
    return ["Finished a `cv forget` that was interrupted."]


def _projects_of(changes: list[Change]) -> list[Project]:
    return [each for each in all_projects() if any(change.path.startswith(each.path + os.sep) for change in changes)]


def _finish(changes: list[Change]) -> None:
    backups.start_fresh_base(change.path for change in changes)
    files.remove(paths.FORGET_JOURNAL())
    with_blocks = list(filter(memory_file.has_block, all_projects()))
    # An index that was erased is built again now, so that no look-up has to wait for that.
    with open_index(with_blocks if storage.current() else None) as index:
        for project in with_blocks:
            generated_block.update(index, project)


def _clear_copies(mask: Mask | None, *, in_a_sync: bool = False) -> None:
    """A sync still needs what it has brought, and removes that itself."""
    derived = [project.file(name) for project in all_projects() for name in paths.DERIVED_FOLDERS]
    derived += [path for path in paths.marked(paths.DELETED) if not (in_a_sync and path == paths.SYNC_SCRATCH())]
    derived += filter(files.is_abandoned, _temporary_files())
    for path in derived:
        if os.path.isdir(path) and os.path.islink(path):  # the user may keep other things there
            for name in _EXPORTS:
                files.remove(os.path.join(path, name))
        elif os.path.isdir(path):
            shutil.rmtree(path, ignore_errors=True)
        else:
            files.remove(path)
    for folder in paths.marked(paths.EMPTIED):
        for path in _files_under(folder):
            os.truncate(path, 0)
    for run in runs.all_runs():
        for path in filter(os.path.isfile, [*_files_under(run.path), *run.temporary_files]):
            if path != run.file(runs.RECORD):
                _edit_in_place(path, mask)
    for folder in paths.marked(paths.MASKED):
        if folder.startswith(paths.data()) or files.is_private_folder(folder):
            for path in filter(os.path.isfile, _files_under(folder)):
                _edit_in_place(path, mask)


def _left_behind(target: Target, changes: list[Change]) -> list[str]:
    """The folders outside a forgotten vault in which something stays."""
    if not target.project:
        return []
    staying = set(forget_plan.files_of(vault := paths.vaults(target.project))) - {change.path for change in changes}
    outside = {os.path.dirname(os.path.realpath(path)) for path in staying}
    return sorted(folder for folder in outside if not f"{folder}/".startswith(os.path.realpath(vault) + "/"))


def _edit_in_place(path: str, mask: Mask | None) -> None:
    """Others may have the file open, and a spooled command's id comes from its time."""
    with suppress(FileNotFoundError), open(path, "r+b") as file:
        status, content = os.fstat(file.fileno()), file.read()
        edited = mask.content(content) if mask else _BRIEF.sub(_WITHDRAWN, content)
        if edited != content:
            file.seek(0)
            file.write(edited)
            file.truncate()
            os.utime(file.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))


def _holders(mask: Mask) -> Iterator[str]:
    for project in all_projects():
        if mask.text(project.id) != project.id:
            yield project.path
        for path in forget_plan.files_of(project.path):
            name = path[len(project.path) + 1 :]
            name = name.partition("/")[2].rpartition("/")[0] if paths.is_session_file(name) else os.path.basename(name)
            if mask.text(name) != name:
                yield path


def _temporary_files() -> Iterator[str]:
    yield from forget_plan.all_files(temporary=True)
    vaults = {project.path for project in all_projects()}
    for parent, folders, names in os.walk(paths.data()):
        folders[:] = [name for name in folders if f"{parent}/{name}" not in vaults]
        yield from (f"{parent}/{name}" for name in names if name.endswith(files.TEMPORARY_SUFFIX))


def _files_under(folder: str) -> list[str]:
    return [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]
