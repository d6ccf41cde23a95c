"""What `cv prepare` and `cv switch` share: the flags that choose a brief, and the notices that go with it."""

from typing import Unpack

from cv_cli import lookup, output
from cv_cli.caller import CommandCaller
from cv_cli.parser import Arguments, Parser
from service.operations import briefs
from vault import times
from vault.brief.prepare import Brief
from vault.index.filters import Filter


class Options(briefs.Shape, total=False):
    """The options of `briefs.make` in which the commands differ."""

    wanted: Filter | None
    onwards: bool
    personal: bool
    reader: str


def add_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("--session", metavar="ID", help="this session, or `latest`; without it, cv asks if several threads are likely")
    add("--budget", type=int, metavar="TOKENS", help="the most that the brief may take, at four bytes a token")
    add("--yes", "-y", action="store_true", help="ask nothing: take the likeliest thread, even if it was not captured")


def make_brief(args: Arguments, query: str, **options: Unpack[Options]) -> briefs.Briefed:
    """Makes the brief that the flags ask for, and names its subject on stderr."""
    lookup.store_waiting()
    caller, named = CommandCaller(yes=args.yes), getattr(args, "project", "")
    options["budget"] = args.budget
    made = briefs.make(caller, named, session=args.session or "", query=query, uncaptured=True, **options)
    if made.brief:
        personal_only = "Brief from your personal memory: nothing has been captured here yet."
        output.notice(_subject(made.brief, query, made.worktree) if made.project else personal_only)
        output.notices(made.brief.notices)
        output.notices(f"For the recent thread “{title}”, add --session {id}" for id, title in made.rivals.items())
        if made.newer_script:
            output.notice(f"A script ran since then. For its brief, add --session {made.newer_script}")
    return made


def _subject(brief: Brief, query: str, worktree: str) -> str:
    session = brief.session
    if not session and query:
        return f"Brief from {output.count(len(brief.sessions), 'session')}."
    if not session:
        return "Brief from the log and memory: no conversation was captured."
    place = f" in {session.root}" if session.root and session.root != worktree else ""
    others = f", with {output.count(len(brief.sessions) - 1, 'more session')}" if len(brief.sessions) > 1 else ""
    when = times.local(session.ended_at)
    return f"Brief of {session.source} session {session.id}{place} ({when}){others}: {brief.title}"
