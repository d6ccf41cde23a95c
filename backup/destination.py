"""The folder or rclone remote that holds backups. Names are relative to it, with `/` between their parts."""

from __future__ import annotations

import errno
import json
import os
import re
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from hashlib import sha256
from typing import IO

from backup.scratch import scratch_folder
from vault import files, paths, platform
from vault.errors import CvError, UsageError

_REMOTE = re.compile(r"[\w.+@][\w.+@ -]*(,[^:]*)?:|:\w")
_NOT_FOUND = (3, 4)  # rclone's exit statuses for a folder and for a file
_FLAGS = (
    *("--ask-password=false", "--stats=0", "--progress=false", "--contimeout=20s"),
    *("--drive-use-trash=false", "--b2-hard-delete"),  # or what is deleted would stay, in the trash or hidden
    "--buffer-size=0",  # packs are too small for reading ahead to be worth its memory
)
# Variables that would make rclone skip files, keep what it replaces, do nothing or ask.
_HARMFUL_VARIABLE = re.compile(
    r"RCLONE_((METADATA_)?(EXCLUDE|INCLUDE|FILTER)\w*|FILES_FROM\w*|HASH_FILTER|M(IN|AX)_(AGE|SIZE|DEPTH)"
    r"|IGNORE_EXISTING|UPDATE|IMMUTABLE|BACKUP_DIR|SUFFIX|(COMPARE|COPY)_DEST|DRY_RUN|INTERACTIVE)"
)


class Destination(ABC):
    def __init__(self, address: str) -> None:
        self.address = address

    @abstractmethod
    def create(self) -> None: ...

    @abstractmethod
    def sizes(self, folder: str) -> dict[str, int]:
        """Every file below the folder, which may be missing."""

    @abstractmethod
    def read(self, name: str) -> bytes | None:
        """None if the file is missing."""

    @abstractmethod
    def write(self, name: str, content: bytes) -> None:
        """A crash leaves all of the file under its name, or none of it."""

    @abstractmethod
    def delete(self, names: Iterable[str]) -> None: ...

    def nearby(self, names: Iterable[str]) -> AbstractContextManager[Destination]:
        """A place from which these files are quick to read."""
        return nullcontext(self)

    def outbox(self) -> AbstractContextManager[Destination]:
        """A place to which files are quick to write. They arrive here by `collect`."""
        return nullcontext(self)

    def collect(self, outbox: Destination, names: list[str]) -> None:  # noqa: B027 (a folder is its own outbox)
        """Returns once these files are here, and have been read back. A crash may leave part of one."""


class Folder(Destination):
    def create(self) -> None:
        if self.missing_parent():
            raise self._not_there()
        if not os.path.isdir(self.address):
            os.mkdir(self.address, 0o700)

    def missing_parent(self) -> str:
        """The folder to make before `create`, if any. It raises where a disk seems to be missing instead."""
        if os.path.isfile(self.address):
            raise CvError(f"{self.address} is a file. Name a folder for the backups.")
        present = self.address
        while not os.path.isdir(present):
            present = os.path.dirname(present) or os.curdir
        if _awaits_mount(self.address) or (present != self.address and _MOUNT_FOLDERS.fullmatch(present)):
            raise self._not_there()
        parent = os.path.dirname(self.address)
        return "" if present in (self.address, parent) else parent

    def _not_there(self) -> CvError:
        return CvError(f"{self.address} is not there. Mount its disk, or create the folder, then try again.")

    def sizes(self, folder: str) -> dict[str, int]:
        found: dict[str, int] = {}
        for entry in files.names_in(f"{self.address}/{folder}"):
            name = f"{folder}/{entry}"
            path = f"{self.address}/{name}"
            with suppress(FileNotFoundError):  # another machine is pruning
                found |= self.sizes(name) if os.path.isdir(path) else {name: os.path.getsize(path)}
        return found

    def read(self, name: str) -> bytes | None:
        try:
            with open(f"{self.address}/{name}", "rb") as file:
                platform.bypass_cache(file.fileno())  # or a check would prove only the kernel's memory of the write
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write(self, name: str, content: bytes) -> None:
        path = self.address
        # One level at a time, so that a disk pulled out meanwhile is an error and not a new local folder.
        for part in name.split("/")[:-1]:
            if not os.path.isdir(path := f"{path}/{part}"):
                with suppress(FileExistsError):
                    os.mkdir(path, 0o700)
                    files.sync_folder(os.path.dirname(path), to_the_medium=True)
        os.stat(path)
        try:
            files.write_streamed(f"{self.address}/{name}", partial(_write_through, content), durable=False)
        except OSError as error:
            if error.errno == errno.EROFS:  # the usual advice, to move CV_HOME, is not for this disk
                raise CvError(f"{self.address} is read-only. Mount its disk for writing.") from None
            raise
        files.sync_folder(path, to_the_medium=True)  # which keeps the order of writes across a power cut

    def delete(self, names: Iterable[str]) -> None:
        doomed = [f"{self.address}/{name}" for name in names]
        for path in doomed:
            files.remove(path)
        for folder in set(map(os.path.dirname, doomed)):
            files.sync_folder(folder, to_the_medium=True)


