"""Knowing forgotten messages by when they were said, where an export names neither its chats nor its messages.

Such a chat's id comes from its start, which moves when old turns leave the export or a spreadsheet drops the seconds.
"""

from collections.abc import Iterable, Set

from vault import ids
from vault.events import FORGOTTEN_MARK, MESSAGE_TYPES, Event, Session

PREFIX = "moment:"
_SITES = ("copilot", "gemini")
TO_THE_MINUTE, TO_THE_SECOND = len("2026-12-01T09:30"), len("2026-12-01T09:30:00")


def forgotten_lines(session: Session, events: Iterable[Event], *, whole_chat: bool) -> list[str]:
    """For the forgotten list. They are made from times, never from text."""
    lengths = (TO_THE_MINUTE, TO_THE_SECOND)
    lines = [_id(session, e, e.time[:length], whole_chat) for e in _timed(session, events) for length in lengths]
    return [*lines, noted_id(session.id)] if lines and whole_chat else lines


def noted_id(session_id: str) -> str:
    """On the forgotten list, it says that the chat's moments are there too."""
    return PREFIX + ids.stable_id(session_id)


def forgotten_among(session: Session, events: list[Event], forgotten: Set[str], *, whole_chat: bool) -> list[Event]:
    """The events that were forgotten singly, or else with their whole chat."""
    if not forgotten or session.url:
        return []
    lacks_seconds = all(event.time[TO_THE_MINUTE:TO_THE_SECOND] == ":00" for event in events)
    found = []
    for event in _timed(session, events):
        minute = event.time[:TO_THE_MINUTE]
        # The forgotten copy may be the one that had lost its seconds.
        spellings = [minute] if lacks_seconds else [event.time[:TO_THE_SECOND], f"{minute}:00"]
        is_listed = any(_id(session, event, time, whole_chat) in forgotten for time in spellings)
        if is_listed and FORGOTTEN_MARK not in event.text:
            found.append(event)
    return found


def _timed(session: Session, events: Iterable[Event]) -> list[Event]:
    if session.kind != "chat" or session.source not in _SITES:
        return []
    # What a page showed has the time of its reading.
    return [event for event in events if event.type in MESSAGE_TYPES and not event.data.get("partial")]


def _id(session: Session, event: Event, time: str, whole_chat: bool) -> str:
    return PREFIX + ids.stable_id(session.source, "chat" if whole_chat else event.type, time)
