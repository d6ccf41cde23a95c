"""Restoring: choosing snapshots, unpacking them aside, and leaving out what was forgotten."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from backup import archive as archives
from backup import layout, sealed_file, sources, state
from backup.archive import Archive
from backup.restore import forgotten, live_merge, unpacker
from backup.restore.live_merge import FORGOTTEN, Origin, Staged, is_list
from backup.restore.unpacker import Unpacker
from backup.scratch import is_scratch, scratch_folder
from backup.sealed_file import DamageError
from vault import files, machines, paths, platform
from vault.errors import CvError
from vault.projects import registry
from vault.store import exclusions
from vault.wording import count

_LISTED_FILES, _PACKS_BETWEEN_FLUSHES = 10, 8


@dataclass
class Restored:
    snapshots: list[dict[str, str]] = field(default_factory=list)  # id, time, machine and host
    files: int = 0  # added or changed
    older: list[str] = field(default_factory=list)  # damaged, so taken from an earlier snapshot
    lost: list[str] = field(default_factory=list)  # damaged in every snapshot
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def summary(self, place: str = "") -> str:
        """What came back and what did not."""
        restored = f"Restored {count(self.files, 'file')}{f' to {place}' if place else ''}."
        if not (self.problems or self.lost or self.older):
            return restored if self.files else "Nothing was missing."
        sentences = [f"The backup is damaged. {restored}"]
        for names, fate in ((self.lost, "Not restored"), (self.older, "Taken from an earlier snapshot")):
            if names:
                more = f" and {len(names) - _LISTED_FILES:,} more" if names[_LISTED_FILES:] else ""
                sentences.append(f"{fate}, because of damage: {', '.join(names[:_LISTED_FILES])}{more}.")
        return " ".join(sentences)


def restore(
    archive: Archive,
    key: X25519PrivateKey,
    *,
    snapshot: str | None = None,
    project: str | None = None,
    to: str | None = None,
    progress: unpacker.Progress = unpacker.silent,
) -> Restored:
    """Restore each machine's newest snapshot, or the one named. Damage is reported, and the rest still restored."""
    to = "" if to is None else _empty_folder(to)
    with state.lock(), scratch_folder(to) as scratch:  # the lock, so that no snapshot is made of half a restore
        run = _Run(archive, key, scratch, progress)
        staged = run.stage_all(snapshot, project)
        alone = len(set(map(layout.machine_of, archive.names))) == 1
        for part in staged:
            settled = alone and run.forgotten <= part.forgotten
            run.result.notices += forgotten.screen(part, run.forgotten, run.newest_copies, settled=settled)
        if to:
            run.result.files = sum(len(part.times) for part in staged)
            _move_out(staged, to)
        else:
            run.result.files = live_merge.place(staged, run.forgotten, run.result.notices)
            for restored in run.result.snapshots:
                machines.learn(restored["machine"], restored["host"])
        os.sync()  # before success is reported; one call costs far less than one for each file
    return run.result


