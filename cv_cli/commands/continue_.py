"""Go back into a thread, in its own agent and folder, under capture.

ID is any session or citation of the thread, or `latest`. Without one, pick the thread: typing searches its text too.
If the agent has deleted the transcript, the session is written anew from the vault. No turn is sent for you.
cv's own flags go before the id; all that follows it is the agent's.

Example:
  cv continue
  cv continue 4f7kq2m --model gpt-5.5
"""

import os
from argparse import REMAINDER
from functools import partial

from agent.adapter.base import Agent
from agent.handoff import continuation, limits, native_sessions, resumption
from agent.run import wrapper
from cv_cli import lookup, output, picker, run_flags
from cv_cli.caller import CommandCaller
from cv_cli.parser import Arguments, Parser
from service.operations import references
from vault.errors import CvError, UsageError
from vault.index.database import Index
from vault.projects import checkout, registry
from vault.settings import settings
from vault.threads import finder, marks
from vault.threads.thread import Thread, Threads


def configure(parser: Parser) -> None:
    parser.add_argument("--yes", "-y", action="store_true", help="ask nothing: agree to what cv would offer")
    run_flags.add_then(parser)
    parser.add_argument("command", nargs=REMAINDER, metavar="ID [ARGS…]", help="the thread, and the agent's arguments")


def run(args: Arguments) -> None:
    reference, *arguments = run_flags.typed_command(args.command) or [""]
    lookup.store_waiting()
    index, thread = _named(reference) if reference else _picked()
    with index:
        resumption.check_is_closed(thread)
        folder = resumption.folder_of(thread)
        agent = _agent(index, thread, arguments, yes=args.yes)
        if thread.other_machine:
            output.notices([f"It was last on {thread.other_machine}.", *resumption.missing_code(thread, folder)])
        elif thread.latest.cwd and folder != thread.latest.cwd:
            output.notice(f"Its folder, {thread.latest.cwd}, is gone.")
        output.notice(f"Continuing “{thread.title}” in {agent.title}, in {folder}")
        marks.note_continued(checkout.find(os.getcwd()).root, thread.id)
        resumption.enter(folder)
        reopening = resumption.reopening(agent, thread, arguments) if agent.name == thread.latest.source else None
        brief = None if reopening else continuation.brief_of(index, thread.latest)
    if reopening:
        command, session = reopening
        question = f"{agent.title} is running without cv, and may have that session open. Open it a second time?"
        if native_sessions.is_open(agent, session, folder) and not output.confirm(question, yes=args.yes):
            raise KeyboardInterrupt
        run_flags.run_and_exit(command, args.then, partial(wrapper.run_program, command, resumed=session.id))
    if not brief:
        raise CvError(f"The vault holds nothing of {thread.id} that an agent could go on from.")
    command = [agent.program(), *arguments]
    budget = settings().brief.switch_budget
    run_flags.run_and_exit(command, args.then, partial(continuation.hand_over, command, brief, budget))


def _named(reference: str) -> tuple[Index, Thread]:
    caller = CommandCaller()
    session = references.find_session(caller, reference, caller.near())
    if session.kind in references.NO_CONVERSATIONS:
        raise CvError(f"{reference} is no conversation, so it cannot be continued. `cv` lists the threads.")
    index = lookup.open_checked(None)  # an agent may have met its limit in any project
    return index, Threads(index).of(session)


def _picked() -> tuple[Index, Thread]:
    """This project's threads come first, and typing finds those of every project."""
    index = lookup.open_checked(None)
    first = finder.recent(index, CommandCaller().near(), picker.MOST_ROWS)
    if not (likeliest := first or finder.recent(index, None, 1)):
        raise CvError(f"There is no thread to continue yet. {lookup.HOW_TO_CAPTURE}")
    if not picker.is_possible():
        raise UsageError(
            f"There is no terminal to pick on: name the thread, as in `cv continue {likeliest[0].id}`. `cv` lists them."
        )
    several = len(registry.all_projects()) > 1
    return index, picker.pick(finder.Finder(index, None, first), "Continue which?", projects=several)


def _agent(index: Index, thread: Thread, arguments: list[str], *, yes: bool) -> Agent:
    """Another agent is only offered, and never gets the arguments that were meant for the thread's own."""
    out = limits.exhausted(index)
    own, obstacle = resumption.own_agent(thread)
    if own and own.name not in out:
        return own
    obstacle = out[own.name].told() if own else obstacle
    other = resumption.stand_in(index, thread, out)
    if other and not arguments and (yes or output.can_ask()):
        output.notice(obstacle)
        if output.confirm(f"Continue in {other.title}?", yes=yes, default=True):
            return other
        if not own:
            raise KeyboardInterrupt
        return own
    advice = limits.way_on(index, thread.latest.source, thread.id)
    if not own:
        raise CvError(f"{obstacle}\n  {advice}")
    output.notice(f"{obstacle}\n  {advice}")
    return own  # the user may have bought credits since
