"""The events worth ranking for a question, found with a bounded amount of work however large the vault.

FTS5's own bm25() reads every match of every term, and counts rarity over all projects, indexed lately or not.
"""

from collections.abc import Iterator
from itertools import islice
from math import log

from vault.index import full_text
from vault.index.database import Index
from vault.index.filters import Filter
from vault.index.schema import HOUR_SHIFT, LOGGED, SPOKEN, TRAITS, VOICE_SHIFT, WRITTEN, types_with
from vault.search.question import Question, Term

MATCHES_READ = 40_000  # for all the terms together
MOST_MATCHES_OF_A_TERM = 10_000
CANDIDATES = 100  # more of them find no more in benchmarks/recall.py
OLDER_CANDIDATES = 25
NAMED_DATE_GAIN = 2
_FIRST_UNSAID = WRITTEN << VOICE_SHIFT
# By a key's voice, then by its size class.
_PRIOR = [voice * size for voice in (1.5, 1.0, 0.7, 0.55) for size in (1.0, 0.9, 0.7, 0.45)]


class Matches:
    """A term's newest matches: all of those from the key `known_from` on."""

    def __init__(self, index: Index, term: Term, wanted: Filter, about: int, total: int) -> None:
        span = full_text.key_range(wanted)
        keys, self.known_from = index.recent_keys(full_text.narrowed(term.expression, wanted), span, about)
        self.term = term
        self.keys = set(keys)
        self.is_partial = self.known_from > span[0]
        among = index.events_between(wanted, self.known_from, span[1]) if self.is_partial else total
        self.weight = term.weight * log(1 + (max(among - len(keys), 0) + 0.5) / (len(keys) + 0.5))


def matches_of(index: Index, terms: list[Term], wanted: Filter) -> list[Matches]:
    total = index.events_between(wanted, *full_text.key_range(wanted))
    about = min(MATCHES_READ // max(len(terms), 1), MOST_MATCHES_OF_A_TERM)
    return [found for term in terms if (found := Matches(index, term, wanted, about, total)).keys]


def candidate_keys(index: Index, question: Question, matches: list[Matches], wanted: Filter) -> set[int]:
    sums: dict[int, float] = {}
    for found in matches:
        weight, known = found.weight, sums.get
        for key in found.keys:
            sums[key] = known(key, 0.0) + weight
    scores = {key: total * _PRIOR[key & TRAITS] for key, total in sums.items()}
    if question.names_a_date:
        named = set(filter(question.names_hour, {key >> HOUR_SHIFT for key in scores}))
        scores |= {key: score * NAMED_DATE_GAIN for key, score in scores.items() if key >> HOUR_SHIFT in named}
    count = max(CANDIDATES, wanted.limit * 3 // 2) if wanted.limit else len(scores)
    # No mass of documents may push these out.
    said = {key: score for key, score in scores.items() if key & TRAITS < _FIRST_UNSAID}
    return _best(scores, count) | _best(said, count // 3) | _older_keys(index, matches, wanted)


def _best(scores: dict[int, float], count: int) -> set[int]:
    """Equal scores go to the newest, and are cut between hours, as the order within an hour is that of indexing."""
    if len(scores) <= count or not count:
        return set(scores)
    least = sorted(scores.values())[-count]
    ranked = sorted([(score, key) for key, score in scores.items() if score >= least])
    first_hour = ranked[-count][1] >> HOUR_SHIFT
    return {key for score, key in ranked if score > least or key >> HOUR_SHIFT >= first_hour}


def _older_keys(index: Index, matches: list[Matches], wanted: Filter) -> set[int]:
    """Gives events from before the matches that were read: those with several terms, and logged entries with any."""
    common = [found.term.expression for found in sorted(matches, key=lambda found: -found.weight) if found.is_partial]
    if not common:
        return set()
    rare = " OR ".join(found.term.expression for found in matches if not found.is_partial)
    together = [" AND ".join(common[:count]) for count in sorted({2, 4, len(common)})]
    if rare:
        together += [f"({rare}) AND {expression}" for expression in (common[0], *together[:2])]

    def newest(expression: str, voice: int | None = None) -> Iterator[int]:
        types = [] if voice is None else types_with(voice)
        expression = f"{full_text.any_tag('type', types)} AND ({expression})" if types else expression
        return islice(index.newest(expression, wanted, types=types), OLDER_CANDIDATES)

    logged = [newest(expression, LOGGED) for expression in {" OR ".join(common), *together}]
    return set[int]().union(*logged, newest(together[0], SPOKEN), *map(newest, set(together)))
