"""Sessions to and from ContextVault's Markdown. See docs/reference/vault-format.md."""

import json
import re
from typing import Any

from vault import ids, times
from vault.errors import CvError
from vault.events import BASIC_ENTRY_TYPES, EVENT_TYPES, MESSAGE_TYPES, OUTPUT_TYPES, Event, Session
from vault.ids import CHAT_PREFIX
from vault.store import text as event_text

FORMAT_VERSION = 1
_COUNT_WIDTH = 9
_OWN_HEADINGS = (*MESSAGE_TYPES, *BASIC_ENTRY_TYPES)
_OWN_KEYS = ("id", "type", "fenced", "margins", "line_count")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r"\n##[ \t]+(.+)(?:\s*\n[ \t]*<!--\s*context-event:(.*)-->[ \t]*(?![^\n]))?")
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def render_front_matter(session: Session, events: list[Event]) -> str:
    _tally(session, events)
    fields: dict[str, object] = {"id": session.id, "title": session.title, "source": session.source}
    if session.kind == "chat":
        fields |= {"platform": session.source, "conversation_id": session.id.removeprefix(CHAT_PREFIX)}
    fields["started_at"] = session.started_at
    details = {name: value for name in Session.DETAILS if (value := getattr(session, name))}
    details |= {"interactive": session.interactive, "cv_format": FORMAT_VERSION}
    return f"---\n{_lines(fields)}{render_hints(session.ended_at, session.event_count)}{_lines(details)}---\n"


def render_hints(ended_at: str, event_count: int) -> str:
    """Always of one length, so that an append can update them in place."""
    return f'ended_at: "{ended_at}"\nevent_count: {event_count:<{_COUNT_WIDTH}}\n'


def render_event(event: Event) -> str:
    return _block(event, *event_text.encode(event.text, fence=event.type in OUTPUT_TYPES))


def _block(event: Event, body: str, layout: dict[str, Any]) -> str:
    metadata = {"id": event.id, **event.data, **layout}
    if "\n" in body:  # else a file that was cut at the end of a line would look whole
        metadata["line_count"] = body.count("\n") + 1
    if event.type not in _OWN_HEADINGS:
        metadata["type"] = event.type
    heading = event.type.title() if event.type in _OWN_HEADINGS else "Note"
    comment = _one_line({"createdAt": event.time, "metadata": metadata}).replace(">", "\\u003e")
    return f"\n## {heading}\n\n<!-- context-event: {comment} -->\n{body}\n"


def render_session(session: Session, events: list[Event]) -> str:
    return render_front_matter(session, events) + "".join(map(render_event, events))


def _tally(session: Session, events: list[Event]) -> None:
    session.event_count = len(events)
    session.ended_at = max((event.time for event in events), default=session.started_at)


def _lines(fields: dict[str, object]) -> str:
    return "".join(f"{name}: {_one_line(value)}\n" for name, value in fields.items())


def _one_line(value: object) -> str:
    line = _to_json(value)
    return line if line.isprintable() else json.dumps(value, separators=(",", ":"))


def parse_session(
    content: str, stem: str, modified: float, parts: list[str] | None = None
) -> tuple[Session, list[Event]]:
    """Read a file of ours, of ContextVault's or written by hand. Its name and time fill in what it leaves out.

    `parts` gains the text before the first event, and then each event as it is written, with its id spelt out.
    """
    fields, body = split_front_matter(content)
    session = _session_from(fields, stem, modified)
    events = _events_from("\n" + body, session, fields, parts)
    _tally(session, events)
    return session, events


def split_front_matter(content: str) -> tuple[dict[str, str], str]:
    """Keys come back in snake case. As in ContextVault's own `list`, a value is what follows the first colon."""
    if "\r" in content:
        content = content.replace("\r\n", "\n").replace("\r", "\n")
    content = content.removeprefix("\ufeff")
    if not (match := _FRONT_MATTER.match(content)):
        return {}, content
    fields = {}
    for line in match[1].split("\n"):
        key, _, value = line.partition(":")
        if not key.islower():
            key = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()
        fields[key.strip()] = unquote(value.strip())
    return fields, content[match.end() :]


