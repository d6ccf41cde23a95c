"""Finding the statements that later ones took back."""

from __future__ import annotations

from vault.brief import cues, prose
from vault.brief.cues import ASSENT, DECISION, NEGATION, PERMISSION, REJECTION, REVERSAL, RULE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.brief.dialogue import Message, Statement

_CLAIMS = {cues.CAUSE, cues.CHOICE}
# "Don't change anything yet" lasts until the user asks for the change.
_HOLD_OFF = cues.topic_of(prose.words_of("fix change changes edit implement write code start anything files yet dont"))


def mark_overturned(statements: list[Statement]) -> None:
    """Set `overturned_by` on those that a later one contradicts. They come in the order said."""
    standing: dict[str, list[Statement]] = {}
    last_choice = None
    holds: list[Statement] = []
    for statement in statements:
        message = statement.message
        if message.by_user and message.previous and not statement.sentence.number:
            _mark_disputed(message)
        if holds and message.by_user and message.led_to_edits and message.turn > holds[-1].message.turn:
            for hold in holds:
                hold.overturned_by = statement
            holds.clear()
        if message.by_user and NEGATION in statement.cues and "yet" in statement.topic and statement.topic <= _HOLD_OFF:
            holds.append(statement)
        if not statement.spoken or statement.asks:
            continue
        if _can_overturn(statement):
            # Only the latest few on each word are compared, which keeps long sessions linear.
            rivals = {id(old): old for word in statement.topic for old in standing.get(word, ())[-12:]}
            for word in _rejected(statement) if message.by_user else ():
                rivals |= {id(old): old for old in standing.get(word, ())[-200:]}
            beaten = [old for old in rivals.values() if _overturns(statement, old)]
            if not beaten and last_choice and _takes_back(statement, last_choice):
                beaten = [last_choice]
            if not beaten and message.by_user and REVERSAL in statement.cues:
                beaten = _revised(statement)
            for old in beaten:
                old.overturned_by = old.overturned_by or statement
                statement.overturns |= old.message.by_user
        for word in statement.topic:
            standing.setdefault(word, []).append(statement)
        if _picks(statement):
            last_choice = statement


def contradicts(new: Statement, old: Statement) -> bool:
    """Whether the two speak of the same thing and differ."""
    shared = len(new.topic & old.topic)
    if not shared or (new.topic >= old.topic and (NEGATION in new.cues) == (NEGATION in old.cues) and _calm(new)):
        return False
    of_old, of_new = shared / len(old.topic), shared / len(new.topic)
    if _rejected(new) & _favoured(old):
        return _picks(old) or of_old >= 0.5
    if (NEGATION in new.cues) != (NEGATION in old.cues):
        lifts = NEGATION in old.cues and bool(new.cues & {PERMISSION, REVERSAL})
        return (of_old >= 0.5 and lifts and RULE in old.cues) or (of_old >= 0.75 and of_new >= 0.6)
    if NEGATION in new.cues and not new.cues & {PERMISSION, REVERSAL}:
        return False  # two prohibitions both hold
    if not _calm(new):
        narrows = new.topic < old.topic
        return narrows or (not new.topic >= old.topic and of_old >= 0.5 and (shared > 1 or _picks(old)))
    # The same sentence with another value: "use X for the cache", "wait 30 seconds".
    changed = old.topic - new.topic
    if len(changed) != 1 or len(new.topic - old.topic) > 2 or new.topic <= old.topic:
        return False
    if all(word[0].isdigit() for word in changed):
        return shared > 1 and any(word[0].isdigit() for word in new.topic - old.topic)
    return _picks(old) and _picks(new) and changed <= _favoured(old) and _favoured(new).isdisjoint(old.topic)


def _overturns(new: Statement, old: Statement) -> bool:
    if old.message is new.message or old.message.logged or old.overturned_by:
        return False  # what was logged ends only by `cv done` or `--replaces`
    if old.message.by_user and not (new.message.by_user or new.message.event.data.get("by") == "user"):
        return False  # an agent cannot lift what the user said
    if new.message.event.type == "agent" and not (_picks(old) or _favoured(old) or old.cues & _CLAIMS):
        return False  # agents say "instead" in passing, so only their choices and diagnoses are at stake
    if new.message.by_user and not old.message.by_user and _rejected(new) & old.topic:
        return not old.cues & {NEGATION, cues.FAILURE, cues.CAUSE}  # why it was dropped is still true
    return contradicts(new, old)


