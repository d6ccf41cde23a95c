"""The register of what `cv run` and `cv switch` are running, or ran without storing all of it.

Each run is a private folder with its record and the files given to its agent. The wrapper and the process that
captures for it each hold a lock there, which shows that they live even from inside an agent's sandbox.
"""

import os
import time
from contextlib import suppress
from functools import partial

from vault import files, ids, paths, platform, uptime
from vault.errors import DamagedFileError

RECORD, INVENTORY, PID = "run.json", "inventory", "pid"
WRAPPER, WATCHER = ROLES = ("wrapper.lock", "watcher.lock")
_START_SLACK_SECONDS = 5  # between a process's start and its noting that


class Run:
    """One wrapped program. Every attribute but `path` and `inventory` is in its record."""

    def __init__(self, agent: str = "", folder: str = "") -> None:
        self.id = ids.random_id()
        self.path = ""  # empty if it is not registered
        self.data_folder = paths.data()
        self.agent = agent  # or the name of any other program
        self.folder = folder
        self.root = ""  # the top of the worktree
        self.project = ""  # its id, once something is stored
        self.started = time.time()
        self.uptime = uptime.mark()  # at its start
        self.ended = False  # and all its transcripts have been looked for
        self.processes: list[list[float]] = []  # [pid, `platform.process_start`] of the agent and its launchers
        self.inventory = b""  # the agent's transcripts before it began; empty once loaded, but then in its folder
        self.stores: list[str] = []  # the agent's, as its environment had them
        self.resumes = False  # whether it was asked to continue an earlier session
        self.native_ids: list[str] = []  # the agent's own ids of the sessions that it was seen to hold
        self.foreign: list[str] = []  # what could pass for this run's, and is known to be another process's
        self.transcripts: list[str] = []
        self.sessions: list[str] = []  # ours, without sub-agents; the most recently active is last
        self.terminal = ""  # see `marks.this_terminal`
        self.briefed = ""  # the session that its brief described
        self.temporary_files: list[str] = []  # outside the run's folder
        self.unstored = ""  # another program's masked output, as a session file, if the vault could not take it
        self.failure = ""  # why capture is behind

    @property
    def pid(self) -> int:
        return int(self.processes[0][0]) if self.processes else 0

    def file(self, *names: str) -> str:
        return os.path.join(self.path, *names)

    def as_json(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name not in ("path", "inventory")}

    def age(self) -> float:
        """In seconds, however the clock was set."""
        return abs(time.time() - self.started) if (age := uptime.since(self.uptime)) is None else age

    def earliest_start(self) -> float:
        """When it began, by the clock as it was then or, if that has been set back, as it is now."""
        return min(self.started, time.time() - self.age())

    def note_process(self, pid: int) -> None:
        """Count it among the run's `processes`, unless it is gone."""
        import psutil

        with suppress(psutil.Error):
            by_pid = {known[0]: known for known in self.processes}
            by_pid[pid] = [pid, platform.process_start(pid)]
            self.processes = list(by_pid.values())

    def note_own_pid(self) -> None:
        """In the process that is about to become the agent, and until then holds the locks: no kill comes between.

        A short link takes no room, so this works on a full disk.
        """
        if self.path:
            with suppress(OSError):
                os.symlink(f"{os.getpid()} {uptime.seconds() if platform.LINUX else time.time():.2f}", self.file(PID))

    def register(self) -> dict[str, int]:
        """Create its folder and record, and return a descriptor for each role's lock. May raise OSError."""
        try:
            return self._register_in(paths.RUNS())
        except OSError:
            return self._register_in_spare()

    def _register_in_spare(self) -> dict[str, int]:
        """With the data folder full or read-only, a record elsewhere lets a later command store the run."""
        register = files.make_folder(paths.SPARE_RUNS())
        if not files.is_private_folder(register) or self.path.startswith(register):
            raise OSError(f"Neither {paths.state()} nor {register} can be written.")
        return self._register_in(register)

    def _register_in(self, register: str) -> dict[str, int]:
        self.path, locks = os.path.join(register, self.id), {}
        try:
            files.make_folder(self.path)
            for role in ROLES:
                locks[role] = files.private(self.file(role), os.O_CREAT | os.O_WRONLY)
                if not files.wait_until(partial(files.try_lock, locks[role]), pause=0.002):
                    raise OSError(f"Another process keeps {self.file(role)} locked.")
            if self.inventory and not self.ended:
                files.write_atomically(self.file(INVENTORY), self.inventory, durable=False)
            self.save()
        except OSError:
            for descriptor in locks.values():
                os.close(descriptor)
            self.unregister()
            raise
        return locks

    def save(self) -> None:
        if self.path:
            files.write_json(self.file(RECORD), self.as_json(), durable=False)

    def remove_files(self) -> None:
        """Remove all that its agent was given."""
        for path in self.temporary_files:
            files.remove(path)
        for name in {*files.names_in(self.path)} - {RECORD, INVENTORY, PID, *ROLES} if self.path else ():
            files.remove_tree(self.file(name))

    def keep_for_later(self) -> None:
        """Leave the record for a later command to store from. `path` is empty if there is no place for it."""
        with suppress(OSError):
            self.save()
            if self.path:
                return
        stale = load(self.path)
        try:
            for lock in self._register_in_spare().values():
                os.close(lock)
        except OSError:
            self.path = stale.path if stale else ""
        else:
            if stale:
                stale.unregister()

    def unregister(self) -> None:
        from shutil import rmtree

        if self.path:
            rmtree(self.path, ignore_errors=True)
        self.path = ""

    def has(self, role: str) -> bool:
        """Whether its WRAPPER or WATCHER process lives."""
        return files.is_locked(self.file(role))

    def is_attended(self) -> bool:
        """Whether it is being captured, and will be finished, without help."""
        return self.has(WRAPPER) and self.has(WATCHER)

    def is_running(self) -> bool:
        return not self.ended and (self.has(WRAPPER) or self.has(WATCHER) or bool(self.living_pids()))

    def living_pids(self) -> list[int]:
        import psutil

        living = []
        for pid, started in self.processes:
            with suppress(psutil.Error):
                process = psutil.Process(int(pid))
                is_same = abs(platform.process_start(process.pid) - started) < _START_SLACK_SECONDS
                if is_same and process.status() != "zombie":
                    living.append(process.pid)
        return living


