"""`cv retrieve`: the evidence for a question, best first. Each event is judged with the conversation around it."""

from itertools import groupby
from math import log
from operator import mul
from typing import Any

from vault.index.database import Index
from vault.index.filters import Filter
from vault.index.schema import HOUR_SHIFT, LOGGED, PRINTED, SPOKEN, WRITTEN, voice_of
from vault.index.snapshot import healing
from vault.search import candidates
from vault.search.candidates import Matches
from vault.search.hits import Hit, Spotter, load_hits
from vault.search.question import Question
from vault.text.tokens import folded

REACH = 2  # messages on each side
OPENING_LENGTH = 4000  # terms are counted this far into a text; the index says whether the rest has them
SATURATION, LENGTH_EFFECT, USUAL_LENGTH = 0.9, 0.5, 400  # BM25's k1, b and average length
# What each sign of relevance adds. The best match by words alone has `words` 1. benchmarks/recall.py measures them.
WEIGHTS = {
    "words": 1.0,
    "in_a_row": 0.4,
    "answers_a_match": 0.7,
    "after_output": 0.4,
    "second_after": 0.25,
    "before": 0.05,
    "terms_around": 0.9,
    "session_best": 0.6,
    "session_terms": 0.4,
    "date": 1.5,
    "source": 0.3,
    "substance": 0.2,
    "opens_session": 0.3,
    "cue": 0.5,
}
VOICE_FACTORS = {LOGGED: 1.5, SPOKEN: 1.0, WRITTEN: 0.8, PRINTED: 0.6}
# Each further document, or piece of output, counts for this much of the one before, so that they fill no answer.
REPEAT_FACTOR, MOST_REPEATS = 0.9, 8


@healing
def retrieve(index: Index, text: str, wanted: Filter) -> list[Hit]:
    """Gives events that match the question or stand next to those that do. Rewound and superseded ones come last."""
    question = Question(text)
    if not question.terms:  # only symbols
        from vault.search.keyword import search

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
    """An event as ranking sees it. `strengths` has a figure for each term, and `words` is their sum."""

    def __init__(self, row: tuple[Any, ...], is_candidate: bool) -> None:
        self.key: int = row[0]
        self.place: tuple[str, int] = row[1:3]
        self.turn, self.type, self.time, self.source, self.text, self.length, self.is_ended = row[3:]
        self.voice = voice_of(self.key)
        self.is_candidate = is_candidate
        self.strengths: list[float] = []
        self.words = self.in_a_row = 0.0


