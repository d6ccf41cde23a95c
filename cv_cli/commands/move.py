"""Move sessions, with their sub-agents, to another project. Later turns follow them there.

Example:
  cv move 4f7kq2m shop
  cv move latest ~/code/shop
"""

from cv_cli import lookup, output
from cv_cli.caller import CommandCaller
from cv_cli.parser import Arguments, Parser
from service.operations import references
from vault.edit import project_changes
from vault.projects import registry


def configure(parser: Parser) -> None:
    parser.add_argument("sessions", nargs="+", metavar="SESSION", help="a session's id, its start, or `latest`")
    parser.add_argument("target", metavar="PROJECT", help="a project's name or folder")
    parser.add_project()


def run(args: Arguments) -> None:
    lookup.store_waiting()
    near = lookup.chosen_projects(args)
    sessions = [references.find_session(CommandCaller(), reference, near) for reference in args.sessions]
    target = registry.named_or_registered(args.target)
    moved = project_changes.move(sessions, target)
    told = f"Moved {output.count(len(moved), 'session')} to" if moved else "Already in"
    output.say(f"{told} {target.name}.")
