"""Making a brief, and saving it in the vault."""

from __future__ import annotations

from vault import files, ids
from vault.brief import scope
from vault.model import MESSAGE_TYPES
from vault.settings import settings
from vault.store.cleaning import BRIEF_END, BRIEF_START

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

    from vault.index.queries import Filter
    from vault.model import Session
    from vault.projects.registry import Project

BYTES_PER_TOKEN = 4


class Brief:
    """`session` is the conversation that it describes, and `sessions` are all that it covers, oldest first."""

    def __init__(self, text: str, project: Project, session: Session | None, sessions: list[Session]) -> None:
        self.text = text
        self.project = project
        self.session = session
        self.sessions = sessions


def prepare(
    index: Connection,
    project: Project,
    worktree: str,
    *,
    session: Session | None = None,
    query: str = "",
    wanted: Filter | None = None,
    budget: int | None = None,
) -> Brief | None:
    """Where the work in `worktree` stands. None if there is nothing to tell."""
    room = (budget or settings().brief.budget) * BYTES_PER_TOKEN - len(BRIEF_START + BRIEF_END) - 2
    session = session or scope.latest_conversation(index, project, worktree)
    if not session:
        return None
    sessions, events = scope.lineage(index, project, session)
    lines = []
    for event in reversed(events):
        if event.type in (*MESSAGE_TYPES, "edit"):
            text = " ".join(event.text.replace(BRIEF_END, "").split())[:600]
            line = f"- [{ids.citation(event.id)}] {event.type}: {text}\n"
            if (room := room - len(line.encode())) >= 0:
                lines.append(line)
    return Brief(f"{BRIEF_START}\n{''.join(reversed(lines))}{BRIEF_END}\n", project, session, sessions)


def save(brief: Brief) -> str:
    """Write it to the vault's `exports`, and return the path."""
    path = brief.project.file("exports", "prepared-context.md")
    files.write_atomically(path, brief.text, durable=False)
    return path
