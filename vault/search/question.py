"""What a question is about: its terms, and the dates that it names. Only English has word forms and cues here."""

from itertools import groupby
from typing import NamedTuple

from vault import dates
from vault.index.schema import hour_of
from vault.search.query import any_casing, cleaned, phrase
from vault.text.tokens import is_unspaced, pairs, parts, tokens
from vault.text.words import STOP_WORDS

# A stemmer joins `fix` and `fixed`, but not these.
_IRREGULAR = """become became,begin began begun,break broke broken,bring brought,build built,buy bought,catch caught,
child children,choose chose chosen,come came,draw drew drawn,drive drove driven,eat ate eaten,fall fell fallen,
feel felt,find found,fly flew flown,forget forgot forgotten,freeze froze frozen,get got gotten,give gave given,
go went gone goes,grow grew grown,hang hung,hear heard,hide hid hidden,hold held,index indices,keep kept,
know knew known,lead led,leave left,lose lost,make made,mean meant,meet met,overwrite overwrote overwritten,pay paid,
person people,rebuild rebuilt,rewrite rewrote rewritten,run ran,say said,see saw seen,sell sold,send sent,shoot shot,
sing sang sung,sleep slept,speak spoke spoken,spend spent,stick stuck,take took taken,teach taught,tell told,
think thought,throw threw thrown,understand understood,wear wore worn,win won,write wrote written"""
FORMS = {form: forms for forms in map(str.split, _IRREGULAR.split(",")) for form in forms}

# How a question of each kind opens, and what tends to be in its answer.
ANSWER_CUES = {
    ("when", "how long", "what day", "what date", "what month", "what year", "which month", "which year"): (
        *("yesterday", "today", "tomorrow", "tonight", " ago", "last ", "next ", "recently", "since "),
        *("week", "month", "year", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"),
    ),
    ("why", "what caused", "how come"): ("because", "cause", "reason", "so that", "since ", "due to", "instead"),
}
MOST_TERMS = 32
PART_WEIGHT = 0.5
# People report what they did in the days after.
DAYS_BEFORE, DAYS_AFTER = 1, 7
_HOURS_IN_YEAR = 12 * 31 * 24


class Term(NamedTuple):
    expression: str  # matches it in the index
    forms: list[str]  # any of them matches it in a text
    weight: float = 1


class Question:
    def __init__(self, text: str) -> None:
        self.text = cleaned(text)
        named, pieces = dates.calendar_dates_in(self.text.split())
        self._periods = [_period(*date) for date in named]
        terms = _terms(pieces, STOP_WORDS) or _terms(self.text.split(), STOP_WORDS) or _terms(pieces, frozenset())
        self.terms = terms[:MOST_TERMS]
        opening = " ".join(tokens(self.text.lower())[:3]).removeprefix("in ")
        self.cues = next((cues for starts, cues in ANSWER_CUES.items() if opening.startswith(starts)), ())

    @property
    def names_a_date(self) -> bool:
        return bool(self._periods)

    def names_hour(self, hour: int) -> bool:
        return any(
            0 <= (hour - first if dated else (hour - first) % _HOURS_IN_YEAR) < length
            for first, length, dated in self._periods
        )


def _period(year: int, month: int, day: int) -> tuple[int, int, bool]:
    """Gives the first hour that bears on a date, the number of such hours, and whether the year is known."""
    first = hour_of(f"{year:04}-{month:02}-{day or 1:02}T00")
    before, days = (DAYS_BEFORE, 1) if day else (0, 31)
    return first - before * 24, (before + days + DAYS_AFTER) * 24, bool(year)


def _terms(pieces: list[str], ignored: frozenset[str]) -> list[Term]:
    found: dict[str, Term] = {}
    for piece in pieces:
        for term in _terms_of(piece, ignored):
            if term.expression not in found or found[term.expression].weight < term.weight:
                found[term.expression] = term
    return list(found.values())


def _terms_of(piece: str, ignored: frozenset[str]) -> list[Term]:
    if any(map(is_unspaced, piece)):
        return _unspaced_terms(piece, ignored)
    kept = [part.lower() for part in parts(piece) if part.lower() not in ignored]
    is_compound = len(kept) > 1 or (len(parts(piece)) > 1 and "'" not in piece and "’" not in piece and bool(kept))
    terms = [_word_term(word, PART_WEIGHT if is_compound else 1) for word in kept]
    if is_compound:  # an identifier or a path counts most as a whole
        terms.append(
            Term(any_casing(piece), list({piece.strip("?!.,;:()`\"'").lower(), "".join(tokens(piece)).lower()}))
        )
    return terms


def _word_term(word: str, weight: float) -> Term:
    forms = FORMS.get(word, [word])
    return Term(f"({' OR '.join(map(phrase, forms))})", forms, weight)


def _unspaced_terms(piece: str, ignored: frozenset[str]) -> list[Term]:
    terms = []
    for unspaced, letters in groupby(" ".join(tokens(piece)), is_unspaced):
        run = "".join(letters)
        if unspaced:
            terms += [Term(phrase(pair), [pair]) for pair in pairs(run) if tokens(pair)]
        else:
            terms += _terms(run.split(), ignored)
    return terms
