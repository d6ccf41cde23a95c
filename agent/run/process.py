"""Standing between a shell and a program unnoticed: the same signals, stops, descriptors and exit status."""

import errno
import gc
import os
import resource
import signal
from collections.abc import Callable, Iterable
from contextlib import suppress
from select import select
from typing import NoReturn

from vault import platform

ENDING = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
FORWARDED = (*ENDING, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGTSTP)
_AWAITED = (*FORWARDED, signal.SIGCHLD, signal.SIGCONT, signal.SIGWINCH)
_BLOCKED = (*_AWAITED, signal.SIGTTIN, signal.SIGTTOU)


class Inheritance:
    """What this process was started with, to be passed on. Making one holds signals back until `Child.wait`."""

    def __init__(self, *, lasting: bool = False) -> None:
        """A `lasting` one can start another program after the first, so it never lets go of the streams."""
        self._lasting = lasting
        self._mask = signal.pthread_sigmask(signal.SIG_BLOCK, _BLOCKED)
        # macOS discards a blocked signal that has no handler.
        self._handlers = {number: signal.signal(number, lambda *_: None) for number in _AWAITED}
        self._descriptors = [number for number in _open_descriptors() if _is_inherited(number)]
        # Nothing that we open may take the number of a closed standard stream.
        while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
            pass
        os.close(spare)

    def give_back(self) -> bool:
        """After the program, treat signals as before it. Returns whether one came meanwhile to end this process."""
        is_told_to_end = not signal.sigpending().isdisjoint(ENDING)
        for number, handler in self._handlers.items():
            signal.signal(number, signal.SIG_IGN)  # drops one that waits
            signal.signal(number, handler)
        signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)
        return is_told_to_end

    def spawn(self, argv: list[str], variables: dict[str, str], prepare: Callable[[], object]) -> int:
        """Start the program and return its pid. `prepare` runs in the new process."""

        def start() -> int:
            prepare()
            return self.become(argv, variables)

        return fork(start)

    def become(self, argv: list[str], variables: dict[str, str]) -> int:
        """Replace this process with the program. Returns a shell's exit status if it cannot be run."""
        for number in (*_AWAITED, signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores the last two by itself
            signal.signal(number, signal.SIG_IGN if self._handlers.get(number) == signal.SIG_IGN else signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)
        _undo_locale_coercion()
        os.environ.update(variables)
        try:
            os.execvp(argv[0], argv)
        except OSError as error:
            if error.errno == errno.ENOEXEC:  # a script without a #! line, which shells run themselves
                os.execv("/bin/sh", ["sh", platform.which(argv[0]) or argv[0], *argv[1:]])
            os.write(2, os.fsencode(f"cv: {argv[0]}: {error.strerror}.\n"))
            return 127 if error.errno == errno.ENOENT else 126

    def release(self) -> None:
        """Close all but stderr, so that whoever is at the other end sees it when the program closes them."""
        _close(number for number in self._descriptors if number != 2 and not self._lasting)


class Child:
    """A program whose fate this process shares."""

    def __init__(self, pid: int) -> None:
        self.pid = pid

    def wait(self) -> int:
        """Pass signals on and stop when it stops. Returns its exit code, or minus the signal that ended it."""
        while True:
            changed, status = os.waitpid(self.pid, os.WNOHANG | os.WUNTRACED)
            if changed and not os.WIFSTOPPED(status):
                return os.waitstatus_to_exitcode(status)
            if changed:
                self.stopped(os.WSTOPSIG(status))
            elif (number := signal.sigwait(_AWAITED)) != signal.SIGCHLD:
                self.received(number)

    def stopped(self, number: int) -> None:
        raise NotImplementedError

    def received(self, number: int) -> None:
        os.kill(self.pid, number)


class Peer(Child):
    """A child in our process group, which therefore gets the terminal's and the shell's signals by itself."""

    def __init__(self, pid: int) -> None:
        super().__init__(pid)
        self._witness = _Witness()
        self.was_told_to_end = False

    def wait(self) -> int:
        status = super().wait()
        self._witness.end()
        return status

    def stopped(self, number: int) -> None:
        # With no terminal there is no shell to tell, and whoever stopped it would not continue us.
        if number != signal.SIGSTOP or _has_terminal():
            raise_by_default(number)
            self._witness.renew()
            os.kill(self.pid, signal.SIGCONT)

    def received(self, number: int) -> None:
        self.was_told_to_end |= number in ENDING
        if number in FORWARDED and not self._witness.saw(number):
            os.kill(self.pid, number)


class _Witness:
    """An idle `cat` in our process group. A signal that hit it too went to the whole group, program included.

    Passing that one on would turn each Ctrl-C into two, and no system tells a process whom else a signal went to.
    """

    def __init__(self) -> None:
        self._start()

    def _start(self) -> None:
        asked, self._ask = os.pipe()
        self._answer, answered = os.pipe()

        def become_cat() -> int:
            os.dup2(asked, 0)
            os.dup2(answered, 1)
            keep_only(0, 1)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            for number in _AWAITED:
                signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_SETMASK, (signal.SIGTTIN, signal.SIGTTOU))
            os.execvpe("cat", ["cat"], {"PATH": os.pathsep.join([os.defpath, *os.get_exec_path()])})

        self._pid = fork(become_cat)
        os.close(asked)
        os.close(answered)

    def saw(self, number: int) -> bool:
        with suppress(BrokenPipeError):
            os.write(self._ask, b"?")
        while not (select([self._answer], [], [], 0.002)[0] and os.read(self._answer, 1)):
            changed, status = os.waitpid(self._pid, os.WNOHANG | os.WUNTRACED)
            if changed:
                stopped = os.WIFSTOPPED(status)
                self._pid = self._pid if stopped else 0
                self.renew()
                return number == (os.WSTOPSIG(status) if stopped else -os.waitstatus_to_exitcode(status))
        return False

    def renew(self) -> None:
        self.end()
        self._start()

    def end(self) -> None:
        os.close(self._ask)
        os.close(self._answer)
        if self._pid:
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)


