"""A chat read from its page: a window on it, with no ids or times, and worded a little unlike the site's record."""

import json
import re
from difflib import SequenceMatcher

from vault import files, ids, paths, times
from vault.errors import CvError
from vault.importing import messages, records
from vault.importing.items import Conversation
from vault.importing.twins import OPENING, letters, message_key
from vault.model import FORGOTTEN_MARK, MESSAGE_TYPES, Event, Session
from vault.store import exclusions, session_file
from vault.store.cleaning import clean_event

# Noncharacters that carry a prompt's own spacing through the conversion, which would collapse it as HTML's.
_SPACING, _STAND_INS = " \t\n", "\ufdd0\ufdd1\ufdd2"
_HIDE, _RESTORE = str.maketrans(_SPACING, _STAND_INS), str.maketrans(_STAND_INS, _SPACING)


def conversation(site: str, native_id: str, body: str, *, title: str, leave_out: str, time: str) -> Conversation:
    """`body` is JSON: each message's speaker and HTML."""
    from soupsieve import SelectorSyntaxError

    try:
        spoken = [
            messages.Message(speaker, _text(speaker, html, leave_out), time) for speaker, html in json.loads(body)
        ]
    except (*records.SHAPE_ERRORS, SelectorSyntaxError):
        raise CvError("The page's messages could not be read. Reload the extension, so that it matches cv.") from None
    if not any(message.text for message in spoken):
        raise CvError("The page's messages hold no text. The site may have changed: upgrade cv, or import its export.")
    read = messages.conversation(site, native_id, spoken, title=title)
    for event in read.events:
        event.data["partial"] = True
    return read


def _text(speaker: str, html: str, leave_out: str) -> str:
    from vault.importing.markup import html_to_markdown

    if speaker not in MESSAGE_TYPES or not isinstance(html, str):
        raise TypeError
    if speaker == "user" and "<code" not in html:
        html = re.sub("(?<=>)[^<>]+", lambda text: text[0].translate(_HIDE) if text[0].strip() else text[0], html)
    return html_to_markdown(html, leave_out=leave_out).translate(_RESTORE).strip()


def is_partial(events: list[Event]) -> bool:
    """Whether only pages have told of these messages."""
    return all(event.data.get("partial") for event in events)


def current_messages(events: list[Event]) -> list[Event]:
    ended = {target for event in events for target in event.ends}
    spoken = [event for event in events if event.type in MESSAGE_TYPES and event.id not in ended]
    return sorted(spoken, key=lambda event: event.time)


def additions(session: Session, shown: list[Event]) -> list[Event]:
    """What lies beyond either end of the stored copy, with ids. Between them, a difference is only one of wording."""
    path = session_file.locate(session)
    stored = session_file.read(path)[1] if path else []
    known = current_messages(stored)
    shown = [kept for event in shown if (kept := clean_event(event, "", 0))]
    earlier, later = _beyond(known, shown)

    # Ids go by position, as an import's do, so that a message that was forgotten meets its own id again.
    taken = {event.id for event in stored}
    barred = exclusions.forgotten_ids() | _withheld()
    reach = range(1, 2 * len(stored) + len(barred) + 2)
    last = max((n for n in reach if ids.stable_id(session.id, n) in taken), default=0) if stored else 0
    last += _masked_after(known, ids.stable_id(session.id, last))
    for position, event in enumerate(later, last + 1):
        event.id, event.time = ids.stable_id(session.id, position), max([event.time, *(e.time for e in known[-1:])])
    if earlier and ids.stable_id(session.id, 1) in barred:  # they could be the opening that is to stay out
        earlier = []
    first = max((n for n in reach if ids.stable_id(session.id, -n) in taken), default=0) if earlier else 0
    for position, event in enumerate(reversed(earlier), first + 1):
        event.id, event.time = ids.stable_id(session.id, -position), times.iso(times.seconds(known[0].time) - 0.002)
    return [event for event in earlier + later if event.id not in barred]


def _beyond(known: list[Event], shown: list[Event]) -> tuple[list[Event], list[Event]]:
    """The shown messages that come before all those known, and after them."""
    # Matched from the end, since "continue" is likelier to be the last one than the first.
    matcher = SequenceMatcher(None, [*map(message_key, known[::-1])], [*map(message_key, shown[::-1])], autojunk=False)
    blocks = [block for block in matcher.get_matching_blocks() if block.size]
    # A few words in common, far from the end, are chance.
    if all(block.size == 1 and block.a > 1 and len(letters(known[~block.a].text)) < OPENING / 2 for block in blocks):
        return [], shown
    (known_after, shown_after, _), oldest = blocks[0], blocks[-1]
    earlier = shown[: len(shown) - oldest.b - oldest.size] if oldest.a + oldest.size == len(known) else []
    later = shown[len(shown) - shown_after :]
    if not known_after and _grew(shown[~shown_after], known[-1]):
        later.insert(0, shown[~shown_after])
        later[0].data["ends"] = [known[-1].id]
    for rival in known[len(known) - known_after :]:
        if not later or later[0].type != rival.type:
            break
        if _grew(later[0], rival):
            later[0].data["ends"] = [rival.id]
        if is_partial([rival]) and FORGOTTEN_MARK not in rival.text:
            break  # two pages word a message alike, so this is another turn
        later.pop(0)
    return earlier if is_partial(known) else [], later


def _grew(shown: Event, known: Event) -> bool:
    """Whether a page was read while this answer was still being written."""
    whole, start = letters(shown.text), letters(known.text)
    return known.type == "agent" and is_partial([known]) and whole != start and whole.startswith(start)


def _masked_after(known: list[Event], event_id: str) -> int:
    """`cv forget --text` takes a message's id from it, but not its position."""
    at = next((at + 1 for at, event in enumerate(known) if event.id == event_id), 0)
    return sum(FORGOTTEN_MARK in event.text for event in known[at:])


def withhold(events: list[Event]) -> None:
    """A page gives no times, so what recording saw during a pause is kept out by its ids."""
    with files.Lock(paths.state("browser")):
        listed = _withheld() | {event.id for event in events}
        files.write_atomically(paths.state("browser", "withheld.txt"), "\n".join(sorted(listed)))


def _withheld() -> set[str]:
    return set(files.read_text(paths.state("browser", "withheld.txt")).split())
