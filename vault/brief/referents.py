"""What a short reply such as "yes", "option B" or "fix 2 and 4" points at."""

from __future__ import annotations

import re

from vault.brief import cues, prose

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.brief.dialogue import Message, Statement

REACH = 12  # messages searched backwards for a numbered list
# Most sessions need few of these patterns, so they are compiled on first use.
_NUMBERS = r"(?<![\w./:=#-])(?<!\[Image )#?(\d{1,2})(?:\s?(?:-|–|to|through)\s?#?(\d{1,2}))?(?![\w%/:]|\.\d)"
_LETTER = (
    r"(?i:option|approach|choice|plan|opción|variante?|方案)\s?([A-Fa-f])\b|\b([B-F]\b|(?<!\()A(?=\)))|^([A-Fa-f])\W*$"
)
_NAMED_ITEM = r"\W*(?:(?i:option|approach|plan|opción|variante?|方案)\s?(\w)\b|#?(\d\d?|[A-F])\**(?: [|—–-]|:|\. ))"
_ORDINAL = r"(?i)\bthe (first|second|third|former|latter)(?: (?:one|option|approach)\b|\W*$|[,.])"
_ORDINALS = {"first": "1a", "former": "1a", "second": "2b", "latter": "2b", "third": "3c"}
_WORK_VERBS = frozenset({"fix", "address", "handle", "tackle", "resolve", "start"})
_UNITS = frozenset({"s", "ms", "second", "seconds", "minutes", "hours", "days", "times", "lines", "files", "px", "mb"})


def referents(reply: Message) -> list[Statement]:
    """The agent's sentences without which the user's message makes no sense."""
    if not reply.statements or reply.is_document or reply.event.data.get("answer") or reply.event.data.get("slash"):
        return []
    if items := _named_items(reply):
        return items
    before = reply.previous
    if not before or before.by_user:
        return []
    if named := _named_in_words(reply, before):
        return named
    says_yes = reply.statements[0].sentence.words[:1] in (["yes"], ["yeah"], ["yep"])
    if reply.opens_with(cues.ASSENT) and (says_yes or reply.is_short or len(reply.statements[0].topic) <= 2):
        return _question(before)
    asked = _question(before) if reply.is_short and not _has_own_subject(reply) else []
    is_a_value = sum(len(statement.sentence.words) for statement in reply.statements) <= 2
    # "How can I help?" explains no reply.
    return asked if sum(len(statement.topic) for statement in asked) > (1 if is_a_value else 3) else []


def unpicked(items: list[Statement]) -> list[Statement]:
    """The rest of a message's closing list, when these items were picked from it."""
    if not items:
        return []
    listed = [statement for statement in items[0].message.statements if mark_of(statement)]
    siblings = [item for item in listed if item.sentence.lead is listed[-1].sentence.lead]
    if set(siblings).isdisjoint(items):
        return []
    return [part for item in siblings if item not in items for part in _with_its_point(item)]


def picks_work(reply: Message, items: list[Statement]) -> bool:
    """Whether the reply takes some jobs from a list and leaves the rest for later. A choice rules the rest out."""
    words = {word for statement in reply.statements[:3] for word in statement.sentence.words}
    return sum(bool(mark_of(item)) for item in items) > 1 or not _WORK_VERBS.isdisjoint(words)


def mark_of(statement: Statement) -> str:
    """The number or letter of a list item, or of a line such as "Option B: …"."""
    sentence = statement.sentence
    if sentence.mark or not sentence.opens:
        return sentence.mark
    named = re.match(_NAMED_ITEM, sentence.text)
    return (named[1] or named[2]).lower() if named else ""


def is_only_offered(statement: Statement) -> bool:
    """Whether it is one of several options. One that was taken is quoted with the user's reply."""
    if mark_of(statement):
        return cues.OPTIONS in statement.lead_cues or statement.message.offers_a_choice
    return statement.sentence.kind == prose.ITEM and cues.OPTIONS in statement.lead_cues


