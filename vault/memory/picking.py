"""Picking out, with no model, the sentences that look worth remembering."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from vault.brief import cues, prose
from vault.brief.dialogue import Message, Statement, read_dialogue
from vault.brief.inference import infer
from vault.brief.overturning import mark_overturned
from vault.memory.quoting import as_in
from vault.model import Event

CONFIDENCE = 0.5
# Most rules are for the task at hand. These words make one last.
_LASTING = re.compile(
    r"(?:^(?:\S+ ){0,2}|\b(?:must|should|please|and|but) )(?:always|never|prefers?|every time|whenever)\b"
    r"|\b(?:from now on|going forward|remember that)\b"
)
_PREFERENCE = re.compile(r"\b(?:i prefer|i like|i want you to always|ask me|tell me|check with me)\b")
_STYLE = re.compile(
    r"\b(?:tabs|indent\w*|spelling|tone|concise|brief\w*|bullet|emojis?|"
    r"naming|docstrings?|comments?|commit messages?)\b"
)
_NAME = re.compile(r"`([^`\s]{2,40})`|(?<=[a-z,] )([A-Z][\w+#]+(?:[.-]\w+)*)")


@dataclass
class Finding:
    """What would become an entry. `evidence` is words of `source`."""

    source: Event
    evidence: str
    type: str
    summary: str
    title: str = ""
    confidence: float = CONFIDENCE
    entities: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)


def pick(events: list[Event]) -> list[Finding]:
    """From the current events of one session."""
    by_id = {event.id: event for event in events}
    decided = [(by_id[one.id], one.text) for one in infer(events) if one.type == "decision"]
    decided += [(event, event.text) for event in events if event.type == "decision"]
    findings = [_finding(event, _best_quote(event, text), "decision", text) for event, text in decided]
    findings += [finding for statement in _statements(events) if (finding := _from_statement(statement))]
    return [finding for finding in findings if finding.evidence]


def _statements(events: list[Event]) -> Iterator[Statement]:
    said = [
        s
        for message in read_dialogue(events)
        if message.by_user and not message.is_document
        for s in message.statements
    ]
    mark_overturned(said)
    yield from said
    for event in (event for event in events if event.type == "document"):
        message = Message(event, 0, 0)
        for paragraph in _in_stretches(event.text):
            yield from (Statement(message, sentence) for sentence in prose.sentences(paragraph, typed=False))


def _in_stretches(text: str) -> Iterator[str]:
    """`prose.sentences` reads only the ends of a huge text."""
    stretch = ""
    for line in re.split(r"(?<=\n)|(?<=\. )", text):
        if len(stretch) > prose.MOST_READ // 3 and not stretch.count("```") % 2:
            yield stretch
            stretch = ""
        stretch += line
    yield stretch


def _from_statement(statement: Statement) -> Finding | None:
    unsure = statement.cues & {cues.GUESS, cues.REMARK} or statement.asks or statement.overturned_by
    if unsure or not statement.spoken or len(statement.topic) < 2 or prose.introduces(statement.sentence):
        return None
    event, words = statement.message.event, " ".join(statement.sentence.words)
    if event.type == "document" and cues.DECISION in statement.cues:
        type = "decision"
    elif _LASTING.search(words) and (cues.RULE in statement.cues or "prefers" in words):
        type = "style" if _STYLE.search(words) else "preference" if _PREFERENCE.search(words) else "project"
    else:
        return None
    text = statement.sentence.text.removeprefix("- ").removeprefix("* ")
    return _finding(event, as_in(event.text, text), type, text)


def _best_quote(event: Event, text: str) -> str:
    """A decision may join sentences that stand apart, or a reply to the question that it answers."""
    pieces = [text, text.rpartition("→")[2], *(sentence.text for sentence in prose.sentences(text, typed=False))]
    return next(filter(None, (as_in(event.text, piece) for piece in pieces)), "")


def _finding(event: Event, evidence: str, type: str, summary: str) -> Finding:
    names = [code or name for code, name in _NAME.findall(summary) if name.lower() not in cues.COMMON_WORDS]
    return Finding(event, evidence, type, summary, entities=names[:6])
