"""Scheduled backups, and how they are doing."""

import os
import shutil
import time
from collections.abc import Iterator
from typing import Any

from backup import destination, state
from service.health import Check, Job, Line
from service.system import notifications, service_process, units
from vault import paths, times
from vault.errors import BusyError, CvError, explain
from vault.settings import settings
from vault.wording import count

FAILURES_BEFORE_NOTICE = 3
DAY_SECONDS = 24 * 3600
WEEK_SECONDS = 7 * DAY_SECONDS


def jobs() -> Iterator[Job]:
    if state.target() and (minutes := settings().backup.every_minutes):
        yield Job("backup", minutes * 60, _back_up)


def status() -> Iterator[Line]:
    target, record = state.target(), state.load("status")
    if not target:
        yield Line("Backup", "off. `cv backup init DEST` turns it on.", {"destination": None})
        return
    data = {
        "destination": target.destination,
        "last_success": record.get("succeeded"),
        "snapshot": record.get("snapshot"),
        "failures": record.get("failures", 0),
        "error": record.get("error") or None,
        "all_read_since": record.get("all_read_since"),
    }
    yield Line("Backup", _last_good(target, record), data)
    if trouble := _trouble(record):
        yield Line("Backup", trouble, problem=True)
    elif doubt := _doubt(record):
        yield Line("Backup", " ".join(doubt), problem=True)


def checks() -> Iterator[Check]:
    if not (target := state.target()):
        text = "It is off, so the vaults are the only copy."
        yield Check("Backup", text, "Run `cv backup init DEST`.", optional=True)
        return
    is_folder = isinstance(destination.parse(target.destination), destination.Folder)
    if not is_folder and not shutil.which("rclone"):
        yield Check("Backup", f"{target.destination} needs rclone, which is not on the PATH.", "Install rclone.")
        return
    unchecked = _check_stored() if is_folder else ""  # a remote can take minutes, and is left to the next backup
    record = state.load("status")
    last = _last_good(target, record)
    if trouble := _trouble(record):
        mend = "Mend that, then run" if record.get("failures") else "Run"
        yield Check("Backup", f"{last} {trouble}", f"{mend} `cv backup now`.")
    elif unchecked:
        yield Check("Backup", f"{last} It could not be checked.", unchecked, optional=True)
    elif doubt := _doubt(record):
        yield Check("Backup", f"{last} {doubt[0]}", doubt[1], optional=True)
    else:
        succeeded = record.get("succeeded")
        overdue = not succeeded or _age(succeeded) > DAY_SECONDS + settings().backup.every_minutes * 60
        yield Check("Backup", last, schedule_advice() if overdue else "", optional=True)


def schedule_advice() -> str:
    if not (minutes := settings().backup.every_minutes):
        return "The schedule is off (backup.every_minutes is 0). `cv backup now` makes a snapshot."
    every = "every hour" if minutes == 60 else f"every {minutes} minutes"
    if service_process.running_pid():
        return f"The service backs up {every} when something has changed. `cv backup now` does so at once."
    start = "cv service install" if units.manager() else "cv service run"
    return f"The service backs up {every}, but is not running: `{start}` starts it. Or run `cv backup now`."


def _back_up() -> None:
    from backup.routine import back_up

    try:
        outcome = back_up()
    except (CvError, OSError) as error:
        record = state.load("status")
        told = record.get("notified")
        if record.get("failures", 0) >= FAILURES_BEFORE_NOTICE and (not told or _age(told) > DAY_SECONDS):
            notifications.notify("ContextVault backups are failing", explain(error))
            state.note(notified=times.now())
        raise
    for notice in outcome.notices:
        notifications.notify("ContextVault backup", notice)


def _check_stored() -> str:
    """Returns why that failed, if it did."""
    try:
        from backup.new_snapshot import check_stored

        if os.access(paths.state(), os.W_OK):  # which it is not in an agent's sandbox
            check_stored()
    except BusyError:  # a backup is running, and checks
        pass
    except (CvError, OSError) as error:
        return explain(error)
    return ""


def _last_good(target: state.BackupTarget, record: dict[str, Any]) -> str:
    if succeeded := record.get("succeeded"):
        good = "" if record.get("damaged") else " good"
        return f"The last{good} one, to {target.destination}, was at {times.local(succeeded)}."
    return f"None has been made to {target.destination} yet."


def _trouble(record: dict[str, Any]) -> str:
    if failures := record.get("failures"):
        return f"{count(failures, 'failed run')} in a row: {record.get('error')}"
    return "The newest snapshot is damaged, so the next backup will be a full one." if record.get("damaged") else ""


def _doubt(record: dict[str, Any]) -> tuple[str, str] | None:
    """A reason not to trust all that is stored, and what to do about it."""
    if (found := record.get("damage_found")) and _age(found) < WEEK_SECONDS:
        return f"Damage was found at {times.local(found)}: {record['damage']}", state.AFTER_DAMAGE
    if (since := record.get("all_read_since")) and _age(since) > WEEK_SECONDS:
        return f"Part of it has not been checked since {times.local(since)}.", "`cv backup now` checks more of it."
    return None


def _age(moment: str) -> float:
    return abs(time.time() - times.seconds(moment))
