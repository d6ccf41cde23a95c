"""Which message in one copy of a chat is which in another. Most sources give no ids, so the words must tell.

There are two kinds of copy, and the rule that serves either would lose or double messages of the other.

- A record is an export, or the reply of a site's endpoint. Its words are exact, and it can replace what is stored, so
  a wrong match loses an edit or a regenerated answer. Its messages may lie in the vault in any order, as earlier copies
  brought them. So `match_record` compares strictly and counts: the second "continue" is the second one stored.
- A page is a window on the chat, with no start to count from. It words answers a little unlike the record, and never
  replaces it, so a missed match doubles a message. So `match_page` compares loosely and goes by order: a "continue" is
  the one that has the same neighbours.
"""

import re
from collections import defaultdict
from difflib import SequenceMatcher

from vault.events import FORGOTTEN_MARK, MESSAGE_TYPES, Event
from vault.redaction import MARK_START, is_masked_form
from vault.store.forgotten_text import is_masked_copy
from vault.store.sanitizer import BRIEF_START, clean_event, clean_text

_NOT_WORDS = re.compile(r"\A\*\[(?:Edited|Deleted)\]\*|[\W_]+")
_OPERATOR = re.compile(r"(?<=[\w)]) ?([-+/<>=!%&|^]{1,3}) ?(?=[\w(])")
# A page and an export word one answer differently (labels on code, citations), but open it alike.
_OPENING = 60  # letters, which is more than a greeting and its answer have
_RECORD_OPENING = 80  # for a record, where a wrong match would lose an answer

Pairs = list[tuple[int, int]]  # in order, each message's index among the known ones and among the shown ones


def current_messages(events: list[Event]) -> list[Event]:
    """The chat's active branch, in order."""
    ended = {target for event in events for target in event.ends}
    spoken = [event for event in events if event.type in MESSAGE_TYPES and event.id not in ended]
    return sorted(spoken, key=lambda event: event.time)


def is_partial(events: list[Event]) -> bool:
    """Whether only the browser extension's readings of a page have told of these messages."""
    return all(event.data.get("partial") for event in events)


def match_record(incoming: list[Event], stored: list[Event], *, timed: bool = False) -> dict[int, Event]:
    """The stored event for each incoming position, from 1, that has one. `timed` times are the site's own."""
    if all(one.type == other.type and one.text == other.text for one, other in zip(stored, incoming, strict=False)):
        return dict(enumerate(stored[: len(incoming)], 1))
    unclaimed, matches, unmatched = _Unclaimed(stored), {}, {}
    for position, event in enumerate(incoming, 1):
        if known := unclaimed.take(event.type, event.text):
            if not (timed and _is_edit_of(event, known)):
                matches[position] = known
            continue
        text = clean_text(without_brief(event))  # which is slow, so it is tried second
        if known := unclaimed.take(event.type, text) or unclaimed.take_masked(event.type, text):
            matches[position] = known
        elif event.type == "agent":  # people repeat a long prompt with one change, so only answers get another try
            unmatched[position] = _words(text)[:_RECORD_OPENING]
    answers = unclaimed.answers_by_opening()
    for position, opening in unmatched.items():
        answer = answers.pop(opening, None) if position == 1 or position - 1 in matches else None
        if answer and not (timed and incoming[position - 1].time > answer.time):  # a later one was regenerated
            matches[position] = answer
    return matches


def _is_edit_of(prompt: Event, known: Event) -> bool:
    """Whether a prompt with the same words was sent again with another operator, such as `a-b` for `a+b`."""
    is_later = prompt.type == "user" and prompt.time > known.time and not is_partial([known])
    return is_later and _OPERATOR.findall(prompt.text) != _OPERATOR.findall(known.text)


class _Unclaimed:
    """The stored messages that have no match yet. Each is taken once, or one that is all mask would match them all."""

    def __init__(self, stored: list[Event]) -> None:
        self._by_words: dict[tuple[str, str], list[Event]] = defaultdict(list)
        for event in stored:
            self._by_words[event.type, _words(event.text)].append(event)
        masked = (event for event in stored if MARK_START in event.text or FORGOTTEN_MARK in event.text)
        self._masked = {event: clean_text(event.text) for event in masked}  # older rules may have masked less

    def take(self, event_type: str, text: str) -> Event | None:
        """The first that has these words."""
        if not (same := self._by_words.get((event_type, _words(text)))):
            return None
        self._masked.pop(same[0], None)
        return same.pop(0)

    def take_masked(self, event_type: str, text: str) -> Event | None:
        """The first that is this text with a part forgotten, or with more masked than the rules find in it alone."""
        for known, masked in self._masked.items():
            if known.type == event_type and (is_masked_copy(known.text, text) or is_masked_form(masked, text)):
                return self.take(event_type, known.text)
        return None

    def answers_by_opening(self) -> dict[str, Event]:
        left = self._by_words.items()
        return {words[:_RECORD_OPENING]: same[0] for (kind, words), same in left if same and kind == "agent"}


