"""The decisions and problems that briefs infer, across sessions.

Reading every message takes seconds in a large vault, so each session's result is cached until its file changes.
"""

from __future__ import annotations

import marshal
import os
from time import monotonic

from vault import files, paths
from vault.index import queries
from vault.index.database import healing
from vault.index.queries import Filter
from vault.model import DONE, REPLACED, REWOUND, Event
from vault.projects.registry import Project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection
    from typing import Any

    Row = tuple[str, str, str, str, dict[str, Any]]

_CLOSING_STATE = {"decision": REPLACED, "problem": DONE}


@healing
def inferred_entries(index: Connection, wanted: Filter, query: str, *, closed: bool) -> list[Event]:
    """Those of `wanted`'s one type, the newest first."""
    (entry_type,), state = wanted.types, _CLOSING_STATE[wanted.types[0]]
    ended = set(index.execute("SELECT project, target FROM endings WHERE state = ?", (state,)))
    if query.strip():
        from vault.search.finding import text_filter

        matches = text_filter(query)
    caches: dict[str, _Cache] = {}
    found: dict[str, Event] = {}
    oldest_needed = ""
    for file, stamp, session, project, source, ended_at in _conversations(index, wanted):
        if ended_at < oldest_needed:
            break
        cache = caches.get(project) or caches.setdefault(project, _Cache(project))
        for row in cache.rows(index, file, stamp):
            event_id, kind, time, text, _ = row
            in_span = wanted.since <= time <= (wanted.until or time)
            if kind == entry_type and in_span and (closed or (project, event_id) not in ended):
                if query.strip() and not matches(text):
                    continue
                event = found.setdefault(event_id, Event(*row))
                event.session, event.project, event.source = session, cache.name, source
                event.state = state if (project, event_id) in ended else ""
        if wanted.limit and not oldest_needed and len(found) >= wanted.limit:
            oldest_needed = sorted(event.time for event in found.values())[-wanted.limit]
    for cache in caches.values():
        cache.save()
    return sorted(found.values(), key=lambda event: (event.time, event.id), reverse=True)[: wanted.limit]


@healing
def read_ahead(index: Connection, wanted: Filter, seconds: float) -> int:
    """Fill the cache for about this long. Returns how many sessions `inferred_entries` might still have to read."""
    caches: dict[str, _Cache] = {}
    unread = 0
    for file, stamp, _, project, _, _ in _conversations(index, wanted):
        cache = caches.get(project) or caches.setdefault(project, _Cache(project))
        if cache.has(file, stamp):
            continue
        if seconds > 0:
            start = monotonic()
            cache.rows(index, file, stamp)
            seconds -= monotonic() - start
        else:
            unread += 1
    for cache in caches.values():
        cache.save()
    return unread


def _conversations(index: Connection, wanted: Filter) -> list[tuple[str, str, str, str, str, str]]:
    untyped = Filter(wanted.projects, sources=wanted.sources, since=wanted.since, until=wanted.until)
    where, values = untyped.where(events=False)
    sql = f"""SELECT file, stamp, id, project, source, ended_at FROM sessions s
              WHERE {where} AND kind NOT IN ('subagent', 'log', 'document') ORDER BY ended_at DESC, id"""
    return index.execute(sql, values).fetchall()


def infer_from(index: Connection, file: str) -> list[Event]:
    """All of one session's, closed or not. `file` is relative to the vaults folder."""
    from vault.brief.inference import infer

    said = queries.select_events(index, "s.file = ? AND +e.type IN ('user', 'agent') ORDER BY e.position", [file])
    for event in said:
        event.state = event.state if event.state == REWOUND else ""
    return infer(said)


class _Cache:
    def __init__(self, project: str) -> None:
        self.name = Project(project).name
        self._path = paths.cache("inferred", project)
        self._changed = False
        # An upgrade may infer differently.
        self._version = os.stat(os.path.join(os.path.dirname(os.path.dirname(__file__)), "brief")).st_mtime_ns
        self._by_file: dict[str, tuple[str, list[Row]]] = {}
        try:
            with open(self._path, "rb") as file:
                version, by_file = marshal.loads(file.read())
        except (OSError, EOFError, ValueError, TypeError):
            return
        if version == self._version:
            self._by_file = by_file

    def has(self, file: str, stamp: str) -> bool:
        return file in self._by_file and self._by_file[file][0] == stamp

    def rows(self, index: Connection, file: str, stamp: str) -> list[Row]:
        if not self.has(file, stamp):
            rows = [(event.id, event.type, event.time, event.text, event.data) for event in infer_from(index, file)]
            self._by_file[file], self._changed = (stamp, rows), True
        return self._by_file[file][1]

    def save(self) -> None:
        if not self._changed:
            return
        current = {file: known for file, known in self._by_file.items() if os.path.exists(paths.vaults(file))}
        try:
            files.write_atomically(self._path, marshal.dumps((self._version, current)), durable=False)
        except OSError:  # read-only inside an agent's sandbox
            return
