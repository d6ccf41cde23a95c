"""Scoring what was said, and giving each sentence its section.

A score of 1 is a sentence worth a glance. The user's words start at about 2, and rules at 4.
"""

from __future__ import annotations

from vault import ids
from vault.brief import agent_scores, cues, landmarks, prose, sections, user_scores
from vault.brief.overturning import mark_overturned
from vault.brief.page import Line, Quote
from vault.brief.referents import mark_of, picks_work, referents, unpicked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.brief.dialogue import Message, Statement
    from vault.brief.page import Page

WORTH_QUOTING = 0.8


class Ranking:
    """The quotes that a conversation offers. `logged` are the entries in force, and `ended` those closed."""

    def __init__(self, messages: list[Message], logged: list[Message], ended: list[Message]) -> None:
        requests = [message for message in messages if message.by_user]
        self.turns = messages[-1].turn if messages else 0
        self.goal = landmarks.goals(requests)
        self.request = [message for message in requests if message.turn == self.turns]
        self.closing = landmarks.closing(messages)
        self._read = landmarks.worth_reading(messages, self.goal)
        self._lines: dict[tuple[int, str], Line] = {}
        self._quotes: dict[Statement, Quote] = {}
        meant = ((reply, referents(reply)) for reply in requests[-landmarks.RECENT_USER_MESSAGES :])
        self._referents = {
            reply: items for reply, items in meant if items and (reply in self.request or _decides(reply, items))
        }
        self._pointed_at = {item: reply for reply, items in self._referents.items() for item in items}
        self._undone: set[Statement] = set()
        self._declined: set[Statement] = set()
        for reply, items in self._referents.items():
            if not picks_work(reply, items):
                self._declined.update(unpicked(items))
            elif self.turns - reply.turn <= 1:
                self._undone.update(item for item in unpicked(items) if not agent_scores.is_only_offered(item))
        self._in_hand = landmarks.topic(
            [message for message in self._read if message.turn == self.turns][-12:] + self.request
        )
        self._asked = {message.turn: landmarks.topic([message]) for message in self._read[::-1] if message.by_user}
        self._retyped = {message.previous for message in self._read if landmarks.retypes(message)}
        self._restated = [statement for goal in self.goal for statement in landmarks.restatement(goal, self._read)]
        self._settled = [landmarks.topic([entry]) for entry in [*logged[-100:], *ended[-100:]]]
        self._early = landmarks.early_diagnoses(self._read) - set(self.closing)
        self._answers = {message.turn: message for message in self._read if message.reports}
        self._placed_apart = {*self._pointed_at, *self._restated, *self._undone}
        self._rate(logged)

    def quotes(self, messages: list[Message] | None = None) -> list[Quote]:
        """Those worth quoting: all, or of these messages."""
        statements = self._quotes if messages is None else [s for message in messages for s in message.statements]
        found = (self._quotes.get(statement) for statement in statements)
        return [quote for quote in found if quote and quote.score >= WORTH_QUOTING]

    def surroundings(self, page: Page) -> list[Quote]:
        """Lesser sentences, for a page with room left. Those that fill out a quoted paragraph come first."""
        quoted = {(s.message, s.sentence.block) for s, quote in self._quotes.items() if quote in page}
        found = []
        for statement, quote in self._quotes.items():
            if quote not in page and not statement.cues & {cues.NARRATION, cues.FILLER} and len(statement.topic) > 2:
                fills_out = (statement.message, statement.sentence.block) in quoted
                if quote.score >= WORTH_QUOTING / 2 and (fills_out or statement.sentence.opens):
                    quote.score *= 1.3 if fills_out else 1
                    found.append(quote)
        return found

    def _rate(self, logged: list[Message]) -> None:
        mark_overturned([s for message in _with_entries(self._read, logged[-100:]) for s in message.statements])
        for message in self._read:
            placed = self._place_user(message) if message.by_user else self._place_agent(message)
            for statement, (section, score) in zip(message.statements, placed, strict=True):
                if statement.overturned_by:
                    worth_a_warning = message.by_user and (section != sections.GOAL or message in self.goal)
                    section, score = sections.OVERTURNED, min(score, 2.4) if worth_a_warning else 0
                self._quote(statement, section, score)
        for statement, quote in list(self._quotes.items()):
            quote.needs += [self._quotes[needed] for needed in self._needs(statement) if needed in self._quotes]
        for reply, items in self._referents.items():
            for statement in reply.statements if items and reply in self._read else ():
                if statement.spoken and (len(statement.topic) <= 6 or not statement.sentence.number):
                    self._quotes[statement].needs += [self._quotes[item] for item in items[:8] if item in self._quotes]

    def _quote(self, statement: Statement, section: str, score: float) -> None:
        message, sentence = statement.message, statement.sentence
        if (message.position, section) not in self._lines:
            label = self._label(message, section)
            self._lines[message.position, section] = Line(
                section, message.position, ids.citation(message.event.id), label
            )
        line = self._lines[message.position, section]
        quote = self._quotes[statement] = Quote(line, prose.as_quoted(sentence), score, sentence.number, sentence.block)
        quote.unfinished = sentence.unfinished
        if section != sections.LAST_TURNS and len(statement.topic) > 1:
            # The user's words count as a repeat only when they are the very same.
            quote.topic = frozenset([" ".join(sentence.words)]) if message.by_user else statement.topic

    def _label(self, message: Message, section: str) -> str:
        who = "User" if message.by_user else "Agent"
        turn = f", turn {message.turn}" if self.turns > 1 and section != sections.LAST_TURNS else ""
        fate = ", changed later" if section == sections.OVERTURNED else ", then disputed" if message.disputed else ""
        if not fate and message in self._early and section in (sections.EARLIER, sections.LAST_TURNS):
            fate = ", early diagnosis"
        return f"{who}{turn}{fate}:"

    def _place_user(self, message: Message) -> list[tuple[str, float]]:
        role = sections.GOAL if message in self.goal else sections.LAST_TURNS if message in self.request else ""
        if not role and (self._referents.get(message) or message.fills_a_form):
            role = sections.DECISIONS
        placed = user_scores.place(message, self.turns - message.turn, role)
        if (message in self._retyped and message not in self.goal) or (not role and message.only_nudges()):
            return [(section, 0) for section, _ in placed]
        if role == sections.DECISIONS and self.turns - message.turn > 2 and _only_agrees(message):
            return [(section, score / 2) for section, score in placed]  # it let a step go ahead, long since taken
        return placed

    def _place_agent(self, message: Message) -> list[tuple[str, float]]:
        asked = self._asked.get(message.turn, frozenset())
        placed = agent_scores.place(message, self.turns - message.turn, self._in_hand, asked)
        declined = {s.sentence.block for s in message.statements if s in self._declined}
        for number, statement in enumerate(message.statements):
            section, score = placed[number]
            if statement.sentence.block in declined:
                score = 0
            elif message in self.closing:
                section, score = sections.LAST_TURNS, max(score + 0.3, self._closing_score(statement))
            elif self._is_settled(statement):
                score = 0
            elif cues.CAUSE in statement.cues and message in self._early:
                section, score = sections.EARLIER if message.turn < self.turns else sections.LAST_TURNS, score * 0.55
            elif statement in self._restated:
                section, score = sections.GOAL, 2.5
            elif statement in self._undone:
                section, score = sections.THREADS, max(score, 1.9)
            if reply := self._pointed_at.get(statement):
                section = sections.LAST_TURNS if reply in self.request else sections.DECISIONS
            placed[number] = section, score
        return _keep_paragraphs_together(message, placed, self._placed_apart)

    def _closing_score(self, statement: Statement) -> float:
        """The last words are quoted whatever they say, though a long report only by its opening and its questions."""
        message, sentence = statement.message, statement.sentence
        telling = len(message.statements) <= 6 or sentence.number < 2 or statement.asks
        passed = cues.NARRATION in statement.cues and message is not self.closing[-1]
        score = 1.0 if sentence.kind == prose.PASTED or passed else 3.0 if telling else 1.5
        return score * 0.75 ** (len(self.closing) - 1 - self.closing.index(message))

    def _is_settled(self, statement: Statement) -> bool:
        """Whether a logged entry speaks of the same, and so stands for it or has ended it."""
        share = 0.5 if cues.DECISION in statement.cues else 0.75
        return any(len(statement.topic & entry) >= max(len(entry) * share, 2) for entry in self._settled)

    def _needs(self, statement: Statement) -> list[Statement]:
        message, siblings, sentence = statement.message, statement.message.statements, statement.sentence
        needs = []
        if statement.overturned_by:
            needs.append(statement.overturned_by)
        if sentence.number:
            before = siblings[sentence.number - 1]
            leans = cues.FOLLOWS in statement.cues or (len(statement.topic) <= 3 and not statement.message.by_user)
            leans = leans and not sentence.opens and cues.FILLER not in before.cues
            if before.sentence.unfinished or (leans and not before.overturned_by):
                needs.append(before)
        if sentence.number + 1 < len(siblings) and prose.introduces(sentence) and not statement.dangles:
            following = siblings[sentence.number + 1]
            opens_list = following.sentence.kind in (prose.ITEM, prose.ROW)
            if not following.overturned_by and statement not in self._restated and (message.by_user or not opens_list):
                needs.append(following)
        if statement.message.by_user:
            line = self._quotes[statement].line
            needs += [other for other in _same_thought(statement) if self._quotes[other].line is line]
            needs += self._answer_to(statement)
        elif not sentence.opens and sentence.kind == prose.ITEM:
            title = next(s for s in siblings if s.sentence.block == sentence.block)
            needs += [title] if len(title.sentence.text) < 100 and not title.overturned_by else []
        elif sentence.kind == prose.ITEM and sentence.lead and len(sentence.lead.text) < 160:
            lead = siblings[sentence.lead.number]
            needs += [lead] if self._quotes[lead].line is self._quotes[statement].line else []
        elif heading := _heading_over_label(statement):
            needs.append(heading)
        return needs

    def _answer_to(self, question: Statement) -> list[Statement]:
        """An earlier question is quoted with its answer, or it would seem to be open."""
        answer = self._answers.get(question.message.turn)
        if not question.asks or not answer or self._quotes[question].line.section != sections.EARLIER:
            return []
        best = max(answer.statements, key=lambda statement: self._quotes[statement].score, default=None)
        return [best] if best and self._quotes[best].score else []


