"""Results go to stdout and notices to stderr. Colour, progress and questions need a terminal."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from functools import cache
from typing import TypeVar

from vault.errors import UsageError
from vault.wording import count as count

Item = TypeVar("Item")

BOLD, DIM, RED, GREEN, YELLOW, CYAN = "1", "2", "31", "32", "33", "36"

# Captured text must not drive the terminal, so control characters are shown as their pictures (␛).
_VISIBLE = {code: 0x2400 + code for code in range(0x20) if chr(code) not in "\t\n"}
_VISIBLE |= dict.fromkeys(range(0x7F, 0xA0), 0xFFFD)
# These reorder or break the line, and have no picture.
_SPELT_OUT = {code: f"<U+{code:04X}>" for code in (*range(0x2028, 0x202F), *range(0x2066, 0x206A))}


class Styled(str):
    """Text that is already safe, and may hold our own colours."""


def visible(text: str) -> str:
    if isinstance(text, Styled) or text.replace("\n", "").isprintable():
        return text
    return text.replace("\r\n", "\n").translate(_VISIBLE | _SPELT_OUT).encode(errors="replace").decode()


def in_line(text: str) -> str:
    """As `visible`, for a name or path, where a line break would pass for the start of another."""
    return visible(text.replace("\n", "\u240a").replace("\t", "\u2409"))


@cache
def _is_for_a_terminal() -> bool:
    """This holds through a pager too."""
    return bool(sys.__stdout__ and sys.__stdout__.isatty())


def styled(text: str, style: str) -> Styled:
    coloured = _is_for_a_terminal() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Styled(f"\x1b[{style}m{visible(text)}\x1b[0m" if coloured and text else visible(text))


def say(*parts: str) -> None:
    """Print the parts, joined, as one line."""
    sys.stdout.write("".join(map(visible, parts)) + "\n")


@contextmanager
def paged(*, wanted: bool = True) -> Iterator[None]:
    """On a terminal, what is printed meanwhile goes through the user's pager. With `less`, one screen just prints."""
    if not (wanted and (pager := _pager())):
        yield
        return
    import subprocess

    sys.stdout.flush()
    options = {"LESS": "FRX", **os.environ}
    process = subprocess.Popen(pager, shell=True, stdin=subprocess.PIPE, env=options, text=True, errors="replace")
    assert process.stdin
    try:
        with suppress(BrokenPipeError), process.stdin as pipe, redirect_stdout(pipe):  # the user may quit early
            yield
    finally:
        while process.returncode is None:  # Ctrl-C is the pager's own key
            with suppress(KeyboardInterrupt):
                process.wait()


def _pager() -> str:
    if not (sys.stdout.isatty() and sys.stdin.isatty()) or os.environ.get("TERM", "dumb") == "dumb":
        return ""
    from shutil import which

    pager = os.environ.get("PAGER", "less")
    return pager if pager.strip() and which(pager.split()[0]) else ""


def notice(text: str) -> None:
    """Only an indented line may follow the first, so that a break in a name cannot pass for another message."""
    sys.stderr.write("cv: " + "\n  ".join(map(in_line, text.split("\n  "))) + "\n")


def notices(texts: Iterable[str]) -> None:
    for text in texts:
        notice(text)


def print_json(value: object) -> None:
    """Events and sessions may stand anywhere in `value`."""
    sys.stdout.write(json.dumps(value, default=lambda item: item.as_json()) + "\n")


def result(value: object, *lines: str, as_json: bool) -> None:
    """Print a result for a program, or else in words."""
    if as_json:
        print_json(value)
    else:
        for line in lines:
            say(line)


def table(rows: list[list[str]]) -> None:
    """Aligned columns under a heading row."""
    rows = [list(map(in_line, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for number, row in enumerate(rows):
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        say(line if number else styled(line, DIM))


def one_line(text: str, length: int) -> str:
    line = " ".join(text[: length * 8].split())
    return line if len(line) <= length else line[: length - 1] + "…"


def size(length: int) -> str:
    return f"{length / 1e6:,.1f} MB" if length >= 1e6 else f"{length / 1e3:.1f} kB"


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str) -> str:
    sys.stderr.write(f"{visible(question)} ")
    sys.stderr.flush()
    if not (answer := sys.stdin.readline()):
        raise KeyboardInterrupt  # Ctrl-D must not pass for the default answer
    return answer.strip()


def confirm(question: str, *, yes: bool, default: bool = False) -> bool:
    """`yes` is the `--yes` flag, which is the only way to agree without a terminal."""
    if yes:
        return True
    sys.stdout.flush()  # what the question is about comes first, also in a pipe
    if not can_ask():
        raise UsageError(f"{question} There is no terminal to ask on: add --yes to agree.")
    answer = ask(f"{question} [{'Y/n' if default else 'y/N'}]").lower()
    return answer in ("y", "yes") or (default and not answer)


def progress(items: Iterable[Item], unit: str, total: int | None = None) -> Iterable[Item]:
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, total=total, unit=f" {unit}", leave=False, delay=0.2)
