"""The brief on a subject: what `retrieve` finds, with the project's memory and related sessions."""

from vault import command_events, ids, times
from vault.brief import lasting, layout
from vault.brief.conversation import ERROR_SIZE, step_text, teammate
from vault.brief.lasting import Remembered
from vault.brief.layout import Line, Page
from vault.events import ENTRY_TYPES, EVENT_TYPES, REWOUND, SHARED, SPOKEN_TYPES, TEAMMATE, Event, Session
from vault.index.database import Index
from vault.index.filters import Filter
from vault.projects.registry import Project
from vault.redaction import KnownSecrets
from vault.search.hits import Hit
from vault.search.retrieval import retrieve
from vault.store import links
from vault.store.sanitizer import clean_text, mask_events
from vault.text.lines import clip, size_of
from vault.text.passages import passages
from vault.text.words import topic_of

BYTES_PER_HIT, FEWEST_HITS, MOST_HITS = 400, 25, 500  # a larger page asks for more
EXCERPT, LONGEST_QUOTE = 280, 900  # bytes
MOST_READ = 30_000  # characters of a longer message are told by the search's own excerpt


def gather(
    page: Page, index: Index, project: Project, query: str, wanted: Filter | None, remembered: Remembered
) -> list[Session] | None:
    """Fill the page, and return the sessions that it quotes. Returns None if nothing matches."""
    wanted = wanted or Filter([project])
    most = wanted.limit or min(max(page.size // BYTES_PER_HIT, FEWEST_HITS), MOST_HITS)
    hits = _retrieve(index, query, wanted._replace(limit=most))
    # Out of its conversation, a statement that memory has replaced would read as current.
    hits = [hit for hit in hits if hit.event.state != REWOUND and hit.event.id not in remembered.superseded]
    if not hits and not remembered.bears_on_subject:
        return None
    found = _quote_hits(hits, topic_of(query), page.size, name_projects=wanted.projects is None)
    documents = [line for line in found if line.section == layout.DOCUMENTS]
    others = [line for line in found if line.section != layout.DOCUMENTS]
    others.sort(key=lambda line: found[line].type not in ENTRY_TYPES)
    page.fill(others, 0.5)
    page.fill(remembered.lines, 0.2)
    page.fill(documents, 0.15)
    related = _quote_related(index, project, {event.session for line, event in found.items() if line in page})
    page.fill(related, 0.1)
    page.fill([*others, *remembered.lines, *documents, *related])
    quoted = sorted({event.session for line, event in found.items() if line in page})
    return sorted(index.sessions_called(quoted), key=lambda session: session.started_at)


def _retrieve(index: Index, query: str, wanted: Filter) -> list[Hit]:
    """Documents are many and wordy, so where they show up, conversations get a search of their own."""
    hits = retrieve(index, query, wanted)
    documents = [hit for hit in hits if hit.event.type == "document"]
    others = [event_type for event_type in wanted.types or EVENT_TYPES if event_type != "document"]
    if documents and others and len(hits) == wanted.limit:
        hits = [*retrieve(index, query, wanted._replace(types=others)), *documents]
    return hits


def _quote_hits(hits: list[Hit], subject: frozenset[str], size: int, *, name_projects: bool) -> dict[Line, Event]:
    """The best hit comes first, and the page shows them in the order of time."""
    mask_events([hit.event for hit in hits], KnownSecrets())
    by_time = {hit: order for order, hit in enumerate(sorted(hits, key=lambda hit: hit.event.time))}
    lines = {}
    for rank, hit in enumerate(hits):
        event = hit.event
        order = rank if event.type == "document" else by_time[hit]  # a document's time is only its import's
        text = _text(hit, subject, min(max(size // 12, EXCERPT), LONGEST_QUOTE))
        lines[Line(_section(event), order, ids.citation(event.id), f"{_label(hit, name_projects)}: {text}")] = event
    return lines


def _section(event: Event) -> str:
    if event.type in ENTRY_TYPES:
        return lasting.section_of(event)
    if event.type == SHARED:
        return layout.SHARED
    if event.type == "document":
        return layout.DOCUMENTS
    return layout.SAID if event.type in (*SPOKEN_TYPES, "compaction", "delegation") else layout.RUN


def _label(hit: Hit, name_project: bool) -> str:
    event = hit.event
    if event.type in ENTRY_TYPES:
        words = [lasting.entry_label(event)]
    elif event.shared_by:
        name = teammate(event.shared_by)
        words = [name if event.type in (TEAMMATE, SHARED) else f"{name}'s agent", times.local(event.time)[:10]]
    elif event.type == "document":
        words = [f"“{clip(clean_text(event.place or hit.title), 200)}”"]
    else:
        words = [event.type.capitalize(), clip(event.source, 30), times.local(event.time)[:10]]
    if name_project:
        words.append(clip(event.project, 40))
    if event.state:
        words.append(f"since {event.state}")
    return ", ".join(words)


def _text(hit: Hit, subject: frozenset[str], size: int) -> str:
    event = hit.event
    if event.type in ENTRY_TYPES:
        return lasting.entry_text(event)
    if event.type in SPOKEN_TYPES and len(event.text) <= MOST_READ:
        return _on_subject(event, subject, size)
    if event.type == "command" and command_events.has_failed(event):
        return step_text(event, ERROR_SIZE)
    excerpt = " ⏎ ".join(filter(None, map(str.strip, hit.excerpt(EXCERPT).split("\n"))))
    if _section(event) != layout.RUN:
        return excerpt
    excerpt = "`" + excerpt.replace("`", "'") + "`"
    path = clip(str(event.data.get("path")), 160)
    return f"{path} {excerpt}" if event.type == "edit" and path not in excerpt else excerpt


def _on_subject(message: Event, subject: frozenset[str], size: int) -> str:
    """A short message whole; of a long one, the passages on the subject and those next to them."""
    if size_of(message.text) <= size:
        return message.text
    found = passages(message.text, typed=message.type == "user")
    bearing = [len(topic_of(passage.text) & subject) * (1 if passage.is_spoken else 0.3) for passage in found]
    worth = [max(own, max(bearing[max(place - 1, 0) : place + 2]) / 2) for place, own in enumerate(bearing)]
    kept: dict[int, str] = {}
    for place in sorted(range(len(found)), key=lambda place: -worth[place]):
        if not kept or (worth[place] and size_of(found[place].text) <= size):
            kept[place] = clip(found[place].text, size)
            size -= size_of(kept[place])
    parts = [kept.get(place, "…") for place in range(len(found)) if {place, place - 1} & {-1, *kept}]
    return " ".join(parts)


def _quote_related(index: Index, project: Project, quoted: set[str]) -> list[Line]:
    """The sessions that are linked with those quoted."""
    lines: list[Line] = []
    for link in [link for link in links.readable_links(project) if quoted & {link["from"], link["to"]}][::-1][:20]:
        if len(ends := index.sessions_called([link["from"], link["to"]])) == 2:
            first, second = (f"“{clip(clean_text(end.title), 100)}” ({clip(end.source, 30)})" for end in ends)
            text = f"{first} → {clip(clean_text(link['relationship']), 60)} → {second}"
            lines.append(Line(layout.RELATED, len(lines), ids.citation(ends[link["from"] in quoted].id), text))
    return lines
