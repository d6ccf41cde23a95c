"""A document's copy in a vault: which vault, in which passages, and whether it has changed."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import count
from typing import cast

from vault import files, ids, paths, times
from vault.errors import CvError
from vault.events import FORGOTTEN_MARK, Event, EventData, Session
from vault.importing.forgotten_parts import is_version_of, without_forgotten
from vault.importing.items import Document
from vault.importing.skip_rules import IgnoreRules
from vault.projects import checkout, registry
from vault.projects.registry import Project
from vault.redaction import redact
from vault.store import folders, session_file
from vault.store.forgotten_text import is_masked_copy
from vault.store.sanitizer import clean_event

PASSAGE_LENGTH = 1200  # characters, after which it ends at the next blank line
_SHORTEST_SECTION = 200
_HEADING = re.compile(r"#{1,6} ")
_PIECE = re.compile(r".{1,6000}(?:\Z|\s)|.{6000}", re.DOTALL)  # of a passage that one long line has swollen
_IGNORED = "git_ignored"  # in the data of a file that was imported although git ignored it
_EDITION = "edition"  # in the data of a copy that has replaced a partly forgotten one
_SEPARATORS = {"line": "\n", "paragraph": "\n\n"}


class Places:
    """Documents go to the `chosen` project or, with `by_origin`, to the one that they lie in, if any."""

    def __init__(self, chosen: Callable[[], Project | None], *, by_origin: bool, dry_run: bool) -> None:
        self._chosen = chosen
        self._by_origin = by_origin
        registers = by_origin and not dry_run
        self._of_repository = cache(partial(registry.register, write_id=False) if registers else registry.find)
        self._of_plain_folder = cache(registry.find)
        self._of_folder = cache(self._destination)
        self._rules_within = cache(IgnoreRules.within)
        self._used: dict[str, str] = {}  # the top folders of the projects that documents went to

    def session_of(self, file: str) -> tuple[Session, Project | None]:
        """A file of the project is named from its top, so that every worktree and clone updates one copy."""
        folder = os.path.realpath(os.path.dirname(file))
        (project, top), path = self._of_folder(folder), os.path.join(folder, os.path.basename(file))
        home = os.path.realpath(os.path.expanduser("~")) + os.sep
        name = os.path.relpath(path, top) if top else "~/" + path[len(home) :] if path.startswith(home) else path
        session = _copy_called(name, project)
        session.cwd = folder
        if project:
            self._used[project.id] = top or self._used.get(project.id, "")
        return session, project

    def orphans(self, folder: str, seen: set[str]) -> Iterator[tuple[Session, bool]]:
        """The copies, other than those `seen`, of files that were read from this folder and are gone or now ignored.

        With each comes whether its file is gone.
        """
        folder, vaults = os.path.realpath(folder), dict(self._used)
        if project := registry.find(folder):
            vaults[project.id] = self._owner(folder)[1]
        for id, top in vaults.items():
            for session in _copies(Project(id), seen):
                now = os.path.join(top, os.path.expanduser(session.native_id))
                # Another worktree or machine may have a file that this one lacks.
                read_at = os.path.join(session.cwd, os.path.basename(now))
                is_inside = now.startswith(os.path.join(folder, ""))
                if is_inside and self._has_left(session, now) and self._has_left(session, read_at):
                    yield session, _is_gone(now) and _is_gone(read_at)

    def is_ignored(self, session: Session) -> bool:
        """Whether git ignores its file, which then came in only because the user named it."""
        return bool(session.cwd) and self._ignores(os.path.join(session.cwd, os.path.basename(session.native_id)))

    def _ignores(self, path: str) -> bool:
        rules = self._rules_within(os.path.dirname(path))
        return rules is None or rules.ignores(path)

    def _has_left(self, copy: Session, path: str) -> bool:
        if _is_gone(path):
            return True
        return self._ignores(path) and not any(_IGNORED in event.data for event in session_file.read(copy.path)[1])

    def _destination(self, folder: str) -> tuple[Project | None, str]:
        """The project, and its top folder if this one lies in it."""
        if self._by_origin and (found := self._owner(folder))[1]:
            return found
        project = self._chosen()  # first, since this may be what makes the folder a project
        if project and project.id not in self._used:
            self._of_plain_folder.cache_clear()
        owner, top = self._owner(folder)
        return project, top if owner and project and owner.id == project.id else ""

    def _owner(self, folder: str) -> tuple[Project | None, str]:
        if (place := checkout.find(folder)).git_dir:
            return self._of_repository(place.root), place.root
        while not checkout.is_shared_folder(folder):
            if (project := self._of_plain_folder(folder)) and project.owns(checkout.find(folder)):
                return project, folder
            folder = os.path.dirname(folder)
        return None, ""


def dropped_copy(document: Document, project: Project | None, forgotten: set[str]) -> Session:
    """A browser tells no path, so a name does not show which file it is. Another text is kept beside the first."""
    stem, suffix = os.path.splitext(document.name)
    for number in count(1):
        session = _copy_called(document.name if number == 1 else f"{stem} ({number}){suffix}", project)
        if session.id in forgotten:
            raise CvError(
                "A dropped file of this name was forgotten, and this could be it. Drop it under another name."
            )
        if not (path := session_file.locate(session)):
            break
        stored = session_file.read(path)[1]
        if new_passages(document, session, stored, forgotten) is None:
            break
        if any(ids.stable_id(session.id, number + 1) in forgotten for number in range(len(stored) + 1)):
            raise CvError("Part of a file of this name was forgotten, and this could hold it. Use another name.")
    return session


def _copy_called(name: str, project: Project | None) -> Session:
    known = _identities(project, name)
    stored = (each for each in known if project and os.path.exists(project.file(paths.DOCUMENTS, f"{each}.md")))
    return Session(next(stored, known[0]), "document", title=name, kind="document", native_id=name, interactive=False)


def _identities(project: Project | None, name: str) -> list[str]:
    """The id of the file's copy, then those that it had in projects that were merged into this one."""
    owners = project.all_ids if project else [""]
    return [ids.stable_id("document", owner, name) for owner in owners]


