"""List, approve, deny or revoke what agents and other tools may read and write beyond their own project.

Only you can grant anything: it takes your answer at a terminal, outside any agent.

Example:
  cv grants
  cv grants approve 4f7kq2m --for 8h
  cv grants give claude "personal memory" --for always
  cv grants revoke claude
"""

from cv_cli import output
from cv_cli.caller import CommandCaller
from cv_cli.parser import Arguments, Parser
from service.operations import consent, grants
from service.operations.grants import Client, Grant
from vault import times
from vault.errors import CvError


def configure(parser: Parser) -> None:
    parser.add_action("list", _list, "list the grants and requests", default=True)
    parser.add_action("approve", _approve, "grant a request").add_argument("id", metavar="ID")
    parser.add_action("deny", _deny, "turn a request down").add_argument("id", metavar="ID")
    parser.add_action("revoke", _revoke, "end a grant, or all of a client's").add_argument("id", metavar="ID|CLIENT")
    add = parser.add_action("give", _give, "grant access that nobody has asked for").add_argument
    add("client", metavar="CLIENT")
    add("project", nargs="+", metavar="PROJECT", help="a name or path, or personal memory")
    add("--write", action="store_true", help="give the right to add entries, in place of the right to read")
    for name in ("approve", "give"):
        add = parser.actions[name].add_argument
        add("--for", dest="span", default="30d", metavar="TIME", help="how long: 8h, 2w or always (default: 30d)")
    parser.add_json()


def _approve(args: Arguments) -> None:
    _report(args, "Granted", consent.approve(CommandCaller(), args.id, args.span))


def _give(args: Arguments) -> None:
    client, access = _client(args.client), grants.WRITE if args.write else grants.READ
    _report(args, "Granted", consent.give(CommandCaller(), client, " ".join(args.project), access, args.span))


def _deny(args: Arguments) -> None:
    _report(args, "Denied", grants.deny(args.id))


def _revoke(args: Arguments) -> None:
    named = args.id.strip("[] ").lower()
    if not (ended := grants.revoke(named) or grants.revoke(_client(named).id)):
        raise CvError(f"No grant has the id or client '{named}'. `cv grants` lists them.")
    _report(args, "Revoked", *ended)


def _report(args: Arguments, verb: str, *results: Grant | None) -> None:
    if not (changed := list(filter(None, results))):
        output.notice("Nothing was granted.")
    lines = [f"{verb} [{grant.id}]: {grant.client} to {grant.access} {_target(grant)}." for grant in changed]
    output.result(changed, *lines, as_json=args.json)


def _client(typed: str) -> Client:
    kind, _, name = typed.lower().rpartition(":")
    return Client(kind or "mcp", name)


def _target(grant: Grant) -> str:
    return grants.scope_title(grant.scope) if grant.scope else f"'{grant.asked_for}'"


def _list(args: Arguments) -> None:
    listed = grants.listed()
    if args.json:
        output.print_json(listed)
    elif listed:
        rows = [["ID", "STATE", "CLIENT", "ACCESS", "TO", "EXPIRES", "ITS REASON"]]
        for grant in listed:
            expires = times.local(grant.expires) if grant.expires else "never"
            reason = output.one_line(grant.reason, 50)
            rows.append([grant.id, grant.state, grant.client, grant.access, _target(grant), expires, reason])
        output.table(rows)
        if any(grant.state == grants.PENDING for grant in listed):
            output.notice("Answer a request with `cv grants approve ID` or `cv grants deny ID`.")
    else:
        output.notice("No grants or requests. Each agent sees only the project that it runs in.")
