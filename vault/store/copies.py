"""Copies of one session, and the one merge that unites them by event id.

A `SessionCopy` also carries what people wrote in its file by hand, so that writing it again loses none of that.
"""

import os
import re
from collections.abc import Sequence, Set
from heapq import merge
from itertools import count
from typing import Final, Literal

from vault import ids
from vault.events import REQUEST_TYPES, Event, EventData, Session
from vault.redaction import KnownSecrets, redact_together
from vault.store import exclusions, folders, markdown, session_file
from vault.store.sanitizer import clean_text, clean_title, mask_session

Standing = Literal["equal", "later", "correction"]
DOCUMENT_TYPES = ("document", "rewind")  # what an import writes in a document's copy
VERSION_OF: Final = "version_of"  # in the data of an event that has the words which another copy gave this id
_TORN_END = r"\s*(?:\ufffd|&#?\d*|\\+#?)?\s*\Z"
# Keys that `render_front_matter` writes again, under any spelling that is read.
_OWN_KEYS = {
    name.replace("_", "")
    for name in (
        *("id", "title", "source", "platform", "conversation_id", "date", "started_at", "ended_at"),
        *("event_count", "message_count", "interactive", "cv_format", *Session.DETAILS),
    )
}


class SessionCopy:
    """`properties` are the front matter's other lines, and `preamble` is the text before the first event."""

    def __init__(self, session: Session, events: list[Event], properties: str = "", preamble: str = "") -> None:
        self.session = session
        self.events = events
        self.properties = properties
        self.preamble = preamble
        # How each event stood in its file. To change one, put a new `Event` in its place.
        self.as_written: dict[Event, str] = {}

    def spare_new_notes(self, content: bytes, forgotten: Set[str]) -> None:
        """Before a rewrite spells out its id: an event written by hand may stand where a forgotten one stood."""
        reused = {event.id for event in self.events if event.id in forgotten}
        reused = reused and reused - session_file.event_ids_in(content)
        for event in (event for event in self.events if event.id in reused):
            old = event.id
            while event.id in forgotten:
                event.id = ids.stable_id(event.id, "again")
            if event in self.as_written:
                self.as_written[event] = self.as_written[event].replace(old, event.id, 1)

    def render(self) -> bytes:
        front = (
            markdown.render_front_matter(self.session, self.events).removesuffix("---\n") + self.properties + "---\n"
        )
        blocks = (self.as_written.get(event) or markdown.render_event(event) for event in self.events)
        return (front + (self.preamble and f"\n{self.preamble}\n") + "".join(blocks)).encode(errors="replace")

    def write(self, path: str) -> None:
        """The caller holds the vault's lock, or the exclusive one of all vaults."""
        folders.write_through_links(path, self.render())


def read(path: str, *, main: bool = True) -> SessionCopy:
    """A file of a vault. Only in a session's `main` file are notes taken to be newer than what was forgotten."""
    with open(path, "rb") as file:
        copy = parse(content := file.read(), path, os.fstat(file.fileno()).st_mtime)
    if main:
        copy.spare_new_notes(content, exclusions.forgotten_ids())
    return copy


def parse(content: bytes, path: str, modified: float) -> SessionCopy:
    content, parts = session_file.committed(content), list[str]()
    session, events = session_file.parse(content, path, modified, parts)
    copy = SessionCopy(session, events, _properties(content), parts[0].strip())
    if session_file.is_own(content):
        copy.as_written = dict(zip(events, parts[1:], strict=True))
    return copy


def masked(content: bytes, path: str, known: KnownSecrets) -> bytes:
    """A file of a vault by today's rules. It is `content` itself if that holds no secret."""
    if not session_file.is_own(content):
        text = content.decode(errors="surrogateescape")
        return content if (done := redact_together([text], known)[0]) == text else done.encode(errors="surrogateescape")
    copy = parse(content, path, 0)
    before = (vars(copy.session).copy(), copy.properties, copy.preamble)
    as_read = [(event.text, event.data) for event in copy.events]
    mask_session(copy.session, copy.events, known)
    copy.properties, copy.preamble = redact_together([copy.properties, copy.preamble], known)
    changed = [event for event, was in zip(copy.events, as_read, strict=True) if (event.text, event.data) != was]
    for event in changed:
        copy.as_written.pop(event, None)
    return copy.render() if changed or before != (vars(copy.session), copy.properties, copy.preamble) else content


