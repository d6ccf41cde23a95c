"""Opening packs and writing the files that they hold."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from io import BufferedIOBase, BytesIO
from typing import Any, NamedTuple

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from backup import layout, sealed_file
from backup.archive import Archive
from backup.layout import Snapshot
from backup.sealed_file import DamageError
from vault import files
from vault.errors import explain

# Wraps the work's steps to show progress: (items, unit, total).
Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]
_THREADS, _PIECE_BYTES = 2, 128 * 1024


class _Part(NamedTuple):
    offset: int  # in its pack
    length: int
    name: str
    position: int  # in its file


def silent(items: Iterable[Any], unit: str, total: int) -> Iterable[Any]:
    return items


def visit_packs(
    archive: Archive,
    packs: list[tuple[Snapshot, str]],
    key: X25519PrivateKey,
    visit: Callable[[str, BufferedIOBase], object],
    progress: Progress,
) -> None:
    """Give `visit` the plain bytes of each pack. Of a damaged one, which is reported, it gets any authentic start."""

    def open_one(snapshot: Snapshot, pack: str) -> None:
        name = layout.pack_name(snapshot.machine, pack)
        try:
            content = source.read(name)
        except OSError as error:
            return archive.report(DamageError(name, f"cannot be read: {explain(error).rstrip('.')}"))
        try:
            if content is None:
                raise DamageError(name, "is missing")
            layout.check_pack(snapshot, pack, content)
            with sealed_file.unsealed(name, content, key) as plain:
                visit(pack, plain)
        except DamageError as error:
            archive.report(error)
            # The header is bound to the stream, so another pack's bytes cannot pass for this one's.
            if content and sealed_file.header_of(content).get("pack") == pack:
                visit(pack, BytesIO(sealed_file.intact_start(content, key)))

    names = (layout.pack_name(snapshot.machine, pack) for snapshot, pack in packs)
    with archive.place.nearby(name for name in names if name in archive.sizes) as source:
        pool = ThreadPoolExecutor(_THREADS)
        try:
            for future in progress([pool.submit(open_one, *item) for item in packs], "packs", len(packs)):
                future.result()
        finally:
            pool.shutdown(cancel_futures=True)


class Unpacker:
    """The files of one snapshot. Opening a damaged one raises DamageError."""

    def __init__(self, archive: Archive, name: str, key: X25519PrivateKey) -> None:
        self._archive, self._key = archive, key
        self.snapshot, self.manifest = archive.open(name, key)

    def extract(self, names: Iterable[str], folder: str, progress: Progress = silent) -> set[str]:
        """Write these files into the private `folder`. Returns those that are not whole, of which nothing is left."""
        entries = {name: self.manifest.files[name] for name in names}
        waiting: dict[str, list[_Part]] = defaultdict(list)  # by pack
        for name, (_, extents) in entries.items():
            position = 0
            for pack, offset, length in extents:
                waiting[pack].append(_Part(offset, length, name, position))
                position += length
        for parent in {name.rpartition("/")[0] for name in entries}:
            files.make_folder(os.path.join(folder, parent))

        def write_parts(pack: str, plain: BufferedIOBase) -> None:
            waiting[pack] = [part for part in sorted(waiting[pack]) if not write(part, plain)]

        def write(part: _Part, plain: BufferedIOBase) -> bool:
            modified, extents = entries[part.name]
            plain.seek(part.offset)
            with _opened(f"{folder}/{part.name}", modified if len(extents) == 1 else None) as descriptor:
                position, end = part.position, part.position + part.length
                while position < end and (piece := memoryview(plain.read(min(end - position, _PIECE_BYTES)))):
                    while piece:
                        written = os.pwrite(descriptor, piece, position)
                        position, piece = position + written, piece[written:]
            return position == end

        visit_packs(self._archive, [(self.snapshot, pack) for pack in waiting], self._key, write_parts, progress)
        broken = {part.name for parts in waiting.values() for part in parts}
        for name, (modified, extents) in entries.items():
            if name in broken:
                files.remove(f"{folder}/{name}")
            elif len(extents) != 1:
                with _opened(f"{folder}/{name}", modified):
                    pass
        return broken


@contextmanager
def _opened(path: str, modified: int | None) -> Iterator[int]:
    """Creates the file if need be, and in the end gives it that time, if there is one."""
    descriptor = files.private(path, os.O_WRONLY | os.O_CREAT)
    try:
        yield descriptor
        if modified is not None:
            os.utime(descriptor, ns=(modified, modified))
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        os.close(descriptor)
