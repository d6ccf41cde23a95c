"""Suggest memory entries from sessions, documents or pasted text, and find their conflicts.

It uses the model that `cv models` names, or else goes by wording. Review the suggestions with `cv memory`.

Example:
  cv distill                 # the latest conversation here
  cv distill 4f7kq2m         # that session or document
  cv distill notes.md        # import the file, then distill it
  pbpaste | cv distill -     # pasted text, which is kept as a document
"""

import os
import sys

from cv_cli import lookup, output, standard_input
from cv_cli.caller import CommandCaller
from cv_cli.parser import Arguments, Parser
from cv_cli.views import import_view, memory_view
from service.operations import references
from vault.errors import CvError, UsageError
from vault.events import Session
from vault.memory import distiller


def configure(parser: Parser) -> None:
    parser.add_argument("words", nargs="*", metavar="ID|FILE|-", help="sessions, files, or - for standard input")
    parser.add_argument("--text", help="this text")
    parser.add_argument("--redo", action="store_true", help="ask the model afresh, without its cached answers")
    parser.add_project()
    parser.add_json()


def run(args: Arguments) -> None:
    if len(args.words) + (args.text is not None) > 1 and ("-" in args.words or args.text is not None):
        raise UsageError("Distill pasted text on its own, without other sources.")
    lookup.store_waiting()
    if args.words == ["-"] or args.text is not None:
        text = _standard_input() if args.text is None else args.text
        project = CommandCaller().project_to_write(args.project)
        result = distiller.distill_text(project, text, progress=output.notice, redo=args.redo)
    else:
        sessions = _sessions(args)
        result = distiller.distill_sessions(lookup.open_checked(None), sessions, progress=output.notice, redo=args.redo)
    output.notices(result.notices)
    counts = f"{len(result.entries)} suggested, {result.known} already known, {result.dropped} dropped"
    output.notice(f"Distilled by {result.written_by}: {counts} for want of evidence.")
    if args.json:
        output.print_json(result)
    else:
        memory_view.print_list(result.entries, among=[])
        memory_view.print_conflicts(result.conflicts)


def _standard_input() -> str:
    if sys.stdin.isatty():
        output.notice("Paste the text, then press Ctrl-D.")
    return standard_input.text(distiller.LONGEST_PASTE)


def _sessions(args: Arguments) -> list[Session]:
    near = lookup.chosen_projects(args)
    if args.words in ([], ["latest"]):
        if not (latest := references.latest_conversation(CommandCaller(), lookup.open_checked(near), near)):
            raise CvError("No conversation has been captured here yet. Name a session or a file, or use --text.")
        output.notice(f"Reading {latest.source} session {latest.id}: {latest.title}")
        return [latest]
    if any(" " in word and not os.path.exists(word) and os.sep not in word for word in args.words):
        raise CvError("That is no session or file. To distill the words themselves, put --text before them.")
    paths = [word for word in args.words if os.path.exists(word) or "." in word or os.sep in word]
    sessions = [references.find_session(CommandCaller(), word, near) for word in args.words if word not in paths]
    if paths:
        from vault.importing.importer import import_paths

        outcome = import_paths(paths, lambda: CommandCaller().project_to_write(args.project))
        import_view.print_notices(outcome)
        if not outcome.added:
            raise CvError("Those files hold no conversation or document that can be read.")
        sessions += lookup.open_checked(None).sessions_called(list(outcome.added))
    return list({session.id: session for session in sessions}.values())
