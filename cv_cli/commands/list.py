"""List sessions, the most recently active first.

A thread is the sessions that hand-offs join into one piece of work. Plain `cv` shows the recent ones.

Example:
  cv list --source codex --since 2w
  cv list --threads --all
"""

from itertools import chain

from cv_cli import lookup, output
from cv_cli.parser import Arguments, Parser
from vault import times
from vault.index.database import Index
from vault.index.filters import Filter
from vault.projects import registry


def configure(parser: Parser) -> None:
    parser.add_argument("--threads", action="store_true", help="list threads, with where each stopped")
    parser.add_filters()


def run(args: Arguments) -> None:
    index, wanted = lookup.begin(args)
    if args.threads:
        _list_threads(index, wanted, args)
    elif args.json:
        output.print_json(index.sessions(wanted))
    else:
        _list_sessions(index, wanted, args)


def _list_sessions(index: Index, wanted: Filter, args: Arguments) -> None:
    sessions = index.sessions(wanted)
    conversations = [session for session in sessions if session.kind != "document"]
    if conversations and len(conversations) < len(sessions) and not (wanted.sources or wanted.types):
        sessions = conversations
        output.notice("Documents are left out. `cv list --source document` lists them.")
    if sessions:
        place = ["PROJECT", "SOURCE"] if args.all else ["SOURCE"]
        rows = [["ID", "LAST ACTIVE", *place, "EVENTS", "TITLE"]]
        for session in sessions:
            title = f"({session.kind}) {session.title}" if session.parent else session.title
            place = [session.project, session.origin] if args.all else [session.origin]
            rows.append([session.id, times.local(session.ended_at), *place, str(session.event_count), title])
        output.table(rows)
    elif wanted.projects != []:
        output.notice(_none_found("session", wanted))


def _list_threads(index: Index, wanted: Filter, args: Arguments) -> None:
    from cv_cli.views import thread_view
    from vault.threads import finder

    if args.json:
        output.print_json(finder.narrowed(index, wanted))
    elif first := next(threads := finder.each_narrowed(index, wanted), None):
        with output.paged():
            thread_view.print_threads(index, chain([first], threads), projects=args.all)
    elif wanted.projects != []:
        output.notice(_none_found("thread", wanted))


def _none_found(noun: str, wanted: Filter) -> str:
    if wanted.is_narrowed:
        return f"No {noun} matches."
    if wanted.projects and any(project.id != wanted.projects[0].id for project in registry.all_projects()):
        return f"No {noun}s here. Add --all for every project."
    return f"No {noun}s. {lookup.HOW_TO_CAPTURE}"
