"""Decisions and problems that nobody logged, read from what was said. Better to miss one than to invent one."""

from __future__ import annotations

from vault.brief import cues, prose
from vault.brief.dialogue import Message, read_dialogue
from vault.brief.overturning import favoured, mark_overturned, names_a_choice
from vault.brief.referents import is_only_offered, mark_of, marks_in, referents
from vault.index.words import is_reply
from vault.model import MESSAGE_TYPES, Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from vault.brief.dialogue import Statement

    Nearby = Callable[[], list[Event]]

MOST_SENTENCES = 3
CLOSING_LENGTH = 400  # characters
TITLE_WORDS = 4  # of a reply that names an option by its title
# An entry depends on so many messages before its own and after it, and on the user's alone for further on.
BEFORE, AFTER, USERS_AFTER = 3, 20, 400
# By type of entry and speaker. A message with none of these holds no such entry, unless it is a mere reply.
HINTS = {
    ("decision", "user"): cues.Hint(cues.DECISION, cues.SWAP),
    ("decision", "agent"): cues.Hint(cues.DECISION),
    ("problem", "user"): cues.Hint(cues.FAILURE, cues.FAULT),
    ("problem", "agent"): cues.Hint(cues.FAILURE, cues.CAUSE),
}
_CHANGING = {
    "user": cues.Hint(cues.REVERSAL, cues.DECISION, cues.REJECTION, cues.PERMISSION, cues.SWAP, cues.PICK),
    "agent": cues.Hint(cues.DECISION, cues.CAUSE, cues.FAILURE),
}
_PROPOSING = cues.Hint(cues.DECISION, cues.SWAP, cues.PICK, cues.OPTIONS)
_RETREATING = cues.Hint(cues.RETREAT)
_UNSURE = {cues.GUESS, cues.NARRATION, cues.FILLER, cues.STATUS}


def infer(events: list[Event]) -> list[Event]:
    """From one session's events, in order."""
    said = [event for event in events if event.type in MESSAGE_TYPES and not event.state]

    def nearby(place: int) -> Nearby:
        further = (event for event in said[place + AFTER + 1 : place + USERS_AFTER + 1] if event.type == "user")
        return lambda: [*said[max(place - BEFORE, 0) : place + AFTER + 1], *further]

    return [
        entry(event, entry_type, text)
        for place, event in enumerate(said)
        for entry_type in ("decision", "problem")
        if (text := stated(event, entry_type, nearby(place)))
    ]


def entry(said: Event, entry_type: str, text: str) -> Event:
    """It has the id of the message that it quotes."""
    found = Event(said.id, entry_type, said.time, text, {"inferred": True, "by": said.type})
    found.session, found.project, found.source, found.state = said.session, said.project, said.source, said.state
    return found


def stated(said: Event, entry_type: str, nearby: Nearby) -> str:
    """The decision or the problem that a message states, if it has one that still stands.

    `nearby` gives the messages around it, itself included. Most messages are ruled out without them.
    """
    message = Message(said, 0, 0)
    claim = _decision if entry_type == "decision" else _problem
    if not (entry_type == "decision" and (message.fills_a_form or _could_choose(message))):
        hint = HINTS[entry_type, said.type]
        if not hint.is_in(said.text) or (message.by_user and message.is_document) or not claim(_glance(said, hint)):
            return ""
    around = read_dialogue(nearby(), known=message)
    if message not in around or not claim(message):
        return ""
    later = around[around.index(message) + 1 :]
    _mark_if_overturned(message, later)
    if entry_type == "problem" and (_decision(message) or _is_early_diagnosis(message, later)):
        return ""
    return "" if message.disputed else claim(message)


def _glance(said: Event, hint: cues.Hint) -> Message:
    """The message cut down to its lines with a hint, each with the next, which a heading needs."""
    lines = list(filter(str.strip, said.text[: prose.MOST_READ].splitlines()))
    hinted = {place for place, line in enumerate(lines) if hint.is_in(line)}
    kept = [line for place, line in enumerate(lines) if place in hinted or place - 1 in hinted]
    return Message(Event(said.id, said.type, said.time, "\n".join(kept)), 0, 0)


def _mark_if_overturned(message: Message, later: list[Message]) -> None:
    """Comparing sentences is slow, so only those that could bear on the claim are compared."""
    claimed = [*_decided(message), *_troubled(message), *_chosen(message)]
    subject = frozenset[str]().union(*(statement.topic for statement in claimed))
    reply = next((other for other in later if other.by_user), None)
    rivals: list[Statement] = []
    for other in later:
        text = other.text
        if reply and other.previous is reply and not message.by_user and _RETREATING.is_in(text):
            rivals += other.statements[:1]
        if message.by_user and not other.by_user:
            continue
        is_next, lowered = other is reply, text.lower()
        if (is_next or any(word in lowered for word in subject)) and _CHANGING[other.event.type].is_in(text):
            rivals += [s for s in other.statements if (is_next and s.sentence.number < 3) or s.topic & subject]
    if rivals:
        mark_overturned([*claimed, *rivals])


