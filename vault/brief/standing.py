"""The brief of where the work stands."""

from __future__ import annotations

from vault import ids
from vault.brief import logged, prose, sections, slash_commands, work
from vault.brief.dialogue import Message, read_dialogue
from vault.brief.page import Line, Quote
from vault.brief.scoring.context import WORTH_QUOTING
from vault.brief.scoring.ranking import Ranking

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.brief.page import Page
    from vault.model import Event, Session

COUNT_SIZE = 70  # bytes kept back for each "N more logged" line
# The share of the page that each part has to itself, before everything competes for the rest.
REQUEST, GOAL, COMMANDED, ENTRIES, RULES = 0.16, 0.12, 0.1, 0.3, 0.15
MEMORY, STATE, PLAN, FILES, LAST_WORDS = 0.2, 0.15, 0.08, 0.1, 0.1
BEST_OF_A_PART = 0.6  # on a small page a share may hold no line at all, so its best one may take this much
WORTH_A_SHARE, UNFINISHED = 2, 7.5  # scores
SCREEN_ROWS, SCREEN_WIDTH = 400, 300


def describe(
    page: Page,
    worktree: str,
    latest: Session | None,
    sessions: list[Session],
    events: list[Event],
    entries: list[Event],
    memory: list[Quote],
    summary: list[Quote] | None = None,
) -> None:
    """`events` are those of `sessions`, and `entries` all that the project logged, ended ones included.

    A model's `summary` takes the place of what was said, but for the last request.
    """
    in_force = [entry for entry in entries if not entry.state]
    messages = read_dialogue(events)
    ranking = Ranking(
        messages,
        [Message(entry, 0, 0) for entry in in_force if entry.type == "decision"],
        [Message(entry, 0, 0) for entry in entries if entry.state],
    )
    entry_quotes = logged.quote_entries(in_force, sessions[0].started_at if sessions else "")
    said = summary or ranking.quotes()
    goals = [ranking.quotes([goal]) for goal in ranking.goal]
    if summary and (stated := [quote for quote in summary if quote.line.section == sections.GOAL]):
        goals = [stated]
    state = work.about_limit(events)
    state += _unfinished(ranking, messages, stopped=bool(state))
    if latest:
        state += work.about_sessions(sessions, latest, worktree)
    plan, commands = work.about_plan(events), work.about_commands(events)
    edited = work.about_files(events, latest.root if latest else "")
    commanded = [quote for goal in ranking.goal for quote in slash_commands.quotes(goal, events)]
    rules = [quote for quote in said if quote.line.section == sections.RULES]
    screen = _screen(events) if not messages else []

    reserved = COUNT_SIZE * len({entry.type for entry in entry_quotes.values()}) if len(entry_quotes) > 3 else 0
    page.room -= reserved
    for quotes, share in (
        (ranking.quotes(ranking.request), REQUEST),
        *((goal, GOAL / len(goals)) for goal in goals),
        (commanded, COMMANDED),
        (list(entry_quotes), ENTRIES),
        (rules, RULES),
        (memory, MEMORY),
        (state, STATE),
        (plan, PLAN),
        (edited, FILES),
        ([] if summary else ranking.quotes(ranking.closing), LAST_WORDS),
    ):
        page.fill(sorted(quotes, key=lambda quote: -quote.score)[:1], BEST_OF_A_PART)
        page.fill([quote for quote in quotes if quote.score >= WORTH_A_SHARE], share)
    everything = [*said, *commanded, *entry_quotes, *state, *plan, *edited, *commands, *screen]
    page.fill(quote for quote in everything if quote.score >= WORTH_QUOTING)
    page.fill(memory, MEMORY)
    if not summary:
        page.fill(ranking.surroundings(page))
    page.fill(memory)
    page.room += reserved
    page.fill(logged.count_left_out(page, entry_quotes))


def _unfinished(ranking: Ranking, messages: list[Message], *, stopped: bool) -> list[Quote]:
    if not ranking.request or (messages[-1].reports and not stopped):
        return []
    request = ranking.request[0]
    place = sections.GOAL if request in ranking.goal else sections.LAST_TURNS
    line = Line(sections.THREADS, -1, ids.citation(request.event.id), "")
    return [Quote(line, f"The last request (see {place}) is unfinished.", UNFINISHED)]


def _screen(events: list[Event]) -> list[Quote]:
    """A program with no transcript leaves only what it printed, so its last lines stand for the last turns."""
    quotes: list[Quote] = []
    for position, event in reversed(list(enumerate(events))):
        if event.type == "output" and len(quotes) < SCREEN_ROWS:
            line = Line(sections.LAST_TURNS, position, ids.citation(event.id), "On screen:")
            rows = [row for row in event.text.split("\n") if row.strip()]
            for number, row in reversed(list(enumerate(rows))):
                quotes.append(Quote(line, prose.clip(row, SCREEN_WIDTH), 1 + 1 / (1 + len(quotes)), number, number))
    return quotes
