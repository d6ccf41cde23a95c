"""The index, as the rest of the program sees it. No SQL and no connection leaves this package."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from vault import times
from vault.events import REQUEST_TYPES, Event, Session
from vault.index import storage
from vault.index.filters import Filter, marks
from vault.index.queries import Queries, file_of
from vault.index.schema import IS_MESSAGE
from vault.index.snapshot import healing
from vault.index.texts import PLACE
from vault.projects import registry
from vault.projects.registry import Project
from vault.text.tokens import unaccented

PROMPT_LENGTH = 120
MOST_WORDS = 200  # of a filter, as SQLite limits the depth of a condition
_IS_REQUEST = f"type IN {REQUEST_TYPES}"
_HAS_EVENT = "EXISTS (SELECT 1 FROM events e INDEXED BY events_by_session WHERE e.session = s.key AND e.type IN {})"
_MAY_BE_TALK = "s.kind NOT IN ('subagent', 'log', 'document')"


class Index(Queries):
    """Every look-up, on one snapshot of the vaults. To those by id and by words, it adds those of whole sessions."""

    @healing
    def titled(self, wanted: Filter, text: str, branch: str = "") -> tuple[list[Session], int]:
        """Gives the latest sessions with each word in their title, branch or id, and their number without a limit."""
        where, values = wanted.where(events=False)
        if not (text.strip() or wanted.sources):  # an imported folder would crowd out the conversations
            where += " AND s.kind != 'document'"
        if branch:
            where, values = f"{where} AND s.git_branch = ?", [*values, branch]
        for word in list(dict.fromkeys(unaccented(text).split()))[:MOST_WORDS]:
            where, values = f"{where} AND instr(s.names, ?)", [*values, word]
        ordered = f"{where} ORDER BY s.ended_at DESC, s.id, s.project LIMIT ?"
        found = self._sessions(ordered, [*values, wanted.limit or -1])
        if len(found) != wanted.limit:  # that was a whole pass, and counting would be a second
            return found, len(found)
        # Counting the names reads them from the disk as the list opens, so that a filter's first key need not wait.
        (total,) = self._connection.execute(f"SELECT count(s.names) FROM sessions s WHERE {where}", values).fetchone()
        return found, total

    @healing
    def branches(self, wanted: Filter) -> list[str]:
        where, values = wanted.where(events=False)
        sql = f"SELECT DISTINCT s.git_branch FROM sessions s WHERE {where} AND s.git_branch != '' ORDER BY 1"
        return [name for (name,) in self._connection.execute(sql, values)]

    @healing
    def position_of(self, session: Session, event: Event) -> int:
        sql = "SELECT position FROM events e CROSS JOIN sessions s ON s.key = session WHERE e.id = ? AND s.file = ?"
        return int(self._connection.execute(sql, (event.id, file_of(session))).fetchone()[0])

    @healing
    def turns_around(self, session: Session, positions: list[int], reach: int) -> list[Event]:
        """The stretch that holds these positions, and `reach` of the user's turns on each side of it."""

        def prompt(side: str, position: int, otherwise: int) -> int:
            sql = f"""SELECT position FROM sessions s CROSS JOIN events e INDEXED BY events_by_session
                      ON s.key = session WHERE s.file = ? AND {_IS_REQUEST} AND position {side} LIMIT 1 OFFSET ?"""
            return int(
                (self._connection.execute(sql, (file_of(session), position, reach)).fetchone() or [otherwise])[0]
            )

        first = prompt("< ? ORDER BY position DESC", min(positions), 0)
        end = prompt("> ? ORDER BY position", max(positions), session.event_count)
        return self.session_events(session, first, end - first)

    @healing
    def prompts(self, session: Session) -> list[tuple[str, int, str]]:
        """Gives the id, position and first words of all that the user said."""
        sql = f"""SELECT e.id, position, {PLACE} FROM sessions s
                 CROSS JOIN events e INDEXED BY events_by_session ON s.key = session
                 WHERE s.file = ? AND {_IS_REQUEST} ORDER BY position"""
        rows = self._connection.execute(sql, (file_of(session),))
        return [(id, position, self._texts.text(*place)[:PROMPT_LENGTH]) for id, position, *place in rows]

    @healing
    def texts(self, session: Session) -> list[tuple[int, str]]:
        """Gives each event's position and text. A command whose result has come is given once."""
        sql = f"""SELECT position, e.id IN (SELECT target FROM endings), {PLACE} FROM sessions s
                 CROSS JOIN events e INDEXED BY events_by_session ON s.key = session
                 WHERE s.file = ? ORDER BY position"""
        return [
            (position, self._texts.text(*place))
            for position, is_ended, *place in self._connection.execute(sql, (file_of(session),))
            if not (is_ended and '"awaits"' in self._texts.text_and_data(*place)[1])
        ]

    @healing
    def sources(self, wanted: Filter) -> list[str]:
        """Gives the sources of the sessions, the most used first."""
        where, values = wanted.where(events=False)
        sql = f"SELECT lower(source) FROM sessions s WHERE {where} GROUP BY 1 ORDER BY count(*) DESC, 1"
        return [source for (source,) in self._connection.execute(sql, values)]

    @healing
    def activity(self, wanted: Filter) -> list[tuple[int, str, int]]:
        """Counts the events of each quarter of an hour and source. Any time zone's days are made of those quarters."""
        where, values = wanted.where(events=True)
        sql = f"""SELECT strftime('%s', e.time) / 900 * 900, lower(s.source), count(*)
                  FROM sessions s JOIN events e ON e.session = s.key
                  WHERE {where} AND kind != 'document' GROUP BY 1, 2 ORDER BY 1, 2"""
        return self._connection.execute(sql, values).fetchall()

    @healing
    def project_sizes(self) -> list[dict[str, Any]]:
        """Describes every project, the most recently active first. Documents do not count as sessions."""
        rows = self._connection.execute(
            """SELECT project, sum(kind IS NOT 'document'), max(ended_at) FROM sessions
               WHERE NOT shadowed GROUP BY project"""
        )
        activity = {project_id: (sessions, last_active) for project_id, sessions, last_active in rows}
        projects = []
        for project in registry.all_projects():
            sessions, last_active = activity.get(project.id, (0, None))
            projects.append(
                {
                    "id": project.id,
                    "name": project.name,
                    "sessions": sessions,
                    "last_active": last_active,
                    "folders": project.working_copies(),
                    "remotes": project.known("remotes"),
                    "path": project.path,
                }
            )
        return sorted(projects, key=lambda project: project["last_active"] or "", reverse=True)

    @healing
    def totals(self) -> dict[str, int]:
        return storage.totals(self._connection)

    # Threads, briefs and hand-offs are made from these.

    def latest_first(self, wanted: Filter, *, root: str | None = None, screens: bool = False) -> Iterator[Session]:
        """Gives the sessions that hold a message, in the worktree `root` if one is given. They are found lazily.

        With `screens`, it gives the runs of programs that left only their output.
        """
        from heapq import merge  # a search has no need of it

        where, values = wanted.where(events=False)
        where += f" AND {_MAY_BE_TALK} AND (s.kind = 'terminal') = ? AND s.root = coalesce(?, s.root)"
        holds = _HAS_EVENT.format("('output')" if screens else "('user', 'agent', 'teammate')")

        def found(period: str) -> Iterator[Session]:
            sql = f"""SELECT key FROM sessions s WHERE {where} AND ended_at {period} ? AND {holds}
                      ORDER BY ended_at DESC, id"""
            keys = self._connection.execute(sql, [*values, screens, root, times.horizon()])
            return (session for key in keys for session in self._sessions("s.key = ?", key))

        def when(session: Session) -> str:
            return self.last_active(session)

        return merge(found("<="), sorted(found(">"), key=when, reverse=True), key=when, reverse=True)

    def last_active(self, session: Session) -> str:
        """Gives the time of a session's last event that does not lie in the future, or nothing if they all do."""
        if session.ended_at <= times.horizon():
            return session.ended_at
        sql = """SELECT coalesce(max(time), '') FROM sessions s CROSS JOIN events e INDEXED BY events_by_session
                 ON e.session = s.key WHERE s.file = ? AND time <= ?"""
        return str(self._connection.execute(sql, (file_of(session), times.horizon())).fetchone()[0])

    def backwards(self, session: Session) -> Iterator[Event]:
        """Gives a session's events from the last one back, and loads them as they are needed."""
        return self.each_by_key(self._keys(session, "1 ORDER BY position DESC"))

    def first_requests(self, session: Session, most: int) -> Iterator[Event]:
        """Gives the user's requests and approved plans among a session's first messages."""
        messages = self.each_by_key(self._keys(session, f"{IS_MESSAGE} ORDER BY position LIMIT ?", [4 * most]))
        return (event for event in messages if event.type == "user" or event.data.get("approved_plan"))

    def rewinds(self, session: Session, until: str) -> list[Event]:
        return self._events("s.file = ? AND e.type = 'rewind' AND e.time <= ?", [file_of(session), until])

    def has_messages(self, session_ids: list[str], after: str, before: str) -> bool:
        where = f"s.id IN (SELECT value FROM json_each(?)) AND e.{IS_MESSAGE} AND e.time > ? AND e.time < ? LIMIT 1"
        return bool(self._events(where, [json.dumps(session_ids), after, before]))

    def last_places(
        self, session: Session, span: tuple[int, int], most: int, types: Sequence[str] = (), until: str = ""
    ) -> list[tuple[int, int, str]]:
        """Gives the key, position and type of its last events in a span of positions, from the last one back."""
        narrowed = f" AND type IN ({marks(types)})" * bool(types) + " AND time <= ?" * bool(until)
        sql = f"""SELECT e.key, position, type FROM sessions s CROSS JOIN events e INDEXED BY events_by_session
                  ON e.session = s.key WHERE file = ? AND position BETWEEN ? AND ?{narrowed}
                  ORDER BY position DESC LIMIT ?"""
        return self._connection.execute(sql, [file_of(session), *span, *types, *filter(None, [until]), most]).fetchall()

    def _keys(self, session: Session, condition: str, values: Sequence[object] = ()) -> Iterator[int]:
        sql = f"""SELECT key FROM events INDEXED BY events_by_session
                  WHERE session = (SELECT key FROM sessions WHERE file = ?) AND {condition}"""
        return (key for (key,) in self._connection.execute(sql, [file_of(session), *values]))


def open_index(projects: list[Project] | None = None, patience: float | None = None) -> Index:
    """Opens a snapshot that knows the files of these projects, or of all, as they are now.

    It waits `patience` seconds for another writer, and then makes a private index.
    """
    return Index(projects, patience)


def open_confined(projects: list[Project], *, every_chat: bool = False) -> Index:
    """Opens a snapshot in which no other project's session or event exists, except with `every_chat` its web chats."""
    # A view takes no parameters, and `+` leaves query plans as they are.
    quoted = ", ".join("'" + project.id.replace("'", "''") + "'" for project in projects)
    visible = f"+project IN ({quoted})"
    return Index(None, visible=f"{visible} OR +kind = 'chat'") if every_chat else Index(projects, visible=visible)
