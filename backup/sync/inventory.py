"""The files of a vault that travel, each with a digest by which two machines tell that they have the same."""

import os
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from math import isqrt
from zlib import crc32

from vault import caches, files, paths
from vault.events import SHARED
from vault.memory.memory_file import MEMORY_FILE, without_block
from vault.projects.registry import Project
from vault.store import folders, session_file
from vault.store.links import LINKS_FILE

Version = tuple[int, int]  # of a file: its length, and its digest
Inventory = dict[str, Version]  # by name in the vault
Written = dict[tuple[object, ...], Version]  # what a sync has just received, by `identity`
HEAD_BYTES = 4096
_DEEPEST, _LONGEST_PART = 12, 240


def travels(name: str) -> bool:
    """Sessions, memory and links do. No such name can lead out of a vault, or to a hidden file."""
    parts = name.split("/")
    is_entry = len(parts) == 2 and parts[0] == paths.MEMORY and name.lower().endswith(".md")
    return (
        (paths.is_session_file(name) or is_entry or name in (MEMORY_FILE, LINKS_FILE))
        and len(parts) <= _DEEPEST
        and all(map(is_plain_name, parts))
    )


def stays_here(content: bytes) -> bool:
    """A damaged file does, and so does a teammate's share: a merge would bring back what its author has withdrawn."""
    front_matter = content[:HEAD_BYTES].partition(b"\n---\n")[0]
    return b"\0" in content[:64] or f'\nkind: "{SHARED}"\n'.encode() in front_matter


def is_plain_name(name: str) -> bool:
    printable = name.isprintable() and "/" not in name
    return printable and name[:1] not in ("", ".") and len(name.encode()) <= _LONGEST_PART


def read(project: Project, name: str) -> bytes:
    """As it travels: without an unfinished append, and without the block of `memory.md` that each machine generates."""
    content = files.read_bytes(project.file(name))
    return without_block(content) if name == MEMORY_FILE else session_file.committed(content)


def version(content: bytes) -> Version:
    """The hints that an append changes in place are left out, so that a session's beginning keeps its digest."""
    start, end = session_file.hints_span(content)
    digest = sha256(content[:start])
    digest.update(memoryview(content)[end:])
    return len(content), int.from_bytes(digest.digest()[:8]) >> 1


def is_as_it_travels(name: str, content: bytes) -> bool:
    """Tells whether a file with this content would be listed with that content's version."""
    return name != MEMORY_FILE and b"\0" not in content and not stays_here(content)


def identity(name: str, status: os.stat_result) -> tuple[object, ...]:
    """It stays the same when a file is moved into a vault, and changes when the file is written."""
    return name, status.st_dev, status.st_ino, status.st_mtime_ns, status.st_size


def of(project: Project, written: Written) -> Inventory:
    """Only the files that changed since the last time are read, unless they were moved in as they were `written`."""
    kept: dict[str, list[int]] = caches.recall(paths.SYNC_INVENTORIES(project.id), "") or {}
    found = {}
    for name, status in statuses(project):
        stamp = status.st_ctime_ns + status.st_size
        if (known := kept.get(name)) and known[0] == stamp:
            found[name] = known
        elif received := written.get(identity(name, status)):
            found[name] = [stamp, *received]
        elif travels(name) and os.path.isfile(project.file(name)):
            with suppress(FileNotFoundError):
                if not stays_here(content := read(project, name)):
                    found[name] = [stamp, *version(content)]
    if found != kept:
        caches.keep(paths.SYNC_INVENTORIES(project.id), "", found)
    return {name: (length, digest) for name, (_, length, digest) in found.items()}


def statuses(project: Project) -> Iterator[tuple[str, os.stat_result]]:
    """Of the files that may travel."""
    others = [(paths.MEMORY, files.names_in(project.file(paths.MEMORY))), ("", [MEMORY_FILE, LINKS_FILE])]
    for folder, names in (*folders.session_folders(project.path), *others):
        try:
            descriptor = os.open(project.file(folder), os.O_RDONLY | os.O_DIRECTORY)
        except (FileNotFoundError, NotADirectoryError):
            continue
        prefix = folder and f"{folder}/"
        try:
            for name in names:
                try:  # by descriptor, each stat is spared the walk down the path
                    yield prefix + name, os.stat(name, dir_fd=descriptor)
                except FileNotFoundError:
                    continue
        finally:
            os.close(descriptor)


def summary(inventory: Inventory, buckets: int = 0) -> list[int]:
    """A digest for each of some buckets of names. Only the buckets that differ between two machines are listed."""
    sums = [0] * (buckets or isqrt(len(inventory)) + 1)
    for name, (_, digest) in inventory.items():
        mark = crc32(name.encode())
        sums[mark % len(sums)] += digest * (mark | 1)
    return [total % (2**61 - 1) for total in sums]


def in_buckets(inventory: Inventory, chosen: set[int]) -> Inventory:
    buckets = isqrt(len(inventory)) + 1
    return {name: known for name, known in inventory.items() if crc32(name.encode()) % buckets in chosen}