def unquote(value: str) -> str:
    if len(value) < 2 or value[0] != value[-1] or value[0] not in "\"'":
        return "" if value == "null" else value
    if value[0] == "'":
        return value[1:-1].replace("''", "'")
    if "\\" in value:
        try:
            return str(json.loads(value, strict=False))
        except ValueError:
            pass
    return value[1:-1]


def _session_from(fields: dict[str, str], stem: str, modified: float) -> Session:
    version = fields.get("cv_format", "")
    if version.isdecimal() and int(version) > FORMAT_VERSION:
        raise CvError(f"It has format {version}, and this cv reads up to {FORMAT_VERSION}. Upgrade cv.")
    session = Session(
        fields.get("id") or stem,
        fields.get("source") or "terminal",
        title=fields.get("title") or "Untitled",
        started_at=times.iso_or(fields.get("started_at") or fields.get("date"), "") or times.iso(modified),
        kind="recording",
        interactive=fields.get("interactive", "").lower() != "false",
    )
    for name in Session.DETAILS:
        if fields.get(name):
            setattr(session, name, fields[name])
    if fields.get("platform") or fields.get("conversation_id"):
        session.kind = "chat"
        session.id = CHAT_PREFIX + (fields.get("conversation_id") or session.id).removeprefix(CHAT_PREFIX)
        session.source = fields.get("platform", "").lower() or "browser"
    return session


def _events_from(body: str, session: Session, fields: dict[str, str], parts: list[str] | None) -> list[Event]:
    ours = "cv_format" in fields
    headings = [(match, _comment(match[2])) for match in _HEADING.finditer(body)]
    headings = _true_headings(headings, ours, session.kind, fields.get("event_count") or fields.get("message_count"))
    stops = [match.start() for match, _ in headings[1:]] + [len(body)]
    events: list[Event] = []
    if parts is not None:
        parts.append(body[: headings[0][0].start()] if headings else body)
    for position, ((match, comment), stop) in enumerate(zip(headings, stops, strict=False), 1):
        text = body[match.end(1) if comment is None else match.end() : stop].strip()
        comment = comment or {}
        data: Any = comment["metadata"] if isinstance(comment.get("metadata"), dict) else {}
        event_type = _heading_type(match[1]) or "note"
        event_id = data.pop("id", None) if ours else None
        if event_id:
            data.pop("line_count", None)
            text = event_text.decode(text, data)
            if (named := data.pop("type", None)) in EVENT_TYPES and event_type == "note":
                event_type = named
        elif text:  # Another tool's metadata must not pass for ours when the event is written again.
            data = {key: value for key, value in data.items() if key not in _OWN_KEYS}
        else:
            continue
        time = times.iso_or(comment.get("createdAt") or comment.get("created_at"), "")
        time = time or (events[-1].time if events else session.started_at)
        events.append(Event(str(event_id or ids.stable_id(session.id, position)), event_type, time, text, data))
        if parts is not None:
            parts.append(body[match.start() : stop].rstrip() + "\n" if event_id else _block(events[-1], text, {}))
    return events


Heading = tuple[re.Match[str], "dict[str, Any] | None"]


def _true_headings(headings: list[Heading], ours: bool, kind: str, stated_count: str | None) -> list[Heading]:
    """Leave out the `## ` lines that are part of a message, which ContextVault does not escape."""
    commented = [heading for heading in headings if heading[1] is not None]
    if len(commented) == len(headings):
        return headings
    if kind == "chat" and not ours:
        return commented or [heading for heading in headings if heading[0][1].strip().lower() in ("user", "assistant")]
    typed = [heading for heading in headings if heading[1] is not None or _heading_type(heading[0][1])]
    if ours or stated_count == str(len(typed)):
        return typed
    return commented or typed or headings


def _heading_type(heading: str) -> str | None:
    word = heading.strip().lower()
    return "agent" if word == "assistant" else word if word in _OWN_HEADINGS else None


def _comment(text: str | None) -> dict[str, Any] | None:
    try:
        comment = json.loads(text) if text else None
    except (ValueError, RecursionError):
        return None
    return comment if isinstance(comment, dict) else None
