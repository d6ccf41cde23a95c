"""What forgetting does to memory entries, in the vaults and in copies that come back."""

from collections.abc import Set

from vault import times
from vault.forgetting.masking import Mask
from vault.memory.entry import Entry
from vault.store import exclusions


def surviving(entry: Entry, forgotten: Set[str]) -> Entry | None:
    """An entry made from a forgotten event goes with it. One in the user's own words loses only its evidence."""
    masked_at = [time for name, time in exclusions.stamps(forgotten) if name == f"entry:{entry.id}"]
    if entry.id in forgotten or any(entry.updated_at < time for time in masked_at):
        return None
    if entry.event in forgotten or entry.session in forgotten:
        if entry.by != "user":
            return None
        entry.evidence = entry.event = entry.session = ""
    return entry


def masked(entry: Entry, mask: Mask, renamed: dict[str, str]) -> list[str]:
    """Mask it, and let it follow its event to a new id. Returns the lines that void its older copies."""
    before = dict(vars(entry))
    entry.change_texts(mask.text)
    entry.event = renamed.get(entry.event, entry.event)
    if vars(entry) == before:
        return []
    stamp = exclusions.stamp("entry", entry.id)
    entry.updated_at = max(times.now(), entry.updated_at)
    return [stamp]
