"""Making a snapshot. It needs only the public key, so a locked keyring never stops it."""

import json
import os
from contextlib import suppress
from typing import Any, NamedTuple

from backup import audit, destination, forget_requests, layout, sealed_file, sources, state
from backup.changes import Changes
from backup.destination import Destination
from backup.packer import Packer
from vault import ids, machines, times
from vault.errors import CvError, explain
from vault.projects import registry

BASE_SECONDS = 30 * 24 * 3600


class BackupOutcome(NamedTuple):
    snapshot: str
    created: bool  # else nothing had changed since that snapshot
    full: bool
    files: int
    changed: int
    bytes_written: int
    notices: list[str]


class _OvertakenError(Exception):
    """A forget ran while the files were read. What it erased would look lost, and so be kept."""


def make() -> BackupOutcome:
    """Check a share of what is stored, and snapshot the vaults if they changed or that check failed."""
    target = state.required_target()
    with state.lock():
        status = state.load("status")
        try:
            outcome = _make(target)
        except (CvError, OSError) as error:
            with suppress(OSError):
                state.note(attempted=times.now(), failures=status.get("failures", 0) + 1, error=explain(error))
            raise
        now = times.now()
        pruned = status.get("pruned", now)
        state.note(
            attempted=now, succeeded=now, snapshot=outcome.snapshot, failures=0, error="", damaged=False, pruned=pruned
        )
    return outcome


def check_stored() -> None:
    """Check a share of what is stored, as a backup does first. The status has the result."""
    target = state.required_target()
    with state.lock(patience=0):
        place, machine = destination.parse(target.destination), ids.machine_id()
        layout.require_marker(place, key_id := sealed_file.key_id(bytes.fromhex(target.public_key)))
        audit.check(place, machine, key_id, place.sizes(layout.machine_folder(machine)), _catalogue(target, machine))


def _catalogue(target: state.BackupTarget, machine: str) -> dict[str, Any]:
    """The record of the last snapshot, if this machine made it at this destination."""
    last = state.load("catalogue")
    return last if last.get("owner") == [*target, machine] else {}


def _make(target: state.BackupTarget) -> BackupOutcome:
    place, public_key = destination.parse(target.destination), bytes.fromhex(target.public_key)
    # Before any file is read, so that a forget during the run shows.
    machine, era, began = ids.machine_id(), forget_requests.era(), times.now()
    layout.require_marker(place, key_id := sealed_file.key_id(public_key))
    present = place.sizes(layout.machine_folder(machine))
    snapshots, last = layout.snapshot_names(present), _catalogue(target, machine)
    if layout.index_name(machine) not in present:
        layout.write_index(place, machine, snapshots)
    try:
        damage = audit.check(place, machine, key_id, present, last)
        notices = [f"The backup was damaged: {damage[0]} {state.AFTER_DAMAGE}"] if damage else []
    except (CvError, OSError) as error:  # a new snapshot matters more
        notices = [f"The stored snapshots were not checked: {explain(error)}"]

    damaged = state.load("status").get("damaged")
    sound = bool(last) and not damaged and last["era"] == era and layout.has_packs(present, machine, last["packs"])
    current = sound and snapshots[-1:] == [last["snapshot"]] and present[last["snapshot"]] == last["size"]
    aged = sound and abs(times.seconds(began) - times.seconds(last["base"])) > BASE_SECONDS
    # An old base gives way to a full snapshot, but only once there is something new to back up.
    reuse = sound and (not aged or (current and _is_unchanged(last)))
    with place.outbox() as outbox, Packer(place, outbox, machine, public_key) as packer:
        changes = Changes(last, packer, reuse=reuse)
        changes.store()
        packer.finish()

    catalogue: dict[str, Any] = dict(last, files=changes.entries, seen=changes.seen, folders=changes.empty_folders)
    created = bool(changes.changed or changes.removed) or not (current and reuse)
    if created:
        known = last.get("packs", {}) | packer.written
        used = {extent[0] for _, extents in changes.entries.values() for extent in extents}
        catalogue |= {
            "owner": [*target, machine],
            "era": era,
            "time": began,
            "base": last["base"] if reuse else began,
            "last_copies": _last_copies(place, last, snapshots, _lost(changes, last.get("era") != era), notices),
            "packs": {pack: known[pack] for pack in sorted(used)},
        }
    try:
        if created:
            _commit(place, machine, public_key, catalogue, snapshots)
            audit.note_written(machine, catalogue["snapshot"], packer.written)
        elif changes.reread:
            _save(catalogue)
    except _OvertakenError:
        packer.abandon()
        return _make(target)
    if changes.unreadable:
        raise CvError(
            f"The backup holds all but {len(changes.unreadable)} of the files or folders. "
            f"{explain(changes.unreadable[0])}"
        )
    written = sum(size for size, _ in packer.written.values()) + (catalogue["size"] if created else 0)
    changed = changes.changed + len(changes.removed)
    snapshot = layout.snapshot_id(catalogue["snapshot"])
    return BackupOutcome(snapshot, created, not reuse, len(changes.entries), changed, written, notices)


