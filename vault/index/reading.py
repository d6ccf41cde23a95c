"""Reading a session file for the index: all of it, or only what was appended since."""

from __future__ import annotations

import os
import stat
import time
from zlib import crc32

from vault.errors import DamagedFileError
from vault.index import freshness
from vault.store import session_file

# An append that is still unfinished after this long was cut short.
SETTLING_SECONDS = 2


class Reading:
    """`events` are all of the file's, unless `appended`. `settled` is false while an append is under way."""

    def __init__(self, path: str, known_size: int = 0, known_checksum: int = 0) -> None:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                raise DamagedFileError(path, "it is not a plain file")
            is_old = time.time() - status.st_ctime > SETTLING_SECONDS
            content = session_file.committed(file.read())
        self.size = len(content)
        self.settled = is_old or self.size == status.st_size
        self.stamp = freshness.stamp(status) if self.settled else 0
        self.checksum = _checksum(content, self.size)
        addition = None
        if 0 < known_size <= self.size and _checksum(content, known_size) == known_checksum:
            addition = session_file.parse_addition(content, known_size, path)
        self.appended = addition is not None
        self.session, self.events = addition or session_file.parse(content, path, status.st_mtime)


def _checksum(content: bytes, size: int) -> int:
    """Of the first `size` bytes, without the hints that an append updates in place."""
    start, end = session_file.hints_span(content)
    view = memoryview(content)
    return crc32(view[end:size], crc32(view[:start]))
