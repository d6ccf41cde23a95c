"""Backups. What touches the destination is a job, as that may be a slow remote."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from backup import destination, state
from service.health import backup as part
from service.web.calls import Call, endpoint
from vault.errors import CvError, UsageError

if TYPE_CHECKING:  # the app also runs where cryptography is missing
    from backup.restore.restoration import Restored


@endpoint("GET", "/app/backup")
def status(_: Call) -> object:
    return {"lines": list(part.status()), "schedule": part.schedule_advice() if state.target() else ""}


@endpoint("GET", "/app/backup/snapshots", "job")
def snapshots(_: Call) -> object:
    from backup import archive, verification

    with archive.opened(None) as found:
        return {"snapshots": verification.listing(found)[::-1], "problems": found.problems}


@contextmanager
def _advice_for_the_screen() -> Iterator[None]:
    """A flag or a relative path is of no use in a window, so the advice names what the dialog has."""
    from service.operations.backups import NoKeyError

    try:
        yield
    except NoKeyError as error:
        raise CvError(f"{error} Enter the recovery code.") from None
    except CvError as error:
        told = str(error).replace("Add --no-keyring", "Untick “Keep the key in the keyring”")
        if (told := told.replace(" as ./", " as ~/")) == str(error):
            raise
        raise CvError(told) from None


def _destination(call: Call) -> str:
    typed = call.required("destination").strip()
    if not os.path.isabs(os.path.expanduser(typed)) and (
        ":" not in typed or isinstance(destination.parse(typed), destination.Folder)
    ):
        raise UsageError("Give the folder's whole path, starting with / or ~, or an rclone remote as remote:path.")
    return typed


@endpoint("POST", "/app/backup/set-up", "job")
@_advice_for_the_screen()
def set_up(call: Call) -> object:
    """Without `yes`, it refuses to end backups that are already on."""
    from backup import first_setup
    from service.operations import backups

    on = backups.turn_on(call.user, _destination(call), use_keyring=not call.flag("no_keyring"), may_join=False)
    return on and {
        "code": on.done.recovery_code,
        "advice": [first_setup.KEEP_THE_CODE, first_setup.key_advice(on.done)],
    }


@endpoint("POST", "/app/backup/join", "job")
@_advice_for_the_screen()
def join(call: Call) -> object:
    """Backs this machine up to a destination that is in use. With `yes`, it restores from there first."""
    from service.operations import backups

    on = backups.turn_on(call.user, _destination(call), use_keyring=not call.flag("no_keyring"), by_code=True)
    return _outcome(on.restored) if on and on.restored else None


@endpoint("POST", "/app/backup/now", "job")
def now(_: Call) -> object:
    from service.operations.snapshots import back_up_now

    return back_up_now()._asdict()


@endpoint("POST", "/app/backup/verify", "job")
@_advice_for_the_screen()
def verify(call: Call) -> object:
    from backup import archive, verification
    from service.operations import backups

    with archive.opened(None) as found:
        return verification.verify(found, backups.key_of(call.user, found, by_code=bool(call.text("code").strip())))


@endpoint("POST", "/app/backup/restore", "job")
@_advice_for_the_screen()
def restore(call: Call) -> object:
    from backup import archive
    from service.operations import backups

    with archive.opened(None) as found:
        key = backups.key_of(call.user, found, by_code=bool(call.text("code").strip()))
        return _outcome(backups.restore(found, key, snapshot=call.required("snapshot")))


def _outcome(restored: "Restored") -> object:
    whole = not (restored.problems or restored.lost or restored.older)
    return {"summary": restored.summary(), "whole": whole, "problems": restored.problems, "notices": restored.notices}
