"""The event ids of long session files, kept so that an append need not read the file. Only a cache.

On disk it is a list of ids, each batch followed by a line that names the version of the file that they complete.
"""

import os
from contextlib import suppress

from vault import files, ids, paths

_LONG_FILE_BYTES = 500_000
_HELD_IN_MEMORY = 8
_held: dict[str, set[str]] = {}


def recall(path: str, status: os.stat_result) -> set[str] | None:
    """None unless the file is exactly as it was. The set is shared, and not the caller's to change."""
    if status.st_size < _LONG_FILE_BYTES:
        return None
    version = _version(status)
    if version not in _held:
        lines = files.read_text(_file(path)).split("\n")
        known = {line for line in lines if line and line[0] != "@"}
        if lines[-2:] != [f"@{version} {len(known)}", ""]:
            return None
        _hold(version, known)
    return _held[version]


def keep(path: str, status: os.stat_result, known: set[str]) -> None:
    if status.st_size >= _LONG_FILE_BYTES:
        _hold(_version(status), known)
        with suppress(OSError):
            files.write_atomically(_file(path), _lines(known, status, len(known)), durable=False)


def extend(path: str, before: os.stat_result, after: os.stat_result, known: set[str], added: set[str]) -> None:
    """After an append, under its lock. Takes over `known`."""
    held = _held.pop(_version(before), None)
    known |= added
    if held is None or not os.path.exists(_file(path)):
        keep(path, after, known)
        return
    _hold(_version(after), known)
    # If this fails, the count on the last line disproves the list.
    with suppress(OSError), open(_file(path), "ab", opener=files.private) as file:
        file.write(_lines(added, after, len(known)))


def _hold(version: str, known: set[str]) -> None:
    if len(_held) >= _HELD_IN_MEMORY:
        _held.clear()
    _held[version] = known


def _lines(listed: set[str], status: os.stat_result, total: int) -> bytes:
    return "\n".join([*listed, f"@{_version(status)} {total}\n"]).encode()


def _version(status: os.stat_result) -> str:
    return f"{status.st_dev} {status.st_ino} {status.st_size} {status.st_ctime_ns}"


def _file(path: str) -> str:
    return paths.EVENT_IDS(ids.stable_id(path))