def _is_early_diagnosis(message: Message, later: list[Message]) -> bool:
    """Of the causes that an agent names in one turn, the last is the one that it settled on."""
    same_turn = (other for other in later if other.turn == message.turn and not other.by_user)
    hint = HINTS["problem", "agent"]
    return not message.by_user and any(hint.is_in(other.text) and _troubled(other) for other in same_turn)


def _decision(message: Message) -> str:
    if message.fills_a_form:
        return message.text
    if chosen := _chosen(message):
        stands = not any(statement.overturned_by for statement in (*chosen, *message.statements))
        return f"{_joined(chosen)} → {_joined(message.statements)}" if stands else ""
    decided = _decided(message)
    if decided and cues.FOLLOWS in decided[0].cues and not decided[0].sentence.opens:
        decided.insert(0, message.statements[decided[0].sentence.number - 1])
    return _joined(decided)


def _chosen(reply: Message) -> list[Statement]:
    """The option that a short reply takes, or the proposal that it accepts. Letting a step go ahead decides nothing."""
    if not (reply.previous and _could_choose(reply)):
        return []
    # A number or a letter may pick from any list. Other replies need a question that proposes or offers something.
    closing = reply.previous.text[-CLOSING_LENGTH:]
    if not _names_an_item(reply) and not ("?" in closing and _PROPOSING.is_in(closing)):
        return []
    meant = referents(reply)
    accepts = reply.opens_with(cues.ASSENT) and any(map(names_a_choice, meant))
    return meant if accepts or any(mark_of(s) and is_only_offered(s) for s in meant) else []


def _could_choose(reply: Message) -> bool:
    if not (reply.by_user and is_reply(reply.text) and reply.is_short) or any(s.asks for s in reply.statements):
        return False
    return reply.opens_with(cues.ASSENT) or _names_an_item(reply) or len(reply.text.split()) <= TITLE_WORDS


def _names_an_item(reply: Message) -> bool:
    return any(statement.sentence.mark or marks_in(statement) for statement in reply.statements)


def _decided(message: Message) -> list[Statement]:
    return [statement for statement in message.statements if _decides(statement) and _is_firm(statement)]


def _decides(statement: Statement) -> bool:
    sentence, message = statement.sentence, statement.message
    if sentence.lead and sentence.lead.words in (["decision"], ["decisions"]):
        return sentence.kind == prose.ITEM or sentence.number == sentence.lead.number + 1
    if cues.DECISION not in statement.cues:
        announced = statement.cues | message.statements[max(sentence.number - 1, 0)].cues
        return message.by_user and cues.SWAP in announced and bool(favoured(statement))
    spaced = " ".join(sentence.words)
    if any(phrase in spaced for phrase in ("not decided", "n't decided", "not yet decided", "n't go with")):
        return False
    # An agent says "I'll use" of every tool that it reaches for. A choice has a reason or a rival.
    in_passing = not message.by_user and any(phrase in spaced for phrase in ("'ll use", "will use", "let's use"))
    return not in_passing or bool({"because", "since", "instead", "rather"} & set(sentence.words))


def _problem(message: Message) -> str:
    return _joined(_troubled(message))


def _troubled(message: Message) -> list[Statement]:
    wanted = {cues.FAILURE} if message.by_user else {cues.CAUSE, cues.FAILURE}
    found = (s for s in message.statements if (s.cues & wanted or _reports_a_fault(s)) and cues.REMARK not in s.cues)
    return [statement for statement in found if len(statement.topic) > 3 and _is_firm(statement)]


def _reports_a_fault(statement: Statement) -> bool:
    if cues.FAULT not in statement.cues or not statement.message.by_user:
        return False
    return not (statement.cues & {cues.RULE, cues.WISH} or {"if", "when"} & set(statement.sentence.words[:2]))


def _is_firm(statement: Statement) -> bool:
    if not statement.spoken or statement.asks or statement.overturned_by or prose.introduces(statement.sentence):
        return False
    unsure = statement.cues & ({cues.GUESS} if statement.message.by_user else _UNSURE)
    return bool(statement.topic) and not unsure and (statement.message.by_user or not is_only_offered(statement))


def _joined(statements: list[Statement]) -> str:
    return " ".join(prose.as_quoted(statement.sentence) for statement in statements[:MOST_SENTENCES])
