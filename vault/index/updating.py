"""Bringing an index in line with the files."""

from __future__ import annotations

import json
import os

from vault import paths
from vault.errors import CvError, explain
from vault.index import freshness, schema, words
from vault.index.queries import SESSION_COLUMNS
from vault.index.reading import Reading
from vault.index.schema import HOUR_SHIFT, SERIAL_SHIFT, tag
from vault.model import MESSAGE_TYPES, Event, ending_state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from sqlite3 import Connection

# How much of the files one transaction holds in memory.
BATCH_BYTES = 16_000_000
# Elsewhere the title repeats the first prompt, or says nothing.
TITLED_KINDS = ("chat", "document", "recording")
_TYPE_TAGS = {event_type: tag("type", event_type) for event_type in schema.VOICE_OF_TYPE}
_ADD_SESSION = f"""INSERT INTO sessions (file, project, stamp, size, checksum, {", ".join(SESSION_COLUMNS)})
                   VALUES (?, ?, ?, ?, ?{", ?" * len(SESSION_COLUMNS)})"""
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def update(index: Connection, project_ids: list[str], tokens: dict[str, str]) -> None:
    changed: list[str] = []
    fingerprints = {}
    for project in project_ids:
        listing = freshness.scan(project)
        fingerprints[project] = freshness.fingerprint(listing)
        stamps = {
            _storable(f"{project}/{folder}/{name}"): stamp
            for folder, (names, found) in listing.items()
            for name, stamp in zip(names, found, strict=True)
        }
        sql = """SELECT file, stamp FROM sessions WHERE project = ?1
                 UNION ALL SELECT file, stamp FROM damaged WHERE project = ?1"""
        indexed = dict(index.execute(sql, (project,)))
        changed += sorted(file for file in stamps.keys() | indexed.keys() if stamps.get(file) != indexed.get(file))
    unsettled = update_files(index, changed)
    with index:
        index.execute("BEGIN IMMEDIATE")
        for project, fingerprint in fingerprints.items():
            if os.path.isdir(paths.vaults(project)):
                state = ("", "") if project in unsettled else (fingerprint, tokens.get(project, ""))
                index.execute("INSERT OR REPLACE INTO vaults VALUES (?, ?, ?)", (project, *state))
            else:
                index.execute("DELETE FROM vaults WHERE project = ?", (project,))


def update_files(index: Connection, changed: Iterable[str]) -> set[str]:
    """Index these files, named from the vaults folder. Returns the projects that must be looked at again."""
    waiting, unsettled = list(dict.fromkeys(changed))[::-1], set[str]()
    while waiting:
        with index:
            index.execute("BEGIN IMMEDIATE")
            batch = _Batch(index)
            while waiting and batch.size < BATCH_BYTES:
                batch.take(waiting.pop())
            batch.write()
        unsettled |= batch.unsettled
    return unsettled


