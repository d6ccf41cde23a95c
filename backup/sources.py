"""Finding what is to be backed up, and reading it while agents write."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from vault import files, paths
from vault.projects.registry import vault_of
from vault.store.session_file import committed

CONFIG = "config.toml"
VAULTS = "vaults"
PIECE_BYTES = 1024 * 1024


class Scan(NamedTuple):
    stamps: dict[str, str]  # by name in the snapshot: `config.toml` or `vaults/…`
    empty_folders: list[str]
    unreadable: list[OSError]


def in_vault(name: str) -> str:
    """The rest of a name that starts with `vaults/ID/`."""
    return name.split("/", 2)[2]


def is_session(name: str) -> bool:
    return paths.is_session_file(name.split("/", 2)[-1])


def identity(name: str) -> str:
    """A session is the same in whichever vault it has been moved to."""
    return in_vault(name) if is_session(name) else name


def stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_ctime_ns}"


def scan() -> Scan:
    found = Scan({}, [], [])
    # Shared with capture, and excludes only `move` and `forget`, which would hide a file from the walk.
    with files.Lock(paths.vaults(), shared=True):
        _walk(paths.vaults(), VAULTS, found, frozenset())
    if os.path.isfile(paths.CONFIG()):
        found.stamps[CONFIG] = stamp(os.stat(paths.CONFIG()))
    return found


def _walk(path: str, name: str, found: Scan, above: frozenset[tuple[int, int]]) -> None:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError as error:
        found.unreadable.append(error)
        return
    try:
        status = os.fstat(descriptor)
        if (identity := (status.st_dev, status.st_ino)) in above:  # links are followed, but not round a loop
            return
        # By descriptor, each stat is spared the walk down the path.
        entries = [entry for entry in os.scandir(descriptor) if not _is_from_finder(entry.name)]
        if not entries and name != VAULTS:
            found.empty_folders.append(name)
        for entry in entries:
            try:
                if entry.is_file():
                    if not entry.name.endswith(files.TEMPORARY_SUFFIX):
                        found.stamps[f"{name}/{entry.name}"] = stamp(entry.stat())
                elif entry.is_dir() and not _is_left_out(name, entry.name):
                    _walk(f"{path}/{entry.name}", f"{name}/{entry.name}", found, above | {identity})
            except FileNotFoundError:
                continue
            except OSError as error:
                found.unreadable.append(OSError(error.errno, error.strerror, f"{path}/{entry.name}"))
    finally:
        os.close(descriptor)


def _is_from_finder(name: str) -> bool:
    """A Mac writes these when a folder is merely looked at or copied."""
    return name == ".DS_Store" or name.startswith("._")


def _is_left_out(parent: str, folder: str) -> bool:
    """Git's own files and ContextVault's index."""
    return folder == ".git" or (folder == "index" and parent.count("/") == 1)


def read(name: str, path: str) -> tuple[os.stat_result, Iterator[bytes]]:
    """The file as it was at one moment, without an unfinished append. Only the last piece is short."""
    with open(path, "rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        if status.st_size <= PIECE_BYTES:
            content = file.read(status.st_size + 1)
            if len(content) == status.st_size and stamp(os.fstat(file.fileno())) == stamp(status):
                return status, iter([committed(content) if b"\0" in content and is_session(name) else content])
    pieces = _read_slowly(name, path)
    next(pieces)
    return status, pieces


def _read_slowly(name: str, path: str) -> Iterator[bytes]:
    """Yields nothing of the file first, once it is open. Capture waits only while the length is taken."""
    with open(path, "rb") as file:
        if is_session(name):
            with files.Lock(vault_of(path), shared=True):
                length = _committed_length(file.fileno())
                first = file.read(min(length, PIECE_BYTES))  # holds the hints, the only bytes that change later
        else:
            length = os.fstat(file.fileno()).st_size
            first = file.read(min(length, PIECE_BYTES))
        yield b""
        yield first
        for start in range(PIECE_BYTES, length, PIECE_BYTES):
            yield file.read(min(PIECE_BYTES, length - start))


def _committed_length(descriptor: int) -> int:
    size = os.fstat(descriptor).st_size
    for start in range(0, size, PIECE_BYTES):
        window = os.pread(descriptor, PIECE_BYTES + 8, start)  # a little more, for a mark that straddles two pieces
        if (length := len(committed(window))) < len(window) and length <= PIECE_BYTES:
            return start + length
    return size
