"""`/cd` takes a session to another project. What is said there is a session of its own, in that project's vault."""

import json
import os
import re
from contextlib import suppress

from agent.adapter.reader import dashed, details
from agent.adapter.records import Record, optional
from vault import ids
from vault.events import Session
from vault.projects import checkout

_CWD_FIELD = re.compile(rb'"cwd": ?("(?:[^"\\]|\\.)*")')
REPLY = re.compile(rb'"type": ?"assistant"')
_LONGEST_SLUG = 200  # a longer one is cut there, and a hash is added


class Moves:
    """A row's `cwd` also follows the agent's shell. It shows a move only if announced, or if the file moved there."""

    def __init__(self, path: str) -> None:
        self.announced = ""
        self._path = path
        self._parts: dict[str, Session] = {}  # by the id of the session that moved
        self._considered = ("", "")

    def any(self) -> bool:
        return bool(self._parts)

    def part_of(self, session: Session) -> Session:
        """The session that new rows belong to."""
        return self._parts.get(session.id, session)

    def follow(self, session: Session, row: Record) -> None:
        folder = optional(row.get("cwd"))
        if not (folder and session.cwd) or self._considered == (folder, self.announced):
            return
        self._considered = folder, self.announced
        if folder == self.announced or (_is_filed_under(self._path, folder) and not self.announced):
            if folder != session.cwd and _is_another_project(folder, session.cwd):
                self._parts[session.id] = continuation(session, folder, optional(row.get("gitBranch")))
            else:
                self._parts.pop(session.id, None)


def continuation(session: Session, folder: str, branch: str = "") -> Session:
    moved = Session(**details(session))
    moved.id, moved.kind, moved.parent = ids.stable_id(session.id, folder), "fork", session.id
    moved.cwd, moved.root, moved.git_branch, moved.git_commit = folder, "", branch, ""
    return moved


def latest_part(path: str, session: Session) -> Session:
    """The session, or its part in the folder that it has moved to. A move before the first reply takes all of it."""
    if _is_filed_under(path, session.cwd):
        return session
    replied = False
    with suppress(OSError, ValueError), open(path, "rb") as file:
        for line in file:
            if (found := _CWD_FIELD.search(line)) and _is_filed_under(path, folder := json.loads(found[1])):
                if not replied:
                    session.cwd = folder
                return continuation(session, folder) if _is_another_project(folder, session.cwd) else session
            replied = replied or bool(REPLY.search(line))
    return session


def _is_filed_under(path: str, folder: str) -> bool:
    return os.path.basename(os.path.dirname(path))[:_LONGEST_SLUG] == dashed(folder)[:_LONGEST_SLUG]


def _is_another_project(folder: str, first: str) -> bool:
    """Entering a worktree or a subfolder moves the file too."""
    here, there = checkout.find(first), checkout.find(folder)
    if here.common_dir and there.common_dir:
        return here.common_dir != there.common_dir
    inside = f"{folder}/".startswith(f"{here.root}/") or f"{first}/".startswith(f"{folder}/.claude/worktrees/")
    return not inside or (bool(there.common_dir) and there.root != here.root and os.path.isdir(first))
