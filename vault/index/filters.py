"""The filter that narrows every look-up, and how it is read from a flag or from the app."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from vault.errors import UsageError
from vault.events import EVENT_TYPES, REWOUND
from vault.index.schema import STATE
from vault.projects.registry import Project


class Filter(NamedTuple):
    """What every look-up narrows by. `projects` None means all of them; times are in the stored form."""

    projects: list[Project] | None = None
    types: Sequence[str] = ()
    sources: Sequence[str] = ()  # in lower case
    since: str = ""
    until: str = ""
    limit: int | None = None
    documents: bool = True

    @property
    def is_narrowed(self) -> bool:
        """Tells whether it narrows by more than projects."""
        return bool(self.types or self.sources or self.since or self.until)

    def where(self, *, events: bool) -> tuple[str, list[Any]]:
        """Gives a condition on sessions `s` and, with `events`, on events `e`."""
        conditions, values = ["NOT s.shadowed"], list[str]()
        if self.projects is not None:
            conditions.append(f"s.project IN ({marks(self.projects)})")
            values += [project.id for project in self.projects]
        if self.sources:
            browser = " OR s.kind = 'chat'" if "browser" in self.sources else ""
            conditions.append(f"(lower(s.source) IN ({marks(self.sources)}){browser})")
            values += self.sources
        if self.types:
            typed = f"e.type IN ({marks(self.types)}) AND {STATE} != '{REWOUND}'"
            conditions.append(
                typed
                if events
                else f"EXISTS (SELECT 1 FROM events e INDEXED BY events_by_session WHERE e.session = s.key AND {typed})"
            )
            values += self.types
        if not self.documents:
            conditions.append("s.kind != 'document'")
        if self.since:
            conditions.append("e.time >= ?" if events else "s.ended_at >= ?")
            values.append(self.since)
        if self.until:
            conditions.append("e.time <= ?" if events else "s.started_at <= ?")
            values.append(self.until)
        return " AND ".join(conditions), values


def marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def typed_filter(
    projects: list[Project] | None,
    *,
    types: Sequence[str] = (),
    sources: Sequence[str] = (),
    since: str = "",
    until: str = "",
    limit: int | None = None,
) -> Filter:
    """A `limit` of 0 means all."""
    known_types, first, last = [_event_type(name) for name in listed(types)], "", ""
    if since or until:
        from vault.dates import parse_date

        first, last = since and parse_date(since), until and parse_date(until, end=True)
        if until and first > last:
            raise UsageError(f"'{since}' is later than '{until}', so nothing lies between them. Swap the two.")
    return Filter(projects, known_types, listed(sources), first, last, limit or None)


def listed(values: Sequence[str]) -> list[str]:
    names = ",".join(values).encode(errors="replace").decode().split(",")  # an argument need not be UTF-8
    return [name.strip().lower() for name in names if name.strip()]


def _event_type(name: str) -> str:
    for candidate in ("agent" if name == "assistant" else name, name.removesuffix("s")):
        if candidate in EVENT_TYPES:
            return candidate
    raise UsageError(f"There is no type '{name}'. Choose from {', '.join(EVENT_TYPES)}.")
