"""The user's short replies, and what they made of the agent's questions and lists."""

from __future__ import annotations

from vault.brief import cues
from vault.brief.overturning import names_a_choice
from vault.brief.referents import is_only_offered, mark_of, picks_work, referents, unpicked
from vault.brief.scoring import landmarks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.brief.dialogue import Message, Statement

BARE_REPLY = 3  # words


class Replies:
    """Of these messages of the user's, in a conversation of so many `turns`."""

    def __init__(self, requests: list[Message], turns: int) -> None:
        meant = ((reply, referents(reply)) for reply in requests)
        self.meaning = {
            reply: items for reply, items in meant if items and (reply.turn == turns or _tells_something(reply, items))
        }
        self.answer_to = {item: reply for reply, items in self.meaning.items() for item in items}
        self.deciding = {reply for reply, items in self.meaning.items() if _decides(reply, items)}
        self.declined: set[Statement] = set()  # options that another was chosen over
        self.undone: set[Statement] = set()  # jobs that were lately left for later
        for reply, items in self.meaning.items():
            if not picks_work(reply, items):
                self.declined.update(unpicked(items))
            elif turns - reply.turn <= 1:
                self.undone.update(item for item in unpicked(items) if not is_only_offered(item))


def _tells_something(reply: Message, items: list[Statement]) -> bool:
    """Whether a reply and what it points at are worth quoting together."""
    first, agrees = reply.statements[0].sentence, reply.opens_with(cues.ASSENT)
    if reply.statements[-1].asks and not any(map(mark_of, items)):
        return False
    only_asks = reply.statements[-1].asks and not (agrees or first.mark) and len(first.words) > 2
    repeats_them = all(item.topic <= landmarks.topic([reply]) for item in items)
    # As in "Does this look right?" or "Shall I fix it?"
    has_no_subject = agrees and not any(map(mark_of, items)) and sum(len(item.topic) for item in items) <= 3
    return not (only_asks or repeats_them or has_no_subject)


def _decides(reply: Message, items: list[Statement]) -> bool:
    """A bare yes to a step of the work only lets it go ahead, and other replies may change the subject."""
    opening, length = reply.statements[0], len(reply.text.split())
    if any(map(mark_of, items)):
        return True
    if reply.opens_with(cues.ASSENT):
        return length > BARE_REPLY or any(map(names_a_choice, items))
    return not opening.asks and (length < BARE_REPLY or any(opening.topic & item.topic for item in items))
