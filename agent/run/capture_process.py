"""The process that does a run's capturing.

It has a session of its own, so Ctrl-Z never stops it while it holds a vault's lock, and it outlives a killed wrapper.
"""

import json
import os
import signal
from collections.abc import Callable
from contextlib import suppress

from agent.run import process
from agent.run.outcome import AtLimit, Report
from vault import runs

ENDED = b"ended"  # the wrapper's last words; a pipe that closes without them means that it was killed
STATUS_MARK = b"\xff\0exit\0"  # ends the copy that the watcher gets, before the exit status


class Watcher:
    """`work` gets the reading end of `self.pipe`, which closes when the run ends, and returns its report."""

    def __init__(self, work: Callable[[int], Report], locks: dict[str, int]) -> None:
        inbox, self.pipe = os.pipe()
        self._reply, replying = os.pipe()
        own_lock = [locks[runs.WATCHER]] if locks else []

        def watch() -> int:
            os.setsid()
            process.keep_only(inbox, replying, *own_lock)
            # Other signals stay blocked: one aimed at every `cv` ends the program, and that ends the watch.
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            with open(replying, "wb") as reply:
                reply.write(json.dumps(work(inbox)).encode())
            return 0

        self._pid = process.fork(watch)
        for descriptor in (inbox, replying, *own_lock):
            os.close(descriptor)

    def finish(self, last_words: bytes = b"") -> Report | None:
        """Wait until all is stored. None if the watcher died first."""
        with suppress(BrokenPipeError), open(self.pipe, "wb") as pipe:
            pipe.write(last_words)
        # The program is gone, so Ctrl-C and Ctrl-Z are ours again. The watcher finishes either way.
        for number in (signal.SIGINT, signal.SIGTSTP):
            signal.signal(number, signal.SIG_IGN)  # drops one that was meant for the program
            signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
        with open(self._reply, "rb") as reply:
            written = reply.read()
        if os.waitpid(self._pid, 0)[1]:
            return None
        notices, limit, lacked_brief = json.loads(written)
        return Report(notices, limit and AtLimit(*limit), lacked_brief)


def save_quietly(run: runs.Run) -> None:
    """The record is only for others to read: capture goes on without it."""
    with suppress(OSError):
        run.save()
