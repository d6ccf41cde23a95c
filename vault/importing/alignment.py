"""Which message in one copy of a chat is which in another.

Most sources give their messages no ids, so they are compared by their words. A record, such as an export, is matched
message by message. A page is a window with no times, worded a little unlike the record, and is matched by runs.
"""

import re
from collections import defaultdict, deque
from difflib import Match, SequenceMatcher

from vault.events import FORGOTTEN_MARK, MESSAGE_TYPES, Event
from vault.redaction import MARK_START, is_masked_form
from vault.store.forgotten_text import is_masked_copy
from vault.store.sanitizer import BRIEF_START, clean_event, clean_text

_NOT_WORDS = re.compile(r"\A\*\[(?:Edited|Deleted)\]\*|[\W_]+")
# A page and an export word one answer differently (labels on code, citations), but open it alike.
OPENING = 60  # letters, which is more than a greeting and its answer have
_RECORD_OPENING = 80  # for a record, where a wrong match would lose an answer


def current_messages(events: list[Event]) -> list[Event]:
    """The chat's active branch, in order."""
    ended = {target for event in events for target in event.ends}
    spoken = [event for event in events if event.type in MESSAGE_TYPES and event.id not in ended]
    return sorted(spoken, key=lambda event: event.time)


def is_partial(events: list[Event]) -> bool:
    """Whether only the browser extension's readings of a page have told of these messages."""
    return all(event.data.get("partial") for event in events)


def matched_messages(incoming: list[Event], stored: list[Event], *, timed: bool = False) -> dict[int, Event]:
    """The stored event for each incoming position, from 1, that has one. `timed` times are the site's own."""
    if all(
        known.type == event.type and known.text == event.text for known, event in zip(stored, incoming, strict=False)
    ):
        return dict(enumerate(stored[: len(incoming)], 1))
    waiting: dict[tuple[str, str], deque[Event]] = defaultdict(deque)
    for event in stored:
        waiting[event.type, _words(event.text)].append(event)
    masked = [event for event in stored if FORGOTTEN_MARK in event.text]
    redacted = [(event, clean_text(event.text)) for event in stored if MARK_START in event.text]
    matches, unmatched = {}, {}
    for position, event in enumerate(incoming, 1):
        if same := waiting.get((event.type, _words(event.text))):
            matches[position] = same.popleft()
            continue
        text = clean_text(without_brief(event))
        if same := waiting.get((event.type, _words(text))):
            matches[position] = same.popleft()
        elif known := next(
            (known for known in masked if known.type == event.type and is_masked_copy(known.text, text)), None
        ):
            matches[position] = known
            masked.remove(known)  # one that is all mask would match every later message
        elif known := _redacted_copy(event.type, text, redacted, waiting):
            matches[position] = known
        else:
            unmatched[position] = (event.type, _words(text))
    # People repeat a long prompt with one change, so only answers are matched by their opening.
    answers = {words[:_RECORD_OPENING]: left[0] for (kind, words), left in waiting.items() if left and kind == "agent"}
    for position, (kind, words) in unmatched.items():
        follows_a_match = position == 1 or position - 1 in matches
        answer = answers.pop(words[:_RECORD_OPENING], None) if kind == "agent" and follows_a_match else None
        if answer and not (timed and incoming[position - 1].time > answer.time):  # a later one was regenerated
            matches[position] = answer
    return matches


def _redacted_copy(
    event_type: str, text: str, redacted: list[tuple[Event, str]], waiting: dict[tuple[str, str], deque[Event]]
) -> Event | None:
    """A stored message can have more masked than the rules find in it alone, or less if older rules masked it."""
    for known, masked in redacted:
        if is_masked_form(masked, text) and known in (same := waiting[event_type, _words(known.text)]):
            same.remove(known)
            return known
    return None