def match_page(known: list[Event], shown: list[Event]) -> Pairs:
    """The messages that the page shares with the stored chat. Known ones that differ only in masks take its text."""
    _mask_alike(known, shown)
    # Backwards, since "continue" is likelier to be the last one than the first.
    matcher = SequenceMatcher(None, [*map(message_key, known[::-1])], [*map(message_key, shown[::-1])], autojunk=False)
    runs = [run for run in matcher.get_matching_blocks() if run.size]
    pairs = sorted((len(known) - 1 - run.a - n, len(shown) - 1 - run.b - n) for run in runs for n in range(run.size))
    shared = [known[at] for at, _ in pairs]
    # A few words in common, far from the end, are chance.
    by_chance = len(pairs) == len(runs) and all(_is_short(each) and each not in known[-2:] for each in shared)
    return [] if by_chance or _asks_again(known, shown, shared) else pairs


def _mask_alike(known: list[Event], shown: list[Event]) -> None:
    """Which secrets are masked in a message depends on what else a page showed."""
    stored_texts, shown_texts = ({event.text for event in events} for events in (known, shown))
    others = [event for event in shown if event.text not in stored_texts]
    marked = [event for event in others if MARK_START in event.text]
    for event in (event for event in known if event.text not in shown_texts):
        candidates = others if MARK_START in event.text else marked
        for other in (other for other in candidates if other.type == event.type):
            if is_masked_form(event.text, other.text) or is_masked_form(other.text, event.text):
                event.text = other.text
                break


def _asks_again(known: list[Event], shown: list[Event], shared: list[Event]) -> bool:
    """Whether the page opens with the last prompt, such as "continue", said once more.

    On a page with no marks a regenerated answer can look the same. Then the prompt is stored twice, and none is lost.
    """
    if min(len(known), len(shown)) < 2 or shown[0].type != "user" or message_key(shown[0]) != message_key(known[-2]):
        return False
    prompt, answer = known[-2:]
    answers = [each for each in shared if each.type == "agent"]
    if page_marks([prompt]) and page_marks(shown):
        could_recur = not answers or (answers == [answer] and len(_letters(answer.text)) < _OPENING)
        return could_recur and page_marks(shown).isdisjoint(page_marks(known))
    if answers or FORGOTTEN_MARK in answer.text or any(grew(event, answer) for event in shown):
        return False
    is_stock = _is_short(prompt) or message_key(prompt) in map(message_key, known[:-2])
    return is_stock and (len(known) > 2 or is_partial([answer]))  # else it is the whole chat, in the page's wording


def page_marks(events: list[Event]) -> set[str]:
    return {str(event.data["mark"]) for event in events if "mark" in event.data}


def overlap(one: list[str], other: list[str]) -> bool:
    """Whether two chats, as `message_key`s, share a run of messages and differ only in where they start and stop."""
    if set(one).isdisjoint(other):
        return False
    at, other_at, size = SequenceMatcher(None, one, other, autojunk=False).find_longest_match()
    is_long = size >= 2 and sum(map(len, one[at : at + size])) >= _OPENING
    return is_long and 0 in (at, other_at) and (at + size == len(one) or other_at + size == len(other))


def completes(text: str, stored: str) -> bool:
    """Whether the stored message was saved while this one, of a record, was still being written."""
    if len(text) <= len(stored) or FORGOTTEN_MARK in stored:
        return False
    whole, start = _words(clean_text(text)), _words(stored)
    return whole != start and whole.startswith(start)


def grew(shown: Event, known: Event) -> bool:
    """Whether a page was read while this answer was still being written."""
    whole, start = _letters(shown.text), _letters(known.text)
    return known.type == "agent" and is_partial([known]) and whole != start and whole.startswith(start)


def message_key(event: Event) -> str:
    """The same for a message as a page shows it and as the site records it."""
    # People repeat a long prompt with one change, so only answers go by their opening.
    return event.type + (_letters(event.text) if event.type == "user" else _letters(event.text[:2000])[:_OPENING])


def _is_short(event: Event) -> bool:
    return len(_letters(event.text)) < _OPENING / 2


def _letters(text: str) -> str:
    """The loose form of a text. It lacks a fence's language, a link's address and citation marks, as a page may."""
    return re.sub(r"```\w+|\]\([^()\s]*\)|\[\d+\]|[\W_]", "", text).casefold() or text


def _words(text: str) -> str:
    """The strict form of a text. It lacks only spacing, punctuation and case."""
    return _NOT_WORDS.sub("", text).casefold() or text


def without_brief(event: Event) -> str:
    """A chat that was handed a brief is stored without it."""
    if BRIEF_START not in event.text:
        return event.text
    cleaned = clean_event(event)
    return cleaned.text if cleaned else ""
