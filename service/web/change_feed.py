"""Telling open windows that something has changed."""

import asyncio
import os
from contextlib import suppress

from watchdog.events import FileSystemEvent
from watchdog.observers import Observer

from service.daemon.folder_watches import Watches, paths_of
from service.daemon.freshness_server import FreshnessServer
from service.operations import grants
from service.operations.catchup import catch_up
from service.system import service_process
from service.web.responses import in_lane
from vault import files, paths, runs, service_link
from vault.errors import CvError
from vault.index import freshness
from vault.projects import registry
from vault.store import exclusions

TICK_SECONDS = 0.4
# Changes that come faster than this reach a window together.
GATHERING_SECONDS = 0.08
LONGEST_WAIT_SECONDS = 25
# A browser that is drawing can keep the service from a core, and a scan of every vault takes longer than this.
SERVICE_PATIENCE_SECONDS = 0.05


class Watcher:
    """It watches the vaults, and while a window is in view it also does the service's work if that is not running."""

    def __init__(self) -> None:
        self._version = 0
        self._state: dict[str, object] = {}
        self._changed = asyncio.Event()
        self._windows = 0
        self._closing = False
        self._observer = Observer()
        self._watches = Watches(self._observer, self._on_file_event, recursive=True)
        # An observer holds one watch on a folder, so either's renewal of it would end the other's.
        self._second_observer = Observer()
        self._freshness = FreshnessServer(self._second_observer, lambda _: None)

    async def run(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._observer.start()
        self._second_observer.start()
        service_link.own_tokens = self._vault_tokens
        while True:
            if (self._windows or not self._state) and (state := await in_lane(self._survey)) != self._state:
                self._state = state
                self._announce()
            await asyncio.sleep(TICK_SECONDS)

    async def after(self, version: int) -> dict[str, object]:
        """The state, as soon as it is newer than `version`, or after a while in any case."""
        self._windows += 1
        try:
            if (version == self._version or not self._state) and not self._closing:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._changed.wait(), LONGEST_WAIT_SECONDS)
                await asyncio.sleep(GATHERING_SECONDS)
        finally:
            self._windows -= 1
        return self._state | {"version": self._version}

    def close(self) -> None:
        self._closing = True
        service_link.own_tokens = None
        self._observer.stop()
        self._second_observer.stop()
        self._announce()

    def _survey(self) -> dict[str, object]:
        try:
            self._watches.cover([files.make_folder(paths.vaults())])
            service = bool(service_process.running_pid())
            return {
                "notices": [] if service else catch_up(),
                "service": service,
                "paused": bool(exclusions.paused_since()),
                "running": [run.agent for run in runs.running() if run.agent],
                "requests": sum(grant.state == grants.PENDING for grant in grants.listed()),
                "forgotten": freshness.forgotten_version(),
                "stamps": self._stamps(),
            }
        except (CvError, OSError) as error:
            return {"notices": [str(error)]}

    def _vault_tokens(self) -> str:
        """Spares each request its scan of the vaults. The index keeps one token a vault, so a service goes first."""
        if service_process.running_pid():
            return service_link.service_tokens(SERVICE_PATIENCE_SECONDS)
        try:
            self._freshness.watch()
            return self._freshness.tokens()
        except (CvError, OSError):  # on a full or read-only disk, requests scan
            return ""

    def _stamps(self) -> list[str]:
        """Of what lies outside the vaults, and of the vaults too where the system has no watch to spare."""
        known = [paths.CONFIG(), paths.GRANTS(), paths.BACKUP_STATE(), paths.APP_CLIENTS()]
        stamps = [str(os.stat(path).st_ctime_ns) for path in known if os.path.exists(path)]
        if not self._observer.emitters:
            stamps += [freshness.fingerprint(freshness.scan(project.id)) for project in registry.all_projects()]
        return stamps

    def _on_file_event(self, event: FileSystemEvent) -> None:
        # The service marks each look-up with a temporary file, so those must not cause another.
        if any(not path.endswith(files.TEMPORARY_SUFFIX) for path in paths_of(event)):
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._announce)

    def _announce(self) -> None:
        self._version += 1
        self._changed.set()
        self._changed = asyncio.Event()
