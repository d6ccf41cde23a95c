"""What `cv prepare` and `cv switch` share: the flags that choose a brief, and making it."""

from __future__ import annotations

import os

from cv_cli import lookup, output
from vault import times
from vault.brief.prepare import prepare
from vault.projects import checkout, registry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

    from vault.brief.prepare import Brief
    from vault.index.queries import Filter


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--session", metavar="ID", help="describe this session, not the latest conversation here")
    add("--budget", type=int, metavar="TOKENS", help="the most that the brief may take (default: 2000, about 8 KB)")
    add("--yes", "-y", action="store_true", help="take a newer session that was not captured, without asking")


def make_brief(args: Namespace, query: str = "", wanted: Filter | None = None) -> Brief | None:
    """The brief that the flags ask for, with its subject named on stderr. None if there is nothing to tell."""
    lookup.store_waiting()
    project, session = registry.find(os.getcwd()), None
    if args.session:
        index, session = lookup.resolve_session(args.session, [project] if project else [])
        project = registry.named(session.project)
    elif project:
        index = lookup.open_checked([project])
    else:
        return None
    worktree = checkout.find(os.getcwd()).root
    brief = prepare(index, project, worktree, session=session, query=query, wanted=wanted, budget=args.budget)
    if brief and brief.session:
        chosen = brief.session
        output.notice(f"Brief of {chosen.source} session {chosen.id}, {times.local(chosen.ended_at)}: {chosen.title}")
    return brief
