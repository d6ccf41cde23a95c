"""Storing what the formats find. Source files are only read, and importing them again adds nothing."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from vault import ids, times
from vault.errors import CvError
from vault.importing import merging, walking
from vault.importing.formats import FORMATS
from vault.importing.items import Conversation, Item, Links, MemoryText
from vault.importing.report import ImportReport
from vault.importing.walking import Entry, Skipped
from vault.memory import memory_file
from vault.model import FORGOTTEN_MARK, Event, Session
from vault.projects.registry import Project, vault_of
from vault.store import exclusions, links, session_file
from vault.store.capture import capture
from vault.store.cleaning import clean_text, clean_title

UNKNOWN_FORMAT = "It is in no format that cv imports. `cv import --help` lists them."
_DRY_RUN_MEMORY = 1000  # sessions in which a dry run notices a second copy


@dataclass
class Outcome(ImportReport):
    new: set[str] = field(default_factory=set)  # ids of the sessions that the vault lacked
    forgotten: int = 0  # sessions kept out by `cv forget` or `cv pause`
    links: int = 0
    memory_paragraphs: int = 0
    other_files: int = 0  # in folders and archives, and of no known format
    projects: list[str] = field(default_factory=list)  # the names of those that gained something
    understood: bool = False

    @property
    def imported(self) -> int:
        return len(self.new)

    @property
    def updated(self) -> int:
        return self.kept - self.imported

    @property
    def events(self) -> int:
        return self.added.total()

    def as_json(self) -> dict[str, object]:
        own = ("imported", "updated", "forgotten", "links", "memory_paragraphs", "other_files", "projects")
        return super().as_json() | {name: getattr(self, name) for name in own}


def import_paths(
    given: list[str],
    project: Callable[[], Project | None],
    *,
    dry_run: bool = False,
    progress: Callable[[Iterable[tuple[str, Item]]], Iterable[tuple[str, Item]]] = iter,
) -> Outcome:
    """`project` is asked for only once there is something to store, and may be None in a dry run."""
    if missing := [path for path in given if not os.path.exists(path)]:
        raise CvError(f"{missing[0]} does not exist. Check the path.")
    run = Import(project, dry_run=dry_run)
    for name, item in progress(_items(given, run.outcome)):
        run.add(name, item)
    return run.finish()


def _items(given: list[str], outcome: Outcome) -> Iterator[tuple[str, Item]]:
    for entry in walking.walk(given):
        if isinstance(entry, Skipped):
            yield entry.name, entry
            continue
        try:
            yield from ((entry.name, item) for item in _read(entry, outcome))
        except walking.READ_ERRORS as error:
            yield entry.name, Skipped(entry.name, walking.reason(error))


def _read(entry: Entry, outcome: Outcome) -> Iterable[Item]:
    if format := next((format for format in FORMATS if format.recognises(entry)), None):
        return format.read(entry)
    if entry.given:
        raise CvError(UNKNOWN_FORMAT if entry.size else "It is empty.")
    outcome.other_files += 1
    return ()


class Import:
    """Takes items one at a time, so that a source of any size is streamed."""

    def __init__(self, project: Callable[[], Project | None], *, dry_run: bool = False) -> None:
        self.outcome = Outcome()
        self._find_project = project
        self._project: Project | None = None
        self._dry_run = dry_run
        self._forgotten = exclusions.forgotten_ids()
        self._vaults: set[str] = set()
        self._renamed: dict[str, str] = {}
        self._not_stored: dict[str, list[Event]] = {}  # what a dry run would have stored by now
        self._links: list[links.Link] = []
        self._memory: list[str] = []

    def add(self, name: str, item: Item) -> None:
        match item:
            case Skipped():
                self.outcome.skipped.append(item)
                return
            case Links():
                self._links += item.links
            case MemoryText():
                self._memory += filter(None, re.split(r"\n[ \t]*\n", clean_text(item.text)))
            case Conversation():
                try:
                    self._add_conversation(item)
                except CvError as error:  # not OSError: a full disk must stop the import
                    self.outcome.skipped.append(Skipped(name, str(error)))
                    return
        self.outcome.understood = True

    def finish(self) -> Outcome:
        outcome = self.outcome
        # The links and memory of a vault whose sessions are all forgotten are forgotten with them.
        if not outcome.forgotten or outcome.added:
            for name, add in ((links.LINKS_FILE, self._add_links), (memory_file.MEMORY_FILE, self._add_memory)):
                try:
                    add()
                except CvError as error:
                    outcome.skipped.append(Skipped(name, str(error)))
        if self._project and outcome.links + outcome.memory_paragraphs:
            self._vaults.add(self._project.path)
        outcome.projects = sorted(Project(os.path.basename(vault)).name for vault in self._vaults)
        return outcome

    @property
    def project(self) -> Project | None:
        self._project = self._project or self._find_project()
        return self._project

    def _add_conversation(self, conversation: Conversation) -> None:
        session, outcome = conversation.session, self.outcome
        self._renamed[conversation.former_id] = session.id
        if {session.id, conversation.former_id} & self._forgotten:
            outcome.forgotten += 1
            return
        identity = session.id
        stored = self._stored(session)
        added = merging.additions(identity, conversation.events, stored, self._forgotten)
        if self._dry_run:
            added = exclusions.allowed(session.id, added)
            self._not_stored.setdefault(session.id, []).extend(added)
            if len(self._not_stored) > _DRY_RUN_MEMORY:
                del self._not_stored[next(iter(self._not_stored))]
        elif added:
            added = capture(session, added, None if session_file.locate(session) else self.project)
            self._vaults.update([vault_of(session.path)] if added else [])
        if not stored and not added:
            outcome.forgotten += 1
            return
        outcome.record(identity, len(added))
        if not stored:
            outcome.new.add(identity)

    def _stored(self, session: Session) -> list[Event]:
        """Its events so far. Where a file placed by hand has its name, the session becomes that file's sequel."""
        if not (path := session_file.locate(session)):
            return list(self._not_stored.get(session.id, []))
        events = session_file.read(path)[1]
        if session_file.event_ids(path):
            return events + self._not_stored.get(session.id, [])
        session.parent, session.id = session.id, f"{session.id}-{ids.stable_id(session.id)[:4]}"
        return events + self._stored(session)

    def _add_links(self) -> None:
        if not self._links:
            return
        known = links.read_links(self.project) if self.project else []
        relationships: dict[tuple[str, str], list[str]] = {}
        for link in known:
            relationships.setdefault((link["from"], link["to"]), []).append(link["relationship"])
        added = []
        for link in self._links:
            origin, target = (clean_text(self._renamed.get(link[end], link[end])) for end in ("from", "to"))
            relationship, seen = clean_title(link["relationship"]), relationships.setdefault((origin, target), [])
            if not {origin, target, link["from"], link["to"]} & self._forgotten and not _among(relationship, seen):
                seen.append(relationship)
                created = times.iso_or(link.get("createdAt"), times.now())
                added.append({"from": origin, "to": target, "relationship": relationship, "createdAt": created})
        if added and self.project and not self._dry_run:
            links.add_links(self.project, added)
        self.outcome.links = len(added)

    def _add_memory(self) -> None:
        if not self._memory:
            return
        known = re.split(r"\n[ \t]*\n", memory_file.read_users_part(self.project)) if self.project else []
        added = [paragraph for paragraph in dict.fromkeys(self._memory) if not _among(paragraph, known)]
        if added and self.project and not self._dry_run:
            memory_file.add_users_text(self.project, "\n\n".join(added))
        self.outcome.memory_paragraphs = len(added)
        withheld = set(self._memory) - {*known, *added}
        if len(withheld) > sum(FORGOTTEN_MARK in paragraph for paragraph in known):
            raise CvError(
                "Some paragraphs were left out, since any of them could be forgotten text. Copy them by hand."
            )


def _among(text: str, known: list[str]) -> bool:
    return text in known or any(merging.is_masked_copy(other, text) for other in known)
