"""Taking over from a machine that is gone, and so can no longer prune its own snapshots."""

from dataclasses import dataclass, field

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from backup import layout, routine, sealed_file, state
from backup.archive import Archive
from backup.restore import restoration
from vault import ids, machines
from vault.errors import CvError


@dataclass
class Retired:
    dropped: list[str]
    bytes_freed: int
    files_restored: int = 0
    notices: list[str] = field(default_factory=list)


def other_machine(found: Archive, reference: str) -> str:
    """The machine with this name or id, or with an id that starts so."""
    others = sorted(set(map(layout.machine_of, found.sizes)) - {ids.machine_id()})
    named = [machine for machine in others if machines.name_of(machine) == reference]
    named = named or [machine for machine in others if reference and machine.startswith(reference.lower())]
    if len(named) != 1:
        choice = f"Choose from {', '.join(others)}." if others else "No other backs up there."
        raise CvError(f"'{reference}' does not name one other machine of {found.place.address}. {choice}")
    return named[0]


def retire(found: Archive, key: X25519PrivateKey, machine: str) -> Retired:
    """Its files go only once all that they hold is in this machine's vaults, and in a snapshot of those."""
    stored = [name for name in found.sizes if layout.machine_of(name) == machine]
    snapshots = list(found.snapshots(layout.snapshot_names(stored), sealed_file.key_id_of(key)))
    result = Retired([snapshot.id for snapshot in snapshots], sum(found.sizes[name] for name in stored))
    for snapshot in [*snapshots[-1:], *layout.last_copies(snapshots)]:
        restored = restoration.restore(found, key, snapshot=snapshot.id)
        result.files_restored += restored.files
        result.notices += restored.notices
    if found.problems:
        raise CvError(f"The backup is damaged, so nothing was dropped. {found.problems[0]}")
    result.notices += routine.back_up().notices
    index = layout.index_name(machine)
    with state.lock():  # in an order that can be taken up again, wherever it is cut short
        layout.write_index(found.place, machine, [])
        found.place.delete(snapshot.name for snapshot in snapshots)
        found.place.delete(set(stored) - {index})
        found.place.delete([index])
    return result
