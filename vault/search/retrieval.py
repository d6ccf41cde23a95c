"""`cv retrieve`: the evidence for a question, best first. Each event is judged with the conversation around it."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from math import fsum, log
from operator import attrgetter
from typing import Any

from vault.index.database import Index
from vault.index.filters import Filter
from vault.index.schema import HOUR_SHIFT, LOGGED, PRINTED, SPOKEN, WRITTEN, voice_of
from vault.index.snapshot import healing
from vault.search import candidates
from vault.search.candidates import Matches
from vault.search.hits import Hit, Span, Spotter, load_hits
from vault.search.keyword import search
from vault.search.question import Question
from vault.text.tokens import folded

REACH = 2  # messages on each side
OPENING_LENGTH = 4000  # terms are counted this far into a text; the index says whether the rest has them
SATURATION, LENGTH_EFFECT, USUAL_LENGTH = 0.9, 0.5, 400  # BM25's k1, b and average length
# What each sign of relevance adds. The best match by words alone scores 1. benchmarks/recall.py measures them.
IN_A_ROW, NAMED_DATE, NAMED_SOURCE, SUBSTANCE, OPENS_SESSION, CUE = 0.4, 1.5, 0.3, 0.2, 0.3, 0.5
ANSWERS_A_MATCH, AFTER_OUTPUT, SECOND_AFTER_A_MATCH, BEFORE_A_MATCH, TERMS_AROUND = 0.7, 0.4, 0.25, 0.05, 0.9
SESSION_BEST, SESSION_TERMS = 0.6, 0.4
VOICE_FACTORS = {LOGGED: 1.5, SPOKEN: 1.0, WRITTEN: 0.8, PRINTED: 0.6}
# Each further document, or piece of output, counts for this much of the one before, so that they fill no answer.
REPEAT_FACTOR, MOST_REPEATS = 0.9, 8
_words = attrgetter("words")


@healing
def retrieve(index: Index, text: str, wanted: Filter) -> list[Hit]:
    """Gives events that match the question or stand next to those that do. Rewound and superseded ones come last."""
    question = Question(text)
    if not question.terms:  # only symbols
        return search(index, text, wanted)
    matches = candidates.matches_of(index, question.terms, wanted)
    if not matches:
        return []
    keys = candidates.candidate_keys(index, question, matches, wanted)
    spotter = Spotter(form for found in matches for form in found.term.forms)
    scorer = Scorer(question, matches, spotter)
    scores = scorer.scores(_passages(index, keys, wanted))
    ranked = sorted(scores, key=lambda passage: passage.place)
    ranked.sort(key=lambda passage: (not passage.is_ended, scores[passage], passage.time), reverse=True)
    return load_hits(index, {passage.key: scores[passage] for passage in ranked[: wanted.limit]}, spotter)


class Passage:
    """An event as ranking sees it. `strengths` has a figure for each term that it holds, and `words` is their sum."""

    def __init__(self, row: tuple[Any, ...], is_candidate: bool) -> None:
        self.key: int = row[0]
        self.place: tuple[str, int] = row[1:3]
        self.turn, self.type, self.time, self.source, self.text, self.length, self.is_ended = row[3:]
        self.voice = voice_of(self.key)
        self.is_candidate = is_candidate
        self.strengths: dict[Matches, float] = {}
        self.words = self.in_a_row = 0.0


class Scorer:
    def __init__(self, question: Question, matches: list[Matches], spotter: Spotter) -> None:
        self._question = question
        self._matches = matches
        self._spotter = spotter
        self._named = {form for term in question.terms for form in term.forms}

    def scores(self, passages: list[Passage]) -> dict[Passage, float]:
        """`passages` are in the order of their sessions."""
        self._weigh_terms(passages)
        sessions = [list(group) for _, group in groupby(passages, lambda passage: passage.place[0])]
        bests, coverages = _scaled(list(map(_best_three, sessions))), _scaled(list(map(_coverage, sessions)))
        scores = {}
        for session, best, coverage in zip(sessions, bests, coverages, strict=True):
            for passage, score in _in_context(session):
                if passage.voice == LOGGED:  # it stands alone, so it is its own session
                    score += (SESSION_BEST + SESSION_TERMS) * passage.words
                else:
                    score += SESSION_BEST * best + SESSION_TERMS * coverage
                    score += SUBSTANCE * log(min(max(passage.length, 20), 320) / 160)
                scores[passage] = max(score + self._own_score(passage), 0) * VOICE_FACTORS[passage.voice]
        repeats: dict[int, int] = {}
        for passage in sorted(scores, key=scores.__getitem__, reverse=True):
            if passage.voice in (WRITTEN, PRINTED):
                repeats[passage.voice] = count = repeats.get(passage.voice, -1) + 1
                scores[passage] *= REPEAT_FACTOR ** min(count, MOST_REPEATS)
        return scores

    def _weigh_terms(self, passages: list[Passage]) -> None:
        for passage in passages:
            self._count_terms(passage)
        best = max(map(_words, passages), default=0) or 1
        for passage in filter(_words, passages):
            passage.strengths = {found: strength / best for found, strength in passage.strengths.items()}
            passage.words /= best

    def _count_terms(self, passage: Passage) -> None:
        key, plain, previous = passage.key, "", list[Span]()
        for found in self._matches:
            is_listed, places = key in found.keys, []
            if (is_listed and passage.is_candidate) or key < found.known_from:
                plain, most = plain or folded(passage.text), 3 if passage.is_candidate else 1
                for form in found.term.forms:
                    places += self._spotter.places(form, passage.text, plain, most)
            if count := len(places) or is_listed:
                damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * passage.length / USUAL_LENGTH)
                passage.strengths[found] = strength = found.weight * count / (count + damping)
                passage.words += strength
            if places and previous and any(0 < start - end <= 5 for start, _ in places for _, end in previous):
                passage.in_a_row += 1 / (len(self._matches) - 1)
            previous = places

    def _own_score(self, passage: Passage) -> float:
        question, score = self._question, passage.words + IN_A_ROW * passage.in_a_row
        if question.names_a_date and question.names_hour(passage.key >> HOUR_SHIFT):
            score += NAMED_DATE
        if passage.source.lower().partition("-")[0] in self._named:
            score += NAMED_SOURCE
        if passage.voice == SPOKEN and passage.turn == 0:
            score += OPENS_SESSION
        if question.cues and passage.voice != PRINTED and any(map(passage.text.lower().__contains__, question.cues)):
            score += CUE
        return score


def _in_context(session: list[Passage]) -> Iterator[tuple[Passage, float]]:
    """Gives the passages that match or stand near a match, each with what its neighbours add to its score."""
    messages = {passage.turn: passage for passage in session if passage.voice == SPOKEN}
    # The message after a failing command tends to say what was wrong.
    outputs = sorted((passage for passage in session if passage.voice == PRINTED and not passage.is_ended), key=_words)
    printed = {output.turn: output.words for output in outputs}
    for passage in session:
        following = passage.turn + (passage.voice == SPOKEN)
        # What was rewound is no part of the conversation that went on.
        second_last, last, first_next, _ = near = [
            other if other and other.is_ended <= passage.is_ended else None
            for other in map(messages.get, (passage.turn - 2, passage.turn - 1, following, following + 1))
        ]
        score = TERMS_AROUND * _coverage([passage, *near])
        if passage.type == "agent":
            score += AFTER_OUTPUT * printed.get(passage.turn, 0)
        if last and last.words and "?" in last.text:
            score += ANSWERS_A_MATCH * last.words
        if second_last:
            score += SECOND_AFTER_A_MATCH * second_last.words
        if first_next:
            score += BEFORE_A_MATCH * first_next.words
        if score:
            yield passage, score


def _passages(index: Index, keys: set[int], wanted: Filter) -> list[Passage]:
    """Gives the candidates and the messages around them, in the order of their sessions."""
    rows = index.surroundings(keys, wanted, REACH, OPENING_LENGTH)
    return sorted((Passage(row, row[0] in keys) for row in rows), key=lambda passage: passage.place)


def _coverage(passages: Iterable[Passage | None]) -> float:
    """Gives the sum of each term's best strength among them."""
    best: dict[Matches, float] = {}
    for passage in filter(None, passages):
        for found, strength in passage.strengths.items():
            if strength > best.get(found, 0):
                best[found] = strength
    return fsum(best.values())


def _best_three(session: list[Passage]) -> float:
    best = sorted(map(_words, session), reverse=True)
    return sum(value * share for value, share in zip(best, (1, 0.5, 0.25), strict=False))


def _scaled(values: list[float]) -> list[float]:
    top = max(values, default=0) or 1
    return [value / top for value in values]
