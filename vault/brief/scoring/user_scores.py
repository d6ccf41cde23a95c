"""How much each of the user's sentences matters, and which section it belongs in."""

from __future__ import annotations

import re

from vault.brief import cues, prose, sections

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.brief.dialogue import Message, Statement

WHOLE_MESSAGE = 330  # characters of prose that are quoted whole or not at all
# A message's weight is what lasts, and what is recent and fades with each turn. It goes by the part that it plays.
WEIGHTS = {
    sections.LAST_TURNS: (5.0, 0.0),
    sections.GOAL: (4.0, 0.0),
    sections.DECISIONS: (3.0, 1.0),
    sections.EARLIER: (1.6, 1.2),
}
RULE_WEIGHT, FADING = (3.2, 1.0), 0.8
STANCE = 1.2  # added for a view of their own, as opposed to a passing order
# Factors.
PASTED_ERROR, PASTED, RULE_IN_DOCUMENT, SPENT_QUESTION, SLIGHT = 0.7, 0.2, 1.4, 0.6, 0.5
FURTHER_SENTENCE, LEAST_OF_FURTHER = 0.9, 0.5
HALF_READ, LEAST_OF_LATE = 400, 0.8  # a long message says what it wants in its first characters

_RULE_TITLES = frozenset({"rules", "constraints", "conventions", "restrictions", "guidelines", "reglas", "regeln"})
_CASUAL_RULE = r"(?i)(?:can|could) you (?:please )?(?:stop \w+ing|never|always) |(?:and|also),? no \w+s (?:in|on) "
_PREFERENCE = r"(?:\w+,? ){0,2}([\w-]+),? not (?:[\w-]+ )??([\w-]+)(?:,? please)?\W*"
_STATE_OF_AFFAIRS = r"\b(?:(?:if|guess|since|because) we|i|they) don't\b(?! want)|\bwe don't$"
_IDENTIFIER = r"[a-z][A-Z_]|\w\.\w"
_NAMED_ERROR = r"[\w.]+(?:Error|Exception)\b"
_STANCE = {cues.WISH, cues.NEGATION}
_COMMANDING = frozenset({"you", "your", "please", "must", "should", "shouldn't", "never", "don't", "not", "only"})
_FIRST_PERSON = frozenset({"i", "i'd", "we", "we'd", "our"})
_ASIDES = frozenset({"good", "great", "nice", "perfect", "cool", "thanks", "thank", "you", "hmm", "oh", "ah"})
_POINTING_WORDS = frozenset({"that", "this", "those", "these", "them"})


def place(message: Message, age: int, role: str) -> list[tuple[str, float]]:
    """A section and a score for each statement. `role` is the section that the message was picked for, if any."""
    chosen, error = _sections(message, role), _pasted_error(message)
    weight = _aged(WEIGHTS[role or sections.EARLIER], age)
    scores, read = [], 0
    for statement in message.statements:
        sentence, fade = statement.sentence, 1 / (1 + read / HALF_READ)
        score = weight * (fade if message.is_document else max(fade, LEAST_OF_LATE))
        if statement is error:
            score = weight * PASTED_ERROR
        elif sentence.kind in (prose.PASTED, prose.ROW):
            score *= PASTED
        elif is_rule(statement) or decides(statement):
            score = score * RULE_IN_DOCUMENT if message.is_document else max(score, _aged(RULE_WEIGHT, age))
        elif statement.dangles and (message.is_document or sentence.kind == prose.HEADING):
            score = 0
        elif not role:
            score = _of_earlier_turn(statement, score, beside_a_rule=sections.RULES in chosen)
        read += len(sentence.text) // (3 if sentence.kind == prose.PASTED else 1)
        scores.append(0 if is_aside(statement) and role != sections.LAST_TURNS else score)
    if role != sections.LAST_TURNS and not is_one_thought(message):
        # Each further sentence adds less, so one long message cannot crowd out several short ones.
        for rank, number in enumerate(sorted(range(len(scores)), key=lambda number: -scores[number])):
            if chosen[number] != sections.RULES:
                scores[number] *= max(FURTHER_SENTENCE**rank, LEAST_OF_FURTHER)
    return list(zip(chosen, scores, strict=True))


def _aged(weight: tuple[float, float], age: int) -> float:
    lasting, recent = weight
    return lasting + recent * FADING**age


def _of_earlier_turn(statement: Statement, score: float, *, beside_a_rule: bool) -> float:
    """A request that led to edits shaped the work. A question was answered, and is mostly spent."""
    personal = not _FIRST_PERSON.isdisjoint(statement.sentence.words)
    asks = statement.asks and cues.RULE not in statement.cues  # "We don't want this, so can we do that?"
    only_asks = asks and not statement.message.led_to_edits
    if only_asks and beside_a_rule:
        return 0  # parted from its message, it would seem open
    if not only_asks and (personal or statement.cues & _STANCE):
        score += STANCE
    elif len(statement.topic) < 3 or (only_asks and not personal):
        score *= SLIGHT
    return score * SPENT_QUESTION if asks else score


def is_aside(statement: Statement) -> bool:
    """Like the "Good." before a request."""
    words = statement.sentence.words
    return len(statement.message.statements) > 1 and _ASIDES.issuperset(words) and not statement.sentence.mark


