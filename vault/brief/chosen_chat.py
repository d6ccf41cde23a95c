"""The chat that was last captured into each project on this machine.

A chat has no worktree, and may be old. Capturing it says that the work is there now.
"""

from __future__ import annotations

from vault import files, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.projects.registry import Project


def choose(project: Project, session_id: str, time: str) -> None:
    if time >= chosen(project)[1]:
        files.write_atomically(paths.state("chosen-chats", project.id), f"{session_id} {time}", durable=False)


def chosen(project: Project) -> tuple[str, str]:
    """Its id, and when it was captured. Both are empty if there is none."""
    session_id, _, time = files.read_text(paths.state("chosen-chats", project.id)).partition(" ")
    return session_id, time
