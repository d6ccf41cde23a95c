"""Taking out of unpacked snapshots what was forgotten, on any machine."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator

from backup import sources
from backup.restore.live_merge import Staged, is_list
from vault import files, ids, paths, times
from vault.errors import CvError
from vault.events import Event
from vault.memory import memory_file, store
from vault.memory.entry import parse, render
from vault.memory.entry_merge import surviving
from vault.projects.registry import Project
from vault.store import copies, exclusions, markdown, session_file

# For a file's name, each machine's newest snapshot that has the file, and the file's content there.
Newest = Callable[[str], Iterable[tuple[Staged, bytes]]]
# Other copies of a file, already screened, of which some may have been made after a `forget --text`.
Copies = Callable[[str], Iterable[bytes]]


def screen(part: Staged, forgotten: set[str], newest: Newest, *, settled: bool) -> list[str]:
    """Returns notices for the user.

    `settled` means that the snapshot's own machine did all that forgetting, before the snapshot. Only then can
    exports and generated memory, whose origins cannot be traced, come back as they were.
    """
    if not forgotten:
        return []

    def masked_copies(path: str) -> Iterator[bytes]:
        for time, heeded, content in _other_copies(f"{sources.VAULTS}/{path}", newest):
            # A file that starts with NULs is damaged.
            if b"\0" not in content[:64] and (passed := ForgetScreen(time, forgotten, heeded).passed(path, content)):
                yield passed

    screens = {time: ForgetScreen(time, forgotten, part.forgotten, masked_copies) for time in set(part.times.values())}
    for name, time in list(part.times.items()):
        is_clean = settled and time == part.origin.time and not sources.is_session(name)
        if is_clean or name == sources.CONFIG or is_list(name):
            continue
        if name.split("/")[2:3] == ["exports"]:
            part.discard(name)
            continue
        content = files.read_bytes(part.path(name))
        passed = screens[time].passed(name.partition("/")[2], content)
        if passed is None:
            part.discard(name)
        elif passed != content:
            part.rewrite(name, passed)
    kept = {name.split("/")[1] for name in part.times if "/" in name}
    for vault in set(files.names_in(part.path(sources.VAULTS))) - kept:
        shutil.rmtree(part.path(f"{sources.VAULTS}/{vault}"))
    return [
        f"{path} of snapshot {part.origin.id} may hold forgotten text, so "
        + ("a masked copy came in its place." if f"{sources.VAULTS}/{path}" in part.times else "it was left out.")
        for one in screens.values()
        for path in one.withheld
    ]


def _other_copies(name: str, newest: Newest) -> Iterator[tuple[str, set[str], bytes]]:
    """This machine's first. Each with its time and the forgotten list that went with it."""
    if os.path.isfile(paths.data(name)):
        yield times.now(), exclusions.forgotten_ids(), files.read_bytes(paths.data(name))
    for part, content in newest(name):
        yield part.origin.time, part.forgotten, content


class ForgetScreen:
    """For the files of one snapshot.

    `forgotten` has the lines of every forgotten list that is known, and `heeded` those of the snapshot's own: another
    machine's snapshot can be later than a forget and still know nothing of it.
    """

    def __init__(self, taken_at: str, forgotten: set[str], heeded: set[str], copies: Copies = lambda _: ()) -> None:
        self.withheld: list[str] = []  # files that may hold forgotten text: a masked copy stands in, if there is one
        self._taken_at = taken_at
        self._forgotten = forgotten
        self._copies = copies
        self._stamped = {name for name, time in exclusions.stamps(forgotten).items() if taken_at <= time}
        # Other machines go on working in a project that one has forgotten.
        self._stamped |= {name for name in exclusions.stamps(forgotten - heeded) if not name.startswith("project:")}

    def passed(self, path: str, content: bytes) -> bytes | None:
        """The content to restore, if any. `path` is relative to the vaults folder."""
        project, _, name = path.partition("/")
        if name in exclusions.LISTS:
            return content
        if f"project:{project}" in self._stamped:
            return None
        if f"file:{ids.stable_id(path)}" in self._stamped:
            self.withheld.append(path)
            return next(iter(self._copies(path)), None)
        if name == memory_file.MEMORY_FILE:
            return memory_file.without_block(content)
        if store.is_entry_file(name):
            return self._entry(path, content)
        return self._session(path, content) if paths.is_session_file(name) else content

    def _entry(self, path: str, content: bytes) -> bytes | None:
        try:
            entry = parse(content, path, Project(""))
        except CvError:
            return content
        if f"entry:{entry.id}" in self._stamped:
            self.withheld.append(path)
            return next(iter(self._copies(path)), None)
        cited = entry.event, entry.session
        if not surviving(entry, self._forgotten):
            return None
        return content if (entry.event, entry.session) == cited else render(entry)

    def _session(self, path: str, content: bytes) -> bytes | None:
        id = markdown.split_front_matter(content[:8192].decode(errors="replace"))[0].get("id", "")
        known = session_file.event_ids_in(content)
        if known and self._forgotten.isdisjoint(known | {id}) and f"header:{id}" not in self._stamped:
            return content
        try:
            copy = self._parse(path, content)
        except CvError:
            return content
        session, events = copy.session, copy.events
        if session.id in self._forgotten:
            return None
        untouched = self._forgotten.isdisjoint(event.id for event in events)
        kept = events if untouched else self._with_masked_copies(path, events)
        if events and not kept:
            return None
        if f"header:{session.id}" in self._stamped and kept:
            return copies.SessionCopy(copies.bare(session, kept), kept).render()
        copy.events = kept
        return content if untouched else copy.render()

    def _with_masked_copies(self, path: str, events: list[Event]) -> list[Event]:
        """Each forgotten event gives way to what `forget --text` left of it, or to nothing."""
        current = [ids.surviving_id(event.id, self._forgotten) for event in events]
        found = {event.id: event for event in events}
        for copy in self._copies(path):
            found = {event.id: event for event in self._parse(path, copy).events} | found
            if found.keys() >= set(current):
                break
        return copies.without_orphans([found[id] for id in dict.fromkeys(current) if id in found], self._forgotten)

    def _parse(self, path: str, content: bytes) -> copies.SessionCopy:
        return copies.parse(content, path, times.seconds(self._taken_at))
