"""A conversation as turns of sentences."""

from __future__ import annotations

from vault.brief import cues, prose
from vault.model import MESSAGE_TYPES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.model import Event

SHORT_REPLY = 12  # words
LONG_MESSAGE = 2500  # characters; beyond it a user's message is mostly a pasted document
FRESH_TURNS = 5
_WORK_TYPES = ("command", "edit", "tool", "delegation")
_CHOOSING = frozenset({"which", "or", "prefer", "preference", "what", "what's", "cuál", "welche", "laquelle", "какой"})
_CARRY_ON = frozenset(
    cues.topic_of(
        prose.words_of("""continue proceed resume carry ahead left thanks thank hi hello hey try retry work working
        continúa sigue weiter продолжай 继续 続け けて""")
    )
)


class Statement:
    """A sentence in its message."""

    __slots__ = ("cues", "message", "overturned_by", "overturns", "sentence", "topic")

    def __init__(self, message: Message, sentence: prose.Sentence) -> None:
        self.message = message
        self.sentence = sentence
        self.cues = cues.cues_in(sentence.text, sentence.words[1:] if sentence.mark else sentence.words)
        self.topic = cues.topic_of(sentence.words)
        self.overturned_by: Statement | None = None
        self.overturns = False  # something that the user had said

    @property
    def asks(self) -> bool:
        return self.sentence.text.rstrip("*_)\"' !").endswith(("?", "？"))

    @property
    def dangles(self) -> bool:
        """Whether it leads up to a tool call or to a long listing, neither of which is quoted."""
        following = self.message.statements[self.sentence.number + 1 : self.sentence.number + 3]
        listing = len(following) == 2 and all(other.sentence.kind == prose.PASTED for other in following)
        return prose.introduces(self.sentence) and (not following or listing)

    @property
    def lead_cues(self) -> set[str]:
        """Those of the heading, or the line with a colon, that it stands under."""
        lead = self.sentence.lead
        return self.message.statements[lead.number].cues if lead else set()

    @property
    def spoken(self) -> bool:
        return self.sentence.kind in (prose.PROSE, prose.ITEM)


class Message:
    """Something said or logged. Its sentences are worked out only when asked for."""

    def __init__(self, event: Event, position: int, turn: int) -> None:
        self.event = event
        self.position = position
        self.turn = turn
        self.by_user = event.type == "user"
        self.text = prose.own_words(event.text) if self.by_user else event.text
        self.logged = event.type not in MESSAGE_TYPES
        self.reports = False  # the agent's last word before the user spoke again
        self.disputed = False  # and the user then said that it was wrong
        self.edits = 0  # made in its turn
        self.began_last_file = False  # its turn was the first to touch the file edited last
        self.most_read = prose.MOST_READ
        self.previous: Message | None = None
        self._statements: list[Statement] | None = None

    @property
    def statements(self) -> list[Statement]:
        if self._statements is None:
            found = prose.sentences(self.text, typed=self.by_user, most=self.most_read)
            self._statements = [Statement(self, sentence) for sentence in found]
        return self._statements

    @property
    def led_to_edits(self) -> bool:
        return self.edits > 0

    @property
    def is_short(self) -> bool:
        return len(self.text) < 200 and sum(len(s.sentence.words) for s in self.statements) <= SHORT_REPLY

    @property
    def fills_a_form(self) -> bool:
        """Whether it is `question → answer` lines. The reason given for refusing a tool is an ordinary remark."""
        return bool(self.event.data.get("answer")) and " → " in self.text

    @property
    def offers_a_choice(self) -> bool:
        """Whether it ends by asking the user to pick. "Shall I do this?" after a list of steps does not."""
        return self.reports and any(
            cues.OPTIONS in s.cues or (s.asks and not _CHOOSING.isdisjoint(s.sentence.words))
            for s in self.statements[-3:]
        )

    @property
    def is_document(self) -> bool:
        return len(self.text) > LONG_MESSAGE

    def opens_with(self, cue: str) -> bool:
        return any(cue in statement.cues for statement in self.statements[:2] if statement.spoken)

    def only_nudges(self) -> bool:
        """Like "go on" or "thanks": it asks for nothing new."""
        if len(self.text) > 60:
            return False
        words = prose.words_of(self.text)
        topic = cues.topic_of(words)
        return topic <= _CARRY_ON and (bool(topic) or words in (["go", "on"], ["keep", "going"]))


def read_dialogue(events: list[Event], known: Message | None = None) -> list[Message]:
    """The messages, in order. A turn starts with each request of the user's. One already `known` takes its place."""
    messages: list[Message] = []
    turn, worked = 0, False
    edits: dict[int, int] = {}
    first_edited: dict[str, int] = {}
    last_file_begun = -1
    for position, event in enumerate(events):
        worked = worked or event.type in _WORK_TYPES
        if event.type == "edit":
            edits[turn] = edits.get(turn, 0) + 1
            last_file_begun = first_edited.setdefault(str(event.data.get("path")), turn)
        if event.type not in MESSAGE_TYPES:
            continue
        message = known if known and known.event.id == event.id else Message(event, position, turn)
        if not message.text.strip():
            continue
        message.position, message.turn, last = position, turn, messages[-1] if messages else None
        if message.by_user:
            if last and message.only_nudges():
                continue
            if last and not last.by_user:
                last.reports = not worked or bool(event.data.get("answer"))
            if not last or not (event.data.get("answer") or (last.by_user and not worked)):
                message.turn = turn = turn + 1
        message.previous, worked = last, False
        messages.append(message)
    if messages and not messages[-1].by_user:
        messages[-1].reports = not worked
    for message in messages:
        message.edits = edits.get(message.turn, 0)
        message.began_last_file = message.turn == last_file_begun
        if message.by_user and 1 < message.turn < turn - FRESH_TURNS:
            message.most_read = 2 * LONG_MESSAGE  # the middle of an old paste is never quoted
    return messages
