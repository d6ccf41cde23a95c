"""Quoting what outlasts a conversation: the entries that were logged on purpose, and the project's memory."""

from vault import command_events, ids, times
from vault.brief import layout
from vault.brief.conversation import teammate
from vault.brief.layout import Line, Page
from vault.events import LIST_COMMANDS, SHARED, Event, Session
from vault.index.database import Index
from vault.memory import store
from vault.memory.conflicts import conflicts
from vault.memory.entry import ACCEPTED, PERSONAL_TYPES, REPLACED, Entry
from vault.memory.memory_file import MEMORY_FILE, read_users_part
from vault.memory.relations import bearing
from vault.projects.registry import Project
from vault.store.sanitizer import clean_text
from vault.text.lines import clip
from vault.text.passages import passages
from vault.text.words import topic_of
from vault.threads.thread import Thread

ENTRY_SIZE, RULE_SIZE = 600, 4000  # bytes
COUNT_SIZE = 70  # bytes kept back for each "N more logged" line


class Logged:
    """The entries in force that bear on one piece of work."""

    def __init__(self, entries: list[Event], superseded: set[str], since: str, thread: Thread | None) -> None:
        """Rules and decisions hold for the whole project. Other entries count unless they were logged during a
        session outside the thread, and notes only from `since`, when the work began. `entries` are oldest first.
        """
        sessions = [session.id for session in thread.sessions] if thread else []

        def counts(entry: Event) -> bool:
            if entry.type == "rule":
                return True
            if entry.id in superseded or (entry.type == "note" and entry.time < since):
                return False
            return entry.type == "decision" or not sessions or entry.data.get("during", "") in ("", *sessions)

        self._entries = {
            Line(section_of(entry), order, ids.citation(entry.id), f"{entry_label(entry)}: {entry_text(entry)}"): entry
            for order, entry in reversed(list(enumerate(entries)))
            if not entry.state and counts(entry)
        }
        # The user's come before an agent's, and the newest first.
        ranked = sorted(self._entries, key=lambda line: self._entries[line].data.get("by") == "agent")
        self.rules = [line for line in ranked if line.section == layout.RULES]
        self.others = [line for line in ranked if line.section != layout.RULES]
        self.count_size = COUNT_SIZE * len({entry.type for entry in self._entries.values()}) if len(ranked) > 3 else 0

    def left_out(self, page: Page) -> list[Line]:
        """A line for each type of entry that did not all fit."""
        counts = []
        for entry_type, command in LIST_COMMANDS.items():
            missing = [line for line, entry in self._entries.items() if entry.type == entry_type and line not in page]
            if missing:
                counts.append(missing[0]._replace(order=-1, text=f"{len(missing):,} more logged: see `{command}`."))
        return counts


def shared_lines(index: Index, chain: list[Session]) -> list[Line]:
    """What teammates had logged in the shares among these sessions. It binds nobody here."""
    shares = {session.id for session in chain if session.kind == SHARED}
    entries = [event for event in index.events_of_type(SHARED) if event.session in shares] if shares else []
    # Rules come first, and then the newest.
    ranked = sorted(enumerate(entries), key=lambda pair: (not pair[1].text.startswith("Rule"), -pair[0]))
    return [
        Line(layout.SHARED, order, ids.citation(entry.id), f"{teammate(entry.shared_by)}: {entry_text(entry)}")
        for order, entry in ranked
    ]


def section_of(entry: Event) -> str:
    return layout.RULES if entry.type == "rule" and not entry.state else layout.LOGGED


def entry_label(entry: Event) -> str:
    author = " by an agent" if entry.data.get("by") == "agent" else ""
    return f"{entry.type.capitalize()} logged{author} {times.local(entry.time)[:10]}"


def entry_text(entry: Event) -> str:
    text = clip(clean_text(entry.text), RULE_SIZE if entry.type == "rule" else ENTRY_SIZE)
    if command := command_events.command_of(entry):
        status = f", exit {entry.data['exit_code']}" if entry.data.get("exit_code") else ""
        text += f" (after {command_events.as_code(clean_text(command))}{status})"
    return text


class Remembered:
    """Accepted entries and the user's part of `memory.md`, as `lines`, the most wanted first."""

    def __init__(self, project: Project, subject: str, logged: list[Event], *, personal: bool) -> None:
        self.notices: list[str] = []
        self.bears_on_subject = False
        self.superseded: set[str] = set()  # the events that disputed or replaced entries rest on
        self._worth = _quote_file(project, topic_of(subject))
        self._quote_entries(project, subject, {event.id for event in logged if event.state}, personal=personal)
        self.lines = sorted(self._worth, key=lambda line: -self._worth[line])

    def _quote_entries(self, project: Project, subject: str, ended: set[str], *, personal: bool) -> None:
        """Both sides of a conflict are never given as true."""
        entries = [entry for entry in store.applying(project, personal, self.notices) if entry.event not in ended]
        accepted = [entry for entry in entries if entry.status == ACCEPTED]
        scores = bearing(accepted, subject, self.notices) if subject else {}
        self.bears_on_subject = bool(scores)
        rivals: dict[Entry, list[Entry]] = {}
        for pair in conflicts(entries):
            rivals.setdefault(pair.first, []).append(pair.second)
            rivals.setdefault(pair.second, []).append(pair.first)
        disputed = [entry for entry in accepted if entry in rivals]
        self.superseded = {entry.event for entry in entries if entry.status == REPLACED or entry in disputed}
        for order, entry in enumerate(accepted):
            if subject and entry not in scores and entry.type not in PERSONAL_TYPES:
                continue
            section, label = layout.PERSONAL if entry.personal else layout.MEMORY, entry.type.capitalize()
            if entry in rivals:
                named = [ids.citation(rival.id) for rival in rivals[entry] if rival.status == ACCEPTED][:3]
                section, label = layout.CONFLICTS, f"Not settled, against {', '.join(named) or 'a suggestion'}"
            text = f"{label}: {clip(clean_text(entry.statement), ENTRY_SIZE)}"
            line = Line(section, -1 - order, ids.citation(entry.id), text)
            self._worth[line] = 4 * scores.get(entry, 0) + entry.confidence / 2 + 0.9**order
        if disputed:
            self.notices.append(
                f"Memory entries in conflict: {len(disputed)}. `cv memory conflicts` shows how to settle."
            )


def _quote_file(project: Project, subject: frozenset[str]) -> dict[Line, float]:
    worth = {}
    for order, passage in enumerate(passages(read_users_part(project), whole_below=ENTRY_SIZE)):
        line = Line(layout.MEMORY, order, MEMORY_FILE, clip(passage.text.lstrip("-*# "), ENTRY_SIZE))
        worth[line] = len(topic_of(passage.text) & subject) + 1 / (1 + order / 8)
    return worth
