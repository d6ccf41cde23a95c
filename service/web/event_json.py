"""Events as the page gets them. types.d.ts has their fields."""

from typing import Any

from service.web import safe_html
from vault.events import OUTPUT_TYPES, Event
from vault.index.database import Index
from vault.search.hits import Hit

LISTED_LENGTH = 600
_FIELDS = ("id", "session", "project", "type", "source", "time", "state", "place")


def in_transcript(event: Event, length: int | None) -> dict[str, Any]:
    html = None if event.type in OUTPUT_TYPES else safe_html.markdown(event.text[:length])
    return _clipped(event, length) | {"html": html}


def listed(index: Index, events: list[Event]) -> list[dict[str, Any]]:
    titles = index.session_titles(events)
    return [_clipped(event, LISTED_LENGTH) | {"session_title": titles[event.session]} for event in events]


def hit(found: Hit, length: int) -> dict[str, Any]:
    return _clipped(found.event, 0) | {"session_title": found.title, "pieces": found.highlighted(length)}


def _clipped(event: Event, length: int | None) -> dict[str, Any]:
    """Its data stays apart, so that no field of a file can pass for one of ours."""
    text, fields = event.text[:length], {name: getattr(event, name) for name in _FIELDS}
    return fields | {"text": text, "clipped": len(text) < len(event.text), "data": event.data}
