"""The brief on a subject: what `retrieve` finds, with the project's memory and related sessions."""

from __future__ import annotations

from copy import copy

from vault import ids, times
from vault.brief import cues, logged, prose, scope, sections, work
from vault.brief.dialogue import Message
from vault.brief.overturning import mark_overturned
from vault.brief.page import Line, Quote
from vault.brief.scoring import context
from vault.index.queries import Filter
from vault.model import ENTRY_TYPES, EVENT_TYPES, MESSAGE_TYPES, REPLACED, REWOUND
from vault.search.retrieval import retrieve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

    from vault.brief.dialogue import Statement
    from vault.brief.page import Page
    from vault.brief.remembered import Remembered
    from vault.model import Event, Session
    from vault.projects.registry import Project
    from vault.search.hits import Hit

BYTES_PER_HIT, FEWEST_HITS = 200, 25  # a larger page asks for more
WHOLE_MESSAGE = 450  # characters
EXCERPT = 280
MOST_SENTENCES = 8  # of one message


def gather(
    page: Page, index: Connection, project: Project, query: str, wanted: Filter | None, remembered: Remembered
) -> list[Session]:
    """Fill the page, and return the sessions that it quotes. It stays empty if nothing matches."""
    wanted = wanted or Filter([project])
    hits = _retrieve(
        index, query, wanted.limited(wanted.limit or min(max(page.size // BYTES_PER_HIT, FEWEST_HITS), 500))
    )
    if not hits and not remembered.bears_on_subject:
        return []
    found = _quote_hits(hits, cues.topic_of(prose.words_of(query)), name_projects=wanted.projects is None)
    spoken = [quote for quote in found if quote.line.section != sections.DOCUMENTS]
    documents = [quote for quote in found if quote.line.section == sections.DOCUMENTS]
    memory = remembered.quotes
    page.fill(spoken, 0.5)
    page.fill(memory, 0.2)
    page.fill(documents, 0.15)
    related = _quote_related(index, project, [event for quote, event in found.items() if quote in page])
    page.fill(related, 0.1)
    for rest in (spoken, memory, documents, related):
        page.fill(rest)
    quoted = sorted({event.session for quote, event in found.items() if quote in page})
    return sorted(scope.sessions_called(index, quoted), key=lambda session: session.started_at)


def _retrieve(index: Connection, query: str, wanted: Filter) -> list[Hit]:
    """Documents are many and wordy, so where they show up, conversations get a search of their own."""
    hits = retrieve(index, query, wanted)
    documents = [hit for hit in hits if hit.event.type == "document"]
    others = [event_type for event_type in wanted.types or EVENT_TYPES if event_type != "document"]
    if documents and others and len(hits) == wanted.limit:
        narrowed = copy(wanted)
        narrowed.types = others
        hits = [*retrieve(index, query, narrowed), *documents]
    return [hit for hit in hits if hit.event.state != REWOUND]


def _quote_hits(hits: list[Hit], subject: frozenset[str], *, name_projects: bool) -> dict[Quote, Event]:
    by_time = sorted(hits, key=lambda hit: hit.event.time)
    # Turns two apart keep a bare "use the other instead" from reaching into another session.
    turns = {hit.event.session: 2 * order for order, hit in enumerate(by_time)}
    messages = {hit: Message(hit.event, order, turns[hit.event.session]) for order, hit in enumerate(by_time)}
    for project in {hit.event.project for hit in hits}:
        said = (m for m in messages.values() if m.event.type in (*MESSAGE_TYPES, "decision") and not m.event.state)
        mark_overturned([s for message in said if message.event.project == project for s in message.statements])
    quotes: dict[Quote, Event] = {}
    for rank, hit in enumerate(hits):
        event, message, score = hit.event, messages[hit], 1 / (1 + rank / 8)
        label = _label(hit, name_projects)
        order = rank if event.type == "document" else message.position  # a document's time is only its import's
        line = Line(_section(event), order, ids.citation(event.id), label)
        if event.type in MESSAGE_TYPES:
            quotes |= dict.fromkeys(_quote_message(message, line, score, subject), event)
        else:
            quotes[Quote(line, _text(hit), score * (2 if event.type in ENTRY_TYPES else 0.7))] = event
    return quotes


def _quote_message(message: Message, line: Line, score: float, subject: frozenset[str]) -> list[Quote]:
    """A short message whole; of a long one, the sentences on the subject and those next to them."""
    statements = message.statements
    changed = Line(sections.OVERTURNED, line.order, line.citation, f"{line.label[:-1]}, changed later:")
    bearing = [
        len(statement.topic & subject) * (1 if statement.spoken else 0.5 if cues.TROUBLE in statement.cues else 0.1)
        for statement in statements
    ]
    best = max(bearing, default=0)
    quotes = []
    for number, statement in enumerate(statements):
        sentence = statement.sentence
        beside = max(bearing[max(number - 1, 0) : number + 2]) * 0.5
        worth = max(bearing[number], beside) / best if best else float(number < 2)
        worth *= statement.spoken or bearing[number] == best
        worth = 1 if len(message.text) <= WHOLE_MESSAGE else worth * _force(statement)
        place = changed if statement.overturned_by else line
        quotes.append(Quote.of(place, sentence, score * worth))
        quotes[-1].topic = frozenset([" ".join(sentence.words)]) if len(sentence.words) > 4 else frozenset()
    for statement, quote in zip(statements, quotes, strict=True):
        quote.needs += [quotes[other.sentence.number] for other in context.leaned_on(statement)]
    return [quote for quote in sorted(quotes, key=lambda quote: -quote.score)[:MOST_SENTENCES] if quote.score]


def _force(statement: Statement) -> float:
    if len(statement.sentence.words) < 3 or statement.dangles:
        return 0
    if statement.cues & {cues.NARRATION, cues.FILLER} and not statement.message.by_user:
        return 0.4
    return 1.3 if statement.cues & {cues.CAUSE, cues.DECISION, cues.FAILURE} else 1


def _section(event: Event) -> str:
    if event.state == REPLACED and event.type in ENTRY_TYPES:
        return sections.OVERTURNED
    if event.type in ENTRY_TYPES:
        return sections.FACTS if event.state else logged.section_of(event)
    if event.type == "document":
        return sections.DOCUMENTS
    return sections.SAID if event.type in (*MESSAGE_TYPES, "compaction", "delegation") else sections.RUN


def _label(hit: Hit, name_project: bool) -> str:
    event = hit.event
    if event.type in ENTRY_TYPES:
        words = [logged.label(event)[:-1]]
    elif event.type == "document":
        words = [f"“{prose.clip(event.place or hit.title, 200)}”"]
    else:
        words = [event.type.capitalize(), prose.clip(event.source, 30), times.local(event.time)[:10]]
    if name_project:
        words.append(prose.clip(event.project, 40))
    if event.state:
        words.append(f"since {event.state}")
    return ", ".join(words) + ":"


def _text(hit: Hit) -> str:
    event = hit.event
    if event.type in ENTRY_TYPES:
        return logged.entry_text(event)
    excerpt = " ⏎ ".join(filter(None, map(str.strip, hit.excerpt(EXCERPT).split("\n"))))
    if event.type in ("document", "compaction", "delegation"):
        return excerpt
    excerpt = f"`{excerpt.replace('`', chr(39))}`"
    if event.type == "command" and event.data.get("exit_code"):
        return f"{work.as_code(str(event.data.get('command')))} failed{work.error_of(event)}"
    path = prose.clip(str(event.data.get("path")), 160)
    return f"{path} {excerpt}" if event.type == "edit" and path not in excerpt else excerpt


def _quote_related(index: Connection, project: Project, quoted: list[Event]) -> list[Quote]:
    """The sessions that are linked with those quoted."""
    near = {event.session for event in quoted}
    quotes: list[Quote] = []
    for link in [link for link in scope.project_links(project) if near & {link["from"], link["to"]}][::-1][:20]:
        if len(ends := scope.sessions_called(index, [link["from"], link["to"]])) == 2:
            other = ends[link["from"] in near]
            first, second = (f"“{prose.clip(end.title, 100)}” ({prose.clip(end.source, 30)})" for end in ends)
            line = Line(sections.RELATED, len(quotes), ids.citation(other.id), "")
            text = f"{first} → {prose.clip(str(link['relationship']), 60)} → {second}"
            quotes.append(Quote(line, text, 1 if other.id in near else 2))
    return quotes