def _copies(project: Project, unwanted: set[str]) -> Iterator[Session]:
    """Those that were read from this machine's files. Pasted and uploaded text has no file to outlive."""
    machine = ids.machine_id()
    for name in files.names_in(project.file(paths.DOCUMENTS)):
        if name.endswith(".md") and name[:-3] not in unwanted:
            session = session_file.own_session(project.file(paths.DOCUMENTS, name))
            if session.id in _identities(project, session.native_id) and session.cwd and session.machine == machine:
                yield session


def _is_gone(path: str) -> bool:
    try:
        os.lstat(path)
    except OSError as error:  # any other error is about an archive's member, or a folder that cannot be read
        return isinstance(error, FileNotFoundError)
    return False


def new_passages(
    document: Document,
    session: Session,
    stored: list[Event],
    forgotten: set[str],
    *,
    ignored: bool = False,
    as_it_is: bool = False,
    partly_forgotten: Callable[[], list[list[str]]] = list,
) -> list[Event] | None:
    """What is to replace the `stored` copy, or None if nothing has changed.

    What was forgotten of that copy, or of a `partly_forgotten` one like it, stays out,
    unless the user wants the file `as_it_is`.
    """
    is_gone = any(event.type == "rewind" for event in stored)
    stored = [event for event in stored if event.type == "document"]
    edition = _edition_of(stored)
    lines = redact("\n".join(document.parts), keep_lines=True).split("\n")  # a key may run over a passage's end
    incoming = _passages(document, lines, session, edition, ignored)
    most = len(stored) + len(incoming) + 1
    left = _left_by_forgetting(session, stored, forgotten, most)
    if left and not (as_it_is or is_gone) and _is_what_was_left(incoming, left):
        return None
    old = _lines_of(left)
    if not (stored or old or as_it_is):  # it may be such a copy's file, under another name
        old = next((lines_left for lines_left in partly_forgotten() if is_version_of(lines_left, lines)), [])
    if old:
        if (screened := lines if as_it_is else without_forgotten(old, lines)) is None:
            raise CvError(
                "Part of it was forgotten, and has moved or gone, so its new words could bring that back. "
                "The old copy stays. If the file is clean, import it with --as-it-is."
            )
        # A forgotten id is barred for good, so the passages need others.
        edition = max(edition, int(screened != lines))
        while any(_passage_id(session, number, edition) in forgotten for number in range(1, most + 1)):
            edition += 1
        incoming = _passages(document, screened, session, edition, ignored)
    is_same = [(event.text, event.data) for event in incoming] == [(event.text, event.data) for event in stored]
    return None if is_same and not is_gone else incoming


