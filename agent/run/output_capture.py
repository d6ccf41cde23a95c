"""The watcher's work for a program with no transcript: turning its output into events.

Output waits in memory, never on disk, until it is masked. A long run is stored in pieces, each ending at a pause.
"""

import os
import re
import shlex
import threading
import time

from avt import Vt  # type: ignore[attr-defined]
from avt.util import TextCollector  # type: ignore[attr-defined]

from agent.run.capture_process import STATUS_MARK, save_quietly
from vault import ids, runs, times
from vault.errors import CvError, explain
from vault.events import Event, Session, command_event
from vault.projects import checkout
from vault.runs import Run
from vault.store import exclusions, markdown, sanitizer
from vault.store.capture import capture, clean_events

_READ_BYTES = 1 << 18
_KEPT_BYTES = 1 << 16  # of the head and of the tail of a flood: more than the vault keeps
_PIECE_SECONDS, _PAUSE_SECONDS = 5, 1
_LONGEST_PIECE_SECONDS = 60
_LONGEST_SECRET_BYTES = 16_384
_UNSTORED_PIECES = 200
_OPEN_KEY = re.compile(rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?!.*-----END )", re.DOTALL)
_FULL_SCREEN = re.compile(r"\x1b\[\?(?:1049|1047|47)h.*?(?:\x1b\[\?(?:1049|1047|47)l|\Z)", re.DOTALL)


class _Output:
    """The head and tail of what has come since the last piece. Reading never waits for the vault."""

    def __init__(self, inbox: int) -> None:
        self.ended = threading.Event()
        self.first = self.last = 0.0  # on the monotonic clock
        self._pauses_ended: int | None = 0  # when the piece began
        self._lock = threading.Lock()
        self._head, self._tail, self._skipped = bytearray(), bytearray(), 0
        threading.Thread(target=self._read, args=[inbox], daemon=True).start()

    def _read(self, inbox: int) -> None:
        while data := os.read(inbox, _READ_BYTES):
            with self._lock:
                self.last = time.monotonic()
                if not self.first:
                    self.first, self._pauses_ended = self.last, _count_pauses(ended_only=True)
                room = 0 if self._tail else _KEPT_BYTES - len(self._head)
                self._head += data[:room]
                self._tail += data[room:]
                self._skipped += max(0, len(self._tail) - _KEPT_BYTES)
                del self._tail[:-_KEPT_BYTES]
            if len(data) < _READ_BYTES // 16:
                time.sleep(0.002)  # fewer, larger reads leave the processor to the relay
        self.ended.set()

    def overlaps_a_pause(self) -> bool:
        """A piece has no inner times, so such a one is dropped whole."""
        if not self.first:
            return False
        return self._pauses_ended is None or self._pauses_ended != _count_pauses(ended_only=False)

    def take(self, *, whole: bool = False) -> list[bytes]:
        """One piece, or a head and a tail. Unless `whole`, it leaves what may be half a secret for the next time."""
        with self._lock:
            pieces = [bytes(self._head + self._tail)]
            if self._skipped:
                gap = f"\x18\n[… about {self._skipped:,} bytes left out …]".encode()  # CAN ends a cut escape code
                pieces = [_complete(bytes(self._head)) + gap, _after_fragment(bytes(self._tail))]
            last = pieces[-1]
            pieces[-1] = last if whole else _complete(last)
            rest = last[len(pieces[-1]) :]
            self._head, self._tail, self._skipped = bytearray(rest[:_KEPT_BYTES]), bytearray(rest[_KEPT_BYTES:]), 0
            self.first = 0.0
        return pieces


