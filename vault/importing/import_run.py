"""Storing what the formats find."""

import os
import re
from collections.abc import Callable, Iterable
from functools import cache, cached_property, partial

from vault import files, ids, times
from vault.errors import CvError
from vault.events import FORGOTTEN_MARK, Event, Session
from vault.importing import alignment, chat_merge, documents, moments, twins
from vault.importing.items import Conversation, Document, Item, Links, MemoryText
from vault.importing.report import ImportReport
from vault.importing.skip_rules import LeftOut
from vault.importing.source_files import Skipped
from vault.memory import entry_merge, memory_file
from vault.memory.entry import Entry as MemoryEntry
from vault.projects import registry
from vault.projects.registry import Project, vault_of
from vault.sharing import received
from vault.store import chat_ids, exclusions, links, session_file
from vault.store.capture import capture, replace, revise
from vault.store.copies import SessionCopy
from vault.store.forgotten_text import is_masked_copy
from vault.store.sanitizer import clean_text, clean_title

_DRY_RUN_MEMORY = 1000  # sessions in which a dry run notices a second copy
_BLANK_LINE = re.compile(r"\n[ \t]*\n")


class Import:
    """Takes items one at a time, so that a source of any size is streamed.

    All goes to `project`. With `by_origin`, a site's chats go to the personal vault instead, and a document to the
    project that it lies in, if any. `as_it_is` takes documents whole, even where part of a copy was forgotten.
    """

    def __init__(
        self,
        project: Callable[[], Project | None],
        *,
        by_origin: bool = False,
        dry_run: bool = False,
        dropped: bool = False,
        as_it_is: bool = False,
    ) -> None:
        self.outcome = ImportReport()
        self._forgotten = exclusions.forgotten_ids()
        self._find_project = project
        self._by_origin = by_origin
        self._places = documents.Places(lambda: self.project, by_origin=by_origin, dry_run=dry_run)
        self._placed = chat_ids.placed_by_hand()
        self.twins = twins.Twins(self._forgotten, self._placed, dry_run=dry_run)
        self._dry_run = dry_run
        self._dropped = dropped
        self._as_it_is = as_it_is
        self._partly_forgotten = cache(partial(documents.partly_forgotten_copies, self._forgotten))
        self._document_texts: set[int] = set()
        self._vaults: set[str] = set()
        self._renamed: dict[str, str] = {}
        self._not_stored: dict[str, list[Event]] = {}  # what a dry run would have stored by now
        self._links: list[links.Link] = []
        self._memory: list[str] = []
        self._entries: list[MemoryEntry] = []

    def add(self, name: str, item: Item) -> None:
        try:
            match item:
                case Skipped():
                    self.outcome.skipped.append(item)
                case LeftOut():
                    self.outcome.left_out.append(item)
                case Links():
                    self._links += item.links
                case MemoryText():
                    self._memory += filter(None, _BLANK_LINE.split(clean_text(item.text)))
                case MemoryEntry():
                    self._entries.append(item)
                case Conversation():
                    self._add_conversation(item)
                case SessionCopy():
                    self._add_share(name, item)
                case Document():
                    self._add_document(item)
        except CvError as error:  # not OSError: a full disk must stop the import
            self.outcome.skipped.append(Skipped(name, str(error)))
        else:
            self.outcome.understood |= isinstance(item, Conversation | SessionCopy | Links | MemoryText | MemoryEntry)

    def remove_orphans(self, folder: str) -> None:
        """Call it once the folder is imported, so that a renamed file has its new copy first."""
        if exclusions.paused_since() or not files.names_in(folder):  # an empty folder may be an unmounted disk
            return
        outcome = self.outcome
        for session, is_gone in self._places.orphans(folder, outcome.documents | outcome.removed.keys()):
            stored = session_file.read(session.path)[1]
            if not is_gone or _texts_of(stored) in self._document_texts:  # it is now ignored, or was only renamed
                if not self._dry_run:
                    replace(session, [], None)
                outcome.removed[session.id] = session.native_id
            elif stored and not any(event.type == "rewind" for event in stored):
                if not self._dry_run:
                    capture(session, [documents.gone_event(session, stored)])
                outcome.retired[session.id] = session.native_id
            outcome.understood = True

    def finish(self) -> ImportReport:
        outcome = self.outcome
        # The links and memory of a vault whose sessions are all forgotten are forgotten with them.
        if not outcome.forgotten or outcome.added:
            for name, add in ((links.LINKS_FILE, self._add_links), (memory_file.MEMORY_FILE, self._add_memory)):
                try:
                    add()
                except CvError as error:
                    outcome.skipped.append(Skipped(name, str(error)))
        if self._entries and self.project and not self._dry_run:
            outcome.memory_entries = entry_merge.add_imported(self._entries, self.project)
        elif self._entries:
            outcome.memory_entries = entry_merge.count_new(self._entries, self.project)
        if (outcome.links or outcome.memory_paragraphs or outcome.memory_entries) and self.project:
            self._vaults.add(self.project.path)
        outcome.projects = sorted(Project(os.path.basename(vault)).name for vault in self._vaults)
        return outcome

    @cached_property
    def project(self) -> Project | None:
        return self._find_project()

    def _add_conversation(self, conversation: Conversation) -> None:
        self.twins.join(conversation)
        session, events, outcome = conversation.session, conversation.events, self.outcome
        self._renamed[conversation.former_id] = session.id
        if {session.id, conversation.former_id} & self._forgotten or self.twins.was_forgotten(conversation):
            outcome.forgotten += 1
            return
        identity = session.id
        outcome.unknown.update(conversation.unknown)
        started, stored = self._stored(session)
        if identity in self._placed and session.parent:
            self._renamed[conversation.former_id] = session.parent
        has_ids = all(event.id for event in events)
        if conversation.whole:
            same_start = started == session.started_at
            added = chat_merge.branch_additions(identity, events, stored, self._forgotten, same_start=same_start)
        else:
            added = chat_merge.additions(identity, events, stored, self._forgotten)
        barred = set(moments.forgotten_among(session, events, self._forgotten, whole_chat=False))
        added = [event for event in added if event not in barred]
        if self._dry_run:
            added = exclusions.allowed(session.id, added)
            self._not_stored.setdefault(session.id, []).extend(added)
            if len(self._not_stored) > _DRY_RUN_MEMORY:
                del self._not_stored[next(iter(self._not_stored))]
        elif not has_ids and _fill_a_gap(added, stored) and session_file.locate(session):
            added = revise(session, added)
            self._note_written(session)
        elif given := self._with_repeated(conversation, added) if has_ids else added:
            added = capture(session, given, None if session_file.locate(session) else self._home_of(conversation))
            if added:
                self._note_written(session)
        if not stored and not added and not _has_events(session):  # another import may have just stored them
            outcome.forgotten += 1
            return
        outcome.record(identity, len(added))

    def _add_share(self, name: str, share: SessionCopy) -> None:
        state, session, events = received.take(share, None if self._dry_run else self.project)
        if state == "own":
            self.outcome.left_out.append(LeftOut(name, "a share of your own thread"))
        elif state == "forgotten":
            self.outcome.forgotten += 1
        else:
            self.outcome.shares[session.id] = session.shared_by
            self.outcome.record(session.id, max(events, state != "unchanged"))
            if state != "unchanged" and not self._dry_run:
                self._vaults.add(vault_of(session.path))

    def _with_repeated(self, conversation: Conversation, added: list[Event]) -> list[Event]:
        """Given the events that a file already has, capture completes any that was cut short."""
        path = session_file.locate(conversation.session)
        wanted = {event.id for event in added}.union(session_file.event_ids(path) if path else ())
        return [event for event in conversation.events if event.id in wanted]

    def _home_of(self, conversation: Conversation) -> Project | None:
        return registry.personal() if self._by_origin and conversation.personal else self.project

    def _note_written(self, session: Session) -> None:
        if session.path:
            self._vaults.add(vault_of(session.path))
            self.outcome.written.append(session.path)

    def _stored(self, session: Session) -> tuple[str, list[Event]]:
        """Its start and events so far. Where a file placed by hand has its address or name, it is that one's sequel."""
        if session.id not in self._placed:
            return self._stored_by_name(session)
        placed, events = session_file.read(self._placed[session.id])
        own = self._stored_by_name(session)[1]
        if own and own[0].id == ids.stable_id(session.id, 1):  # it was imported before the file was placed
            return placed.started_at, own
        session.parent = placed.id
        return placed.started_at, events + own

    def _stored_by_name(self, session: Session) -> tuple[str, list[Event]]:
        if not (path := session_file.locate(session)):
            return session.started_at, list(self._not_stored.get(session.id, []))
        known, events = session_file.read(path)
        if session_file.event_ids(path):
            return known.started_at, events + self._not_stored.get(session.id, [])
        session.parent, session.id = session.id, f"{session.id}-{ids.stable_id(session.id)[:4]}"
        return known.started_at, events + self._stored_by_name(session)[1]

    def _add_document(self, document: Document) -> None:
        if document.is_blank and not registry.all_projects():  # it has no copy to remove, and must not make a project
            return
        if self._dropped:
            session, project = documents.dropped_copy(document, self.project, self._forgotten), self.project
        else:
            session, project = self._places.session_of(document.name)
        path, outcome = session_file.locate(session), self.outcome
        if document.is_blank and not path:
            return
        outcome.understood = True
        if session.id in self._forgotten or exclusions.paused_since():
            outcome.forgotten += 1
            return
        stored, ignored = session_file.read(path)[1] if path else [], self._places.is_ignored(session)
        events = None
        if session.id not in outcome.added:
            events = documents.new_passages(
                document,
                session,
                stored,
                self._forgotten,
                ignored=ignored,
                as_it_is=self._as_it_is,
                partly_forgotten=self._partly_forgotten,
            )
        if events is not None and not self._dry_run:
            replace(session, events, project)
            self._note_written(session)
        if events and _marks_in(event.text for event in events) > _marks_in(document.parts):
            outcome.left_out.append(LeftOut(document.name, "the part that was forgotten"))
        self._document_texts.add(_texts_of(stored if events is None else events))
        outcome.documents.add(session.id)
        outcome.record(session.id, 0 if events is None else max(len(events), 1))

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
        known = _BLANK_LINE.split(memory_file.read_users_part(self.project)) if self.project else []
        added = [paragraph for paragraph in dict.fromkeys(self._memory) if not _among(paragraph, known)]
        if added and self.project and not self._dry_run:
            memory_file.add_users_text(self.project, "\n\n".join(added))
        self.outcome.memory_paragraphs = len(added)
        withheld = set(self._memory) - {*known, *added}
        if len(withheld) > sum(FORGOTTEN_MARK in paragraph for paragraph in known):
            raise CvError(
                "Some paragraphs were left out, since any of them could be forgotten text. Copy them by hand."
            )


def _has_events(session: Session) -> bool:
    return bool((path := session_file.locate(session)) and session_file.event_ids(path))


def _texts_of(events: list[Event]) -> int:
    return hash(tuple(event.text for event in events if event.type == "document"))


def _marks_in(texts: Iterable[str]) -> int:
    return sum(text.count(FORGOTTEN_MARK) for text in texts)


def _among(text: str, known: list[str]) -> bool:
    return text in known or any(is_masked_copy(other, text) for other in known)


def _fill_a_gap(added: list[Event], stored: list[Event]) -> bool:
    """Whether they are only messages that an earlier import passed over, which belong among the stored ones."""
    latest = "" if alignment.is_partial(stored[-1:]) else stored[-1].time
    return bool(added) and all(not event.ends for event in added) and added[0].time < latest
