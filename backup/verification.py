"""Listing a destination's snapshots, and proving that they restore."""

import os
from contextlib import suppress
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from backup import audit, layout, sealed_file, state
from backup.archive import Archive
from backup.restore import unpacker
from backup.sealed_file import DamageError
from vault import ids, machines
from vault.errors import CvError


@dataclass
class Listed:
    id: str
    time: str
    machine: str
    machine_name: str  # its id, until a restore or a sync has brought the name
    this_machine: bool
    bytes: int  # of all that it needs, most of which it shares with its neighbours
    last_copy: bool


@dataclass
class Verified:
    good: list[str]
    damaged: list[str]
    packs: int
    problems: list[str]


def listing(archive: Archive) -> list[Listed]:
    """Oldest first. Needs no key."""
    archive.require_backup()
    key_id = next(iter(archive.key_ids()), "")
    snapshots = list(archive.snapshots(archive.expected(key_id), key_id))
    precious, machine = layout.last_copies(snapshots), ids.machine_id()
    return [
        Listed(
            snapshot.id,
            snapshot.time,
            snapshot.machine,
            machines.name_of(snapshot.machine),
            snapshot.machine == machine,
            archive.sizes[snapshot.name] + sum(size for size, _ in snapshot.packs.values()),
            snapshot in precious,
        )
        for snapshot in sorted(snapshots, key=lambda snapshot: snapshot.time)
    ]


def verify(archive: Archive, key: X25519PrivateKey, progress: unpacker.Progress = unpacker.silent) -> Verified:
    """Decrypt every snapshot and every pack that one needs. Damage makes this machine's next backup a full one."""
    key_id = sealed_file.key_id_of(key)
    names = archive.expected(key_id)
    if not names and not archive.problems:
        raise CvError(f"{archive.place.address} holds no snapshot yet. Run `cv backup now`.")
    readable = []
    for snapshot in archive.snapshots(names, key_id):
        try:
            archive.manifest(snapshot, key)
            readable.append(snapshot)
        except DamageError as error:
            archive.report(error)
    packs = {(snapshot.machine, pack): (snapshot, pack) for snapshot in readable for pack in snapshot.packs}
    unpacker.visit_packs(archive, list(packs.values()), key, lambda _, plain: plain.seek(0, os.SEEK_END), progress)
    good = [snapshot.name for snapshot in readable if not snapshot.pack_names() & archive.damaged]
    target, machine = state.target(), ids.machine_id()
    own = [name for name in names if layout.machine_of(name) == machine]
    if own and target and target.destination == archive.place.address:  # this machine still backs up there
        if own[-1] not in good or layout.index_name(machine) in archive.damaged:
            state.note(damaged=True)
        with suppress(OSError):  # verifying works where nothing can be written
            audit.note_verified(archive.sizes.keys() - archive.damaged)
    damaged = [layout.snapshot_id(name) for name in names if name not in good]
    return Verified(list(map(layout.snapshot_id, good)), damaged, len(packs), archive.problems)
