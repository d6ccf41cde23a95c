"""How an import of the agents' history is told."""

from collections.abc import Iterable

from cv_cli import output
from vault.importing.report import ImportReport

LINES_SHOWN = 20


def progress(steps: Iterable[None], total: int) -> Iterable[None]:
    return output.progress(steps, "transcripts", total)


def print_notices(report: ImportReport) -> None:
    notices = [f"Skipped {path}: {reason}" for path, reason in sorted(report.skipped)]
    notices += [
        f"Left out {output.count(n, 'damaged record')} of {path}." for path, n in sorted(report.damaged.items())
    ]
    for notice in notices[:LINES_SHOWN]:
        output.notice(notice)
    if len(notices) > LINES_SHOWN:
        output.notice(f"And {len(notices) - LINES_SHOWN:,} more. --json lists them all.")
    if report.unknown:
        kinds = ", ".join(f"{kind} ({number:,})" for kind, number in report.unknown.most_common(LINES_SHOWN))
        records = output.count(report.unknown.total(), "record")
        output.notice(f"{records} of unknown kind: {kinds}. A newer cv may read them.")


def print_counts(report: ImportReport, *, dry_run: bool = False) -> None:
    output.say(f"Sessions: {report.kept:,} kept, {report.unchanged:,} unchanged, {len(report.skipped):,} skipped.")
    events = output.count(report.added.total(), "event")
    if dry_run:
        output.say(f"Would add {events}. Nothing was stored.")
    elif report.kept:
        output.say(f"Added {events}. `cv list --all` lists the sessions.")
