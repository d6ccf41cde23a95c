"""The one way into a vault. It is locked, crash-safe and idempotent, and needs no service."""

import os
from collections.abc import Iterable

from vault import files, ids, paths
from vault.events import Event, Session
from vault.projects import checkout, registry
from vault.projects.registry import Project
from vault.redaction import redact_together
from vault.settings import settings
from vault.store import copies, exclusions, folders, sanitizer, session_file, unfinished
from vault.store.sanitizer import learn_secrets, thread_secrets


def capture(
    session: Session, events: Iterable[Event], project: Project | None = None, *, durable: bool = True
) -> list[Event]:
    """Store the events that the session's file lacks, and return them as stored.

    A new session goes to `project`, else to the project of its `cwd`. One that exists stays where it is.
    Sets `session.path` when the session has a file. Without `durable`, the caller makes a new file reach the disk.
    """
    events = exclusions.allowed(session.id, events)
    if path := session_file.locate(session):
        session.path = path
        known = session_file.event_ids(path)  # spares cleaning what a re-read transcript repeats
        repeated = [event for event in events if event.id in known]
        events = [event for event in events if event.id not in known]
        learn_secrets(session.id, repeated)
        if repeated and (whole := _cut_short(session, repeated)):
            return revise(session, whole) + capture(session, events, project)
    if not events:
        return []
    cleaned = clean_events(session, events)

    # Whatever moves or rewrites files locks this folder exclusively, so looking again under it is final.
    with files.Lock(paths.vaults(), shared=True):
        cleaned = exclusions.allowed(session.id, cleaned)
        if not cleaned:
            return []
        path = session_file.locate(session) or _new_path(session, project)
        session.path = path
        with files.Lock(registry.vault_of(path)):
            if os.path.exists(path) and not session_file.lacks_front_matter(path):
                return session_file.append(path, cleaned)
            cleaned = unfinished.settled(cleaned, ())
            session_file.write(path, _described(session, cleaned), cleaned, durable=durable)
            return cleaned


def revise(session: Session, events: Iterable[Event]) -> list[Event]:
    """As `capture`, for a stored session that is read again. Returns the events that are new or changed.

    An event takes the place of the stored one with its id, and a new one goes where it stands among the `events`.
    Stored words that this would lose, which may be someone's own, follow as a replaced note.
    """
    cleaned = clean_events(session, list(events))
    with files.Lock(paths.vaults(), shared=True):
        if not (path := session_file.locate(session)):
            return []
        session.path = path
        with files.Lock(registry.vault_of(path)):
            stored = copies.read(path)
            before = {event.id: event for event in stored.events}
            given = unfinished.settled(exclusions.allowed(session.id, cleaned), before)
            given = [known if (known := before.get(event.id)) and _same(known, event) else event for event in given]
            if all(event is before.get(event.id) for event in given):
                return []
            arriving = copies.SessionCopy(stored.session, given)
            stored.events = copies.unite([arriving, stored], frozenset(), "correction").events
            stored.write(path)
    return [event for event in stored.events if event is not before.get(event.id)]


def replace(session: Session, events: list[Event], project: Project | None) -> None:
    """Store a document's cleaned passages in the place of its earlier ones. With none, its copy is removed.

    What someone added to the copy by hand stays.
    """
    with files.Lock(paths.vaults(), shared=True):
        events = exclusions.allowed(session.id, events)
        session.path = session_file.locate(session) or _new_path(session, project)
        with files.Lock(registry.vault_of(session.path)):
            copy = copies.read(session.path) if os.path.exists(session.path) else copies.SessionCopy(session, [])
            numbered = {event.id for event in events}
            by_hand = [event for event in copy.events if event.type not in copies.DOCUMENT_TYPES]
            for event in (event for event in by_hand if event.id in numbered):
                event.id = ids.random_id()
                copy.as_written.pop(event, None)  # A file that lost cv's front matter has none.
            copy.events = events + by_hand
            if events:
                copy.session = _described(session, events)
            if copy.events or copy.preamble:
                copy.write(session.path)
            else:
                folders.remove_through_links(session.path)


def _cut_short(session: Session, events: list[Event]) -> list[Event]:
    """Of events that the file has, those of which it has only the beginning."""
    stored = session_file.possibly_cut(session.path)
    suspects = [event for event in events if event.id in stored and event.text != stored[event.id]]
    whole = {event.id: event.text for event in clean_events(session, suspects)} if suspects else {}
    cut = {id for id, text in whole.items() if copies.is_beginning(stored[id], text)}
    return [event for event in suspects if event.id in cut]


def _same(one: Event, other: Event) -> bool:
    if one.text != other.text and sanitizer.differ_only_in_masks(one.text, other.text):
        return one.type == other.type
    return (one.type, one.time, one.text, one.data) == (other.type, other.time, other.text, other.data)


def clean_events(session: Session, events: list[Event]) -> list[Event]:
    """As they may be written down."""
    if session.cwd and not session.root:
        session.root = checkout.find(session.cwd).root
    limit = settings().capture.output_characters
    unique = {event.id: event for event in events}.values()
    return sanitizer.clean_together(unique, session.root, limit, thread_secrets(session.id, session.parent))


def _new_path(session: Session, project: Project | None) -> str:
    return (project or registry.register(session.cwd)).file(session_file.relative_path(session))


def _described(session: Session, events: list[Event]) -> Session:
    opening = next((event for event in events if event.type in ("user", "delegation")), events[0])
    # A title is often the first prompt's words, and must not bring back what was forgotten.
    void = exclusions.is_header_void(session.id, exclusions.forgotten_ids())
    (title,) = redact_together([session.title], thread_secrets(session.id, session.parent))
    stored = Session(
        session.id,
        sanitizer.clean_title(session.source),
        title=sanitizer.clean_title(opening.text if void else title or opening.text),
        started_at=session.started_at or events[0].time,
        interactive=session.interactive,
    )
    for name in Session.DETAILS:
        setattr(stored, name, sanitizer.clean_field(getattr(session, name)))
    stored.machine = session.machine or ids.machine_id()
    return stored
