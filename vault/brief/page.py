"""Packing quotes into a budget, and writing them so that they stay quotes."""

from __future__ import annotations

import re

from vault.brief.cues import NEGATION, cues_in, topic_of
from vault.brief.prose import as_quoted, clip, words_of
from vault.brief.sections import CONFLICTS, MEMORY, OVERTURNED, PERSONAL
from vault.store.cleaning import BRIEF_END, BRIEF_START, without_markers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from vault.brief.prose import Sentence
    from vault.brief.targets import Target

LINE_LENGTH = 360  # characters after which a new paragraph starts a new line

_INVISIBLE = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff\ud800-\udfff\U000e0000-\U000e007f]"
_ACTIVE = re.compile(r"(?<!`)(`++)(?>(?:[^`]++|(?!\1(?!`))`++)+)\1(?!`)|(\\*+)(`|<(?=[A-Za-z/!?])|(?<=!)\[)")
_CITATION = re.compile(r"(\[(?:[0-9a-hjkmnp-tv-z]{7}|memory\.md))\]")


class Line:
    """One bullet of a section, made of quotes from one event. `order` is its place in the section."""

    __slots__ = ("citation", "label", "order", "section")

    def __init__(self, section: str, order: float, citation: str, label: str) -> None:
        self.section = section
        self.order = order
        self.citation = citation
        self.label = label


class Quote:
    """A piece of a line. It is shown only with the quotes that it `needs` to make sense."""

    __slots__ = ("block", "line", "needs", "number", "score", "text", "topic", "unfinished")

    def __init__(self, line: Line, text: str, score: float, number: int = 0, block: int = 0) -> None:
        self.line = line
        self.text = text
        self.score = score
        self.number = number  # a gap in the numbers is shown as an ellipsis
        self.block = block
        self.unfinished = False  # its sentence, or its list, goes on
        self.needs: list[Quote] = []
        self.topic: frozenset[str] = frozenset()  # when set, the quote is left out if another says the same

    @classmethod
    def of(cls, line: Line, sentence: Sentence, score: float) -> Quote:
        quote = cls(line, as_quoted(sentence), score, sentence.number, sentence.block)
        quote.unfinished = sentence.unfinished
        return quote


