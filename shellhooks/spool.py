"""Storing the commands that the shell hooks leave in the spool, one file each.

A file holds `exit status, start (Unix seconds), duration (ms), folder, command`, each ended by a NUL, and then
`end`. A shell gives the start or the duration, and the file's time is the command's end, or both if it writes late.
After a dot, its name has the id of a repository's project, as the folder may be gone by the time it is read.
"""

import os
import time

from vault import files, ids, paths, times
from vault.errors import CvError
from vault.events import Event, command_event
from vault.projects import checkout, registry
from vault.projects.registry import Project

END = b"\0end"
BATCH = 2000
_TICK_SECONDS = 0.01
ABANDONED_AFTER_SECONDS = 3600


def waiting() -> list[str]:
    """Gives the files by name, which is the order in which each shell wrote them, whichever folder took them."""
    folders = [paths.SPOOL(), *filter(files.is_private_folder, [paths.SPARE_SPOOL()])]
    found = (os.path.join(folder, name) for folder in folders for name in files.names_in(folder))
    return sorted(found, key=os.path.basename)


def drain() -> int:
    """Store what is waiting, and return how many events were new.

    A file goes only once its event is stored, and gives the same id whoever reads it. So any number of processes
    may drain at once, and be killed anywhere.
    """
    found = waiting()
    stored = 0
    failures: list[Exception] = []
    for start in range(0, len(found), BATCH):
        stored += _store(found[start : start + BATCH], failures)
    if failures:
        raise failures[0]
    return stored


def _store(batch: list[str], failures: list[Exception]) -> int:
    from vault.entries import logbook
    from vault.store.capture import capture

    machine = ids.machine_id()
    groups: dict[tuple[str, str, str], dict[str, Event]] = {}
    for path in batch:
        if event := _read(path, machine):
            project_id = os.path.basename(path).partition(".")[2]
            groups.setdefault((project_id, event.data["cwd"], times.local(event.time)[:10]), {})[path] = event
    stored = 0
    for (project_id, folder, _), by_path in groups.items():
        events = sorted(by_path.values(), key=lambda event: event.time)
        try:
            if project := _project_of(folder, project_id):
                stored += len(capture(logbook.log_session(project, folder, events[0].time), events, project))
        except (CvError, OSError) as error:  # these files wait, and other projects go on
            failures.append(error)
            continue
        for path in by_path:
            files.remove(path)
    return stored


def _project_of(folder: str, project_id: str) -> Project | None:
    """None where the hook took a copy, or a new folder at an old path, for a project that has opted in."""
    from shellhooks.command_log import logged_projects, project_named

    place = checkout.find(folder)
    if project_id and (known := project_named(project_id)):
        if place.stored_project_id() != project_id or known.owns(place):
            return known
    elif not registry.tenancies(folder):
        return registry.register(folder)
    return next((project for project in logged_projects() if project.owns(place)), None)


def _read(path: str, machine: str) -> Event | None:
    try:
        with open(path, "rb") as file:
            content = file.read()
            status = os.fstat(file.fileno())
    except (FileNotFoundError, IsADirectoryError, PermissionError):
        return None
    try:
        return _parse(content, ids.stable_id(machine, os.path.basename(path), status.st_mtime_ns), status.st_mtime)
    except ValueError:  # its shell is still writing, or died doing so
        if time.time() - status.st_mtime > ABANDONED_AFTER_SECONDS:
            files.remove(path)
        return None


def _parse(content: bytes, event_id: str, ended: float) -> Event:
    if not content.endswith(END):
        raise ValueError("unfinished")
    status, start, milliseconds, folder, command = content.removesuffix(END).split(b"\0", 4)
    # A file's time lags by up to a tick, which could put the start before the previous command.
    started = float(start) if start else min(ended, ended - float(milliseconds) / 1000 + _TICK_SECONDS)
    duration = round(max(float(milliseconds) / 1000 if milliseconds else ended - started, 0), 3)
    if start.isdigit():  # only whole seconds are known, and the end still tells the order within one
        started, duration = min(ended, started + 0.999), int(duration)
    return command_event(
        event_id,
        times.iso(started),
        command.decode(errors="replace"),
        "",
        int(status) if status else None,
        by="user",
        cwd=os.fsdecode(folder),
        **({"duration": duration} if status else {}),
    )
