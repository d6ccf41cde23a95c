"""Record a session by hand, or from a pipe. Each line is saved as you enter it.

  /user TEXT, /agent TEXT, /decision TEXT, /problem TEXT, /task TEXT, /note TEXT (or a plain line)
  /paste … /endpaste, /title TEXT, /source NAME, /help, /end

Example:
  cv record --title "Design review"
  printf '/source cursor\\n/decision Use Postgres\\n' | cv record
"""

import re
import signal
import sys

from cv_cli import output, standard_input
from cv_cli.caller import CommandCaller
from cv_cli.parser import Arguments, Parser
from vault.recorder import HELP, Recorder

LINE_END = re.compile(r"\r\n?|\n")


def configure(parser: Parser) -> None:
    parser.add_argument("--title", default="", help="default: the first thing said")
    parser.add_argument("--source", default="", metavar="NAME", help="such as cursor or human (default: terminal)")
    parser.add_project()


def run(args: Arguments) -> None:
    caller = CommandCaller(piped=True)
    project = caller.project_to_write(args.project)
    recorder = Recorder(project, caller.folder, title=args.title, source=args.source, by=caller.by)
    for ending in (signal.SIGTERM, signal.SIGHUP):  # so that an open paste is saved too
        signal.signal(ending, signal.default_int_handler)
    try:
        (_read_typed if sys.stdin.isatty() else _read_piped)(recorder)
    finally:
        recorder.finish()
        if recorder.saved:
            saved = output.count(recorder.saved, "event")
            output.say(f"Saved {saved} as session {recorder.session.id} in {project.name}.")
        else:
            output.notice("Nothing was recorded.")


def _read_typed(recorder: Recorder) -> None:
    import readline  # noqa: F401  (gives `input` editing, and lines longer than the terminal's 4,096 bytes)

    output.notice("Recording. /help lists the commands, and /end finishes.")
    while not recorder.ended:
        try:
            _take(recorder, [input("paste> " if recorder.pasting else "vault> ")])
        except EOFError:
            output.say()
            return


def _read_piped(recorder: Recorder) -> None:
    """Saves whatever has arrived: a slow pipe line by line, and a file in a few large writes."""
    rest = ""
    for piece in standard_input.as_it_arrives():
        whole, newline, rest = (rest + piece).rpartition("\n")
        if newline:
            _take(recorder, LINE_END.split(whole.removesuffix("\r")))
        if recorder.ended:
            return
    if rest:
        _take(recorder, LINE_END.split(rest.removesuffix("\r")))


def _take(recorder: Recorder, lines: list[str]) -> None:
    for line in lines:
        if not recorder.ended and (reply := recorder.take(line)):
            (output.say if reply == HELP else output.notice)(reply)
    recorder.save()
