"""Move sessions, with their sub-agents, to another project. Later turns follow them there.

Example:
  cv move 4f7kq2m shop
  cv move latest ~/code/shop
"""

from argparse import ArgumentParser, Namespace

from cv_cli import lookup, output
from vault.index import queries
from vault.projects import mending, registry


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("sessions", nargs="+", metavar="SESSION", help="a session's id, its start, or `latest`")
    parser.add_argument("target", metavar="PROJECT", help="a project's name or folder")
    lookup.add_project(parser)


def run(args: Namespace) -> None:
    lookup.store_waiting()
    sessions = {}
    for reference in args.sessions:
        index, session = lookup.resolve_session(reference, lookup.chosen_projects(args))
        family = [session]
        for member in family:
            sessions[member.id] = member
            children = queries.children(index, member)
            family += [child for child in children if child.kind == "subagent" and child.id not in sessions]
    target = registry.named_or_registered(args.target)
    moved = mending.move(list(sessions.values()), target)
    output.say(
        f"Moved {output.count(len(moved), 'session')} to {target.name}." if moved else f"Already in {target.name}."
    )
