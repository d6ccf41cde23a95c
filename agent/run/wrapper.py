"""`cv run`: starting a program, and leaving the capturing to a watcher. The program starts before anything slow."""

import os
import termios
from contextlib import suppress
from typing import Any, NamedTuple

from agent import command_line
from agent.adapter.base import Agent, Handoff
from agent.adapter.options import Launch, has_option
from agent.run import inventory, process
from agent.run.capture_process import ENDED, Watcher
from agent.run.outcome import Outcome, Report, Tell, Terms
from vault import paths, platform, runs
from vault.errors import CvError, explain
from vault.projects import checkout
from vault.runs import Run
from vault.store import exclusions
from vault.threads import marks

# Mouse and focus reports, bracketed paste, held-back drawing, grapheme clusters and colour-scheme reports.
_MODES = (1000, 1002, 1003, 1004, 1006, 1007, 2004, 2026, 2027, 2031)
_PLAIN_KEYS = "\x1b[<9u\x1b[>4;0m"  # kitty's protocol, which each screen keeps apart, and xterm's
# Leaving the second screen also restores the cursor, so it is saved first in case that screen was not in use.
_FIRST_SCREEN = "\x1b7\x1b[?1049l"
_WHOLE_SCREEN_SCROLLS = "\x1b7\x1b[r\x1b8"
_PLAIN_TEXT_AND_CURSOR = "\x1b[0m\x1b[0 q\x1b[?25h"
_RESET = "".join(f"\x1b[?{mode}l" for mode in _MODES) + _PLAIN_KEYS + _FIRST_SCREEN + _PLAIN_KEYS
_RESET += _WHOLE_SCREEN_SCROLLS + _PLAIN_TEXT_AND_CURSOR + "\r\n\x1b[J"


class Briefing(NamedTuple):
    """A brief to hand over: its text, the session that it describes, and where the user has a copy."""

    text: str
    session: str
    path: str

    def undelivered(self, agent: Agent, cause: str) -> str:
        copy = f"It is in {self.path}" if self.path else "`cv prepare` prints it."
        return " ".join(filter(None, [f"The brief did not reach {agent.title}.", cause, copy]))


def run_program(command: list[str], terms: Terms, briefing: Briefing | None = None, *, resumed: str = "") -> Outcome:
    """`resumed` is the agent's id of a session that the command is known to open."""
    tell = terms.tell
    if not platform.which(command[0]):
        found = os.sep in command[0] and os.path.exists(command[0])
        cause = "it is not executable." if found else "it is not installed or on PATH."
        quoted = " If that is a whole command, leave out its quotes." if " " in command[0] and not found else ""
        tell(f"{command[0]} cannot be run: {cause}{quoted}")
        return Outcome(126 if found else 127)
    inheritance = process.Inheritance(lasting=terms.lasting)
    recognised = command_line.recognise(command)
    run = Run(recognised[0].name if recognised else os.path.basename(command[0]), paths.current_folder())
    run.root = checkout.find(run.folder).root
    run.native_ids = [resumed] if resumed else []
    if recognised:
        agent, program, arguments = recognised
        return _run_agent(agent, Launch(program, arguments), run, inheritance, terms, briefing)

    from agent.run.relay import run_relayed

    _tell_if_paused(tell)
    locks = {}
    with suppress(OSError):  # the program starts all the same
        locks = run.register()
    return Outcome(run_relayed(command, run, locks, inheritance, tell))


def adjust(agent: Agent, launch: Launch, run: Run) -> None:
    """Fit the command for capture, and note whether it holds a conversation at all."""
    run.stores = agent.stores()
    if has_option(launch.arguments, "-h", "--help", "--version"):
        launch.converses = False
    else:
        agent.launch(launch, run)


