"""Finding a piece of text in any case and spelling that cv may have stored it in, and masking it."""

import json
import re
import unicodedata
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from vault.errors import UsageError
from vault.events import FORGOTTEN_MARK
from vault.redaction import fills_the_gaps

SHORTEST_TEXT, LONGEST_TEXT = 4, 20_000
# A title or long output may have been cut in the middle of the text.
_SHORTEST_PIECE = 6
_CUT = re.compile(r"(…\Z|\n\[… [\d,]+ characters left out …\]\n)")
_REFERENCES = ("ends", "during", "from", "to", "version_of")


class Mask:
    def __init__(self, text: str) -> None:
        self._text = text = text.strip()
        if not SHORTEST_TEXT <= len(text) <= LONGEST_TEXT or text.lower() in FORGOTTEN_MARK:
            raise UsageError(
                f"The text to forget must be {SHORTEST_TEXT} to {LONGEST_TEXT:,} characters long, "
                f"and no part of '{FORGOTTEN_MARK}'."
            )
        forms = {unicodedata.normalize(form, text) for form in ("NFC", "NFD")} | {text}
        forms |= {encode(form) for form in forms for encode in _ENCODINGS}
        spellings = (r"\s+".join(map(re.escape, form.split())) for form in sorted(forms, key=len, reverse=True))
        self._pattern = re.compile("|".join(spellings), re.IGNORECASE)
        # Runs of these characters are written alike in every spelling.
        run = max(re.findall(r"[A-Za-z0-9]+", text), key=len, default="")
        pieces = (text[:_SHORTEST_PIECE], text[-_SHORTEST_PIECE:])
        self._probes = {run.lower().encode(), *(piece.encode(errors="replace").lower() for piece in pieces)}

    def may_be_in(self, content: bytes) -> bool:
        """A quick test that never misses."""
        lowered = content.lower()
        return b"\0" in content or any(probe in lowered for probe in self._probes)

    def text(self, text: str) -> str:
        parts = _CUT.split(self._pattern.sub(FORGOTTEN_MARK, text))
        for cut in range(1, len(parts), 2):
            parts[cut - 1] = _without_start(parts[cut - 1], self._text, FORGOTTEN_MARK)
            parts[cut + 1] = _without_start(parts[cut + 1][::-1], self._text[::-1], FORGOTTEN_MARK[::-1])[::-1]
        return "".join(parts)

    def value(self, value: Any) -> Any:
        """Any JSON value. Ids that name other events and sessions stay."""
        if isinstance(value, dict):
            return {key: item if key in _REFERENCES else self.value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if isinstance(value, str):
            return self.text(value)
        return FORGOTTEN_MARK if isinstance(value, int) and str(value) == self._text else value

    def content(self, content: bytes) -> bytes:
        """A file of unknown structure. All other bytes stay."""
        if not self.may_be_in(content):
            return content
        wide = content.startswith(b"\xff\xfe") and len(content) % 2 == 0  # as Windows editors save
        encoding = ("utf-16-le", "surrogatepass") if wide else ("utf-8", "surrogateescape")
        return self.text(content.decode(*encoding)).encode(*encoding)


def _without_start(part: str, text: str, mark: str) -> str:
    """Mask the start of `text` where `part` ends with it."""
    lengths = range(min(len(part), len(text)), _SHORTEST_PIECE - 1, -1)
    return next((part[:-n] + mark for n in lengths if part[-n:].lower() == text[:n].lower()), part)


_ENCODINGS: tuple[Callable[[str], str], ...] = (
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: quote(text, safe="", errors="replace"),
)


def is_masked_copy(masked: str, text: str) -> bool:
    """Whether `masked` is what `cv forget --text` left of `text`."""
    return fills_the_gaps(text, masked.split(FORGOTTEN_MARK))


def with_masked_lines(content: bytes, masked_copy: bytes) -> bytes:
    """`content`, with each line that the copy has masked. A masked line that could stand for several is passed over."""
    lines, others = (text.decode(errors="surrogateescape").split("\n") for text in (content, masked_copy))
    gone = set(lines) - set(others)
    for masked in (line for line in others if FORGOTTEN_MARK in line):
        if len(fitting := [line for line in gone if is_masked_copy(masked.rstrip(), line.rstrip())]) == 1:
            lines = [masked if line == fitting[0] else line for line in lines]
    return "\n".join(lines).encode(errors="surrogateescape")
