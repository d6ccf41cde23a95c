"""Which sessions and events a brief covers."""

from vault.events import REQUEST_TYPES, REWOUND, SPOKEN_TYPES, Event, Session
from vault.index.database import Index
from vault.projects.registry import Project
from vault.store import links

LONGEST_CHAIN = 50
# What is loaded of a long conversation: its end whole, and from further back the messages that frame each turn.
RECENT_EVENTS, FEWEST_RECENT_EVENTS = 400, 60
BYTES_PER_EVENT, BYTES_PER_TURN = 80, 40  # a larger brief loads more
OLDER_EVENTS = {"edit": 200, "plan": 1, "compaction": 2}
FURTHEST_BACK = 20_000  # events searched for those


def lineage(index: Index, project: Project, session: Session, size: int | None) -> tuple[list[Session], list[Event]]:
    """The session and those that it continues, oldest first, and their events in the order they happened.

    Only what could be shown in `size` bytes is loaded, unless that is None. An event with no id marks each gap.
    """
    handed = links.hand_offs(project)
    covered: dict[str, tuple[Session, str]] = {}
    waiting = [(session, "")]
    while waiting and len(covered) < LONGEST_CHAIN:
        current, until = waiting.pop(0)
        if current.id in covered:
            continue
        covered[current.id] = current, until
        if current.kind == "fork":
            waiting += [(parent, current.started_at) for parent in index.sessions_called([current.parent])]
        origins = [link["from"] for link in handed if link["to"] == current.id]
        waiting += [(origin, "") for origin in index.sessions_called(origins)]
    events: list[Event] = []
    oldest_first = sorted(covered.values(), key=lambda pair: pair[0].started_at)
    for current, until in reversed(oldest_first):
        recent = size and max(max(size // BYTES_PER_EVENT, RECENT_EVENTS) - len(events), FEWEST_RECENT_EVENTS)
        events[:0] = _current_events(index, current, until, recent, size or 0)
    if len(covered) > 1:
        events = _in_time_order(events)
    return [current for current, _ in oldest_first], events


def _current_events(index: Index, session: Session, until: str, recent: int | None, size: int) -> list[Event]:
    # An export can supply the start of a chat after a page has supplied its end, so positions say little there.
    if recent is None or session.kind == "chat" or session.event_count <= recent:
        events = index.session_events(session)
    else:
        events = _thinned(index, session, until, recent, size)
    if session.kind == "chat":
        events.sort(key=lambda event: event.time)
    if not until:
        return [event for event in events if not event.state]
    # What the parent rewound after the fork still stands in the fork.
    rewound = {target for rewind in index.rewinds(session, until) for target in rewind.ends}
    events = [event for event in events if event.time <= until]
    return [event for event in events if not event.state or (event.state == REWOUND and event.id not in rewound)]


def _thinned(index: Index, session: Session, until: str, recent: int, size: int) -> list[Event]:
    rows = index.last_places(session, (0, session.event_count), recent, until=until)
    start = rows[-1][1] if rows else 0
    span = start - FURTHEST_BACK, start - 1
    for event_type, most in OLDER_EVENTS.items():
        rows += index.last_places(session, span, most, [event_type])
    turns, following = 0, "user"
    for row in index.last_places(session, span, FURTHEST_BACK, SPOKEN_TYPES):
        if row[2] in REQUEST_TYPES or following in REQUEST_TYPES:  # a request, or the last reply to one
            rows.append(row)
        turns, following = turns + (row[2] in REQUEST_TYPES), row[2]
        if turns > size // BYTES_PER_TURN:
            break
    chosen = {key: position for key, position, _ in rows}
    events, expected = [], 0
    for key, event in index.events_by_key(sorted(chosen, key=chosen.__getitem__)).items():
        if chosen[key] > expected:
            events.append(Event("", "tool", event.time, ""))
            events[-1].session = event.session
        events.append(event)
        expected = chosen[key] + 1
    return events


def _in_time_order(events: list[Event]) -> list[Event]:
    """Interleaves sessions (one may be resumed after another) without reordering any."""
    reached: dict[str, str] = {}
    timed = []
    for event in events:
        reached[event.session] = max(event.time, reached.get(event.session, ""))
        timed.append((reached[event.session], event))
    return [event for _, event in sorted(timed, key=lambda pair: pair[0])]
