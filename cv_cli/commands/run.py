"""Run a coding agent, or any other program, and keep what happens in the vault.

The program behaves as it does without cv, and all that follows its name is its own.
With --then, an agent that meets its usage limit is ended, and the next one carries on with no key pressed.

Example:
  cv run codex
  cv run --then claude,gemini codex
  cv run claude --continue
  cv run make test
"""

from argparse import REMAINDER
from typing import NoReturn

from cv_cli import run_flags
from cv_cli.parser import Arguments, Parser
from vault.errors import UsageError


def configure(parser: Parser) -> None:
    run_flags.add_then(parser)
    parser.add_argument("command", nargs=REMAINDER, metavar="CMD…", help="the program and its arguments")


def run(args: Arguments) -> NoReturn:
    if not (command := run_flags.typed_command(args.command)):
        raise UsageError("Name the program to run, as in `cv run codex`.")
    run_flags.run_and_exit(command, args.then)