def mask_alike(known: list[Event], shown: list[Event]) -> None:
    """Give stored messages the page's text where only masks differ. Those depend on what else a page showed."""
    stored_texts, shown_texts = ({event.text for event in events} for events in (known, shown))
    others = [event for event in shown if event.text not in stored_texts]
    marked = [event for event in others if MARK_START in event.text]
    for event in (event for event in known if event.text not in shown_texts):
        candidates = others if MARK_START in event.text else marked
        for other in (other for other in candidates if other.type == event.type):
            if is_masked_form(event.text, other.text) or is_masked_form(other.text, event.text):
                event.text = other.text
                break


def shared_runs(known: list[Event], shown: list[Event]) -> list[Match]:
    """Counted from the end, and the last first: "continue" is likelier to be the last one than the first."""
    matcher = SequenceMatcher(None, [*map(message_key, known[::-1])], [*map(message_key, shown[::-1])], autojunk=False)
    runs = [run for run in matcher.get_matching_blocks() if run.size]
    # A few words in common, far from the end, are chance.
    by_chance = all(run.size == 1 and run.a > 1 and len(letters(known[~run.a].text)) < OPENING / 2 for run in runs)
    return [] if by_chance or _asks_again(known, shown, runs) else runs


def _asks_again(known: list[Event], shown: list[Event], runs: list[Match]) -> bool:
    """Whether the page opens with the last prompt, such as "continue", said once more.

    On a page with no marks a regenerated answer can look the same. Then the prompt is stored twice, and none is lost.
    """
    if min(len(known), len(shown)) < 2 or shown[0].type != "user" or message_key(shown[0]) != message_key(known[-2]):
        return False
    prompt, answer = known[-2:]
    shared = [each for run in runs for each in known[::-1][run.a : run.a + run.size] if each.type == "agent"]
    if page_marks([prompt]) and page_marks(shown):
        could_recur = not shared or (shared == [answer] and len(letters(answer.text)) < OPENING)
        return could_recur and page_marks(shown).isdisjoint(page_marks(known))
    if shared or FORGOTTEN_MARK in answer.text or any(grew(event, answer) for event in shown):
        return False
    is_stock = len(letters(prompt.text)) < OPENING / 2 or message_key(prompt) in map(message_key, known[:-2])
    return is_stock and (len(known) > 2 or is_partial([answer]))  # else it is the whole chat, in the page's wording


def page_marks(events: list[Event]) -> set[str]:
    return {str(event.data["mark"]) for event in events if "mark" in event.data}


def overlap(one: list[str], other: list[str]) -> bool:
    """Whether they share a run of messages, and differ only in where they start and stop."""
    if set(one).isdisjoint(other):
        return False
    at, other_at, size = SequenceMatcher(None, one, other, autojunk=False).find_longest_match()
    is_long = size >= 2 and sum(map(len, one[at : at + size])) >= OPENING
    return is_long and 0 in (at, other_at) and (at + size == len(one) or other_at + size == len(other))


def completes(text: str, stored: str) -> bool:
    """Whether the stored message was saved while this one was still being written."""
    if len(text) <= len(stored) or FORGOTTEN_MARK in stored:
        return False
    whole, start = _words(clean_text(text)), _words(stored)
    return whole != start and whole.startswith(start)


def grew(shown: Event, known: Event) -> bool:
    """Whether a page was read while this answer was still being written."""
    whole, start = letters(shown.text), letters(known.text)
    return known.type == "agent" and is_partial([known]) and whole != start and whole.startswith(start)


def message_key(event: Event) -> str:
    """The same for a message as a page shows it and as the site records it."""
    # People repeat a long prompt with one change, so only answers go by their opening.
    return event.type + (letters(event.text) if event.type == "user" else letters(event.text[:2000])[:OPENING])


def letters(text: str) -> str:
    """Without what only one of the two has: a fence's language, a link's address, citation marks."""
    return re.sub(r"```\w+|\]\([^()\s]*\)|\[\d+\]|[\W_]", "", text).casefold() or text


def _words(text: str) -> str:
    return _NOT_WORDS.sub("", text).casefold() or text


def without_brief(event: Event) -> str:
    """A chat that was handed a brief is stored without it."""
    if BRIEF_START not in event.text:
        return event.text
    cleaned = clean_event(event)
    return cleaned.text if cleaned else ""
