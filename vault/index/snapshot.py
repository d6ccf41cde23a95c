"""The connection behind an `Index`, which shows the files as they now are, whatever state the shared index is in."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import cache, wraps
from typing import Concatenate, ParamSpec, Self, TypeVar

from vault.errors import CvError
from vault.index import freshness, storage
from vault.index.freshness import Survey
from vault.index.schema import SCHEMA
from vault.projects.registry import Project
from vault.service_link import vault_tokens

# Long enough for another process to index an append. Nobody waits for a rebuild.
PATIENCE_SECONDS = 1.0
# SQLite keeps such a database in memory, and spills it to a temporary file that it unlinks at once.
_NAMELESS = ""
# Each shard has statements of its own, and preparing one can take longer than running it.
STATEMENTS_KEPT = 1000


class Snapshot:
    """The shared index at one moment or, if that is stale and cannot be written now, a private one.

    `visible` is a condition on sessions. Those that fail it do not exist for any look-up.
    """

    def __init__(self, projects: list[Project] | None, patience: float | None = None, visible: str = "") -> None:
        self._projects = projects
        self._patience = PATIENCE_SECONDS if patience is None else patience
        self._visible = visible
        self._connection = sqlite3.connect(":memory:")
        self._build = ""
        self._in_lookup = False
        self._project_name = cache(lambda project_id: Project(project_id).name)
        self._open()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def _open(self, damaged: str = "") -> None:
        self._open_fresh(damaged)
        if self._visible:
            # Every look-up reaches events through `sessions`, so a view of that name also hides ids, links and parents.
            self._connection.execute(f"CREATE TEMP VIEW sessions AS SELECT * FROM main.sessions WHERE {self._visible}")

    def _open_fresh(self, damaged: str) -> None:
        """`damaged` names a build that must not be used again."""
        tokens = vault_tokens()  # before the scan, so that a change during it outdates them
        survey = self._open_shared(storage.current(), damaged, tokens)
        if survey and not survey.stale and not survey.confirmed:
            return
        from vault.index import maintenance

        if survey and not survey.stale:
            maintenance.remember_tokens(survey.confirmed)
            return
        self.close()  # our snapshot would keep the log from being emptied
        known, damaged = ({self._build: survey.stale}, damaged) if survey else ({}, self._build)
        try:
            self._begin(maintenance.update_shared(self._projects, known, tokens, damaged, self._patience))
        except (CvError, OSError, sqlite3.DatabaseError):  # being rebuilt, read-only or out of space
            survey = self._open_shared(storage.current(), damaged, tokens)
            if not survey or survey.stale:
                self._open_private(copy=bool(survey))

    def _connect(self, address: str) -> None:
        self.close()
        self._connection = sqlite3.connect(address, uri=True, isolation_level=None, cached_statements=STATEMENTS_KEPT)
        if address != _NAMELESS:  # a sandbox may allow no temporary file for a large sort
            self._connection.execute("PRAGMA temp_store = MEMORY")

    def _begin(self, build: str) -> None:
        self._build = build
        self._connect(storage.address(build, "ro"))
        self._connection.executescript("BEGIN; SELECT count(*) FROM vaults;")

    def _open_shared(self, build: str, damaged: str, tokens: dict[str, str]) -> Survey | None:
        """Returns None if it cannot be read."""
        self._build = build
        if build in ("", damaged):
            return None
        try:
            self._begin(build)
            return Survey(self._connection, self._projects, tokens)
        except sqlite3.DatabaseError:
            return None

    def _open_private(self, *, copy: bool) -> None:
        if copy and freshness.is_worth_copying(self._connection, self._projects):
            attempts = [(_NAMELESS, True), (":memory:", True), (_NAMELESS, False)]
        else:
            attempts = [(_NAMELESS, False)]
        for address, from_shared in attempts:
            try:
                return self._fill(address, from_shared)
            except sqlite3.DatabaseError:  # no temporary file can be written, or the shared index is damaged or gone
                continue
        return self._fill(":memory:", False)

    def _fill(self, address: str, from_shared: bool) -> None:
        from vault.index.updates import update

        self._connect(address)
        if from_shared:
            with closing(sqlite3.connect(storage.address(self._build, "ro"), uri=True)) as shared:
                shared.backup(self._connection)
        else:
            self._connection.executescript(SCHEMA)
        update(self._connection, Survey(self._connection, self._projects, {}).stale, {})


Opened = TypeVar("Opened", bound=Snapshot)
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def healing(
    lookup: Callable[Concatenate[Opened, Arguments], Result],
) -> Callable[Concatenate[Opened, Arguments], Result]:
    """Makes a look-up run again, on an index built anew, if the one that it was given proves damaged."""

    @wraps(lookup)
    def healed(index: Opened, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        if index._in_lookup:  # keys differ in the new index, so only the outermost look-up can start again
            return lookup(index, *arguments, **options)
        index._in_lookup = True
        try:
            return lookup(index, *arguments, **options)
        except sqlite3.DatabaseError as error:
            if not storage.is_damage(error):
                raise
            index._open(damaged=index._build)
            return lookup(index, *arguments, **options)
        finally:
            index._in_lookup = False

    return healed
