"""Quoting memory: accepted entries and the user's part of `memory.md`. Both sides of a conflict are never true."""

from __future__ import annotations

from vault import files, ids, paths
from vault.brief import cues, prose, sections
from vault.brief.logged import ENTRY_SIZE
from vault.brief.page import Line, Quote
from vault.memory.memory_file import MEMORY_FILE, read_users_part
from vault.projects.registry import PERSONAL_ID

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.brief.page import Page
    from vault.memory.entry import Entry
    from vault.model import Event
    from vault.projects.registry import Project


class Remembered:
    """Made before the page is filled, as it keeps the evidence of disputed and replaced entries off the page."""

    def __init__(self, page: Page, project: Project, subject: str, logged: list[Event], *, personal: bool) -> None:
        self.notices: list[str] = []
        self.bears_on_subject = False
        self.quotes = _quote_file(project, cues.topic_of(prose.words_of(subject)))
        vaults = [project.id, PERSONAL_ID] if personal else [project.id]
        if any(files.names_in(paths.vaults(vault, paths.MEMORY)) for vault in vaults):  # else spare the imports
            from vault.memory import store

            ended = {event.id for event in logged if event.state}
            entries = store.applying(project, personal, self.notices)
            self._quote_entries(page, [entry for entry in entries if entry.event not in ended], subject)

    def _quote_entries(self, page: Page, entries: list[Entry], subject: str) -> None:
        from vault.memory.conflicts import conflicts
        from vault.memory.entry import ACCEPTED, PERSONAL_TYPES, REPLACED, SUGGESTED
        from vault.memory.recalling import bearing

        accepted = [entry for entry in entries if entry.status == ACCEPTED]
        scores = bearing(accepted, subject, self.notices) if subject else {}
        self.bears_on_subject = bool(scores)
        rivals: dict[Entry, list[Entry]] = {}
        untrue = [entry for entry in entries if entry.status == REPLACED]
        for pair in conflicts(entries):
            # Of two suggestions the later one's words may be quoted, as any later words may.
            untrue += [entry for entry in (pair.first, pair.second) if entry.status == ACCEPTED] or [pair.first]
            rivals.setdefault(pair.first, []).append(pair.second)
            rivals.setdefault(pair.second, []).append(pair.first)
        for entry in untrue:
            page.withhold(ids.citation(entry.event), entry.evidence)
            if entry.status != SUGGESTED:
                page.withhold_anywhere(entry.summary)
        for order, entry in enumerate(accepted):
            if subject and entry not in scores and entry.type not in PERSONAL_TYPES:
                continue
            section, label = sections.PERSONAL if entry.personal else sections.MEMORY, f"{entry.type.capitalize()}:"
            if entry in rivals:
                named = [ids.citation(rival.id) for rival in rivals[entry] if rival.status == ACCEPTED][:3]
                section, label = sections.CONFLICTS, f"Not settled, against {', '.join(named) or 'a suggestion'}:"
            score = 2 + 4 * scores.get(entry, 0) + entry.confidence / 2 + 0.9**order
            line = Line(section, -1 - order, ids.citation(entry.id), label)
            self.quotes.append(Quote(line, prose.clip(entry.statement, ENTRY_SIZE), score))
        if disputed := sum(entry in rivals for entry in accepted):
            self.notices.append(f"Memory entries in conflict: {disputed}. `cv memory conflicts` shows how to settle.")


def _quote_file(project: Project, subject: frozenset[str]) -> list[Quote]:
    line = Line(sections.MEMORY, 0, MEMORY_FILE, "")
    quotes = []
    for sentence in prose.sentences(read_users_part(project), typed=False):
        score = 2 + len(cues.topic_of(sentence.words) & subject) + 1 / (1 + sentence.number / 8)
        quotes.append(Quote.of(line, sentence, score))
    return quotes
