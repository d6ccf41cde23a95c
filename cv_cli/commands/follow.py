"""Capture agents that start without `cv run`, such as from an editor, in this project or in all.

Following starts now: `cv import --agents` brings in the past. Neither enters an excluded folder.

Example:
  cv follow
  cv follow --all --exclude ~/clients
  cv follow --stop
"""

import os

from cv_cli import lookup, output
from cv_cli.parser import Arguments, Parser
from service.follow import rules
from service.health.capture import following
from service.system import service_process
from vault.errors import CvError, UsageError
from vault.projects import registry
from vault.store import exclusions


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("folder", nargs="?", metavar="PATH", help="this folder's project, not the current one's")
    parser.add_project()
    add("--all", action="store_true", help="every project, also new ones")
    never = "never follow these folders, nor import their agents"
    add("--exclude", action="extend", nargs="+", default=[], metavar="PATH", help=never)
    add("--include", metavar="PATH", help="lift this folder's exclusion")
    add("--stop", "--off", action="store_true", help="stop following this project or, with --all, any")
    add("--list", action="store_true", help="only show what is followed")
    parser.add_json()


def run(args: Arguments) -> None:
    if not args.list:
        _change(args)
    lines = list(following())
    if args.json:
        output.print_json([line.data for line in lines])
        return
    for line in lines:
        output.say(f"Following {line.text}")
    if not lines:
        output.say("No project is followed.")
        for folder in rules.Rules().excluded_folders:
            output.say(f"Excluded from `cv follow --all`: {folder}")
    elif exclusions.paused_since():
        output.notice("Capture is paused until `cv resume`.")
    elif not service_process.running_pid():
        output.notice("The service is not running, so sessions are stored at the next look-up. See `cv service`.")


def _change(args: Arguments) -> None:
    named = args.folder or args.project
    if named and (args.all or args.include or args.exclude or (args.folder and args.project)):
        raise UsageError("Give one project, or --all, --exclude and --include.")
    if args.stop and (args.include or args.exclude):
        raise UsageError("--stop does not go with --exclude or --include.")
    excluded = [folder for name in args.exclude for folder in _folders(name)]
    if args.stop:
        lookup.store_waiting()
    if args.include:
        rules.include(args.include)
    if args.all and args.stop:
        rules.stop_all()
    elif args.all:
        rules.follow_all(excluded)
    elif excluded:
        rules.exclude(excluded)
    elif not args.include:
        (rules.stop if args.stop else rules.follow)(_folders(named or os.getcwd())[0])


def _folders(name_or_path: str) -> list[str]:
    if os.path.isdir(path := os.path.expanduser(name_or_path)):
        return [path]
    project = registry.named(name_or_path)
    if folders := list(filter(os.path.isdir, project.working_copies())):
        return folders
    raise CvError(f"{project.name} has no folder on this machine. Give the path of one.")
