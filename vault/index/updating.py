"""Bringing the index in line with the files."""

from __future__ import annotations

import json
import os

from vault import paths
from vault.errors import CvError, explain
from vault.index import freshness
from vault.index.queries import SESSION_COLUMNS
from vault.model import Event, ending_state
from vault.store import session_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection


def update(index: Connection, project_ids: list[str]) -> None:
    index.execute("PRAGMA synchronous = NORMAL")
    for project in project_ids:
        with index:
            index.execute("BEGIN IMMEDIATE")
            _update_project(index, project)


def _update_project(index: Connection, project: str) -> None:
    stamps = freshness.scan(project)
    indexed = dict(index.execute("SELECT file, stamp FROM sessions WHERE project = ?", (project,)))
    index.execute("DELETE FROM damaged WHERE project = ?", (project,))
    for file in indexed:
        if indexed[file] != stamps.get(file):
            _remove(index, file)
    for file in sorted(stamps):
        if indexed.get(file) != stamps[file]:
            try:
                stamps[file] = _add(index, project, file)
            except (OSError, CvError) as error:
                index.execute("INSERT INTO damaged VALUES (?, ?, ?)", (file, project, explain(error)))
    # Of two files with one id, the fuller one counts.
    index.execute(
        """UPDATE sessions AS s SET shadowed = EXISTS (
               SELECT 1 FROM sessions o INDEXED BY sessions_by_id
               WHERE o.id = s.id AND o.project = s.project AND (o.event_count, o.file) > (s.event_count, s.file))
           WHERE project = ?""",
        (project,),
    )
    index.execute("INSERT OR REPLACE INTO vaults VALUES (?, ?)", (project, freshness.fingerprint(stamps)))


def _remove(index: Connection, file: str) -> None:
    (key,) = index.execute("SELECT key FROM sessions WHERE file = ?", (file,)).fetchone()
    index.execute("DELETE FROM endings WHERE event IN (SELECT key FROM events WHERE session = ?)", (key,))
    index.execute("DELETE FROM bodies WHERE key IN (SELECT key FROM events WHERE session = ?)", (key,))
    index.execute("DELETE FROM events WHERE session = ?", (key,))
    index.execute("DELETE FROM sessions WHERE key = ?", (key,))


def _add(index: Connection, project: str, file: str) -> str:
    with open(paths.vaults(file), "rb") as handle:
        status = os.fstat(handle.fileno())
        content = session_file.committed(handle.read())
    session, events = session_file.parse(content, paths.vaults(file), status.st_mtime)
    # The committed size, so that an append caught half-way is read again.
    stamp = freshness.stamp(len(content), status)
    values = [file, stamp, project, *(getattr(session, name) for name in SESSION_COLUMNS)]
    columns, marks = ", ".join(SESSION_COLUMNS), ", ".join("?" * len(values))
    key = index.execute(f"INSERT INTO sessions (file, stamp, project, {columns}) VALUES ({marks})", values).lastrowid
    for position, event in enumerate(events):
        _add_event(index, key, position, event)
    return stamp


def _add_event(index: Connection, session: int | None, position: int, event: Event) -> None:
    row = (session, position, event.id, event.type, event.time)
    key = index.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
    index.execute(
        "INSERT INTO bodies VALUES (?, ?, ?)", (key, event.text, json.dumps(event.data) if event.data else "")
    )
    index.executemany(
        "INSERT INTO endings VALUES (?, ?, ?)", [(id, key, ending_state(event.type)) for id in event.ends]
    )
