"""One direction of a sync: one end gives and the other takes. docs/reference/sync.md describes the messages.

The two ends compare digests, so nothing rests on what either remembers of the other. A session that has only grown
travels as its new end.
"""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from backup import forget_requests, sources
from backup.restore.live_merge import Origin, Staged
from backup.scratch import scratch_folder
from backup.sync import admission, inventory, worktrees
from backup.sync.inventory import Inventory, Version
from backup.sync.peers import Limit, digest_of
from backup.sync.wire import LARGEST_FILE, BadStreamError, Wire
from vault import caches, files, machines, paths
from vault.errors import CvError
from vault.projects.registry import Project
from vault.store import exclusions, session_file

SPARE_DISK_BYTES = 100_000_000
_MOST_BUCKETS, _HEADER_BYTES = 1024, 8192
_OFFER = {"forgotten": str, "vaults": {str: {"record": dict, "summary": [int]}}}
_QUESTION = {"forgotten": bool, "buckets": {str: [int]}}
_LISTING = {"forgotten": [str], "files": {str: {str: (int, int)}}}
_WISH = {"files": [(str, str, int, int)], "worktrees": [(str, str)]}
_FILE = {"start": int, "hints": (int, str), "modified": int, "gone": bool}
_END = {"worktrees": {str: (str, [str])}}
_RECEIPT = {"files": int, "erased": int, "again": bool, "notices": [str]}


class Receipt(NamedTuple):
    files: int = 0  # added or changed
    erased: int = 0  # files that lost something which the giver had forgotten
    again: bool = False  # the merge may have made something that the giver lacks
    notices: tuple[str, ...] = ()


class _Wanted(NamedTuple):
    vault: str
    name: str
    theirs: Version
    ours: Version  # zeros if there is none, or if it cannot be the beginning of theirs


# Merges what has arrived. Its second argument has the lines of the giver's forgotten list that were not heard before.
Merge = Callable[[Staged, set[str], Limit], Receipt]


def forgets_for(limit: Limit) -> set[str]:
    with forget_requests.lock():  # a forget that is at work has listed what it has yet to mask
        return limit.told_of(exclusions.forgotten_ids())