def _run_agent(
    agent: Agent, launch: Launch, run: Run, inheritance: process.Inheritance, terms: Terms, briefing: Briefing | None
) -> Outcome:
    tell, is_one_shot = terms.tell, agent.is_one_shot(launch.arguments)
    os.environ.update(command_line.assignments(launch.program))
    adjust(agent, launch, run)
    if not launch.converses:
        if agent.is_editor:
            tell(f"{agent.title} is captured by `cv follow`, and not by this command.")
        elif briefing:
            tell(briefing.undelivered(agent, "That command starts no conversation."))
        return Outcome(inheritance.become([*launch.program, *launch.arguments], launch.environment))
    _tell_if_paused(tell)
    run.briefed, run.terminal = briefing.session if briefing else "", marks.this_terminal()
    inventory.take(agent, run)
    locks, obstacle = {}, ""
    try:
        locks = run.register()
        agent.prepare(launch, run)
    except (CvError, OSError) as error:  # the agent starts all the same
        obstacle = explain(error)
    undelivered, if_unreceipted = _hand_off(agent, launch, run, briefing, obstacle) if briefing else ("", "")
    if undelivered:
        tell(undelivered)

    modes = termios.tcgetattr(0) if terms.ends_at_limit and not is_one_shot and os.isatty(0) and os.isatty(1) else None
    screen = _terminal_device()
    pid = inheritance.spawn([*launch.program, *launch.arguments], launch.environment, run.note_own_pid)
    inheritance.release()

    def watch(inbox: int) -> Report:
        from agent.run.agent_capture import LimitWatch, follow

        limit_watch = LimitWatch(agent, run, screen, ends_agent=terms.ends_at_limit, is_one_shot=is_one_shot)
        return follow(agent, run, pid, inbox, limit_watch)

    watcher = Watcher(watch, locks)
    child = process.Peer(pid)
    status = child.wait()
    report = watcher.finish(ENDED) or _conclude_alone(agent, run)
    if runs.WRAPPER in locks:  # this process may outlive the run by hours
        os.close(locks[runs.WRAPPER])
    if modes and report.limit and report.limit.was_ended:
        _restore_terminal(modes)
    if report.lacked_brief and if_unreceipted:
        tell(if_unreceipted)
    for notice in report.notices:
        tell(notice)
    if undelivered and os.isatty(2):  # the agent's screen may have hidden it
        tell(undelivered)
    return Outcome(status, report.limit, inheritance.give_back() or child.was_told_to_end)


def _hand_off(agent: Agent, launch: Launch, run: Run, briefing: Briefing, obstacle: str) -> tuple[str, str]:
    """What to say now if the brief cannot be delivered, and what to say later if its hook never runs."""
    handoff = Handoff(briefing.text, run)
    arguments, environment = list(launch.arguments), dict(launch.environment)
    try:
        if obstacle:
            raise CvError(obstacle)
        agent.hand_off(launch, handoff)
    except (CvError, OSError) as error:
        launch.arguments, launch.environment, run.briefed = arguments, environment, ""
        return briefing.undelivered(agent, explain(error)), ""
    return "", briefing.undelivered(agent, handoff.advice)


def _conclude_alone(agent: Agent, run: Run) -> Report:
    """The watcher died, so this process does its last work, from what it had noted."""
    from agent.run.matcher import Matcher
    from agent.run.storer import Storer

    process.defer_stops()
    if (noted := runs.load(run.path)) and noted.agent:
        run = noted
    try:
        return Storer(agent, run).conclude(Matcher(agent, run))
    except Exception as error:  # the agent's exit status matters more
        return Report([f"Capture failed: {explain(error)} `cv import --agents` stores what was missed."])


def _tell_if_paused(tell: Tell) -> None:
    with suppress(OSError, CvError):  # capture meets the same fault, and reports it
        if exclusions.paused_since():
            tell("Capture is paused, so nothing is stored until you type `cv resume`.")


def _restore_terminal(modes: list[Any]) -> None:
    """After an agent that was ended before it could. Keys that were meant for it must not reach the next program."""
    with suppress(OSError, termios.error):
        os.write(1, _RESET.encode())
        termios.tcsetattr(0, termios.TCSAFLUSH, modes)


def _terminal_device() -> str:
    """The path of the terminal that shows notices, or nothing."""
    try:
        return os.ttyname(2)
    except OSError:
        return ""
