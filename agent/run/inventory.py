"""What an agent had on disk before a run. What is new beside that needs no clock to tell.

The agent waits for it, so only folders that have changed since the last run are listed again.
"""

import marshal
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from agent.adapter.base import Agent
from agent.transcripts import snapshot
from vault import files, paths, runs

Listing = dict[str, tuple[int, str]]  # by folder, its version and the names in it

_MOST_STAMPED = 2000


class Inventory:
    def __init__(self, agent: Agent, run: runs.Run) -> None:
        self._agent, self._run = agent, run
        taken = marshal.loads(run.inventory) if run.inventory else _read(run.file(runs.INVENTORY))
        self._listing: Listing = taken[0]
        self._snapshot: snapshot.Snapshot = taken[1]

    def new(self, *, thorough: bool) -> set[str]:
        """Unless `thorough`, it trusts each folder's time to show a change."""
        if not self._listing:
            return set()
        now = _list(self._agent, self._run, {} if thorough else self._listing)
        changed = {folder: entry for folder, entry in now.items() if entry != self._listing.get(folder)}
        before = {folder: self._listing[folder] for folder in changed if folder in self._listing}
        return set(_paths(changed)).difference(_paths(before))

    def changed(self, began: float) -> Iterator[str]:
        """Those that were there, and have been written to. Where no stamp was taken, the time `began` decides."""
        found = snapshot.changed(self._snapshot, self._agent.states(_paths(self._listing)))
        return (path for path, modified, _ in found if path in self._snapshot or modified >= began)


def take(agent: Agent, run: runs.Run) -> None:
    """Before the agent starts. Without one, the run has only the sessions that it is seen to hold."""
    cache = paths.INVENTORIES(agent.name)
    with suppress(Exception):  # nothing may keep the agent from starting
        listing = _list(agent, run, earlier := _read(cache)[0])
        likeliest = islice(_paths(listing), _MOST_STAMPED if run.resumes else 0)
        run.inventory = marshal.dumps((listing, snapshot.take(agent.states(likeliest))))
        if listing != earlier:
            files.write_atomically(cache, run.inventory, durable=False)


def _list(agent: Agent, run: runs.Run, earlier: Listing) -> Listing:
    folders = agent.session_folders(run)
    listing = {"": (0, "\0".join(agent.transcripts()) if folders is None else "")}
    for folder in folders or ():
        try:
            version = os.stat(folder).st_mtime_ns
            if (entry := earlier.get(f"{folder}/", (0, "")))[0] != version:
                entry = version, "\0".join([name for name in os.listdir(folder) if name.endswith(".jsonl")])
        except OSError:
            continue
        listing[f"{folder}/"] = entry
    return listing


def _paths(listing: Listing) -> Iterator[str]:
    """Those of the most recently changed folder first."""
    for folder in sorted(listing, key=lambda folder: -listing[folder][0]):
        yield from (folder + name for name in listing[folder][1].split("\0") if name)


def _read(path: str) -> tuple[Listing, snapshot.Snapshot]:
    try:
        listing, stamps = marshal.loads(files.read_bytes(path))
    except (OSError, EOFError, ValueError, TypeError):
        return {}, {}
    return listing, stamps
