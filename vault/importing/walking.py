"""The files under the given paths, those in folders and ZIP archives included.

An archive's names are only labels, and nothing is unpacked under them. `zipfile` never yields more than an entry's
stated size, so the stated sizes bound the work even when they lie.
"""

import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import IO, NamedTuple

from vault import files, paths
from vault.errors import CvError, explain

MEBIBYTE = 1024**2
MOST_FILES = 200_000  # under one given path
DEEPEST_ARCHIVE = 2
# Text shrinks about tenfold. Small archives may do better, and cost little whatever they hold.
GREATEST_INFLATION, SMALL_WHEN_INFLATED = 200, 256 * MEBIBYTE
LARGEST_TEXT = 100 * MEBIBYTE
HEAD_BYTES = 64 * 1024
READ_ERRORS = (CvError, OSError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error)
_PASSED_OVER = ("__MACOSX", "__pycache__", "node_modules")


class Skipped(NamedTuple):
    name: str
    reason: str


@dataclass
class Entry:
    """One file. It can be opened only until the walk moves on."""

    name: str  # for messages; inside an archive, `ARCHIVE/NAME`
    size: int
    modified: float
    open: Callable[[], IO[bytes]]
    neighbours: Collection[str] = ()  # the names of the files and folders beside it
    given: bool = False  # named by the user, and not found in a folder or archive

    @property
    def base_name(self) -> str:
        return os.path.basename(self.name)

    @cached_property
    def head(self) -> str:
        """The start of the text, by which its format is told."""
        with self.open() as file:
            return file.read(HEAD_BYTES).decode("utf-8-sig", "replace")

    def read(self) -> bytes:
        """All of it, for formats that are not streamed."""
        if self.size > LARGEST_TEXT:
            raise CvError(f"It is larger than {LARGEST_TEXT // MEBIBYTE} MiB, the limit for its format. Split it.")
        with self.open() as file:
            return file.read(LARGEST_TEXT)


def walk(given: Iterable[str]) -> Iterator[Entry | Skipped]:
    for path in given:
        try:
            found = _files_under(path) if os.path.isdir(path) else [(path, ())]
        except CvError as error:
            yield Skipped(path, str(error))
            continue
        for name, neighbours in found:
            try:
                yield from _expand(_file_entry(name, neighbours, given=name == path), 0)
            except READ_ERRORS as error:
                yield Skipped(name, reason(error))


def reason(error: Exception) -> str:
    if isinstance(error, CvError | OSError):
        return explain(error).removeprefix(f"{getattr(error, 'filename', '')}: ")
    return f"It is damaged ({explain(error)}). Export or download it again."


def _wanted(name: str) -> bool:
    return name not in _PASSED_OVER and (not name.startswith(".") or name in (".", "..", ".contextvault"))


def _files_under(top: str) -> list[tuple[str, Collection[str]]]:
    found: list[tuple[str, Collection[str]]] = []
    # An unreadable folder is listed as a file, so that opening it reports the cause.
    for folder, subfolders, names in os.walk(top, onerror=lambda error: found.append((error.filename, ()))):
        neighbours = {*subfolders, *names}
        subfolders[:] = sorted(filter(_wanted, subfolders))
        # A link could lead from a cloned folder to any of the user's files.
        listed = (os.path.join(folder, name) for name in sorted(filter(_wanted, names)))
        found.extend((path, neighbours) for path in listed if not os.path.islink(path))
        if len(found) > MOST_FILES:
            raise CvError(f"It holds more than {MOST_FILES:,} files. Import its subfolders one at a time.")
    return found


def _file_entry(path: str, neighbours: Collection[str], *, given: bool) -> Entry:
    status = os.stat(path)
    if not os.path.isfile(path) and not os.path.isdir(path):
        raise CvError("It is a pipe or a device. Save its content to a file, and import that.")
    return Entry(path, status.st_size, status.st_mtime, partial(_open, path), neighbours, given)


def _open(path: str) -> IO[bytes]:
    return open(path, "rb")


def _expand(entry: Entry, depth: int, allowance: list[int] | None = None) -> Iterator[Entry | Skipped]:
    """The entry, or what it holds if it is an archive. Nested archives share one `allowance` of bytes."""
    if not entry.head.startswith(("PK\x03\x04", "PK\x05\x06")):
        yield entry
        return
    if depth == DEEPEST_ARCHIVE:
        raise CvError(f"Archives are opened {DEEPEST_ARCHIVE} deep. Unpack the outer one first.")
    allowance = allowance or [max(entry.size * GREATEST_INFLATION, SMALL_WHEN_INFLATED)]
    with _seekable(entry, depth) as file, zipfile.ZipFile(file) as archive:
        if "[Content_Types].xml" in archive.NameToInfo:  # an office document
            yield entry
            return
        members = [member for member in archive.infolist() if not member.filename.endswith("/")]
        allowance[0] -= sum(member.file_size for member in members)
        if len(members) > MOST_FILES or allowance[0] < 0:
            raise CvError(
                f"It holds over {MOST_FILES:,} files or unpacks to over {GREATEST_INFLATION} times its size. "
                "If you trust it, unpack it and import the folder."
            )
        folders = _folder_listings(member.filename for member in members)
        for member in sorted(members, key=lambda member: member.filename):
            if all(map(_wanted, member.filename.split("/"))):
                name, neighbours = f"{entry.name}/{member.filename}", folders[member.filename.rpartition("/")[0]]
                inner = Entry(name, member.file_size, entry.modified, partial(_unpack, archive, member), neighbours)
                try:
                    yield from _expand(inner, depth + 1, allowance)
                except READ_ERRORS as error:
                    yield Skipped(name, reason(error))


def _seekable(entry: Entry, depth: int) -> IO[bytes]:
    if not depth:
        return entry.open()
    # Seeking inside a packed entry unpacks it again from its start. The copy has no name, so it cannot be left behind.
    copy = tempfile.TemporaryFile(dir=files.make_folder(paths.cache()))  # noqa: SIM115
    with entry.open() as packed:
        shutil.copyfileobj(packed, copy)
    return copy


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    # `zipfile` inflates the other methods without a bound.
    if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise CvError("It has a password or an unusual compression. Unpack the archive and import the folder.")
    return archive.open(member)


def _folder_listings(names: Iterable[str]) -> dict[str, set[str]]:
    listings: dict[str, set[str]] = {}
    for name in names:
        folder, _, base = name.rpartition("/")
        listings.setdefault(folder, set()).add(base)
        if folder:
            above, _, base = folder.rpartition("/")
            listings.setdefault(above, set()).add(base)
    return listings