def all_runs() -> list[Run]:
    """Running or waiting to be recovered, the oldest first. With none it costs two system calls."""
    registers = [paths.RUNS(), *filter(files.is_private_folder, [paths.SPARE_RUNS()])]
    found = [load(os.path.join(register, name)) for register in registers for name in files.names_in(register)]
    return sorted((run for run in found if run and run.data_folder == paths.data()), key=lambda run: run.started)


def running(root: str | None = None) -> list[Run]:
    """Those whose program still runs, anywhere or in the worktree at `root` (see `checkout.find`)."""
    return [run for run in all_runs() if run.agent and root in (None, run.root) and run.is_running()]


def current_session(root: str) -> str:
    """The id of the session being captured in this worktree, if any. Of several, the one that this process runs in."""
    found = [run for run in running(root) if run.sessions]
    if len(found) > 1:
        import psutil

        parents = {parent.pid for parent in psutil.Process().parents()}
        found = [run for run in found if run.pid in parents]
    return found[-1].sessions[-1] if found else ""


def load(path: str) -> Run | None:
    """A run whose record is missing or damaged has no `agent`. None if there is none at that path."""
    run = Run()
    try:
        run.started = os.stat(path).st_mtime
        record = files.read_json(os.path.join(path, RECORD), {})
    except DamagedFileError:
        record = {}
    except OSError:
        return None
    vars(run).update(record, path=path)
    if not run.processes:
        run.processes = _noted_pid(run.file(PID))
    return run


def _noted_pid(link: str) -> list[list[float]]:
    try:
        pid, started = os.readlink(link).split()
        return [[int(pid), float(started)]]
    except (OSError, ValueError):
        return []
