"""Finding the statements that later ones took back."""

from __future__ import annotations

from itertools import pairwise

from vault.brief import changes, cues, prose
from vault.brief.cues import ASSENT, DECISION, NEGATION, PERMISSION, REJECTION, REVERSAL, RULE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.brief.dialogue import Message, Statement

_FAVOURING = (
    *("use", "go with", "going with", "switch to", "switching to", "chose", "decided on", "let's keep", "stick with"),
    *("nehmen wir", "wir nehmen", "verwende", "usa", "usaremos", "utilise", "используй"),
)
_FAVOURING_WORDS = frozenset(opener.split()[0] for opener in _FAVOURING)
_REJECTING = (
    *("instead of", "rather than", "drop", "forget", "stop using", "don't use", "not use", "no longer use"),
    *("switch from", "not want", "don't want", "get rid of", "scrap", "ditch"),
    *("statt", "anstatt", "en vez de", "en lugar de", "em vez de", "au lieu de", "вместо"),
)
_REJECTING_WORDS = frozenset(opener.split()[0] for opener in _REJECTING)
_STILL_TRUE = {NEGATION, cues.FAILURE, cues.CAUSE}
BEFORE_A_VALUE = frozenset({"to", "of", "at", "is", "be", "most", "least", "than", "after", "use", "for", "port"})
_CLAIMS = {cues.CAUSE, cues.CHOICE}


def mark_overturned(statements: list[Statement]) -> None:
    """Set `overturned_by` on those that a later one contradicts. They come in the order said."""
    standing: dict[str, list[Statement]] = {}
    last_choice = None
    for statement in statements:
        message = statement.message
        if message.by_user and not statement.sentence.number:
            _mark_disputed(message)
        elif not statement.sentence.number and not message.logged:
            _mark_conceded(message)
        if not statement.spoken or statement.asks:
            continue
        for old in _beaten_by(statement, standing, last_choice) if _can_overturn(statement) else ():
            old.overturned_by = old.overturned_by or statement
            statement.overturns |= old.message.by_user
        for word in statement.topic:
            standing.setdefault(word, []).append(statement)
        if _picks(statement):
            last_choice = statement
    changes.lift_holds(statements)


def _beaten_by(new: Statement, standing: dict[str, list[Statement]], last_choice: Statement | None) -> list[Statement]:
    # Only the latest few on each word are compared, which keeps long sessions linear.
    rivals = dict.fromkeys(old for word in sorted(new.topic) for old in standing.get(word, ())[-8:])
    rejected = _rejected(new)
    beaten = [old for old in rivals if _may_overturn(new, old) and _contradicts(new, old, rejected)]
    if not beaten and new.message.by_user:
        beaten = _given_up(new, standing) or changes.corrected(new)
    if not beaten and last_choice and _takes_back(new, last_choice):
        beaten = [last_choice]
    if not beaten and new.message.by_user and not _calm(new):
        beaten = _revised(new)
    if new.message.event.type != "agent":
        # All that the agent said of a thing falls with it, except why it failed.
        dropped = rejected.union(*(favoured(old) - new.topic for old in beaten))
        mentions = (old for word in dropped for old in standing.get(word, ())[-200:])
        beaten += [old for old in mentions if old.message.event.type == "agent" and not old.cues & _STILL_TRUE]
    return beaten


def _given_up(new: Statement, standing: dict[str, list[Statement]]) -> list[Statement]:
    """The user's earlier choice, where they now replace it or take another of the agent's options."""
    replaced = cues.topic_of(changes.replaced(new))
    rivals = changes.left_behind(new) | replaced
    if not _calm(new) and NEGATION not in new.cues and not {"also", "too"} & set(new.sentence.words):
        rivals |= changes.passed_over(new)
    said = dict.fromkeys(old for word in sorted(rivals) for old in standing.get(word, ())[-8:])
    is_a_number = bool(replaced) and all(word[0].isdigit() for word in replaced)
    return [
        old
        for old in said
        if old.message.by_user
        and _may_overturn(new, old)
        and (favoured(old) & rivals or (is_a_number and replaced < old.topic & new.topic))
    ]


def _contradicts(new: Statement, old: Statement, rejected: frozenset[str]) -> bool:
    """Whether the two speak of the same thing and differ."""
    shared = len(new.topic & old.topic)
    if not shared or (new.topic >= old.topic and (NEGATION in new.cues) == (NEGATION in old.cues) and _calm(new)):
        return False
    of_old, of_new = shared / len(old.topic), shared / len(new.topic)
    if rejected and rejected & favoured(old):
        return _picks(old) or of_old >= 0.5
    if new.message.by_user and (changes.frees(new, old) or _changes_a_value(new, old)):
        return True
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
        return shared > 1 and _sets_a_value(old) and _sets_a_value(new)
    return _picks(old) and _picks(new) and changed <= favoured(old) and favoured(new).isdisjoint(old.topic)


def _may_overturn(new: Statement, old: Statement) -> bool:
    if old.message is new.message or old.message.logged or old.overturned_by:
        return False  # what was logged ends only by `cv done` or `--replaces`
    if old.message.by_user:  # an agent cannot lift what the user said, nor can an older entry
        by_the_user = new.message.by_user or new.message.event.data.get("by") == "user"
        return by_the_user and (new.message.by_user or new.message.event.time >= old.message.event.time)
    # Agents say "instead" in passing, so only their choices and diagnoses are at stake.
    return new.message.event.type != "agent" or bool(old.cues & _CLAIMS or _picks(old) or favoured(old))


