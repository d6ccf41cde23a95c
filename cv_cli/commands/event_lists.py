"""The commands `history`, `decisions`, `problems` and `tasks`, which differ in the type that they list."""

from cv_cli import lookup, output
from cv_cli.parser import Arguments, Parser
from cv_cli.views import event_view
from vault.entries import lists
from vault.events import Event
from vault.ids import citation

PAGE = 100
OPENING_LINES = 4

HISTORY = """\
List events, the newest first.

Example:
  cv history --since yesterday
  cv history webhook --type user,agent --source codex
"""

DECISIONS = """\
List the decisions that stand, the newest first: those logged, your answers to agents, and approved plans.

Example:
  cv decisions postgres --since 2w
"""

PROBLEMS = """\
List open problems, the newest first: those logged, and commands that failed and have not passed since.

Example:
  cv problems --closed
"""

TASKS = """\
List open tasks, the newest first: those logged, and open items of agents' plans. `cv done ID` closes one.

Example:
  cv tasks --all
"""

_LISTS = {
    "cv history": (HISTORY, ""),
    "cv decisions": (DECISIONS, "decision"),
    "cv problems": (PROBLEMS, "problem"),
    "cv tasks": (TASKS, "task"),
}


def configure(parser: Parser) -> None:
    parser.description, entry_type = _LISTS[parser.prog]
    parser.set_defaults(entry_type=entry_type)
    parser.add_argument("words", nargs="*", metavar="QUERY", help="only those with all of these words")
    parser.add_filters()
    parser.epilog = f"Without --limit or --json, the newest {PAGE} are shown."
    if entry_type:
        ended = "replaced" if entry_type == "decision" else "done or replaced"
        parser.add_argument("--closed", action="store_true", help=f"also those that are {ended}")
        parser.add_argument("--logged", action="store_true", help="only those that were logged")


def run(args: Arguments) -> None:
    entry_type = args.entry_type
    index, wanted = lookup.begin(args)
    query, paged = " ".join(args.words), args.limit is None and not args.json
    if paged:
        wanted = wanted._replace(limit=PAGE)
    if not entry_type:
        events = lists.history(index, wanted, query)
    elif wanted.types and entry_type not in wanted.types:
        events = []
    else:
        inferred = not args.logged
        events = lists.entries(index, entry_type, wanted, query, closed=args.closed, inferred=inferred)
    if args.json:
        output.print_json(events)
        return
    with output.paged():
        for event in events:
            if entry_type and event.data.get("inferred"):
                event.text = _opening(event)
            event_view.print_event(event, project=args.all)
    if paged and len(events) == PAGE:
        output.notice(f"Stopped at {PAGE}. Add --limit 0 for all.")
    elif not events and wanted.projects != []:
        words = f" with the words '{query}'" if query else ""
        narrowed = " within those filters" if wanted.is_narrowed else ""
        hint = f" `cv log {entry_type} TEXT` logs one." if entry_type and not (query or narrowed) else ""
        elsewhere = "" if args.all else " --all looks in every project."
        output.notice(f"Found no {entry_type or 'event'}s{words}{narrowed}.{hint}{elsewhere}")


def _opening(entry: Event) -> str:
    """An approved plan runs to pages, which would bury the rest of the list."""
    lines = [line for line in entry.text.split("\n") if line.strip()]
    if len(lines) <= OPENING_LINES + 1:
        return entry.text
    return "\n".join([*lines[:OPENING_LINES], f"… cv show {citation(entry.id)}"])
