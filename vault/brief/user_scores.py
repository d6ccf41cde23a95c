"""How much each of the user's sentences matters, and which section it belongs in."""

from __future__ import annotations

import re

from vault.brief import cues, prose, sections

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.brief.dialogue import Message, Statement

WHOLE_MESSAGE = 330  # characters of prose that are quoted whole or not at all
_RULE_TITLES = frozenset({"rules", "constraints", "conventions", "restrictions", "guidelines", "reglas", "regeln"})
_CASUAL_RULE = r"(?i)(?:can|could) you (?:please )?(?:stop \w+ing|never|always) |(?:and|also),? no \w+s (?:in|on) "
_PREFERENCE = r"(?:\w+,? ){0,2}([\w-]+),? not (?:[\w-]+ )??([\w-]+)(?:,? please)?\W*"
_NAMED_ERROR = r"[\w.]+(?:Error|Exception)\b"
_STANCE = {cues.WISH, cues.NEGATION}
_COMMANDING = frozenset({"you", "your", "please", "must", "should", "shouldn't", "never", "don't", "not", "only"})
_FIRST_PERSON = frozenset({"i", "i'd", "we", "we'd", "our"})
_CHORES = cues.topic_of(
    prose.words_of("commit push create raise open draft pr run check changes branch try hmm yeah yep")
)
_ASIDES = frozenset({"good", "great", "nice", "perfect", "cool", "thanks", "thank", "you", "hmm", "oh", "ah"})
_POINTING_WORDS = frozenset({"that", "this", "those", "these", "them"})


def place(message: Message, age: int, role: str) -> list[tuple[str, float]]:
    """A section and a score for each statement. `role` is the section that the message was picked for, if any."""
    statements = message.statements
    # A request that led to edits shaped the work. A question was answered, and is mostly spent.
    weight = {sections.LAST_TURNS: 5.0, sections.GOAL: 4.0, sections.DECISIONS: 2.6 + 1.4 * 0.8**age}.get(
        role, 1.5 + 0.3 * message.led_to_edits + 1.7 * 0.75**age
    )
    weight += 0.6 * (message.corrects and not role)
    placed, read, error = [], 0, _pasted_error(message)
    chosen = _sections(message, role)
    for statement, section in zip(statements, chosen, strict=True):
        sentence = statement.sentence
        personal = not _FIRST_PERSON.isdisjoint(sentence.words)  # a view of their own, not a passing order
        fade = 1 / (1 + read / 400)  # a long message says what it wants at the start
        score = weight * (fade if message.is_document else max(fade, 0.8))
        if statement is error:
            score = weight * 0.7
        elif sentence.kind in (prose.PASTED, prose.ROW):
            in_view = role in (sections.LAST_TURNS, sections.GOAL) and not message.is_document
            score *= 0.4 if in_view else 0.2
            score *= 1 if in_view else min(1, 150 / len(sentence.text))
        elif is_rule(statement) or decides(statement):
            score = score * 1.4 if message.is_document else max(score, 3.2 + 0.85**age)
        elif statement.dangles and (message.is_document or sentence.kind == prose.HEADING):
            score = 0
        elif not role and statement.asks and sections.RULES in chosen and not message.led_to_edits:
            score = 0  # answered since, and parted from its message it would seem open
        elif not role and not statement.topic - _CHORES:
            score *= 0.3
        elif not role and (message.led_to_edits or not statement.asks) and (personal or statement.cues & _STANCE):
            score += 0.9
        elif not role and (len(statement.topic) < 3 or (statement.asks and not message.led_to_edits and not personal)):
            score *= 0.5
        read += len(sentence.text) // (3 if sentence.kind == prose.PASTED else 1)
        placed.append((section, 0 if is_aside(statement) and role != sections.LAST_TURNS else score))
    if role != sections.LAST_TURNS and not is_one_thought(message):
        # Each further sentence adds less, so one long message cannot crowd out several short ones.
        for rank, number in enumerate(sorted(range(len(placed)), key=lambda number: -placed[number][1])):
            section, score = placed[number]
            if section != sections.RULES:
                placed[number] = section, score * max(0.9**rank, 0.5)
    return placed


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
    if _in_list_of_rules(statement) or (statement.spoken and re.match(_CASUAL_RULE, statement.sentence.text)):
        return True
    if _prefers(statement):
        return True
    found, text = statement.cues, statement.sentence.text
    if cues.RULE in found and '"' in text:  # quoted words are someone else's
        own = " ".join(text.split('"')[::2])
        found = cues.cues_in(own, prose.words_of(own))
    binding = found & {cues.RULE, cues.PERMISSION} and cues.REMARK not in found
    words = statement.sentence.words
    # Deep in a long sentence that addresses nobody, "always" or "avoid" tells how some code behaves.
    impersonal = len(words) > 22 and text.isascii() and (_FIRST_PERSON | _COMMANDING).isdisjoint(words)
    describes = words[-2:] in (["we", "don't"], ["i", "don't"]) or (
        impersonal and cues.RULE not in cues.cues_in("", words[:8])
    )
    return bool(binding and statement.spoken and statement.topic and not statement.asks and not describes)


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
