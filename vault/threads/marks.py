"""Where the user was last at work: the session that ended in each terminal, and the chat chosen in the browser."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from vault import files, ids, paths, times
from vault.projects.registry import Project

_CHOSEN_CHAT = "chosen-chat.txt"
_KEPT_SECONDS = 30 * 86_400


class Mark(NamedTuple):
    session: str = ""
    time: str = ""


def this_terminal() -> str:
    """Gives a name that no later terminal shares, although it may get the same device. It is empty with no terminal."""
    for descriptor in (0, 2, 1):
        with suppress(OSError):
            return ids.stable_id("terminal", os.ttyname(descriptor), os.getsid(0))
    return ""


def note_ended(terminal: str, session_id: str) -> None:
    folder = paths.TERMINALS()
    with suppress(OSError):  # without it, the user is asked or told which thread is taken
        for path in (os.path.join(folder, name) for name in files.names_in(folder)):
            if os.path.getmtime(path) < time.time() - _KEPT_SECONDS:
                files.remove(path)
        _write(os.path.join(folder, terminal), Mark(session_id, times.now()))


def last_ended(terminal: str) -> Mark:
    return _read(paths.TERMINALS(terminal)) if terminal else Mark()


def note_continued(worktree: str, session_id: str) -> None:
    """`cv continue` goes to the thread's own folder, while the shell stays in this worktree."""
    if terminal := this_terminal():
        note_ended(ids.stable_id(terminal, worktree), session_id)


def last_continued(worktree: str) -> str:
    """Gives the session that this terminal last went back into from this worktree."""
    return last_ended(ids.stable_id(terminal, worktree)).session if (terminal := this_terminal()) else ""


def choose_chat(project: Project, session_id: str, time: str) -> None:
    """A chat has no worktree, and may be old. Capturing it says that the work is there now."""
    if time >= chosen_chat(project).time:
        _write(project.file(_CHOSEN_CHAT), Mark(session_id, time))


def chosen_chat(project: Project) -> Mark:
    return _read(project.file(_CHOSEN_CHAT))


def _write(path: str, mark: Mark) -> None:
    files.write_atomically(path, " ".join(mark) + "\n", durable=False)


def _read(path: str) -> Mark:
    session_id, _, moment = files.read_text(path).strip().partition(" ")
    moment = times.iso_or(moment, "")
    return Mark(session_id, moment) if "" < moment <= times.horizon() else Mark()
