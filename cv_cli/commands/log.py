"""Log a decision, problem, task or note in the current project.

Example:
  cv log decision "Keep prices as integer cents"
  make 2>&1 | tail -n 20 | cv log problem -
"""

from __future__ import annotations

import os
import sys

from cv_cli import lookup, output
from vault import entries, ids
from vault.model import ENTRY_TYPES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("type", choices=ENTRY_TYPES, type=str.lower)
    parser.add_argument("words", nargs="*", metavar="TEXT", help="what to log; - reads standard input")
    lookup.add_project(parser)
    lookup.add_json(parser)


def run(args: Namespace) -> None:
    piped = args.words == ["-"] or (not args.words and not sys.stdin.isatty())
    text = sys.stdin.buffer.read().decode("utf-8-sig", "replace").rstrip("\r\n") if piped else " ".join(args.words)
    event = entries.log_entry(lookup.project_to_write(args), os.getcwd(), args.type, text)
    if args.json:
        output.print_json([event])
    else:
        output.say(f"Logged {event.type} [{ids.citation(event.id)}] in {event.project}.")
