"""What `cv run`, `cv switch` and `cv continue` share: the flag for fail-over, and ending as the program did."""

import os
import termios
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from agent.handoff import failover
from agent.run import process, wrapper
from agent.run.outcome import Outcome, Terms
from cv_cli import output
from cv_cli.parser import Parser


def add_then(parser: Parser) -> None:
    parser.add_argument(
        "--then",
        metavar="AGENT[,AGENT]",
        help=f"at a usage limit, go on in the first of these that has credit, unasked; or `{failover.NOBODY}`",
    )


def typed_command(words: list[str]) -> list[str]:
    return words[1:] if words[:1] == ["--"] else words


def run_and_exit(command: list[str], then: str | None, start: Callable[[Terms], Outcome] | None = None) -> NoReturn:
    """`start` runs the command in another way than plainly, such as with a hand-off."""
    ask = _ask if all(map(os.isatty, (0, 1, 2))) else None
    start = start or (lambda terms: wrapper.run_program(command, terms))
    process.exit_like(failover.see_through(command, start, then, _tell, ask))


def _tell(notice: str) -> None:
    """A closed or hung-up stderr must not change the exit status."""
    with suppress(OSError):
        output.notice(notice)


def _ask(question: str) -> bool:
    """A yes spends tokens, so an Enter that was meant for the agent must not count as one."""
    try:
        if os.tcgetpgrp(0) != os.getpgrp():
            return False
        termios.tcflush(0, termios.TCIFLUSH)
        return output.confirm(question, yes=False, default=True)
    except (KeyboardInterrupt, OSError, termios.error):
        return False
