"""Importing files: each goes to the format that recognises it. They are only read, and a repeat adds nothing."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import IO

from vault.errors import CvError
from vault.importing import skip_rules, source_files
from vault.importing.formats import DOCUMENTS, FORMATS
from vault.importing.import_run import Import
from vault.importing.items import Document, Item
from vault.importing.report import ImportReport
from vault.importing.skip_rules import LeftOut
from vault.importing.source_files import Skipped
from vault.index import maintenance
from vault.projects.registry import Project

Items = Iterable[tuple[str, Item]]  # each with the name of its file

_REFUSALS = {
    skip_rules.DATA: "It is data in no chat format that cv reads. `cv import --help` lists them.",
    skip_rules.BINARY: "It is in no format that cv imports. `cv import --help` lists them.",
    skip_rules.EMPTY: "It is empty.",
}


def import_paths(
    given: list[str],
    project: Callable[[], Project | None],
    *,
    by_origin: bool = False,
    dry_run: bool = False,
    as_it_is: bool = False,
    progress: Callable[[Items], Items] = iter,
) -> ImportReport:
    """`project` is asked for only once there is something to store, and may be None in a dry run."""
    if missing := [path for path in given if not os.path.exists(path)]:
        raise CvError(f"{missing[0]} does not exist. Check the path.")
    run = Import(project, by_origin=by_origin, dry_run=dry_run, as_it_is=as_it_is)
    _store(progress(_items(source_files.walk(given))), run, given)
    for folder in filter(os.path.isdir, given):
        run.remove_orphans(folder)
    return run.finish()


def import_dropped(
    packed: IO[bytes],
    project: Callable[[], Project],
    *,
    by_origin: bool = False,
    progress: Callable[[Items], Items] = iter,
) -> ImportReport:
    """The files that were dropped on the app, as a ZIP archive."""
    run = Import(project, by_origin=by_origin, dropped=True)
    _store(progress(_items(source_files.walk_dropped(packed))), run, [])
    return run.finish()


def _store(items: Items, run: Import, given: list[str]) -> None:
    def written() -> Iterator[str]:
        for name, item in items:
            run.add(name, _refusal(item) if isinstance(item, LeftOut) and name in given else item)
            yield from run.outcome.written
            run.outcome.written.clear()

    if first := next(paths := written(), None):  # so that an import which stores nothing makes no index
        maintenance.index_files(chain([first], paths))


def _items(found: Iterable[source_files.Found]) -> Items:
    for file in found:
        if isinstance(file, Skipped | LeftOut):
            yield file.name, file
            continue
        try:
            format = next(format for format in FORMATS if format.recognises(file))
            is_unasked = file.folder.in_repository and format not in DOCUMENTS
            for item in [LeftOut(file.name, skip_rules.NOT_ASKED_FOR)] if is_unasked else format.read(file):
                yield file.name, item
                if isinstance(item, Document) and item.is_blank:
                    yield file.name, LeftOut(file.name, skip_rules.EMPTY)
        except source_files.READ_ERRORS as error:
            yield file.name, Skipped(file.name, source_files.reason(error))


def explained(name: str, reason: str) -> Skipped:
    """Gives the reason as a sentence, where its bare name would not tell what to do."""
    return Skipped(name, _REFUSALS.get(reason, reason))


def _refusal(file: LeftOut) -> Skipped:
    """For a file that the user named."""
    return Skipped(file.name, _REFUSALS.get(file.reason, f"cv imports no file of its kind ({file.reason})."))
