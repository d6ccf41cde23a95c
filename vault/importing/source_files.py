"""The files under the given paths, those in folders and ZIP archives included.

An archive's names are only labels, and nothing is unpacked under them. `zipfile` never yields more than an entry's
stated size, so the stated sizes bound the work even when they lie.
"""

import io
import json
import os
import shutil
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import IO, NamedTuple

from vault import files, paths
from vault.errors import CvError, explain
from vault.importing import skip_rules
from vault.importing.skip_rules import IgnoreRules, LeftOut

MEBIBYTE = 1024**2
MOST_FILES = 200_000  # under one given path
DEEPEST_ARCHIVE, DEEPEST_FOLDER = 2, 100
# Text shrinks about tenfold. Small archives may do better, and cost little whatever they hold.
GREATEST_INFLATION, SMALL_WHEN_INFLATED = 200, 256 * MEBIBYTE
LARGEST_TEXT = 100 * MEBIBYTE
HEAD_BYTES = 64 * 1024
DROPPED = "dropped"  # what stands for the folder of the files that are dropped on the app
READ_ERRORS = (CvError, OSError, EOFError, NotImplementedError, UnicodeError, zipfile.BadZipFile, zlib.error)


class Skipped(NamedTuple):
    name: str
    reason: str


class Folder(NamedTuple):
    """What a folder means for the files in it."""

    names: Collection[str] = ()  # of the files and folders in it
    rules: IgnoreRules = IgnoreRules()
    in_export: bool = False  # it is somewhere inside a chat site's export
    in_repository: bool = False  # it was found by importing a whole repository

    def entered(self, names: Collection[str], rules: IgnoreRules, *, is_export: bool) -> "Folder":
        """The folder in this one that holds these names."""
        return Folder(names, rules, self.in_export or is_export, self.in_repository or skip_rules.is_repository(names))


@dataclass
class SourceFile:
    """One file. It can be opened only until the walk moves on."""

    name: str  # for messages; inside an archive, `ARCHIVE/NAME`
    size: int
    modified: float
    open: Callable[[], IO[bytes]]
    folder: Folder
    given: bool = False  # named by the user, and not found in a folder or archive

    @property
    def base_name(self) -> str:
        return os.path.basename(self.name)

    @cached_property
    def _start(self) -> bytes:
        with self.open() as file:
            return file.read(HEAD_BYTES)

    @cached_property
    def head(self) -> str:
        """The start of the text, by which its format is told."""
        return self._start.decode(json.detect_encoding(self._start), "replace")

    def open_text(self) -> IO[str]:
        """UTF-8, unless a byte-order mark says otherwise. Each line is ended by a line feed."""
        return io.TextIOWrapper(self.open(), json.detect_encoding(self._start))

    def text(self) -> str:
        self._check_size()
        with self.open_text() as file:
            return file.read(LARGEST_TEXT)

    def read(self) -> bytes:
        self._check_size()
        with self.open() as file:
            return file.read(LARGEST_TEXT)

    def _check_size(self) -> None:
        """For the formats that are not streamed."""
        if self.size > LARGEST_TEXT:
            raise CvError(f"It is larger than {LARGEST_TEXT // MEBIBYTE} MiB, the limit for its format. Split it.")


Found = SourceFile | Skipped | LeftOut


def walk(given: Iterable[str]) -> Iterator[Found]:
    for path in given:
        try:
            found = _files_under(path) if os.path.isdir(path) else [(path, Folder())]
        except READ_ERRORS as error:
            yield Skipped(path, reason(error))
            continue
        for name, folder in found:
            try:
                if isinstance(folder, str):
                    yield LeftOut(name, folder)
                else:
                    yield from _expand(_on_disk(name, folder, given=name == path), 0)
            except READ_ERRORS as error:
                yield Skipped(name, reason(error))


def walk_dropped(packed: IO[bytes]) -> Iterator[Found]:
    """The files that were dropped on the app, which gathers them in an archive."""
    with zipfile.ZipFile(packed) as archive:
        for found in _unpacked(SourceFile(DROPPED, 0, time.time(), lambda: packed, Folder()), archive, 0, None):
            if isinstance(found, SourceFile):
                found.given = os.path.dirname(found.name) == DROPPED
            yield found


def reason(error: Exception) -> str:
    if isinstance(error, CvError | OSError):
        return explain(error).removeprefix(f"{getattr(error, 'filename', '')}: ")
    if isinstance(error, UnicodeDecodeError):
        return "It is not UTF-8 text, or is cut short. Save it as UTF-8 in an editor, or convert it with `iconv`."
    return f"It is damaged ({explain(error)}). Export or download it again."


def _files_under(top: str) -> list[tuple[str, Folder | str]]:
    """Each file with its folder, or with the reason to leave it out."""
    found: list[tuple[str, Folder | str]] = []
    # A folder that the user names is read even if git ignores it whole.
    outer, real_top = {top: Folder(rules=IgnoreRules.above(top) or IgnoreRules())}, os.path.realpath(top)
    # An unreadable folder is listed as a file, so that opening it reports the cause.
    for path, subfolders, names in os.walk(top, onerror=lambda error: found.append((error.filename, Folder()))):
        above, inside = outer.pop(path), set(subfolders)
        real, listing = os.path.normpath(os.path.join(real_top, os.path.relpath(path, top))), {*subfolders, *names}
        folder = above.entered(listing, above.rules.entering(real), is_export=skip_rules.is_export(path, listing))
        subfolders.clear()
        for name in sorted(listing - {".git"}):
            child = os.path.join(path, name)
            if cause := _reason_to_pass(real, name, folder, is_folder=name in inside):
                found.append((child, cause))
            elif os.path.islink(child):  # it could lead from a cloned folder to any of the user's files
                found.append((child, skip_rules.LINK))
            elif name in inside:
                subfolders.append(name)
                outer[child] = folder
            else:
                found.append((child, folder))
        if len(found) > MOST_FILES:
            raise CvError(f"It holds more than {MOST_FILES:,} files. Import its subfolders one at a time.")
    return found


