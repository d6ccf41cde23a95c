"""Making a brief, and saving it in the vault."""

from __future__ import annotations

from vault import files
from vault.brief import scope, standing
from vault.brief.page import Page
from vault.brief.remembered import Remembered
from vault.brief.targets import TARGETS
from vault.errors import UsageError
from vault.index.database import healing
from vault.settings import settings
from vault.store.cleaning import clean_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from sqlite3 import Connection

    from vault.index.queries import Filter
    from vault.model import Session
    from vault.projects.registry import Project

BYTES_PER_TOKEN, BYTES_PER_WORD = 4, 7
SMALLEST_BUDGET, FEWEST_WORDS = 200, 100
SUMMARY_NOTE = "A model wrote the lines marked Summary."


class Brief:
    """`session` is the conversation that it describes, and `sessions` are all that it covers, oldest first."""

    def __init__(self, text: str, project: Project, session: Session | None, sessions: list[Session]) -> None:
        self.text = text
        self.project = project
        self.session = session
        self.sessions = sessions
        self.written_by = "no model"
        self.notices: list[str] = []

    def as_json(self) -> dict[str, object]:
        return {
            "text": self.text,
            "tokens": -(-len(self.text.encode()) // BYTES_PER_TOKEN),
            "project": self.project.name,
            "session": self.session.id if self.session else None,
            "sessions": [session.id for session in self.sessions],
            "written_by": self.written_by,
            "notices": self.notices,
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
    words: int | None = None,
    target: str = "generic",
    personal: bool = True,
    summarize: bool = False,
    redo: bool = False,
    progress: Callable[[str], None] | None = None,
) -> Brief | None:
    """Where the work in `worktree` stands or, with a `query`, the evidence for it among the events `wanted`.

    `budget` is in tokens. Without `personal`, nothing of the personal vault's memory is used. `summarize` has the
    user's model write the sections, afresh with `redo`. Returns None if there is nothing to tell.
    """
    size = checked_size(budget, words)
    if target not in TARGETS:
        raise UsageError(f"There is no reader '{target}'. Choose from {', '.join(TARGETS)}.")
    if describes := bool(session or not query):
        session = session or scope.latest_conversation(index, project, worktree)
    elif summarize:
        raise UsageError("A summary is of a session, not of a query. Name a session too, or use `cv ask`.")
    chain, events = scope.lineage(index, project, session, whole=summarize) if session else ([], [])
    summary = None
    if summarize and session:
        from vault.models.summarising import summarise

        summary = summarise(session, events, redo=redo, progress=progress)
    note = SUMMARY_NOTE if summary and summary.points else ""
    page = Page(size, TARGETS[target], subject=clean_text(query), words=words or 0, note=note)
    logged = scope.logged_entries(index, project)
    remembered = Remembered(page, project, query, logged, personal=personal)
    covered: list[Session] = []
    if query:
        from vault.brief import evidence

        # With a session as well, the page is shared between the two.
        kept_back = page.room * 3 // 5 if session else 0
        page.room -= kept_back
        covered = evidence.gather(page, index, project, query, wanted, remembered)
        page.room += kept_back
    if describes:
        written = summary.quotes() if summary else None
        standing.describe(page, worktree, session, chain, events, logged, remembered.quotes, written)
    if not page:
        return None
    brief = Brief(page.text(), project, session, list({each.id: each for each in [*covered, *chain]}.values()))
    brief.notices = remembered.notices
    if summary:
        brief.written_by, brief.notices = summary.written_by, summary.notices + brief.notices
    return brief


def checked_size(budget: int | None, words: int | None = None) -> int:
    """The bytes that a brief may take."""
    if budget is not None and budget < SMALLEST_BUDGET:
        raise UsageError(f"A brief needs a budget of at least {SMALLEST_BUDGET} tokens.")
    if words is not None and words < FEWEST_WORDS:
        raise UsageError(f"A brief needs at least {FEWEST_WORDS} words.")
    sizes = [(budget or 0) * BYTES_PER_TOKEN, (words or 0) * BYTES_PER_WORD]
    return min(filter(None, sizes), default=0) or settings().brief.budget * BYTES_PER_TOKEN


def save(brief: Brief) -> str:
    """Write it to the vault's `exports`, and return the path."""
    path = brief.project.file("exports", "prepared-context.md")
    files.write_atomically(path, brief.text, durable=False)
    return path
