"""Making a brief, and saving it in the vault."""

from __future__ import annotations

from vault import files
from vault.brief import scope, sections, standing
from vault.brief.page import Page
from vault.errors import UsageError
from vault.index.database import healing
from vault.settings import settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

    from vault.index.queries import Filter
    from vault.model import Session
    from vault.projects.registry import Project

BYTES_PER_TOKEN = 4
SMALLEST_BUDGET = 200


class Brief:
    """`session` is the conversation that it describes, and `sessions` are all that it covers, oldest first."""

    def __init__(self, text: str, project: Project, session: Session | None, sessions: list[Session]) -> None:
        self.text = text
        self.project = project
        self.session = session
        self.sessions = sessions

    def as_json(self) -> dict[str, object]:
        return {
            "text": self.text,
            "tokens": -(-len(self.text.encode()) // BYTES_PER_TOKEN),
            "project": self.project.name,
            "session": self.session.id if self.session else None,
            "sessions": [session.id for session in self.sessions],
        }


@healing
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
    """Where the work in `worktree` stands or, with a `query`, the evidence for it among the events `wanted`.

    `budget` is in tokens. Returns None if there is nothing to tell.
    """
    page = Page(checked_budget(budget) * BYTES_PER_TOKEN, sections.IN_ORDER, subject=query)
    covered: list[Session] = []
    if query:
        from vault.brief import evidence

        # With a session as well, the page is shared between the two.
        kept_back = page.room * 3 // 5 if session else 0
        page.room -= kept_back
        covered = evidence.gather(page, index, project, query, wanted)
        page.room += kept_back
    if session or not query:
        session = session or scope.latest_conversation(index, project, worktree)
        chain, events = scope.lineage(index, project, session) if session else ([], [])
        standing.describe(page, worktree, session, chain, events, scope.logged_entries(index, project))
        covered = list({each.id: each for each in [*covered, *chain]}.values())
    return Brief(page.text(), project, session, covered) if page else None


def checked_budget(budget: int | None) -> int:
    if budget is not None and budget < SMALLEST_BUDGET:
        raise UsageError(f"A brief needs a budget of at least {SMALLEST_BUDGET} tokens.")
    return budget or settings().brief.budget


def save(brief: Brief) -> str:
    """Write it to the vault's `exports`, and return the path."""
    path = brief.project.file("exports", "prepared-context.md")
    files.write_atomically(path, brief.text, durable=False)
    return path
