"""How `cv import PATH` and `cv init` tell what came in."""

from collections.abc import Iterable

from cv_cli import output
from vault.importing.importer import Outcome
from vault.importing.items import Item

SKIPS_SHOWN = 20


def progress(items: Iterable[tuple[str, Item]]) -> Iterable[tuple[str, Item]]:
    return output.progress(items, "sessions")


def print_skipped(outcome: Outcome) -> None:
    for name, reason in outcome.skipped[:SKIPS_SHOWN]:
        output.notice(f"Skipped {name}: {reason}")
    if len(outcome.skipped) > SKIPS_SHOWN:
        output.notice(f"Skipped {len(outcome.skipped) - SKIPS_SHOWN:,} more. --json lists them all.")


def print_outcome(outcome: Outcome, *, dry_run: bool = False) -> None:
    sessions = [f"{outcome.imported:,} imported", f"{outcome.updated:,} updated", f"{outcome.unchanged:,} unchanged"]
    rarer = {"forgotten or paused": outcome.forgotten, "skipped": len(outcome.skipped)}
    sessions += [f"{number:,} {what}" for what, number in rarer.items() if number]
    extras = {"link": outcome.links, "memory paragraph": outcome.memory_paragraphs}
    added = [output.count(outcome.events, "event"), *(output.count(n, noun) for noun, n in extras.items() if n)]
    output.say(f"Sessions: {', '.join(sessions)}.")
    place = f" to {', '.join(outcome.projects)}" if outcome.projects else ""
    output.say(f"{'Would add' if dry_run else 'Added'} {', '.join(added)}{place}.")
    if outcome.other_files:
        output.say(f"Left out {output.count(outcome.other_files, 'file')} of other formats.")
