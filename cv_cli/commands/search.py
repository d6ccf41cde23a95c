"""Find the events that hold all of these words: in any form or casing, "phrases" as written, and no -excluded ones.

Example:
  cv search connection pool -redis
  cv search '"pool exhausted"' --type command --since 2w
  cv search -- --force-with-lease
"""

from cv_cli import lookup, output
from cv_cli.parser import Arguments, Parser
from cv_cli.views import event_view
from vault.errors import UsageError
from vault.search.hits import SNIPPET_LENGTH
from vault.search.keyword import search
from vault.search.query import from_arguments


def configure(parser: Parser) -> None:
    parser.add_argument("words", nargs="*", metavar="WORDS", help="what to find")
    parser.add_filters(limit=20)


def run(args: Arguments) -> None:
    if not (text := from_arguments(args.words)).strip():
        raise UsageError("Say what to find, as in `cv search connection pool`.")
    index, wanted = lookup.begin(args)
    hits = search(index, text, wanted)
    if args.json:
        output.print_json(hits)
    else:
        for hit in hits:
            event_view.print_hit(hit, SNIPPET_LENGTH, project=args.all, one_line=True)
    if not hits and wanted.projects != []:
        from vault.search.spelling import near_spelling

        wider = "`cv retrieve` does not need every word" + ("." if args.all else ", and --all searches every project.")
        near = near_spelling(index, text, wanted)
        output.notice(f"Nothing matches. {f'Did you mean: {near}' if near else wider}")
