"""What every look-up begins with: storing what waits, the projects and filter that its flags name, and the index."""

import os

from cv_cli import output
from cv_cli.parser import Arguments
from service.operations.catchup import catch_up
from vault.errors import UsageError
from vault.index import storage
from vault.index.database import Index, open_index
from vault.index.filters import Filter, typed_filter
from vault.index.filters import listed as listed
from vault.projects import registry
from vault.projects.registry import Project

HOW_TO_CAPTURE = "`cv run codex` captures a session, and `cv import --agents` brings in past ones."
SILENT_SECONDS = 3


def begin(args: Arguments) -> tuple[Index, Filter]:
    """The up-to-date index, and the filter that the flags of `Parser.add_filters` describe."""
    store_waiting()
    wanted = filter_from(args)
    index = open_checked(wanted.projects)
    if wanted.projects == []:
        elsewhere = "Add --all for every project." if registry.all_projects() else HOW_TO_CAPTURE
        output.notice(f"Nothing has been captured in this folder yet. {elsewhere}")
    else:
        _name_missing_sources(index, wanted)
    return index, wanted


def _name_missing_sources(index: Index, wanted: Filter) -> None:
    """Any word can be a source, so a mistyped one shows only by having no session."""
    for name in wanted.sources:
        if not index.sessions(Filter(wanted.projects, sources=[name], limit=1)):
            known = sorted(index.sources(Filter(wanted.projects)))
            here = " here" if wanted.projects else ""
            choice = f" Choose from {', '.join(known)}." if known else ""
            output.notice(f"No session{here} has the source '{name}'.{choice}")


def store_waiting() -> None:
    output.notices(catch_up())


def open_checked(projects: list[Project] | None) -> Index:
    """The index, with a notice for each of these projects' files that could not be read."""
    index = open_index(projects) if storage.current() else _build_index(projects)
    for path, cause in index.damaged_files():
        if projects is None or any(path.startswith(project.path + os.sep) for project in projects):
            output.notice(f"Skipped: {cause}" if path in cause else f"Skipped {path}: {cause}")
    return index


def _build_index(projects: list[Project] | None) -> Index:
    """After an upgrade or a restore, a large vault's first look-up must not seem to hang."""
    from threading import Timer

    notice = Timer(SILENT_SECONDS, output.notice, ["Building the index. Later look-ups will be fast."])
    notice.start()
    try:
        return open_index(projects)
    finally:
        notice.cancel()
        notice.join()


def chosen_projects(args: Arguments) -> list[Project]:
    """The project of `--project` or of the current folder; none if nothing was ever captured there."""
    project = registry.named(args.project) if args.project else registry.find(os.getcwd())
    return [project] if project else []


def filter_from(args: Arguments) -> Filter:
    if args.all and args.project:
        raise UsageError("Give --all or --project, not both.")
    if (args.limit or 0) < 0:
        raise UsageError("--limit takes a number of results, or 0 for all.")
    projects = None if args.all else chosen_projects(args)
    return typed_filter(
        projects, types=args.type, sources=args.source, since=args.since or "", until=args.until or "", limit=args.limit
    )
