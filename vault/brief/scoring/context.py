"""What a sentence needs around it, so that a brief reads as passages and not as fragments."""

from __future__ import annotations

from vault.brief import cues, prose, sections
from vault.brief.scoring import user_scores

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.brief.dialogue import Message, Statement

WORTH_QUOTING = 0.8
SHORT_TITLE, SHORT_LEAD = 100, 160  # characters; a longer one is no mere label, and has to earn its own place


def leaned_on(statement: Statement) -> list[Statement]:
    """The sentences of its message without which it makes no sense."""
    message, siblings, sentence = statement.message, statement.message.statements, statement.sentence
    needs = []
    if sentence.number:
        before = siblings[sentence.number - 1]
        leans = cues.FOLLOWS in statement.cues or (len(statement.topic) <= 3 and not message.by_user)
        leans = leans and not sentence.opens and cues.FILLER not in before.cues
        if before.sentence.unfinished or (leans and not before.overturned_by):
            needs.append(before)
    if sentence.number + 1 < len(siblings) and prose.introduces(sentence) and not statement.dangles:
        following = siblings[sentence.number + 1]
        opens_list = following.sentence.kind in (prose.ITEM, prose.ROW)
        if not following.overturned_by and (message.by_user or not opens_list):
            needs.append(following)
    if not message.by_user and not sentence.opens and sentence.kind == prose.ITEM:
        title = next(s for s in siblings if s.sentence.block == sentence.block)
        needs += [title] if len(title.sentence.text) < SHORT_TITLE and not title.overturned_by else []
    elif not message.by_user and (heading := _heading_over_label(statement)):
        needs.append(heading)
    return needs


def goes_with(statement: Statement) -> list[Statement]:
    """What it brings along, if in its own section: its list's opening line, or the rest of a short request."""
    message, sentence = statement.message, statement.sentence
    if not message.by_user:
        lead = sentence.lead if sentence.opens and sentence.kind == prose.ITEM else None
        return [message.statements[lead.number]] if lead and len(lead.text) < SHORT_LEAD else []
    if message.fills_a_form:
        return [other for other in message.statements if other.sentence.block == sentence.block]
    if not user_scores.is_one_thought(message) or statement.overturned_by:
        return []
    return [s for s in message.statements if s.spoken and not s.overturned_by and not user_scores.is_aside(s)]


def list_goes_on(statement: Statement) -> bool:
    """Whether it is in an item that is not its list's last."""
    sentence = statement.sentence
    if sentence.kind != prose.ITEM:
        return False
    later = (other.sentence for other in statement.message.statements[sentence.number + 1 :])
    return next((other.kind == prose.ITEM for other in later if other.block != sentence.block), False)


def keep_paragraphs_together(
    message: Message, placed: list[tuple[str, float]], fixed: set[Statement]
) -> list[tuple[str, float]]:
    """A paragraph goes where its failed attempt or its best sentence does, with the line that introduces it."""
    apart = {statement.sentence.block for statement in message.statements if statement in fixed}
    units: list[int] = []
    for statement, before in zip(message.statements, [None, *message.statements], strict=False):
        sentence = statement.sentence
        if before and before.sentence.block == sentence.block:
            units.append(units[-1])
        elif (heading := _heading_over_label(statement)) and apart.isdisjoint((sentence.block, heading.sentence.block)):
            units.append(units[heading.sentence.number])
        elif before and sentence.block not in apart and before.sentence.block not in apart:
            listed = sentence.kind != prose.PROSE and sentence.lead and sentence.lead.kind != prose.HEADING
            units.append(units[-1] if listed or prose.introduces(before.sentence) else sentence.block)
        else:
            units.append(sentence.block)
    best: dict[int, tuple[bool, bool, float, str]] = {}
    for unit, statement, (section, score) in zip(units, message.statements, placed, strict=True):
        claim = statement in fixed, section == sections.FAILED and score >= WORTH_QUOTING, score, section
        best[unit] = max(best.get(unit, claim), claim)
    return [(best[unit][-1], score) for unit, (_, score) in zip(units, placed, strict=True)]


def _heading_over_label(statement: Statement) -> Statement | None:
    """A paragraph that opens with "**Cause:**" or "**Fix:**" is about whatever its heading names."""
    sentence = statement.sentence
    if not sentence.lead or sentence.kind != prose.PROSE or not sentence.text.startswith("**"):
        return None
    heading = statement.message.statements[sentence.lead.number]
    return heading if len(heading.topic) > 2 and not heading.overturned_by else None