class Scorer:
    def __init__(self, question: Question, matches: list[Matches], spotter: Spotter) -> None:
        self._question = question
        self._matches = matches
        self._spotter = spotter
        self._named = {form for term in question.terms for form in term.forms}

    def scores(self, passages: list[Passage]) -> dict[Passage, float]:
        """`passages` are in the order of their sessions."""
        scores = {
            passage: max(sum(map(mul, map(WEIGHTS.__getitem__, signs), signs.values())), 0)
            * VOICE_FACTORS[passage.voice]
            for passage, signs in self.signs(passages).items()
        }
        repeats: dict[int, int] = {}
        for passage in sorted(scores, key=scores.__getitem__, reverse=True):
            if passage.voice in (WRITTEN, PRINTED):
                repeats[passage.voice] = count = repeats.get(passage.voice, -1) + 1
                scores[passage] *= REPEAT_FACTOR ** min(count, MOST_REPEATS)
        return scores

    def signs(self, passages: list[Passage]) -> dict[Passage, dict[str, float]]:
        for passage in passages:
            self._weigh_terms(passage)
        best = max((sum(passage.strengths) for passage in passages), default=0) or 1
        for passage in passages:
            passage.strengths = [strength / best for strength in passage.strengths]
            passage.words = sum(passage.strengths)
        sessions = [list(group) for _, group in groupby(passages, lambda passage: passage.place[0])]
        bests, coverages = _scaled(list(map(_best_three, sessions))), _scaled(list(map(_coverage, sessions)))
        signs = {}
        for session, session_best, session_terms in zip(sessions, bests, coverages, strict=True):
            messages = {passage.turn: passage for passage in session if passage.voice == SPOKEN}
            # The message after a failing command tends to say what was wrong.
            printed = {
                other.turn: other.words
                for other in sorted(session, key=_words)
                if other.voice == PRINTED and not other.is_ended
            }
            for passage in session:
                around = self._context_signs(passage, messages)
                around["after_output"] = printed.get(passage.turn, 0) if passage.type == "agent" else 0
                if passage.words or around["terms_around"] or around["after_output"]:
                    signs[passage] = self._own_signs(passage) | around
                    signs[passage] |= {"session_best": session_best, "session_terms": session_terms}
                if passage.voice == LOGGED and passage in signs:  # it stands alone, so it is its own context
                    signs[passage] |= {"session_best": passage.words, "session_terms": passage.words, "substance": 0}
        return signs

    def _weigh_terms(self, passage: Passage) -> None:
        plain, previous_ends = "", list[int]()
        damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * passage.length / USUAL_LENGTH)
        for found in self._matches:
            count, places = int(passage.key in found.keys), []
            if (count and passage.is_candidate) or passage.key < found.known_from:
                plain, most = plain or folded(passage.text), 3 if passage.is_candidate else 1
                places = [
                    place
                    for form in found.term.forms
                    for place in self._spotter.places(form, passage.text, plain, most)
                ]
                count = max(count, len(places))
            passage.strengths.append(found.weight * count / (count + damping))
            if places and any(0 < start - end <= 5 for start, _ in places for end in previous_ends):
                passage.in_a_row += 1 / (len(self._matches) - 1)
            previous_ends = [end for _, end in places]

    def _own_signs(self, passage: Passage) -> dict[str, float]:
        cues = () if passage.voice == PRINTED else self._question.cues
        return {
            "words": passage.words,
            "in_a_row": passage.in_a_row,
            "date": self._question.names_a_date and self._question.names_hour(passage.key >> HOUR_SHIFT),
            "source": passage.source.lower().partition("-")[0] in self._named,
            "substance": log(min(max(passage.length, 20), 320) / 160),
            "opens_session": passage.voice == SPOKEN and passage.turn == 0,
            "cue": bool(cues) and any(map(passage.text.lower().__contains__, cues)),
        }

    def _context_signs(self, passage: Passage, messages: dict[int, Passage]) -> dict[str, float]:
        following = passage.turn + (passage.voice == SPOKEN)
        turns = (passage.turn - 2, passage.turn - 1, following, following + 1)
        # What was rewound is no part of the conversation that went on.
        near = [
            other if (other := messages.get(turn)) and other.is_ended <= passage.is_ended else None for turn in turns
        ]
        second_last, last, first_next = (other.words if other else 0.0 for other in near[:3])
        is_answer = bool(near[1] and "?" in near[1].text)
        return {
            "answers_a_match": last * is_answer,
            "second_after": second_last,
            "before": first_next,
            "terms_around": _coverage([passage, *filter(None, near)]),
        }


def _passages(index: Index, keys: set[int], wanted: Filter) -> list[Passage]:
    """Gives the candidates and the messages around them, in the order of their sessions."""
    rows = index.surroundings(keys, wanted, REACH, OPENING_LENGTH)
    return sorted((Passage(row, row[0] in keys) for row in rows), key=lambda passage: passage.place)


def _words(passage: Passage) -> float:
    return passage.words


def _coverage(passages: list[Passage]) -> float:
    """Gives the sum of each term's best strength among them."""
    return float(sum(map(max, zip(*[passage.strengths for passage in passages], strict=True))))


def _best_three(session: list[Passage]) -> float:
    best = sorted(map(_words, session), reverse=True)
    return sum(value * share for value, share in zip(best, (1, 0.5, 0.25), strict=False))


def _scaled(values: list[float]) -> list[float]:
    top = max(values, default=0) or 1
    return [value / top for value in values]
