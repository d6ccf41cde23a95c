"""Storing what changed since the last snapshot, and noticing what the vault has lost."""

import time
from collections.abc import Iterator
from hashlib import sha256
from itertools import chain
from typing import Any, NamedTuple, Self

from backup import sources
from backup.layout import Entry, Extent, size_of
from backup.packer import Packer
from vault import paths
from vault.errors import CvError

HEAD_BYTES = 4096  # stored anew after each append, since a session's hints lie in it
_SCANS = 5
_CLOCK_TICK_NS = 50_000_000


class Seen(NamedTuple):
    """A file as the last run read it. Kept as one string, because ten thousand are loaded in every run."""

    size: int
    head: str
    body: str

    @classmethod
    def parse(cls, text: str) -> Self:
        size, head, body = text.rpartition("|")[2].split()
        return cls(int(size), head, body)


class Changes:
    """Brings `entries` and `seen` from the last snapshot's to the vault's present state."""

    def __init__(self, catalogue: dict[str, Any], packer: Packer, *, reuse: bool) -> None:
        self.entries: dict[str, Entry] = catalogue.get("files", {})
        self.seen: dict[str, str] = catalogue.get("seen", {})
        self.empty_folders: list[str] = catalogue.get("folders", [])
        self.unreadable: list[OSError] = []
        self.reread = self.changed = 0
        self.removed: list[str] = []
        self.shrunk: list[str] = []  # sessions that became shorter, and other files that were emptied
        self.rewritten: list[str] = []  # other sessions that changed, but not by an append
        self._packer = packer
        self._stale = set() if reuse else set(self.entries)  # lie in packs that this snapshot must not use

    def store(self) -> None:
        for _ in range(_SCANS):
            if self._store_scan(sources.scan()):
                return
        raise CvError("Files keep moving in the vault. Let `cv move` or `cv forget` finish, then try again.")

    def _store_scan(self, scan: sources.Scan) -> bool:
        """False if a file was moved away before it was read."""
        self.unreadable, complete, data = scan.unreadable, True, paths.data()
        seen, stale = self.seen, self._stale
        for name in sorted(n for n, s in scan.stamps.items() if not seen.get(n, "").startswith(f"{s}|") or n in stale):
            try:
                self._store_file(name, paths.CONFIG() if name == sources.CONFIG else f"{data}/{name}")
            except _SourceError as failure:
                del scan.stamps[name]
                if isinstance(failure.error, FileNotFoundError):
                    complete = False
                else:
                    self.unreadable.append(failure.error)
        for name in self.entries.keys() - scan.stamps.keys():
            del self.entries[name]
            seen.pop(name, None)
            self.removed.append(name)
        self.empty_folders = sorted(scan.empty_folders)
        return complete

    def _store_file(self, name: str, path: str) -> None:
        read_at = time.time_ns()
        entry = self.entries.get(name)
        before = Seen.parse(self.seen[name]) if entry and name in self.seen else None
        reusable = entry[1] if entry and before and name not in self._stale else None
        try:
            status, pieces = sources.read(name, path)
        except OSError as error:
            raise _SourceError(error, path) from None
        now, extents, grew = self._pack(_guarded(pieces, path), before, reusable)
        if reusable is not None and not grew:  # rewritten, so the bytes that were passed over are needed after all
            self._stale.add(name)
            return self._store_file(name, path)
        if entry and now.size < size_of(entry) and (sources.is_session(name) or not now.size):
            self.shrunk.append(name)
        elif before and not grew and sources.is_session(name):
            self.rewritten.append(name)
        if reusable is None or now != before:
            self.entries[name] = (status.st_mtime_ns, extents)
            self.changed += 1
        self._stale.discard(name)
        self.reread += 1
        # A write within the same tick of the clock would leave the stamp as it is.
        stamp = sources.stamp(status) if abs(read_at - status.st_ctime_ns) > _CLOCK_TICK_NS else ""
        self.seen[name] = f"{stamp}|{now.size} {now.head} {now.body}"
        return None

    def _pack(
        self, pieces: Iterator[bytes], before: Seen | None, reusable: list[Extent] | None
    ) -> tuple[Seen, list[Extent], bool]:
        """Also returns whether the file still begins as it did. With `reusable`, only the head and tail are stored."""
        first = memoryview(next(pieces))
        head, body = first[:HEAD_BYTES], sha256()
        size, old_size = len(head), before.size if before else 0
        extents: list[Extent] = []
        same_body = old_size <= HEAD_BYTES
        head_digest = sha256(head).hexdigest()[:20]
        if reusable is None or before is None or head_digest != before.head:
            self._packer.add(head, extents)
            extents += _between(reusable or [], HEAD_BYTES, old_size)
        else:
            extents += reusable
        for piece in chain([first[HEAD_BYTES:]], map(memoryview, pieces)):
            old = max(0, min(len(piece), old_size - size))
            if old:
                body.update(piece[:old])
                same_body = size + old == old_size and before is not None and body.hexdigest()[:20] == before.body
            body.update(piece[old:])
            if reusable is None:
                self._packer.add(piece, extents)
            elif same_body:
                self._packer.add(piece[old:], extents)
            size += len(piece)
        grew = before is not None and same_body and size >= old_size
        return Seen(size, head_digest, body.hexdigest()[:20]), extents, grew


def _between(extents: list[Extent], start: int, stop: int) -> list[Extent]:
    """The extents that hold this range of the file."""
    part, position = [], 0
    for pack, offset, length in extents:
        low, high = max(start - position, 0), min(stop - position, length)
        if low < high:
            part.append((pack, offset + low, high - low))
        position += length
    return part


class _SourceError(Exception):
    """A file of the vault failed, which unlike a failing destination stops nothing else."""

    def __init__(self, error: OSError, path: str) -> None:
        self.error = OSError(error.errno, error.strerror, path)


def _guarded(pieces: Iterator[bytes], path: str) -> Iterator[bytes]:
    try:
        yield from pieces
    except OSError as error:
        raise _SourceError(error, path) from None