def fork(work: Callable[[], int]) -> int:
    """Run `work` in a new process, which exits with its result and never returns into the caller's code."""
    if pid := os.fork():
        return pid
    status = 1
    try:
        status = work()
    finally:
        os._exit(status)


def raise_by_default(number: int, *, whole_group: bool = False) -> None:
    """Stop or die as the signal's default action has it. Returns once continued."""
    catchable = number not in (signal.SIGKILL, signal.SIGSTOP)
    handler = signal.signal(number, signal.SIG_DFL) if catchable else None
    os.kill(0 if whole_group else os.getpid(), number)
    signal.pthread_sigmask(signal.SIG_SETMASK, signal.pthread_sigmask(signal.SIG_UNBLOCK, [number]))
    if catchable:
        signal.signal(number, handler)


def defer_stops() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTSTP])


def exit_like(status: int) -> NoReturn:
    """End this process as `Child.wait` said that the program ended."""
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # our core dump would replace the program's
        raise_by_default(-status)
    os._exit(status if status >= 0 else 128 - status)


def keep_only(*kept: int) -> None:
    """In a new process, close all other descriptors."""
    gc.freeze()  # else collecting the parent's garbage would close their numbers again, once those are reused
    _close(number for number in _open_descriptors() if number not in kept)


def _close(descriptors: Iterable[int]) -> None:
    for number in descriptors:
        if number > 2:
            os.closerange(number, number + 1)
        else:
            nothing = os.open(os.devnull, os.O_RDWR)
            os.dup2(nothing, number)
            os.close(nothing)


def _open_descriptors() -> list[int]:
    return [int(name) for name in os.listdir("/dev/fd")]


def _is_inherited(descriptor: int) -> bool:
    try:
        return os.get_inheritable(descriptor)
    except OSError:  # it was the listing's own
        return False


def _has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY))
    except OSError:
        return False
    return True


def _undo_locale_coercion() -> None:
    """In the C locale Python sets LC_CTYPE for itself (PEP 538). Linux still knows what it was."""
    if "LC_CTYPE" in os.environ and platform.LINUX:
        with open("/proc/self/environ", "rb") as file:
            original = [entry for entry in file.read().split(b"\0") if entry.startswith(b"LC_CTYPE=")]
        del os.environ["LC_CTYPE"]
        os.environb.update(entry.partition(b"=")[::2] for entry in original)
