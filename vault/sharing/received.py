"""Keeping a teammate's share in the vault, as one session that has nothing in common with the user's own.

Its ids are made here, from the share's, so it cannot name anything else. What its author typed gets a type of its
own, so whatever looks for the user's words passes it over.
"""

import os
from collections.abc import Set
from typing import Literal, NamedTuple

from vault import files, ids, paths
from vault.errors import CvError
from vault.events import SHARED, TEAMMATE, Event, Session
from vault.projects import registry
from vault.projects.registry import Project
from vault.store import copies, exclusions, folders, session_file
from vault.store.copies import SessionCopy

State = Literal["new", "updated", "unchanged", "withdrawn", "forgotten", "own"]


class Receipt(NamedTuple):
    state: State
    session: Session  # as the vault has it
    events: int = 0  # those that are new or changed


def local_id(share_id: str) -> str:
    return ids.stable_id(SHARED, share_id)


def is_own(share_id: str) -> bool:
    """Tells whether the user has the session that this share was made from."""
    return any(session_file.locate(Session(share_id, "", kind=kind)) for kind in ("main", "chat"))


def require_unpaused() -> None:
    if exclusions.paused_since():
        raise CvError("Capture is paused, so no share is taken in. Run `cv resume`, then try again.")


def take(share: SessionCopy, project: Project | None, remote: str = "") -> Receipt:
    """Stores a parsed share in the place of its earlier state. With no `project` it only tells what that would do.

    `remote` is where it was pulled from. A file never takes the place of what was pulled.
    """
    arriving = _localised(share, remote)
    session = arriving.session
    require_unpaused()
    if is_own(share.session.id):
        return Receipt("own", session)
    with files.Lock(paths.vaults(), shared=True):
        forgotten = exclusions.forgotten_ids()
        if {session.id, share.session.id} & forgotten:
            return Receipt("forgotten", session)
        path = session_file.locate(session) or (project.file(session_file.relative_path(session)) if project else "")
        with files.Lock(registry.vault_of(path) if path else paths.vaults(), shared=not path):
            stored = _stored(path)
            if stored and stored.session.url not in ("", remote):
                if not remote:
                    return Receipt("unchanged", stored.session)
                if project and registry.vault_of(path) != project.path:
                    raise CvError(f"A share with its id was pulled into another project, from {stored.session.url}.")
            if not (updated := _updated(arriving, stored, forgotten)).events:
                return Receipt("forgotten", session)
            updated.session.path = path
            if stored and updated.render() == stored.render():
                return Receipt("unchanged", updated.session)
            if project:
                updated.write(path)
    known = {(event.id, event.text) for event in stored.events} if stored else set()
    changed = sum((event.id, event.text) not in known for event in updated.events)
    return Receipt("updated" if stored else "new", updated.session, changed)


def drop(session: Session) -> None:
    """Removes a share that was withdrawn. What the user wrote in its file by hand stays."""
    with files.Lock(paths.vaults(), shared=True):
        if not (path := session_file.locate(session)):
            return
        with files.Lock(registry.vault_of(path)):
            if not (stored := _stored(path)):
                return
            stored.events = [event for event in stored.events if not event.shared_by]
            if stored.events or stored.preamble:
                stored.session = Session(session.id, SHARED, title="Notes on a withdrawn share", kind=SHARED)
                stored.session.started_at = session.started_at
                stored.write(path)
            else:
                folders.remove_through_links(path)


def _localised(share: SessionCopy, remote: str) -> SessionCopy:
    theirs = share.session
    session = Session(local_id(theirs.id), SHARED, kind=SHARED, native_id=theirs.id, url=remote)
    for name in ("title", "started_at", "shared_by", "git_branch", "git_commit"):
        setattr(session, name, getattr(theirs, name))
    events = [
        Event(
            ids.stable_id(SHARED, theirs.id, event.id),
            TEAMMATE if event.type == "user" else event.type,
            event.time,
            event.text,
            event.data | {"shared_by": theirs.shared_by, "origin": event.id},
        )
        for event in share.events
    ]
    # Entries head the share for its readers. Their times would upset the order of the turns here.
    return SessionCopy(session, sorted(events, key=lambda event: event.type == SHARED))


def _stored(path: str) -> SessionCopy | None:
    if not os.path.exists(path) or session_file.lacks_front_matter(path):
        return None
    if (stored := copies.read(path)).session.kind != SHARED:
        raise CvError(f"It would take the place of {path}, which is not a share.")
    return stored


def _updated(arriving: SessionCopy, stored: SessionCopy | None, forgotten: Set[str]) -> SessionCopy:
    """Of the stored events, only the user's own stay: those written by hand, and those in which text was forgotten."""
    masked = {ids.surviving_id(event.id, forgotten) for event in arriving.events if event.id in forgotten}
    kept = [event for event in (stored.events if stored else ()) if event.id in masked or not event.shared_by]
    events = [event for event in arriving.events if event.data["origin"] not in forgotten]
    session = arriving.session
    # The merge rewrites the front matter that it is given.
    events = copies.unite(
        [SessionCopy(Session(session.id, SHARED), each) for each in (events, kept)], forgotten, "correction"
    ).events
    if exclusions.is_header_void(session.id, forgotten):  # the share's own may hold forgotten text
        known = stored.session if stored else copies.bare(session, events)
        session.title, session.git_branch = known.title, known.git_branch
        session.shared_by = known.shared_by or session.shared_by
    return SessionCopy(session, events, *((stored.properties, stored.preamble) if stored else ()))