def unite(copies: Sequence[SessionCopy], forgotten: Set[str], first: Standing = "equal") -> SessionCopy:
    """All that the copies hold, once and in order, without what was forgotten. The first gives the front matter.

    Where two give one id different words, the first counts, unless the other only goes on further. The words that
    do not count may be someone's own, so they are kept as a replaced note. If the `first` is known to be a "later"
    state of the others, words that it has rewritten are not kept. If it is a "correction", it always counts.
    """
    present = {event.id: event for copy in reversed(copies) for event in copy.events}
    latest = max((event.time for copy in copies for event in copy.events if event.type == "document"), default="")
    events: list[Event] = []
    for copy in copies:
        by_hand = _written_by_hand(copy)
        # A document's passages are numbered afresh each time that it changes, so only its last import counts.
        current = (event for event in copy.events if event.type not in DOCUMENT_TYPES or event.time >= latest)
        kept = [present.get(ids.surviving_id(e.id, forgotten)) if e.id in forgotten else e for e in current]
        events = _with_those_of(events, [event for event in kept if event], by_hand, forgotten, first)
    united = _with_headers(copies, without_orphans(events, forgotten), forgotten)
    united.as_written = {event: block for copy in copies for event, block in copy.as_written.items()}
    return united


def without_orphans(events: list[Event], forgotten: Set[str]) -> list[Event]:
    """Another copy's words for an event go when that event is erased."""
    if not forgotten:
        return events
    present = {event.id for event in events}

    def is_orphan(event: Event) -> bool:
        original = str(event.data.get(VERSION_OF))
        return original in forgotten and event.id in event.ends and ids.surviving_id(original, forgotten) not in present

    return [event for event in events if not is_orphan(event)]


def is_beginning(cut: str, text: str) -> bool:
    """Whether `cut` is less than all of `text`. The cut may have fallen inside a letter or an escape."""
    return cut != text and not cut.startswith(text) and text.startswith(cut[:-8] + re.sub(_TORN_END, "", cut[-8:]))


def opening_of(events: list[Event]) -> Event:
    return next((event for event in events if event.type in (*REQUEST_TYPES, "delegation")), events[0])


def title_from(events: list[Event]) -> str:
    return clean_title(opening_of(events).text) if events else ""


def bare(session: Session, events: list[Event]) -> Session:
    """The session without the parts of its front matter that may hold forgotten text."""
    kept = {name: getattr(session, name) for name in ("started_at", "kind", "parent", "native_id", "interactive")}
    return Session(session.id, session.source, title=title_from(events), **kept)


def _written_by_hand(copy: SessionCopy) -> set[str]:
    """The ids that come from a position in the file, which another copy may give to quite another event."""
    if copy.session.kind in ("chat", "document"):
        return set()
    candidates = enumerate(copy.events, 1)
    return {e.id for position, e in candidates if not e.data and e.id == ids.stable_id(copy.session.id, position)}


def _with_those_of(
    events: list[Event], others: list[Event], by_hand: set[str], forgotten: Set[str], first: Standing
) -> list[Event]:
    known = {event.id: event for event in events}
    # An event written by hand may have moved to another position, and so to another id.
    same = {(other.id, other.text) for other in others} if by_hand else set()
    moved = {(event.type, event.text) for event in events if by_hand and (event.id, event.text) not in same}
    versions = {(event.data[VERSION_OF], event.text) for event in events if isinstance(event.data.get(VERSION_OF), str)}
    unshared, new = set(known), list[Event]()
    before: dict[str, list[Event]] = {}  # the new events, by the shared one that comes next
    after: dict[str, Event | None] = {}
    for other in others:
        if other.id in by_hand and (other.type, other.text) in moved:
            continue
        if (ours := known.get(other.id)) is None:
            new.append(known.setdefault(other.id, other))
            continue
        if first != "correction" and is_beginning(ours.text, other.text):
            known[other.id] = other
        elif first == "later" and other.id not in by_hand and not _only_adds(other.text, ours.text):
            pass
        elif other.id in by_hand and (version := _version(other, known, versions, forgotten, stands=True)):
            new.append(version)
            continue
        elif other.text != ours.text and other.id not in after:
            after[other.id] = _version(other, known, versions, forgotten, stands=False)
        if other.id in unshared:
            unshared.remove(other.id)
            before[other.id], new = new, []
    united, gap = list[Event](), list[Event]()
    for event in events:
        if event.id in before:
            united += [*_by_time(gap, before[event.id]), event]
            gap = []
        else:
            gap.append(event)
    united += _by_time(gap, new)
    return [each for event in united for each in (known[event.id], after.get(event.id)) if each]


