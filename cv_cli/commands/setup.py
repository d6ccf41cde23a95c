"""Install the hotkeys and the background service. It shows each change and asks first.

Whatever captures more is offered separately. --yes takes no offer: each has its own flag.

Example:
  cv setup
  cv setup --yes --aliases --import-history
"""

from argparse import BooleanOptionalAction

from agent import agents
from cv_cli import output
from cv_cli.caller import CommandCaller
from cv_cli.parser import Arguments, Parser
from service.setup.offers import used_outside_the_terminal
from service.setup.plan import STEPS
from service.setup.step import Attempts, Step
from shellhooks import loaders, rc_files
from vault.settings import settings


def configure(parser: Parser) -> None:
    parser.add_argument("--yes", "-y", action="store_true", help="make the changes without asking")
    parser.add_argument("--dry-run", action="store_true", help="only show them")
    for step in STEPS:
        parser.add_argument(f"--{step.flag}", dest=step.flag, action=BooleanOptionalAction, help=step.help)


def run(args: Arguments) -> None:
    attempts = Attempts()
    shells = dict.fromkeys(rc.shell for rc in rc_files.found())
    output.say(f"Shells: {', '.join(shells) or 'none of bash, zsh and fish'}")
    found = dict.fromkeys(agent.name for agent in (*agents.installed(), *used_outside_the_terminal()))
    output.say(f"Agents: {', '.join(found) or 'none found'}")
    steps = [step for step in STEPS if _choice(step, args) is not False]
    pending = {step: changes for step in steps if (changes := attempts.run(step.changes))}
    chosen = [step for step in pending if _choice(step, args)]

    _show("Setup will:", [change for step in chosen for change in pending[step]])
    if not chosen:
        output.say("Nothing needs changing.")
    elif not args.dry_run and not output.confirm("Go ahead?", yes=args.yes, default=True):
        output.say("Nothing was changed.")
        return
    if output.can_ask() and not args.dry_run:
        for step in pending:
            in_place = [each.flag for each in steps if each in chosen or each not in pending]
            if step not in chosen and not args.yes and step.needs in ("", *in_place):
                _show("Optional:", [*pending[step], *filter(None, [step.purpose])])
                if output.confirm(step.question, yes=False):
                    chosen.append(step)
            if step in chosen:
                step.interview(CommandCaller())
    if not args.dry_run:
        attempts.run(loaders.refresh)
        _show("Done:", [line for step in pending if step in chosen for line in attempts.run(step.apply)])
    _show("Good to know:", [line for step in steps for line in attempts.run(step.remarks)])
    _show("Also on offer:", [f"cv setup --{step.flag:<16}{step.help}" for step in pending if step not in chosen])
    if not args.dry_run:
        _show("Next:", _next_steps(needs_new_shell=any(step.flag in ("hooks", "aliases") for step in chosen)))
    attempts.raise_failures()


def _next_steps(*, needs_new_shell: bool) -> list[str]:
    first, second, *_ = dict.fromkeys([*agents.installed_names(), *agents.LIKELIEST])
    start = first if first in settings().shell.aliases and rc_files.hooked_shells() else f"cv run {first}"
    steps = [
        *(["Open a new terminal."] if needs_new_shell else []),
        f"In a project, start your agent with `{start}`, and work as usual.",
        f"At a usage limit, `cv switch {second}` goes on with the conversation there.",
        "`cv status` shows what is being recorded.",
    ]
    return [f"{number}. {step}" for number, step in enumerate(steps, 1)]


def _choice(step: Step, args: Arguments) -> bool | None:
    """None for an offer that no flag has answered."""
    given: bool | None = getattr(args, step.flag)
    return True if given is None and step.on_by_default else given


def _show(heading: str, lines: list[str]) -> None:
    if lines:
        output.say("\n", output.styled(heading, output.BOLD), *(f"\n  {line}" for line in lines))
