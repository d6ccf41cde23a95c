"""Log a decision, rule, problem, task or note in the current project.

`cv log title` renames the latest thread, or that of --session.
A rule is in every hand-off until `cv done` closes it or another replaces it.
Inside an agent, type `!cv log …`. What the agent logs by itself is marked as the agent's.
`cv log commands on` also logs the shell commands that you run in this project, and `off` stops that.

Example:
  cv log decision "Keep prices as integer cents"
  cv log decision --replaces 4f7kq2m "Keep prices as decimals"
  cv log rule "Never log card numbers"
  make 2>&1 | tail -n 20 | cv log problem -
  cv log commands on
"""

import sys

from cv_cli import lookup, output, standard_input
from cv_cli.caller import CommandCaller
from cv_cli.parser import Arguments, Parser
from service.operations import entries, references
from service.operations.caller import AGENT
from shellhooks import command_log, loaders
from vault import ids, paths
from vault.errors import UsageError
from vault.events import ENTRY_TYPES, Event


def configure(parser: Parser) -> None:
    parser.add_argument("type", choices=(*ENTRY_TYPES, "title", "commands"), type=str.lower)
    parser.add_argument("words", nargs="*", metavar="TEXT", help="what to log; - reads standard input")
    parser.add_argument("--replaces", metavar="ID", help="the earlier entry that this one supersedes")
    parser.add_argument("--session", metavar="ID", help="for a title, any session or citation of the thread")
    parser.add_project()
    parser.add_json()


def run(args: Arguments) -> None:
    if args.type == "commands":
        _switch_command_log(args)
        return
    piped = args.words == ["-"] or (not args.words and not sys.stdin.isatty())
    text = standard_input.text().rstrip("\r\n") if piped else " ".join(args.words)
    caller = CommandCaller(piped=piped)
    if args.session and args.type != "title":
        raise UsageError("--session goes with `cv log title`.")
    if args.type == "title":
        event = _rename(caller, args, text)
        place = f"for thread {event.data['of']}"
    else:
        event = _log(caller, args, text)
        place = f"in {event.project}" + (", as the agent's" if caller.by == AGENT else "")
        if paths.is_read_only():
            place = "as the agent's. The vault is read-only here, so the next cv outside this sandbox stores it"
    output.result([event], f"Logged {event.type} [{ids.citation(event.id)}] {place}.", as_json=args.json)


def _log(caller: CommandCaller, args: Arguments, text: str) -> Event:
    if args.replaces is None:
        return entries.log(caller, args.project, args.type, text)
    from service.operations import endings

    lookup.store_waiting()
    earlier = endings.find(caller, args.replaces, lookup.chosen_projects(args), (args.type,))
    return endings.replace(caller, earlier, text)


def _rename(caller: CommandCaller, args: Arguments, text: str) -> Event:
    from vault.threads.thread import rename

    lookup.store_waiting()
    session = references.find_session(caller, args.session or references.LATEST, lookup.chosen_projects(args))
    return rename(session, caller.folder, text, **entries.signature(caller))


def _switch_command_log(args: Arguments) -> None:
    wanted = " ".join(args.words).lower()
    if wanted not in ("on", "off", ""):
        raise UsageError("Give `cv log commands on` or `cv log commands off`.")
    projects = [CommandCaller().project_to_write(args.project)] if wanted == "on" else lookup.chosen_projects(args)
    if wanted and projects:
        command_log.set_logged(projects[0], wanted == "on")
        loaders.refresh()
    name = projects[0].name if projects else "this folder"
    logged = any(project.id == projects[0].id for project in command_log.logged_projects() if projects)
    state = "logged, except those that start with a space" if logged else "not logged"
    facts = {"project": name if projects else None, "log_commands": logged}
    output.result(facts, f"Shell commands in {name} are {state}.", as_json=args.json)
    if logged and not loaders.is_installed():
        output.notice("That needs the shell hook, which `cv setup` installs.")
