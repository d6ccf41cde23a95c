"""Masking secrets in text.

Python's regular expressions are too slow to run over everything that is captured. So each rule is tried only where
a plain substring search has found its cue.
"""

import re
from collections.abc import Iterable

from vault.redaction import names, views
from vault.redaction.assignments import assigned_secrets
from vault.redaction.mentions import mentioned_secrets
from vault.redaction.records import record_secrets
from vault.redaction.recurrence import KnownSecrets as KnownSecrets
from vault.redaction.spans import Span, cues_of
from vault.redaction.tokens import private_keys, vendor_tokens
from vault.redaction.usage import command_passwords, credentials_in_use

MARK_START = "[redacted:"
MARK = r"\[redacted:[a-z-]+\]"
SHORTEST_SECRET_TEXT = 6
_DEEPEST_ESCAPING = 3
_MOST_ROUNDS = 3


def redact(text: str, *, keep_lines: bool = False) -> str:
    """The text with each secret replaced by `[redacted:KIND]`. With `keep_lines`, what follows keeps its line."""
    if not (spans := _recognised(text)):
        return text
    known = KnownSecrets()
    known.learn(text, spans)
    return _settled(text, [*spans, *known.spans(text)], keep_lines)


def redact_together(texts: Iterable[str], known: KnownSecrets) -> list[str]:
    """A secret that is recognised in one of the texts, or is `known`, is masked in all. `known` gains the new ones."""
    found = [(text, _recognised(text)) for text in texts]
    for text, spans in found:
        if spans:
            known.learn(text, spans)
    if known:
        found = [(text, [*spans, *known.spans(text)]) for text, spans in found]
    return [_settled(text, spans, keep_lines=False) if spans else text for text, spans in found]


def is_masked_form(masked: str, text: str) -> bool:
    """Whether masking some pieces of `text` gives `masked`. Which pieces depends on the rules and on the thread."""
    parts = re.split(MARK, masked)
    # A text that is all mask stands for one word, or it would match anything.
    return masked == text or (fills_the_gaps(text, parts) and (any(parts) or len(text.split()) == 1))


def fills_the_gaps(text: str, parts: list[str]) -> bool:
    """Whether the text is these parts in order, with something between each and the next. One part has no gap."""
    first, *others = parts
    if not others or not text.startswith(first) or not text.endswith(others[-1]):
        return False
    position = len(first)
    for part in others:
        if (position := text.find(part, position + 1)) < 0:
            return False
        position += len(part)
    return True


def _recognised(text: str) -> list[Span]:
    """A mark reads like a name and a value, so what starts inside one is passed over."""
    spans = _by_the_rules(text, 0)
    if spans and MARK_START in text:
        inside = {position for mark in re.finditer(MARK, text) for position in range(*mark.span())}
        return [span for span in spans if span[0] not in inside]
    return spans


def _by_the_rules(text: str, depth: int) -> list[Span]:
    if len(text) < SHORTEST_SECRET_TEXT:
        return []
    if "\x1b" in text and (plain := views.without_colours(text)).text != text and depth < _DEEPEST_ESCAPING:
        return list(plain.in_original(_by_the_rules(plain.text, depth + 1)))
    cues = cues_of(text)
    if MARK_START in text:  # the `token` of a mark tells nothing of what follows it
        cues = re.sub(MARK.encode(), lambda mark: b" " * len(mark[0]), cues)
    words = names.telling_words(text, cues)
    has_flags = b"-" in cues and b" -" in cues
    lines = views.without_margins(text) if words or has_flags else text
    spans = [*vendor_tokens(text, cues), *credentials_in_use(lines, cues)]
    if has_flags:
        spans += command_passwords(lines)
    if words:
        spans += private_keys(text, cues)
        spans += assigned_secrets(lines, words)
        spans += record_secrets(lines, words)
    spans += mentioned_secrets(lines, cues, words)
    if "\\" in text and depth < _DEEPEST_ESCAPING and re.search(r'\\["/ntu]', text):
        inside = views.unescaped(text)
        spans += inside.in_original(_by_the_rules(inside.text, depth + 1))
    return spans


def _settled(text: str, spans: list[Span], keep_lines: bool) -> str:
    """A mask can bring another secret within a rule's reach. Masking what is returned should find no more."""
    for _ in range(_MOST_ROUNDS):
        text = _masked(text, spans, keep_lines)
        if not (spans := _recognised(text)):
            break
    return text


def _masked(text: str, spans: list[Span], keep_lines: bool) -> str:
    parts, position = [], 0
    for start, end, kind in sorted(spans, key=lambda span: span[0]):
        if start >= position:
            parts += [text[position:start], f"{MARK_START}{kind}]"]
        if keep_lines:
            parts.append("\n" * text.count("\n", max(start, position), end))
        position = max(position, end)
    return "".join(parts) + text[position:]
