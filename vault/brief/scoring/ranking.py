"""The quotes that a conversation offers."""

from __future__ import annotations

from vault import ids
from vault.brief import cues, prose, sections
from vault.brief.overturning import mark_overturned
from vault.brief.page import Line, Quote
from vault.brief.scoring import agent_scores, context, landmarks, user_scores
from vault.brief.scoring.context import WORTH_QUOTING
from vault.brief.scoring.replies import Replies

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.brief.dialogue import Message, Statement
    from vault.brief.page import Page

ENTRIES_COMPARED = 100  # the latest logged ones, with what was said
FULL_WORTH, HALF_WORTH = 2000, 3000  # characters that the agent's better sentences in the same turn have taken
# The scores of sentences that are quoted for the part they play.
OVERTURNED, RESTATED_GOAL, UNDONE, PULL_REQUEST = 2.4, 2.5, 1.9, 3.0
STEP_IN_HAND, LAST_WORDS, REST_OF_LAST_WORDS, PASSING_LAST_WORDS = 4.5, 3.0, 1.5, 1.0
# Factors.
EARLIER_LAST_WORDS, EARLY_DIAGNOSIS = 0.75, 0.55


class Ranking:
    """`logged` are the entries in force, and `ended` those closed."""

    def __init__(self, messages: list[Message], logged: list[Message], ended: list[Message]) -> None:
        requests = [message for message in messages if message.by_user]
        self.turns = messages[-1].turn if messages else 0
        self.goal = landmarks.goals(requests)
        self.request = [message for message in requests if message.turn == self.turns]
        self.closing = landmarks.closing(messages)
        self._step = landmarks.step_in_hand(self.closing)
        self._read = landmarks.worth_reading(messages, [*self.goal, *self.request[:1], *self.closing])
        self._replies = Replies([message for message in self._read if message.by_user], self.turns)
        self._retyped = {message.previous for message in self._read if landmarks.retypes(message)}
        self._restated = [statement for goal in self.goal for statement in landmarks.restatement(goal, self._read)]
        self._settled = [
            landmarks.topic([entry]) for entry in [*logged[-ENTRIES_COMPARED:], *ended[-ENTRIES_COMPARED:]]
        ]
        self._early = landmarks.early_diagnoses(self._read) - set(self.closing)
        self._moved_on_from = landmarks.moved_on_from(self._read)
        self._pull_request = landmarks.pull_request(self._read)
        self._lines: dict[tuple[int, str], Line] = {}
        self._quotes: dict[Statement, Quote] = {}
        said = _with_entries(self._read, logged[-ENTRIES_COMPARED:])
        mark_overturned([statement for message in said for statement in message.statements])
        for message in self._read:
            self._rate(message)
        self._spread_over_turns()
        self._tie_together()

    def quotes(self, messages: list[Message] | None = None) -> list[Quote]:
        """Those worth quoting: all, or of these messages."""
        statements = self._quotes if messages is None else [s for message in messages for s in message.statements]
        found = (self._quotes.get(statement) for statement in statements)
        return [quote for quote in found if quote and quote.score >= WORTH_QUOTING]

    def surroundings(self, page: Page) -> list[Quote]:
        """Lesser sentences, for a page with room left: those that open a paragraph, or fill out a quoted one."""
        quoted = {(s.message, s.sentence.block) for s, quote in self._quotes.items() if quote in page}
        found = []
        for statement, quote in self._quotes.items():
            if quote not in page and not statement.cues & {cues.NARRATION, cues.FILLER} and len(statement.topic) > 2:
                fills_out = (statement.message, statement.sentence.block) in quoted
                if quote.score >= WORTH_QUOTING / 2 and (fills_out or statement.sentence.opens):
                    found.append(quote)
        return found

    def _rate(self, message: Message) -> None:
        placed = self._place_user(message) if message.by_user else self._place_agent(message)
        for statement, (section, score) in zip(message.statements, placed, strict=True):
            if statement.overturned_by:
                worth_a_warning = message.by_user and (section != sections.GOAL or message in self.goal)
                section, score = sections.OVERTURNED, min(score, OVERTURNED) if worth_a_warning else 0
            self._quote(statement, section, score)

    def _spread_over_turns(self) -> None:
        """Each further sentence of the agent's in a turn adds less, so one long turn cannot crowd out the others."""
        taken: dict[int, int] = {}
        for statement, quote in sorted(self._quotes.items(), key=lambda pair: -pair[1].score):
            message = statement.message
            if not message.by_user and quote.score > WORTH_QUOTING:
                before = taken.get(message.turn, 0)
                taken[message.turn] = before + len(quote.text)
                if before > FULL_WORTH and message not in self.closing[-1:] and statement is not self._step:
                    excess = (before - FULL_WORTH) / (HALF_WORTH - FULL_WORTH)
                    quote.score = WORTH_QUOTING + (quote.score - WORTH_QUOTING) / (1 + excess)

    def _tie_together(self) -> None:
        """Tell each quote which others it needs."""
        reports = {message.turn: message for message in self._read if message.reports}
        for statement, quote in self._quotes.items():
            message, needs = statement.message, [statement.overturned_by]
            needs += context.leaned_on(statement) if statement not in self._restated else []
            needs += [other for other in context.goes_with(statement) if self._quotes[other].line is quote.line]
            if statement.spoken and (len(statement.topic) <= 6 or not statement.sentence.number):
                needs += self._replies.meaning.get(message, [])[:8]
            if message.by_user and statement.asks and quote.line.section == sections.EARLIER:
                # An earlier question is quoted with its answer, or it would seem to be open.
                needs += self._best_of(reports.get(message.turn))
            quote.needs += [self._quotes[needed] for needed in needs if needed in self._quotes]

    def _best_of(self, message: Message | None) -> list[Statement]:
        scored = [statement for statement in (message.statements if message else ()) if self._quotes[statement].score]
        return sorted(scored, key=lambda statement: -self._quotes[statement].score)[:1]

    def _quote(self, statement: Statement, section: str, score: float) -> None:
        message, sentence = statement.message, statement.sentence
        if not (line := self._lines.get((message.position, section))):
            line = Line(section, message.position, ids.citation(message.event.id), self._label(message, section))
            self._lines[message.position, section] = line
        quote = self._quotes[statement] = Quote.of(line, sentence, score)
        quote.unfinished |= context.list_goes_on(statement)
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
        if not role and (message in self._replies.deciding or message.fills_a_form):
            role = sections.DECISIONS
        placed = user_scores.place(message, self.turns - message.turn, role)
        if (message in self._retyped and message not in self.goal) or (not role and message.only_nudges()):
            return [(section, 0) for section, _ in placed]
        return placed

    def _place_agent(self, message: Message) -> list[tuple[str, float]]:
        placed = agent_scores.place(message, 1 if message in self._moved_on_from else self.turns - message.turn)
        declined = {s.sentence.block for s in message.statements if s in self._replies.declined}
        for number, statement in enumerate(message.statements):
            section, score = placed[number]
            if statement.sentence.block in declined:
                score = 0
            elif message in self.closing:
                section, score = sections.LAST_TURNS, max(score, self._closing_score(statement))
            elif statement is self._pull_request:
                section, score = sections.STATE, max(score, PULL_REQUEST)
            elif self._is_settled(statement):
                score = 0
            elif cues.CAUSE in statement.cues and message in self._early:
                section = sections.EARLIER if message.turn < self.turns else sections.LAST_TURNS
                score *= EARLY_DIAGNOSIS
            elif statement in self._restated:
                section, score = sections.GOAL, RESTATED_GOAL
            elif statement in self._replies.undone:
                section, score = sections.THREADS, max(score, UNDONE)
            if reply := self._replies.answer_to.get(statement):
                earlier = sections.DECISIONS if reply in self._replies.deciding else sections.EARLIER
                section = sections.LAST_TURNS if reply in self.request else earlier
            placed[number] = section, score
        apart = {*self._replies.answer_to, *self._restated, *self._replies.undone}
        return context.keep_paragraphs_together(message, placed, apart)

    def _closing_score(self, statement: Statement) -> float:
        """The last words are quoted whatever they say, though a long report only by its opening and its questions."""
        if statement is self._step:
            return STEP_IN_HAND
        message, sentence = statement.message, statement.sentence
        telling = len(message.statements) <= 6 or sentence.number < 2 or statement.asks
        passed = cues.NARRATION in statement.cues and message is not self.closing[-1]
        score = LAST_WORDS if telling else REST_OF_LAST_WORDS
        score = PASSING_LAST_WORDS if sentence.kind == prose.PASTED or passed else score
        return score * EARLIER_LAST_WORDS ** (len(self.closing) - 1 - self.closing.index(message))

    def _is_settled(self, statement: Statement) -> bool:
        """Whether a logged entry speaks of the same, and so stands for it or has ended it."""
        share = 0.5 if cues.DECISION in statement.cues else 0.75
        return any(len(statement.topic & entry) >= max(len(entry) * share, 2) for entry in self._settled)


def _with_entries(messages: list[Message], logged: list[Message]) -> list[Message]:
    """What was logged comes at its own time, and again last, as it outranks whatever the agent said."""
    merged, waiting = [], logged[::-1]
    for message in messages:
        while waiting and waiting[-1].event.time < message.event.time:
            merged.append(waiting.pop())
        merged.append(message)
    return [*merged, *logged]
