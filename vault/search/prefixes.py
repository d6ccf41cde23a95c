"""Words typed as a start, such as `migr*`, which an index of stems finds neither fully nor fast."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from vault.index.database import Index
from vault.index.filters import Filter
from vault.index.words import Scratch
from vault.text.tokens import folded, parts

# What Porter's stemmer takes off a word, or changes.
_SUFFIXES = """able ably al alism ality alize ally ance ancy ant ate ation ational ative ator bility bly e ed eed ely
    ement ence ency ent ently er ful fulness ible ic ical icate icity ies ing ion ism ity ive iveness ivity ization ize
    izer logy ment ness ous ously ousness ses sion tion tional y""".split()  # noqa: SIM905
SAMPLE = 40
# For a start, each shard that is asked reads every match of every word. Past this many, testing the text is faster.
MANY_MATCHES = 60_000
FEW_MATCHES = 500  # in a shard, which no number of shards makes slow
USUAL_CANDIDATES = 100
TESTED_AT_ONCE, MOST_TESTED = 20, 600


def endings(word: str, texts: Iterable[str], scratch: Scratch) -> list[str]:
    """Gives what completes the words in these texts whose stems are shorter than the start: `on`, for `connecti*`."""
    start = _last_part(word)
    found = {ending for text in texts for ending in re.findall(rf"{re.escape(start)}([a-z]+)", text.lower())}
    return sorted(ending for ending in found if _is_missed(start, ending, scratch))


def indexed_endings(index: Index, word: str, wanted: Filter, scratch: Scratch) -> list[str]:
    """Gives one such ending for each stem, if a recent event with that stem has a word that starts so."""
    start, found = _last_part(word), list[str]()
    for stem, example in possible_stems(start, scratch).items():
        keys = islice(index.newest(f'"{example}"', wanted), SAMPLE)
        written = (ending for key in keys for ending in endings(word, index.searched_texts([key]).values(), scratch))
        found += islice((ending for ending in written if scratch.stem(start + ending) == stem), 1)
    return found


def possible_stems(start: str, scratch: Scratch) -> dict[str, str]:
    """Gives the stems that words with this start may have and the index would miss, each with one such word."""
    rests = {suffix[cut:] for suffix in _SUFFIXES for cut in range(len(suffix)) if start.endswith(suffix[:cut])}
    return {scratch.stem(start + rest): start + rest for rest in sorted(rests) if _is_missed(start, rest, scratch)}


def is_common(index: Index, word: str, other_words: str, wanted: Filter, scratch: Scratch) -> bool:
    """Tells whether the index is slow for this start. The rarer the other words, the more shards have to read it."""
    matches = index.matches_in_a_shard(scratch.stem(_last_part(word)), MANY_MATCHES)
    return matches > FEW_MATCHES and matches * index.shards_asked(other_words, wanted, USUAL_CANDIDATES) > MANY_MATCHES


def holding(index: Index, expression: str, candidates: Iterator[int], matches: Iterator[int]) -> Iterator[int]:
    """Gives the `candidates` that match the expression.

    The first few hundred are tested by their text. Only a caller who wants more pays for `matches`, the index's answer.
    """
    scratch, tested = Scratch(), set[int]()
    while keys := list(islice(candidates, TESTED_AT_ONCE)):
        if len(tested) >= MOST_TESTED:
            yield from (key for key in matches if key not in tested)
            return
        tested.update(keys)
        passed = scratch.matching(index.searched_texts(keys), expression)
        yield from (key for key in keys if key in passed)


def _is_missed(start: str, ending: str, scratch: Scratch) -> bool:
    """The index finds the stems that begin with the start, or with the start's own stem."""
    return not scratch.stem(start + ending).startswith((start, scratch.stem(start)))


def _last_part(word: str) -> str:
    return folded(parts(word)[-1])
