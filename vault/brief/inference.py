"""Decisions and problems that nobody logged, read from what was said. Better to miss one than to invent one."""

from __future__ import annotations

from vault.brief import cues, prose
from vault.brief.agent_scores import is_only_offered
from vault.brief.dialogue import hints_at, read_dialogue
from vault.brief.overturning import mark_overturned
from vault.brief.referents import mark_of, referents
from vault.model import Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.brief.dialogue import Message, Statement

MOST_SENTENCES = 3
_TELLING = {cues.DECISION, cues.CAUSE, cues.FAILURE}
_UNSURE = {cues.GUESS, cues.NARRATION, cues.FILLER, cues.STATUS}


def infer(events: list[Event]) -> list[Event]:
    """From one session's events, in order. Each result has the id of the message that it quotes."""
    messages = read_dialogue([event for event in events if not event.state])
    messages = [message for message in messages if message.by_user or hints_at(message, _TELLING)]
    mark_overturned([statement for message in messages for statement in message.statements])
    # Of the causes that an agent names in one turn, the last is the one that it settled on.
    diagnoses = {message.turn: message for message in messages if not message.by_user and _problems(message)}
    found = []
    for message in messages:
        if message.disputed or (message.by_user and message.is_document):
            continue
        if decided := _decisions(message):
            found.append(_entry(message.event, "decision", decided))
        elif (message.by_user or diagnoses.get(message.turn) is message) and (problems := _problems(message)):
            found.append(_entry(message.event, "problem", problems))
    return found


def _decisions(message: Message) -> str:
    if message.fills_a_form:
        return message.event.text
    if message.by_user and message.is_short and not any(s.asks or s.overturned_by for s in message.statements):
        meant = referents(message)
        agrees = message.opens_with(cues.ASSENT) and any(s.asks and cues.WISH in s.cues for s in meant)
        if (agrees or any(mark_of(s) and is_only_offered(s) for s in meant)) and not any(
            s.overturned_by for s in meant
        ):
            return f"{_joined(meant)} → {_joined(message.statements)}"
    decided = [statement for statement in message.statements if _is_firm(statement) and _decides(statement)]
    if decided and cues.FOLLOWS in decided[0].cues and not decided[0].sentence.opens:
        decided.insert(0, message.statements[decided[0].sentence.number - 1])
    return _joined(decided)


def _decides(statement: Statement) -> bool:
    sentence, message = statement.sentence, statement.message
    if sentence.lead and sentence.lead.words in (["decision"], ["decisions"]):
        return sentence.kind == prose.ITEM or sentence.number == sentence.lead.number + 1
    if cues.DECISION not in statement.cues:
        return statement.overturns
    spaced = " ".join(sentence.words)
    if any(phrase in spaced for phrase in ("not decided", "n't decided", "not yet decided", "n't go with")):
        return False
    # An agent says "I'll use" of every tool that it reaches for. A choice has a reason or a rival.
    in_passing = not message.by_user and any(phrase in spaced for phrase in ("'ll use", "will use", "let's use"))
    return not in_passing or bool({"because", "since", "instead", "rather"} & set(sentence.words))


def _problems(message: Message) -> str:
    wanted = {cues.FAILURE} if message.by_user else {cues.CAUSE, cues.FAILURE}
    firm = (statement for statement in message.statements if _is_firm(statement) and len(statement.topic) > 3)
    return _joined([s for s in firm if (s.cues & wanted or _reports_a_fault(s)) and cues.REMARK not in s.cues])


def _reports_a_fault(statement: Statement) -> bool:
    faults = {"fails", "failing", "crashes", "crashing", "broken", "hangs", "panics"}
    is_a_wish = statement.cues & {cues.RULE, cues.WISH} or {"if", "when"} & set(statement.sentence.words[:2])
    return statement.message.by_user and not is_a_wish and not faults.isdisjoint(statement.sentence.words)


def _is_firm(statement: Statement) -> bool:
    if not statement.spoken or statement.asks or statement.overturned_by or prose.introduces(statement.sentence):
        return False
    unsure = statement.cues & ({cues.GUESS} if statement.message.by_user else _UNSURE)
    return bool(statement.topic) and not unsure and (statement.message.by_user or not is_only_offered(statement))


def _joined(statements: list[Statement]) -> str:
    return " ".join(prose.as_quoted(statement.sentence) for statement in statements[:MOST_SENTENCES])


def _entry(said: Event, entry_type: str, text: str) -> Event:
    entry = Event(said.id, entry_type, said.time, text, {"inferred": True, "by": said.type})
    entry.session, entry.project, entry.source = said.session, said.project, said.source
    return entry
