"""Taking what is new in other machines' snapshots, for machines that are never on together."""

import json
import os
from typing import Any

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from backup import layout, sources
from backup.archive import Archive
from backup.restore.live_merge import FORGOTTEN, Origin, Staged
from backup.restore.unpacker import Unpacker
from backup.scratch import scratch_folder
from backup.sync import admission, inventory, peers
from backup.sync.exchange import Merge, Receipt
from backup.sync.peers import Limit
from backup.sync.wire import LARGEST_FILE
from vault import caches, files, ids, machines, paths
from vault.errors import CvError
from vault.projects.registry import PROJECT_FILE
from vault.store import exclusions


def waiting(archive: Archive, limit: Limit) -> list[str]:
    """Each other machine's newest snapshot, unless it has been taken. This needs no key."""
    newest = {layout.machine_of(name): name for name in archive.names}
    return [
        name
        for machine, name in newest.items()
        if machines.is_other(machine) and _taken().get(machine) != [name, *peers.limit_for(machine, limit)]
    ]


def take(archive: Archive, name: str, key: X25519PrivateKey, limit: Limit, merge: Merge) -> Receipt:
    """Unpacks only the files that have changed since the last snapshot that was taken from that machine."""
    source = Unpacker(archive, name, key)
    snapshot, manifest = source.snapshot, source.manifest
    limit = peers.limit_for(snapshot.machine, limit)
    machines.learn(snapshot.machine, manifest.host)
    if len(manifest.files) > admission.MOST_FILES:
        raise CvError(
            f"Snapshot {snapshot.id} has more than {admission.MOST_FILES:,} files, which a sync does not take."
        )
    memory = paths.SYNC_MERGED(f"{snapshot.machine}.backup")
    heard, merged = caches.recall(memory, limit) or ([], dict[str, str]())
    versions = {file: ids.stable_id(json.dumps(entry)) for file, entry in manifest.files.items()}
    inner = {file: file.split("/", 2)[1:] for file in manifest.files if file.count("/") > 1}

    def extract(names: list[str], folder: str) -> None:
        if source.extract(names, folder):
            raise CvError(f"Snapshot {snapshot.id} is damaged, and nothing was taken from it. {archive.problems[-1]}")

    with scratch_folder(paths.SYNC_SCRATCH()) as scratch:
        small = {file for file, entry in manifest.files.items() if layout.size_of(entry) <= LARGEST_FILE}
        described = [file for file in inner if inner[file][1] == PROJECT_FILE or paths.is_copy_of(file, FORGOTTEN)]
        extract([file for file in described if file in small], aside := os.path.join(scratch, "records"))
        vaults = dict.fromkeys(vault for vault, _ in inner.values())
        records = {vault: files.read_expendable(f"{aside}/{sources.VAULTS}/{vault}/{PROJECT_FILE}") for vault in vaults}
        origin = Origin(snapshot.machine, snapshot.id, snapshot.time)
        part = Staged(origin, os.path.join(scratch, "files"), admission.homes(records, limit))
        part.forgotten = exclusions.read_forgotten(os.path.join(aside, FORGOTTEN))
        merged = merged if part.forgotten == set(heard) else {}
        wanted = [
            file
            for file, (vault, within) in inner.items()
            if vault in part.homes and inventory.travels(within) and merged.get(file) != versions[file]
        ]
        notices = [admission.too_large(file) for file in wanted if file not in small]
        extract(wanted := [file for file in wanted if file in small], part.folder)
        part.times = dict.fromkeys(wanted, snapshot.time)
        for file in wanted:
            if inventory.stays_here(files.read_bytes(part.path(file), inventory.HEAD_BYTES)):
                part.discard(file)
        admission.stage_records(part, records, limit)
        receipt = merge(part, part.forgotten - exclusions.forgotten_ids() - set(heard), limit)
    caches.keep(memory, limit, (sorted(part.forgotten), versions))
    files.write_json(paths.SYNC_TAKEN(), _taken() | {snapshot.machine: [name, *limit]}, durable=False)
    return receipt._replace(notices=(*notices, *receipt.notices))


def _taken() -> dict[str, Any]:
    """By machine, the last snapshot that was taken, and the limit under which."""
    return files.read_expendable(paths.SYNC_TAKEN())