def _pasted_error(message: Message) -> Statement | None:
    """The one line of a pasted log that says what went wrong."""
    pasted = [
        s for s in message.statements if s.sentence.kind == prose.PASTED and s.sentence.words[:1] != ["traceback"]
    ]
    named = (s for s in pasted if re.match(_NAMED_ERROR, s.sentence.text))
    return next(named, None) or next((s for s in pasted if cues.TROUBLE in s.cues), None)


def is_rule(statement: Statement) -> bool:
    if _in_list_of_rules(statement) or _prefers(statement):
        return True
    found, text = statement.cues, statement.sentence.text
    if statement.spoken and re.match(_CASUAL_RULE, text):
        return True
    if cues.RULE in found and '"' in text:  # quoted words are someone else's
        own = " ".join(text.split('"')[::2])
        found = cues.cues_in(own, prose.words_of(own))
    # A bare "you can" is for the moment, unless it lifts a rule.
    permits = cues.PERMISSION in found and (statement.overturns or statement.sentence.words[:2] != ["you", "can"])
    binding = (cues.RULE in found or permits) and cues.REMARK not in found
    return bool(binding and statement.spoken and statement.topic and not statement.asks and not _describes(statement))


def _describes(statement: Statement) -> bool:
    """Whether its "always" or "don't" tells how things are, as a pasted review does, and asks for nothing."""
    text, words = statement.sentence.text, statement.sentence.words
    if re.search(_STATE_OF_AFFAIRS, " ".join(words)) or words[:1] == ["consider"]:
        return True
    impersonal = text.isascii() and (_FIRST_PERSON | _COMMANDING).isdisjoint(words)
    formal = len(words) > 22 or (len(words) > 12 and re.search(_IDENTIFIER, text))
    return bool(impersonal and formal and cues.RULE not in cues.cues_in("", words[:4]))


def _prefers(statement: Statement) -> bool:
    """As in "tabs, not spaces", and not as in "file not found" or "it is not red"."""
    if "not" not in statement.sentence.words or not statement.spoken or statement.asks:
        return False
    pair = re.fullmatch(_PREFERENCE, statement.sentence.text.lower())
    return bool(pair and cues.COMMON_WORDS.isdisjoint(pair.groups()) and (pair[2].endswith("s") or ", not" in pair[0]))


def decides(statement: Statement) -> bool:
    return statement.spoken and not statement.asks and (cues.DECISION in statement.cues or statement.overturns)


def is_one_thought(message: Message) -> bool:
    statements = message.statements
    return len(statements) <= 60 and sum(len(s.sentence.text) for s in statements if s.spoken) <= WHOLE_MESSAGE


def _sections(message: Message, role: str) -> list[str]:
    statements = message.statements
    if role == sections.GOAL or (role == sections.DECISIONS and not message.fills_a_form):
        return [sections.RULES if _stands_alone(statement) else role for statement in statements]
    usual = role or sections.EARLIER
    if role or message.is_document:
        return [usual] * len(statements)
    # A short message stays in one piece, and a longer one is divided by paragraph.
    whole = is_one_thought(message)
    units = [0 if whole else statement.sentence.block for statement in statements]
    found: dict[int, str] = {}
    for unit, statement in zip(units, statements, strict=True):
        leans = statement.sentence.opens and _points_back(statement) and not statement.overturns
        if statement.overturned_by or leans:
            continue
        if is_rule(statement):
            found[unit] = sections.RULES
        elif decides(statement):
            found.setdefault(unit, sections.DECISIONS)
    placed = [found.get(unit, usual) for unit in units]
    # A question beside a rule is no part of it.
    return [
        usual if section == sections.RULES and s.asks and not is_rule(s) else section
        for section, s in zip(placed, statements, strict=True)
    ]


def _stands_alone(statement: Statement) -> bool:
    """Whether a rule in the first request still makes sense under a heading of its own."""
    if _in_list_of_rules(statement):
        return True
    sentence = statement.sentence
    movable = sentence.number and sentence.kind == prose.PROSE and not statement.message.is_document
    leans = cues.FOLLOWS in statement.cues or prose.introduces(sentence) or _points_back(statement)
    # The rest of its paragraph may lean on it.
    rest = [s for s in statement.message.statements[sentence.number + 1 :][:5] if s.sentence.block == sentence.block]
    leans = leans or any(not is_rule(s) and ("it" in s.sentence.words or _points_back(s)) for s in rest[:1])
    return bool(movable and is_rule(statement) and not leans and not sentence.unfinished)


def _in_list_of_rules(statement: Statement) -> bool:
    """Whether it is a line such as "Constraints:", or an item under one."""
    sentence = statement.sentence
    title = sentence.lead if sentence.kind == prose.ITEM else sentence if prose.introduces(sentence) else None
    return title is not None and len(title.words) <= 4 and not _RULE_TITLES.isdisjoint(title.words)


def _points_back(statement: Statement) -> bool:
    words = statement.sentence.words
    if not prose.introduces(statement.sentence) and statement.sentence.opens and "those" in words:
        return True
    return not _POINTING_WORDS.isdisjoint(words if len(statement.topic) < 4 else words[-1:])
