"""Turning session files into rows, within one transaction."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from sqlite3 import Connection
from typing import Any

from vault import paths
from vault.errors import CvError, explain
from vault.events import SPOKEN_TYPES, Event, Session, ending_state
from vault.index import schema, shards, words
from vault.index.file_slices import HandWrittenError, Reading, open_session_file
from vault.index.freshness import stamp
from vault.index.schema import ALONE, HOUR_SHIFT, NAMED, SERIAL_SHIFT, SESSION_COLUMNS, UNITED, tag
from vault.index.texts import PLACE, Texts
from vault.store import exclusions
from vault.text.tokens import unaccented

# How much text is held in memory before it is written.
BATCH_BYTES = 16_000_000
_TYPE_TAGS = {event_type: tag("type", event_type) for event_type in schema.VOICE_OF_TYPE}
_ADD_SESSION = f"""INSERT INTO sessions
                       (file, project, stamp, size, checksum, identity, names, {", ".join(SESSION_COLUMNS)})
                   VALUES (?, ?, ?, ?, ?, ?, ?{", ?" * len(SESSION_COLUMNS)})"""
_EXTEND_SESSION = """UPDATE sessions SET stamp = ?1, size = ?2, checksum = ?3, event_count = event_count + ?4,
                         ended_at = coalesce(CASE WHEN event_count THEN max(ended_at, ?5) ELSE ?5 END, ended_at)
                     WHERE key = ?6"""
_HAS_FAILED = re.compile('"exit_code":[1-9-]').search


class Batch:
    """Rows are gathered and written in the order of their keys, as the full-text index starts a segment otherwise."""

    def __init__(self, index: Connection, *, just_masked: bool = False) -> None:
        self.index = index
        self._just_masked = just_masked
        self.is_full = False
        self._held = 0
        self.unsettled: set[str] = set()
        self._touched: set[tuple[str, str]] = set()
        self._forgotten = exclusions.forgotten_ids()
        self._to_unite: set[tuple[str, str]] = set()
        self._serials: dict[int, int] = {}
        self._hours: dict[tuple[str, int], int] = {}
        self._texts, self._shard = Texts(index), 0
        self._removed: dict[int, list[tuple[int, str]]] = {}  # by shard
        self._added: list[tuple[tuple[Any, ...], Event, _Labels]] = []  # each with its row of `events`

    def take(self, file: str) -> None:
        """Index the file, named from the vaults folder, as it now is: changed, new, damaged or gone."""
        project, path, file_stamp = file.partition("/")[0], paths.vaults(file), 0
        self.index.execute("DELETE FROM damaged WHERE file = ?", (file,))
        try:
            file_stamp = stamp(os.stat(path))
            try:
                self._read(project, file, whole=False)
            except HandWrittenError:
                self.write()
                self._read(project, file, whole=True)
        except (OSError, CvError, ValueError) as error:
            if known := self._known(file):
                if self._added and self._added[-1][0][1] == known[0]:
                    self.write()
                self._remove(known[0])
            is_misnamed = "\\udc" in file
            if not (is_misnamed or os.path.lexists(path)):
                return
            if file_stamp and isinstance(error, OSError) and not isinstance(error, PermissionError | IsADirectoryError):
                file_stamp = 0  # the next try may go better
                self.unsettled.add(project)
            cause = "Its name is not UTF-8. Rename it." if is_misnamed else storable(explain(error))
            self.index.execute("INSERT INTO damaged VALUES (?, ?, ?, ?)", (file, file_stamp, project, cause))

    def finish(self) -> None:
        """Write what is left. Sessions that are more than one file's events are read again, from all their files."""
        self.write()
        for project, session_id in sorted(self._to_unite):
            self._unite(project, session_id)
        self.write()

    def _known(self, file: str) -> tuple[int, int, int] | None:
        sql = "SELECT key, size, checksum FROM sessions WHERE file = ?"
        return self.index.execute(sql, (file,)).fetchone()  # type: ignore[no-any-return]

    def _read(self, project: str, file: str, *, whole: bool) -> None:
        with open_session_file(paths.vaults(file)) as opened:
            reading, key, position, turn = Reading(opened, whole=whole, just_masked=self._just_masked), 0, 0, 0
            role, united_until = ALONE, ""
            if (known := self._known(file)) and reading.skip(*known[1:]):
                key = known[0]
                sql = f"""SELECT role, ended_at, event_count, (SELECT coalesce(max(turn) + 1, 0) FROM events
                          WHERE session = ?1 AND {schema.IS_MESSAGE}) FROM sessions WHERE key = ?1"""
                role, united_until, position, turn = self.index.execute(sql, (key,)).fetchone()
            elif known:
                self._remove(known[0])
            for session, events in reading.slices():
                _check_storable(session, events)
                state = (reading.stamp, reading.size, reading.checksum)
                if key:
                    latest = max((event.time for event in events), default=None)
                    self.index.execute(_EXTEND_SESSION, (*state, len(events), latest, key))
                    # What is later than all of a united session just follows it, which keeps a live one cheap.
                    stands_alone = role == ALONE or (role == UNITED and all(e.time > united_until for e in events))
                else:
                    key = self._add_session(file, state, session)
                    stands_alone = len(self._files_of(project, session.id)) == 1
                if not (stands_alone and self._forgotten.isdisjoint([session.id, *(event.id for event in events)])):
                    self._to_unite.add((project, session.id))
                if (project, session.id) not in self._to_unite:
                    self._add_events(key, project, session, events, position, turn)
                position += len(events)
                turn += sum(event.type in SPOKEN_TYPES for event in events)
        if not reading.stamp:
            self.unsettled.add(project)

    def _unite(self, project: str, session_id: str) -> None:
        from vault.index import united_copies

        rows = self._files_of(project, session_id)
        states = {file: (stamp, size, checksum) for _, file, stamp, size, checksum in rows}
        parts = united_copies.read(list(states), session_id, self._forgotten)
        if len(parts) < len(rows):
            self.unsettled.add(project)
        for key, *_ in rows:
            self._remove(key)
        for part in parts:
            file_stamp, size, checksum = states[part.file]
            key = self._add_session(part.file, (file_stamp, size * (part.stamp == file_stamp), checksum), part.session)
            sql = "UPDATE sessions SET role = ?, forgotten_id = ? WHERE key = ?"
            self.index.execute(sql, (part.role, part.forgotten_id, key))
            self._add_events(key, project, part.session, part.events, 0, 0)

    def _files_of(self, project: str, session_id: str) -> list[tuple[int, str, int, int, int]]:
        sql = """SELECT key, file, stamp, size, checksum FROM sessions INDEXED BY sessions_by_id
                 WHERE id = ? AND project = ?"""
        return self.index.execute(sql, (session_id, project)).fetchall()

    def _add_session(self, file: str, state: tuple[int, int, int], session: Session) -> int:
        names = unaccented(f"{session.title} {session.git_branch} {session.id}")
        details = [_identity(session), names, *(getattr(session, name) for name in SESSION_COLUMNS)]
        return self.index.execute(_ADD_SESSION, (file, file.partition("/")[0], *state, *details)).lastrowid or 0

    def _add_events(self, key: int, project: str, session: Session, events: list[Event], first: int, turn: int) -> None:
        self._touched.add((project, _identity(session)))
        labels = _Labels(project, session.source, session.kind, session.title)
        self._shard = self._shard or shards.with_room(self.index)
        stored = zip(events, self._texts.add(events, self._shard), strict=True)
        for position, (event, (place, data)) in enumerate(stored, first):
            marks = '"answer":' in data or '"approved_plan":' in data, bool(_HAS_FAILED(data))
            row = (self._new_key(project, event), key, position, turn, event.id, event.type, event.time, *place, *marks)
            self._added.append((row, event, labels))
            turn += event.type in SPOKEN_TYPES
            self._held += len(event.text) + 500
        self._write_if_full()

    def _write_if_full(self) -> None:
        if self._held >= BATCH_BYTES:
            self.is_full = True
            self.write()

    def _new_key(self, project: str, event: Event) -> int:
        hour = schema.hour_of(event.time)
        if hour not in self._serials:
            sql = "SELECT max(key) FROM events WHERE key BETWEEN ? AND ?"
            (last,) = self.index.execute(sql, (hour << HOUR_SHIFT, (hour + 1 << HOUR_SHIFT) - 1)).fetchone()
            self._serials[hour] = (last or hour << HOUR_SHIFT) >> SERIAL_SHIFT
        self._serials[hour] += 1
        self._hours[project, hour] = self._hours.get((project, hour), 0) + 1
        return self._serials[hour] << SERIAL_SHIFT | schema.traits(event.type, len(event.text))

    def _remove(self, session: int) -> None:
        run = self.index.execute
        sql = "SELECT id, role, identity, project FROM sessions WHERE key = ?"
        session_id, role, identity, project = run(sql, (session,)).fetchone()
        if role != ALONE:
            self._to_unite.add((project, session_id))
        for shard, key, text in _indexed(self._texts, "e.session = ?", session):
            self._removed.setdefault(shard, []).append((key, text))
            self._hours[project, key >> HOUR_SHIFT] = self._hours.get((project, key >> HOUR_SHIFT), 0) - 1
            self._held += len(text) + 100
            self._write_if_full()
        run("DELETE FROM endings WHERE event IN (SELECT key FROM events WHERE session = ?)", (session,))
        self._texts.blank(session)
        run("DELETE FROM events WHERE session = ?", (session,))
        run("DELETE FROM sessions WHERE key = ?", (session,))
        self._touched.add((project, identity))

    def write(self) -> None:
        many, added = self.index.executemany, sorted(self._added, key=lambda each: each[0][0])
        many("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (row for row, _, _ in added))
        many(
            "INSERT INTO endings VALUES (?, ?, ?, ?)",
            (
                (storable(target), labels.project, row[0], ending_state(event.type))
                for row, event, labels in added
                if "ends" in event.data
                for target in event.ends
            ),
        )
        many(
            "INSERT INTO hours VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET events = events + excluded.events",
            ((*place, change) for place, change in self._hours.items()),
        )
        # A chat that was placed by hand shares no ids with its import. The fuller counts, and else the import.
        many(
            f"""UPDATE sessions AS s INDEXED BY sessions_by_identity SET shadowed = role = {NAMED} OR EXISTS (
                   SELECT 1 FROM sessions o INDEXED BY sessions_by_identity
                   WHERE o.identity = s.identity AND o.project = s.project AND o.role != {NAMED}
                     AND o.id IS NOT s.parent AND s.id IS NOT o.parent
                     AND (o.event_count, o.id = o.identity, o.file) > (s.event_count, s.id = s.identity, s.file))
               WHERE project = ? AND identity = ?""",
            self._touched,
        )
        many("INSERT OR REPLACE INTO vaults VALUES (?, '', '')", {(project,) for project, _ in self._touched})
        for shard, rows in self._removed.items():
            shards.remove(self.index, shard, sorted(rows))
        if rows := [(row[0], labels.indexed(row[2], event.type, event.text)) for row, event, labels in added]:
            shards.add(self.index, self._shard, rows)
        self._held, self._shard, self._added, self._removed, self._hours, self._touched = 0, 0, [], {}, {}, set()


def rows_of_shard(index: Connection, shard: int) -> Iterator[tuple[int, str]]:
    """Gives the key and the indexed text of each event in it."""
    span = index.execute("SELECT first, last FROM shards WHERE number = ?", (shard,)).fetchone()
    for _, key, text in _indexed(Texts(index), "e.key BETWEEN ? AND ? AND shard = ? ORDER BY e.key", *span, shard):
        yield key, text


def _indexed(texts: Texts, where: str, *values: int) -> Iterator[tuple[int, int, str]]:
    """Gives the shard, key and indexed text of these events `e`."""
    sql = f"""SELECT shard, e.key, position, type, project, source, kind, title, {PLACE}
              FROM events e CROSS JOIN blocks b ON b.key = block CROSS JOIN sessions s ON s.key = session
              WHERE {where}"""
    labels = lru_cache(_Labels)
    for shard, key, position, event_type, project, source, kind, title, *place in texts.index.execute(sql, values):
        yield shard, key, labels(project, source, kind, title).indexed(position, event_type, texts.text(*place))


def _identity(session: Session) -> str:
    """Gives what its copies share.

    A chat that was placed by hand has another id than its import, but the same address.
    """
    if session.kind != "chat":
        return session.id
    from vault.store import chat_ids

    return chat_ids.id_at(session.url) or session.id


class _Labels:
    """What a session adds to the indexed text of its events."""

    def __init__(self, project: str, source: str, kind: str, title: str) -> None:
        self.project = project
        sources = sorted({source.lower(), "browser"}) if kind == "chat" else [source.lower()]
        self._tags = " ".join([tag("project", project), *(tag("source", name) for name in sources)])
        self._kind, self._title = kind, title

    def indexed(self, position: int, event_type: str, text: str) -> str:
        searched = text if position else words.titled(text, self._kind, self._title)
        return f"{words.searchable(searched)} {self._tags} {_TYPE_TAGS[event_type]}"


def _check_storable(session: Session, events: list[Event]) -> None:
    """JSON escapes in a hand-written file can spell what SQLite refuses. That must fail one file, not the batch."""
    "".join([str(getattr(session, name)) for name in SESSION_COLUMNS]).encode()
    for event in events:
        if not (event.id.isascii() and event.text.isascii() and event.time[5].isdigit()):
            (event.id + event.text).encode()
            schema.hour_of(event.time)


def storable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
