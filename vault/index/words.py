"""Text as the full-text index gets it and reads it.

A row is deleted by repeating its text, so a change to `searchable` or `titled` needs a new VERSION.
"""

import sqlite3
from typing import Any

from vault.index.schema import TOKENIZER
from vault.text.tokens import humps, spaced

LONGEST_IDENTIFIER = 80
# Elsewhere the title repeats the first prompt, or says nothing.
TITLED_KINDS = ("chat", "document", "recording")
# Indexed between parts of a row that no phrase may span.
GAP = " \ue000 "
_SHAPES = bytes(
    ord("a" if letter.islower() or letter.isdigit() else "A" if letter.isupper() else " ")
    for letter in map(chr, range(128))
).ljust(256)


def searchable(text: str) -> str:
    """Gives the text, followed by the parts of its camelCase words."""
    return GAP.join([spaced(text), *(" ".join(humps(name)) for name in _camel_case_words(text))])


def titled(text: str, kind: str, title: str) -> str:
    """Gives the text of a session's first event, with the title if that adds to it."""
    adds = kind in TITLED_KINDS and not title.startswith("Untitled") and title.rstrip("…") not in text
    return f"{text}\n{title}" if adds else text


def _camel_case_words(text: str) -> list[str]:
    # Searching the text's shape is several times faster than a regular expression.
    raw = text.encode(errors="replace")
    shape, found = raw.translate(_SHAPES), set()
    if b"A" in shape:
        for hump in (b"aA", b"AAa"):
            end = 0
            while (at := shape.find(hump, end)) >= 0:
                start, end = shape.rfind(b" ", 0, at) + 1, shape.find(b" ", at) % (len(shape) + 1)
                if end - start <= LONGEST_IDENTIFIER:
                    found.add(raw[start:end].decode())
    return sorted(found)


class Scratch:
    """An empty full-text table, to stem and match text that is not in the index by the index's own rules."""

    def __init__(self) -> None:
        self._table = sqlite3.connect(":memory:", check_same_thread=False)
        self._table.executescript(
            f"""CREATE VIRTUAL TABLE row USING fts5 (text, content = '', columnsize = 0, tokenize = '{TOKENIZER}');
                CREATE VIRTUAL TABLE stems USING fts5vocab (row, instance);"""
        )
        self._stems: dict[str, str] = {}

    def stem(self, word: str) -> str:
        if word not in self._stems:
            self._stems[word] = " ".join(self._ask({1: word}, "SELECT term FROM stems ORDER BY offset"))
        return self._stems[word]

    def matching(self, texts: dict[int, str], expression: str) -> set[int]:
        """Gives the keys of those that match."""
        rows = {key: searchable(texts[key]) for key in sorted(texts)}
        return set(self._ask(rows, "SELECT rowid FROM row WHERE row MATCH ?", expression))

    def _ask(self, rows: dict[int, str], sql: str, *values: str) -> list[Any]:
        self._table.executemany("INSERT INTO row (rowid, text) VALUES (?, ?)", rows.items())
        found = [row[0] for row in self._table.execute(sql, values)]
        self._table.rollback()
        return found