def _is_unchanged(last: dict[str, Any]) -> bool:
    return sources.scan().stamps == {name: seen.partition("|")[0] for name, seen in last["seen"].items()}


def _commit(place: Destination, machine: str, public_key: bytes, catalogue: dict[str, Any], earlier: list[str]) -> None:
    number = layout.snapshot_number(earlier[-1]) + 1 if earlier else 1
    manifest = {"host": machines.own_name(), "files": catalogue["files"], "folders": catalogue["folders"]}
    header = {"machine": machine, "number": number}
    header |= {field: catalogue[field] for field in ("time", "last_copies", "era", "packs")}
    sealed = sealed_file.seal(
        json.dumps(manifest, separators=(",", ":"), check_circular=False).encode(), public_key, header
    )
    name = layout.snapshot_name(machine, number, sealed.content)
    catalogue |= {"snapshot": name, "size": len(sealed.content)}
    # Saved first, so that a snapshot which the catalogue does not know means a lost catalogue, and never a crash.
    _save(catalogue)
    layout.write_checked(place, name, sealed)
    layout.write_index(place, machine, [*earlier, name])


def _save(catalogue: dict[str, Any]) -> None:
    with forget_requests.lock():
        if forget_requests.era() != catalogue["era"]:
            raise _OvertakenError
        state.save("catalogue", catalogue)


def _last_copies(
    place: Destination, last: dict[str, Any], snapshots: list[str], lost: list[str], notices: list[str]
) -> list[str]:
    """The snapshots that pruning must keep. The newest joins them unless all that it holds is known to live on."""
    if not snapshots:
        return []
    newest, kept = snapshots[-1], set(last.get("last_copies", []))
    if not last or (
        newest != last["snapshot"] and layout.snapshot_number(newest) >= layout.snapshot_number(last["snapshot"])
    ):
        named = sealed_file.header_of(place.read(newest) or b"").get("last_copies")
        kept |= {layout.snapshot_id(newest), *map(str, named if isinstance(named, list) else [])}
    elif lost:
        kept.add(id := layout.snapshot_id(newest))
        notices.append(
            f"{lost[0]}{f' and {len(lost) - 1:,} more' if lost[1:] else ''} vanished or was rewritten, so snapshot "
            f"{id} stays until you drop it. `cv backup restore --snapshot {id}` brings back what is missing."
        )
    return [id for id in map(layout.snapshot_id, snapshots) if id in kept]


def _lost(changes: Changes, forgot: bool) -> list[str]:
    """What `forget` erased has already left the catalogue, though it may also have renamed ids in other files."""
    lost = changes.shrunk + ([] if forgot else changes.rewritten)
    if changes.removed:
        merged = {old for project in registry.all_projects() for old in project.known("merged")}
        present = set(map(sources.identity, changes.entries))
        lost += [
            name
            for name in filter(_is_irreplaceable, changes.removed)
            if sources.identity(name) not in present and (sources.is_session(name) or name.split("/")[1] not in merged)
        ]
    return sorted(filter(_is_irreplaceable, lost))


def _is_irreplaceable(name: str) -> bool:
    return name.count("/") >= 2 and name.split("/")[2] != "exports" and not os.path.basename(name).startswith(".")