class _Batch:
    """Rows are gathered and written in the order of their keys, as the full-text index starts a segment otherwise."""

    def __init__(self, index: Connection) -> None:
        self.index = index
        self.size = 0
        self.unsettled: set[str] = set()
        self._touched: set[tuple[str, str]] = set()
        self._serials: dict[int, int] = {}
        self._hours: dict[tuple[str, int], int] = {}
        self._removed: list[tuple[int, str]] = []
        self._added: list[tuple[int, int, int, int, Event, _Labels]] = []

    def take(self, file: str) -> None:
        project, path = file.partition("/")[0], paths.vaults(file)
        known = self.index.execute("SELECT key, size, checksum FROM sessions WHERE file = ?", (file,)).fetchone()
        self.index.execute("DELETE FROM damaged WHERE file = ?", (file,))
        reading = self._read(project, file, path, known[1:] if known else ())
        if known and not (reading and reading.appended):
            self._remove(known[0])
        if not reading:
            return
        session, state = reading.session, (reading.stamp, reading.size, reading.checksum)
        if reading.appended:
            key, position, turn = known[0], *self._extend(known[0], reading)
        else:
            details = [getattr(session, name) for name in SESSION_COLUMNS]
            key, position, turn = self.index.execute(_ADD_SESSION, (file, project, *state, *details)).lastrowid, 0, 0
        self._touched.add((project, session.id))
        labels = _Labels(project, session.source, session.kind, session.title)
        for event in reading.events:
            self._added.append((self._new_key(project, event), key, position, turn, event, labels))
            position += 1
            turn += event.type in MESSAGE_TYPES
            self.size += len(event.text) + 500

    def _read(self, project: str, file: str, path: str, known: tuple[int, ...]) -> Reading | None:
        stamp = 0
        try:
            stamp = freshness.stamp(os.stat(path))
            reading = Reading(path, *known)
            _check_storable(reading)
        except (OSError, CvError, ValueError) as error:
            cause = _storable(explain(error))
            if "\\udc" in file:
                cause = "Its name is not UTF-8. Rename it."
            elif not os.path.lexists(path):
                return None
            elif stamp and isinstance(error, OSError) and not isinstance(error, PermissionError | IsADirectoryError):
                stamp = 0  # the next try may go better
                self.unsettled.add(project)
            self.index.execute("INSERT INTO damaged VALUES (?, ?, ?, ?)", (file, stamp, project, cause))
            return None
        if not reading.settled:
            self.unsettled.add(project)
        return reading

    def _extend(self, key: int, reading: Reading) -> tuple[int, int]:
        """Returns how many events and how many messages the session had."""
        sql = "SELECT event_count, ended_at FROM sessions WHERE key = ?"
        count, ended_at = self.index.execute(sql, (key,)).fetchone()
        ended_at = max([ended_at] * bool(count) + [event.time for event in reading.events], default=ended_at)
        self.index.execute(
            "UPDATE sessions SET stamp = ?, size = ?, checksum = ?, event_count = ?, ended_at = ? WHERE key = ?",
            (reading.stamp, reading.size, reading.checksum, count + len(reading.events), ended_at, key),
        )
        sql = f"SELECT coalesce(max(turn) + 1, 0) FROM events WHERE session = ? AND {schema.IS_MESSAGE}"
        return count, self.index.execute(sql, (key,)).fetchone()[0]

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
        sql = "SELECT id, project, source, kind, title FROM sessions WHERE key = ?"
        session_id, project, *described = run(sql, (session,)).fetchone()
        labels = _Labels(project, *described)
        self._touched.add((project, session_id))
        sql = "SELECT key, position, type, text FROM events JOIN bodies USING (key) WHERE session = ?"
        for key, position, event_type, text in run(sql, (session,)):
            self._removed.append((key, labels.indexed(position, event_type, text)))
            self._hours[project, key >> HOUR_SHIFT] = self._hours.get((project, key >> HOUR_SHIFT), 0) - 1
            self.size += len(text) + 100
        run("DELETE FROM endings WHERE event IN (SELECT key FROM events WHERE session = ?)", (session,))
        run("DELETE FROM bodies WHERE key IN (SELECT key FROM events WHERE session = ?)", (session,))
        run("DELETE FROM events WHERE session = ?", (session,))
        run("DELETE FROM sessions WHERE key = ?", (session,))

    def write(self) -> None:
        many, added = self.index.executemany, sorted(self._added, key=lambda row: row[0])
        many(
            "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)",
            ((key, session, position, turn, e.id, e.type, e.time) for key, session, position, turn, e, _ in added),
        )
        many(
            "INSERT INTO bodies VALUES (?, ?, ?)",
            ((key, event.text, _to_json(event.data) if event.data else "") for key, _, _, _, event, _ in added),
        )
        many(
            "INSERT INTO endings VALUES (?, ?, ?, ?)",
            (
                (_storable(target), labels.project, key, ending_state(event.type))
                for key, _, _, _, event, labels in added
                if "ends" in event.data
                for target in event.ends
            ),
        )
        many(
            "INSERT INTO hours VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET events = events + excluded.events",
            ((*place, change) for place, change in self._hours.items()),
        )
        # Of two files with one id, the fuller one counts.
        many(
            """UPDATE sessions AS s INDEXED BY sessions_by_id SET shadowed = EXISTS (
                   SELECT 1 FROM sessions o INDEXED BY sessions_by_id
                   WHERE o.id = s.id AND o.project = s.project AND (o.event_count, o.file) > (s.event_count, s.file))
               WHERE project = ? AND id = ?""",
            self._touched,
        )
        many("INSERT OR REPLACE INTO vaults VALUES (?, '', '')", {(project,) for project, _ in self._touched})
        many("INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)", sorted(self._removed))
        many(
            "INSERT INTO words (rowid, text) VALUES (?, ?)",
            ((key, labels.indexed(position, e.type, e.text)) for key, _, position, _, e, labels in added),
        )


class _Labels:
    """What a session adds to the indexed text of its events."""

    def __init__(self, project: str, source: str, kind: str, title: str) -> None:
        self.project = project
        sources = sorted({source.lower(), *["browser"] * (kind == "chat")})
        self._tags = " ".join([tag("project", project), *(tag("source", name) for name in sources)])
        self._title = title if kind in TITLED_KINDS and not title.startswith("Untitled") else ""

    def indexed(self, position: int, event_type: str, text: str) -> str:
        row = f"{words.searchable(text)} {self._tags} {_TYPE_TAGS[event_type]}"
        if event_type in MESSAGE_TYPES and (name := words.speaker(text)):
            row += " " + tag("speaker", name)
        if self._title and not position and self._title.rstrip("…") not in text:
            row += " " + words.searchable(self._title)
        return row


def _check_storable(reading: Reading) -> None:
    """JSON escapes in a hand-written file can spell what SQLite refuses. That must fail one file, not the batch."""
    "".join([str(getattr(reading.session, name)) for name in SESSION_COLUMNS]).encode()
    for event in reading.events:
        if not (event.id.isascii() and event.text.isascii() and event.time[5].isdigit()):
            (event.id + event.text).encode()
            schema.hour_of(event.time)


def _storable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
