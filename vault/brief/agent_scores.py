"""How much each of the agent's sentences matters, and which section it belongs in."""

from __future__ import annotations

from itertools import pairwise

from vault.brief import cues, prose, sections
from vault.brief.referents import mark_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.brief.dialogue import Message, Statement

_CUE_WEIGHTS = {
    cues.CAUSE: 1.0,
    cues.DECISION: 1.0,
    cues.FAILURE: 1.0,
    cues.INSTRUCTED: 0.8,
    cues.CHOICE: 0.4,
    cues.CHANGE: 0.4,
    cues.NEGATION: 0.25,
    cues.OPEN: 0.3,
    cues.FINDING: 0.25,
}
_SUPPOSING = frozenset({"if", "would", "scenario", "user"})  # what could fail was never tried
_CHATTER = {cues.NARRATION, cues.FILLER}


def place(message: Message, age: int, in_hand: frozenset[str], asked: frozenset[str]) -> list[tuple[str, float]]:
    """A section and a score for each statement. The topics are those of the last turn and of its own request."""
    statements = message.statements
    headlines = _headlines(message)
    freshness = 0.85 + 0.5 * 0.75**age + 0.35 * (age == 0)
    scores = [
        freshness * _score(statement, age, headlines.get(statement, 0) + _bearing(statement, in_hand, asked))
        for statement in statements
    ]
    if age and not message.led_to_edits:  # a review ticks what needs no work
        ticked = {s.sentence.block for s in statements if "✅" in s.sentence.text[:16]}
        scores = [0 if s.sentence.block in ticked else score for s, score in zip(statements, scores, strict=True)]
    for statement, following in pairwise(statements):
        if following.sentence.lead is statement.sentence and following.sentence.kind in (prose.ITEM, prose.ROW):
            scores[statement.sentence.number] = 0  # a list's opening line is quoted with its items, never alone
    # Each further sentence of one message adds less, so no message turns into a heap of fragments.
    for rank, number in enumerate(sorted(range(len(scores)), key=lambda number: -scores[number])):
        scores[number] *= max(0.96**rank, 0.6)
    return [(_section(statement, age), score) for statement, score in zip(statements, scores, strict=True)]


def is_only_offered(statement: Statement) -> bool:
    """Whether it is one of several options. One that was taken is quoted with the user's reply."""
    listed = statement.sentence.kind == prose.ITEM or bool(mark_of(statement))
    return listed and bool(
        cues.OPTIONS in _lead_cues(statement) or (mark_of(statement) and statement.message.offers_a_choice)
    )


def _headlines(message: Message) -> dict[Statement, float]:
    """A message leads with its point, and a report with what the whole turn came to."""
    telling = [
        statement
        for statement in message.statements
        if statement.spoken
        and len(statement.topic) > 3
        and not statement.cues & {*_CHATTER, cues.STATUS}
        and (not prose.introduces(statement.sentence) or len(statement.topic) > 6)
    ]
    bonuses = (0.75 + 0.25 * message.led_to_edits, 0.4) if message.reports else (0.55 if _replies(message) else 0.25,)
    found = dict(zip(telling, bonuses, strict=False))
    ending = [s for s in telling[2:] if s.sentence.kind == prose.PROSE and s.sentence.opens and not s.asks]
    return found | dict.fromkeys(ending[-1:] if message.reports and message.led_to_edits else (), 0.5)


def _replies(message: Message) -> bool:
    """The first words after the user's say how the request was understood."""
    return message.previous is not None and message.previous.by_user


def _bearing(statement: Statement, in_hand: frozenset[str], asked: frozenset[str]) -> float:
    size = max(len(statement.topic), 8)
    return (0.7 * len(statement.topic & in_hand) + 0.4 * len(statement.topic & asked)) / size


def _score(statement: Statement, age: int, bonus: float) -> float:
    message, sentence, found = statement.message, statement.sentence, statement.cues
    if sentence.kind == prose.ROW and message.statements[sentence.number - 1].sentence.kind != prose.ROW:
        return 0  # the titles of a table's columns
    if sentence.text.lstrip("-*• ").replace("*", "").startswith("Before:"):
        return 0  # without its "After:" it would pass for how things are
    if len(statement.topic) < 2 or sentence.kind == prose.PASTED or (age and is_only_offered(statement)):
        return 0
    weights = sorted((_CUE_WEIGHTS.get(cue, 0) for cue in found), reverse=True)
    score = 0.55 + bonus + sum(weights[:1]) + 0.5 * sum(weights[1:3])
    score += 0.3 * _commits(statement)
    score += 0.4 * max((_CUE_WEIGHTS.get(cue, 0) for cue in _lead_cues(statement)), default=0)
    score += 0.1 * ("`" in sentence.text) + 0.1 * sentence.opens
    # Bold on a word or two is a label. On more, it is the agent's own pick of what matters.
    score += 0.3 * any(bold.count(" ") > 2 for bold in sentence.text.split("**")[1::2])
    for applies, factor in (
        (found & _CHATTER, 0.6 if age == 0 else 0.35),
        (statement.dangles or (age and sentence.kind == prose.ITEM and prose.introduces(sentence)), 0.5),
        (cues.GUESS in found, 0.8),
        (age and (statement.asks or cues.STATUS in found), 0.4),
        (age and cues.CHOICE in found and message.offers_a_choice, 0.6),
        (message.disputed, 0.6),
        (age and not message.reports and not _replies(message) and max(weights, default=0) < 0.8, 0.6),
        (age and len(statement.topic) < 5, 0.8),
        (sentence.kind in (prose.HEADING, prose.ROW) or len(statement.topic) < 3, 0.7),
    ):
        score *= factor if applies else 1
    # Length is what a sentence costs.
    return float(score * min(1.1, (130 / len(sentence.text)) ** 0.3))


def _section(statement: Statement, age: int) -> str:
    message = statement.message
    supposed = cues.GUESS in statement.cues or cues.GUESS in _lead_cues(statement)
    in_passing = age > 2 and not message.reports and "i'll" in statement.sentence.words  # the step of the moment
    if message.disputed or supposed or in_passing or (age and len(statement.topic) < 3):
        return sections.EARLIER if age else sections.LAST_TURNS
    if _commits(statement):
        return sections.DECISIONS
    for found in (statement.cues, _lead_cues(statement)):
        if cues.FAILURE in found and _SUPPOSING.isdisjoint(statement.sentence.words):
            return sections.FAILED
        if cues.DECISION in found and not statement.asks:
            return sections.DECISIONS
        if cues.CAUSE in found and (age <= 3 or "cause" in statement.sentence.words[:5]):
            return sections.FACTS
        if cues.OPEN in found and age <= 1:
            return sections.THREADS
        if age <= 1 and cues.CHOICE in found and not message.offers_a_choice:
            return sections.DECISIONS
    if age == 0 and cues.FINDING in statement.cues:
        return sections.FACTS
    if age == 0:
        return sections.LAST_TURNS
    if age == 1 and message.reports and message.led_to_edits:
        return sections.STATE
    return sections.FACTS if statement.cues & {cues.INSTRUCTED} else sections.EARLIER


def _commits(statement: Statement) -> bool:
    """As in "I'll do this rather than that"."""
    found = statement.cues
    return cues.CHOICE in found and "i'll" in statement.sentence.words and not found & {*_CHATTER, cues.FAILURE}


def _lead_cues(statement: Statement) -> set[str]:
    lead = statement.sentence.lead
    return statement.message.statements[lead.number].cues if lead else set()
