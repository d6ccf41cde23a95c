"""Entries logged inside an agent's sandbox, where the vault is read-only and the temporary folder is not.

The next `cv` outside the sandbox stores them. The agent can write anything here, so all of it counts as the agent's.
"""

import os
import stat

from vault import files, paths, times
from vault.errors import CvError, DamagedFileError
from vault.events import ENTRY_TYPES, Event, EventData
from vault.projects import registry

SUFFIX = ".json"


def leave(event: Event, cwd: str, project_id: str) -> Event:
    """Returns the entry as it will be stored."""
    from vault.store.sanitizer import clean_text

    event.text = clean_text(event.text)
    during = event.data.get("during", "")
    record = {"type": event.type, "text": event.text, "cwd": cwd, "project": project_id, "during": during}
    try:
        if not files.is_private_folder(outbox := files.make_folder(paths.OUTBOX())):
            raise CvError(f"{outbox} is not yours alone, so the {event.type} was not saved. Remove that folder.")
        files.write_json(os.path.join(outbox, event.id + SUFFIX), record)
    except OSError:
        raise CvError(
            f"This sandbox can write neither the vault nor /tmp, so the {event.type} was not saved. "
            "Run the command outside the sandbox, or ask the user to."
        ) from None
    return event


def drain() -> int:
    """Store what is waiting, and return how many entries were new. As safe to repeat as the spool's."""
    if not files.is_private_folder(paths.OUTBOX()):
        return 0
    waiting = [os.path.join(paths.OUTBOX(), name) for name in files.names_in(paths.OUTBOX()) if name.endswith(SUFFIX)]
    stored = 0
    for path in waiting:
        stored += _store(path)
        files.remove(path)
    return stored


def _store(path: str) -> int:
    from vault.entries import logbook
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
    data: EventData = {"by": "agent", "during": during} if during else {"by": "agent"}
    event = Event(event_id, entry_type, times.iso(status.st_mtime), text, data)
    return len(capture(logbook.log_session(project, cwd, event.time), [event], project))
