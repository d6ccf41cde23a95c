"""Watches on folders that may vanish and come back."""

import logging
import os
from collections.abc import Callable, Iterable
from contextlib import suppress

from watchdog import events
from watchdog.events import FileSystemEvent, FileSystemEventHandler
from watchdog.observers.api import BaseObserver, ObservedWatch

from vault.errors import explain

log = logging.getLogger(__name__)
# Without a filter, each file that is merely read would wake the service.
_CHANGES: list[type[FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileAttribEvent),
    *(events.FileMovedEvent, events.FileDeletedEvent),
    *(events.DirCreatedEvent, events.DirAttribEvent, events.DirMovedEvent, events.DirDeletedEvent),
    events.EventsLostEvent,
]


def paths_of(event: FileSystemEvent) -> list[str]:
    return [os.fsdecode(path) for path in (event.src_path, event.dest_path) if path]


class Watches(FileSystemEventHandler):
    """Calls `changed`, in the observer's thread, for each change in a set of folders."""

    def __init__(
        self, observer: BaseObserver, changed: Callable[[FileSystemEvent], object], *, recursive: bool = False
    ) -> None:
        self._observer = observer
        self._changed = changed
        self._recursive = recursive
        self._watches: dict[tuple[str, int], ObservedWatch] = {}
        self._deleted: set[str] = set()
        self._failure = ""

    def dispatch(self, event: FileSystemEvent) -> None:
        if isinstance(event, events.DirDeletedEvent):  # its successor may get the same inode
            self._deleted.update(folder for folder, _ in list(self._watches) if folder in paths_of(event))
        self._changed(event)

    def cover(self, folders: Iterable[str]) -> bool:
        """Watch those of the folders that exist, and no others. Returns whether a watch is new."""
        wanted = set()
        for folder in folders:
            with suppress(OSError):
                wanted.add((folder, os.stat(folder).st_ino))
        for key in [key for key in self._watches if key not in wanted or key[0] in self._deleted]:
            self._deleted.discard(key[0])
            with suppress(KeyError):
                self._observer.unschedule(self._watches.pop(key))
        before = len(self._watches)
        for folder, inode in wanted - self._watches.keys():
            try:
                watch = self._observer.schedule(self, folder, recursive=self._recursive, event_filter=_CHANGES)
                self._watches[folder, inode] = watch
            except OSError as error:
                if self._failure != explain(error):
                    log.warning("Cannot watch %s, so changes there are noticed late: %s", folder, explain(error))
                self._failure = explain(error)
        return len(self._watches) > before
