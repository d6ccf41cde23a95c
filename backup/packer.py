"""Gathering bytes into packs, which other threads compress, encrypt, write and read back."""

import os
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from hashlib import sha256
from typing import Self

from backup import layout, sealed_file
from backup.destination import Destination
from backup.layout import Extent
from vault.errors import CvError

PACK_BYTES = 4 * 1024 * 1024
THREADS = 3  # two keep the cores busy while one waits for the write
PACKS_IN_OUTBOX = 64  # bounds the local disk space that a backup to a remote takes


class Packer:
    def __init__(self, destination: Destination, outbox: Destination, machine: str, public_key: bytes) -> None:
        self.written: dict[str, tuple[int, str]] = {}  # size and SHA-256 of each pack
        self._destination = destination
        self._outbox = outbox
        self._machine = machine
        self._public_key = public_key
        self._begun: list[str] = []
        self._sent = 0  # how many of those have left the outbox
        self._pool = ThreadPoolExecutor(THREADS)  # which starts none until a pack is full
        self._pending: deque[Future[None]] = deque()
        self._spare: list[memoryview] = []  # reused: fresh buffers cost page faults, and fragment the heap
        self._begin()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            with suppress(CvError, OSError):
                self.abandon()

    def add(self, piece: bytes | memoryview, extents: list[Extent]) -> None:
        """Store the piece, and extend `extents` by where it went."""
        if not piece:
            return
        if self._filled + len(piece) > PACK_BYTES:
            self._hand_over()
        offset, length = self._filled, len(piece)
        self._filled += length
        self._buffer[offset : self._filled] = piece
        if extents and extents[-1][0] == self._pack and extents[-1][1] + extents[-1][2] == offset:
            offset, length = extents[-1][1], length + extents.pop()[2]
        extents.append((self._pack, offset, length))

    def finish(self) -> None:
        """Returns once every pack has been read back."""
        if self._filled:
            self._store(self._pack, self._buffer, self._filled)
        self._send()
        self._pool.shutdown()

    def abandon(self) -> None:
        """Take back what a failed run wrote, which may be what filled the destination."""
        self._pool.shutdown(cancel_futures=True)
        self._destination.delete(self._begun)

    def _begin(self) -> None:
        self._pack, self._filled = os.urandom(8).hex(), 0
        self._buffer = self._spare.pop() if self._spare else memoryview(bytearray(PACK_BYTES))

    def _hand_over(self) -> None:
        while len(self._pending) >= THREADS:  # bounds the memory
            self._pending.popleft().result()
        if len(self._begun) - self._sent >= PACKS_IN_OUTBOX:
            self._send()
        self._pending.append(self._pool.submit(self._store, self._pack, self._buffer, self._filled))
        self._begin()

    def _store(self, pack: str, buffer: memoryview, filled: int) -> None:
        sealed = sealed_file.seal(buffer[:filled], self._public_key, {"pack": pack})
        self._spare.append(buffer)
        self._begun.append(name := layout.pack_name(self._machine, pack))
        layout.write_checked(self._outbox, name, sealed)
        self.written[pack] = (len(sealed.content), sha256(sealed.content).hexdigest())

    def _send(self) -> None:
        while self._pending:
            self._pending.popleft().result()
        self._spare.clear()  # makes room for rclone
        self._destination.collect(self._outbox, self._begun[self._sent :])
        self._sent = len(self._begun)
