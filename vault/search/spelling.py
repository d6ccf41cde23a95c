"""A near spelling for a query that finds nothing."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from vault.index import full_text
from vault.index.database import Index
from vault.index.filters import Filter
from vault.index.snapshot import healing
from vault.index.words import Scratch
from vault.search.keyword import matching_events
from vault.search.query import Query, any_casing
from vault.text.tokens import folded, parts, tokens

MOST_MISSPELT_WORDS = 3
ENOUGH_USES = 20
_LETTERS = "abcdefghijklmnopqrstuvwxyz"


@healing
def near_spelling(index: Index, text: str, wanted: Filter) -> str:
    """Gives the query with its unknown words mended if that finds something, and else nothing."""
    query = Query(text)
    typed = dict.fromkeys(token for piece in (*query.words, *query.phrases) for token in tokens(piece))
    unknown = [word for word in typed if not index.exists(full_text.narrowed(any_casing(word), wanted))]
    if not 0 < len(unknown) <= MOST_MISSPELT_WORDS:
        return ""
    mended = query.text
    for word in unknown:
        if not (3 <= len(word) <= 40 and (nearest := _nearest(index, folded(word), wanted))):
            return ""
        mended = _replaced(mended, word, nearest)
    return mended if matching_events(index, mended, wanted._replace(limit=1)) else ""


def _nearest(index: Index, word: str, wanted: Filter) -> str:
    """Gives the most used of the words one slip away, or else of those that start the same."""
    scratch = Scratch()
    for candidates in (_slips(word), _same_start(index, word)):
        uses = {stem: keys for stem in candidates if (keys := _uses(index, stem, wanted))}
        for candidate in sorted(uses, key=lambda candidate: (-len(uses[candidate]), candidate)):
            # The index holds stems, and a suggestion must be a word that was written.
            stem, events = scratch.stem(candidate), index.events_by_key(uses[candidate]).values()
            written = {folded(form) for event in events for form in (*tokens(event.text), *parts(event.text))}
            forms = [form for form in written if form[:2] == stem[:2] and scratch.stem(form) == stem]
            if close := get_close_matches(word, sorted(forms), 1, 0.5):
                return close[0]
    return ""


def _uses(index: Index, word: str, wanted: Filter) -> list[int]:
    if not index.exists(f'"{word}"'):
        return []
    return index.newest_keys(f'"{word}"', wanted, ENOUGH_USES)


def _slips(word: str) -> set[str]:
    """Gives the word with one letter dropped, swapped, changed or added."""
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    found = {head + tail[1:] for head, tail in cuts} | {head + tail[1:2] + tail[:1] + tail[2:] for head, tail in cuts}
    return found | {head + letter + tail[skip:] for head, tail in cuts for letter in _LETTERS for skip in (0, 1)}


def _same_start(index: Index, word: str) -> Iterator[str]:
    stems = [stem for stem, _ in index.stems(word[:3])]
    yield from get_close_matches(Scratch().stem(word), stems, len(stems) + 1, 0.75)
    yield from (stem for stem in stems if stem.startswith(word))


def _replaced(text: str, word: str, mended: str) -> str:
    return re.sub(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", mended, text)
