"""Masking secrets in text.

Python's regular expressions are too slow to run over everything that is captured. So each rule is tried only where
a plain substring search has found its cue.
"""

from __future__ import annotations

from vault.redaction.assignments import assigned_secrets
from vault.redaction.private_keys import private_keys
from vault.redaction.spans import Span
from vault.redaction.tokens import vendor_tokens
from vault.redaction.usage import credentials_in_use

SHORTEST_SECRET_TEXT = 6


def redact(text: str, *, keep_lines: bool = False) -> str:
    """The text with each secret replaced by `[redacted:KIND]`. With `keep_lines`, what follows keeps its line."""
    if len(text) < SHORTEST_SECRET_TEXT:
        return text
    cues = text.encode("ascii", "replace").lower()  # one byte for each character, so positions agree
    spans = [
        *private_keys(text, cues),
        *vendor_tokens(text, cues),
        *credentials_in_use(text, cues),
        *assigned_secrets(text, cues),
    ]
    return _masked(text, spans, keep_lines) if spans else text


def _masked(text: str, spans: list[Span], keep_lines: bool) -> str:
    parts, position = [], 0
    for start, end, kind in sorted(spans, key=lambda span: span[0]):
        if start >= position:
            parts += [text[position:start], f"[redacted:{kind}]"]
        if keep_lines:
            parts.append("\n" * text.count("\n", max(start, position), end))
        position = max(position, end)
    return "".join(parts) + text[position:]