def partly_forgotten_copies(forgotten: set[str]) -> list[list[str]]:
    """The lines of each such copy, in any vault."""
    found = []
    for project in registry.all_projects() if forgotten else ():
        for path in folders.session_paths(project.path):
            if path.startswith(project.file(paths.DOCUMENTS)) and os.path.isfile(path):
                with suppress(CvError, OSError):
                    session, stored = session_file.read(path)
                    found.append(_lines_of(_left_by_forgetting(session, stored, forgotten, len(stored) + 1)))
    return [lines for lines in found if any(FORGOTTEN_MARK in line for line in lines)]


def _left_by_forgetting(
    session: Session, stored: list[Event], forgotten: set[str], most: int
) -> dict[str, Event | None]:
    """What the copy has for each passage's id, in order. Nothing if forgetting has never touched it."""
    edition = _edition_of(stored)
    places = [_passage_id(session, number, edition) for number in range(1, most + 1)] if forgotten else []
    if not edition and forgotten.isdisjoint(places):
        return {}
    by_id = {event.id: event for event in stored}
    return {id: by_id.get(ids.surviving_id(id, forgotten)) for id in places if id in by_id or id in forgotten}


def _lines_of(left: dict[str, Event | None]) -> list[str]:
    return [line for event in left.values() for line in (event.text if event else FORGOTTEN_MARK).split("\n")]


def _edition_of(stored: list[Event]) -> int:
    edition = stored[0].data.get(_EDITION) if stored else 0
    return edition if isinstance(edition, int) else 0


def gone_event(session: Session, stored: list[Event]) -> Event:
    """Marks the copy of a deleted file. It may be all that is left of the text, so search still finds it."""
    ended = [event.id for event in stored if event.type == "document"]
    text = f"{session.native_id} was deleted."
    return Event(ids.stable_id(session.id, "deleted", stored[0].time), "rewind", times.now(), text, {"ends": ended})


def _is_what_was_left(incoming: list[Event], left: dict[str, Event | None]) -> bool:
    return [event.id for event in incoming] == list(left) and all(
        not (known := left[event.id])
        or (known.data == event.data and (known.text == event.text or is_masked_copy(known.text, event.text)))
        for event in incoming
    )


def _passages(document: Document, lines: list[str], session: Session, edition: int, ignored: bool) -> list[Event]:
    """As they are stored. `lines` are the document's own, masked."""
    remaining = iter(lines)
    parts = ["\n".join(next(remaining) for _ in range(part.count("\n") + 1)) for part in document.parts]
    events, now = [], times.now()
    cut = _cut(parts, document.unit)
    pieces = ((first, last, piece) for first, last, text in cut for piece in _PIECE.findall(text))
    for number, (first, last, text) in enumerate(pieces, 1):
        data = {"path": session.native_id, document.unit: first} | ({"last": last} if last > first else {})
        data |= ({_IGNORED: True} if ignored else {}) | ({_EDITION: edition} if edition else {})
        passage = Event(_passage_id(session, number, edition), "document", now, text, cast("EventData", data))
        if cleaned := clean_event(passage):
            events.append(cleaned)
    return events


def _passage_id(session: Session, number: int, edition: int) -> str:
    return ids.stable_id(session.id, number, _EDITION, edition) if edition else ids.stable_id(session.id, number)


def _cut(parts: list[str], unit: str) -> Iterator[tuple[int, int, str]]:
    """The first and last part of each passage, from 1, and its text. None runs over the end of a page."""
    if unit == "page":
        for page, text in enumerate(parts, 1):
            yield from ((page, page, passage) for *_, passage in _cut(text.split("\n"), "line"))
        return
    first = last = length = 0
    for number, part in enumerate(parts, 1):
        if not part.strip():
            continue
        after_a_gap = number > last + 1 or unit == "paragraph"
        limit = _SHORTEST_SECTION if _HEADING.match(part) else PASSAGE_LENGTH
        if length > (limit if after_a_gap else 2 * PASSAGE_LENGTH):
            yield first, last, _SEPARATORS[unit].join(parts[first - 1 : last])
            first = length = 0
        first, last, length = first or number, number, length + len(part) + 1
    if first:
        yield first, last, _SEPARATORS[unit].join(parts[first - 1 : last])
