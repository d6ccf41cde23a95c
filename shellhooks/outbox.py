"""Entries logged inside an agent's sandbox, where the vault is read-only and the temporary folder is not.

The next `cv` outside the sandbox stores them. The agent can write anything here, so all of it counts as the agent's.
"""

from __future__ import annotations

import os
import stat
import zlib

from vault import files, paths
from vault.errors import CvError, DamagedFileError
from vault.model import ENTRY_TYPES, Event

SUFFIX = ".json"


def folder() -> str:
    # Not TMPDIR: the service and the sandbox must agree on the place.
    return f"/tmp/contextvault-{os.getuid()}-{zlib.crc32(os.fsencode(paths.data())):08x}"


def leave(event: Event, cwd: str, project_id: str) -> None:
    from vault.store.cleaning import clean_text

    if not _is_private(files.make_folder(folder())):
        raise CvError(f"{folder()} is not yours alone, so nothing was left there. Remove it.")
    record = {"type": event.type, "text": clean_text(event.text), "cwd": cwd, "project": project_id}
    files.write_json(os.path.join(folder(), event.id + SUFFIX), record | {"during": event.data.get("during", "")})


def drain() -> int:
    """Store what is waiting, and return how many entries were new. As safe to repeat as the spool's."""
    if not _is_private(folder()):
        return 0
    waiting = [os.path.join(folder(), name) for name in files.names_in(folder()) if name.endswith(SUFFIX)]
    stored = 0
    for path in waiting:
        stored += _store(path)
        files.remove(path)
    return stored


def _is_private(path: str) -> bool:
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return False
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077


def _store(path: str) -> int:
    from vault import entries, times
    from vault.projects import registry
    from vault.store.capture import capture

    try:
        status = os.lstat(path)
        record = files.read_json(path, {}) if stat.S_ISREG(status.st_mode) else {}
    except (FileNotFoundError, DamagedFileError):
        return 0
    entry_type, text, cwd, during = (str(record.get(key, "")) for key in ("type", "text", "cwd", "during"))
    event_id = os.path.basename(path).removesuffix(SUFFIX)
    if entry_type not in ENTRY_TYPES or not os.path.isabs(cwd) or not event_id.isalnum():
        return 0
    named = [project for project in registry.all_projects() if project.id == record.get("project")]
    project = named[0] if named else registry.register(cwd)
    data = {"by": "agent", "during": during} if during else {"by": "agent"}
    event = Event(event_id, entry_type, times.iso(status.st_mtime), text, data)
    return len(capture(entries.log_session(project, cwd, event.time), [event], project))