def _changes_a_value(new: Statement, old: Statement) -> bool:
    announced = not _calm(new) or "now" in new.sentence.words[2:]  # an opening "now" only starts the next job
    forbids = NEGATION in new.cues | old.cues
    return announced and not forbids and _sets_a_value(new) and _sets_a_value(old) and changes.resets(new, old)


def _sets_a_value(statement: Statement) -> bool:
    """As in "to 30 seconds", and not as in "issue 30"."""
    return any(word in BEFORE_A_VALUE and after[0].isdigit() for word, after in pairwise(statement.sentence.words))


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
    corrects = statement.message.by_user and REJECTION in statement.cues and favoured(statement)  # "No, use Y."
    return not (REVERSAL in statement.cues or corrects or (REVERSAL in before.cues and len(before.topic) <= 2))


def _picks(statement: Statement) -> bool:
    return (
        DECISION in statement.cues
        or (statement.message.by_user and bool(favoured(statement)))
        or (statement.message.event.type == "decision")
    )


def _takes_back(new: Statement, choice: Statement) -> bool:
    """A bare "actually, use Y" names nothing that it replaces, so it means the choice just made."""
    words = new.sentence.words
    bare = len(new.topic) <= 3 and not _calm(new) and not _rejected(new) and (_picks(new) or "instead" in words)
    recent = choice.message is not new.message and new.message.turn - choice.message.turn <= 1
    return new.message.by_user and bare and recent and not choice.message.logged and new.topic.isdisjoint(choice.topic)


def _revised(new: Statement) -> list[Statement]:
    """A reply with "instead" or "actually" in it changes the request just before, if it is on the same subject."""
    earlier = new.message.previous
    while earlier and not earlier.by_user:
        earlier = earlier.previous
    if not earlier or earlier.is_document or _rejected(new) or {"also", "too"} & set(new.sentence.words):
        return []
    subject = frozenset[str]().union(*(s.topic for s in new.message.statements if s.spoken))
    requests = [old for old in earlier.statements if old.spoken and not old.asks and RULE not in old.cues]
    if "instead" in new.sentence.words:
        restated = [old for old in requests if len(old.topic & subject) >= max(4, len(old.topic) * 0.3)]
        if restated:
            return restated[:1]
    # "Call it A", then "Actually, call it B".
    same_verb = [old for old in requests if _verb(old) == _verb(new) and not new.topic >= old.topic]
    return same_verb[:1] if len(new.topic) <= 3 and {"it", "them"} & set(new.sentence.words) else []


def _verb(request: Statement) -> str:
    return next((word for word in request.sentence.words if word not in cues.COMMON_WORDS), "")


def _mark_disputed(reply: Message) -> None:
    """A user who says "no, that's wrong" takes the worth out of the agent's last messages."""
    earlier = reply.previous
    if not earlier or earlier.by_user or reply.is_document or reply.opens_with(ASSENT):
        return
    objects = any(
        REJECTION in statement.cues for statement in reply.statements[:6] if statement.sentence.kind == prose.PROSE
    )
    if objects and not any(statement.asks for statement in earlier.statements[-2:]):  # "no" may just be an answer
        _dispute(earlier)


def _mark_conceded(reply: Message) -> None:
    """An agent that undoes its work shows that the user objected, in whatever words. "You're right" is too little."""
    objection = reply.previous
    if objection and objection.by_user and reply.opens_with(cues.RETREAT):
        _dispute(objection.previous)


def _dispute(earlier: Message | None) -> None:
    for _ in range(3):
        if earlier and not earlier.by_user:
            earlier.disputed, earlier = True, earlier.previous


def names_a_choice(statement: Statement) -> bool:
    """As in "Shall we use a queue?", and not as in "Shall I rerun it?"."""
    return bool(statement.cues & {DECISION, cues.SWAP} or favoured(statement))


def favoured(statement: Statement) -> frozenset[str]:
    """The thing named after "use" or "go with"."""
    words = statement.sentence.words
    if _FAVOURING_WORDS.isdisjoint(words) or NEGATION in cues.cues_in("", words[words[0] == "no" : 4]):
        return frozenset()
    return _named_after(statement, _FAVOURING) - _rejected(statement)


def _rejected(statement: Statement) -> frozenset[str]:
    """The thing named after "instead of" or "drop"."""
    if _REJECTING_WORDS.isdisjoint(statement.sentence.words):
        return frozenset()
    return _named_after(statement, _REJECTING)


def _named_after(statement: Statement, openers: tuple[str, ...]) -> frozenset[str]:
    spaced = f" {' '.join(statement.sentence.words)} "
    following = (spaced.partition(f" {opener} ")[2].split()[:3] for opener in openers)
    # "Not want to wait" and "drop that one" name nothing.
    following = (words for words in following if words[:1] not in (["to"], ["that"], ["this"], ["you"]))
    named = ([word for word in words if word not in cues.COMMON_WORDS][:1] for words in following)
    return cues.topic_of([word for words in named for word in words])
