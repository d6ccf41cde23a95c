"""Which sessions and events a brief covers."""

from __future__ import annotations

from vault import paths
from vault.brief.chosen_chat import chosen
from vault.errors import DamagedFileError
from vault.index import queries
from vault.model import ENTRY_TYPES, REWOUND
from vault.store import links

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

    from vault.model import Event, Session
    from vault.projects.registry import Project

LONGEST_CHAIN = 50
OPENING_EVENTS, RECENT_EVENTS = 10, 2000
_ALWAYS_READ = "'user', 'agent', 'edit', 'plan'"
_SPOKEN = "'user', 'agent', 'output'"


def latest_conversation(
    index: Connection, project: Project, worktree: str, *, people_first: bool = True
) -> Session | None:
    """This worktree's if it has one, else the project's; and a person's before a script's."""
    # A script that was handed a brief carries on a person's work, so it counts as theirs.
    continuing = [link["to"] for link in project_links(project) if link["relationship"] == links.HANDED_OFF]
    marks = ", ".join("?" * len(continuing))
    chat, captured_at = chosen(project)  # it counts as active in this worktree at that time
    found = queries.select_sessions(
        index,
        f"""NOT s.shadowed AND s.project = ? AND s.kind NOT IN ('subagent', 'log', 'document')
            AND EXISTS (SELECT 1 FROM events e INDEXED BY events_by_session
                        WHERE e.session = s.key AND e.type IN ({_SPOKEN}))
            ORDER BY s.root = ? OR s.id = ? DESC, s.kind = 'terminal', ? OR s.interactive OR s.id IN ({marks}) DESC,
                     max(s.ended_at, CASE s.id WHEN ? THEN ? ELSE '' END) DESC, s.id LIMIT 1""",
        [project.id, worktree, chat, not people_first, *continuing, chat, captured_at],
    )
    return found[0] if found else None


def lineage(index: Connection, project: Project, session: Session) -> tuple[list[Session], list[Event]]:
    """The session and those that it continues, oldest first, and their events in the order they happened."""
    handed = [link for link in project_links(project) if link["relationship"] == links.HANDED_OFF]
    covered: dict[str, tuple[Session, str]] = {}
    waiting = [(session, "")]
    while waiting and len(covered) < LONGEST_CHAIN:
        current, until = waiting.pop(0)
        if current.id in covered:
            continue
        covered[current.id] = current, until
        if current.kind == "fork":
            waiting += [(parent, current.started_at) for parent in sessions_called(index, [current.parent])]
        origins = [link["from"] for link in handed if link["to"] == current.id]
        waiting += [(origin, "") for origin in sessions_called(index, origins)]
    events: list[Event] = []
    oldest_first = sorted(covered.values(), key=lambda pair: pair[0].started_at)
    for current, until in oldest_first:
        events += _current_events(index, current, until)
    if len(covered) > 1:
        events = _in_time_order(events)
    return [current for current, _ in oldest_first], events


def logged_entries(index: Connection, project: Project) -> list[Event]:
    """The project's decisions, problems, tasks and notes, oldest first, with those that were ended."""
    return queries.events(index, queries.Filter([project], types=ENTRY_TYPES))[::-1]


def project_links(project: Project) -> list[links.Link]:
    try:
        return links.read_links(project)
    except DamagedFileError:  # one damaged file never stops the others
        return []


def sessions_called(index: Connection, session_ids: list[str]) -> list[Session]:
    where = "NOT s.shadowed AND s.id = ? LIMIT 1"
    return [found for session_id in session_ids for found in queries.select_sessions(index, where, [session_id])]


def _current_events(index: Connection, session: Session, until: str) -> list[Event]:
    # Of a long session's output, only the two ends are ever quoted.
    always = f"+e.type IN ({_ALWAYS_READ}) OR e.position < {OPENING_EVENTS}"
    where = f"s.file = ? AND (e.position >= ? OR {always}) ORDER BY e.position"
    file = session.path[len(paths.vaults()) + 1 :]
    events = queries.select_events(index, where, [file, 0 if until else session.event_count - RECENT_EVENTS])
    if session.kind == "chat":  # an export can supply the start of a chat after a page has supplied its end
        events.sort(key=lambda event: event.time)
    if not until:
        return [event for event in events if not event.state]
    # What the parent rewound after the fork still stands in the fork.
    events = [event for event in events if event.time <= until]
    rewound = {target for event in events if event.type == "rewind" for target in event.ends}
    return [event for event in events if not event.state or (event.state == REWOUND and event.id not in rewound)]


def _in_time_order(events: list[Event]) -> list[Event]:
    """Interleaves sessions (one may be resumed after another) without reordering any."""
    reached: dict[str, str] = {}
    timed = []
    for event in events:
        reached[event.session] = max(event.time, reached.get(event.session, ""))
        timed.append((reached[event.session], event))
    return [event for _, event in sorted(timed, key=lambda pair: pair[0])]
