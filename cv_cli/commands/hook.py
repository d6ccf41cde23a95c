"""Print the hotkeys, command log and completions for a shell. `cv setup` installs them for you.

This starts Python each time, so in an rc file prefer the line that `cv setup` adds.

Example:
  eval "$(cv hook zsh)"
  cv hook fish | source
"""

import sys
from argparse import SUPPRESS

from cv_cli.parser import Arguments, Parser
from vault.events import BASIC_ENTRY_TYPES


def configure(parser: Parser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), type=str.lower)
    # The hotkeys come in by these.
    parser.add_argument("--ask", choices=BASIC_ENTRY_TYPES, help=SUPPRESS)
    parser.add_argument("--status", type=int, default=0, help=SUPPRESS)


def run(args: Arguments) -> None:
    if args.ask:
        from shellhooks import hotkey

        hotkey.ask(args.ask, sys.stdin.buffer.read().decode(errors="replace"), args.status)
    else:
        from shellhooks import loaders

        loaders.install()
        with open(loaders.path(args.shell), "rb") as loader:
            sys.stdout.buffer.write(loader.read())
