"""Look-ups for paging through sessions, and for counting them."""

from typing import Any

from vault.events import REQUEST_TYPES, Event, Session
from vault.index import storage
from vault.index.filters import Filter
from vault.index.queries import Queries, file_of
from vault.index.snapshot import healing
from vault.index.texts import PLACE
from vault.projects import registry
from vault.text.tokens import unaccented

PROMPT_LENGTH = 120
MOST_WORDS = 200  # of a filter, as SQLite limits the depth of a condition
_IS_REQUEST = f"type IN {REQUEST_TYPES}"


class SessionPages(Queries):
    """Lists and pages are drawn from these look-ups."""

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
        return found, self._connection.execute(f"SELECT count(*) FROM sessions s WHERE {where}", values).fetchone()[0]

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