class Remote(Destination):
    """Any remote that the user's own `rclone` can reach."""

    _has_answered = False

    def create(self) -> None:
        self._run("mkdir", self.address)

    def sizes(self, folder: str) -> dict[str, int]:
        flags = ("--recursive", "--files-only", "--no-modtime", "--no-mimetype")
        listing = self._run("lsjson", self._path(folder), *flags, may_be_missing=True)
        return {f"{folder}/{item['Path']}": item["Size"] for item in json.loads(listing or "[]")}

    def read(self, name: str) -> bytes | None:
        # On a bucket, a missing file is an empty folder, which `cat` prints without an error.
        return self._run("cat", self._path(name), may_be_missing=True) or None

    def write(self, name: str, content: bytes) -> None:
        temporary = self._path(name + files.TEMPORARY_SUFFIX)
        self._run("rcat", temporary, f"--size={len(content)}", feed=content)
        # Without the flag, a file of the same size and second is taken for the same, and the new one is dropped.
        self._run("moveto", temporary, self._path(name), "--ignore-times")

    def delete(self, names: Iterable[str]) -> None:
        if listed := _lines(names):
            self._run("delete", self.address, "--files-from-raw=-", feed=listed)

    @contextmanager
    def nearby(self, names: Iterable[str]) -> Iterator[Destination]:
        """One download for all: a process and a login for each small file would take far longer."""
        with scratch_folder() as folder:
            if listed := _lines(names):
                # Our own hashes tell which file is damaged. rclone's would only fail the download.
                self._run("copy", self.address, folder, "--files-from-raw=-", "--ignore-checksum", feed=listed)
            yield Folder(folder)

    @contextmanager
    def outbox(self) -> Iterator[Destination]:
        with scratch_folder(paths.BACKUP_STATE()) as folder:  # not in the cache, which a forget empties
            yield Folder(folder)

    def collect(self, outbox: Destination, names: list[str]) -> None:
        if not names:
            return
        sent = _digests(outbox, names)
        self._run("move", outbox.address, self.address, "--files-from-raw=-", "--no-traverse", feed=_lines(names))
        with self.nearby(names) as copies:
            if _digests(copies, names) != sent:
                raise CvError(f"{self.address} did not give back what was written to it. Check the remote.")

    def _path(self, name: str) -> str:
        return self.address + name if self.address.endswith((":", "/")) else f"{self.address}/{name}"

    def _run(self, *arguments: str, feed: bytes = b"", may_be_missing: bool = False) -> bytes:
        environment = {name: value for name, value in os.environ.items() if not _HARMFUL_VARIABLE.fullmatch(name)}
        # A remote that is down should fail soon. One that is up gets all of rclone's patience with a rate limit.
        command = ["rclone", *_FLAGS, *(() if self._has_answered else ["--low-level-retries=3"]), *arguments]
        try:
            result = subprocess.run(command, input=feed, capture_output=True, env=environment)
        except FileNotFoundError:
            raise CvError(
                f"{self.address} is an rclone remote, and rclone is not on the PATH. "
                f"Install it, or write a folder of that name as ./{self.address}"
            ) from None
        if result.returncode == 0:
            self._has_answered = True
            return result.stdout
        if may_be_missing and result.returncode in _NOT_FOUND:
            return b""
        last = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        cause = re.sub(r"^[\d/]+ [\d:]+ ", "", last)
        raise CvError(f"rclone failed at {self.address} ({cause}). Check the connection and `rclone config`.")


def parse(address: str) -> Destination:
    """`remote:path` is rclone's, as in rclone itself; anything else is a folder."""
    if not (address := address.strip()):
        raise UsageError("Name a folder, or an rclone remote such as drive:backups.")
    if re.match(r"(s3|gs|b2|sftp|ssh|ftp|https?|smb|file)://", address):
        raise UsageError(
            f"{address} is a URL. Give a folder, or set up a remote with `rclone config` and give NAME:PATH."
        )
    if _REMOTE.match(address):
        return Remote(address)
    if re.fullmatch(r"[\w+@][\w.+@ -]*", address) and not os.path.exists(address):
        raise UsageError(f"Write {address}: for the rclone remote of that name, or ./{address} for a new folder here.")
    return Folder(os.path.abspath(os.path.expanduser(address)))


_MOUNT_FOLDERS = re.compile(r"/Volumes|/mnt|(/run)?/media" + rf"(/{re.escape(os.environ.get('USER', ''))})?")


def _awaits_mount(path: str) -> bool:
    """Whether the path lies on a disk of /etc/fstab that is not mounted."""
    lines = (line.split() for line in files.read_text("/etc/fstab").splitlines() if not line.lstrip().startswith("#"))
    points = (fields[1].replace("\\040", " ").rstrip("/") for fields in lines if len(fields) > 1)
    return any(
        point and f"{path}/".startswith(f"{point}/") and not os.path.ismount(os.path.realpath(point))
        for point in points
    )


def _write_through(content: bytes, file: IO[bytes]) -> None:
    platform.bypass_cache(file.fileno())
    file.write(content)
    file.flush()
    platform.sync(file.fileno())


def _digests(place: Destination, names: list[str]) -> list[bytes]:
    return [sha256(place.read(name) or b"").digest() for name in names]


def _lines(names: Iterable[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()
