"""Where the words of a query stand in a text, and the part of a found event that shows them."""

import os
import re
from collections.abc import Iterable
from typing import Any

from vault.events import Event, Session
from vault.index.database import Index
from vault.index.words import Scratch
from vault.text.tokens import folded, is_unspaced, starts_hump

Span = tuple[int, int]

MOST_SPANS = 40
SNIPPET_LENGTH = 200
# The reader sees a message without Markdown's marks, so those may stand between the words.
_GAP = r"[*`]{0,3}\s+[*`]{0,3}"


class Spotter:
    """Finds `stemmed` words in any of their forms, `literal` strings anywhere, and `starts` where a word starts."""

    def __init__(self, stemmed: Iterable[str], literal: Iterable[str] = (), starts: Iterable[str] = ()) -> None:
        self._scratch = Scratch()
        self._starts = sorted(map(str.lower, starts))
        self._is_word = {term: term.isalnum() and not any(map(is_unspaced, term)) for term in map(str.lower, stemmed)}
        self._is_word |= dict.fromkeys([*literal, *self._starts], False)
        self._openings: dict[str, tuple[str, str]] = {}

    def spans(self, text: str) -> dict[str, list[Span]]:
        """The first places of each term that the text holds."""
        plain = folded(text)
        return {term: found for term in self._is_word if (found := self.places(term, text, plain))}

    def places(self, term: str, text: str, plain: str, most: int = MOST_SPANS) -> list[Span]:
        """`plain` is the folded text."""
        found: list[Span] = []
        opening, stem = self._openings.get(term) or self._opening(term)
        end = 0
        while len(found) < most and (start := plain.find(opening, end)) >= 0:
            end = start + len(opening)
            if (stem or term in self._starts) and start and text[start - 1] != " " and not _is_edge(text, start):
                continue
            if stem:
                while end < len(text) and text[end] != " " and not _is_edge(text, end):
                    end += 1
                if (word := plain[start:end]) != term and self._scratch.stem(word) != stem:
                    continue
            found.append((start, end))
        return found

    def _opening(self, term: str) -> tuple[str, str]:
        """Tells how all forms of the term start, and its stem if it has one."""
        opening = folded(term)
        stem = self._scratch.stem(opening) if self._is_word[term] else ""
        # Stemming can change a word's last letters: happy, happi; hoping, hope.
        opening = os.path.commonprefix([opening, stem]) or opening  # noqa: RUF071
        if stem and len(opening) > 3 and opening[-1] in "ei":
            opening = opening[:-1]
        self._openings[term] = opening, stem
        return opening, stem


def _is_edge(text: str, at: int) -> bool:
    pair = text[at - 1 : at + 1]
    if pair.isascii():
        return not pair.isalnum() or starts_hump(text, at)
    return any(is_unspaced(letter) or not (letter.isalnum() or "\u0300" <= letter <= "\u036f") for letter in pair)


class Hit:
    """`title` is its session's. A higher `score` is better, within one answer."""

    def __init__(self, event: Event, title: str, score: float, spotter: Spotter) -> None:
        self.event = event
        self.title = title
        self.score = score
        self._spotter = spotter

    def excerpt(self, length: int) -> str:
        """About `length` characters around the matches, with … where text is left out."""
        return "".join(piece for piece, _ in self.highlighted(length))

    def highlighted(self, length: int = SNIPPET_LENGTH) -> list[tuple[str, bool]]:
        """Gives the excerpt in pieces, each with whether it is a match."""
        text = self.event.text.strip()
        spans = sorted((*span, term) for term, found in self._spotter.spans(text).items() for span in found)
        at, end = _window(text, spans, length)
        pieces = [("…", False)] if at else []
        for start, stop, _ in spans:
            if at < stop <= end:
                pieces += [(text[at:start], False), (text[max(at, start) : stop], True)]
                at = stop
        pieces.append((f"{text[at:end]}…" if end < len(text) else text[at:end], False))
        return [piece for piece in pieces if piece[0]]

    def as_json(self) -> dict[str, Any]:
        snippet = " ".join(self.excerpt(SNIPPET_LENGTH).split())
        return self.event.as_json() | {"session_title": self.title, "snippet": snippet, "score": round(self.score, 3)}


def load_hits(index: Index, scores: dict[int, float], spotter: Spotter) -> list[Hit]:
    """Loads a hit for each of these keys, in their order."""
    titles, events = index.titles_by_key(scores), index.events_by_key(scores)
    return [Hit(events[key], titles[key], score, spotter) for key, score in scores.items()]


def _window(text: str, spans: list[tuple[int, int, str]], length: int) -> Span:
    """The stretch that holds the most of the terms, the closest together, cut between words."""
    if len(text) <= length:
        return 0, len(text)
    best, first, last = (0, 0), 0, 0
    for number, (start, _, _) in enumerate(spans):
        terms, reach = set(), start
        for _, stop, term in spans[number : number + 30]:
            if stop - start <= length * 0.8 and term not in terms:
                terms.add(term)
                reach = stop
        if (len(terms), start - reach) > best:
            best, first, last = (len(terms), start - reach), start, reach
    start = max(0, min(first - (length - (last - first)) // 3, len(text) - length))
    end = start + length
    if start:
        start = text.find(" ", start, min(first, start + 20)) + 1 or start
    if end < len(text) and (space := text.rfind(" ", max(last, end - 20), end)) > 0:
        end = space
    return start, end


def find(index: Index, session: Session, text: str) -> list[tuple[int, int]]:
    """Gives the position of each event that holds the text, letter for letter in any case, and how often it does."""
    if not (words := text.lower().split()):
        return []
    pattern = re.compile(_GAP.join(map(re.escape, words)))
    counted = ((position, len(pattern.findall(body.lower()))) for position, body in index.texts(session))
    return [(position, matches) for position, matches in counted if matches]
