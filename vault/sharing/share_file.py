"""A share as a file: one session in the vault's own format, with only the types and fields that may travel.

The same rules hold on the way out and on the way in. None of the fields can name, end or place anything in a vault.
"""

import re
import time
from typing import Any, cast

from vault import ids, times
from vault.errors import CvError
from vault.events import ENTRY_TYPES, SHARED, TEAMMATE, Event, EventData, Session
from vault.redaction import KnownSecrets
from vault.store import markdown, session_file
from vault.store.copies import SessionCopy, title_from
from vault.store.sanitizer import clean_title, mask_session
from vault.text.lines import clip, inert

LARGEST = 5_000_000  # bytes
MOST_EVENTS = 20_000
TOO_LARGE = f"It is larger than {LARGEST // 10**6} MB, the limit for a share."
_TOO_MANY = f"It has more than {MOST_EVENTS:,} events, the limit for a share."
PLAIN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")
END = "<!-- The share ends here. -->"  # so that a file that was cut short anywhere shows it
_EARLIEST, _CLOCK_ERROR_SECONDS = "2000", 86_400
_NAME_SIZE = 60  # bytes
_FIELDS: dict[str, dict[str, type]] = {
    "user": {"answer": bool, "slash": bool},
    "agent": {},
    "command": {"command": str, "exit_code": int, "cwd": str, "interrupted": bool},
    "edit": {"path": str},
    "plan": {"items": list},
    "compaction": {"summary": bool},
    SHARED: {},
}


def is_share(head: str) -> bool:
    """Tells whether the file that starts so calls itself one. Either of its two marks will do."""
    fields = markdown.split_front_matter(head)[0]
    return fields.get("kind", "").lower() == SHARED or ("cv_format" in fields and "shared_by" in fields)


def refuse_unmarked(text: str) -> None:
    """A share that has lost its marks would pass for the user's own session, but for its last line."""
    if text.rstrip().endswith(f"\n{END}"):
        raise _damaged("it ends as a teammate's share does, but does not say whose it is")


def is_credible(moment: str) -> bool:
    """Tells whether a share may hold this time."""
    return _EARLIEST < moment < times.iso(time.time() + _CLOCK_ERROR_SECONDS)


def _travelling(event: Event) -> Event | None:
    """Gives a copy of the event as a share may hold it, or None if it may not."""
    event_type, text = event.type, event.text
    if event_type in ENTRY_TYPES:  # it becomes a quotation, which no list or brief takes for an entry
        by = ", logged by an agent" if event.data.get("by") == "agent" else ""
        lifted = ", since lifted" if event.state else ""
        event_type, text = SHARED, f"{event_type.capitalize()}{by}{lifted}: {text}"
    elif event_type == TEAMMATE:
        event_type = "user"
    if event_type not in _FIELDS or not text.strip():
        return None
    kinds = _FIELDS[event_type] | {"agent": str}
    data: dict[str, Any] = {key: value for key, value in event.data.items() if type(value) is kinds.get(key)}
    if "items" in data:
        items = ((item.get("text"), item.get("status")) for item in data["items"] if isinstance(item, dict))
        data["items"] = [{"text": a, "status": b} for a, b in items if isinstance(a, str) and isinstance(b, str)]
    # What a reader does not see in the text must not travel beside it.
    if event_type == "edit":
        data["path"] = text.partition("\n")[0]
    elif event_type == "command":
        if not f"{text}\n".startswith(f"$ {data.get('command')}\n"):
            data["command"] = text.partition("\n")[0].removeprefix("$ ") if text.startswith("$ ") else ""
        data["exit_code"] = code if abs(code := data.get("exit_code", 2**32)) < 2**32 else None
    elif event_type == "plan":
        data["items"] = [item for item in data.get("items", ()) if item["text"] in text]
    return Event(event.id, event_type, event.time, text, cast("EventData", data))


def assemble(id: str, described: Session, events: list[Event]) -> SessionCopy:
    """Gives the share of what may travel of these events, each once, masked by today's rules."""
    events = list({event.id: event for event in map(_travelling, events) if event}.values())
    if not any(event.type in ("user", "agent") for event in events):
        raise CvError("It holds no messages.")
    if len(events) > MOST_EVENTS:
        raise CvError(_TOO_MANY)
    session = Session(id, SHARED, kind=SHARED, started_at=min(event.time for event in events))
    session.title, session.shared_by, session.git_branch = described.title, described.shared_by, described.git_branch
    session.git_commit = described.git_commit if re.fullmatch("[0-9a-f]{7,64}", described.git_commit) else ""
    mask_session(session, events, KnownSecrets())
    session.title = clean_title(session.title) if session.title.strip() else title_from(events)
    session.shared_by = _name(session.shared_by)
    session.git_branch = session.git_branch.strip() and clean_title(session.git_branch)
    for event in (event for event in events if "agent" in event.data):
        event.data["agent"] = _name(event.data["agent"])
    return SessionCopy(session, events)


def render(share: SessionCopy) -> bytes:
    session = share.session
    preamble = (
        f"# {inert(session.title)}\n\n"
        f"A conversation of {inert(session.shared_by)}, who is the User below. `cv import` reads this file."
    )
    front, closing, body = SessionCopy(session, share.events, "", preamble).render().partition(b"\n---\n")
    # A viewer that knows no front matter shows it as Markdown. Its values are JSON, so these escapes read back.
    front = front.replace(b"<", rb"\u003c").replace(b"[", rb"\u005b").replace(b"`", rb"\u0060")
    if len(content := front + closing + body + f"\n{END}\n".encode()) > LARGEST:
        raise CvError(f"{TOO_LARGE} Strike part of it with --edit.")
    return content


def parse(text: str) -> SessionCopy:
    """Reads a file that anyone may have written. It raises only CvError."""
    fields = markdown.split_front_matter(text)[0]
    if not is_share(text) or "cv_format" not in fields:
        raise CvError("It is not a thread that `cv share` wrote.")
    if "\0" in text:
        raise _damaged("it holds a NUL byte")
    # A vault's own copy, as an export holds it, keeps the author's ids beside its own.
    is_vaults_copy = bool(fields.get("native_id"))
    if not (is_vaults_copy or text.rstrip().endswith(END)):
        raise _damaged("its end is missing")
    if not PLAIN_ID.fullmatch(id := fields.get("native_id") or fields.get("id", "")):
        raise _damaged("it has no proper id")
    if not fields.get("shared_by", "").strip():
        raise _damaged("it names no author")
    if text.count("\n##") > 5 * MOST_EVENTS:
        raise CvError(_TOO_MANY)
    try:
        session, events = session_file.parse(text.rstrip().removesuffix(END).encode(errors="replace"), "", 0)
    except ValueError:
        raise _damaged("its front matter cannot be read") from None
    if fields.get("event_count") != str(len(events)):
        raise _damaged(f"it has {len(events):,} events, and states another number")
    if not all(is_credible(event.time) for event in events):
        raise _damaged("it has a time that lies in the future, or before 2000")
    for event in events:
        event.id = str(event.data.get("origin") or event.id) if is_vaults_copy else event.id
        event.id = event.id if PLAIN_ID.fullmatch(event.id) else ids.stable_id(event.id)
    return assemble(id, session, events)


def _name(text: str) -> str:
    return clip(clean_title(text), _NAME_SIZE)


def _damaged(cause: str) -> CvError:
    return CvError(f"It is damaged: {cause}. Ask its author to share it again.")
