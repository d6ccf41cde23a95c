"""What an import of transcripts did."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class ImportReport:
    """In a dry run, what it would have done."""

    added: Counter[str] = field(default_factory=Counter)  # new events by session id; 0 for an unchanged session
    skipped: list[tuple[str, str]] = field(default_factory=list)  # path and reason
    unknown: Counter[str] = field(default_factory=Counter)  # records, by kind
    damaged: Counter[str] = field(default_factory=Counter)  # records, by path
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

    def merge(self, other: ImportReport) -> None:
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
        """Sessions that are new or have grown."""
        return sum(map(bool, self.added.values()))

    @property
    def unchanged(self) -> int:
        return len(self.added) - self.kept

    def as_json(self) -> dict[str, object]:
        return {
            "kept": self.kept,
            "unchanged": self.unchanged,
            "skipped": len(self.skipped),
            "events": self.added.total(),
            "skipped_files": [{"path": path, "reason": reason} for path, reason in sorted(self.skipped)],
            "unknown_records": dict(self.unknown),
            "damaged_records": dict(self.damaged),
        }
