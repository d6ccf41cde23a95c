"""Exchange sessions, entries, memory, links and forgets with another machine, both ways, over your own ssh.

HOST is what you give to ssh, and has cv installed. It is remembered with its limit. Without one, cv syncs with every
remembered host and through the backup that your machines share; a limit then applies to the backup.

Example:
  cv sync box
  cv sync box --project shop
  cv sync
"""

from cv_cli import output
from cv_cli.caller import CommandCaller
from cv_cli.parser import Arguments, Parser
from service.operations import syncing
from vault import machines
from vault.errors import UsageError


def configure(parser: Parser) -> None:
    parser.add_argument("host", nargs="?", metavar="HOST", help="as for ssh")
    projects = parser.one_of()
    projects("--project", action="append", metavar="NAME|PATH", help="from now on only this project; may be repeated")
    projects("--all", action="store_true", help="from now on every project, as at first")
    personal = parser.one_of()
    personal("--personal", action="store_const", const=True, help="from now on the personal vault too")
    personal("--no-personal", action="store_const", const=False, dest="personal", help="not that vault, as at first")
    parser.add_argument("--cv", metavar="PATH", help="where cv is on that machine, if it is not found")
    parser.add_argument("--remove", action="store_true", help="stop syncing with HOST")
    parser.add_argument("--name", metavar="NAME", help="name this machine; it starts with its host name")
    parser.add_argument("--serve", action="store_true", help="answer a sync on standard input, as ssh has cv do there")
    parser.add_json()


def run(args: Arguments) -> int:
    if args.serve:
        return syncing.serve()
    caller, choice = CommandCaller(), syncing.Choice(args.project, args.all, args.personal, args.cv)
    if args.host is None and (args.remove or args.cv):
        raise UsageError("Name the host, as in `cv sync box --remove`.")
    if args.name is not None:
        machines.rename(args.name)
        output.notice(f"This machine is called {args.name}. The others learn that at their next sync with it.")
        if args.host is None and choice == syncing.UNCHANGED:
            return 0
    if args.remove:
        syncing.remove(caller, args.host)
        output.say(f"cv no longer syncs with {args.host}. What it has stays there.")
        return 0
    results = syncing.with_all(caller, choice) if args.host is None else [syncing.with_host(caller, args.host, choice)]
    if args.json:
        output.print_json([result._asdict() for result in results])
    for result in results:
        output.notices(filter(None, [*result.notices, result.error]))
        if not (args.json or result.error):
            output.say(output.in_line(result.summary()))
    return int(any(result.error for result in results))
