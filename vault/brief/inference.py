"""Decisions and problems that nobody logged, read from what was said."""

from __future__ import annotations

import re

from vault.model import MESSAGE_TYPES, Event


def infer(events: list[Event]) -> list[Event]:
    """From one session's events, in order. Each result has the id of the message that it quotes."""
    found = []
    for event in events:
        if event.type in MESSAGE_TYPES and not event.state:
            for kind, cue in (("decision", "going with|decided to"), ("problem", "root cause")):
                if said := [part for part in re.split(r"(?<=[.!?])\s+|\n", event.text) if re.search(cue, part)]:
                    entry = Event(event.id, kind, event.time, " ".join(said), {"inferred": True, "by": event.type})
                    entry.session, entry.project, entry.source = event.session, event.project, event.source
                    found.append(entry)
    return found
