"""Secrets that were recognised once, and are looked for again where nothing gives them away."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from vault.redaction.spans import Span, looks_like_password, looks_like_phrase, looks_random, speaks_of_code

_WORD = r"[A-Za-z0-9]+|[^\W_A-Za-z0-9]+"
_ENDING_LENGTH = 4
_LONGEST_VALUE = 500
_FEW = 100


class KnownSecrets:
    """They are held in memory alone. A hash on disk would let anyone test guesses at a password."""

    def __init__(self) -> None:
        self._kinds: dict[str, str] = {}
        # By the ending of a value's longest word: how far into the value that word ends, and the value's length.
        self._shapes: dict[str, set[tuple[int, int]]] = {}

    def __len__(self) -> int:
        return len(self._kinds)

    def learn(self, text: str, spans: list[Span]) -> None:
        for start, end, kind in spans:
            if (value := text[start:end]) not in self._kinds and _is_distinctive(value):
                for spelling in _spellings(value):
                    self._keep(spelling, kind)

    def update(self, other: KnownSecrets) -> None:
        for value, kind in other._kinds.items() if other is not self else ():
            self._keep(value, kind)

    def _keep(self, value: str, kind: str) -> None:
        if word := max(re.finditer(_WORD, value), key=lambda word: len(word[0]), default=None):
            self._kinds.setdefault(value, kind)
            self._shapes.setdefault(word[0][-_ENDING_LENGTH:], set()).add((word.end(), len(value)))

    def spans(self, text: str) -> Iterator[Span]:
        """It goes by the text's words, so that its time does not grow with the number of secrets."""
        if len(self._kinds) < _FEW and not any(value in text for value in self._kinds):
            return
        for word in re.finditer(_WORD, text):
            for reach, length in self._shapes.get(word[0][-_ENDING_LENGTH:], ()):
                start = word.end() - reach
                if start >= 0 and (kind := self._kinds.get(text[start : start + length])):
                    yield start, start + length, kind


def _is_distinctive(value: str) -> bool:
    """A password such as `postgres` or `test-secret` is also an everyday word, which must stay readable elsewhere."""
    if not 6 <= len(value) <= _LONGEST_VALUE or "\n" in value or "[redacted" in value:
        return False
    if looks_like_password(value) or looks_random(value) or looks_like_phrase(value):
        return True
    is_long = len(value) >= (8 if value.isdigit() else 12)
    return is_long and not speaks_of_code(value) and not value.startswith(("/", "http"))


def _spellings(value: str) -> set[str]:
    """As typed, and as an address or a JSON string would hold it."""
    if value.isascii() and value.isalnum():
        return {value}
    from urllib.parse import quote, unquote

    return {value, unquote(value), quote(value, safe="", errors="replace"), json.dumps(value)[1:-1]}
