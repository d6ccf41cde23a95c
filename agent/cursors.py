"""Which transcripts are wholly in the vault. Only a cache: without it they are read again, and ids prevent doubles."""

from __future__ import annotations

import os

from vault import __version__, files, ids, paths


def file_stamp(path: str) -> str:
    return status_stamp(os.stat(path))


def status_stamp(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"


def remember(transcript: str, stamp: str, session_files: list[str]) -> None:
    """`stamp` is the transcript's from before it was read."""
    try:
        sizes = [f"{os.path.basename(path)} {os.path.getsize(path)}" for path in session_files]
        files.write_atomically(_file(transcript), "\n".join([f"{__version__} {stamp}", *sizes]), durable=False)
    except OSError:
        return


def stored_files(transcript: str, stamp: str, vault_files: dict[str, str]) -> list[str] | None:
    """The transcript's session files, if it is as it was when stored and none of them has shrunk or gone."""
    try:
        first, *lines = files.read_text(_file(transcript)).split("\n")
        sizes = {vault_files[name]: int(size) for name, size in map(str.split, lines)}
        if first == f"{__version__} {stamp}" and all(os.path.getsize(path) >= size for path, size in sizes.items()):
            return list(sizes)
    except (OSError, KeyError, ValueError):
        pass
    return None


def vault_files() -> dict[str, str]:
    """Every session file by its name."""
    folders = [paths.vaults(vault, paths.SESSIONS) for vault in files.names_in(paths.vaults())]
    return {name: f"{folder}/{name}" for folder in folders for name in files.names_in(folder)}


def _file(transcript: str) -> str:
    return paths.cache("transcripts", ids.stable_id(transcript))
