"""Reading a session file for the index: only what was appended since last time, and a long file in slices."""

import os
import stat
import time
from collections.abc import Iterator
from typing import BinaryIO
from zlib import crc32

from vault.errors import DamagedFileError
from vault.events import Event, Session
from vault.index import freshness
from vault.redaction import KnownSecrets
from vault.store import session_file
from vault.store.sanitizer import clean_event, mask_session

SLICE_BYTES = 4_000_000
# An append that is still unfinished after this long was cut short.
SETTLING_SECONDS = 2


class HandWrittenError(Exception):
    """Part of the file takes its meaning from what comes before, so the file must be read whole."""


def open_session_file(path: str) -> BinaryIO:
    """Opens the file without waiting, should it be a pipe."""
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))


class Reading:
    """`size` and `checksum` are of what has been read. `stamp` is 0 if an append was under way.

    `just_masked` says that capture has just written all that the index lacks of the file, so it is not masked twice.
    """

    def __init__(self, file: BinaryIO, *, whole: bool, just_masked: bool = False) -> None:
        self._just_masked = just_masked and not whole
        self._file, self._status = file, os.fstat(file.fileno())
        if not stat.S_ISREG(self._status.st_mode):
            raise DamagedFileError(file.name, "it is not a plain file")
        self._is_old = time.time() - self._status.st_ctime > SETTLING_SECONDS
        self._front = b"" if whole else session_file.own_front_matter(file)
        self.stamp = freshness.stamp(self._status)
        self.size = self.checksum = 0

    def skip(self, size: int, checksum: int) -> bool:
        """Go past the first `size` bytes, if they are still those that had this checksum."""
        self._file.seek(0)
        while self._front and (content := self._file.read(min(SLICE_BYTES, size - self.size))):
            self._count(content)
        if not size or (self.size, self.checksum) != (size, checksum):
            self.size = self.checksum = 0
            self._just_masked = False
        return bool(self.size)

    def slices(self) -> Iterator[tuple[Session, list[Event]]]:
        """At least one. Only a slice from the file's start describes its session fully."""
        self._file.seek(self.size)
        waiting, is_last = b"", False
        while not is_last:
            wanted = max(SLICE_BYTES, len(waiting)) if self._front else -1
            read = self._file.read(wanted)
            content = session_file.committed(waiting + read)
            is_unfinished = len(content) < len(waiting) + len(read)
            is_last = is_unfinished or len(read) != wanted
            if is_unfinished and not self._is_old:
                self.stamp = 0
            cut = len(content) if is_last else session_file.last_event_start(content)
            content, waiting = content[:cut], content[cut:]
            if content or is_last:
                yield self._parse(content)

    def _parse(self, content: bytes) -> tuple[Session, list[Event]]:
        if not self.size:
            parsed = session_file.parse(content, self._file.name, self._status.st_mtime)
        elif addition := session_file.parse_addition(self._front, content, self._file.name):
            parsed = addition
        else:
            raise HandWrittenError
        is_own = bool(self._front) or session_file.is_own(content)
        self._count(content)
        return parsed if self._just_masked and is_own else masked(*parsed, is_own=is_own)

    def _count(self, content: bytes) -> None:
        """The checksum leaves out the hints, which an append updates in place."""
        start, end = (0, 0) if self.size else session_file.hints_span(content)
        self.checksum = crc32(memoryview(content)[end:], crc32(content[:start], self.checksum))
        self.size += len(content)


def masked(session: Session, events: list[Event], *, is_own: bool) -> tuple[Session, list[Event]]:
    """A file stays as a person or an earlier release wrote it, but its secrets must reach no look-up."""
    mask_session(session, events, KnownSecrets())
    return session, events if is_own else [clean_event(event) or event for event in events]
