"""Making a brief, and saving it in the vault."""

from collections.abc import Callable
from functools import cached_property

from vault import files
from vault.brief import head, layout, scope, thinning, turns
from vault.brief.conversation import Exchange, exchanges
from vault.brief.lasting import Logged, Remembered, shared_lines
from vault.brief.layout import TARGETS, Page, Target
from vault.errors import UsageError
from vault.events import ENTRY_TYPES, Event, Session
from vault.index.database import Index
from vault.index.filters import Filter
from vault.index.snapshot import healing
from vault.projects.registry import Project
from vault.settings import settings
from vault.store.sanitizer import clean_text
from vault.text.lines import size_of
from vault.threads.thread import Threads

BYTES_PER_TOKEN, BYTES_PER_WORD = 4, 7
SMALLEST_BUDGET, FEWEST_WORDS = 200, 100
SUMMARY_NOTE = "A model wrote the section Summary."
# The most of a page that each part takes before the conversation has had its turn. Logged rules take what they need.
STATE_SHARE, ENTRIES_SHARE, MEMORY_SHARE, SUBJECT_SHARE = 0.3, 0.2, 0.15, 0.4


class Brief:
    """`session` is the conversation that it describes, and `sessions` are all that it covers, oldest first."""

    def __init__(self, page: Page, project: Project, session: Session | None, sessions: list[Session]) -> None:
        self.page = page
        self.project = project
        self.session = session
        self.sessions = sessions
        self.text = ""
        self.title = "Context from ContextVault"
        self.conversation: list[Exchange] = []
        self.is_addition = False  # it is for a session that holds the rest already
        self.is_edited = False  # by the user, so it cannot be made again from the vault
        self.written_by = "no model"
        self.notices: list[str] = []

    @cached_property
    def turns(self) -> list[turns.Turn]:
        """The same brief as the turns of a session. They hold the last request already, so the head leaves it out."""
        if self.is_addition and not self.conversation:
            return []
        return turns.as_session(self.conversation, self.page.target, self.page.head(without=layout.REQUEST))

    def as_json(self) -> dict[str, object]:
        return {
            "text": self.text,
            "tokens": -(-size_of(self.text) // BYTES_PER_TOKEN),
            "project": self.project.name,
            "session": self.session.id if self.session else None,
            "sessions": [session.id for session in self.sessions],
            "written_by": self.written_by,
            "notices": self.notices,
        }


@healing
def prepare(
    index: Index,
    project: Project,
    worktree: str,
    *,
    session: Session | None = None,
    known_to: Session | None = None,
    query: str = "",
    wanted: Filter | None = None,
    budget: int | None = None,
    words: int | None = None,
    target: str | Target = "generic",
    personal: bool = True,
    summarize: bool = False,
    redo: bool = False,
    progress: Callable[[str], None] | None = None,
) -> Brief | None:
    """The conversation up to `session` or, with a `query`, the evidence for it among the events `wanted`.

    With neither, it holds only what was logged and remembered. `worktree` is where the reader works.

    `budget` is in tokens. With `known_to`, the brief holds only what happened after that session's last event.
    Without `personal`, nothing of the personal vault's memory is used. `summarize` has the user's model write a summary
    in the place of the conversation, afresh with `redo`. Returns None if there is nothing to tell.
    """
    size = checked_size(budget, words)
    if isinstance(target, str) and target not in TARGETS:
        raise UsageError(f"There is no reader '{target}'. Choose from {', '.join(TARGETS)}.")
    reader = TARGETS[target] if isinstance(target, str) else target
    describes = bool(session or not query)
    if summarize and not describes:
        raise UsageError("A summary is of a session, not of a query. Name a session too, or use `cv ask`.")
    chain, events = scope.lineage(index, project, session, None if summarize else size) if session else ([], [])
    if known_to:
        events = [event for event in events if event.session != known_to.id and event.time > known_to.ended_at]
    summary = None
    if summarize and session:
        from vault.brief.model_summary import summarise

        summary = summarise(session, events, redo=redo, progress=progress)
    else:
        _shorten(events, size)
    points = summary.lines() if summary else []
    threads = Threads(index)
    thread = threads.of(session) if session else None
    latest = threads.went_on_in(session) if session else None
    later = latest if session and latest and latest.id != session.id else None
    entries = index.events(Filter([project], types=ENTRY_TYPES))[::-1]
    remembered = Remembered(project, query, entries, personal=personal)
    logged = Logged(entries, remembered.superseded, chain[0].started_at if chain else "", thread)
    shared = shared_lines(index, chain)

    def write(size: int) -> Brief | None:
        page = Page(size, reader, subject=clean_text(query), note=SUMMARY_NOTE if points else "")
        conversation = exchanges(events)
        page.room -= logged.count_size
        if later:
            page.fill([head.went_on(later)])
        page.fill(head.shares(chain))
        page.fill(head.last_request(conversation, size))
        page.fill(logged.rules)
        if session:
            page.fill(head.state(events, session, chain, worktree, size), max(STATE_SHARE, 300 / size))
        quoted: list[Session] | None = []
        if query:
            from vault.brief import evidence

            kept_back = page.room - min(int(size * SUBJECT_SHARE), page.room) if session else 0
            page.room -= kept_back
            quoted = evidence.gather(page, index, project, query, wanted, remembered)
            page.room += kept_back
        if quoted is None and not describes:
            return None
        brief = Brief(page, project, session, list({each.id: each for each in [*chain, *(quoted or ())]}.values()))
        said = ""
        if describes:
            page.fill(logged.others, ENTRIES_SHARE)
            page.fill(shared, ENTRIES_SHARE)
            page.fill(remembered.lines, MEMORY_SHARE)
            page.fill(points)
            if not points:
                frame = size_of("".join(reader.around(layout.CONVERSATION)))
                said = thinning.fit(conversation, page.room - frame, reader, page.head(without=layout.REQUEST))
                brief.conversation = conversation
                page.room -= size_of(said) + frame if said else 0
            page.fill([*logged.others, *shared, *remembered.lines])
        page.room += logged.count_size
        page.fill(line for line in logged.left_out(page) if describes or line.section == layout.RULES)
        brief.text = page.text(said)
        return brief if page or said else None

    brief = write(size)
    while brief and words and (written := len(brief.text.split())) > words:
        brief = write(size_of(brief.text) * words // written - 1)
    if not brief:
        return None
    brief.title = thread.title if thread else brief.title
    brief.is_addition = known_to is not None
    if summary:
        brief.written_by, brief.notices = summary.written_by, summary.notices
    brief.notices += remembered.notices
    if later:
        brief.notices.append(f"The work went on in {later.source}. For all of it, use --session {later.id}")
    if missing := sum(rule not in brief.page for rule in logged.rules):
        brief.notices.append(f"Logged rules that do not fit: {missing}. Raise --budget, or close some.")
    return brief


def _shorten(events: list[Event], size: int) -> None:
    """A text loses the middle that `size` could never hold. No secret is cut in two, as the index has masked them."""
    for event in events:
        if len(event.text) > 4 * size:
            start, end = event.text[: 2 * size], event.text[-2 * size :]
            event.text = f"{start.rpartition(' ')[0] or start}\n\n…\n\n{end.partition(' ')[2] or end}"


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
