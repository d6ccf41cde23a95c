"""How much each of the agent's sentences matters, and which section it belongs in."""

from __future__ import annotations

from vault.brief import cues, prose, sections
from vault.brief.referents import is_only_offered

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.brief.dialogue import Message, Statement

# A sentence starts at `BASE`, and gains by its cues and by its place in the message.
BASE = 0.6
CUE_WEIGHTS = {
    **dict.fromkeys((cues.CAUSE, cues.DECISION, cues.FAILURE), 1.0),
    **dict.fromkeys((cues.INSTRUCTED, cues.LIMIT, cues.REMEDY), 0.8),
    **dict.fromkeys((cues.FINDING, cues.CHOICE, cues.CHANGE), 0.45),
    **dict.fromkeys((cues.OPEN, cues.NEGATION), 0.25),
}
FURTHER_CUES, CUES_OF_ITS_HEADING = 0.5, 0.4  # the share of their weight that counts
NAMES_CODE = 0.1
REPORT_OF_EDITS, REPORT, LESSER_POINT, IN_PASSING = 1.0, 0.75, 0.45, 0.3
# Then it is scaled. What is `RECENT` fades with each turn.
LASTING, RECENT, FADING, IN_HAND = 0.95, 0.9, 0.55, 0.3
CHATTER, SPENT, DISPUTED, FRAGMENT = 0.5, 0.4, 0.6, 0.7

_SUPPOSING = frozenset({"if", "would", "scenario", "user"})  # what could fail was never tried
# "Found the real bug." does not say what it is.
_ANNOUNCING = cues.topic_of(prose.words_of("found real actual root cause bug problem issue culprit clear"))
_CHATTER = {cues.NARRATION, cues.FILLER}
_TELLING = {cues.CAUSE, cues.DECISION, cues.FAILURE, cues.CHOICE, cues.FINDING}


def place(message: Message, age: int) -> list[tuple[str, float]]:
    """A section and a score for each statement of a message that is `age` turns old."""
    headlines, silent = _headlines(message), _not_for_quoting(message, age)
    freshness = LASTING + RECENT * FADING**age + (0 if age else IN_HAND)
    return [
        (_section(s, age), 0 if s in silent else (_worth(s) + headlines.get(s, 0)) * _discount(s, age) * freshness)
        for s in message.statements
    ]


def _not_for_quoting(message: Message, age: int) -> set[Statement]:
    statements = message.statements
    silent = {s for s in statements if len(s.topic) < 2 or s.topic <= _ANNOUNCING or s.sentence.kind == prose.PASTED}
    # Without its "After:", a "Before:" would pass for how things are.
    silent.update(s for s in statements if s.sentence.text.lstrip("-*• ").replace("*", "").startswith("Before:"))
    for before, statement in zip([None, *statements], statements, strict=False):
        sentence = statement.sentence
        if before and sentence.lead is before.sentence and sentence.kind in (prose.ITEM, prose.ROW):
            silent.add(before)  # a list's opening line is quoted with its items, never alone
        if sentence.kind == prose.ROW and not (before and before.sentence.kind == prose.ROW):
            silent.add(statement)  # the titles of a table's columns
    if age:  # what it guessed, asked, offered or was about to do is long settled
        silent.update(s for s in statements if s.dangles or s.asks or is_only_offered(s))
        silent.update(s for s in statements if cues.GUESS in s.cues and not message.reports)
        silent.update(s for s in statements if s.cues & _CHATTER and not s.cues & _TELLING)
    if age and not message.led_to_edits:  # a review ticks what needs no work
        ticked = {s.sentence.block for s in statements if "✅" in s.sentence.text[:16]}
        silent.update(s for s in statements if s.sentence.block in ticked)
    return silent


def _headlines(message: Message) -> dict[Statement, float]:
    """A message leads with its point, and a report of edits also ends with what they came to."""
    telling = [
        statement
        for statement in message.statements
        if statement.spoken
        and len(statement.topic) > 3
        and not statement.cues & {*_CHATTER, cues.STATUS}
        and (not prose.introduces(statement.sentence) or len(statement.topic) > 6)
    ]
    if not message.reports:
        return dict.fromkeys(telling[:1], IN_PASSING)
    bonuses = REPORT_OF_EDITS if message.led_to_edits else REPORT, LESSER_POINT
    # An item is first only by chance, and alone it would pass for the whole list.
    found = {s: bonus for s, bonus in zip(telling, bonuses, strict=False) if s.sentence.kind == prose.PROSE}
    ending = [s for s in telling[2:] if s.sentence.kind == prose.PROSE and s.sentence.opens and not s.asks]
    return found | dict.fromkeys(ending[-1:] if message.led_to_edits else (), LESSER_POINT)


def _worth(statement: Statement) -> float:
    weights = sorted((CUE_WEIGHTS.get(cue, 0) for cue in statement.cues), reverse=True)
    of_heading = max((CUE_WEIGHTS.get(cue, 0) for cue in statement.lead_cues), default=0)
    by_cues = sum(weights[:1]) + FURTHER_CUES * sum(weights[1:3]) + CUES_OF_ITS_HEADING * of_heading
    return BASE + by_cues + (NAMES_CODE if "`" in statement.sentence.text else 0)


def _discount(statement: Statement, age: int) -> float:
    sentence, discount = statement.sentence, 1.0
    for applies, factor in (
        (statement.cues & _CHATTER or statement.dangles, CHATTER),
        (age and cues.STATUS in statement.cues, SPENT),
        (statement.message.disputed, DISPUTED),
        (not statement.spoken or len(statement.topic) < 3 or prose.introduces(sentence), FRAGMENT),
    ):
        discount *= factor if applies else 1
    return discount


def _section(statement: Statement, age: int) -> str:
    message = statement.message
    supposed = cues.GUESS in statement.cues or cues.GUESS in statement.lead_cues
    in_passing = age > 2 and not message.reports and "i'll" in statement.sentence.words  # the step of the moment
    if message.disputed or supposed or in_passing or (age and len(statement.topic) < 3):
        return sections.EARLIER if age else sections.LAST_TURNS
    if _commits(statement):
        return sections.DECISIONS
    for found in (statement.cues, statement.lead_cues):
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
    return sections.FACTS if cues.INSTRUCTED in statement.cues else sections.EARLIER


def _commits(statement: Statement) -> bool:
    """As in "I'll do this rather than that"."""
    found = statement.cues
    return cues.CHOICE in found and "i'll" in statement.sentence.words and not found & {*_CHATTER, cues.FAILURE}
