"""Export sessions, memory and links as Markdown, JSON or a ZIP archive, and print the file's path.

Markdown holds the latest 10 sessions unless --limit says otherwise. `cv import` reads the ZIP.

Example:
  cv export
  cv export -o shop.zip
  cv export 4f7kq2m -o - | less
"""

import os
import sys

from cv_cli import lookup, output
from cv_cli.caller import CommandCaller
from cv_cli.parser import Arguments, Parser
from service.operations import references, transfers
from vault import exporter, files
from vault.errors import CvError, UsageError
from vault.index.database import open_index
from vault.projects import registry


def configure(parser: Parser) -> None:
    parser.add_argument("words", nargs="*", metavar="SESSION", help="only these sessions")
    choices = [*exporter.FILE_NAMES, "md"]
    parser.add_argument("--format", choices=choices, type=str.lower, help="default: by the file's name, or markdown")
    parser.add_argument("--output", "-o", metavar="FILE", help="- for standard output (default: the vault's exports/)")
    parser.add_filters()


def run(args: Arguments) -> None:
    named = args.format or ("json" if args.json else (args.output or "").rpartition(".")[2].lower())
    format = named if named in exporter.FILE_NAMES else "markdown"
    index, wanted = lookup.begin(args)
    caller = CommandCaller()
    if chosen := [references.find_session(caller, word, wanted.projects or []) for word in args.words]:
        index = open_index(list(map(registry.project_of, chosen)))
    if wanted.projects == [] and not chosen:
        raise CvError("There is nothing to export.")
    if capped := format == "markdown" and args.limit is None:
        wanted = wanted._replace(limit=exporter.MARKDOWN_SESSIONS)
    export = transfers.export(caller, index, wanted, chosen[::-1] or None)
    if capped and not chosen and len(export.sessions) >= exporter.MARKDOWN_SESSIONS:
        output.notice(f"Stopped at the latest {exporter.MARKDOWN_SESSIONS} sessions. Add --limit 0 for all.")
    if args.output == "-" or (args.json and not args.output):
        if format == "zip" and sys.stdout.isatty():
            raise UsageError("A ZIP archive is not for a terminal. Give -o a file's name.")
        export.write(format, sys.stdout.buffer)
        return
    path = args.output or (wanted.projects or [registry.personal()])[0].file("exports", "")
    if os.path.isdir(path) or path.endswith(os.sep):
        path = os.path.join(path, exporter.FILE_NAMES[format])
    elif os.path.exists(path) and not os.path.isfile(path):
        raise UsageError(f"{path} is not a plain file. Give `-o -` for standard output.")
    files.write_streamed(path, lambda file: export.write(format, file))
    output.notice(f"Exported {output.count(len(export.sessions), 'session')}.")
    output.say(path)