def _only_agrees(reply: Message) -> bool:
    return len(reply.event.text) < 12 and reply.opens_with(cues.ASSENT) and not any(map(str.isdigit, reply.event.text))


def _decides(reply: Message, items: list[Statement]) -> bool:
    """Whether a reply and what it points at are worth quoting together."""
    first, agrees = reply.statements[0].sentence, reply.opens_with(cues.ASSENT)
    only_asks = reply.statements[-1].asks and not (agrees or first.mark) and len(first.words) > 2
    repeats_them = all(item.topic <= landmarks.topic([reply]) for item in items)
    # As in "Does this look right?" or "Shall I fix it?"
    has_no_subject = agrees and not any(map(mark_of, items)) and sum(len(item.topic) for item in items) <= 3
    return not (only_asks or repeats_them or has_no_subject)


def _heading_over_label(statement: Statement) -> Statement | None:
    """A paragraph that opens with "**Cause:**" or "**Fix:**" is about whatever its heading names."""
    sentence = statement.sentence
    if not sentence.lead or sentence.kind != prose.PROSE or not sentence.text.startswith("**"):
        return None
    heading = statement.message.statements[sentence.lead.number]
    return heading if len(heading.topic) > 2 and not heading.overturned_by else None


def _same_thought(statement: Statement) -> list[Statement]:
    """The rest of a short message, or the question that goes with an answer."""
    message = statement.message
    if message.fills_a_form:
        return [other for other in message.statements if other.sentence.block == statement.sentence.block]
    if user_scores.is_one_thought(message) and not statement.overturned_by:
        return [
            other
            for other in message.statements
            if other.spoken and not other.overturned_by and not user_scores.is_aside(other)
        ]
    return []


def _with_entries(messages: list[Message], logged: list[Message]) -> list[Message]:
    """What was logged comes at its own time, and again last, as it outranks whatever the agent said."""
    merged, waiting = [], logged[::-1]
    for message in messages:
        while waiting and waiting[-1].event.time < message.event.time:
            merged.append(waiting.pop())
        merged.append(message)
    return [*merged, *logged]


def _keep_paragraphs_together(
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