def _only_adds(text: str, ours: str) -> bool:
    words = iter(text.split())
    return all(word in words for word in ours.split())


def _version(
    other: Event, known: dict[str, Event], versions: set[tuple[str, str]], forgotten: Set[str], *, stands: bool
) -> Event | None:
    """The other words for an id, as an event of their own. None if they say nothing new."""
    ours = known[other.id].text
    if ours == other.text or is_beginning(other.text, ours):
        return None
    # An earlier release may have left a secret in clear that the first copy has masked.
    if (text := clean_text(other.text)) == clean_text(ours):
        return None
    # Two machines may each have kept the other's words under one id. Those are kept already.
    if (original := known.get(str(other.data.get(VERSION_OF)))) and (
        original.text == other.text or (original.id, text) in versions
    ):
        return None
    id = next(id for id in (ids.stable_id(other.id, VERSION_OF, n) for n in count()) if id not in known)
    if id in forgotten or (other.id, text) in versions:
        return None
    data: EventData = {VERSION_OF: other.id} if stands else {VERSION_OF: other.id, "ends": [id]}
    return known.setdefault(id, Event(id, other.type if stands else "note", other.time, text, data))


def _by_time(one: list[Event], other: list[Event]) -> list[Event]:
    """Each keeps its own order, whatever its clock did."""
    return list(merge(one, other, key=lambda event: event.time)) if one and other else one or other


def _with_headers(copies: Sequence[SessionCopy], events: list[Event], forgotten: Set[str]) -> SessionCopy:
    first = copies[0]
    outdated = [copy for copy in copies if not forgotten.isdisjoint(event.id for event in copy.events)]
    if outdated and exclusions.is_header_void(first.session.id, forgotten):
        copies = [copy for copy in copies if copy not in outdated] or [SessionCopy(bare(first.session, events), events)]
    united = SessionCopy(copies[0].session, events, copies[0].properties, copies[0].preamble)
    chosen = (copy.session.title for copy in copies if copy.session.title != title_from(copy.events))
    united.session.title = next(chosen, title_from(events))
    for copy in copies[1:]:
        united.properties = _united_properties(united.properties, copy.properties)
        missing = [part for part in re.split(r"\n\s*\n", copy.preamble) if part not in united.preamble]
        united.preamble = "\n\n".join(filter(None, [united.preamble, *missing]))
    return united


def _properties(content: bytes) -> str:
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")
    front = text[: len(text) - len(markdown.split_front_matter(text)[1])].strip().split("\n")[1:-1]
    return "".join(f"{line}\n" for line in front if line.partition(":")[0].lower().replace("_", "") not in _OWN_KEYS)


def _united_properties(ours: str, others: str) -> str:
    """A list gains the other's items. A key cannot have two values, so the other's becomes a comment."""
    blocks = [block.splitlines() for block in re.split(r"(?m)^(?=[^\s-])", ours) if block]
    for head, *items in (block.splitlines() for block in re.split(r"(?m)^(?=[^\s-])", others) if block):
        same = next((block for block in blocks if block[0].partition(":")[0] == head.partition(":")[0]), None)
        if same is None:
            blocks.append([head, *items])
        elif same[0] == head:
            same += [item for item in items if item not in same]
        else:
            blocks += [[f"# {line}"] for line in (head, *items) if [f"# {line}"] not in blocks]
    return "".join(f"{line}\n" for block in blocks for line in block)
