"""What the rules share."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

Span = tuple[int, int, str]  # start, end, kind of secret

_PLACEHOLDER = r"""(?ix)
    \[redacted.* | \[forgotten.* | <[^<>]*>? | \$[{(].* | (?-i:\$(?:[A-Z_][A-Z\d_]*|[a-z_]+|\d))
    | \#?\{.*\} | \{\{.* | %s | %\(?\w+[%)]s?
    | [*x.•…_-]+ | (?:your|my|the)[_ -][a-z_ -]+ | none | null | nil | true | false | undefined"""


def positions(cues: bytes, cue: bytes) -> Iterator[int]:
    position = cues.find(cue)
    while position >= 0:
        yield position
        position = cues.find(cue, position + len(cue))


def is_placeholder(value: str) -> bool:
    """Whether it only stands for a secret, as `$TOKEN`, `<password>` and `****` do."""
    return not value.strip() or bool(re.fullmatch(_PLACEHOLDER, value))


def looks_generated(value: str, length: int) -> bool:
    """Whether it has letters and digits, or mixed case that is no run of words, and is this long."""
    if len(value) < length or " " in value or not any(map(str.isalpha, value)):
        return False
    return any(map(str.isdigit, value)) or len(re.findall("[a-z][A-Z]", value)) * 6 > len(value)
