"""Give a thread to your team through the project's git remote, or take in the threads that they gave.

It shows all that would leave, lets you strike lines, and asks. The thread then goes to the branch contextvault/shared,
as Markdown. Your working tree and branches stay as they are. Sharing it again brings it up to date.
What you take in can be searched and continued. It is credited to its author, and is never taken for your own words.

Example:
  cv share 4f7kq2m
  cv share 4f7kq2m -o thread.md     # a file for `cv import`
  cv share --withdraw 4f7kq2m
  cv share --pull
"""

from cv_cli import lookup, output
from cv_cli.caller import CommandCaller
from cv_cli.parser import Arguments, Parser
from service.operations import sharing
from vault.errors import UsageError
from vault.sharing import branch

LINES_SHOWN = 20


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("id", nargs="?", default="", metavar="ID", help="a session or citation of the thread, or `latest`")
    instead = parser.one_of()
    instead("--output", "-o", metavar="FILE", help="write a file, and push nothing")
    instead("--withdraw", action="store_true", help="take the thread off the branch; git's history keeps it")
    instead("--pull", action="store_true", help="take in what others shared, and follow their changes")
    add("--edit", action="store_true", help="strike lines in your editor first")
    add("--afresh", action="store_true", help="offer the lines that you struck last time again")
    add("--yes", "-y", action="store_true", help="do not ask")


def run(args: Arguments) -> int:
    if args.pull == bool(args.id):
        raise UsageError("Name a thread to share, or else give --pull. `cv` lists the threads.")
    if (args.pull or args.withdraw) and (args.edit or args.afresh):
        raise UsageError("--edit and --afresh go with sharing a thread.")
    if args.output in ("", "-"):
        raise UsageError("Give -o a file's name.")
    lookup.store_waiting()
    caller = CommandCaller(yes=args.yes)
    if args.pull:
        return _print_pulled(sharing.pull(caller))
    if args.withdraw:
        gone = sharing.withdraw(caller, args.id)
        output.say(f"Withdrew {', '.join(gone)}. Git's history still has it." if gone else "Nothing was withdrawn.")
        return 0 if gone else 1
    shared = sharing.share(caller, args.id, file=args.output or "", edit=args.edit, afresh=args.afresh)
    if not shared:
        output.say("Nothing was shared.")
    elif args.output:
        output.say(f"Wrote {output.in_line(args.output)}. A teammate takes it in with `cv import`.")
    elif shared.is_changed:
        output.say(f"Shared as {shared.id}.md on {branch.NAME}. Teammates take it in with `cv share --pull`.")
        output.say(f"To take it back: cv share --withdraw {shared.id}")
    else:
        output.say(f"{branch.NAME} has just this already, as {shared.id}.md.")
    return 0 if shared else 1


def _print_pulled(pulled: sharing.Pulled) -> int:
    for name, cause in pulled.skipped[:LINES_SHOWN]:
        output.notice(f"Skipped {output.one_line(name, 60)}: {cause}")
    changed = [each for each in pulled.receipts if each.state in ("new", "updated", "withdrawn")]
    if changed:
        rows = [[each.session.id, each.state, each.session.shared_by, each.session.title] for each in changed]
        output.table([["ID", "CHANGE", "SHARED BY", "TITLE"], *rows])
    output.say(output.in_line(pulled.summary()))
    if any(each.state != "withdrawn" for each in changed):
        output.say("`cv show ID` opens one, and `cv continue ID` goes on with it.")
    return 1 if pulled.skipped else 0
