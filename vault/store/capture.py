"""The one way into a vault. It is locked, crash-safe and idempotent, and needs no service."""

from __future__ import annotations

import os

from vault import files, ids, paths
from vault.model import Event, Session
from vault.projects import checkout, registry
from vault.projects.registry import Project
from vault.settings import settings
from vault.store import cleaning, exclusions, session_file, unfinished

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def capture(session: Session, events: Iterable[Event], project: Project | None = None) -> list[Event]:
    """Store the events that the session's file lacks, and return them as stored.

    A new session goes to `project`, else to the project of its `cwd`. One that exists stays where it is.
    Sets `session.path` when the session has a file.
    """
    events = exclusions.allowed(session.id, events)
    if path := session_file.locate(session):
        session.path = path
        known = session_file.event_ids(path)  # spares cleaning what a re-read transcript repeats
        events = [event for event in events if event.id not in known]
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
            if os.path.exists(path):
                return session_file.append(path, cleaned)
            cleaned = unfinished.settled(cleaned, ())
            session_file.write(path, _described(session, cleaned), cleaned)
            return cleaned


def replace(session: Session, events: list[Event], project: Project | None) -> None:
    """Store a document's cleaned passages in the place of its earlier ones. With none, its copy is removed."""
    with files.Lock(paths.vaults(), shared=True):
        events = exclusions.allowed(session.id, events)
        session.path = session_file.locate(session) or _new_path(session, project)
        with files.Lock(registry.vault_of(session.path)):
            if events:
                session_file.write(session.path, _described(session, events), events)
            else:
                files.remove(session.path)


def clean_events(session: Session, events: list[Event]) -> list[Event]:
    """As they may be written down."""
    if session.cwd and not session.root:
        session.root = checkout.find(session.cwd).root
    limit = settings().capture.output_characters
    unique = {event.id: event for event in events}.values()
    return [kept for event in unique if (kept := cleaning.clean_event(event, session.root, limit))]


def _new_path(session: Session, project: Project | None) -> str:
    return (project or registry.register(session.cwd)).file(session_file.relative_path(session))


def _described(session: Session, events: list[Event]) -> Session:
    opening = next((event for event in events if event.type in ("user", "delegation")), events[0])
    # A title is often the first prompt's words, and must not bring back what was forgotten.
    void = f"header:{session.id}" in dict(exclusions.stamps(exclusions.forgotten_ids()))
    stored = Session(
        session.id,
        cleaning.clean_title(session.source),
        title=cleaning.clean_title(opening.text if void else session.title or opening.text),
        started_at=session.started_at or events[0].time,
        interactive=session.interactive,
    )
    for name in Session.DETAILS:
        setattr(stored, name, cleaning.clean_field(getattr(session, name)))
    stored.machine = session.machine or ids.machine_id()
    return stored
