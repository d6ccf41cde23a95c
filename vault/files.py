"""Private, crash-safe file operations."""

import errno
import fcntl
import json
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import IO, Any

from vault import paths, platform
from vault.errors import BusyError, DamagedFileError

TEMPORARY_SUFFIX = ".cv-tmp"
LOCK_PATIENCE_SECONDS = 60
REMOVAL_ATTEMPTS = 100  # A network file system keeps a deleted file for as long as it is open.


def make_folder(path: str) -> str:
    """Create the folder and its missing parents for the user alone (`os.makedirs` restricts only the last)."""
    if not os.path.isdir(path):
        make_folder(os.path.dirname(os.path.abspath(path)))
        os.makedirs(path, mode=0o700, exist_ok=True)
    return path


def is_private_folder(path: str) -> bool:
    """Whether it is a real folder that only this user can enter. Anyone can take a name in /tmp."""
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return status.st_uid == os.getuid() and stat.S_ISDIR(status.st_mode) and not status.st_mode & 0o077


def private(path: str, flags: int) -> int:
    """An `opener` for `open`."""
    return os.open(path, flags, 0o600)


def write_atomically(path: str, content: str | bytes, *, durable: bool = True) -> None:
    """Replace the file, so that a reader or a crash sees all of the old content or all of the new."""
    encoded = content.encode() if isinstance(content, str) else content
    write_streamed(path, lambda file: file.write(encoded), durable=durable)


def write_streamed(path: str, write: Callable[[IO[bytes]], object], *, durable: bool = True) -> None:
    """As `write_atomically`, for content that is made piece by piece."""
    folder = make_folder(os.path.dirname(os.path.abspath(path)))
    temporary = os.path.join(folder, f".{os.urandom(6).hex()}{TEMPORARY_SUFFIX}")
    try:
        with open(temporary, "xb", opener=private) as file:
            with suppress(OSError):  # some file systems have no locks
                try_lock(file.fileno())  # for `is_abandoned`
            write(file)
            file.flush()
            if durable:  # else a power cut could keep the rename and lose the content
                platform.sync(file.fileno())
            os.replace(temporary, path)
        if durable:  # else a power cut could undo the rename
            with suppress(PermissionError):  # a folder may be writable and not readable
                sync_folder(folder)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        remove(temporary)


def sync_folder(path: str, *, to_the_medium: bool = False) -> None:
    """Make the folder's list of names reach the disk, as `platform.sync` does for a file's content."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        platform.sync(descriptor, to_the_medium=to_the_medium)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOTTY):  # network file systems have no such call
            raise
    finally:
        os.close(descriptor)


def is_abandoned(path: str) -> bool:
    """Whether it is what a killed write left under a temporary name, and not a write that is still at work."""
    try:  # an empty one is about to be locked, or is a marker of the service's
        return path.endswith(TEMPORARY_SUFFIX) and os.path.getsize(path) > 0 and not is_locked(path)
    except FileNotFoundError:
        return False


def remove(path: str) -> None:
    if os.path.lexists(path):
        with suppress(FileNotFoundError):
            os.unlink(path)


def remove_tree(path: str) -> None:
    """Remove a file, a link or a whole folder, even one in which another process is still making or removing files."""
    from shutil import rmtree

    attempts = count(1)
    while os.path.isdir(path) and not os.path.islink(path):
        try:
            rmtree(path)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.ENOENT) or next(attempts) == REMOVAL_ATTEMPTS:
                raise
    remove(path)


def names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def numbered(name: str, extension: str = "") -> Iterator[str]:
    """The name, and then `name-2`, `name-3` and so on, from which to choose one that is free."""
    return (f"{name}-{number}{extension}" if number > 1 else name + extension for number in count(1))


def stamp(path: str) -> str:
    """Changes whenever the file does. Notes in the state folder hold stamps, so their form must stay."""
    return stamp_of(os.stat(path))


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"


def read_bytes(path: str, most: int = -1) -> bytes:
    with open(path, "rb") as file:
        return file.read(most)


def read_text(path: str) -> str:
    """The file's text, or nothing if it does not exist."""
    try:
        return read_bytes(path).decode(errors="replace").removeprefix("\ufeff")
    except FileNotFoundError:
        return ""


def read_json(path: str, default: Any) -> Any:
    """The file's value, which must be of `default`'s type. Damage is an error, so that nobody overwrites it."""
    text = read_text(path)
    try:
        value = json.loads(text) if text.strip() else default
    except (ValueError, RecursionError) as error:
        raise DamagedFileError(path, error) from None
    if not isinstance(value, type(default)):
        raise DamagedFileError(path, "it holds another kind of JSON value")
    return value


def read_expendable(path: str) -> dict[str, Any]:
    """A JSON object that cv can do without, so that a damaged one counts as a missing one."""
    try:
        record: dict[str, Any] = read_json(path, {})
    except DamagedFileError:
        return {}
    return record


def write_json(path: str, value: object, *, durable: bool = True) -> None:
    write_atomically(path, json.dumps(value, indent=2) + "\n", durable=durable)


@contextmanager
def editing_json(path: str, default: Any) -> Iterator[Any]:
    """Give the file's value to be changed in place, and then write it. The body must be short and take no lock."""
    with Lock(paths.EDIT_LOCK()):
        yield (value := read_json(path, default))
        write_json(path, value)


def try_lock(descriptor: int, *, shared: bool = False) -> bool:
    """Lock the open file or folder, unless another has. Closing it frees the lock, and so does its holder's death."""
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(path: str) -> bool:
    """Whether a process has the file locked for itself alone. Asking holds a shared lock for an instant."""
    try:
        with open(path, "rb") as file:
            return not try_lock(file.fileno(), shared=True)
    except OSError:
        return False


def wait_until(condition: Callable[[], object], seconds: float = 60, *, pause: float = 0.02) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(pause)
    return True


class Lock:
    """Locks a folder between processes and threads. `paths` gives the order in which locks are taken."""

    def __init__(self, folder: str, *, shared: bool = False, patience: float | None = None) -> None:
        self._folder, self._shared = folder, shared
        self._patience = LOCK_PATIENCE_SECONDS if patience is None else patience

    def __enter__(self) -> None:
        self._descriptor = os.open(make_folder(self._folder), os.O_RDONLY)
        if not wait_until(lambda: try_lock(self._descriptor, shared=self._shared), self._patience, pause=0.002):
            os.close(self._descriptor)
            raise BusyError(f"Another cv process keeps {self._folder} locked. Let it finish or end it, then try again.")

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)
