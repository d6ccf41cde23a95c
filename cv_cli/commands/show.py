"""Show a session, or the event or memory entry that a citation names.

Example:
  cv show               # the latest session here
  cv show 4f7kq2m       # one event, with those around it
  cv show 4f7kq2m --turns 2
  cv show --outline     # each request, with a line of its answer
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack

from cv_cli import lookup, output
from cv_cli.caller import CommandCaller
from cv_cli.parser import Arguments, Parser
from cv_cli.views import event_view
from service.operations import references
from vault import ids, times
from vault.errors import CvError
from vault.events import ENTRY_TYPES, REQUEST_TYPES, REWOUND, SHARED, Event, Session
from vault.index.database import Index
from vault.threads.joins import Joins

NEIGHBOUR_LENGTH, NEIGHBOUR_LINES = 160, 3
OUTLINE_LENGTH = 100
LONG_SESSION = 50  # events


def configure(parser: Parser) -> None:
    parser.add_argument("id", nargs="?", default="latest", help="a session or event id, its start, or `latest`")
    parser.add_argument("--context", type=int, default=2, metavar="N", help="events to show on each side of an event")
    extent = parser.one_of()
    extent("--turns", type=int, metavar="N", help="show N whole turns, from an event on")
    extent("--outline", action="store_true", help="show the whole session, in two lines for each turn")
    parser.add_project()
    parser.add_json()


def run(args: Arguments) -> None:
    lookup.store_waiting()
    caller = CommandCaller()
    with ExitStack() as stack:
        try:
            index, found = stack.enter_context(references.located(caller, args.id, lookup.chosen_projects(args)))
        except CvError as error:  # briefs cite memory entries too
            from cv_cli.views import memory_view

            entry = references.memory_instead(caller, args.id, error)
            return output.print_json(entry) if args.json else memory_view.print_entry(entry)
        return _show(index, found, args)


def _show(index: Index, found: Session | Event, args: Arguments) -> None:
    session = references.as_session(index, found)
    events: Iterable[Event]
    if args.outline:
        events = _outline(index.each_event(session))
    elif isinstance(found, Session):
        events = index.each_event(session)
    elif args.turns:
        events = index.turns_from(found, max(args.turns, 1))
    else:
        events = [found] if args.json else _with_neighbours(index, found, max(args.context, 0))
    if args.json:
        output.print_json(session.as_json() | {"events": list(events)})
        return
    with output.paged():
        _print_header(index, session)
        for event in events:
            if args.outline:
                _print_line(event)
            else:
                event_view.print_event(event, origin=False)
    if args.outline:
        output.notice("`cv show ID --turns 1` shows a turn whole.")
    elif isinstance(found, Session) and session.event_count > LONG_SESSION and output.can_ask():
        output.notice(f"`cv show {session.id} --outline` gives two lines for each turn.")


def _outline(events: Iterable[Event]) -> Iterator[Event]:
    """Each request with its last answer, and what was logged. A turn that was taken back is left out."""
    answer: list[Event] = []
    for event in events:
        if event.state == REWOUND:
            continue
        if event.type == "agent":
            answer = [event]
        elif event.type in (*REQUEST_TYPES, "limit", "document", SHARED, *ENTRY_TYPES):
            yield from (*answer, event)
            answer = []
    yield from answer


def _print_line(event: Event) -> None:
    text = output.one_line(event.text, OUTLINE_LENGTH)
    output.say(
        output.styled(f"[{ids.citation(event.id)}] ", output.YELLOW),
        output.styled(f"{event.type:<8} ", output.CYAN),
        output.styled(text, output.DIM) if event.type == "agent" else text,
    )


def _with_neighbours(index: Index, found: Event, reach: int) -> list[Event]:
    events = index.events_around(found, reach)
    for event in events:
        if event.id != found.id:
            event.text = _beginning(event.text)
    return events


def _beginning(text: str) -> str:
    """Its lines stay apart, or a command's output would read as its arguments."""
    start = "\n".join(text.strip()[:NEIGHBOUR_LENGTH].split("\n")[:NEIGHBOUR_LINES])
    return start if start == text.strip() else f"{start}…"


def _title(index: Index, session: Session) -> str:
    """A title that the user gave the thread stands for all its sessions but those of sub-agents."""
    if session.kind == "subagent" or not (joins := Joins(index)).titles:
        return session.title
    return joins.given_title(joins.sessions_with(session)) or session.title


def _print_header(index: Index, session: Session) -> None:
    output.say(output.styled(_title(index, session), output.BOLD))
    facts = [f"session {session.id}", session.origin, session.model, times.local(session.started_at), session.project]
    facts += [session.git_branch, session.git_commit[:10], session.url]
    lines = [" · ".join(filter(None, facts))]
    whose = session.shared_by or session.source
    own = [session.native_id and f"{whose}'s own id {session.native_id}", session.cwd and f"in {session.cwd}"]
    lines += filter(None, [" · ".join(filter(None, own)), session.path])
    if session.parent:
        lines.append(f"{session.kind} of {session.parent}")
    lines += [f"{child.kind} {child.id}: {child.title}" for child in index.children(session)]
    output.say(output.styled("\n".join(map(output.in_line, lines)), output.DIM), "\n")
