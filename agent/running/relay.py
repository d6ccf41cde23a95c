"""Running a program that keeps no transcript: its output passes through us on its way to the user.

On a terminal the program gets a pseudo-terminal. A stream that was redirected becomes a pipe, with every byte kept.
"""

from __future__ import annotations

import fcntl
import os
import select
import signal
import termios
import threading
import time
import tty
from contextlib import suppress

from agent.running import process
from agent.running.watcher import Watcher

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from vault.runs import Run

STATUS_MARK = b"\xff\0exit\0"  # ends the copy that the watcher gets, before the exit status
_CHUNK_BYTES = 1 << 16
_PIPE_BYTES = 1 << 20  # more than any pipe or terminal holds when its writer exits
_POLL_SECONDS = 0.1


def run_relayed(
    command: list[str], run: Run, locks: dict[str, int], inheritance: process.Inheritance, tell: Callable[[str], None]
) -> int:
    terminal = _Terminal() if os.isatty(1) else None
    replaced, sources = _channels(terminal)

    def connect() -> None:
        for standard, ours in replaced.items():
            os.dup2(ours, standard)

    if terminal:
        terminal.take()
        pid = process.fork(lambda: terminal.lead(lambda prepare: inheritance.spawn(command, {}, prepare), connect))
    else:
        pid = inheritance.spawn(command, {}, connect)
    for descriptor in set(replaced.values()):
        os.close(descriptor)
    inheritance.release()
    size = os.get_terminal_size(terminal.screen) if terminal else None

    def record(inbox: int) -> list[str]:
        from agent.running.recording import record

        return record(command, run, pid, size, inbox)

    watcher = Watcher(record, locks)
    if hasattr(fcntl, "F_SETPIPE_SZ"):
        with suppress(OSError):
            fcntl.fcntl(watcher.pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    child = terminal.attach(pid) if terminal else process.Peer(pid)
    pumps = [_Pump(source, destination, watcher.pipe) for source, destination in sources.items()]
    status = child.wait()
    for pump in pumps:
        pump.finish()
    if terminal:
        terminal.give_back(for_good=True)
        if status == -signal.SIGINT and terminal.interrupted:  # a script around us would have got it too
            os.kill(0, signal.SIGINT)
    notices = watcher.finish(STATUS_MARK + b"%4d" % status)
    for notice in (
        ["Not all of the output was stored: the process that stores it died."] if notices is None else notices
    ):
        tell(notice)
    return status


def _channels(terminal: _Terminal | None) -> tuple[dict[int, int], dict[int, int]]:
    """What the program gets in place of each standard stream, and where what it writes there must go."""
    replaced: dict[int, int] = {}
    sources: dict[int, int] = {}
    if terminal:
        replaced = {standard: terminal.slave for standard in (0, 1, 2) if os.isatty(standard)}
        sources[terminal.master] = terminal.screen
    for standard in (1, 2):
        if standard in replaced or not os.get_inheritable(standard):
            continue
        if 1 in replaced and not terminal and os.path.sameopenfile(1, 2):  # `2>&1` keeps its order
            replaced[2] = replaced[1]
            continue
        source, replaced[standard] = os.openpty() if os.isatty(standard) else os.pipe()
        if os.isatty(standard):
            tty.setraw(replaced[standard])
            termios.tcsetwinsize(source, termios.tcgetwinsize(standard))
        sources[source] = os.dup(standard)
    return replaced, sources


class _Pump:
    """Copies one stream to its destination and to the watcher."""

    def __init__(self, source: int, destination: int, copy: int) -> None:
        self._source, self._destination, self._copy = source, destination, copy
        self._ending, self._end = os.pipe()
        self._thread = threading.Thread(target=self._pump, daemon=True)
        self._thread.start()

    def finish(self) -> None:
        """Returns once all that the program wrote is passed on."""
        os.close(self._end)
        self._thread.join()

    def _pump(self) -> None:
        left = _PIPE_BYTES
        while left > 0:
            ready = select.select([self._source, self._ending], [], [])[0]
            if self._source not in ready:
                break
            try:
                data = os.read(self._source, _CHUNK_BYTES)
            except OSError:  # how a pseudo-terminal ends
                return
            with suppress(OSError):
                _write_all(self._copy, data)
            try:
                _write_all(self._destination, data)
            except OSError:  # `| head`: the program should meet the broken pipe too
                data = b""
            if not data:
                if not os.isatty(self._source):
                    os.close(self._source)
                    os.close(self._destination)
                    return
                continue  # a terminal that hung up must not block the program
            left -= len(data) if self._ending in ready else 0
        self._leave_to_cat()

    def _leave_to_cat(self) -> None:
        """The program left a process behind that still writes here."""
        moves = [(os.POSIX_SPAWN_DUP2, self._source, 0), (os.POSIX_SPAWN_DUP2, self._destination, 1)]
        quiet = (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)
        with suppress(OSError):
            os.posix_spawnp("cat", ["cat"], os.environ, file_actions=[*moves, quiet], setsigmask=())


class _Terminal:
    """The user's terminal, and the pseudo-terminal that stands in for it."""

    def __init__(self) -> None:
        self.screen = os.dup(1)
        self._keyboard = os.dup(0 if os.isatty(0) else 1)
        self.master, self.slave = os.openpty()
        self._lock = threading.RLock()
        self._modes: list[Any] | None = None  # the user's own, while we have the terminal
        self._done = False
        self.interrupted = False  # whether Ctrl-C was typed
        if self._in_foreground():  # else the modes are those of the shell's line editor
            termios.tcsetattr(self.slave, termios.TCSANOW, termios.tcgetattr(self._keyboard))
        self.resize()

    def lead(self, spawn: Callable[[Callable[[], None]], int], connect: Callable[[], None]) -> int:
        """Be to the program what a shell is: without a parent in its session, Ctrl-Z would not stop it."""
        os.setsid()
        fcntl.ioctl(self.slave, termios.TIOCSCTTY, 0)

        def prepare() -> None:
            os.setpgid(0, 0)
            os.tcsetpgrp(self.slave, os.getpid())
            connect()

        job = _Job(spawn(prepare))
        process.keep_only(self.slave)
        status = job.wait()
        with suppress(OSError):
            os.tcsetpgrp(self.slave, os.getpid())  # else our exit would hang up on what it left running
        process.exit_like(status)

    def attach(self, leader: int) -> process.Child:
        child = _Leader(leader, self)
        threading.Thread(target=self._pass_keys, daemon=True).start()
        return child

    def resize(self) -> None:
        with suppress(OSError, termios.error):
            termios.tcsetwinsize(self.master, termios.tcgetwinsize(self.screen))

    def take(self) -> bool:
        """Have the terminal pass every key on untouched, if we are in the foreground."""
        with self._lock, suppress(termios.error):
            if self._modes is None and not self._done and self._in_foreground():
                self._modes = termios.tcgetattr(self._keyboard)
                tty.setraw(self._keyboard, termios.TCSANOW)
                self.resize()
        return self._modes is not None

    def give_back(self, *, for_good: bool = False) -> None:
        with self._lock, suppress(termios.error):
            modes, self._modes, self._done = self._modes, None, for_good
            if modes is not None and self._in_foreground():
                termios.tcsetattr(self._keyboard, termios.TCSADRAIN, modes)

    def stop(self) -> None:
        with self._lock:
            self.give_back()
            process.raise_by_default(signal.SIGTSTP, whole_group=True)
            self.take()

    def _in_foreground(self) -> bool:
        try:
            return os.tcgetpgrp(self._keyboard) == os.getpgrp()
        except OSError:  # it is not our controlling terminal, so no job control applies
            return True

    def _pass_keys(self) -> None:
        """A thread of its own, so that a paste that the program is slow to read never holds up its output."""
        with suppress(OSError):
            while not self._done:
                if not (self.take() and self._in_foreground()):
                    time.sleep(_POLL_SECONDS)
                elif select.select([self._keyboard], [], [], _POLL_SECONDS)[0] and self._modes is not None:
                    if not (keys := os.read(self._keyboard, _CHUNK_BYTES)):
                        return
                    self.interrupted |= b"\x03" in keys
                    _write_all(self.master, keys)


class _Job(process.Child):
    """The program, as the leader of its session sees it."""

    def stopped(self, number: int) -> None:
        os.kill(os.getpid(), signal.SIGSTOP)

    def received(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.pid, number)


class _Leader(process.Child):
    """That leader, as the wrapper sees it."""

    def __init__(self, pid: int, terminal: _Terminal) -> None:
        super().__init__(pid)
        self._terminal = terminal

    def stopped(self, number: int) -> None:
        self._terminal.stop()
        os.kill(self.pid, signal.SIGCONT)

    def received(self, number: int) -> None:
        if number == signal.SIGWINCH:
            self._terminal.resize()
        elif number != signal.SIGCONT:
            super().received(number)


def _write_all(descriptor: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:  # another program left the shared terminal non-blocking
            select.select([], [descriptor], [])
