"""The one running service, known by a lock that the kernel frees when its holder dies."""

import fcntl
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress

from vault import files, paths
from vault.errors import CvError

PATIENCE_SECONDS = 60


def lock_file() -> str:
    return paths.state("service.lock")


def log_file() -> str:
    return paths.state("logs", "service.log")


def log_lines() -> list[str]:
    """With those of the last log that was rotated out."""
    return (files.read_text(log_file() + ".1") + files.read_text(log_file())).splitlines()


def claim() -> int:
    """Become the service, for as long as the returned descriptor is open."""
    files.make_folder(paths.state())
    descriptor = files.private(lock_file(), os.O_RDWR | os.O_CREAT)
    if not _wait(lambda: _try_lock(descriptor, fcntl.LOCK_EX), 0.5):  # `running_pid` holds it for an instant
        os.close(descriptor)
        state = f"running, as process {pid}" if (pid := running_pid()) else "starting"
        raise CvError(f"The service is already {state}. `cv service stop` ends it.")
    os.ftruncate(descriptor, 0)
    return descriptor


def announce(descriptor: int) -> None:
    """Say that the service is ready."""
    try:
        os.pwrite(descriptor, f"{os.getpid()}\n".encode(), 0)
    except OSError:  # on a full disk its length tells the pid, since a hole takes no space
        os.ftruncate(descriptor, os.getpid())


def running_pid() -> int | None:
    try:
        with open(lock_file(), "rb") as file:
            content = b"" if _try_lock(file.fileno(), fcntl.LOCK_SH) else file.read().strip()
    except FileNotFoundError:
        return None
    return int(content) if content.isdigit() else content.count(b"\0") or None


def await_start() -> None:
    if not _wait(running_pid, PATIENCE_SECONDS):
        raise CvError("The service did not start. `cv service logs` tells why, or run `cv service run` to watch it.")


def terminate() -> bool:
    """Stop the service however it was started. Returns whether one was running."""
    if not (pid := running_pid()):
        return False
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGTERM)
        os.kill(pid, signal.SIGCONT)  # it may be suspended
    if not _wait(lambda: running_pid() != pid, PATIENCE_SECONDS):
        raise CvError(f"The service does not stop. `kill -9 {pid}` ends it, and loses nothing.")
    return True


def _try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _wait(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
