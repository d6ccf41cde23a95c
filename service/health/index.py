"""What the vaults hold, and the upkeep of their index."""

import os
import time
from collections.abc import Iterator

from agent.handoff.limits import in_force
from service.health import Check, Job, Line, formats
from service.operations.limit_notices import advice
from vault import files, paths, times
from vault.index import maintenance
from vault.index.database import open_index
from vault.index.filters import Filter
from vault.projects import registry
from vault.settings import settings
from vault.store import folders, session_file
from vault.wording import count

DAY = 86400


def jobs() -> Iterator[Job]:
    yield Job("index", settings().service.index_check_hours * 3600, _check_or_rebuild)


def _check_or_rebuild() -> None:
    marker = paths.JOBS("index-built")
    if not os.path.exists(marker):
        files.write_atomically(marker, "")
    if time.time() - os.path.getmtime(marker) > settings().service.index_rebuild_days * DAY or maintenance.check():
        maintenance.rebuild()
        os.utime(marker)
    maintenance.refresh()
    maintenance.purge(None, headers=False)  # or the next `cv forget` would have to merge every shard that has changed


def status() -> Iterator[Line]:
    here = registry.find(os.getcwd())
    with open_index() as index:
        counts = {project["id"]: project["sessions"] for project in index.project_sizes()}
        newest = index.events(Filter(limit=1, documents=False))
        limits = {limit: advice(index, limit) for limit in in_force(index)}
        unknown = list(formats.unknown_records(index))
        damaged = index.damaged_files()
    total = sum(counts.values())
    data = {"path": paths.vaults(), "projects": len(counts), "sessions": total}
    yield Line("Vaults", f"{paths.vaults()} ({count(len(counts), 'project')}, {count(total, 'session')})", data)
    if here and os.path.isdir(here.path):
        data = {"name": here.name, "path": here.path, "sessions": counts.get(here.id, 0)}
        yield Line("Project", f"{here.name}, in {here.path} ({count(counts.get(here.id, 0), 'session')})", data)
    for event in newest:
        data = {name: getattr(event, name) for name in ("id", "session", "project", "type", "source", "time")}
        text = f"{times.local(event.time)}: {event.type} from {event.shared_by or event.source}, in {event.project}"
        yield Line("Last event", text, data)
    for limit, advised in limits.items():
        data = {"agent": limit.agent, "project": limit.event.project, "time": limit.event.time, **limit.event.data}
        yield Line("Limits", f"{limit.headline()}. {advised}", data)
    yield from unknown
    for path, cause in damaged:
        yield Line("Problems", _unreadable(path, cause), {"path": path}, problem=True)


def checks() -> Iterator[Check]:
    if damage := maintenance.check():
        yield Check("Index", f"It is damaged: {damage}", "Run `cv index`. Nothing is lost: it is only a cache.")
        return
    with open_index() as index:
        damaged, copied = index.damaged_files(), index.copied_sessions()
        returned = index.files_with_forgotten()
    yield Check("Index", "It is sound, and matches the vaults.")
    for first, *others in copied:
        text = f"{first} has {'copies' if others[1:] else 'a copy'}: {', '.join(others)}."
        yield Check("Vaults", f"{text} They are read as one session, and each may have events that the others lack.")
    for path, id in returned:
        text = f"{path} holds something that was forgotten. No look-up shows it."
        yield Check("Vaults", text, f"Run `cv forget {id}`.")
    for project in registry.all_projects():
        for path in filter(session_file.seems_cut, folders.session_paths(project.path)):
            mend = "Unless you edited it so, import its source again or run `cv backup restore`."
            yield Check("Vaults", f"{path} seems to be cut short.", mend, optional=True)
    for path, cause in damaged:
        yield Check("Vaults", _unreadable(path, cause), "Mend the file, or restore it from a backup.")


def _unreadable(path: str, cause: str) -> str:
    return cause if path in cause else f"{path} cannot be read: {cause}"
