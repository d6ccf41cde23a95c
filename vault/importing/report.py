"""What an import did, whether of files or of the agents' transcripts."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class ImportReport:
    """In a dry run, what it would have done."""

    added: Counter[str] = field(default_factory=Counter)  # new events by session id; 0 for an unchanged session
    skipped: list[tuple[str, str]] = field(default_factory=list)  # path and reason
    unknown: Counter[str] = field(default_factory=Counter)  # records, by kind
    damaged: Counter[str] = field(default_factory=Counter)  # records, by path
    left_out: list[tuple[str, str]] = field(default_factory=list)  # path and reason, where nothing is amiss
    documents: set[str] = field(default_factory=set)  # which of the sessions are documents
    removed: dict[str, str] = field(default_factory=dict)  # documents that were renamed or are ignored: names by id
    retired: dict[str, str] = field(default_factory=dict)  # likewise those whose file was deleted, which stay
    shares: dict[str, str] = field(default_factory=dict)  # which of the sessions are teammates': their names by id
    forgotten: int = 0  # sessions kept out by `cv forget` or `cv pause`
    links: int = 0
    memory_paragraphs: int = 0
    memory_entries: int = 0
    projects: list[str] = field(default_factory=list)  # the names of those that gained something
    understood: bool = False
    files_read: int = 0
    written: list[str] = field(default_factory=list)  # session files
    foreseen: set[tuple[str, str]] = field(default_factory=set)  # in a dry run, session and event ids

    def record(self, session_id: str, new_events: int) -> None:
        self.added[session_id] += new_events

    def foresee(self, session_id: str, event_ids: list[str]) -> None:
        """As `record`, for a dry run, where no vault tells that two files hold the same event."""
        before = len(self.foreseen)
        self.foreseen.update((session_id, event_id) for event_id in event_ids)
        self.record(session_id, len(self.foreseen) - before)

    def skip(self, path: str, reason: str) -> None:
        self.skipped.append((path, reason))

    def merge(self, other: "ImportReport") -> None:
        self.added.update(other.added)
        self.skipped += other.skipped
        self.unknown.update(other.unknown)
        self.damaged.update(other.damaged)
        self.files_read += other.files_read
        self.written += other.written
        self.added.subtract(session_id for session_id, _ in other.foreseen & self.foreseen)
        self.foreseen |= other.foreseen

    @property
    def kept(self) -> int:
        """Sessions and documents that are new, have grown or have changed."""
        return sum(map(bool, self.added.values()))

    @property
    def unchanged(self) -> int:
        return len(self.added) - self.kept

    @property
    def events(self) -> int:
        return self.added.total()

    def as_json(self) -> dict[str, object]:
        return {
            "kept": self.kept,
            "unchanged": self.unchanged,
            "skipped": len(self.skipped),
            "events": self.events,
            "documents": len(self.documents),
            "removed": sorted(self.removed.values()),
            "retired": sorted(self.retired.values()),
            "shares": [{"id": id, "shared_by": name} for id, name in self.shares.items()],
            "forgotten": self.forgotten,
            "links": self.links,
            "memory_paragraphs": self.memory_paragraphs,
            "memory_entries": self.memory_entries,
            "projects": self.projects,
            "left_out": [{"path": path, "reason": reason} for path, reason in self.left_out],
            "skipped_files": [{"path": path, "reason": reason} for path, reason in sorted(self.skipped)],
            "unknown_records": dict(self.unknown),
            "damaged_records": dict(self.damaged),
        }
