"""The messages that play a part in a conversation: its goal, its last words, and those still worth reading."""

from __future__ import annotations

import re
from itertools import islice

from vault.brief import cues, prose

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from vault.brief.dialogue import Message, Statement

# How many characters are cut into sentences, the latest first. This bounds the time that a brief takes.
LATEST_REQUESTS, OLDER_RULES = 14_000, 6_000
LATEST_REPLIES, OLDER_REPLIES = 45_000, 10_000
LOOKED_THROUGH = 150_000  # for those older replies that tell of a decision, a cause or a failure
MESSAGE_COST = 60  # as characters, on top of its own
CLOSING_MESSAGES, LATER_TASKS = 3, 2
FULL_STEP = 6  # words of substance
TASK_LENGTH = 600  # characters of prose
TASK_EDITS = 3  # fewer answer a remark, however long
LARGE_TASK_EDITS = 20  # so many answer a task, however short
TRAIN_OF_THOUGHT = 6_000  # characters of the agent's latest words

_PULL_REQUEST = r"/(?:pull|pull-requests|merge_requests)/\d+(?![\w/#])"  # and not a comment or a file in one


def goals(requests: list[Message]) -> list[Message]:
    """The first request that says something, and the latest that set new tasks. The last request has its own place."""
    first = [message for message in requests[:3] if len(topic([message])) > 1][:1] or requests[:1]
    if not first:
        return []
    # One sent before the agent did anything corrects it, or adds to it.
    first += [m for m in requests[1:4] if m.previous is first[0] and m.turn == first[0].turn < requests[-1].turn]
    later = (m for m in reversed(_latest(requests, LOOKED_THROUGH)) if first[0].turn < m.turn and _sets_a_task(m))
    return [*first, *(task for task in islice(later, LATER_TASKS) if task.turn < requests[-1].turn)]


def _sets_a_task(message: Message) -> bool:
    """A command, or a request that is announced as new or written out at length, and acted on.

    Feedback is short, or mostly pasted. Less will do from the request that began the file in hand, and a few words
    from one that led to much work.
    """
    if message.event.data.get("slash"):
        return (message.led_to_edits or " " in message.text) and not message.text.startswith("/compact")
    if message.led_to_edits and message.opens_with(cues.NEW_TASK):
        return True
    length = TASK_LENGTH // 3 if message.began_last_file else TASK_LENGTH
    if message.edits >= LARGE_TASK_EDITS and len(topic([message])) > 2:
        length = 0
    if (
        (message.edits < TASK_EDITS and not message.began_last_file)
        or len(message.text) < length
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
    named = re.search(r"(?<!not )(?<!n't )\brule[sd] out (?:the |an? )?(\S+)", message.text[: prose.MOST_READ])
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


def step_in_hand(closing: list[Message]) -> Statement | None:
    """What the agent was about to do when it was stopped, if it said so in enough words to act on.

    A sentence that leads up to a tool call tells of a step already taken.
    """
    said = [s for message in closing for s in message.statements if s.spoken and not closing[-1].reports]
    steps = [s for s in said if cues.NARRATION in s.cues and len(s.topic) >= FULL_STEP and not s.dangles]
    return steps[-1] if steps else None


def moved_on_from(messages: list[Message]) -> set[Message]:
    """The agent's notes from early in a long last turn, which it has left behind as it has earlier turns."""
    replies = [message for message in messages if not message.by_user and message.turn == messages[-1].turn]
    in_hand = {*_latest(replies, TRAIN_OF_THOUGHT), *closing(messages)}
    return {message for message in replies if not message.reports and message not in in_hand}


def pull_request(messages: list[Message]) -> Statement | None:
    """Where the agent last gave the address of one."""
    linking = (m for m in reversed(messages) if not m.by_user and re.search(_PULL_REQUEST, m.text[: m.most_read]))
    return next((s for m in linking for s in m.statements if re.search(_PULL_REQUEST, s.sentence.text)), None)


def worth_reading(messages: list[Message], needed: list[Message]) -> list[Message]:
    """The latest, and of the rest those that hint at something lasting."""
    requests = [message for message in messages if message.by_user]
    replies = [message for message in messages if not message.by_user]
    kept = {*needed, *_latest(requests, LATEST_REQUESTS), *_latest(replies, LATEST_REPLIES)}
    if older := [message for message in requests if message not in kept and not message.is_document]:
        # Rules never age, and most are given at the start.
        hint = cues.Hint(cues.RULE, cues.REVERSAL, cues.PERMISSION)
        for one_way in (older, older[::-1]):
            kept.update(_first((message for message in one_way if hint.is_in(message.text)), OLDER_RULES // 2))
    if older := [message for message in _latest(replies, LOOKED_THROUGH) if message not in kept]:
        hint = cues.Hint(cues.DECISION, cues.CAUSE, cues.FAILURE)
        kept.update(_first((message for message in older[::-1] if hint.is_in(message.text)), OLDER_REPLIES))
    return [message for message in messages if message in kept]


def _latest(messages: list[Message], size: int) -> list[Message]:
    return _first(reversed(messages), size)[::-1]


def _first(messages: Iterable[Message], size: int) -> list[Message]:
    """As many as it takes to reach this size."""
    taken = []
    for message in messages:
        taken.append(message)
        size -= min(len(message.text), message.most_read) + MESSAGE_COST
        if size <= 0:
            break
    return taken


def topic(messages: list[Message]) -> frozenset[str]:
    topics = (s.topic for message in messages for s in message.statements[:40] if s.sentence.kind != prose.PASTED)
    return frozenset[str]().union(*topics)
