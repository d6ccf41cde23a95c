"""A session file written again with other events, keeping what the user added to it by hand."""

import re

from vault.model import Event, Session
from vault.store import markdown
from vault.store.cleaning import clean_title

# Keys that `render_session` writes again, under any spelling that is read.
_REWRITTEN_KEYS = {
    name.replace("_", "")
    for name in (
        *("id", "title", "source", "platform", "conversation_id", "date", "started_at", "ended_at"),
        *("event_count", "message_count", "interactive", "cv_format", *Session.DETAILS),
    )
}


def additions(content: bytes) -> tuple[str, str]:
    """The front matter's other lines, and the text before the first event. Reading a session passes over both."""
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    _, body = markdown.split_front_matter(text)
    lines = text.removesuffix(body).strip().split("\n")[1:-1]
    others = [line for line in lines if line.partition(":")[0].lower().replace("_", "") not in _REWRITTEN_KEYS]
    opening = re.split(r"(?im)^##[ \t]+(?:user|agent|assistant|note|decision|task|problem)\s*$", body, maxsplit=1)
    return "".join(f"{line}\n" for line in others), opening[0].strip() if len(opening) > 1 else ""


def render(session: Session, events: list[Event], keys: str = "", preamble: str = "") -> bytes:
    front, _, body = markdown.render_session(session, events).partition("\n---\n")
    if preamble:
        body = f"\n{preamble}\n{body}"
    return f"{front}\n{keys}---\n{body}".encode(errors="replace")


def opening_of(events: list[Event]) -> Event:
    return next((event for event in events if event.type in ("user", "delegation")), events[0])


def title_from(events: list[Event]) -> str:
    return clean_title(opening_of(events).text)