class _Run:
    def __init__(self, archive: Archive, key: X25519PrivateKey, scratch: str, progress: unpacker.Progress) -> None:
        self.result = Restored(problems=archive.problems)
        self.forgotten = exclusions.forgotten_ids()
        self._archive = archive
        self._key = key
        self._scratch = scratch
        self._progress = progress
        self._projects: set[str] = set()
        self._names = archive.expected(sealed_file.key_id_of(key))
        self._newest: dict[str, tuple[Staged, Unpacker]] = {}

    def stage_all(self, reference: str | None, project: str | None) -> list[Staged]:
        """Newest first."""
        chosen = None if reference is None or reference == "latest" else archives.find(self._names, reference)
        staged = []
        for machine in dict.fromkeys(map(layout.machine_of, self._names)):
            history = [name for name in reversed(self._names) if layout.machine_of(name) == machine]
            if chosen and chosen != history[0]:  # what was forgotten since, or elsewhere, stays forgotten
                self._stage(history, f"{machine}-newest", project=None, only_lists=True)
            if chosen:
                if chosen not in history:
                    continue
                self._archive.open(chosen, self._key)  # raises: no earlier one stands in for one that was named
                history = history[history.index(chosen) :]
            if part := self._stage(history, machine, project):
                staged.append(part)
            if not chosen:
                self._mention_last_copies(history[::-1])
        if not staged:
            cause = " ".join(self._archive.problems) or "It holds no snapshot yet."
            raise CvError(f"Nothing could be restored from {self._archive.place.address}. {cause}")
        if project and not any(part.vaults() for part in staged) and not self._archive.problems:
            raise CvError(f"The backup has no project '{project}'. It has: {', '.join(sorted(self._projects))}.")
        return sorted(staged, key=lambda part: part.origin.time, reverse=True)

    def newest_copies(self, name: str) -> Iterator[tuple[Staged, bytes]]:
        """The file as each machine last had it. A session may have moved to another vault since."""
        folder = os.path.join(self._scratch, "copies")
        for part, source in self._newest.values():
            same = (other for other in source.manifest.files if sources.identity(other) == sources.identity(name))
            if found := name if name in source.manifest.files else next(same, None):
                files.remove(os.path.join(folder, found))
                if not source.extract([found], folder):
                    yield part, files.read_bytes(os.path.join(folder, found))

    def _flushing(self, packs: Iterable[object], unit: str, total: int) -> Iterator[object]:
        """The thread that only waits has the disk write meanwhile, so that little is left for the end."""
        for number, pack in enumerate(self._progress(packs, unit, total), 1):
            yield pack
            if number % _PACKS_BETWEEN_FLUSHES == 0:
                platform.sync_disk(self._scratch)

    def _stage(self, history: list[str], label: str, project: str | None, only_lists: bool = False) -> Staged | None:
        """Unpack the first readable snapshot of `history`. Later ones in it stand in for its damaged files."""
        part, wanted = None, set[str]()
        for name in history:
            try:
                source = Unpacker(self._archive, name, self._key)
            except DamageError as error:
                self._archive.report(error)
                continue
            snapshot, held = source.snapshot, source.manifest.files.keys()
            if not part:
                origin = Origin(snapshot.machine, snapshot.id, snapshot.time)
                part = Staged(origin, files.make_folder(os.path.join(self._scratch, label)))
                self._newest.setdefault(snapshot.machine, (part, source))
                lists = {file for file in held if paths.is_copy_of(file, FORGOTTEN)}
                wanted = lists if only_lists else self._begin(part, source, project)
            whole = (wanted & held) - source.extract(wanted & held, part.folder, self._flushing)
            part.times |= dict.fromkeys(whole, snapshot.time)
            if snapshot.id != part.origin.id:
                self.result.older += sorted(whole)
            if not (wanted := wanted - whole):
                break
        self.result.lost += sorted(wanted)
        if part:
            part.forgotten = exclusions.read_forgotten(part.path(FORGOTTEN))
            self.forgotten |= part.forgotten
        return part

    def _begin(self, part: Staged, source: Unpacker, project: str | None) -> set[str]:
        """The files to unpack."""
        origin, manifest = part.origin, source.manifest
        described = {"id": origin.id, "time": origin.time, "machine": origin.machine, "host": manifest.host}
        self.result.snapshots.append(described)
        prefixes = self._vaults_called(project, source, f"{part.folder}-projects") if project else ("",)
        for folder in manifest.folders:
            if folder.startswith(prefixes):
                files.make_folder(part.path(folder))
        return {name for name in manifest.files if name.startswith(prefixes) or is_list(name)}

    def _vaults_called(self, project: str, source: Unpacker, folder: str) -> tuple[str, ...]:
        vaults = {name.split("/")[1] for name in source.manifest.files if name.count("/") > 1}
        records = {vault: f"{sources.VAULTS}/{vault}/{registry.PROJECT_FILE}" for vault in vaults}
        source.extract(source.manifest.files.keys() & records.values(), folder)
        wanted = {project.casefold()}
        with suppress(CvError):  # it need not be on this machine
            wanted.update(registry.named(project).all_ids)
        prefixes = []
        for vault, record in records.items():
            name = str(files.read_expendable(os.path.join(folder, record)).get("name") or vault)
            self._projects.add(name)
            if wanted & {vault, name.casefold()}:
                prefixes.append(f"{sources.VAULTS}/{vault}/")
        return tuple(prefixes)

    def _mention_last_copies(self, names: list[str]) -> None:
        whole = list(self._archive.snapshots(names, sealed_file.key_id_of(self._key)))
        if precious := [snapshot.id for snapshot in layout.last_copies(whole)]:
            self.result.notices.append(
                f"Data that the vault later lost may be in snapshot {', '.join(precious)}. "
                f"To bring that back too, restore again with --snapshot {precious[-1]}."
            )


def _empty_folder(path: str) -> str:
    folder = os.path.abspath(os.path.expanduser(path))
    if os.path.isfile(folder) or not all(map(is_scratch, files.names_in(folder))):
        raise CvError(f"{folder} is not empty, and nothing is ever overwritten. Give --to a new or empty folder.")
    return files.make_folder(folder)


def _move_out(staged: list[Staged], folder: str) -> None:
    for part in staged:
        home = files.make_folder(os.path.join(folder, part.origin.machine)) if staged[1:] else folder
        for name in os.listdir(part.folder):
            os.rename(part.path(name), os.path.join(home, name))
