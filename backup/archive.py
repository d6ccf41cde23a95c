"""Reading a destination: which snapshots it holds, and what is wrong with them."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from backup import destination, layout, sealed_file, sources, state
from backup.destination import Destination
from backup.layout import Entry, Snapshot
from backup.sealed_file import DamageError
from vault.errors import CvError

# Nothing that could lead out of the folder restored to.
_SAFE_NAME = re.compile(rf"{re.escape(sources.CONFIG)}|{sources.VAULTS}(/(?!\.\.?(/|\Z))[^/\0]+)+")


class Manifest(NamedTuple):
    host: str
    files: dict[str, Entry]
    folders: list[str]


class Archive:
    def __init__(self, place: Destination, sizes: dict[str, int], headers: Destination) -> None:
        self.place = place
        self.sizes = sizes
        self.names = layout.snapshot_names(sizes)
        self.problems: list[str] = []
        self.damaged: set[str] = set()
        self._headers = headers
        self._marker = place.read(layout.MARKER)

    @property
    def in_use(self) -> bool:
        return self._marker is not None or bool(self.names)

    def require_backup(self) -> None:
        if not self.in_use:
            raise CvError(
                f"No backup is at {self.place.address}. Name the folder that holds {layout.MARKER}, "
                "and check that its disk is mounted."
            )

    def key_ids(self) -> list[str]:
        """The keys that the files claim, the commonest first. More than one means damage."""
        claims = [layout.marked_key(content) for content in map(self._headers.read, self.names[-5:])]
        claims.append(layout.marked_key(self._marker))
        return sorted(dict.fromkeys(filter(None, reversed(claims))), key=claims.count, reverse=True)

    def check_key(self, key: X25519PrivateKey) -> None:
        if (known := self.key_ids()) and sealed_file.key_id_of(key) not in known:
            raise CvError(
                f"The backup at {self.place.address} was made for another key: this recovery code is not its own."
            )

    def expected(self, key_id: str) -> list[str]:
        """The snapshots that are there or should be. Notes damage to the marker and the indexes."""
        if self._marker != layout.marker(key_id):
            cause = "is missing" if self._marker is None else "was altered, truncated or made for another key"
            self.report(DamageError(layout.MARKER, cause))
        names = set(self.names)
        for machine in sorted({layout.machine_of(name) for name in self.sizes if _is_header(name)}):
            try:
                names.update(layout.read_index(self._headers, machine))
            except DamageError as error:
                self.report(error)
        return sorted(names)

    def snapshot(self, name: str, key_id: str) -> Snapshot:
        return layout.parse_snapshot(name, self._headers.read(name), key_id, self.names)

    def snapshots(self, names: list[str], key_id: str) -> Iterator[Snapshot]:
        """Those that are whole; the others are reported."""
        for name in names:
            try:
                yield self.snapshot(name, key_id)
            except DamageError as error:
                self.report(error)

    def manifest(self, snapshot: Snapshot, key: X25519PrivateKey) -> Manifest:
        with sealed_file.unsealed(snapshot.name, self._headers.read(snapshot.name) or b"", key) as stream:
            plain = stream.read()
        try:
            fields = json.loads(plain)
            manifest = Manifest(str(fields["host"]), fields["files"], fields["folders"])
            safe = all(map(_SAFE_NAME.fullmatch, [*manifest.files, *manifest.folders]))
            _check_numbers(manifest.files.values())
            packs = {pack for _, extents in manifest.files.values() for pack, _, _ in extents}
        except (ValueError, KeyError, TypeError, AttributeError):
            raise DamageError(snapshot.name, "is not a snapshot") from None
        if not safe:
            raise DamageError(snapshot.name, "names a file outside the vaults, so cv did not write it")
        if not packs <= snapshot.packs.keys():
            raise DamageError(snapshot.name, "needs a pack that it does not list")
        return manifest

    def open(self, name: str, key: X25519PrivateKey) -> tuple[Snapshot, Manifest]:
        snapshot = self.snapshot(name, sealed_file.key_id_of(key))
        return snapshot, self.manifest(snapshot, key)

    def report(self, problem: DamageError) -> None:
        if problem.name not in self.damaged:
            self.damaged.add(problem.name)
            self.problems.append(str(problem))


@contextmanager
def opened(address: str | None) -> Iterator[Archive]:
    """That destination, or this machine's own."""
    if address is None and not state.target():
        raise CvError("Backups are not set up on this machine. Add --from DEST, or run `cv backup init DEST`.")
    place = destination.parse(state.required_target().destination if address is None else address)
    sizes = place.sizes(layout.MACHINES)
    with place.nearby(filter(_is_header, sizes)) as headers:
        yield Archive(place, sizes, headers)


def find(names: list[str], reference: str) -> str:
    """The snapshot with this id, or with an id that starts so."""
    wanted = reference.strip().lower()
    found = [name for name in names if wanted and layout.snapshot_id(name).startswith(wanted)]
    if len(found) != 1:
        cause = "Several snapshots start with" if found else "There is no snapshot"
        raise CvError(f"{cause} '{reference}'. `cv backup list` lists them.")
    return found[0]


def _check_numbers(entries: Iterable[Entry]) -> None:
    for modified, extents in entries:
        sizes = [number for _, *place in extents for number in place]
        if not all(isinstance(number, int) and 0 <= number < 2**63 for number in (abs(modified), *sizes)):
            raise ValueError


def _is_header(name: str) -> bool:
    return bool(layout.snapshot_names([name])) or name == layout.index_name(layout.machine_of(name))
