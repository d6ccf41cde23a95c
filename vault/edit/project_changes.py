"""Putting projects right: renaming, merging, and moving sessions between them."""

import os
import shutil

from vault import files, ids, paths
from vault.edit import vault_merge
from vault.entries import logbook
from vault.errors import CvError, UsageError
from vault.events import DONE, ENTRY_TYPES, REPLACED, Event, Session
from vault.index.database import Index, open_index
from vault.index.filters import Filter
from vault.memory.entry_merge import follow_session
from vault.projects import checkout, registry
from vault.projects.registry import PERSONAL_ID, Project
from vault.store import links

LONGEST_NAME = 100


def rename(project: Project, name: str) -> None:
    name = name.strip()
    if not name or not name.isprintable() or os.sep in name or len(name) > LONGEST_NAME:
        raise UsageError(f"A project's name is one line of up to {LONGEST_NAME} characters, without '{os.sep}'.")
    if PERSONAL_ID in (project.id, name.casefold()):
        raise CvError("The name 'personal' belongs to the personal vault, which keeps it.")
    with files.Lock(paths.PROJECTS_LOCK()):
        if name.casefold() in (other.name.casefold() for other in registry.all_projects() if other.id != project.id):
            raise CvError(f"A project is already called '{name}'. Choose another name, or use `cv projects merge`.")
        project.update(name)


def merge(source: Project, target: Project) -> None:
    """Move all of `source` into `target`, which also takes its folders. If cut short, it can be run again."""
    if source.id == target.id:
        raise UsageError(f"Both are the project '{source.name}'. Name two different ones.")
    if source.id == PERSONAL_ID:
        raise CvError("The personal vault cannot be merged away. `cv move` takes single sessions out of it.")
    with files.Lock(paths.vaults()), files.Lock(paths.PROJECTS_LOCK()):
        folders = source.working_copies()
        vault_merge.merge_vault(source.path, target)
        target.update(merged=[source.id])
        for folder in folders:
            link = os.path.join(folder, checkout.LINK_NAME)
            if os.path.islink(link) and os.readlink(link) == source.path:
                os.unlink(link)
                os.symlink(target.path, link)
        shutil.rmtree(os.path.realpath(source.path))
        files.remove(source.path)  # it may have been a link


def move(sessions: list[Session], target: Project) -> list[Session]:
    """Move these sessions with their sub-agents and links. Returns those that were elsewhere."""
    sources = {session.id: registry.project_of(session) for session in sessions}
    involved = [*sources.values(), target]
    with open_index(involved) as index:
        family = {session.id: session for session in sessions}
        for member in (waiting := list(sessions)):
            for child in index.children(member):
                if child.kind == "subagent" and child.project == member.project and child.id not in family:
                    family[child.id], sources[child.id] = child, sources[member.id]
                    waiting.append(child)
        stored_in = {session.id: index.files_of(session) for session in family.values()}
        ended = {event.id: event.state for event in _entries(index, involved) if event.state in (DONE, REPLACED)}
    moved = [session for session in family.values() if sources[session.id].id != target.id]
    with files.Lock(paths.vaults()):
        for session in moved:
            source = sources[session.id]
            its_links = [link for link in links.read_links(source) if session.id in (link["from"], link["to"])]
            links.add_links(target, its_links)
            follow_session(session.id, source, target)
            for path in stored_in[session.id]:
                vault_merge.move_session(path, target.file(os.path.relpath(path, source.path)))
            files.remove(source.file("index", "context-index.json"))  # ContextVault would go on listing the session
    _end_again(ended, involved)
    return moved


def _end_again(ended: dict[str, str], projects: list[Project]) -> None:
    """An ending counts only within its project, and a move may have parted it from the entry that it ends."""
    with open_index(projects) as index:
        reopened = [event for event in _entries(index, projects) if event.id in ended and not event.state]
    for event in reopened:
        ending_type = "done" if ended[event.id] == DONE else "note"
        text = f"The {event.type} [{ids.citation(event.id)}] was {ended[event.id]} before a session was moved."
        logbook.log_entry(registry.named(event.project), os.getcwd(), ending_type, text, ends=[event.id])


def _entries(index: Index, projects: list[Project]) -> list[Event]:
    return index.events(Filter(projects, types=ENTRY_TYPES))