def _reason_to_pass(path: str, name: str, folder: Folder, *, is_folder: bool) -> str:
    if cause := skip_rules.passed_over(name):
        return cause
    return skip_rules.IGNORED if folder.rules.ignores(f"{path}/{name}/" if is_folder else f"{path}/{name}") else ""


def _on_disk(path: str, folder: Folder, *, given: bool) -> SourceFile:
    status = os.stat(path)
    if not os.path.isfile(path) and not os.path.isdir(path):
        raise CvError("It is a pipe or a device. Save its content to a file, and import that.")
    return SourceFile(path, status.st_size, status.st_mtime, lambda: open(path, "rb"), folder, given)


def _expand(source: SourceFile, depth: int, allowance: list[int] | None = None) -> Iterator[Found]:
    """The file, or what it holds if it is an archive. Nested archives share one `allowance` of bytes."""
    if not source.head.startswith(("PK\x03\x04", "PK\x05\x06")):
        yield source
        return
    if depth == DEEPEST_ARCHIVE:
        raise CvError(f"Archives are opened {DEEPEST_ARCHIVE} deep. Unpack the outer one first.")
    allowance = allowance or [max(source.size * GREATEST_INFLATION, SMALL_WHEN_INFLATED)]
    with _seekable(source) as file, zipfile.ZipFile(file) as archive:
        if "[Content_Types].xml" in archive.NameToInfo:  # an office document
            yield source
            return
        allowance[0] -= sum(member.file_size for member in archive.infolist())
        if len(archive.infolist()) > MOST_FILES or allowance[0] < 0:
            raise CvError(
                f"It holds over {MOST_FILES:,} files or unpacks to over {GREATEST_INFLATION} times its size. "
                "If you trust it, unpack it and import the folder."
            )
        yield from _unpacked(source, archive, depth + 1, allowance)


def _unpacked(source: SourceFile, archive: zipfile.ZipFile, depth: int, allowance: list[int] | None) -> Iterator[Found]:
    for member in _members(source, archive, is_loose=depth == 0):
        try:
            yield from [member] if isinstance(member, LeftOut) else _expand(member, depth, allowance)
        except READ_ERRORS as error:
            yield Skipped(member.name, reason(error))


def _members(source: SourceFile, archive: zipfile.ZipFile, *, is_loose: bool) -> Iterator[SourceFile | LeftOut]:
    """As `_files_under`, for an archive. `is_loose` says that its top holds what was only dropped together."""
    members = [member for member in archive.infolist() if not member.filename.endswith("/")]
    listings = _folder_listings(source.name, (member.filename for member in members))
    entered: dict[str, Folder] = {}

    def text_of(path: str) -> str:
        if not (member := archive.NameToInfo.get(path[len(source.name) + 1 :])):
            return ""
        with _unpack(archive, member) as file:
            return file.read(MEBIBYTE).decode("utf-8-sig", "replace")

    def enter(path: str, above: Folder) -> Folder:
        if path not in entered:
            names, rules = listings[path], above.rules
            if ".git" in names:
                rules = rules.in_packed_repository(path, text_of(f"{path}/.git/info/exclude"))
            rules = rules.extended(path, text_of(f"{path}/{skip_rules.IGNORE_FILE}"))
            is_export = skip_rules.is_export(path, names) and not (is_loose and path == source.name)
            entered[path] = above.entered(names, rules, is_export=is_export)
        return entered[path]

    for member in sorted(members, key=lambda member: member.filename):
        if ".git" in member.filename.split("/"):
            continue
        path, folder, cause = source.name, source.folder._replace(rules=IgnoreRules()), ""
        for depth, name in enumerate(names := member.filename.split("/"), 1):
            folder = enter(path, folder)
            if cause := _reason_to_pass(path, name, folder, is_folder=depth < len(names)):
                break
            path += f"/{name}"
        path, unpack = f"{source.name}/{member.filename}", partial(_unpack, archive, member)
        yield LeftOut(path, cause) if cause else SourceFile(path, member.file_size, source.modified, unpack, folder)


def _seekable(source: SourceFile) -> IO[bytes]:
    if not isinstance(file := source.open(), zipfile.ZipExtFile):
        return file
    # Seeking inside a packed entry unpacks it again from its start. The copy has no name, so it cannot be left behind.
    copy = tempfile.TemporaryFile(dir=files.make_folder(paths.cache()))  # noqa: SIM115
    with file:
        shutil.copyfileobj(file, copy)
    return copy


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    # `zipfile` inflates the other methods without a bound.
    if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise CvError("It has a password or an unusual compression. Unpack the archive and import the folder.")
    return archive.open(member)


def _folder_listings(top: str, names: Iterable[str]) -> dict[str, set[str]]:
    listings: dict[str, set[str]] = {}
    for name in names:
        if name.count("/") > DEEPEST_FOLDER:
            raise CvError(f"Its folders are nested more than {DEEPEST_FOLDER} deep.")
        folder = top
        for part in name.split("/"):
            listings.setdefault(folder, set()).add(part)
            folder += f"/{part}"
    return listings