class End:
    """This machine's end of a connection to `machine`."""

    def __init__(self, wire: Wire, limit: Limit) -> None:
        self.machine = ""
        self.limit = limit
        self._shared_forgets: set[str] = set()  # those that the other end has, or has been told
        self.notices: list[str] = []  # for the user, who may be at the other end; they go with the next receipt
        self._wire = wire
        self._inventories: dict[str, Inventory] = {}
        self._written: inventory.Written = {}

    @property
    def told(self) -> str:
        """The digest of this machine's forgets, as far as the other end knows them."""
        return digest_of(forgets_for(self.limit) & self._shared_forgets)

    def survey(self) -> dict[str, Inventory]:
        """The files of the vaults inside the limit."""
        inside = [project for project in self.limit.inside() if inventory.is_plain_name(project.id)]
        unknown = (project for project in inside if project.id not in self._inventories)
        self._inventories |= {project.id: inventory.of(project, self._written) for project in unknown}
        return {project.id: self._inventories[project.id] for project in inside}

    def give(self) -> Receipt:
        wire, forgotten, held = self._wire, forgets_for(self.limit), self.survey()
        vaults = {
            id: {"record": admission.record_of(Project(id).record), "summary": inventory.summary(listed)}
            for id, listed in held.items()
        }
        wire.send({"forgotten": digest_of(forgotten), "vaults": vaults})
        asked = wire.receive(_QUESTION)
        listing = {
            id: inventory.in_buckets(held[id], set(asked["buckets"].get(id, ())))
            for id in asked["buckets"].keys() & held
        }
        wire.send({"forgotten": sorted(forgotten) if asked["forgotten"] else [], "files": listing})
        wish, recent = wire.receive(_WISH), worktrees.Recent()
        for vault, name, length, digest in wish["files"]:
            if name not in listing.get(vault, ()):
                raise BadStreamError("it asks for a file that was not offered")
            self._send_file(Project(vault), name, (length, digest), recent)
        if forgets_for(self.limit) != forgotten:  # a masked event must never arrive before its old id does
            raise CvError("Something was forgotten during the sync. Run `cv sync` again.")
        asked_for = [(vault, root) for vault, root in wish["worktrees"] if vault in held]
        wire.send({"worktrees": worktrees.states([*recent.roots(), *asked_for])})
        receipt = wire.receive(_RECEIPT)
        self._shared_forgets |= forgotten
        notices = tuple(" ".join(text[:500].split()) for text in receipt["notices"][:20])
        return Receipt(receipt["files"], receipt["erased"], receipt["again"], notices)

    def take(self, merge: Merge) -> Receipt:
        wire, held = self._wire, self.survey()
        offer = wire.receive(_OFFER)
        records = {vault: offered["record"] for vault, offered in offer["vaults"].items()}
        homes = admission.homes(records, self.limit)
        # What was heard and merged before spares work, and holds only while the limit and the forgets here stay.
        ours, memory = exclusions.forgotten_ids(), paths.SYNC_MERGED(self.machine)
        heard, merged = caches.recall(memory, (self.limit, digest_of(ours))) or ([], {})
        theirs = next((each for each in (set(heard), ours) if digest_of(each) == offer["forgotten"]), None)
        buckets = {
            vault: differing
            for vault, home in homes.items()
            if (differing := _differing(offer["vaults"][vault]["summary"], held.get(home.id, {})))
        }
        wire.send({"forgotten": theirs is None, "buckets": buckets})
        listing = wire.receive(_LISTING)
        theirs = set(listing["forgotten"]) if theirs is None else theirs
        merged = merged if theirs == set(heard) else {}
        wanted, notices = self._choose(listing["files"], homes, merged)
        stale = worktrees.left_uncommitted(self.machine, records, homes)
        wire.send({"files": [(each.vault, each.name, *each.ours) for each in wanted], "worktrees": stale})

        news, receipt = theirs - ours - set(heard), Receipt()
        with scratch_folder(paths.SYNC_SCRATCH()) as folder:
            part = Staged(Origin(self.machine), folder, homes)
            part.forgotten = theirs
            arrived = [each for each in wanted if self._receive_file(part, each)]
            states = wire.receive(_END)["worktrees"]
            if arrived or news:
                admission.stage_records(part, records, self.limit)
                receipt = merge(part, news, self.limit)
                if news or receipt.erased:
                    self._inventories.clear()
                for each in arrived:
                    self._inventories.pop(homes[each.vault].id, None)
        now = self.survey()
        unlike = [each for each in arrived if now.get(homes[each.vault].id, {}).get(each.name) != each.theirs]
        merged |= {f"{each.vault}/{each.name}": each.theirs[1] for each in unlike}
        ours = exclusions.forgotten_ids()
        if unlike or theirs != set(heard) or news:
            caches.keep(memory, (self.limit, digest_of(ours)), (sorted(theirs), merged))
        machines.note_worktrees(self.machine, worktrees.checked(states))
        self._shared_forgets |= theirs
        changed = sum(
            known != held.get(id, {}).get(name)
            for id in now
            if now[id] is not held.get(id)
            for name, known in now[id].items()
        )
        again = bool(unlike or receipt.erased) or len(arrived) < len(wanted)
        receipt = Receipt(changed, receipt.erased, again, (*self.notices, *notices, *receipt.notices))
        self.notices = []
        wire.send(receipt._asdict())
        return receipt

    def _choose(
        self, listed: dict[str, dict[str, list[int]]], homes: dict[str, Project], merged: dict[str, int]
    ) -> tuple[list[_Wanted], list[str]]:
        """The files that may hold something new, and notices of those that are too large."""
        held, wanted, notices = self.survey(), [], []
        for vault, name, theirs in _checked(listed, homes):
            home = homes[vault]
            if paths.is_session_file(name) and name not in held.get(home.id, ()):  # it may have been moved here
                home = next((Project(id) for id in held if name in held[id]), home)
            ours = held.get(home.id, {}).get(name, (0, 0))
            if ours == theirs or merged.get(f"{vault}/{name}") == theirs[1]:
                continue
            if theirs[0] > LARGEST_FILE:
                notices.append(admission.too_large(f"{vault}/{name}"))
            elif not paths.is_session_file(name):
                wanted.append(_Wanted(vault, name, theirs, (0, 0)))
            elif ours[0] <= theirs[0] or not _begins_with(home, name, theirs):
                may_grow = home.id == homes[vault].id and ours[0] < theirs[0]
                wanted.append(_Wanted(vault, name, theirs, ours if may_grow else (0, 0)))
        needed = sum(each.theirs[0] for each in wanted)
        if needed and needed + SPARE_DISK_BYTES > shutil.disk_usage(files.make_folder(paths.data())).free:
            room = f"{(needed + SPARE_DISK_BYTES) / 1e6:,.0f} MB"
            raise CvError(f"{paths.data()} has no room: this sync needs {room} free. Free some space.")
        return wanted, notices

    def _send_file(self, project: Project, name: str, theirs: Version, recent: worktrees.Recent) -> None:
        try:
            content, modified = inventory.read(project, name), os.stat(project.file(name)).st_mtime_ns
        except FileNotFoundError:
            return self._wire.send({"start": 0, "hints": (0, ""), "modified": 0, "gone": True})
        first, last = session_file.hints_span(content)
        start = theirs[0] if theirs[0] and inventory.version(content[: theirs[0]]) == theirs else 0
        hints = (first, content[first:last].decode("latin-1")) if start else (0, "")
        recent.note(project, content, modified)
        header = {"start": start, "hints": hints, "modified": max(modified, 0), "gone": False}
        return self._wire.send(header, content[start:])

    def _receive_file(self, part: Staged, wanted: _Wanted) -> bool:
        """False if the file changed meanwhile, at either end, so that the next round must bring it."""
        header, content = self._wire.receive_with_body(_FILE, LARGEST_FILE + _HEADER_BYTES)
        if header["gone"]:
            return False
        if start := header["start"]:
            at, hints = header["hints"][0], header["hints"][1].encode("latin-1", "replace")
            if start != wanted.ours[0] or at + len(hints) > start:
                raise BadStreamError("a file does not go on from where this one ends")
            try:
                beginning = inventory.read(part.homes[wanted.vault], wanted.name)[:start]
            except FileNotFoundError:
                return False
            if inventory.version(beginning) != wanted.ours:
                return False
            content = beginning[:at] + hints + beginning[at + len(hints) :] + content
        # A session may have grown since it was listed. What is past that waits, so that the disk is known to suffice.
        content = content[: wanted.theirs[0]]
        if inventory.version(content) != wanted.theirs:
            return False
        name = f"{sources.VAULTS}/{wanted.vault}/{wanted.name}"
        files.make_folder(os.path.dirname(path := part.path(name)))
        with open(path, "wb", opener=files.private) as file:
            file.write(content)
        os.utime(path, ns=(modified := min(header["modified"], time.time_ns()), modified))
        if inventory.is_as_it_travels(wanted.name, content):
            self._written[inventory.identity(wanted.name, os.stat(path))] = wanted.theirs
        part.times[name] = part.origin.time
        return True


def _differing(theirs: list[int], held: Inventory) -> list[int]:
    if not 0 < len(theirs) <= _MOST_BUCKETS:
        raise BadStreamError("a vault's summary has a wrong length")
    ours = inventory.summary(held, len(theirs))
    return [bucket for bucket, digest in enumerate(theirs) if digest and digest != ours[bucket]]


def _checked(listed: dict[str, Any], homes: dict[str, Project]) -> Iterator[tuple[str, str, Version]]:
    if sum(map(len, listed.values())) > admission.MOST_FILES:
        raise CvError(f"It has more than {admission.MOST_FILES:,} files, which is more than a sync takes.")
    for vault, versions in listed.items():
        for name, (length, digest) in versions.items():
            if vault not in homes or not inventory.travels(name):
                raise BadStreamError("it names a file that no sync may write")
            yield vault, name, (length, digest)


def _begins_with(project: Project, name: str, beginning: Version) -> bool:
    with suppress(FileNotFoundError):
        return inventory.version(inventory.read(project, name)[: beginning[0]]) == beginning
    return False
