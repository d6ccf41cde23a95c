"""List events on one line each, the oldest first, and write them whole to exports/context-timeline.md.

Example:
  cv timeline --since 2w --type decision,problem
"""

import sys

from cv_cli import lookup, output
from cv_cli.parser import Arguments, Parser
from cv_cli.views import event_view
from vault import exporter
from vault.entries import lists
from vault.errors import explain
from vault.events import Event
from vault.index.database import Index
from vault.projects.registry import Project

LINE_LENGTH = 100


def configure(parser: Parser) -> None:
    parser.add_argument("words", nargs="*", metavar="QUERY", help="only events with all of these words")
    parser.add_filters()


def run(args: Arguments) -> None:
    index, wanted = lookup.begin(args)
    query, notices = " ".join(args.words), []
    if args.json:
        return output.print_json(lists.history(index, wanted, query)[::-1])
    try:
        with output.paged():
            try:
                _print(opening := lists.opening(index, wanted, query), args)
            finally:  # the file is written even if the reader has gone
                events = lists.history(index, wanted, query)[::-1]
                notices = [_save(index, events, project) for project in wanted.projects or []]
            _print(events[len(opening) :], args)
    finally:
        output.notices(notices)


def _print(events: list[Event], args: Arguments) -> None:
    for event in events:
        output.say(event_view.heading(event, project=args.all), "  ", output.one_line(event.text, LINE_LENGTH))
    sys.stdout.flush()


def _save(index: Index, events: list[Event], project: Project) -> str:
    path = project.file("exports", exporter.TIMELINE_FILE)
    try:
        exporter.write_timeline(index, events, project, path)
    except OSError as error:
        return f"The timeline was not saved: {explain(error)}"
    return f"Wrote {path}"
