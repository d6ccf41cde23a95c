"""Keeping what was forgotten out of files that come back from a backup."""

from collections.abc import Callable, Iterable

from vault import ids, paths, times
from vault.errors import CvError
from vault.events import FORGOTTEN_MARK, Event
from vault.memory import memory_file, store
from vault.memory.entry import parse, render
from vault.memory.entry_merge import surviving
from vault.projects.registry import Project
from vault.store import copies, exclusions, markdown, session_file
from vault.store.forgotten_text import is_masked_copy

# Other copies of a file, already screened, of which some may have been made after a `forget --text`.
Copies = Callable[[str], Iterable[bytes]]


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
        if not self._forgotten or name in exclusions.LISTS:
            return content
        if f"project:{project}" in self._stamped:
            return None
        if f"file:{ids.stable_id(path)}" in self._stamped:
            self.withheld.append(path)
            return next(iter(self._copies(path)), None)
        if name == memory_file.MEMORY_FILE:
            users = "".join(memory_file.around_block(content.decode(errors="surrogateescape")))
            return users.encode(errors="surrogateescape")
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


def with_masked_lines(content: bytes, masked_copy: bytes) -> bytes:
    """`content`, with each line that the copy has masked. A masked line that could stand for several is passed over."""
    lines, others = (text.decode(errors="surrogateescape").split("\n") for text in (content, masked_copy))
    gone = set(lines) - set(others)
    for masked in (line for line in others if FORGOTTEN_MARK in line):
        if len(fitting := [line for line in gone if is_masked_copy(masked.rstrip(), line.rstrip())]) == 1:
            lines = [masked if line == fitting[0] else line for line in lines]
    return "\n".join(lines).encode(errors="surrogateescape")
