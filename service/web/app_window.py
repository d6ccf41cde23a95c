"""Opening the app in a window of its own, or else in the usual browser, and signing that in.

The token must be neither in the browser's command line nor in a file that it may be denied, so the window gets a
ticket. Others can read that in a process list, so it counts only over a connection that this user made.
"""

import os
import shutil
import subprocess
import sys
from contextlib import suppress

from service.system.tickets import Tickets
from service.web.instance import Server
from vault import files, paths, platform

# These have an app mode: a window with no tabs and no address bar.
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "brave-browser", "microsoft-edge")
_MAC_APPS = ("Google Chrome", "Chromium", "Brave Browser", "Microsoft Edge")
TICKETS = Tickets(paths.APP_TICKETS, life_seconds=120)


def open_window(server: Server, project: str, folder: str) -> bool:
    """Returns False where there is no desktop or no browser."""
    if not (command := _command()):
        return False
    subprocess.Popen(
        [*command[:-1], command[-1] + server.address_of(project, folder, TICKETS.issue("window", {}))],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    return True


def sign_in(ticket: str, peer_port: int, own_port: int) -> bool:
    """Whether the ticket lets this connection have the token. It is used up only if so."""
    is_entitled = TICKETS.is_valid("window", ticket) and is_own_connection(peer_port, own_port)
    return is_entitled and TICKETS.redeem("window", ticket) is not None


def is_own_connection(peer_port: int, own_port: int) -> bool:
    """Whether a process of this user holds the other end of a loopback connection."""
    if platform.LINUX:  # psutil cannot look into a sandboxed browser, but the kernel lists each socket's owner
        loopback = int.from_bytes(b"\x7f\0\0\1", sys.byteorder)
        ends = [f"{loopback:08X}:{port:04X}" for port in (peer_port, own_port)]
        sockets = map(str.split, files.read_text("/proc/net/tcp").splitlines())
        return any(row[1:4] == [*ends, "01"] and row[7] == str(os.getuid()) for row in sockets)
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.uids().real == os.getuid() and any(
                (each.laddr, each.raddr) == (("127.0.0.1", peer_port), ("127.0.0.1", own_port))
                for each in process.net_connections("tcp4")
            ):
                return True
    return False


def _command() -> list[str]:
    """The address is appended to its last word."""
    if platform.is_wsl():  # the usual openers lead to a Windows browser, which no ticket can sign in
        return [program, "--app="] if platform.has_desktop() and (program := _app_program()) else []
    if chosen := shutil.which(os.environ.get("BROWSER", "").partition(os.pathsep)[0]):
        return [chosen, "--app=" if os.path.basename(chosen) in _PROGRAMS else ""]
    if platform.MACOS:
        app = next((name for name in _MAC_APPS if os.path.isdir(f"/Applications/{name}.app")), None)
        return ["open", "-na", app, "--args", "--app="] if app else ["open", ""]
    if not platform.has_desktop():
        return []
    if program := _app_program():
        return [program, "--app="]
    opener = shutil.which("xdg-open") or shutil.which("firefox")
    return [opener, ""] if opener else []


def _app_program() -> str | None:
    return next(filter(None, map(shutil.which, _PROGRAMS)), None)
