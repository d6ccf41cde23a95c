"""The offer to turn on backups."""

import subprocess
import sys

from backup import state
from service.setup.step import Step
from vault import files, paths
from vault.errors import CvError


class Backups(Step):
    order = 60
    flag = "backup"
    help = "keep encrypted backups on a disk or an rclone remote"
    question = "Turn on encrypted backups?"

    def changes(self) -> list[str]:
        if state.target():
            return []
        return ["Back up the vaults every hour, encrypted, to a place you name. Agents delete their own transcripts."]

    def apply(self) -> list[str]:
        if not sys.stdin.isatty():
            raise CvError("There is no terminal to ask for the backups' place on. Run `cv backup init DEST`.")
        try:
            address = input("Back up to which folder or rclone remote (NAME:PATH)? ").strip()
        except EOFError:
            address = ""
        if not address:
            return ["Backups stay off. `cv backup init DEST` turns them on."]
        # It has questions of its own, and the recovery code goes straight to the terminal.
        if subprocess.run([paths.cv_script(), "backup", "init", "--", address]).returncode:
            raise CvError("Backups were not turned on. Try again with `cv backup init DEST`.")
        if subprocess.run([paths.cv_script(), "backup", "now"]).returncode:
            raise CvError("The first backup failed. Mend that, then run `cv backup now`.")
        return []

    def removals(self) -> list[str]:
        target = state.target()
        return [f"Stop backing up to {target.destination} (its snapshots and its key are kept)"] if target else []

    def undo(self) -> None:
        files.remove(state.target_file())


STEP = Backups()
