"""Rank the evidence for a question, using the conversation around each match. No model is involved.

Example:
  cv retrieve why did we drop redis for the queue
"""

from cv_cli import lookup, output
from cv_cli.parser import Arguments, Parser
from cv_cli.views import event_view
from vault.errors import UsageError
from vault.search.retrieval import retrieve

EXCERPT_LENGTH = 600


def configure(parser: Parser) -> None:
    parser.add_argument("words", nargs="*", metavar="QUESTION", help="a question, or a few words")
    parser.add_filters(limit=20)


def run(args: Arguments) -> None:
    if not (question := " ".join(args.words)).strip():
        raise UsageError("Give a question, as in `cv retrieve why did we drop redis`.")
    index, wanted = lookup.begin(args)
    hits = retrieve(index, question, wanted)
    if args.json:
        output.print_json(hits)
    else:
        for hit in hits:
            event_view.print_hit(hit, EXCERPT_LENGTH, project=args.all, one_line=False)
    if not hits and wanted.projects != []:
        output.notice("Nothing bears on that." if args.all else "Nothing bears on that. --all looks in every project.")
