"""What an import did, whatever it read."""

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
    failed: bool = False  # whether something was skipped because it could not be read

    def record(self, session_id: str, new_events: int) -> None:
        self.added[session_id] += new_events

    def skip(self, path: str, reason: str, *, failed: bool = False) -> None:
        self.skipped.append((path, reason))
        self.failed |= failed

    def merge(self, other: ImportReport) -> None:
        self.added.update(other.added)
        self.skipped += other.skipped
        self.unknown.update(other.unknown)
        self.damaged.update(other.damaged)
        self.failed |= other.failed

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
