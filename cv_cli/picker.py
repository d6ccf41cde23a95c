"""Choosing a thread on a terminal: type to filter, move with the arrows, and take one with Enter."""

import os
import re
import select
import sys
import termios
import tty
from codecs import getincrementaldecoder
from collections.abc import Iterator
from unicodedata import combining, east_asian_width

from cv_cli import output
from cv_cli.views import thread_view
from vault import times
from vault.errors import CvError
from vault.events import Event
from vault.store.sanitizer import clean_text
from vault.threads.finder import Finder
from vault.threads.thread import Thread

MOST_ROWS, PREVIEW_ROWS = 10, 4
_KEY = re.compile(r"\x1b[\[O][0-9;]*[A-Za-z~]|.", re.DOTALL)
_MOVES = {"\x1b[A": -1, "\x1bOA": -1, "\x10": -1, "\x1b[B": 1, "\x1bOB": 1, "\x0e": 1, "\t": 1}
_CANCELS = ("\x1b", "\x03", "\x04")
_NO_WRAP, _WRAP, _CLEAR_BELOW = "\x1b[?7l", "\x1b[?7h", "\r\x1b[J"
_MARK_PASTES, _PLAIN_PASTES, _PASTE_START, _PASTE_END = "\x1b[?2004h", "\x1b[?2004l", "\x1b[200~", "\x1b[201~"
_SEVERAL_LINES = re.compile(r"[\r\n]\s*[^\x00-\x20\x7f]")
_UNFINISHED_KEY = re.compile(rb"\x1b(?:[\[O][0-9;]*)?\Z")


def pick(finder: Finder, question: str, *, projects: bool) -> Thread:
    """It draws on stderr, below the cursor, and leaves nothing behind. Raises KeyboardInterrupt if the user leaves."""
    settings = termios.tcgetattr(0)
    try:
        tty.setraw(0, termios.TCSADRAIN)
        sys.stderr.write(_MARK_PASTES)
        return _Picker(finder, question, projects).run()
    finally:
        sys.stderr.write(_CLEAR_BELOW + _WRAP + _PLAIN_PASTES)
        sys.stderr.flush()
        termios.tcsetattr(0, termios.TCSADRAIN, settings)


def is_possible() -> bool:
    return output.can_ask() and os.environ.get("TERM", "dumb") != "dumb"


class _Picker:
    def __init__(self, finder: Finder, question: str, projects: bool) -> None:
        self._finder = finder
        self._question = question
        self._projects = projects
        self._typed = ""
        self._searched: str | None = None
        self._place = 0
        self._found: list[tuple[Thread, Event | None]] = []

    def run(self) -> Thread:
        self._draw()
        self._finder.get_ready()
        for keys in _keys():
            for key in keys:
                if key in _CANCELS:
                    raise KeyboardInterrupt
                if key not in ("\r", "\n"):
                    self._obey(key)
                elif found := self._matches():
                    return found[self._place][0]
            self._draw()
        raise KeyboardInterrupt

    def _obey(self, key: str) -> None:
        if key in _MOVES:
            rows = len(self._matches())
            self._place = (self._place + _MOVES[key]) % max(rows, 1)
        elif key in ("\x7f", "\x08"):
            self._typed = self._typed[:-1]
        elif key in ("\x15", "\x17"):  # Ctrl-U and Ctrl-W
            self._typed = self._typed.rstrip().rpartition(" ")[0] * (key == "\x17")
        elif key.isprintable():
            self._typed += key

    def _matches(self) -> list[tuple[Thread, Event | None]]:
        if self._searched != self._typed:
            self._searched, self._place = self._typed, 0
            rows = min(MOST_ROWS, max(_size().lines - PREVIEW_ROWS - 3, 1))
            try:
                self._found = self._finder.find(self._typed, rows)
            except CvError:  # a half-typed query may be no query yet
                self._found = []
        return self._found

    def _draw(self) -> None:
        found, width = self._matches(), _size().columns
        rows = [self._row(thread, number == self._place, width) for number, (thread, _) in enumerate(found)]
        rows += ["", *self._preview(*found[self._place], width)] if found else ["  No thread holds these words."]
        rows = rows[: max(_size().lines - 1, 1)]
        prompt = _fitted(f"{self._question} {self._typed}", width).rstrip() + " " * (self._typed[-1:] in ("", " "))
        hint = "" if self._typed else _dim("type to filter, ↑↓ to move, Enter to take, Esc to leave")
        below = "".join(f"\r\n{row}" for row in rows)
        sys.stderr.write(f"{_NO_WRAP}{_CLEAR_BELOW}{prompt}{hint}{below}\x1b[{len(rows)}A\r{prompt}")
        sys.stderr.flush()

    def _row(self, thread: Thread, is_chosen: bool, width: int) -> str:
        place = thread.latest.project if self._projects else thread.latest.source
        facts = f"{thread.state_in_words} · {place} · {times.clock(thread.last_active or thread.latest.ended_at)}"
        text = f"{_fitted(thread.title, max(width - 50, 20))}  {_fitted(facts, 44)}"
        return f"\x1b[7m> {text}\x1b[0m" if is_chosen else f"  {text}"

    def _preview(self, thread: Thread, match: Event | None, width: int) -> list[str]:
        lines = [f"{thread.id} · {thread_view.place(thread, project=self._projects)}"]
        for label, event in (("Asked", thread.last_request), ("Replied", thread.last_reply), ("Found", match)):
            if event:
                start = event.text.casefold().find(self._typed.casefold().split()[0]) - 30 if event is match else 0
                lines.append(f"{label}: {'…' * (start > 0)}{clean_text(event.text[:50_000])[max(start, 0) :]}")
        return [_dim(f"  {_fitted(line, width - 3)}") for line in lines]


def _keys() -> Iterator[list[str]]:
    """All that has been typed since the last call, so that a paste is searched once."""
    decoder, is_pasting = getincrementaldecoder("utf-8")("ignore"), False
    while typed := os.read(0, 4096):
        if _UNFINISHED_KEY.search(typed) and select.select([0], [], [], 0.05)[0]:
            typed += os.read(0, 4096)  # an arrow's bytes may arrive apart
        keys, text = [], decoder.decode(typed)
        if not is_pasting and _PASTE_START not in text and _SEVERAL_LINES.search(text):  # not every paste is marked
            text = _PASTE_START + text + _PASTE_END
        for key in _KEY.findall(text):
            if key in (_PASTE_START, _PASTE_END):
                is_pasting = key == _PASTE_START
            else:  # a pasted line break must not take a thread
                keys.append(" " if is_pasting and not key.isprintable() else key)
        yield keys


def _size() -> os.terminal_size:
    size = os.get_terminal_size(2)
    return size if size.columns and size.lines else os.terminal_size((80, 24))


def _dim(text: str) -> str:
    return text if os.environ.get("NO_COLOR") else f"\x1b[2m{text}\x1b[0m"


def _fitted(text: str, columns: int) -> str:
    """Captured text on one line of exactly so many columns."""
    kept: list[str] = []
    for letter in output.visible(" ".join(text[: columns * 8].split())):
        wide = 0 if combining(letter) else 1 + (east_asian_width(letter) in "WF")
        if wide >= columns:
            return "".join(kept) + "…".ljust(columns)
        kept.append(letter)
        columns -= wide
    return "".join(kept) + " " * columns
