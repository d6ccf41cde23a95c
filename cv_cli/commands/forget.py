"""Erase an event, a session, a project or a piece of text from all that cv keeps, for good.

It shows what will go, and asks. Importing or restoring does not bring it back.

Example:
  cv forget 4f7kq2m          # an event or a session
  cv forget --project shop   # a project's whole vault
  cv forget --text           # asks for a leaked password, which so stays out of your shell's history
  cv forget --secrets        # masks the secrets that `cv doctor` finds
"""

import sys

from cv_cli import lookup, output, standard_input
from cv_cli.caller import CommandCaller
from cv_cli.parser import Arguments, Parser
from cv_cli.views import event_view
from service.operations import carried_copies, forgetting
from service.operations.carried_copies import Copy
from vault import paths, times
from vault.edit.forget import forget_plan
from vault.edit.forget.forget_plan import Change, Target
from vault.edit.forget.stored_secrets import SecretsMask
from vault.errors import CvError, UsageError, explain
from vault.events import FORGOTTEN_MARK
from vault.projects import registry
from vault.redaction import MARK_START
from vault.store.forgotten_text import LONGEST_TEXT, Mask

SHOWN, EXCERPT = 20, 100


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("words", nargs="*", metavar="ID", help="an event, session or memory entry")
    add("--project", metavar="NAME|PATH", help="all of this project")
    add("--text", nargs="?", const="-", help="this text, in any case and every project; alone, it reads standard input")
    add("--secrets", action="store_true", help="the secrets that today's rules recognise, in every project")
    add("--dry-run", action="store_true", help="only show what would go")
    add("--yes", "-y", action="store_true", help="do not ask")


def run(args: Arguments) -> int:
    chosen = [bool(args.words), args.project is not None, args.text is not None, args.secrets]
    if chosen.count(True) != 1 or args.project == "":
        raise UsageError(
            "Give ids, or --project NAME, or --text, or --secrets: just one of them. See `cv forget --help`."
        )
    lookup.store_waiting()
    target = _target(args)
    project_name = target.project and registry.Project(target.project).name  # now, while it has one
    # With no question in between, one search of the vaults serves both to erase and to show.
    done = forgetting.forget(target) if args.yes and not args.dry_run else None
    changes = done.changes if done else forget_plan.plan(target)
    _show(target, changes, project_name)
    _show_copies(copies := carried_copies.copies(target, changes))
    found = bool(changes or target.project)
    if args.dry_run or not (found or done or output.can_ask()):
        return 0
    cleared = "The index, caches, each vault's exports/, hand-off files and logs"
    output.say(f"{cleared} will be cleared too." if found else f"{cleared} may still hold it.")
    if not output.confirm("Forget this for good?" if found else "Clear them?", yes=args.yes):
        output.notice("Nothing was forgotten.")
        return 1
    done = done or forgetting.forget(target)
    output.say("Forgotten. Your agents' own transcripts are not changed." if found else "Cleared.")
    for notice in done.notices:
        output.say(notice)
    _offer_removal([copy for copy in copies if copy.is_unused], yes=args.yes)
    return 0


def _target(args: Arguments) -> Target:
    if args.secrets:
        return Target(mask=SecretsMask())
    if args.text is not None:
        return Target(mask=Mask(_read_text() if args.text == "-" else args.text))
    if args.project:
        return Target(project=registry.named(args.project).id)
    return forgetting.target_named(CommandCaller(), args.words, lookup.chosen_projects(args))


def _read_text() -> str:
    text = standard_input.secret("Text to forget (not shown): ", LONGEST_TEXT * 5)
    if sys.stderr.isatty() and not sys.stdin.isatty():  # the pipe is used up, and the question needs an answer
        sys.stdin = open(f"/dev/fd/{sys.stderr.fileno()}", encoding="utf-8")  # noqa: SIM115
    return text


def _show(target: Target, changes: list[Change], project_name: str) -> None:
    is_secrets = isinstance(target.mask, SecretsMask)
    if target.project:
        sessions = output.count(sum(bool(change.session) for change in changes), "session")
        output.say(f"All of {project_name} will go: {sessions}, its memory and its links.")
    elif target.mask and changes:
        events = output.count(sum(len(change.events) for change in changes), "event")
        fate = "Secrets will be masked" if is_secrets else f"The text will become {FORGOTTEN_MARK}"
        output.say(f"{fate} in {events} and {output.count(len(changes), 'file')}:")
    elif target.mask:
        output.say(f"No vault holds {'a secret that cv recognises' if is_secrets else 'that text'}.")
    for change in changes[:SHOWN]:
        _show_change(change)
    if len(changes) > SHOWN:
        output.say(f"  and {len(changes) - SHOWN:,} more")


def _show_change(change: Change) -> None:
    if not (session := change.session):
        output.say(f"  {change.path.removeprefix(paths.vaults() + '/')}")
        return
    place = f"{session.source}, {times.local(session.started_at)}"
    if change.events or change.content:  # its title is already the one that it will have afterwards
        output.say(f"  In session {session.id} ({place})")
    else:
        events = output.count(session.event_count, "event")
        output.say(f"  Session {session.id} ({place}, all {events}): {session.title}")
    for event in change.events[:SHOWN]:
        start = max(max(event.text.find(FORGOTTEN_MARK), event.text.find(MARK_START)) - EXCERPT // 3, 0)
        output.say("    ", event_view.heading(event, origin=False), " ", output.one_line(event.text[start:], EXCERPT))
    if len(change.events) > SHOWN:
        output.say(f"    and {len(change.events) - SHOWN:,} more")


def _show_copies(copies: list[Copy]) -> None:
    if copies:
        output.say("cv wrote turns into these sessions of your agents, which may hold it too:")
    for copy in copies:
        state = "never used" if copy.is_unused else "it stays, unless you remove it in the agent"
        output.say(f"  {copy.agent.title} {copy.session.id} ({times.local(copy.record.until)}): {state}")


def _offer_removal(unused: list[Copy], *, yes: bool) -> None:
    question = f"Remove {output.count(len(unused), 'session')} that you never used?"
    if not unused or not output.confirm(question, yes=yes, default=True):
        return
    for copy in reversed(unused):  # a later one may be a fork of an earlier one
        try:
            copy.remove()
            output.say(f"Removed {copy.agent.title}'s session {copy.session.id}.")
        except (CvError, OSError) as error:
            output.notice(f"{copy.agent.title}'s session {copy.session.id} stays. {explain(error)}")
