"""The offer to turn on backups."""

import os

from backup import destination, state
from service.health.backup import schedule_advice
from service.operations.caller import Caller
from service.setup.step import Step
from vault import files, paths
from vault.errors import CvError, explain


class Backups(Step):
    flag = "backup"
    help = "keep encrypted backups on a disk or an rclone remote"
    question = "Turn on encrypted backups?"
    _address: str | None = None  # empty if the user named none
    _missing = ""
    _user: Caller

    def changes(self) -> list[str]:
        if state.target():
            return []
        return ["Back up the vaults every hour, encrypted, to a place you name. Agents delete their own transcripts."]

    def interview(self, user: Caller) -> None:
        self._user, self._address = user, None
        while self._address is None:
            typed = user.ask("Back up to which folder or rclone remote (NAME:PATH)?")
            try:
                place = destination.parse(typed) if typed else None
                missing = place.missing_parent() if isinstance(place, destination.Folder) else ""
            except CvError as error:
                user.tell(f"{error} Enter alone leaves backups off.")
                continue
            if not missing or user.confirm(f"{missing} does not exist. Create it?", default=True):
                self._address, self._missing = place.address if place else "", missing

    def apply(self) -> list[str]:
        if (address := self._address) is None:
            raise CvError("There is no terminal to ask for the backups' place on. Run `cv backup init DEST`.")
        if not address:
            return ["Backups stay off. `cv backup init DEST` turns them on."]
        if self._missing:
            os.makedirs(self._missing, exist_ok=True)
        return _turn_on(self._user, address)

    def removals(self) -> list[str]:
        target = state.target()
        return [f"Stop backing up to {target.destination} (its snapshots and its key are kept)"] if target else []

    def undo(self) -> None:
        files.remove(paths.BACKUP_TARGET())


def _turn_on(user: Caller, address: str) -> list[str]:
    from backup import first_setup
    from service.operations import backups, snapshots

    try:
        if not (on := backups.turn_on(user, address)):
            return []
    except (CvError, OSError) as error:
        raise CvError(f"Backups were not turned on. {explain(error)} Try again with `cv backup init DEST`.") from None
    if code := on.done.recovery_code:  # at once, so that it is not lost if a later step is interrupted
        user.tell(f"Recovery code:\n  \n    {code}\n  \n  {first_setup.KEEP_THE_CODE}")
    restored = [on.restored.summary(), *on.restored.notices, *on.restored.problems] if on.restored else []
    for line in [*restored, first_setup.key_advice(on.done)]:
        user.tell(line)
    try:
        notices = snapshots.back_up_now().notices
    except (CvError, OSError) as error:
        raise CvError(f"The first backup failed. {explain(error)} Mend that, then run `cv backup now`.") from None
    reminder = " Keep the recovery code above." if code else ""
    return [*notices, f"The first backup is in {address}.{reminder}", schedule_advice()]
