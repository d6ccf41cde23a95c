"""The one running server."""

import os
import subprocess
import time
from dataclasses import dataclass
from urllib.parse import urlencode

from service.system.lone_process import LoneProcess
from vault import files, paths
from vault.errors import CvError

PROCESS = LoneProcess("The app's server", paths.APP_LOCK)
HOST = "127.0.0.1"
USUAL_PORT = 27183


@dataclass(frozen=True)
class Server:
    """The token dies with the server, so whoever takes its port afterwards learns nothing from an open page."""

    port: int
    token: str

    @property
    def origin(self) -> str:
        return f"http://{HOST}:{self.port}"

    def address_of(self, project: str, folder: str, ticket: str = "") -> str:
        """It signs a browser in, by the ticket or else the token. Browsers send no fragment to any server."""
        credential = {"ticket": ticket} if ticket else {"token": self.token}
        values = {"project": project, "folder": os.fsencode(folder), **credential}
        return f"{self.origin}/#/?{urlencode({name: value for name, value in values.items() if value})}"


def running() -> Server | None:
    """Waits for one that is starting or leaving."""
    if not files.wait_until(lambda: PROCESS.announced() != []):
        raise CvError("The app's server neither starts nor ends. End its `cv ui` process, then try again.")
    return Server(int(words[1]), words[2]) if (words := PROCESS.announced()) else None


def start_detached(options: list[str]) -> Server:
    """A server that outlives the terminal. Its standard output is dropped, as it holds the token."""
    files.make_folder(paths.LOGS())
    log = paths.LOGS("ui.log")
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
    return bool(running()) and PROCESS.terminate()
