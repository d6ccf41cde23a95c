"""Show a session, or the event or memory entry that a citation names.

Example:
  cv show               # the latest session here
  cv show 4f7kq2m       # one event, with those around it
"""

from __future__ import annotations

from cv_cli import event_view, lookup, output
from vault import times
from vault.errors import CvError
from vault.index import queries
from vault.model import Event, Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from sqlite3 import Connection

NEIGHBOUR_LENGTH, NEIGHBOUR_LINES = 160, 3


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", default="latest", help="a session or event id, its start, or `latest`")
    parser.add_argument("--context", type=int, default=2, metavar="N", help="events to show on each side of an event")
    lookup.add_project(parser)
    lookup.add_json(parser)


def run(args: Namespace) -> None:
    lookup.store_waiting()
    try:
        index, found = lookup.resolve(args.id, lookup.chosen_projects(args))
    except CvError as error:  # briefs cite memory entries too
        from cv_cli import memory_view

        entry = memory_view.entry_instead(args.id, error)
        return output.print_json(entry) if args.json else memory_view.print_entry(entry)
    session = found if isinstance(found, Session) else queries.session_of(index, found)
    if args.json:
        events = [found] if isinstance(found, Event) else queries.session_events(index, session)
        output.print_json(session.as_json() | {"events": events})
        return None
    _print_header(index, session)
    if isinstance(found, Session):
        for event in queries.each_event(index, session):
            event_view.print_event(event, origin=False)
        return None
    for event in queries.events_around(index, found, max(args.context, 0)):
        if event.id != found.id:
            event.text = _beginning(event.text)
        event_view.print_event(event, origin=False)
    return None


def _beginning(text: str) -> str:
    """Its lines stay apart, or a command's output would read as its arguments."""
    start = "\n".join(text.strip()[:NEIGHBOUR_LENGTH].split("\n")[:NEIGHBOUR_LINES])
    return start if start == text.strip() else f"{start}…"


def _print_header(index: Connection, session: Session) -> None:
    output.say(output.styled(session.title, output.BOLD))
    facts = [f"session {session.id}", session.source, session.model, times.local(session.started_at), session.project]
    facts += [session.git_branch, session.git_commit[:10], session.url]
    lines = [" · ".join(filter(None, facts)), session.path]
    if session.parent:
        lines.append(f"{session.kind} of {session.parent}")
    lines += [f"{child.kind} {child.id}: {child.title}" for child in queries.children(index, session)]
    output.say(output.styled("\n".join(lines), output.DIM), "\n")
