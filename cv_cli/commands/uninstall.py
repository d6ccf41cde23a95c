"""Undo `cv setup`. Your vaults and backups stay.

Example:
  cv uninstall
"""

from cv_cli import output
from cv_cli.parser import Arguments, Parser
from service.setup.plan import STEPS
from service.setup.step import Attempts
from vault import paths
from vault.projects import registry


def configure(parser: Parser) -> None:
    parser.add_argument("--yes", "-y", action="store_true", help="make the changes without asking")
    parser.add_argument("--dry-run", action="store_true", help="only show them")


def run(args: Arguments) -> None:
    attempts = Attempts()
    pending = {step: removals for step in reversed(STEPS) if (removals := attempts.run(step.removals))}
    lines = [f"\n  {line}" for removals in pending.values() for line in removals]
    output.say("Uninstall will:" if lines else "There is nothing to undo.", *lines)
    if pending and not args.dry_run:
        if not output.confirm("Go ahead?", yes=args.yes):
            output.say("Nothing was changed.")
            return
        for step in pending:
            attempts.run(step.undo)
    if not args.dry_run:
        _name_what_stays()
    attempts.raise_failures()


def _name_what_stays() -> None:
    output.say(f"Your vaults stay in {paths.vaults()}.")
    folders = dict.fromkeys([paths.data(), paths.config()])
    output.say(f"To erase them and all else that cv keeps, delete {' and '.join(folders)}.")
    if left := [path for project in registry.all_projects() for path in project.files_in_folders()]:
        output.say("In your projects, also delete:", *(f"\n  {output.in_line(path)}" for path in left))
    output.say("To remove cv itself: `uv tool uninstall contextvault-agent`, or the same with pipx.")
