"""Text that the user pipes in, or types unseen."""

import codecs
import json
import os
import sys
from collections.abc import Iterator
from functools import partial
from itertools import chain

from cv_cli import output

CHUNK_BYTES = 1 << 20


def as_it_arrives() -> Iterator[str]:
    """UTF-8, or the UTF-16 that Windows' programs write."""
    chunks = iter(partial(os.read, sys.stdin.fileno(), CHUNK_BYTES), b"")
    first, warned = next(chunks, b""), False
    for piece in codecs.iterdecode(chain([first], chunks), json.detect_encoding(first), "replace"):
        if "\ufffd" in piece and not warned:
            output.notice("Some of the input is not UTF-8, and reads as \ufffd. `iconv` converts other encodings.")
            warned = True
        yield piece


def text(longest: int = sys.maxsize) -> str:
    """It stops reading once it has more than `longest` characters, for the caller to refuse."""
    pieces, length = [], 0
    for piece in as_it_arrives():
        pieces.append(piece)
        if (length := length + len(piece)) > longest:
            break
    return "".join(pieces)


def secret(prompt: str, longest: int = 4096) -> str:
    if not sys.stdin.isatty():
        return text(longest)
    import getpass

    try:
        return getpass.getpass(prompt)
    except EOFError:
        raise KeyboardInterrupt from None
