"""How an import is told, whether of files or of the agents' history."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

from cv_cli import output
from vault.importing.report import ImportReport

Step = TypeVar("Step")
LINES_SHOWN = 20


def progress(steps: Iterable[Step], total: int | None = None) -> Iterable[Step]:
    return output.progress(steps, "read", total)


def print_notices(report: ImportReport) -> None:
    notices = [f"Skipped {path}: {reason}" for path, reason in report.skipped]
    for path, number in sorted(report.damaged.items()):
        notices.append(f"Left out {output.count(number, 'damaged record')} of {path}.")
    for name in sorted(report.removed.values()):
        notices.append(f"Its file is renamed or ignored, so its copy goes: {name}")
    for name in sorted(report.retired.values()):
        notices.append(f"Its file is gone. Its copy stays, for search alone: {name}")
    notices += [f"Shared by {name}, and kept as theirs: session {id}" for id, name in report.shares.items()]
    output.notices(notices[:LINES_SHOWN])
    if len(notices) > LINES_SHOWN:
        output.notice(f"And {len(notices) - LINES_SHOWN:,} more. --json lists them all.")
    if report.unknown:
        kinds = ", ".join(f"{kind} ({number:,})" for kind, number in report.unknown.most_common(LINES_SHOWN))
        records = output.count(report.unknown.total(), "record")
        output.notice(f"{records} of unknown kind: {kinds}. A newer cv may read them.")
    examples = {reason: path for path, reason in reversed(report.left_out)}
    for reason, number in Counter(reason for _, reason in report.left_out).most_common():
        more = f" and {number - 1:,} more" if number > 1 else ""
        output.notice(f"Left out, {reason}: {examples[reason]}{more}")


def print_counts(report: ImportReport, *, dry_run: bool = False) -> None:
    kept = sum(bool(report.added[document]) for document in report.documents)
    unchanged = len(report.documents) - kept
    lines = []
    if len(report.added) > len(report.documents) or not (report.documents or report.removed):
        lines.append(f"Sessions: {report.kept - kept:,} kept, {report.unchanged - unchanged:,} unchanged")
    if report.documents or report.removed:
        removed = f", {len(report.removed):,} removed" if report.removed else ""
        lines.append(f"Documents: {kept:,} kept, {unchanged:,} unchanged{removed}")
    forgotten = f"{report.forgotten:,} forgotten or paused, " if report.forgotten else ""
    joint = ". Of either kind: " if len(lines) > 1 else ", "
    output.say(f"{'. '.join(lines)}{joint}{forgotten}{len(report.skipped):,} skipped.")
    extras = {"link": report.links, "memory paragraph": report.memory_paragraphs, "memory item": report.memory_entries}
    others = [output.count(number, noun) for noun, number in extras.items() if number]
    added = ", ".join([output.count(report.events, "event"), *others])
    if dry_run:
        output.say(f"Would add {added}. Nothing was stored.")
    elif report.kept or others:
        place = f" to {', '.join(report.projects)}" if report.projects else ""
        hint = "`cv list --all` lists the sessions" if report.kept > kept else "`cv search --all` finds them"
        output.say(f"Added {added}{place}. {hint}.")
