"""Telling look-ups which vaults have not changed, so that they can skip their scan.

File events arrive late, but in order. So before each answer the service creates a cookie file among the vaults,
and waits for its event: by then it has seen every change that was made before the question.
"""

import itertools
import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil
from watchdog.events import EventsLostEvent, FileSystemEvent
from watchdog.observers.api import BaseObserver

from service.daemon.folder_watches import Watches, paths_of
from vault import files, paths, platform, service_link
from vault.errors import explain
from vault.projects.registry import PROJECT_FILE, all_projects
from vault.store.folders import session_folders

log = logging.getLogger(__name__)
# Elsewhere, as on a network share, a file can change with no event.
LOCAL_FILE_SYSTEMS = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay")
_PATIENCE_SECONDS = 0.05
# A change that raised no file event, as through a hard link, is found after this long.
_SCAN_SECONDS = 3600
_FOLDERS = {"", *paths.SESSION_FOLDERS, *map(os.path.dirname, paths.SESSION_FOLDERS)}
_INSIDE_SESSION_FOLDERS = tuple(f"{folder}/" for folder in paths.SESSION_FOLDERS)


class FreshnessServer:
    """`changed` is called, in any thread, with each project whose files may have changed."""

    def __init__(self, observer: BaseObserver, changed: Callable[[str], object]) -> None:
        self._changed = changed
        self._watches = Watches(observer, self._note, recursive=True)
        self._root = ""
        self._scanned_at = time.monotonic()
        self._run = os.urandom(6).hex()  # no token is ever given twice, even by another service
        self._counter = itertools.count()
        self._versions: dict[str, int] = {}
        self._linked: set[str] = set()  # projects with a symbolic link, behind which nothing is watched
        self._reliable = False
        self._cookie = ("", threading.Event())
        logging.getLogger("watchdog").addHandler(_OnWarning(self._distrust))

    def watch(self) -> bool:
        """Start watching, or go on. Returns whether it was time to scan every vault again and give it new watches."""
        root = os.path.realpath(files.make_folder(paths.vaults()))
        is_due = time.monotonic() - self._scanned_at > _SCAN_SECONDS
        if is_due or root != self._root:
            self._reliable, self._scanned_at = False, time.monotonic()
            self._watches.cover([])
        self._root = root
        if self._watches.cover([root]):
            self._reliable = False
            self._renew_all()
            self._reliable = _events_are_reliable(root)
        return is_due

    def serve(self) -> None:
        listener = socket.socket(socket.AF_UNIX)
        folder = os.open(paths.state(), os.O_RDONLY)
        try:
            files.remove(paths.SERVICE_SOCKET())
            listener.bind(service_link.address(folder))
            listener.listen()
        except OSError as error:
            log.warning("Look-ups cannot reach the service, so they scan for themselves: %s", explain(error))
            return
        finally:
            os.close(folder)
        threading.Thread(target=self._answer_all, args=[listener], daemon=True).start()

    def _answer_all(self, listener: socket.socket) -> None:
        while True:
            with suppress(OSError), listener.accept()[0] as connection:  # the look-up may have stopped waiting
                connection.settimeout(_PATIENCE_SECONDS)
                tokens = self.tokens() if connection.recv(1) == service_link.TOKENS else ""
                connection.sendall(os.fsencode(tokens) + service_link.END)

    def tokens(self) -> str:
        """Gives a line for each project that it can vouch for. One thread at a time may ask."""
        if not (self._reliable and self._flushed() and self._reliable):
            return ""
        return "".join(
            f"{self._run}-{version} {project}\n"
            for project, version in self._versions.copy().items()
            if project not in self._linked and project.isprintable()
        )

    def _flushed(self) -> bool:
        name, seen = self._cookie = f".{self._run}-{next(self._counter)}{files.TEMPORARY_SUFFIX}", threading.Event()
        # By the path that look-ups use: if another folder has taken that place, no event comes.
        os.close(files.private(paths.vaults(name), os.O_CREAT | os.O_WRONLY))
        flushed = seen.wait(_PATIENCE_SECONDS)
        os.unlink(paths.vaults(name))  # only now: watchdog holds back events that come in a burst
        return flushed

    def _note(self, event: FileSystemEvent) -> None:
        if isinstance(event, EventsLostEvent):
            return self._renew_all()
        cookie, seen = self._cookie
        for path in paths_of(event):
            project, _, inside = path[len(self._root) + 1 :].partition(os.sep)
            if project == cookie:
                seen.set()
            elif project and not project.startswith(".") and _bears_on_sessions(inside):
                if event.is_directory or event.event_type in ("created", "moved"):
                    self._look_for_links(project, path, inside)
                self._renew(project)
        return None

    def _renew(self, project: str) -> None:
        self._versions[project] = next(self._counter)
        self._changed(project)

    def _renew_all(self) -> None:
        projects = {project.id for project in all_projects()}
        self._linked &= {project for project in self._linked.copy() if _has_links(project)}
        self._linked.update(filter(_has_links, projects))
        for project in projects | self._versions.keys():
            self._renew(project)

    def _look_for_links(self, project: str, path: str, inside: str) -> None:
        if _has_links(project) if inside in _FOLDERS or os.path.isdir(path) else os.path.islink(path):
            self._linked.add(project)

    def _distrust(self) -> None:
        self._reliable = False


class _OnWarning(logging.Handler):
    """watchdog only logs that it could not watch a new folder."""

    def __init__(self, action: Callable[[], None]) -> None:
        super().__init__(logging.WARNING)
        self._action = action

    def emit(self, record: logging.LogRecord) -> None:
        if "overflow" not in str(record.msg):  # that it mends, and reports as an event
            self._action()


def _bears_on_sessions(inside: str) -> bool:
    """Whether a path in a vault is, or holds, a session file or the project's record."""
    if inside.endswith(files.TEMPORARY_SUFFIX):
        return False
    return inside in _FOLDERS or inside == PROJECT_FILE or inside.startswith(_INSIDE_SESSION_FOLDERS)


def _has_links(project: str) -> bool:
    if any(os.path.islink(paths.vaults(project, folder).rstrip(os.sep)) for folder in _FOLDERS):
        return True
    for folder, _ in session_folders(paths.vaults(project)):
        with suppress(OSError), os.scandir(paths.vaults(project, folder)) as entries:
            if any(entry.is_symlink() for entry in entries):
                return True
    return False


def _events_are_reliable(root: str) -> bool:
    if not platform.service_sees_changes_at_once():
        return False
    mounts = {mount.mountpoint.rstrip("/") + "/": mount.fstype for mount in psutil.disk_partitions(all=True)}
    holding = max((mount for mount in mounts if f"{root}/".startswith(mount)), key=len, default="")
    involved = [holding, *(mount for mount in mounts if mount.startswith(f"{root}/"))]
    return all(mounts.get(mount) in LOCAL_FILE_SYSTEMS for mount in involved)
