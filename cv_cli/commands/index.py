"""Build the search index anew from the vaults' files. It keeps itself up to date, so this is seldom needed.

Example:
  cv index
"""

from cv_cli import lookup, output
from cv_cli.parser import Arguments, Parser
from vault.index import maintenance


def configure(parser: Parser) -> None:
    parser.add_json()


def run(args: Arguments) -> None:
    lookup.store_waiting()
    totals = maintenance.rebuild()
    lookup.open_checked(None).close()
    sessions, events = output.count(totals["sessions"], "session"), output.count(totals["events"], "event")
    documents = f", {output.count(totals['documents'], 'document')}" if totals["documents"] else ""
    output.result(totals, f"Indexed {sessions}{documents} and {events}.", as_json=args.json)