def _can_overturn(statement: Statement) -> bool:
    message = statement.message
    if message.by_user:
        return not message.is_document or REVERSAL in statement.cues
    return message.logged or (
        bool(statement.cues & {REVERSAL, DECISION, cues.FAILURE}) and cues.GUESS not in statement.cues
    )


def _calm(statement: Statement) -> bool:
    """Whether neither it nor a few words before it ("Change of plan.") announce a change."""
    before = statement.message.statements[max(statement.sentence.number - 1, 0)]
    return REVERSAL not in statement.cues and not (REVERSAL in before.cues and len(before.sentence.words) <= 5)


def _picks(statement: Statement) -> bool:
    return (
        DECISION in statement.cues
        or (statement.message.by_user and bool(_favoured(statement)))
        or (statement.message.event.type == "decision")
    )


def _takes_back(new: Statement, choice: Statement) -> bool:
    """ "Actually, use Y instead" names nothing that it replaces, so it means the choice just made."""
    words = new.sentence.words
    bare = len(new.topic) <= 3 and not _calm(new) and not _rejected(new) and (_picks(new) or "instead" in words)
    recent = choice.message is not new.message and new.message.turn - choice.message.turn <= 1
    return new.message.by_user and bare and recent and not choice.message.logged and new.topic.isdisjoint(choice.topic)


def _revised(new: Statement) -> list[Statement]:
    """A reply with "instead" in it changes the request just before, if it is on the same subject."""
    earlier = new.message.previous
    while earlier and not earlier.by_user:
        earlier = earlier.previous
    if not earlier or earlier.is_document or _rejected(new) or "instead" not in new.sentence.words:
        return []
    subject = frozenset[str]().union(*(s.topic for s in new.message.statements if s.spoken))
    requests = [old for old in earlier.statements if old.spoken and not old.asks and RULE not in old.cues]
    return [old for old in requests if len(old.topic & subject) >= max(4, len(old.topic) * 0.3)][:1]


def _mark_disputed(reply: Message) -> None:
    """A user who says "no, that's wrong" takes the worth out of the agent's last messages."""
    earlier = reply.previous
    if not earlier or earlier.by_user or reply.is_document or reply.opens_with(ASSENT):
        return
    answers_a_question = any(statement.asks for statement in earlier.statements[-2:])
    if not answers_a_question and any(REJECTION in s.cues for s in reply.statements[:6] if s.spoken):
        for _ in range(3):
            if earlier and not earlier.by_user:
                earlier.disputed, earlier = True, earlier.previous


def _favoured(statement: Statement) -> frozenset[str]:
    """The thing named after "use" or "go with"."""
    if NEGATION in cues.cues_in("", statement.sentence.words[:4]):
        return frozenset()
    openers = (" use ", " go with ", " going with ", " switch to ", " switching to ", " chose ", " decided on ")
    return _named_after(statement, openers) - _rejected(statement)


def _rejected(statement: Statement) -> frozenset[str]:
    """The thing named after "instead of" or "drop"."""
    openers = (" instead of ", " rather than ", " drop ", " forget ", " stop using ", " don't use ", " not use ")
    return _named_after(
        statement, (*openers, " no longer use ", " switch from ", " not want ", " don't want ", " get rid of ")
    )


def _named_after(statement: Statement, openers: tuple[str, ...]) -> frozenset[str]:
    spaced = f" {' '.join(statement.sentence.words)} "
    following = (spaced.partition(opener)[2].split()[:3] for opener in openers if opener in spaced)
    # "Not want to wait" and "drop that one" name nothing.
    following = (words for words in following if words[:1] not in (["to"], ["that"], ["this"], ["you"]))
    named = ([word for word in words if word not in cues.COMMON_WORDS][:1] for words in following)
    return cues.topic_of([word for words in named for word in words])
