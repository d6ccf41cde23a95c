"""What the user's machines are called, and how their worktrees stood when they last synced."""

import os
import re
from typing import NamedTuple

from vault import caches, files, ids, paths
from vault.errors import UsageError

MOST_NAMES = 200
_NAME = re.compile(r"\w[\w.-]{0,39}")
_ID = re.compile(r"[0-9a-z]{1,40}")


class Worktree(NamedTuple):
    """A worktree of another machine."""

    commit: str
    uncommitted: list[str]
    time: str  # when it stood so


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


def names() -> dict[str, str]:
    """By machine id. A damaged file counts as a lost one, since each sync brings the names again."""
    return {id: str(name) for id, name in files.read_expendable(paths.MACHINE_NAMES()).items()}


def own_name() -> str:
    return names().get(ids.machine_id()) or os.uname().nodename.partition(".")[0]


def name_of(machine: str) -> str:
    """A machine whose name has not come here goes by its id."""
    return own_name() if machine == ids.machine_id() else names().get(machine, machine)


def is_other(machine: str) -> bool:
    return bool(machine) and machine != ids.machine_id()


def rename(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise UsageError("A machine's name is up to 40 letters, digits, dots and hyphens, such as `laptop`.")
    _save({ids.machine_id(): name}, {})


def learn(machine: str, name: str, hearsay: dict[str, str] | None = None) -> None:
    """A machine decides its own name. What it says of others only fills gaps."""
    own = ids.machine_id()
    told, heard = (
        {id: text for id, text in given.items() if id != own and is_id(id) and _NAME.fullmatch(text)}
        for given in ({machine: name}, hearsay or {})
    )
    _save(told, heard)


def worktrees(machine: str) -> dict[str, Worktree]:
    """By their paths on that machine."""
    saved = caches.read(paths.OTHER_WORKTREES(machine))[1] if is_id(machine) else None
    return {root: Worktree(*state) for root, state in (saved or {}).items()}


def note_worktrees(machine: str, states: dict[str, Worktree]) -> None:
    if states:
        caches.keep(paths.OTHER_WORKTREES(machine), "", worktrees(machine) | states)


def _save(told: dict[str, str], heard: dict[str, str]) -> None:
    with files.Lock(paths.EDIT_LOCK()):
        known = names()
        room = max(MOST_NAMES - len(known), 0)
        if (updated := dict(list(heard.items())[:room]) | known | told) != known:
            files.write_json(paths.MACHINE_NAMES(), updated)
