"""Whether the index still matches the files."""

from __future__ import annotations

import os
from zlib import crc32

from vault import files, paths
from vault.projects.registry import Project, all_projects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection


def stale_projects(index: Connection, projects: list[Project] | None) -> list[str]:
    indexed = dict(index.execute("SELECT project, fingerprint FROM vaults"))
    wanted = {project.id for project in (all_projects() if projects is None else projects)}
    wanted |= {project for project in indexed if not os.path.isdir(paths.vaults(project))}
    return [
        project for project in sorted(wanted) if indexed.get(project, fingerprint({})) != fingerprint(scan(project))
    ]


def scan(project_id: str) -> dict[str, str]:
    """Each session file, relative to the vaults folder, with a stamp that changes when the file does."""
    stamps = {}
    for folder in paths.SESSION_FOLDERS:
        for name in files.names_in(paths.vaults(project_id, folder)):
            if name.lower().endswith(".md") and not name.startswith("."):
                file = f"{project_id}/{folder}/{name}"
                try:
                    status = os.stat(paths.vaults(file))
                except FileNotFoundError:
                    continue
                stamps[file] = stamp(status.st_size, status)
    return stamps


def stamp(size: int, status: os.stat_result) -> str:
    return f"{size} {status.st_ctime_ns}"


def fingerprint(stamps: dict[str, str]) -> str:
    return f"{len(stamps)} {crc32(repr(sorted(stamps.items())).encode())}"
