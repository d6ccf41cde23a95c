"""Finding one project's transcripts without looking at those of every other, and knowing which are stored.

The ledger keeps a listing of each folder in the agents' stores, with its files grouped by where their agent worked. A
listing holds until the folder's stamp changes. The files themselves are looked at each time, since one that is resumed
grows and leaves its folder's stamp as it was.
"""

import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cache, cached_property

from agent.adapter.base import Agent
from agent.transcripts import ledger
from vault import files, paths
from vault.events import Session
from vault.projects.registry import Project
from vault.store import session_file

# When a transcript changed, its path and its stamp, and whether it is known to have been stored as it is.
Found = tuple[float, str, str, bool]
# The transcripts' names, each with the stamp at which it was stored, and the subfolders that go with them.
Group = tuple[dict[str, str], list[str]]
# The folder's stamp, the working folders that have a group, and the group of those whose working folder is unknown.
Listing = tuple[str, list[str], Group]

SETTLING_SECONDS = 2  # a folder that changed this lately may change again under the same stamp


def working_folder(session: Session | None) -> str | None:
    """Of a transcript that was peeked at, as the ledger is to keep it."""
    return session.cwd if session and session.cwd.isprintable() else None


def outdated(transcript: str) -> ledger.Facts:
    """Has its folder listed anew, to take in what the ledger has learnt of many transcripts there."""
    return {(ledger.LISTING, os.path.dirname(transcript)): None}


def as_stored(transcript: str, stamp: str, session_files: list[str]) -> ledger.Facts:
    """What the ledger is to keep of one that is all stored. `stamp` is the transcript's from before it was read."""
    try:
        sizes = {session_file.usual_name(path): os.path.getsize(path) for path in session_files}
    except OSError:
        return {}
    return {(ledger.STORED, transcript): (stamp, sizes)}


class Stored:
    """The transcripts that are wholly in the vault. Any other is read again, and the events' ids prevent doubles.

    They are looked up all at once, since an import asks about thousands.
    """

    def __init__(self, transcripts: Collection[str] | None = None, likeliest: Project | None = None) -> None:
        """Of these transcripts, or of all. The other vaults are listed only for a file that the `likeliest` lacks."""
        kind = ledger.STORED
        self._stored = ledger.all_of(kind) if transcripts is None else ledger.some_of(kind, transcripts)
        self._likeliest = likeliest and likeliest.file(paths.SESSIONS)

    @cached_property
    def vault_files(self) -> dict[str, str]:
        return session_file.vault_files()

    def was_stored(self, transcript: str, stamp: str) -> bool:
        return transcript in self._stored and self._stored[transcript][0] == stamp

    def stored_files(self, transcript: str, stamp: str) -> list[str] | None:
        """The transcript's session files, if it is as it was when stored and none of them has shrunk or gone."""
        if self.was_stored(transcript, stamp):
            with suppress(OSError, KeyError):
                sizes = {self._path_of(name): size for name, size in self._stored[transcript][1].items()}
                if all(os.path.getsize(path) >= size for path, size in sizes.items()):
                    return list(sizes)
        return None

    def _path_of(self, name: str) -> str:
        if self._likeliest and os.access(path := f"{self._likeliest}/{name}", os.F_OK):
            return path
        return self.vault_files[name]


class Catalogue:
    def __init__(self, belongs: Callable[[str], bool]) -> None:
        """`belongs` tells whether a working folder is wanted."""
        self._belongs = belongs
        self._listings: dict[str, Listing] = ledger.all_of(ledger.LISTING)
        self._groups: Callable[[str], dict[str, Group]] = cache(lambda cwd: ledger.all_of(ledger.GROUP.format(cwd)))

    def changed_since(self, agent: Agent, moment: float) -> list[Found]:
        """The transcripts written to since then, except those known to be of a working folder that is not wanted."""
        if not agent.transcript_endings:
            return [(modified, path, stamp, False) for path, modified, stamp in agent.changed_since(moment)]
        found: list[Found] = []
        facts: ledger.Facts = {}
        waiting = list(agent.transcript_folders())
        for folder in waiting:
            try:
                for stored, subfolders in self._wanted_groups(agent, folder, facts):
                    found += _changed(folder, stored, moment)
                    waiting += [f"{folder}/{name}" for name in subfolders]
            except OSError:  # it is gone, or not ours to read
                continue
        ledger.put(facts)
        return found

    def _wanted_groups(self, agent: Agent, folder: str, facts: ledger.Facts) -> list[Group]:
        status = os.stat(folder)
        stamp = f"{status.st_ino} {status.st_ctime_ns}"
        listed_at, cwds, unplaced = self._listings.get(folder, ("", [], ({}, [])))
        if listed_at == stamp:
            return [unplaced, *(self._groups(cwd).get(folder, ({}, [])) for cwd in cwds if self._belongs(cwd))]
        groups = _grouped(agent, folder, {cwd: ledger.get(ledger.GROUP.format(cwd), folder) for cwd in cwds})
        unplaced = groups.pop("")
        is_settled = abs(time.time() - status.st_ctime) >= SETTLING_SECONDS
        facts |= {(ledger.GROUP.format(cwd), folder): groups.get(cwd) for cwd in (*cwds, *groups)}
        facts[ledger.LISTING, folder] = stamp if is_settled else "", list(groups), unplaced
        return [unplaced, *(group for cwd, group in groups.items() if self._belongs(cwd))]


def _grouped(agent: Agent, folder: str, earlier: dict[str, Group | None]) -> dict[str, Group]:
    """What the folder holds now, by working folder. The ledger is asked only for what the `earlier` groups lack."""
    with os.scandir(folder) as entries:
        is_folder = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
    groups: dict[str, Group] = {"": ({}, [])}
    new = {name for name in is_folder if not is_folder[name] and agent.is_transcript(name)}
    for cwd, group in earlier.items():
        if group and (kept := {name: stamp for name, stamp in group[0].items() if stamp and name in new}):
            groups[cwd] = kept, []
            new -= kept.keys()
    names = {f"{folder}/{name}": name for name in new}
    cwds, stored = ledger.some_of(ledger.FOLDER, names), ledger.some_of(ledger.STORED, names)
    for path, name in names.items():
        groups.setdefault(cwds.get(path, ""), ({}, []))[0][name] = stored[path][0] if path in stored else ""
    for name in filter(is_folder.get, is_folder):
        # A folder that is named as a transcript holds that session's sub-agents.
        next((group for group in groups.values() if f"{name}.jsonl" in group[0]), groups[""])[1].append(name)
    return groups


def _changed(folder: str, stored: dict[str, str], moment: float) -> Iterator[Found]:
    if not stored:
        return
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)  # which spares each file the walk along its path
    try:
        for name, stored_at in stored.items():
            try:
                status = os.stat(name, dir_fd=descriptor)
            except OSError:  # just archived or deleted
                continue
            if status.st_mtime >= moment:
                stamp = files.stamp_of(status)
                yield status.st_mtime, f"{folder}/{name}", stamp, stamp == stored_at
    finally:
        os.close(descriptor)
