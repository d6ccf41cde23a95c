"""Pausing and resuming all capture."""

from contextlib import suppress

from shellhooks import loaders
from vault.errors import CvError
from vault.store import exclusions


def set_paused(paused: bool) -> bool:
    """Returns whether that was a change. The pause is kept in the vault, so later imports honour it too."""
    changed = exclusions.set_paused(paused)
    with suppress(CvError):  # wrong settings must not stop a pause; what the shells still spool is dropped
        loaders.refresh()
    return changed
