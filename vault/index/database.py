"""Opening the index, brought up to date with the files."""

from __future__ import annotations

import os
import sqlite3

from vault import files, paths
from vault.index import freshness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.projects.registry import Project

# Raise it whenever the tables, or what goes into them, change: the old file is then left behind.
VERSION = 1
SCHEMA = """
CREATE TABLE IF NOT EXISTS vaults (project TEXT PRIMARY KEY, fingerprint TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS damaged (file TEXT PRIMARY KEY, project TEXT NOT NULL, cause TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS sessions (
    key INTEGER PRIMARY KEY, file TEXT NOT NULL UNIQUE, stamp TEXT NOT NULL, project TEXT NOT NULL,
    id TEXT NOT NULL, source TEXT NOT NULL, title TEXT NOT NULL, started_at TEXT NOT NULL, ended_at TEXT NOT NULL,
    event_count INTEGER NOT NULL, interactive INTEGER NOT NULL, kind TEXT, native_id TEXT, parent TEXT, cwd TEXT,
    root TEXT, git_branch TEXT, git_commit TEXT, model TEXT, url TEXT, machine TEXT,
    shadowed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS sessions_by_id ON sessions (id);
CREATE INDEX IF NOT EXISTS sessions_by_parent ON sessions (parent);
CREATE INDEX IF NOT EXISTS sessions_by_time ON sessions (project, ended_at);
CREATE TABLE IF NOT EXISTS events (
    key INTEGER PRIMARY KEY, session INTEGER NOT NULL, position INTEGER NOT NULL,
    id TEXT NOT NULL, type TEXT NOT NULL, time TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS events_by_session ON events (session, position);
CREATE INDEX IF NOT EXISTS events_by_id ON events (id);
CREATE INDEX IF NOT EXISTS events_by_type ON events (type, time);
CREATE TABLE IF NOT EXISTS bodies (key INTEGER PRIMARY KEY, text TEXT NOT NULL, data TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS endings (target TEXT NOT NULL, event INTEGER NOT NULL, state TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS endings_by_target ON endings (target);
CREATE INDEX IF NOT EXISTS endings_by_event ON endings (event);
"""


def index_file() -> str:
    return paths.cache(f"index-{VERSION}.sqlite")


def open_index(projects: list[Project] | None = None) -> sqlite3.Connection:
    """A connection that knows the files of these projects, or of all, as they are now."""
    path = index_file()
    new = not os.path.exists(path)
    files.make_folder(os.path.dirname(path))
    if new:
        os.close(files.private(path, os.O_CREAT))
    index = sqlite3.connect(path, timeout=60, isolation_level=None)
    if not index.execute("PRAGMA user_version").fetchone()[0]:
        index.executescript(f"PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {SCHEMA} PRAGMA user_version = 1; COMMIT;")
    if stale := freshness.stale_projects(index, projects):
        from vault.index.updating import update

        update(index, stale)
    return index
