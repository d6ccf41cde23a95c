"""Running a program that keeps no transcript: its output passes through us on its way to the user.

On a terminal the program gets a pseudo-terminal. A stream that was redirected becomes a pipe, with every byte kept.
"""

import fcntl
import os
import select
import signal
import termios
import threading
import time
import tty
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from agent.run import process
from agent.run.capture_process import STATUS_MARK, Watcher
from agent.run.outcome import Report, Tell
from vault.runs import Run

_CHUNK_BYTES = 1 << 16
_POLL_SECONDS = 0.1
_PIPE_BYTES = 1 << 20  # more than any pipe or terminal holds when its writer exits


class Terminal:
    """The user's terminal, and a pseudo-terminal in its place: keys, size, modes and job control pass between them."""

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

    def take(self, *, again: bool = False) -> bool:
        """Have the terminal pass every key on untouched, if we are in the foreground."""
        with self._lock, suppress(termios.error):
            if (again or self._modes is None) and not self._done and self._in_foreground():
                self._modes = self._modes or termios.tcgetattr(self._keyboard)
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
        while not self._done:
            try:
                if not (self.take() and self._in_foreground()):
                    time.sleep(_POLL_SECONDS)
                elif select.select([self._keyboard], [], [], _POLL_SECONDS)[0] and self._modes is not None:
                    if not (keys := os.read(self._keyboard, _CHUNK_BYTES)):
                        return
                    self.interrupted |= b"\x03" in keys
                    _write_all(self.master, keys)
            except OSError:  # we were just put in the background, or the program is ending
                time.sleep(_POLL_SECONDS)


class _Job(process.Child):
    """The program, as the leader of its session sees it."""

    def stopped(self, number: int) -> None:
        os.kill(os.getpid(), signal.SIGSTOP)

    def received(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.pid, number)


class _Leader(process.Child):
    """That leader, as the wrapper sees it."""

    def __init__(self, pid: int, terminal: Terminal) -> None:
        super().__init__(pid)
        self._terminal = terminal

    def stopped(self, number: int) -> None:
        self._terminal.stop()
        os.kill(self.pid, signal.SIGCONT)

    def received(self, number: int) -> None:
        if number == signal.SIGWINCH:
            self._terminal.resize()
        elif number == signal.SIGCONT:  # a shell sets its own modes while we are stopped
            self._terminal.take(again=True)
        else:
            super().received(number)


def run_relayed(
    command: list[str], run: Run, locks: dict[str, int], inheritance: process.Inheritance, tell: Tell
) -> int:
    terminal = Terminal() if os.isatty(1) else None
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

    def record(inbox: int) -> Report:
        from agent.run.output_capture import record

        return Report(record(command, run, pid, size, inbox))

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
    report = watcher.finish(STATUS_MARK + b"%4d" % status)
    for notice in report.notices if report else ["Not all of the output was stored: the process that stores it died."]:
        tell(notice)
    return status


def _channels(terminal: Terminal | None) -> tuple[dict[int, int], dict[int, int]]:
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
        self._from_terminal = os.isatty(destination)
        os.set_blocking(source, False)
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
                data = self._read()
            except BlockingIOError:
                continue
            except OSError:  # how a pseudo-terminal ends on Linux
                data = b""
            if not (data and self._pass_on(data)):
                if not self._from_terminal:
                    os.close(self._source)
                    os.close(self._destination)
                return
            left -= len(data) if self._ending in ready else 0
        self._leave_to_cat()

    def _pass_on(self, data: bytes) -> bool:
        """Returns whether to go on. After `| head` the program should meet a broken pipe too."""
        with suppress(OSError):
            _write_all(self._copy, data)
        try:
            _write_all(self._destination, data)
        except OSError:
            return self._from_terminal  # one that hung up must not block the program
        return True

    def _read(self) -> bytes:
        """A pseudo-terminal gives 4 KB at a time, and passing a flood on in larger parts is faster."""
        data = more = os.read(self._source, _CHUNK_BYTES)
        with suppress(OSError):
            while len(more) > _CHUNK_BYTES // 64 and len(data) < _CHUNK_BYTES:
                data += (more := os.read(self._source, _CHUNK_BYTES))
        return data

    def _leave_to_cat(self) -> None:
        """The program left a process behind that still writes here."""
        os.set_blocking(self._source, True)
        moves = [(os.POSIX_SPAWN_DUP2, self._source, 0), (os.POSIX_SPAWN_DUP2, self._destination, 1)]
        quiet = (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)
        with suppress(OSError):
            os.posix_spawnp("cat", ["cat"], os.environ, file_actions=[*moves, quiet], setsigmask=())


def _write_all(descriptor: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:  # another program left the shared terminal non-blocking, or it is our own
            select.select([], [descriptor], [])
