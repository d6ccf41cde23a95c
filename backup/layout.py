"""The files at a destination, and what they say without a key. See docs/reference/backup-format.md."""

import json
import re
from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple

from backup import sealed_file
from backup.destination import Destination
from backup.sealed_file import DamageError, Sealed
from vault import times
from vault.errors import CvError

MARKER = "contextvault-backup.json"
MACHINES = "machines"
_SNAPSHOT = re.compile(r"machines/[\w-]+/snapshots/\d{8}-[0-9a-f]{16}")

Extent = tuple[str, int, int]  # pack, offset in its plain bytes, length
Entry = tuple[int, list[Extent]]  # time of modification in nanoseconds, and where the bytes are


class Snapshot(NamedTuple):
    """The clear header of a snapshot file."""

    name: str
    machine: str
    key: str
    time: str
    last_copies: list[str]  # ids of earlier snapshots that hold data which the vault has since lost
    era: str  # changes with each forget
    packs: dict[str, tuple[int, str]]  # size and SHA-256

    @property
    def id(self) -> str:
        return snapshot_id(self.name)

    def pack_names(self) -> set[str]:
        return {pack_name(self.machine, pack) for pack in self.packs}


def size_of(entry: Entry) -> int:
    return sum(length for _, _, length in entry[1])


def last_copies(snapshots: list[Snapshot]) -> list[Snapshot]:
    """Those that may hold something that the machine's next snapshot lacks, though nobody forgot it."""
    named = {id for snapshot in snapshots for id in snapshot.last_copies}
    return [snapshot for snapshot in snapshots if snapshot.id in named]


def has_packs(sizes: dict[str, int], machine: str, packs: dict[str, tuple[int, str]]) -> bool:
    """Whether a listing of the destination has each of these packs, at its size."""
    return all(sizes.get(pack_name(machine, pack)) == size for pack, (size, _) in packs.items())


def machine_folder(machine: str) -> str:
    return f"{MACHINES}/{machine}"


def machine_of(name: str) -> str:
    return name.split("/")[1]


def pack_name(machine: str, pack: str) -> str:
    return f"{MACHINES}/{machine}/packs/{pack}"


def index_name(machine: str) -> str:
    return f"{MACHINES}/{machine}/index"


def snapshot_name(machine: str, number: int, content: bytes) -> str:
    """Numbered, because clocks go wrong. The digest shows damage to those who have no key."""
    return f"{MACHINES}/{machine}/snapshots/{number:08}-{_digest(content)}"


def snapshot_id(name: str) -> str:
    return name[-16:-8]


def snapshot_number(name: str) -> int:
    return int(name[-25:-17])


def snapshot_names(names: Iterable[str]) -> list[str]:
    """Each machine's, oldest first."""
    return sorted(filter(_SNAPSHOT.fullmatch, names))


def marker(key_id: str) -> bytes:
    return json.dumps({"format": sealed_file.FORMAT, "key": key_id}).encode() + b"\n"


def marked_key(content: bytes | None) -> str | None:
    key = sealed_file.header_of(content or b"").get("key")
    return key if isinstance(key, str) else None


def require_marker(destination: Destination, key_id: str) -> None:
    """Tells the real destination from the empty folder where its disk is usually mounted."""
    content = destination.read(MARKER)
    if content is None:
        raise CvError(
            f"No backup is at {destination.address}: {MARKER} is missing. Mount the disk, or if the file is gone "
            f"for good run `cv backup init {destination.address}`."
        )
    if content != marker(key_id):
        raise CvError(
            f"{MARKER} at {destination.address} is damaged, or made for another key or a newer cv. "
            f"Run `cv backup init {destination.address}`."
        )


def write_index(destination: Destination, machine: str, snapshots: Iterable[str]) -> None:
    """The snapshots that should exist, so that a missing one is noticed."""
    destination.write(index_name(machine), _index(name.rpartition("/")[2] for name in snapshots))


def read_index(source: Destination, machine: str) -> list[str]:
    name = index_name(machine)
    if (content := source.read(name)) is None:
        raise DamageError(name, "is missing")
    listed = content.decode(errors="replace").split()[:-1]
    names = [f"{machine_folder(machine)}/snapshots/{line}" for line in listed]
    if content != _index(listed) or names != snapshot_names(names):
        raise DamageError(name, "was altered or truncated: its checksum does not match")
    return names


def write_checked(destination: Destination, name: str, sealed: Sealed) -> None:
    destination.write(name, sealed.content)
    if not sealed.matches(destination.read(name) or b""):
        destination.delete([name])
        raise CvError(f"{destination.address} did not give back what was written to {name}. Check the disk or remote.")


def parse_snapshot(name: str, content: bytes | None, key_id: str, siblings: Iterable[str] = ()) -> Snapshot:
    if content is None:
        raise DamageError(name, "is missing")
    header, digest = sealed_file.header_of(content), _digest(content)
    whole = name.endswith(digest)
    if whole and header.get("format") != sealed_file.FORMAT:
        raise DamageError(
            name, f"has format {header.get('format')}, and this cv reads {sealed_file.FORMAT}: upgrade cv"
        )
    if header.get("key", key_id) != key_id:
        raise DamageError(name, "was made for another key" + ("" if whole else ", or altered"))
    if not whole:
        swapped = any(sibling.endswith(digest) for sibling in siblings)
        raise DamageError(name, "was swapped for another snapshot" if swapped else alteration(content))
    try:
        if name != snapshot_name(header["machine"], header["number"], content):
            raise DamageError(name, "was swapped for another snapshot, or renamed")
        packs = {pack: (int(size), str(digest)) for pack, (size, digest) in header["packs"].items()}
        if all(pack.isalnum() for pack in packs):
            time, kept, era = times.iso(header["time"]), list(map(str, header["last_copies"])), str(header["era"])
            return Snapshot(name, header["machine"], key_id, time, kept, era, packs)
    except (KeyError, TypeError, ValueError, AttributeError):
        pass
    raise DamageError(name, "is not a snapshot")


def check_pack(snapshot: Snapshot, pack: str, content: bytes) -> None:
    if sha256(content).hexdigest() == snapshot.packs[pack][1]:
        return
    header = sealed_file.header_of(content)
    moved, foreign = header.get("pack", pack) != pack, header.get("key", snapshot.key) != snapshot.key
    if moved and foreign:
        cause = "was made for another key"
    else:
        cause = "was swapped for another file, or altered" if moved else alteration(content)
    raise DamageError(pack_name(snapshot.machine, pack), cause)


def alteration(content: bytes) -> str:
    return "is truncated" if sealed_file.is_truncated(content) else "was altered: its checksum does not match"


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:16]


def _index(lines: Iterable[str]) -> bytes:
    listed = "".join(f"{line}\n" for line in lines).encode()
    return listed + _digest(listed).encode() + b"\n"
