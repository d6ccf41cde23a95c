"""Where a new process can go on reading a long transcript. Only a cache: without it, reading starts from the top."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress

from agent.adapter.reader import Reader
from agent.adapter.records import MALFORMED
from agent.transcripts import ledger
from vault.errors import DamagedFileError
from vault.events import Session
from vault.store import session_file
from vault.store.sanitizer import clean_text


def save(reader: Reader, sessions: Iterable[Session], *, screened: bool) -> None:
    """Once all that it has read is stored. If `screened`, some was left out, which an import must still read."""
    if not reader.bookmark:
        return
    with suppress(OSError):
        stored = [[each.id, each.native_id, each.kind, os.path.getsize(each.path)] for each in sessions if each.path]
        text = json.dumps(saved := (stored, reader.bookmark))
        if clean_text(text) == text:  # a folder's or branch's name could hold a secret
            ledger.put({(ledger.SCREENED_BOOKMARK if screened else ledger.BOOKMARK, reader.path): saved})


def resume(reader: Reader, *, screened: bool = False) -> list[Session]:
    """Move a new reader past what is stored, unless a session's file has shrunk or gone. Returns those sessions."""
    if not reader.may_resume():
        return []
    for kind in (ledger.SCREENED_BOOKMARK, ledger.BOOKMARK) if screened else (ledger.BOOKMARK,):
        with suppress(OSError, DamagedFileError, *MALFORMED):
            if saved := ledger.get(kind, reader.path):
                stored, bookmark = saved
                sessions = [_stored(reader.source, *session) for session in stored]
                reader.resume(bookmark)
                return sessions
        reader.reset()
    return []


def _stored(source: str, id: str, native_id: str, kind: str, size: int) -> Session:
    session = Session(id, source, native_id=native_id, kind=kind)
    session.path = session_file.locate(session) or ""
    if os.path.getsize(session.path) < size:
        raise ValueError("it has shrunk")
    return session
