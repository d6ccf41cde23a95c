"""Changes of mind that share few words with what they replace."""

from __future__ import annotations

import re

from vault.brief import cues, prose
from vault.brief.referents import REACH, is_only_offered

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.brief.dialogue import Statement

_EDITING = cues.topic_of(prose.words_of("fix change edit implement write touch modify update"))
_ANY_WORK = _EDITING | cues.topic_of(prose.words_of("code start anything files yet dont yourself talk discuss"))
_PLACES = cues.topic_of(prose.words_of("under inside within folder directory"))
_MOVING = frozenset({"move", "moving", "switch", "switching", "migrate", "migrating"})
_LINKS = frozenset({"to", "of", "at", "is", "be", "should", "must", "now", "back"})
_REPLACED = r"""(?ix) \b (?:replace|swap(?:\ out)?|dropped|(?:move|moving|migrate|migrating)(?:\ away)?\ from) \ (\S+)
    | ,\ not\ (\S+)$
    | \b (?:use|usa|utilise|verwende) \ \S+ \ (?:because\ )? (\S+) \ (?:is|es|est|ist) \ (?:too|muy|trop|zu) \b"""
_CORRECTION = r"(?i)(?:\w{1,4},? )?no[,.]? (\w+) (?:it|them)\b"


def replaced(new: Statement) -> list[str]:
    """The words of X in "replace X with Y", "move from X to Y", "Y, not X" and "use Y, X is too slow"."""
    named = (
        None if cues.NEGATION in cues.cues_in("", new.sentence.words[:3]) else re.search(_REPLACED, new.sentence.text)
    )
    return prose.words_of(named[named.lastindex or 0]) if named else []


def corrected(new: Statement) -> list[Statement]:
    """The request just before, if this one repeats its verb: "store it in A", then "no, store it in B"."""
    correction = re.match(_CORRECTION, new.sentence.text)
    reply = new.message.previous
    request = reply.previous if reply and not reply.by_user else reply
    if not correction or not request or not request.by_user or request.is_document:
        return []
    same_verb = (old for old in request.statements if old.sentence.words[:1] == [correction[1].lower()])
    return [old for old in same_verb if cues.topic_of(old.sentence.words[-1:]) - new.topic][:1]


def passed_over(choice: Statement) -> frozenset[str]:
    """The words of the other options, if it names one from a list that the agent offered lately."""
    earlier = choice.message.previous
    for _ in range(REACH):
        if not earlier:
            break
        options = [] if earlier.by_user else [s for s in earlier.statements if is_only_offered(s)]
        named = [option for option in options if _names(choice, option)]
        if len(named) == 1:
            return frozenset[str]().union(*(option.topic for option in options)) - named[0].topic - choice.topic
        earlier = earlier.previous
    return frozenset()


def _names(choice: Statement, option: Statement) -> bool:
    words = option.topic - {option.sentence.mark}
    return len(words & choice.topic) * 2 >= len(words) > 0


def left_behind(reply: Statement) -> frozenset[str]:
    """What the agent was speaking of, if it offered to "move to X" and the reply is little more than "X"."""
    offer = reply.message.previous
    if not offer or offer.by_user or len(reply.topic) > 3 or cues.NEGATION in reply.cues or not reply.message.is_short:
        return frozenset()
    for statement in offer.statements[-3:]:
        words = statement.sentence.words
        for verb, link, target in zip(words, words[1:], words[2:], strict=False):
            if verb in _MOVING and link == "to" and cues.topic_of([target]) & reply.topic:
                return frozenset[str]().union(*(s.topic for s in offer.statements[-3:])) - reply.topic
    return frozenset()


def resets(new: Statement, old: Statement) -> bool:
    """Whether the two give one thing different numbers: "port 3000", then "the port should be 8080"."""
    before, after = _numbers(old), _numbers(new)
    differ = any(before[name].isdisjoint(after[name]) for name in before.keys() & after.keys())
    return differ and _purpose(new) in ("", _purpose(old))


def _numbers(statement: Statement) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    name = ""
    for word in statement.sentence.words:
        if word[0].isdigit() and name and name not in cues.COMMON_WORDS:
            found.setdefault(name, set()).add(word)
        name = name if word in _LINKS else word
    return found


def _purpose(statement: Statement) -> str:
    """The word that tells "port 80 for the site" from "port 5432 for the database"."""
    words = statement.sentence.words
    following = words[words.index("for") :] if "for" in words else []
    return next((word for word in following if word not in cues.COMMON_WORDS), "")


def frees(new: Statement, old: Statement) -> bool:
    """Whether it allows edits where they were forbidden: "no changes under X", then "you can edit X now"."""
    if cues.PERMISSION not in new.cues or cues.NEGATION in new.cues or cues.NEGATION not in old.cues:
        return False
    place = old.topic - _ANY_WORK - _PLACES
    return bool(place and old.topic & _EDITING and new.topic & _EDITING) and place <= new.topic


def lift_holds(statements: list[Statement]) -> None:
    """A request to change nothing lasts until the user asks for a change. With "yet", any turn with edits ends it."""
    holds: list[Statement] = []
    for statement in (statement for statement in statements if statement.message.by_user):
        message, forbids = statement.message, cues.NEGATION in statement.cues
        if holds and message.led_to_edits and message.turn > holds[-1].message.turn:
            asks_for_edits = bool(statement.topic & _EDITING) and not forbids and not statement.asks
            for hold in holds:
                if asks_for_edits or "yet" in hold.topic:
                    hold.overturned_by = statement
            holds = [hold for hold in holds[-8:] if not hold.overturned_by]
        if forbids and {"yet", "anything"} & set(statement.sentence.words) and statement.topic <= _ANY_WORK:
            holds.append(statement)
