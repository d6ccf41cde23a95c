"""Look-ups by id and by filter."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import dropwhile, islice

from vault import paths
from vault.errors import CvError
from vault.events import REQUEST_TYPES, Event, Session
from vault.index import words
from vault.index.filters import Filter
from vault.index.full_text import LAST_KEY, FullText, Row
from vault.index.schema import ALONE, HOUR_SHIFT, IS_ENDED, IS_MESSAGE, SESSION_COLUMNS, STATE, UNITED, hour_of
from vault.index.snapshot import healing
from vault.index.texts import PLACE
from vault.projects.registry import Project

SHORTEST_PREFIX = 4
FIRST_LOADED, EVENTS_AT_ONCE = 4, 500
_EVENTS = f"""SELECT e.id, e.type, e.time, s.id, s.project, s.source, {STATE}, e.key, {PLACE}
              FROM events e JOIN sessions s ON s.key = e.session"""


def file_of(session: Session) -> str:
    """Gives the name that the index has for a session's file."""
    return session.path[len(paths.vaults()) + 1 :]


class Queries(FullText):
    """These look-ups give whole sessions and events."""

    def sessions(self, wanted: Filter) -> list[Session]:
        """Gives the most recently active sessions first, and documents after all else."""
        where, values = wanted.where(events=False)
        return self._sessions(
            f"{where} ORDER BY s.kind = 'document', s.ended_at DESC, s.id, s.project LIMIT ?",
            [*values, wanted.limit or -1],
        )

    @healing
    def events(self, wanted: Filter) -> list[Event]:
        """Gives the events that pass the filter, the newest first."""
        return list(self.events_by_key(self.newest_keys("", wanted, wanted.limit or None)).values())

    def session_events(self, session: Session, first: int = 0, count: int = LAST_KEY) -> list[Event]:
        """Gives a session's events in the order written, from the position `first`."""
        where = "s.file = ? AND e.position BETWEEN ? AND ? ORDER BY e.position"
        return self._events(where, [file_of(session), first, first + count - 1])

    def each_event(self, session: Session) -> Iterator[Event]:
        """Gives a session's events, for a reader that may stop early or has no need to hold them all."""
        for first in range(0, session.event_count, EVENTS_AT_ONCE):
            yield from self.session_events(session, first, EVENTS_AT_ONCE)

    @healing
    def resolve(self, reference: str, near: Sequence[Project] = ()) -> Session | Event:
        """Gives what an id, a citation or the start of one names.

        Where several match, one in the projects `near` wins.
        """
        typed = reference.encode(errors="replace").decode().strip().strip("[]")
        found: list[Session | Event] = []
        if len(typed) >= SHORTEST_PREFIX:
            for prefix in dict.fromkeys((typed, typed.lower())):
                found = found or [*self.sessions_starting(prefix), *self.events_starting(prefix, 50)]
        # Slower, so tried last: an agent's own session id, or part of a file's name.
        found = found or [
            session
            for session in self._sessions(
                """NOT s.shadowed AND (s.id = ?1 OR instr(lower(s.native_id || ' ' || s.file), lower(?1)))
                   ORDER BY s.file""",
                [typed],
            )
            if session.id == typed
            or (
                len(typed) >= SHORTEST_PREFIX
                and typed.lower() in f"{session.native_id} {session.path.rpartition('/')[2]}".lower()
            )
        ]
        names = {project.name for project in near}
        found = [match for match in found if match.id == typed] or found
        found = [match for match in found if match.project in names] or found
        if not found:
            raise CvError(f"No session or event has the id '{reference}'. `cv list` and `cv search` show ids.")
        if len(matching := sorted({match.id for match in found})) > 1:
            raise CvError(f"'{reference}' could be {', '.join(matching[:5])}. Type more of the id.")
        return found[0]

    def sessions_starting(self, prefix: str, limit: int = -1, wanted: Filter | None = None) -> list[Session]:
        """Gives the sessions whose id starts so. With no filter, they are of any project."""
        where, values = (wanted or Filter()).where(events=False)
        where += " AND s.id BETWEEN ? AND ? ORDER BY s.id, s.project LIMIT ?"
        return self._sessions(where, [*values, prefix, prefix + "\U0010ffff", limit])

    def session_ids_of(self, keys: Iterable[int], wanted: Filter) -> set[str]:
        """Gives the ids of the sessions that hold these events."""
        where, values = wanted.where(events=False)
        sql = f"SELECT s.id FROM events e CROSS JOIN sessions s ON s.key = e.session WHERE e.key IN {_listed(keys)}"
        return {id for (id,) in self._connection.execute(f"{sql} AND {where}", values)}

    def events_starting(self, prefix: str, limit: int) -> list[Event]:
        """Gives the events whose id starts so, in any project."""
        where = "NOT s.shadowed AND e.id BETWEEN ? AND ? ORDER BY e.id, s.id, s.project LIMIT ?"
        return self._events(where, [prefix, prefix + "\U0010ffff", limit])

    @healing
    def events_around(self, event: Event, reach: int) -> list[Event]:
        """Gives the event and up to `reach` on each side of it."""
        sql = """SELECT session, position FROM events e CROSS JOIN sessions s ON s.key = session
                 WHERE e.id = ? AND s.id = ? AND NOT shadowed ORDER BY s.project, position"""
        session, position = self._connection.execute(sql, (event.id, event.session)).fetchone()
        where = "e.session = ? AND e.position BETWEEN ? AND ? ORDER BY e.position"
        return self._events(where, [session, position - reach, position + reach])

    def turns_from(self, event: Event, turns: int) -> Iterator[Event]:
        """Gives the event and all that followed, until the user has spoken so many more times."""
        events = dropwhile(lambda other: other.id != event.id, self.each_event(self.session_of(event)))
        for other in events:
            turns -= other.type in REQUEST_TYPES and not other.state and other.id != event.id
            if turns <= 0:
                return
            yield other

    def sessions_called(self, session_ids: Iterable[str]) -> list[Session]:
        """Gives one session for each id that names any, in the order of the ids."""
        ids = list(session_ids)
        where = "NOT s.shadowed AND s.id IN (SELECT value FROM json_each(?))"
        found = {session.id: session for session in reversed(self._sessions(where, [json.dumps(ids)]))} if ids else {}
        return [found[id] for id in ids if id in found]

    def session_called(self, session_id: str) -> Session | None:
        return next(iter(self._sessions("NOT s.shadowed AND s.id = ? LIMIT 1", [session_id])), None)

    @healing
    def session_titles(self, events: list[Event]) -> dict[str, str]:
        """Gives the titles of their sessions, by id."""
        sql = "SELECT id, title FROM sessions WHERE NOT shadowed AND id IN (SELECT value FROM json_each(?))"
        return dict(self._connection.execute(sql, [json.dumps(list({event.session for event in events}))]))

    def events_of_type(self, event_type: str, since: str = "", until: str = "~") -> list[Event]:
        """Gives them from every project, the oldest first, with those that were ended."""
        where = """e.type = ? AND e.key >= ? AND e.time BETWEEN ? AND ? AND NOT s.shadowed
                   ORDER BY e.time, s.id, e.position"""
        return self._events(where, [event_type, hour_of(since) << HOUR_SHIFT if since else 0, since, until])

    def children(self, session: Session) -> list[Session]:
        """Gives a session's forks and sub-agents."""
        return self._sessions("NOT s.shadowed AND s.parent = ? ORDER BY s.started_at, s.file", [session.id])

    def session_of(self, event: Event) -> Session:
        candidates = self._sessions("NOT s.shadowed AND s.id = ?", [event.session])
        return next(session for session in candidates if session.project == event.project)

    @healing
    def damaged_files(self) -> list[tuple[str, str]]:
        """Gives each file that could not be read, with the cause."""
        return [
            (paths.vaults(file), cause)
            for file, cause in self._connection.execute("SELECT file, cause FROM damaged ORDER BY file")
        ]

    @healing
    def files_of(self, session: Session) -> list[str]:
        """The paths of all the files that it is read from, its own first."""
        sql = """SELECT o.file FROM sessions s JOIN sessions o ON o.id = s.id AND o.project = s.project
                 WHERE s.file = ? ORDER BY o.role, o.file"""
        return [paths.vaults(file) for (file,) in self._connection.execute(sql, (file_of(session),))]

    @healing
    def united_from(self, session: Session) -> list[str]:
        """Gives a session's files, or nothing if the session is just what its own file holds."""
        (role,) = self._connection.execute("SELECT role FROM sessions WHERE file = ?", (file_of(session),)).fetchone()
        return self.files_of(session) if role == UNITED else []

    @healing
    def copied_sessions(self) -> list[list[str]]:
        """Gives the paths of each session that has several files."""
        united = self._sessions(f"s.role = {UNITED} ORDER BY s.file", [])
        return [found for session in united if len(found := self.files_of(session)) > 1]

    @healing
    def files_with_forgotten(self) -> list[tuple[str, str]]:
        """Gives each file that still holds something that was forgotten, with its id."""
        sql = "SELECT file, forgotten_id FROM sessions WHERE forgotten_id != '' ORDER BY file"
        return [(paths.vaults(file), id) for file, id in self._connection.execute(sql)]

    @healing
    def files_without(self, sessions: Sequence[str], events: Sequence[str], *, children: bool = False) -> set[str]:
        """Gives the paths of the files that surely hold none of these and, with `children`, no fork or sub-agent.

        It cannot vouch for a file that it does not show just as it is, nor for a chat that has a second id.
        """
        sql = f"""SELECT file FROM sessions
                  WHERE stamp AND role = {ALONE} AND (url = '' OR (kind = 'chat' AND identity = id))
                    AND NOT (?3 AND parent != '') AND id NOT IN (SELECT value FROM json_each(?1))
                    AND key NOT IN (SELECT session FROM events WHERE id IN (SELECT value FROM json_each(?2)))"""
        rows = self._connection.execute(sql, (json.dumps(sessions), json.dumps(events), children))
        vaults = paths.vaults()
        return {f"{vaults}/{file}" for (file,) in rows}

    @healing
    def _sessions(self, where: str, values: Sequence[object]) -> list[Session]:
        """`where` is SQL over sessions `s`."""
        rows = self._connection.execute(
            f"SELECT file, project, {', '.join(SESSION_COLUMNS)} FROM sessions s WHERE {where}", values
        ).fetchall()
        vaults, found = paths.vaults(), []
        for file, project, *fields in rows:
            session = Session("", "")
            vars(session).update(zip(SESSION_COLUMNS, fields, strict=True))
            session.interactive = bool(session.interactive)
            session.project, session.path = self._project_name(project), f"{vaults}/{file}"
            found.append(session)
        return found

    @healing
    def _events(self, where: str, values: Sequence[object]) -> list[Event]:
        """`where` is SQL over events `e` and their sessions `s`."""
        return list(self._keyed_events(where, values).values())

    def events_by_key(self, keys: Collection[int]) -> dict[int, Event]:
        """Gives the events in the order of their keys, which hold for this snapshot alone."""
        found = self._keyed_events(f"e.key IN {_listed(keys)}", ())
        return {key: found[key] for key in keys}

    def each_by_key(self, keys: Iterator[int]) -> Iterator[Event]:
        """Loads the events a few at a time, for a reader that may stop early."""
        at_once = FIRST_LOADED
        while some := list(islice(keys, at_once)):
            yield from self.events_by_key(some).values()
            at_once = min(at_once * 4, EVENTS_AT_ONCE)

    def searched_texts(self, keys: Iterable[int]) -> dict[int, str]:
        """Gives what the full-text index knows these events by."""
        sql = f"""SELECT e.key, position, kind, title, {PLACE} FROM events e CROSS JOIN sessions s ON s.key = session
                  WHERE e.key IN {_listed(keys)}"""
        text = self._texts.text
        return {
            key: text(*place) if position else words.titled(text(*place), kind, title)
            for key, position, kind, title, *place in self._connection.execute(sql)
        }

    def titles_by_key(self, keys: Iterable[int]) -> dict[int, str]:
        """Gives the title of each event's session."""
        sql = f"SELECT e.key, title FROM events e JOIN sessions s ON s.key = session WHERE e.key IN {_listed(keys)}"
        return dict(self._connection.execute(sql))

    def surroundings(self, keys: set[int], wanted: Filter, reach: int, opening: int) -> list[Row]:
        """Gives these events and the messages within `reach` turns of them, as ranking needs them.

        A row has key, file, position, turn, type, time, source, `opening` characters, length, and whether it ended.
        """
        where, values = wanted.where(events=True)
        sql = f"""WITH around (key) AS (
                      SELECT near.key FROM events e CROSS JOIN events near INDEXED BY events_by_turn
                      WHERE e.key IN {_listed(keys)} AND near.session = e.session AND near.{IS_MESSAGE}
                          AND near.turn BETWEEN e.turn - {reach} AND e.turn + {reach}
                      UNION SELECT key FROM events WHERE key IN {_listed(keys)})
                  SELECT e.key, s.file, e.position, e.turn, e.type, e.time, s.source, {IS_ENDED}, {PLACE}
                  FROM around CROSS JOIN events e USING (key) CROSS JOIN sessions s ON s.key = e.session
                  WHERE {where} ORDER BY e.block, e.text_start DESC"""  # so that each block is unpacked once
        texts = ((row, self._texts.text(*row[8:])) for row in self._connection.execute(sql, values))
        return [(*row[:7], text[:opening], len(text), row[7]) for row, text in texts]

    def _keyed_events(self, where: str, values: Sequence[object]) -> dict[int, Event]:
        rows = self._connection.execute(f"{_EVENTS} WHERE {where}", values).fetchall()
        found = {}
        for event_id, event_type, time, session, project, source, state, key, *place in rows:
            text, data = self._texts.text_and_data(*place)
            event = Event(event_id, event_type, time, text, json.loads(data) if data else None)
            event.session, event.source, event.state = session, source, state
            event.project = self._project_name(project)
            found[key] = event
        return found


def _listed(keys: Iterable[int]) -> str:
    """Spells the keys as an SQL list, which may be longer than one of parameters."""
    return f"({','.join(map(str, keys))})"
