"""Reading JSON Lines that an agent appends to, at the cost of what is new."""

import json
import os
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from io import BufferedIOBase, BufferedReader, FileIO

from agent.adapter.reader import Batch, Reader, UnreadableError
from agent.adapter.records import MALFORMED, Record, parse_record
from vault import ids, times
from vault.events import Session

BATCH_CHARACTERS = 4_000_000
LONGEST_LINE = 128 * 1024 * 1024
_MARK_BYTES = 256
_IDLE_RECORDS = 5  # the most that opening and closing a session writes, of those that have a time
_BOOKMARK_EVERY_BYTES = 1_000_000


class HistoryNeededError(Exception):
    """A record depends on what lies before the bookmark that reading went on from. It starts again from the top."""


class LineReader(Reader):
    """For JSON Lines that the agent appends to. A subclass implements `handle`, and `own_session` for `peek`."""

    record_start = b""  # how a record begins, to find one that was written straight after half of another

    def reset(self) -> None:
        super().reset()
        self.borrowed: list[Iterator[Batch]] = []  # from other files, to come before what is emitted
        self._offset = 0
        self._mid_line = False  # whether more records of the same line are to come
        self._mark = ""
        self._latest_times: deque[object] = deque(maxlen=_IDLE_RECORDS + 1)

    def handle(self, record: Record) -> None:
        """Emit the record's events. It may trust the record's shape: what it raises counts as damage."""
        raise NotImplementedError

    def own_session(self, record: Record) -> Session | None:
        """The file's session, if this record tells it."""
        raise NotImplementedError

    def earlier_files(self) -> list[str]:
        """Finished files that this one continues, oldest first."""
        return []

    def begin_file(self, path: str) -> None:
        """Called before each file's first record."""

    def caught_up(self) -> None:
        """Called when there is no more to read for now."""

    def state(self) -> Record | None:
        """As JSON, the little that `restore` needs to go on from here, or None if that is too much just now.

        It must hold no captured text. A reader without it starts from the top in each process.
        """
        return None

    def restore(self, state: Record) -> None:
        """From here on, `handle` raises HistoryNeededError for a record that needs more than `state` had."""

    def resume(self, bookmark: Record) -> None:
        self.restore(bookmark["state"])
        self._offset, self._mark, self.damaged = int(bookmark["offset"]), bookmark["mark"], int(bookmark["damaged"])
        self.unknown, self.bookmark, self.resumed = Counter(bookmark["unknown"]), bookmark, True

    def grew_without_a_message(self, since: str) -> bool:
        busy = len(self._latest_times) > _IDLE_RECORDS and times.iso_or(self._latest_times[0], "") >= since
        return super().grew_without_a_message(since) or (busy and (not self._message_at or self._message_at < since))

    def read(self) -> Iterator[Batch]:
        try:
            yield from self._read_on()
        except HistoryNeededError:
            self.reset()
            yield from self._read_on()
        self.caught_up()
        yield from self._drain()

    def _read_on(self) -> Iterator[Batch]:
        with open_transcript(self.path) as file:
            if not (self._offset and file.seekable() and self._mark == _mark(file, self._offset)):
                self.reset()
                for path in self.earlier_files():
                    self.begin_file(path)
                    with open_transcript(path) as earlier:
                        for record in self._records(earlier):
                            yield from self._handled(record)
                self.begin_file(self.path)
            start, due = file.seek(self._offset) if file.seekable() else 0, _BOOKMARK_EVERY_BYTES
            for record in self._records(file, None if self.end is None else self.end - start):
                yield from self._handled(record)
                if self._consumed > due and not self._mid_line and self._set_bookmark(file, start + self._consumed):
                    due = self._consumed + _BOOKMARK_EVERY_BYTES
            self._offset = start + self._consumed
            if file.seekable():
                self._mark = _mark(file, self._offset)
                self._set_bookmark(file, self._offset)

    def may_resume(self) -> bool:
        return os.path.isfile(self.path) and os.path.getsize(self.path) >= _BOOKMARK_EVERY_BYTES

    def _set_bookmark(self, file: BufferedIOBase, offset: int) -> bool:
        if offset < _BOOKMARK_EVERY_BYTES or not file.seekable() or (state := self.state()) is None:
            return False
        counts = {"unknown": dict(self.unknown), "damaged": self.damaged}
        self.bookmark = {"offset": offset, "mark": _mark(file, offset), "state": state, **counts}
        return True

    def peek(self) -> Session | None:
        try:
            with open_transcript(self.path) as file:
                for record in self._records(file):
                    try:
                        if session := self.own_session(record):
                            session.started_at = session.started_at or times.iso_or(record.get("timestamp"), "")
                            return session
                    except MALFORMED:
                        continue
            return None
        finally:
            self.reset()

    def _handled(self, record: Record) -> Iterable[Batch]:
        if "timestamp" in record:
            self._latest_times.append(record["timestamp"])
        try:
            self.handle(record)
        except MALFORMED:
            self.damaged += 1
        return self._drain() if self._characters > BATCH_CHARACTERS else ()

    def _drain(self) -> Iterator[Batch]:
        while self.borrowed:
            yield from self.borrowed.pop(0)
        yield from self.take()

    def _records(self, file: BufferedIOBase, most_bytes: int | None = None) -> Iterator[Record]:
        """Leaves in `_consumed` the bytes used, which exclude a last line that is still being written."""
        self._consumed = 0
        while (most_bytes is None or self._consumed < most_bytes) and (line := file.readline(LONGEST_LINE)):
            if (record := parse_record(line)) is not None:
                self._consumed += len(line)
                yield record
                continue
            records, whole = _run_together(line)
            if not (whole and records) and not line.endswith(b"\n") and len(line) < LONGEST_LINE:
                return
            if not whole:
                self.damaged += 1
                last = parse_record(line[line.rfind(self.record_start) :])
                records += [] if last is None else [last]
            for number, record in enumerate(records, 1):
                self._mid_line = number < len(records)
                self._consumed += 0 if self._mid_line else len(line)
                yield record
            self._consumed += 0 if records else len(line)


def _run_together(line: bytes) -> tuple[list[Record], bool]:
    """The whole records that a line begins with, where line feeds are missing, and whether that is all of it."""
    text, decoder = line.decode("utf-8-sig", "replace").strip(), json.JSONDecoder(strict=False)
    records, start = [], 0
    while text.startswith("{", start):
        try:
            record, start = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            break
        records.append(record)
        while text.startswith((" ", "\t", "\r"), start):
            start += 1
    return records, start == len(text)


def _mark(file: BufferedIOBase, offset: int) -> str:
    """Of the first and last bytes that were read. They differ once the file is replaced, rewritten or cut."""
    length = min(offset, _MARK_BYTES)
    return ids.stable_id(os.pread(file.fileno(), length, 0), os.pread(file.fileno(), length, offset - length))


def open_transcript(path: str) -> BufferedIOBase:
    if not path.endswith(".zst"):
        return BufferedReader(FileIO(path), 1 << 16)
    from vault.compression import zstd

    class Decompressed(zstd.ZstdFile):
        def seekable(self) -> bool:
            return False  # an offset in the text is none in the file

        def readline(self, size: int | None = -1, /) -> bytes:
            try:
                return super().readline(size)
            except EOFError:  # what comes before a cut is still good
                return b""
            except zstd.ZstdError as error:
                raise UnreadableError(f"It cannot be decompressed ({error}).") from None

    return Decompressed(path)
