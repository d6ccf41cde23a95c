"""Private working folders, on the vaults' own disk so that a rename moves files into place."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from vault import files, paths

_PREFIX = ".cv-scratch."


@contextmanager
def scratch_folder(parent: str = "") -> Iterator[str]:
    """Also clears away those that killed processes left."""
    parent = parent or paths.BACKUP_SCRATCH()
    for name in filter(is_scratch, files.names_in(parent)):
        import psutil  # which is slow to load, and seldom needed

        if not psutil.pid_exists(int(_owner(name))):
            shutil.rmtree(os.path.join(parent, name), ignore_errors=True)
    folder = files.make_folder(os.path.join(parent, f"{_PREFIX}{os.getpid()}-{os.urandom(4).hex()}"))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def is_scratch(name: str) -> bool:
    return name.startswith(_PREFIX) and _owner(name).isdecimal()


def _owner(name: str) -> str:
    return name.removeprefix(_PREFIX).partition("-")[0]
