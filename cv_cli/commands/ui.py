"""Open the app: sessions, search, briefs, memory and the vault, in a window of its own.

Its server listens on loopback only, and leaves when no window or tool has used it for a while.

Example:
  cv ui
  cv ui --no-open            # only serve, and print the address to open
  cv ui --add-client editor  # a token for another local tool; `cv grants` decides what that may do
"""

import os

from cv_cli import lookup, output
from cv_cli.caller import CommandCaller
from cv_cli.parser import Arguments, Parser
from service.web import instance
from service.web.instance import Server
from vault.errors import UsageError
from vault.projects import checkout
from vault.projects.registry import PERSONAL_ID

IDLE_MINUTES = 15.0


def configure(parser: Parser) -> None:
    action = parser.one_of()
    action("--no-open", action="store_true", help="serve in this terminal, and print the address")
    action("--stop", action="store_true", help="end the running server")
    action("--add-client", metavar="NAME", help="print a new token for the JSON API")
    action("--remove-client", metavar="NAME", help="end a client's token and grants")
    add = parser.add_argument
    add("--port", type=int, metavar="N", help=f"default: {instance.USUAL_PORT}, or a free one if that is taken")
    add("--idle", type=float, metavar="MINUTES", help=f"leave after this long (default: {IDLE_MINUTES:g}; 0 for never)")
    parser.add_project()


def run(args: Arguments) -> None:
    if not 0 <= (args.port or 0) <= 65535 or not (args.idle or 0) >= 0:
        raise UsageError("--port takes a number up to 65535, and --idle a number of minutes.")
    if not args.stop and args.remove_client is None:
        # The app acts as the user, and a client's new token takes over its grants.
        CommandCaller().require_user("open the app, or get a token for its server")
    if args.stop:
        output.say("The app's server has stopped." if instance.stop() else "The app's server is not running.")
    elif args.add_client is not None or args.remove_client is not None:
        _change_clients(args)
    elif args.no_open:
        _serve(args)
    else:
        _open(args)


def _change_clients(args: Arguments) -> None:
    from service.web import clients

    if args.add_client is None:
        clients.remove(args.remove_client)
        output.say(f"Removed the client {args.remove_client}, with its grants.")
    else:
        output.say(clients.add(args.add_client, replace=True))
        output.notice("That token is shown only this once. It opens no project until you allow that in `cv grants`.")


def _serve(args: Arguments) -> None:
    project, worktree = _project(args), _worktree()  # now, since the server leaves this folder

    def ready(server: Server) -> None:
        print(server.address_of(project, worktree), flush=True)

    while not (server := _reused(args)):
        if instance.PROCESS.claim():
            from service.web.server import serve

            return serve(args.port, 60 * (IDLE_MINUTES if args.idle is None else args.idle), ready)
    return ready(server)


def _open(args: Arguments) -> None:
    from service.web.app_window import open_window

    project = _project(args)
    options = [f"--{name}={value}" for name in ("port", "idle") if (value := getattr(args, name)) is not None]
    server = _reused(args) or instance.start_detached(options)
    if open_window(server, project, _worktree()):
        output.notice(f"Opened {server.origin}. If no window appears, `cv ui --no-open` prints the address.")
    else:
        output.notice("Found no browser to start. Open this address, and keep it to yourself:")
        output.say(server.address_of(project, _worktree()))


def _reused(args: Arguments) -> Server | None:
    server = instance.running()
    if server and (args.idle is not None or args.port not in (None, 0, server.port)):
        output.notice(f"The server already runs, on port {server.port}, and keeps its options. `cv ui --stop` ends it.")
    return server


def _worktree() -> str:
    place = checkout.find(os.getcwd())
    return place.root if place.git_dir else ""


def _project(args: Arguments) -> str:
    """Outside any project, as from the launcher, the app shows the one that was last chosen."""
    chosen = [project.id for project in lookup.chosen_projects(args)]
    return chosen[0] if chosen and (args.project or chosen != [PERSONAL_ID]) else ""
