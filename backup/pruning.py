"""Dropping this machine's old snapshots, then the packs that no snapshot needs. It needs no private key."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from backup import archive, forget_requests, layout, new_snapshot, sealed_file, state
from backup.archive import Archive
from backup.layout import Snapshot
from vault import files, ids, times
from vault.errors import CvError
from vault.settings import insist_on, settings


@dataclass
class Pruned:
    dropped: list[str]
    kept: int
    bytes_freed: int
    notices: list[str] = field(default_factory=list)


def prune(*, forgotten: bool = False, drop: Sequence[str] = (), dry_run: bool = False) -> Pruned:
    """Apply the retention rules. Also drop the snapshots from before the last forget, or those with these ids."""
    key_id = sealed_file.key_id(bytes.fromhex(state.required_target().public_key))
    machine = ids.machine_id()
    if forgotten and not dry_run:
        new_snapshot.make()
    with state.lock(), archive.opened(None) as found:
        layout.require_marker(found.place, key_id)
        names = [name for name in found.names if layout.machine_of(name) == machine]
        chosen = {archive.find(found.names, reference) for reference in drop}
        if not chosen <= set(names):
            raise CvError("That snapshot is another machine's. Prune it there, or see `cv backup retire --help`.")
        whole = list(found.snapshots(names, key_id))
        if whole and whole[-1].name in chosen:
            raise CvError(f"Snapshot {whole[-1].id} is the newest good one, so it stays. Make a newer one first.")
        damaged = set(names) - {snapshot.name for snapshot in whole} - chosen
        notices = [
            f"Snapshot {id} is damaged, and the packs that it may need are kept until `cv backup prune --drop {id}`."
            for id in map(layout.snapshot_id, sorted(damaged))
        ]
        keep = retained(whole) - chosen
        if forgotten and (era := forget_requests.era()):
            older = {snapshot.name for snapshot in whole[:-1] if snapshot.era != era}
            precious = [snapshot for snapshot in layout.last_copies(whole) if snapshot.name in older & keep]
            keep -= older - {snapshot.name for snapshot in precious}
            notices += [
                f"Snapshot {snapshot.id} may hold forgotten text, but also the last copy of data that the vault lost. "
                f"Restore from it, or let it go with `cv backup prune --drop {snapshot.id}`."
                for snapshot in precious
            ]
            notices += [
                f"The snapshots of machine {other} may hold forgotten text too. If that machine is gone, "
                f"`cv backup retire {other}` drops them."
                for other in sorted(set(map(layout.machine_of, found.names)) - {machine})
            ]
        needed = {pack for snapshot in whole if snapshot.name in keep for pack in snapshot.pack_names()}
        dropped = [name for name in names if name not in keep | damaged]
        is_newest_damaged = whole and (
            state.load("status").get("damaged") or not layout.has_packs(found.sizes, machine, whole[-1].packs)
        )
        if dropped and is_newest_damaged:
            raise CvError("The backup is damaged, so nothing was dropped. Run `cv backup now` first.")
        spare = [] if damaged else _spare_files(found, machine, needed)
        if not dry_run:
            _delete(found, machine, dropped, sorted(keep | damaged), spare)
            state.note(pruned=times.now())
    freed = sum(found.sizes[name] for name in dropped + spare)
    return Pruned(list(map(layout.snapshot_id, dropped)), len(keep | damaged), freed, notices)


def retained(snapshots: list[Snapshot]) -> set[str]:
    """The names of those that the settings keep, given one machine's snapshots oldest first.

    Periods count only if they have a snapshot, so a long absence or a wrong clock ages nothing out.
    """
    insist_on("backup", "No snapshot was pruned.")
    rules = settings().backup
    keep = [*snapshots[-rules.keep_last :], *layout.last_copies(snapshots)]
    for period, count in (("%Y-%m-%d", rules.keep_daily), ("%G-%V", rules.keep_weekly), ("%Y-%m", rules.keep_monthly)):
        newest: dict[str, Snapshot] = {}
        for snapshot in reversed(snapshots):
            newest.setdefault(time.strftime(period, time.localtime(times.seconds(snapshot.time))), snapshot)
        keep += list(newest.values())[:count]
    return {snapshot.name for snapshot in keep}


def _spare_files(found: Archive, machine: str, needed: set[str]) -> list[str]:
    """Packs that nothing needs, and what killed runs left."""
    return [
        name
        for name in found.sizes
        if name.startswith(f"{layout.machine_folder(machine)}/")
        and (name.startswith(layout.pack_name(machine, "")) or name.endswith(files.TEMPORARY_SUFFIX))
        and name not in needed
    ]


def _delete(found: Archive, machine: str, dropped: list[str], kept: list[str], spare: list[str]) -> None:
    """In an order that leaves every remaining snapshot whole, wherever it is cut short."""
    if dropped:
        try:
            layout.write_index(found.place, machine, kept)
        except (CvError, OSError):  # a full destination has no room even for the index
            found.place.delete(dropped)
            layout.write_index(found.place, machine, kept)
        else:
            found.place.delete(dropped)
    found.place.delete(spare)
