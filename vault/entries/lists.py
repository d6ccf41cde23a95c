"""Events by time: the history, and the decisions, problems and tasks that stand."""

from vault.events import Event
from vault.index.database import Index
from vault.index.filters import Filter

OPENING_EVENTS = 500


def history(index: Index, wanted: Filter, query: str = "") -> list[Event]:
    """Gives events, the newest first. Documents are left out unless they are asked for."""
    wanted = wanted._replace(documents="document" in (*wanted.types, *wanted.sources))
    if not query.strip():
        return index.events(wanted)
    from vault.search.keyword import matching_events

    return matching_events(index, query, wanted)


def opening(index: Index, wanted: Filter, query: str = "") -> list[Event]:
    """Gives the oldest events of a long `history`, the oldest first, long before all of it could be loaded."""
    if wanted.limit or not (until := index.time_after(wanted, OPENING_EVENTS)):
        return []
    return history(index, wanted._replace(until=min(until, wanted.until or until)), query)[::-1]


def entries(
    index: Index, entry_type: str, wanted: Filter, query: str = "", *, closed: bool = False, inferred: bool = True
) -> list[Event]:
    """Gives the entries of one type, the newest first. `closed` adds the done and the replaced.

    `inferred` adds what the structure of sessions proves. Under a limit, that never crowds out what was logged.
    """
    typed = wanted._replace(types=[entry_type], limit=None)
    found = [event for event in history(index, typed, query) if closed or not event.state][: wanted.limit]
    if inferred and (room := wanted.limit and wanted.limit - len(found)) != 0:
        from vault.entries.proven import proven_entries

        found += proven_entries(index, typed._replace(limit=room), query, closed=closed)
    return sorted(found, key=lambda event: event.time, reverse=True)
