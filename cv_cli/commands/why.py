"""Show the conversations that wrote a file, a line or a commit: the request, the reasoning, what was tried first.

Example:
  cv why auth.py:40
  cv why src/auth.py
  cv why HEAD~2
"""

import os

from cv_cli import lookup, output
from cv_cli.output import BOLD, CYAN, DIM, YELLOW, styled
from cv_cli.parser import Arguments, Parser
from vault import ids, times
from vault.errors import UsageError
from vault.events import Event
from vault.index.filters import Filter
from vault.projects import registry
from vault.provenance import story, why
from vault.provenance.writes import plain

LABELS = {story.REQUEST: "Request", story.REASONING: "Reasoning", story.TRIED: "Tried first", story.CHANGE: "Change"}
SAID_LENGTH, LINE_LENGTH, MOST_LINES = 600, 140, 8


def configure(parser: Parser) -> None:
    parser.add_argument("subject", metavar="PATH[:LINE[-LINE]]|COMMIT")
    at_most = "at most N sessions, with 10N changes each (default: 5; 0 for all)"
    parser.add_argument("--limit", type=int, default=5, metavar="N", help=at_most)
    parser.add_project()
    parser.add_json()


def run(args: Arguments) -> None:
    if args.limit < 0:
        raise UsageError("--limit takes a number of sessions, or 0 for all.")
    lookup.store_waiting()
    subject = why.Subject(args.subject, os.getcwd())
    project = registry.named(args.project) if args.project else registry.find(subject.place.root)
    projects = [project] if project else []
    answer = why.explain(lookup.open_checked(projects), subject, Filter(projects, limit=args.limit or None))
    if args.json:
        output.print_json([row for told in answer.stories for row in told.as_rows()])
        return
    for line in answer.code[:MOST_LINES]:
        output.say(styled("│ ", DIM), line.rstrip()[:LINE_LENGTH])
    for commit in answer.commits[:MOST_LINES]:
        facts = f"commit {commit.id[:10]} · {commit.author} · {times.local(commit.until)} · "
        output.say(styled(facts, DIM), commit.subject)
    for told in answer.stories:
        _print_story(told, set(map(plain, answer.code)))
    _print_gaps(subject, answer)


def _print_story(told: story.Story, asked: set[str]) -> None:
    session = told.session
    facts = [f"session {session.id}", f"{session.source} sub-agent" if session.kind == "subagent" else session.origin]
    output.say("\n", styled(session.title, BOLD))
    output.say(styled(" · ".join([*facts, times.local(told.steps[0][1].time)]), DIM))
    for role, event in told.steps:
        label = "Delegated" if event.type == "delegation" else LABELS[role]
        first, *more = _lines_of(event, asked)
        state = f"({event.state}) " if event.state else ""
        output.say("  ", styled(f"{label:<12}", CYAN), styled(f"[{ids.citation(event.id)}] ", YELLOW), state, first)
        for line in more:
            output.say(" " * 24, line)


def _lines_of(event: Event, asked: set[str]) -> list[str]:
    first, *rest = event.text.split("\n")
    if event.type == "edit":
        changed = [line for line in rest if line[:1] in ("+", "-")]
        start = next((at for at, line in enumerate(changed) if line[0] == "+" and plain(line[1:]) in asked), 0)
        rest = changed[max(start - MOST_LINES // 2, 0) :]
    elif event.data.get("exit_code") or event.data.get("failed"):
        first += f" (exit {event.data['exit_code']})" if event.data.get("exit_code") else " (failed)"
        rest = [line for line in rest if line.strip()][-2:]
    elif event.type != "command":
        return [output.one_line(event.text, SAID_LENGTH)]
    shown = [first[: LINE_LENGTH * 2], *(line[:LINE_LENGTH] for line in rest[:MOST_LINES])]
    return [*shown, "…"] if len(rest) > MOST_LINES else shown


def _print_gaps(subject: why.Subject, answer: why.Explanation) -> None:
    if not answer.stories:
        output.say(f"No evidence: no captured conversation wrote {subject.typed}.")
        if answer.other_changes and subject.lines:
            output.say(f"`cv why {subject.path}` shows the conversations that changed this file.")
        elif not answer.other_changes:
            output.say("If an agent wrote it outside `cv run`, `cv import --agents` may bring that session in.")
    elif answer.traced < len(answer.code):
        output.say(f"\nNo evidence for {len(answer.code) - answer.traced} of these {len(answer.code)} lines.")
    if answer.changes_left_out:
        left_out = output.count(answer.changes_left_out, "earlier change")
        output.notice(f"{output.count(answer.sessions, 'session')} in all. Add --limit 0 for {left_out}.")
