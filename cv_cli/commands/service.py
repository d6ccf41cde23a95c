"""Manage the background service, which keeps the vault and its index current and runs the scheduled jobs.

Example:
  cv service install
  cv service logs --follow
"""

import sys
import time

from cv_cli import output
from cv_cli.parser import Arguments, Parser
from service.system import service_process
from vault.errors import UsageError

_MANAGING = {
    "install": "start it now and at each login (systemd or launchd)",
    "uninstall": "stop it and undo that; the vaults are kept",
    "start": "start it",
    "stop": "stop it",
    "restart": "stop it and start it again",
}


def configure(parser: Parser) -> None:
    for name, summary in _MANAGING.items():
        parser.add_action(name, lambda args: output.say(_manage(args.action)), summary)
    parser.add_action("status", _print_status, "say whether it runs", default=True).add_json()
    add = parser.add_action("logs", _print_log, "print its log, which holds no captured text").add_argument
    add("--lines", "-n", type=int, default=50, metavar="N", help="the last N lines (0 for all)")
    add("--follow", "-f", action="store_true", help="keep printing new lines")
    parser.add_action("run", _run, "run it here, in the foreground")


def _run(_: Arguments) -> None:
    from service.daemon.main import main

    main()


def _print_status(args: Arguments) -> None:
    from service.health.daemon import condition

    found = condition()
    output.result(found.data, f"The service is {found.text}", as_json=args.json)


def _manage(action: str) -> str:
    from service.system import units

    match action:
        case "install" if units.install():
            return f"The service is running, and starts at each login. Its unit is {units.native().file}."
        case "install":
            return "The service is already installed and running."
        case "uninstall":
            return "The service is stopped and removed." if units.uninstall() else "The service was not installed."
        case "start":
            return "The service is running." if units.start() else "The service was already running."
        case "stop":
            return "The service is stopped." if units.stop() else "The service was not running."
    units.restart()
    return "The service is running."


def _print_log(args: Arguments) -> None:
    if args.lines < 0:
        raise UsageError("--lines takes a number of lines, or 0 for all.")
    lines = service_process.log_lines()
    if not lines and not args.follow:
        output.notice("The log is empty. `cv service` tells whether the service runs.")
    for line in lines[-args.lines :]:
        output.say(line)
    while args.follow:
        sys.stdout.flush()
        time.sleep(0.5)
        shown, lines = set(lines), service_process.log_lines()
        for line in lines:
            if line not in shown:  # each has its time, and rotation shifts their places
                output.say(line)
