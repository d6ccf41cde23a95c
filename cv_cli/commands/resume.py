"""Capture again after `cv pause`. To go back into a conversation, use `cv continue`.

Example:
  cv resume
"""

from argparse import SUPPRESS

from cv_cli import output
from cv_cli.parser import Arguments, Parser
from service.operations.pause import set_paused
from vault.errors import UsageError


def configure(parser: Parser) -> None:
    parser.add_argument("words", nargs="*", help=SUPPRESS)


def run(args: Arguments) -> None:
    if args.words:
        raise UsageError(f"`cv resume` ends a pause. To go back into that thread: cv continue {args.words[0]}")
    if set_paused(False):
        output.say("Capture is on again. What happened during the pause stays out.")
    else:
        output.say("Capture is not paused.")
        output.notice("To go back into a conversation, use `cv continue`.")