def record(command: list[str], run: Run, pid: int, size: os.terminal_size | None, inbox: int) -> list[str]:
    output = _Output(inbox)
    line, place = shlex.join(command), checkout.find(run.folder)
    session = Session(
        ids.stable_id("run", run.id),
        "terminal",
        title=line,
        started_at=times.iso(run.started),
        kind="terminal",
        cwd=run.folder,
        git_branch=place.branch(),
        interactive=False,
    )
    run.note_process(pid)
    save_quietly(run)
    waiting: list[Event] = []

    def add(pieces: list[bytes], began: float) -> None:
        when, texts = times.iso(time.time() - (time.monotonic() - began)), [readable(piece, size) for piece in pieces]
        waiting.extend(Event(ids.random_id(), "output", when, text) for text in texts if text)

    while not output.ended.wait(_PAUSE_SECONDS / 2):
        began, now = output.first, time.monotonic()
        if began and now - began > (_PIECE_SECONDS if now - output.last > _PAUSE_SECONDS else _LONGEST_PIECE_SECONDS):
            if output.overlaps_a_pause():
                output.take(whole=True)
            else:
                add(output.take(), began)
            _store(run, session, waiting)
    began, dropped = output.first, output.overlaps_a_pause()
    *heads, tail = output.take(whole=True)
    add([] if dropped else heads, began)
    rest, marked, status = tail.rpartition(STATUS_MARK)
    if not marked:  # the wrapper was killed
        rest = status
    code = int(status) if marked else None
    details = {"by": "user", "cwd": run.folder, "duration": round(run.age(), 3)}
    if code is None or code < 0:
        code, details["interrupted"] = code and 128 - code, True
    text = "" if dropped else readable(rest, size)
    waiting.append(command_event(ids.random_id(), times.now(), line, text, code, **details))
    _store(run, session, waiting)
    if not run.failure:
        run.unregister()
        return []
    if _keep_for_later(run, session, waiting):
        return [f"The output is not stored yet. {run.failure} The next cv command stores it once that is mended."]
    run.unregister()
    return [f"The output was not stored. {run.failure}"]


def readable(output: bytes, size: os.terminal_size | None) -> str:
    """What a terminal of that size shows after it, scrollback included, with long lines whole."""
    text = output.decode(errors="replace")
    if b"\0" in output and text.count("\ufffd") > len(text) // 10:
        return "[binary output, not kept]"
    text = _FULL_SCREEN.sub("", text)
    screen = TextCollector(Vt((size and size.columns) or 200, (size and size.lines) or 50, 0))
    lines = screen.feed_str(text.replace("\n", "\r\n")) + screen.flush()
    return "\n".join(line.rstrip() for line in lines).strip("\n")


def _store(run: Run, session: Session, waiting: list[Event]) -> None:
    try:
        capture(session, waiting)
        waiting.clear()
        run.failure = ""
    except (OSError, CvError) as error:
        run.failure = explain(error)
        del waiting[:-_UNSTORED_PIECES]
    save_quietly(run)


def _keep_for_later(run: Run, session: Session, waiting: list[Event]) -> bool:
    try:
        events = clean_events(session, exclusions.allowed(session.id, waiting))
        session.title = sanitizer.clean_title(session.title)
        session.git_branch = sanitizer.clean_field(session.git_branch)
    except (OSError, CvError):  # with no settings there is no masking
        return False
    run.unstored, run.ended = markdown.render_session(session, events), True
    run.keep_for_later()
    return bool((saved := runs.load(run.path)) and saved.ended)


def _count_pauses(*, ended_only: bool) -> int | None:
    """None if there is no telling."""
    try:
        return sum("to" in pause or not ended_only for pause in exclusions.pauses())
    except (OSError, CvError):
        return None


def _complete(output: bytes) -> bytes:
    open_key = _OPEN_KEY.search(output, max(0, len(output) - _LONGEST_SECRET_BYTES))
    return output[: output.rfind(b"\n", 0, open_key.start() if open_key else None) + 1]


def _after_fragment(tail: bytes) -> bytes:
    """Without the rest of the line or key that it starts in."""
    key_end = tail.find(b"-----END ", 0, _LONGEST_SECRET_BYTES)
    start = key_end if key_end >= 0 and b"-----BEGIN " not in tail[:key_end] else 0
    boundary = tail.find(b"\n", start) + 1 or tail.find(b"\r") + 1 or tail.find(b" ") + 1
    return tail[boundary or _LONGEST_SECRET_BYTES :]