def _named_items(reply: Message) -> list[Statement]:
    # A long message that answers a list says so at once. Further down, a number is about something else.
    answering = reply.statements[: 12 if len(reply.text) < 300 or reply.statements[0].sentence.mark else 1]
    marks = {mark for statement in answering if statement.spoken for mark in marks_in(statement)}
    earlier, lists = reply.previous, []
    for _ in range(REACH if marks else 0):
        if not earlier or reply.turn - earlier.turn > 2:
            break
        if not earlier.by_user and (earlier.reports or earlier is reply.previous):
            # Of several lists in one message, the last is the one that asks for an answer.
            # A later "Option A is best" only speaks of an item.
            marked = sorted((s for s in earlier.statements if mark_of(s)), key=lambda s: s.sentence.kind != prose.PROSE)
            items = {mark: statement for statement in marked if (mark := mark_of(statement)) in marks}
            lists.append(list(items.values()))
        earlier = earlier.previous
    chosen = max(lists, key=len, default=[])
    return [part for item in chosen for part in _with_its_point(item)]


def _named_in_words(reply: Message, before: Message) -> list[Statement]:
    """The one option whose title the reply opens with."""
    said = reply.statements[0].topic if not reply.statements[0].asks else frozenset()
    items = [item for item in before.statements if mark_of(item) and 0 < len(said) <= 4 and said <= item.topic]
    return _with_its_point(items[0]) if len(items) == 1 and any(s.asks for s in before.statements) else []


def marks_in(statement: Statement) -> set[str]:
    sentence = statement.sentence
    if sentence.mark:  # numbered answers to numbered questions, unless the user wrote a list of their own
        before = statement.message.previous
        alone = sum(bool(s.sentence.mark) for s in statement.message.statements) == 1
        asked = before and any(s.asks and (alone or s.sentence.kind != prose.PROSE) for s in before.statements)
        return {sentence.mark} if asked else set()
    marks = {(named[1] or named[2] or named[3]).lower() for named in re.finditer(_LETTER, sentence.text)}
    if len(sentence.words) > 20:
        offer = statement.message.previous
        return marks if offer and offer.offers_a_choice and len(marks) == 1 else set()
    marks |= {mark for named in re.finditer(_ORDINAL, sentence.text) for mark in _ORDINALS[named[1].lower()]}
    for number in re.finditer(_NUMBERS, sentence.text):
        previous, after = sentence.text[: number.start()].lower().split(), sentence.text[number.end() :].lower().split()
        is_amount = after and after[0].strip(".,") in _UNITS
        if not is_amount and not (
            previous and previous[-1] in ("line", "phase", "version", "python", "to", "by", "at")
        ):
            marks.update(map(str, range(int(number[1]), int(number[2] or number[1]) + 1)))
    return marks


def _with_its_point(item: Statement) -> list[Statement]:
    """An item that is only a title comes with its next sentence."""
    following = item.message.statements[item.sentence.number + 1 : item.sentence.number + 2]
    if len(item.sentence.words) <= 8 and following and following[0].spoken and not mark_of(following[0]):
        return [item, *following] if following[0].sentence.block == item.sentence.block or not item.spoken else [item]
    return [item]


def _has_own_subject(reply: Message) -> bool:
    return sum(len(statement.topic) for statement in reply.statements) > 2 or reply.statements[-1].asks


def _question(message: Message) -> list[Statement]:
    spoken = [statement for statement in message.statements if statement.spoken][-4:]
    asking = [place for place, statement in enumerate(spoken) if statement.asks]
    if not asking:
        return []
    last = asking[-1]
    question, before = spoken[last], spoken[max(last - 1, 0)]
    # "Shall I?" leans on the sentence before it, but not on the tail of a list or of some code.
    adjoins = before.sentence.number + 1 == question.sentence.number and before.sentence.kind == prose.PROSE
    return [before, question] if adjoins and len(question.topic) <= 3 else [question]
