"""What this machine remembers about its backups. None of it is needed to restore."""

import json
from typing import Any, NamedTuple

from vault import files, paths
from vault.errors import CvError

AFTER_DAMAGE = "The newest snapshot is whole; `cv backup verify` names any that are not. Check the disk or remote."


class BackupTarget(NamedTuple):
    destination: str
    public_key: str  # hex


def target() -> BackupTarget | None:
    if not (saved := files.read_json(paths.BACKUP_TARGET(), {})):
        return None
    try:
        if len(bytes.fromhex(saved["public_key"])) == 32:
            return BackupTarget(str(saved["destination"]), saved["public_key"])
    except (KeyError, TypeError, ValueError):
        pass
    raise CvError(f"{paths.BACKUP_TARGET()} is damaged. Delete it, then run `cv backup init DEST` again.")


def required_target() -> BackupTarget:
    if found := target():
        return found
    raise CvError("Backups are not set up on this machine. Run `cv backup init DEST`.")


def lock(patience: float | None = None) -> files.Lock:
    """Held by whatever writes to the destination or relies on it staying as it is. Capture never waits for it."""
    return files.Lock(paths.BACKUP_LOCK(), patience=patience)


def load(name: str) -> dict[str, Any]:
    return files.read_expendable(paths.BACKUP_STATE(f"{name}.json"))


def save(name: str, record: dict[str, Any]) -> None:
    content = json.dumps(record, separators=(",", ":"), check_circular=False)
    # Losing any of these to a power cut costs one full backup, but a forget must be remembered.
    files.write_atomically(paths.BACKUP_STATE(f"{name}.json"), content, durable=name == "forget")


def note(**changes: object) -> None:
    """Update the status.

    A backup notes `succeeded`, `snapshot`, `attempted`, `failures`, `error` and `pruned`. A check notes
    `all_read_since`, the last `damage` and when that was found, and whether the newest snapshot is `damaged`.
    """
    save("status", load("status") | changes)
