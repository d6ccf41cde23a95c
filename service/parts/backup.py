"""Scheduled backups, and how they are doing."""

import shutil
import time
from collections.abc import Iterator

from backup import destination, state
from service import notifications
from service.daemon import instance, units
from service.parts import Check, Job, Line
from vault import times
from vault.errors import CvError, explain
from vault.settings import settings
from vault.wording import count

FAILURES_BEFORE_NOTICE = 3
DAY_SECONDS = 24 * 3600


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
    }
    yield Line("Backup", _last_good(target), data)
    if trouble := _trouble():
        yield Line("Backup", trouble, problem=True)


def checks() -> Iterator[Check]:
    if not (target := state.target()):
        yield Check(
            "Backup", "It is off, so the vaults are the only copy.", "Run `cv backup init DEST`.", optional=True
        )
    elif not isinstance(destination.parse(target.destination), destination.Folder) and not shutil.which("rclone"):
        yield Check("Backup", f"{target.destination} needs rclone, which is not on the PATH.", "Install rclone.")
    elif trouble := _trouble():
        yield Check("Backup", f"{_last_good(target)} {trouble}", "Mend that, then run `cv backup now`.")
    else:
        succeeded = state.load("status").get("succeeded")
        overdue = not succeeded or _age(succeeded) > DAY_SECONDS + settings().backup.every_minutes * 60
        yield Check("Backup", _last_good(target), schedule_advice() if overdue else "", optional=True)


def schedule_advice() -> str:
    if not (minutes := settings().backup.every_minutes):
        return "The schedule is off (backup.every_minutes is 0). `cv backup now` makes a snapshot."
    every = "every hour" if minutes == 60 else f"every {minutes} minutes"
    if instance.running_pid():
        return f"The service backs up {every} when something has changed. `cv backup now` does so at once."
    start = "cv service install" if units.manager() else "cv service run"
    return f"The service backs up {every}, but is not running: `{start}` starts it. Or run `cv backup now`."


def _back_up() -> None:
    from backup.creating import back_up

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


def _last_good(target: state.Target) -> str:
    if succeeded := state.load("status").get("succeeded"):
        return f"The last good one, to {target.destination}, was at {times.local(succeeded)}."
    return f"None has been made to {target.destination} yet."


def _trouble() -> str:
    record = state.load("status")
    if failures := record.get("failures"):
        return f"{count(failures, 'failed run')} in a row: {record.get('error')}"
    return "`cv backup verify` found damage, so the next backup will be a full one." if record.get("damaged") else ""


def _age(moment: str) -> float:
    return abs(time.time() - times.seconds(moment))
