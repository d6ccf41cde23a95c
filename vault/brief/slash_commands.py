"""What a slash command stood for. The next agent has no `/review`, so its name alone is no goal."""

from __future__ import annotations

import re

from vault import ids
from vault.brief import prose, sections
from vault.brief.page import Line, Quote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.brief.dialogue import Message
    from vault.model import Event

_TASK_TITLES = frozenset({"task", "tasks", "goal", "objective", "instructions"})
_FULL_SENTENCE = 7  # words
_TASK_SCORES, _OPENING_SCORES, _ADDRESS_SCORE = (3.2, 2.0), (2.6, 2.2, 1.4), 3.0


def quotes(command: Message, events: list[Event]) -> list[Quote]:
    """The address of the thing that it names, how its text opens, and the task that it sets."""
    following = events[command.position + 1 : command.position + 2]
    if not following or not following[0].data.get("expansion"):
        return []
    event = following[0]
    line = Line(sections.GOAL, command.position + 0.5, ids.citation(event.id), "The command stands for:")
    sentences = prose.sentences(event.text, typed=True)
    whole = (each for each in sentences if not each.unfinished and not prose.introduces(each))
    spoken = [each for each in whole if each.kind in (prose.PROSE, prose.ITEM)]
    task = [each for each in spoken if each.lead and _TASK_TITLES.intersection(each.lead.words[:3])]
    opening = [each for each in spoken[:4] if len(each.words) >= _FULL_SENTENCE and each.text.endswith((".", "。"))]
    scores = dict(zip(opening, _OPENING_SCORES, strict=False)) | dict(zip(task, _TASK_SCORES, strict=False))
    found = [Quote.of(line, each, score) for each, score in scores.items()]
    arguments = set(command.event.text.split()[1:])
    addresses = re.findall(r"https?://[^\s<>()\"']{1,150}", event.text)
    if named := next((address for address in addresses if address.rpartition("/")[2] in arguments), None):
        found.append(Quote(line, named, _ADDRESS_SCORE, -2, -1))
    return found
