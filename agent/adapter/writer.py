"""Writing a conversation as an agent's own session, which the agent then resumes."""

import json
import os
import subprocess
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from agent.adapter.options import Launch, has_option, own_options
from agent.adapter.records import Record, parse_record
from vault import files, paths, times
from vault.brief.turns import Turn
from vault.errors import CvError

LATEST = "latest"
PATIENCE_SECONDS = 60  # for one of the agent's own commands
_TAIL_BYTES = 1 << 16


class Native(NamedTuple):
    """A session in an agent's store."""

    id: str  # the agent's own
    transcript: str


class StoreOwner(Protocol):
    """What a writer needs of its `Agent`."""

    name: str

    @property
    def options_with_value(self) -> Collection[str]: ...

    def stores(self) -> list[str]: ...


class Writer:
    """For one command. Each method raises CvError or OSError if it cannot do its part, and says why.

    Turns alternate, from a `user` one to an `agent` one. Each gets a `CARRIED_` mark, for the reader to skip.
    """

    forks = False  # true if `extend` writes to a copy, so that the original may be open
    naming_options: tuple[str, ...] = ()  # those that resume a session by its id, the one for us to use first
    latest_options: tuple[str, ...] = ()  # those that resume the folder's latest session
    barring_options: tuple[str, ...] = ()  # those with which no written session can be resumed

    def __init__(self, agent: StoreOwner, launch: Launch) -> None:
        self.agent = agent
        self.program = launch.program
        self.arguments = list(launch.arguments)
        self.folder = paths.current_folder()

    def take_choice(self) -> str:
        """Remove from `arguments` what resumes a session, and return the id, `LATEST`, or nothing."""
        for option in self.barring_options:
            if has_option(self.arguments, option):
                raise CvError(f"{option} rules out a session that cv writes.")
        for at, word in enumerate(own_options(self.arguments)):
            name, joined, value = word.partition("=")
            if name in self.latest_options:
                del self.arguments[at]
                return LATEST
            if name in self.naming_options:
                value = value if joined else "".join(self.arguments[at + 1 : at + 2])
                if value[:1] in ("", "-"):
                    raise CvError(f"{name} does not say which session.")
                del self.arguments[at : at + (1 if joined else 2)]
                return value
        return ""

    def resuming(self, session: Native) -> list[str]:
        """After `take_choice`, the user's arguments with what opens this session."""
        return [f"{self.naming_options[0]}={session.id}", *self.arguments]

    def create(self, turns: Sequence[Turn], title: str) -> Native:
        raise NotImplementedError

    def extend(self, session: Native, turns: Sequence[Turn], title: str) -> Native:
        """Add the turns after all that the session holds. Returns the session to resume."""
        raise NotImplementedError

    def room(self, session: Native) -> int | None:
        """How many more tokens fit before the agent compacts the session, if its transcript tells."""
        return None

    def remove(self, session: Native) -> None:
        """Remove a session that `create` wrote, or a copy that `extend` made."""
        files.remove(session.transcript)

    def ask(self, *arguments: str) -> bytes:
        """What one of the agent's own commands prints."""
        command, said = [*self.program, *arguments], f"`{self.agent.name} {arguments[0]}`"
        try:
            result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            raise CvError(f"{said} did not finish.") from None
        if result.returncode:  # what it printed may quote the conversation
            raise CvError(f"{said} failed with exit status {result.returncode}.")
        return result.stdout


def timed(turns: Sequence[Turn]) -> Iterator[tuple[Turn, str]]:
    """Each with a time of its own, up to now. Some agents lose rows whose times are equal."""
    now = round(time.time(), 3)
    return ((turn, times.iso(now - (len(turns) - number) / 1000 + 0.0005)) for number, turn in enumerate(turns))


def milliseconds(time: str) -> int:
    return round(times.seconds(time) * 1000)


def write_rows(path: str, rows: Iterable[Record]) -> None:
    files.write_atomically(path, _lines(rows), durable=False)


def append_rows(path: str, rows: Iterable[Record]) -> None:
    """All of them or none, and on a line of their own even if the agent was killed in the middle of one."""
    with open(path, "a+b", opener=files.private) as file:
        size = file.seek(0, os.SEEK_END)
        added = (b"" if os.pread(file.fileno(), 1, max(size - 1, 0)) in b"\n" else b"\n") + _lines(rows)
        try:
            while added:
                added = added[os.write(file.fileno(), added) :]
        except BaseException:
            os.ftruncate(file.fileno(), size)
            raise


def newest_rows(path: str) -> Iterator[Record]:
    """The last row first. A transcript may be huge, so only as much is read as is asked for."""
    with open(path, "rb") as file:
        end, rest = file.seek(0, os.SEEK_END), b""
        while end:
            length = min(end, max(_TAIL_BYTES, len(rest)))
            end -= length
            lines = (os.pread(file.fileno(), length, end) + rest).split(b"\n")
            rest = lines.pop(0) if end else b""
            yield from filter(None, map(parse_record, reversed(lines)))


def _lines(rows: Iterable[Record]) -> bytes:
    return "".join(json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n" for row in rows).encode()
