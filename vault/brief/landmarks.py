"""The messages that play a part in a conversation: its goal, its last words, and those still worth reading."""

from __future__ import annotations

import re

from vault.brief import cues, prose
from vault.brief.dialogue import hints_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.brief.dialogue import Message, Statement

# How far back sentences are read. Older ones would score too low to be quoted, but for the user's rules.
RECENT_AGENT_MESSAGES, RECENT_REPORTS, RECENT_USER_MESSAGES = 120, 40, 200
CLOSING_MESSAGES = 3
TASK_LENGTH = 600  # characters of prose
TASK_EDITS = 3  # fewer answer a remark, however long


def goals(requests: list[Message]) -> list[Message]:
    """The first request that says something, and the latest that set a new task, unless that is the last one."""
    first = [message for message in requests[:3] if len(topic([message])) > 1][:1] or requests[:1]
    if not first:
        return []
    later = (m for m in reversed(requests[-RECENT_USER_MESSAGES:]) if first[0].turn < m.turn and _sets_a_task(m))
    task = next(later, None)
    return [*first, task] if task and task.turn < requests[-1].turn else first


def _sets_a_task(message: Message) -> bool:
    """A command, or a request that is announced as new or written out at length, and acted on.

    Feedback is short, or mostly pasted. Less will do from the request that began the file in hand.
    """
    if message.event.data.get("slash"):
        return message.led_to_edits or " " in message.event.text
    if message.led_to_edits and message.opens_with(cues.NEW_TASK):
        return True
    length = TASK_LENGTH // 3 if message.began_last_file else TASK_LENGTH
    if (
        (message.edits < TASK_EDITS and not message.began_last_file)
        or len(message.event.text) < length
        or message.event.data.get("answer")
    ):
        return False
    spoken = sum(len(statement.sentence.text) for statement in message.statements if statement.spoken)
    return spoken >= length and not any(s.cues & {cues.REJECTION, cues.FAILURE} for s in message.statements[:3])


def early_diagnoses(messages: list[Message]) -> set[Message]:
    """The agent's explanations that it replaced within the turn, or ruled out later."""
    early: set[Message] = set()
    standing: list[Message] = []
    for message in (message for message in messages if not message.by_user):
        if excluded := _ruled_out(message):
            early.update(old for old in standing[-20:] if sum(bool(excluded & s.topic) for s in old.statements) > 1)
        elif any(map(_explains, message.statements)):
            early.update(old for old in standing[-1:] if old.turn == message.turn)
            standing.append(message)
    return early


def _ruled_out(message: Message) -> frozenset[str]:
    named = re.search(r"(?<!not )(?<!n't )\brule[sd] out (?:the |an? )?(\S+)", message.event.text[: prose.MOST_READ])
    return cues.topic_of(prose.words_of(named[1])) if named else frozenset()


def _explains(statement: Statement) -> bool:
    if cues.CAUSE not in statement.cues or cues.GUESS in statement.cues:
        return False
    return not re.search(r"(?i)let me|^found it|(?:not|n't) the cause", statement.sentence.text)


def retypes(message: Message) -> bool:
    """Whether the user stopped the agent to send the same message again, with more in it."""
    before = message.previous
    if not before or not (before.by_user and message.by_user):
        return False
    words = [[word for s in each.statements for word in s.sentence.words] for each in (before, message)]
    return len(words[0]) > 3 and set(words[0]) <= set(words[1])


def restatement(goal: Message, messages: list[Message]) -> list[Statement]:
    """A goal such as `/review 12` says little, so the agent's opening words and its report's title go with it."""
    if not goal.is_short or not goal.event.data.get("slash"):
        return []
    replies = [message for message in messages if message.turn == goal.turn and not message.by_user]
    titles = [s for reply in replies[-1:] for s in reply.statements[:4] if s.sentence.kind == prose.HEADING]
    return [
        *(replies[0].statements[:1] if replies else []),
        *[title for title in titles if len(title.topic) > 3 and "`" not in title.sentence.text][:1],
    ]


def closing(messages: list[Message]) -> list[Message]:
    """The agent's last messages. If it never answered the last request, its report on the one before."""
    replies = [message for message in messages[-40:] if not message.by_user]
    answering = [message for message in replies if message.turn == messages[-1].turn]
    return answering[-CLOSING_MESSAGES:] or replies[-1:]


def worth_reading(messages: list[Message], goal: list[Message]) -> list[Message]:
    asked = [message for message in messages if message.by_user]
    replies = [message for message in messages if not message.by_user]
    kept = {*goal, *asked[-RECENT_USER_MESSAGES:], *replies[-RECENT_AGENT_MESSAGES:]}
    kept.update([message for message in replies if message.reports][-RECENT_REPORTS:])
    # Rules never age, and the user's short messages are quick to read.
    old = (message for message in asked[:-RECENT_USER_MESSAGES] if not message.is_document)
    ruling = [message for message in old if hints_at(message, {cues.RULE, cues.REVERSAL, cues.PERMISSION})]
    kept.update(ruling[:RECENT_USER_MESSAGES], ruling[-RECENT_USER_MESSAGES:])
    older = replies[-10 * RECENT_AGENT_MESSAGES : -RECENT_AGENT_MESSAGES]
    kept.update(message for message in older if hints_at(message, {cues.DECISION, cues.CAUSE, cues.FAILURE}))
    return [message for message in messages if message in kept]


def topic(messages: list[Message]) -> frozenset[str]:
    topics = (s.topic for message in messages for s in message.statements[:40] if s.sentence.kind != prose.PASTED)
    return frozenset[str]().union(*topics)
