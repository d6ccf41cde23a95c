"""What a copy of a conversation adds to the one in the vault.

Most sources give their messages no ids, and two copies may start, stop or branch at different places. So messages
are matched by their words, and a new one takes the first free id for its position.
"""

import re
from collections import defaultdict, deque
from itertools import count

from vault import ids
from vault.model import FORGOTTEN_MARK, Event
from vault.store.cleaning import clean_text

_NOT_WORDS = re.compile(r"\A\*\[(?:Edited|Deleted)\]\*|[\W_]+")
# A page and an export word one message differently (labels on code, citations), but open it alike.
_OPENING = 80


def additions(session_id: str, incoming: list[Event], stored: list[Event], forgotten: set[str]) -> list[Event]:
    """The incoming events that the vault lacks, each with its id."""
    taken = {event.id for event in stored}
    if all(event.id for event in incoming):
        return [event for event in incoming if event.id not in taken]
    matches = _matches(incoming, stored)
    # Only its position names a forgotten message. If positions differ, any message before the last known could be it.
    shifted = any(event.id != ids.stable_id(session_id, position) for position, event in matches.items())
    has_gaps = shifted and any(ids.stable_id(session_id, n + 1) in forgotten for n in range(len(stored + incoming)))
    added, doubtful_before = [], max(matches) if has_gaps else 0
    for position, event in enumerate(incoming, 1):
        match = matches.get(position)
        if match and match is stored[-1] and _completes(event.text, match.text):
            event.data["ends"] = [match.id]
        elif match or position < doubtful_before:
            continue
        slots = (ids.stable_id(session_id, position, *[attempt] * bool(attempt)) for attempt in count())
        event.id = next(slot for slot in slots if slot not in taken)
        added.append(event)
    return added


def is_masked_copy(masked: str, text: str) -> bool:
    """Whether `masked` is what `cv forget --text` left of `text`."""
    first, *others = masked.split(FORGOTTEN_MARK)
    if not others or not text.startswith(first) or not text.endswith(others[-1]):
        return False
    at = len(first)
    for part in others:
        if (at := text.find(part, at + 1)) < 0:
            return False
        at += len(part)
    return True


def _matches(incoming: list[Event], stored: list[Event]) -> dict[int, Event]:
    """The stored event for each incoming position, from 1, that has one."""
    if not stored:
        return {}
    waiting: dict[tuple[str, str], deque[Event]] = defaultdict(deque)
    for event in stored:
        waiting[event.type, _words(event.text)].append(event)
    masked = [event for event in stored if FORGOTTEN_MARK in event.text]
    matches, unmatched = {}, {}
    for position, event in enumerate(incoming, 1):
        if same := waiting.get((event.type, _words(event.text))):
            matches[position] = same.popleft()
            continue
        text = clean_text(event.text)
        if same := waiting.get((event.type, _words(text))):
            matches[position] = same.popleft()
        elif known := next(
            (known for known in masked if known.type == event.type and is_masked_copy(known.text, text)), None
        ):
            matches[position] = known
            masked.remove(known)  # one that is all mask would match every later message
        else:
            unmatched[position] = (event.type, _words(text))
    # People repeat a long prompt with one change, so only answers are matched by their opening.
    answers = {words[:_OPENING]: left[0] for (kind, words), left in waiting.items() if left and kind == "agent"}
    for position, (kind, words) in unmatched.items():
        follows_a_match = position == 1 or position - 1 in matches
        if kind == "agent" and follows_a_match and (answer := answers.pop(words[:_OPENING], None)):
            matches[position] = answer
    return matches


def _words(text: str) -> str:
    return _NOT_WORDS.sub("", text).casefold() or text


def _completes(text: str, stored: str) -> bool:
    """Whether the stored message was saved while this one was still being written."""
    if len(text) <= len(stored) or FORGOTTEN_MARK in stored:
        return False
    whole, start = _words(clean_text(text)), _words(stored)
    return whole != start and whole.startswith(start)
