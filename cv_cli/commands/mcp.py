"""Serve the vault to an agent over MCP, on standard input and output. `cv setup --mcp` registers it for you.

The agent sees the project that it runs in, and whatever `cv grants` adds.

Example:
  cv mcp --client zed
"""

import os
import sys

from cv_cli import output
from cv_cli.parser import Arguments, Parser
from service.mcp_server import FOLDER_FLAGS
from service.mcp_server.handshake_cache import answering_early
from vault.errors import UsageError


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("--client", default="", type=str.lower, metavar="NAME", help="whose grants apply (default: nobody's)")
    add("--folder", default="", metavar="PATH", help="the project's folder, if not the current one")
    for variable, flag in FOLDER_FLAGS.items():
        add(flag, dest=variable, metavar="PATH", help=f"in place of {variable}, which some agents do not pass on")


def run(args: Arguments) -> None:
    for variable in FOLDER_FLAGS:
        if folder := getattr(args, variable):
            os.environ[variable] = os.path.abspath(os.path.expanduser(folder))
    # An editor with no folder open leaves its placeholder unfilled.
    folder = os.path.realpath("" if args.folder.startswith("${") else os.path.expanduser(args.folder))
    if not os.path.isdir(folder):
        raise UsageError(f"There is no folder {folder}. Check --folder.")
    if sys.stdin.isatty():
        output.notice("This waits for an agent's requests; Ctrl-D ends it. `cv setup --mcp` has agents start it.")
    with answering_early():
        from service.mcp_server.server import build
        from service.operations.grants import Client

        build(Client("mcp", args.client, folder)).run()
