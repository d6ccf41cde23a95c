"""The events' text and data, compressed in blocks. A block holds events of one session.

Blocks are only appended and blanked. SQLite then never moves one, which would leave a copy that `cv forget` misses.
"""

import json
import sqlite3
import zlib
from functools import lru_cache, partial

from vault.events import Event

# Larger blocks take less room, and more time for each event that is read.
BLOCK_BYTES = 40_000
# Zstandard compresses faster, but importing it would slow every search.
ZLIB_LEVEL = 4
BLOCKS_REMEMBERED = 128
# Where an event `e` lies: its block, and the offsets there of its text, its data and its end.
PLACE = "e.block, e.text_start, e.data_start, e.data_end"
DAMAGED = "A block of text is damaged"
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class _Block:
    """It is unpacked only as far as it is read."""

    def __init__(self, index: sqlite3.Connection, key: int) -> None:
        (self._packed,) = index.execute("SELECT content FROM blocks WHERE key = ?", (key,)).fetchone() or [b""]
        self._unpacker, self._content = zlib.decompressobj(), bytearray()

    def read(self, start: int, end: int) -> str:
        try:
            if end > len(self._content):
                self._content += self._unpacker.decompress(self._packed, end - len(self._content))
                self._packed = self._unpacker.unconsumed_tail
            if end <= len(self._content):
                return self._content[start:end].decode()
        except (zlib.error, UnicodeDecodeError):  # `suppress` would take longer than most readings
            pass
        raise sqlite3.DatabaseError(DAMAGED)


class Texts:
    """Reads and writes the blocks of one connection."""

    def __init__(self, index: sqlite3.Connection) -> None:
        self.index = index
        self._block = lru_cache(BLOCKS_REMEMBERED)(partial(_Block, index))

    def text(self, block: int, text_start: int, data_start: int, _data_end: int) -> str:
        return self._block(block).read(text_start, data_start)

    def text_and_data(self, block: int, text_start: int, data_start: int, data_end: int) -> tuple[str, str]:
        """The data is JSON, or nothing."""
        read = self._block(block).read
        data = read(data_start, data_end) if data_end > data_start else ""  # first, so that it unpacks once
        return read(text_start, data_start), data

    def add(self, events: list[Event], shard: int) -> list[tuple[tuple[int, int, int, int], str]]:
        """Stores the events, and gives the place and the JSON of each.

        The last one comes first in its block, since lists of threads read only how each session ends.
        """
        encoded = [(event.text.encode(), _to_json(event.data) if event.data else "") for event in reversed(events)]
        total = sum(len(text) + len(data) for text, data in encoded)
        even_size = total // (total // BLOCK_BYTES + 1)
        (block,) = self.index.execute("SELECT coalesce(max(key), 0) + 1 FROM blocks").fetchone()
        content, stored = bytearray(), []
        for number, (text, data) in enumerate(encoded, 1):
            start = len(content)
            content += text + data.encode()
            stored.append(((block, start, start + len(text), len(content)), data))
            if len(content) > even_size or number == len(encoded):
                packed = zlib.compress(content, ZLIB_LEVEL)
                self.index.execute("INSERT INTO blocks VALUES (?, ?, ?)", (block, shard, packed))
                block, content = block + 1, bytearray()
        return stored[::-1]

    def blank(self, session: int) -> None:
        sql = "UPDATE blocks SET content = x'' WHERE key IN (SELECT block FROM events WHERE session = ?)"
        self.index.execute(sql, (session,))


def check(index: sqlite3.Connection) -> None:
    """Raises DatabaseError if a block cannot be read."""
    try:
        for (packed,) in index.execute("SELECT content FROM blocks WHERE length(content)"):
            zlib.decompress(packed)
    except zlib.error:
        raise sqlite3.DatabaseError(DAMAGED) from None
