"""Go on with the conversation in another agent, under capture.

The conversation becomes a session of that agent, which opens with it on screen. No turn is sent for you.
An agent that already worked on it resumes its own session, with what happened since.
With no agent named, it lists those installed and asks.
cv's own flags go before the agent's name; all that follows it is the agent's.
A chat site opens in the browser, with the brief in its message box and on the clipboard.

Example:
  cv switch claude
  cv switch --edit codex
  cv switch chatgpt
  cv switch --budget 4000 codex --model gpt-5.5
"""

import os
from argparse import REMAINDER

from agent import agents, command_line
from agent.adapter.base import Agent
from agent.handoff import continuation, limits, resumption
from agent.run.outcome import Outcome, Terms
from agent.run.wrapper import Briefing
from cv_cli import brief_flags, clipboard, lookup, output, run_flags
from cv_cli.parser import Arguments, Parser
from service.browser_host import sites
from vault import platform, runs
from vault.brief import draft
from vault.brief.prepare import Brief
from vault.errors import CvError, UsageError, explain
from vault.projects import checkout
from vault.settings import settings


def configure(parser: Parser) -> None:
    brief_flags.add_flags(parser)
    parser.add_argument("--query", default="", metavar="Q", help="brief on this subject, not on where the work stands")
    parser.add_argument("--edit", action="store_true", help="open the hand-off in your editor first")
    run_flags.add_then(parser)
    parser.add_argument("command", nargs=REMAINDER, metavar="AGENT [ARGS…]", help=_choices())


def _choices() -> str:
    return f"{', '.join(agents.names())}; or a site: {', '.join(sites.TYPED)}"


def run(args: Arguments) -> None:
    typed = run_flags.typed_command(args.command) or [_ask_for_agent()]
    if site := sites.named(typed[0]):
        from cv_cli import site_switch

        site_switch.switch(site, args, typed[1:])
        return
    agent, command = _agent_and_command(typed)
    budget = args.budget = settings().brief.switch_budget if args.budget is None else args.budget
    brief, limit = _brief_and_limit(args, agent)
    for other in runs.running(checkout.find(os.getcwd()).root):
        if other.stores:
            name = f"{other.agent} (process {other.pid})" if other.pid else other.agent
            output.notice(f"{name} is still running in this worktree. Quit it, or both may edit the same files.")
    if not brief:
        run_flags.run_and_exit(command, args.then)
    if limit:
        output.notice(limit)  # it still starts, since the user may have bought credits since

    def start(terms: Terms) -> Outcome:
        if args.edit:
            _edit(brief)
        return continuation.hand_over(command, brief, budget, terms, afresh=bool(args.query), paste=_copied)

    run_flags.run_and_exit(command, args.then, start)


def _edit(brief: Brief) -> None:
    from service.system import editor

    draft.edit(brief, lambda text: editor.edit_text(text, "hand-off.md"))


def _agent_and_command(command: list[str]) -> tuple[Agent, list[str]]:
    if command[0].lower() in agents.names():
        command = [agents.load(command[0].lower()).program(), *command[1:]]
    if not (recognised := command_line.recognise(command)):
        raise UsageError(f"'{command[0]}' is no agent that cv can brief. Choose from {_choices()}.")
    if not platform.which(command[0]):
        run_flags.run_and_exit(command, None)  # says so, with a shell's exit status
    return recognised[0], command


def _brief_and_limit(args: Arguments, agent: Agent) -> tuple[Brief | None, str]:
    try:
        made = brief_flags.make_brief(args, args.query, onwards=True, reader=agent.name)
    except (CvError, OSError) as error:
        if args.session or isinstance(error, UsageError):
            raise
        output.notice(f"The agent starts without a brief. {explain(error)}")
        return None, ""
    if not made.brief:
        output.notice("The agent starts without a brief: nothing captured here describes the work yet.")
    elif made.brief.session and made.worktree != checkout.find(os.getcwd()).root:
        resumption.enter(next(filter(os.path.isdir, [made.brief.session.cwd, made.worktree])))
        output.notice(f"{agent.title} starts in {os.getcwd()}, where you continued that thread.")
    return made.brief, made.limit


def _copied(handed: Briefing, agent: Agent) -> Briefing | None:
    try:
        output.notice(f"{clipboard.copy(handed.text)} Paste the brief into your first message to {agent.title}.")
    except CvError as error:
        output.notice(handed.undelivered(agent, explain(error)))
        return None
    return handed


def _ask_for_agent() -> str:
    installed = agents.installed()
    if not installed:
        raise CvError(f"No agent is installed. cv can start {', '.join(agents.names())}.")
    lookup.store_waiting()
    with lookup.open_checked(None) as index:
        known = {limit.agent: limit.told().rstrip(".") for limit in limits.in_force(index)}
    rows = [[str(place), each.name, known.get(each.name, "no known limit")] for place, each in enumerate(installed, 1)]
    output.table([["#", "AGENT", "LIMIT"], *rows])
    if not output.can_ask():
        raise UsageError(f"There is no terminal to ask on: name the agent, as in `cv switch {installed[0].name}`.")
    while True:
        answer = output.ask("Switch to which?").lower()
        if chosen := [name for number, name, _ in rows if answer in (number, name)]:
            return chosen[0]
        if answer in ("q", "quit", "exit"):
            raise KeyboardInterrupt
        output.notice("Type a number or a name from the list, or q to quit.")
