"""The one running server, known by a lock that the kernel frees when its holder dies."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from urllib.parse import urlencode

from vault import files, paths
from vault.errors import BusyError, CvError

HOST = "127.0.0.1"
USUAL_PORT = 27183
PATIENCE_SECONDS = 30


@dataclass(frozen=True)
class Server:
    """The token dies with the server, so whoever takes its port afterwards learns nothing from an open page."""

    pid: int
    port: int
    token: str

    @property
    def origin(self) -> str:
        return f"http://{HOST}:{self.port}"

    def address_of(self, project: str, ticket: str = "") -> str:
        """It signs a browser in, by the ticket or else the token. Browsers send no fragment to any server."""
        values = {"project": project} | ({"ticket": ticket} if ticket else {"token": self.token})
        return f"{self.origin}/#/?{urlencode({name: value for name, value in values.items() if value})}"


def running() -> Server | None:
    """Waits for one that is starting or leaving."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while _is_claimed():
        if (record := files.read_json(_record(), {})) and _is_alive(record["pid"]):
            return Server(**record)
        if time.monotonic() > deadline:
            raise CvError("The app's server neither starts nor ends. End its `cv ui` process, then try again.")
        time.sleep(0.02)
    return None


@contextmanager
def claimed() -> Iterator[bool]:
    """Become the server, unless another is."""
    with ExitStack() as held:
        try:
            held.enter_context(files.Lock(_lock(), patience=0.2))  # `running` holds it for an instant
        except BusyError:
            yield False
            return
        withdraw()
        held.callback(withdraw)
        yield True


def announce(server: Server) -> None:
    files.write_json(_record(), asdict(server), durable=False)


def withdraw() -> None:
    files.remove(_record())


def start_detached(options: list[str]) -> Server:
    """A server that outlives the terminal. Its standard output is dropped, as it holds the token."""
    files.make_folder(paths.state("logs"))
    log = paths.state("logs", "ui.log")
    with open(log, "ab", opener=files.private) as errors:
        errors.truncate(0)
        process = subprocess.Popen(
            [paths.cv_script(), "ui", "--no-open", *options],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
    while True:
        ended = process.poll() is not None
        if server := running():
            return server
        if ended:
            raise CvError(files.read_text(log).strip().removeprefix("cv: ") or "The app's server did not start.")
        time.sleep(0.02)


def stop() -> bool:
    """Returns whether one was running."""
    if not (server := running()):
        return False
    os.kill(server.pid, signal.SIGTERM)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while running() == server:
        if time.monotonic() > deadline:
            raise CvError(f"The app's server does not stop. `kill -9 {server.pid}` ends it, and loses nothing.")
        time.sleep(0.02)
    return True


def _is_claimed() -> bool:
    if not os.path.isdir(_lock()):
        return False
    try:
        with files.Lock(_lock(), shared=True, patience=0):
            return False
    except BusyError:
        return True


def _is_alive(pid: int) -> bool:
    """A killed server's record stays until its successor has the lock."""
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def _lock() -> str:
    return paths.state("locks", "ui")


def _record() -> str:
    return paths.state("ui", "server.json")