class Page:
    """A brief that never grows past `size` bytes, nor past `words` if that is given."""

    def __init__(self, size: int, target: Target, *, subject: str = "", words: int = 0, note: str = "") -> None:
        self.size = size
        self._target = target
        task = without_markers(f"Task: {inert(clip(subject, size // 10))}\n") if subject else ""
        self._opening = f"{BRIEF_START}\n{target.preamble}{note and ' '}{note}\n{task}"
        self.room = size - _bytes(f"{self._opening}\n{BRIEF_END}\n")
        self._words_left = words - _words(self._opening + BRIEF_END) if words else None
        self._withheld: dict[str, list[frozenset[str]]] = {}
        self._unsaid: set[tuple[frozenset[str], bool]] = set()
        self._sections: dict[str, dict[Line, str]] = {section: {} for section in target.sections}
        self._quotes: dict[Line, dict[Quote, str]] = {}
        self._topics: dict[str, list[frozenset[str]]] = {}

    def __contains__(self, quote: Quote) -> bool:
        return quote in self._quotes.get(quote.line, ())

    def __bool__(self) -> bool:
        return bool(self._quotes)

    def withhold(self, citation: str, words: str) -> None:
        """Keep what that event says in these words off the page, except as no longer current."""
        if topic := topic_of(words_of(words)):
            self._withheld.setdefault(citation, []).append(topic)

    def withhold_anywhere(self, statement: str) -> None:
        """As `withhold`, for any event that says just this."""
        self._unsaid.add(_gist(statement))

    def fill(self, quotes: Iterable[Quote], share: float = 1.0) -> None:
        """Add the best quotes that fit in this share of the page."""
        floor = max(self.room - int(self.size * share), 0)
        for quote in sorted(quotes, key=lambda quote: -quote.score):
            if len(quote.text) < self.room - floor and quote not in self and not self._repeats(quote.topic):
                self._add(quote, self.room - floor)

    def text(self) -> str:
        parts = [self._opening]
        for section, lines in self._sections.items():
            if lines:
                opening, closing = self._target.around(section)
                parts += [opening, *(lines[line] for line in sorted(lines, key=lambda line: line.order)), closing]
        return "".join([*parts, f"\n{BRIEF_END}\n"])

    def _add(self, quote: Quote, room: int) -> None:
        added = [quote]
        for member in added:
            missing = (needed for needed in member.needs if needed not in self and needed not in added)
            added += list(filter(self._may_show, missing))  # a withheld sentence takes no other with it
        if sum(len(member.text) for member in added) > room or not self._may_show(quote):
            return
        changed = {member.line: dict(self._quotes.get(member.line, {})) for member in added}
        for member in added:
            changed[member.line][member] = inert(member.text)
        written = {line: _write(line, quotes) for line, quotes in changed.items()}
        opened = {line.section for line in changed if not self._sections[line.section]}
        new = "".join([*written.values(), *(part for name in opened for part in self._target.around(name))])
        old = "".join(self._sections[line.section].get(line, "") for line in written)
        if (cost := _bytes(new) - _bytes(old)) > room:
            return
        if self._words_left is not None:
            if (left := self._words_left - _words(new) + _words(old)) < 0:
                return
            self._words_left = left
        self.room -= cost
        self._quotes |= changed
        for line, text in written.items():
            self._sections[line.section][line] = text
        for member in added:
            for word in member.topic:
                self._topics.setdefault(word, []).append(member.topic)

    def _may_show(self, quote: Quote) -> bool:
        line = quote.line
        if (
            self._unsaid
            and line.section not in (OVERTURNED, MEMORY, PERSONAL, CONFLICTS)
            and _gist(quote.text) in self._unsaid
        ):
            return False
        if line.citation in self._withheld and line.section != OVERTURNED:
            said = topic_of(words_of(quote.text))
            if any(
                said and len(said & topic) * 2 >= min(len(said), len(topic)) for topic in self._withheld[line.citation]
            ):
                return False
        return line.section in self._sections

    def _repeats(self, topic: frozenset[str]) -> bool:
        # A quote that has three quarters of these words has one of the rarest quarter.
        holders = sorted((self._topics.get(word, []) for word in topic), key=len)[: len(topic) // 4 + 1]
        return any(len(topic & other) * 4 >= len(topic) * 3 for others in holders for other in others)


def inert(text: str) -> str:
    """Captured text as part of one line: no end of a brief, citation, HTML, image or control character."""
    if not text.isprintable():
        text = re.sub(_INVISIBLE, " ", text)
    text = " ".join(text.split())
    if "`" in text or "<" in text or "![" in text:
        text = _ACTIVE.sub(lambda match: match[0] if match[1] else f"{match[2] * 2}\\{match[3]}", text)
    return _CITATION.sub(r"\1\\]", text) if "]" in text else text


def _write(line: Line, quotes: dict[Quote, str]) -> str:
    rows = [f"- [{line.citation}] {inert(line.label)}".rstrip()]
    previous = None
    for quote in sorted(quotes, key=lambda quote: quote.number):
        gap = " …" if previous and quote.number > previous.number + 1 else ""
        if previous and quote.block != previous.block and len(rows[-1]) > LINE_LENGTH:
            rows.append(f"  [{line.citation}]")
        elif previous and quote.block != previous.block and not gap and _runs_on(quotes[previous], quotes[quote]):
            gap = " ⏎"
        rows[-1] += f"{gap} {quotes[quote]}"
        previous = quote
    if previous and previous.unfinished:
        rows[-1] += " …"
    return without_markers("\n".join(rows) + "\n")  # done last, as two quotes could make one up between them


def _runs_on(before: str, after: str) -> bool:
    """Whether two lines would read as one sentence."""
    return before[-1:] not in ".:!?…。！？：" and after[:1] != "•" and not after[:1].isdigit()


def _gist(text: str) -> tuple[frozenset[str], bool]:
    words = words_of(text)
    return topic_of(words) or frozenset(words), NEGATION in cues_in(text, words)


def _words(text: str) -> int:
    return len(text.split())


def _bytes(text: str) -> int:
    return len(text.encode())
