"""What is kept first when a conversation is over budget. This table is all the scoring that a brief has.

A passage's worth is the product of the weights of its features.
"""

import re
from collections.abc import Iterator
from math import prod

from vault.brief import conversation as kinds
from vault.brief.conversation import Item
from vault.text import cues, passages
from vault.text.lines import size_of

WEIGHTS = {
    # Who wrote it. "turn" is the worth of reaching one turn further back.
    "turn": 1.8,
    kinds.USER: 1.6,
    kinds.PLAN: 1.3,
    kinds.REPLY: 2.0,
    kinds.NOTE: 0.8,
    kinds.SUMMARY: 1.5,
    kinds.TEMPLATE: 0.8,
    kinds.SCREEN: 1.0,
    kinds.FAILURE: 0.1,
    kinds.EDIT: 0.1,
    kinds.COMMAND: 0.07,
    kinds.PROBE: 0.01,
    "in the last turn": 6.0,
    "sets the first task": 2.5,
    # What form it has, and where it stands in its message.
    passages.PROSE: 1.0,
    passages.ITEM: 0.8,
    passages.HEADING: 0.4,
    passages.ROW: 1.3,
    passages.CODE: 0.4,
    passages.PASTED: 0.1,
    "title": 4.0,
    "last of a reply": 1.8,
    "all of a reply": 1.8,
    "introduces": 1.2,
    "announces a step": 0.2,
    "picked by the user": 20.0,
    "goes on a paragraph": 0.55,
    "names an address": 2.2,
    # What its words hint at.
    "says little": 0.5,
    "pasted error": 8.0,
    cues.RULE: 2.0,
    cues.CHOICE: 1.5,
    cues.CAUSE: 1.7,
    cues.NARRATION: 0.2,
    # How worth fades. Each is the power of a distance: of turns from the last, and so on.
    "turns back": -0.8,
    "turns back, for the user": -0.4,
    "steps from the turn's end": -0.3,
    "depth in the message": -0.7,
    "length": -0.2,
    "words already shown": -0.5,
}
DEPTH_UNIT, LENGTH_UNIT, END_DEPTH = 300, 100, 300  # bytes
FEW_WORDS = 4
MOST_GAIN = 4.0  # no passage is taken to be worth more than so many times its message


def of_turn(turns_back: int) -> float:
    return WEIGHTS["turn"] * _faded("turns back, for the user", turns_back)


def of_item(item: Item, turns_back: int, steps_after: int, *, in_first_turn: bool) -> float:
    """`steps_after` counts those of its own kind that follow in its turn."""
    fading = "turns back, for the user" if item.kind in (kinds.USER, kinds.PLAN, kinds.SUMMARY) else "turns back"
    worth = WEIGHTS[item.kind] * (1 if turns_back else WEIGHTS["in the last turn"])
    if in_first_turn and item.kind in (kinds.USER, kinds.PLAN, kinds.TEMPLATE):
        worth *= WEIGHTS["sets the first task"]
    return worth * _faded(fading, turns_back) * _faded("steps from the turn's end", steps_after)


def of_passages(item: Item) -> Iterator[tuple[int, float]]:
    """Each passage's place, with its worth beside the others of its message."""
    if item.kind in kinds.STEPS:
        yield 0, _faded("length", size_of(item.text) / LENGTH_UNIT)
        return
    listed = list(enumerate(item.passages))
    depths = {True: 0, False: 0}  # prose after a long paste is as near the start as the prose before it
    # What a screen showed last is what counts.
    for place, passage in reversed(listed) if item.kind == kinds.SCREEN else listed:
        if passage.kind == passages.FENCE:
            continue
        is_pasted, size = passage.kind == passages.PASTED, size_of(passage.text)
        depth = depths[is_pasted]
        features = _features(item, place)
        if item.kind == kinds.REPLY or features["pasted error"]:  # these end with what matters
            depth = min(depth, END_DEPTH + len(item.text) - passage.end)
        worth = _faded("depth in the message", depth / DEPTH_UNIT) * _faded("length", size / LENGTH_UNIT)
        yield place, worth * prod(WEIGHTS[feature] for feature, holds in features.items() if holds)
        depths[is_pasted] += 0 if passage.introduces else size


def _features(item: Item, place: int) -> dict[str, bool]:
    passage, before = item.passages[place], item.passages[place - 1]
    hints, is_written = cues.cues_in(passage.text), passage.kind not in (passages.PASTED, passages.CODE)
    is_last = place == len(item.passages) - 1
    return {
        passage.kind: True,
        "last of a reply": item.kind == kinds.REPLY and place > 0 and is_last,
        "all of a reply": item.kind == kinds.REPLY and len(item.passages) == 1,
        "title": item.kind in (kinds.USER, kinds.PLAN) and place < 2 and passage.kind == passages.HEADING,
        "introduces": passage.introduces,
        "announces a step": item.kind in (kinds.NOTE, kinds.REPLY) and passage.introduces and is_last,
        "picked by the user": bool(
            item.picked and re.match(rf"(?i)\W*(?:\w+ )?{item.picked}\b\W*[.):—]", passage.text)
        ),
        "goes on a paragraph": place > 0 and "\n" not in item.text[before.end : passage.start],
        "names an address": "https://" in passage.text,
        "says little": len(item.topic(place)) < FEW_WORDS,
        "pasted error": passage.kind == passages.PASTED and passages.reports_a_fault(passage.text),
        **{cue: is_written and cue in hints for cue in (cues.RULE, cues.CHOICE, cues.CAUSE, cues.NARRATION)},
    }


def of_novelty(topic: frozenset[str], shown: set[str]) -> float:
    """A passage counts for less, the more of its words are on the page for each that is not."""
    new = len(topic - shown)
    return _faded("words already shown", (len(topic) - new + 1) / (new + 1))


def _faded(feature: str, distance: float) -> float:
    return float((1 + distance) ** WEIGHTS[feature])
