"""What `cv forget` asks of backups. Nothing here touches the destination or the keyring."""

import os

from backup import state
from vault import ids, times

DROP_COMMAND = "cv backup prune --forgotten"


def start_fresh_base() -> None:
    """Make the next snapshot share nothing with earlier ones. Call it once the vault has been rewritten."""
    if not os.path.exists(state.target_file()):
        return
    state.save("forget", {"era": ids.random_id()})
    drop_digests()


def older_snapshots_notice() -> str | None:
    """Tells the user which snapshots may still hold what was forgotten, and how to drop them."""
    target, succeeded = state.target(), state.load("status").get("succeeded")
    if not (target and succeeded):
        return None
    return (
        f"The encrypted snapshots at {target.destination} up to {times.local(succeeded)} may still hold it. "
        f"`{DROP_COMMAND}` makes a clean one and drops this machine's older ones."
    )


def era() -> str:
    """Changes with each forget. A snapshot of another era may hold forgotten text."""
    return str(state.load("forget").get("era", ""))


def drop_digests() -> None:
    """The digest of a file as it was would let someone test guesses at the text taken out of it."""
    if catalogue := state.load("catalogue"):
        state.save("catalogue", catalogue | {"seen": {}})
