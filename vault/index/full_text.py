"""Listing the events that match a full-text expression, in an order that no rebuild changes."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

from vault.index.filters import Filter, marks
from vault.index.schema import HOUR_SHIFT, IS_ENDED, VOICE_OF_TYPE, hour_of, tag
from vault.index.snapshot import Snapshot
from vault.index.texts import PLACE, Texts

LAST_KEY = (1 << 62) - 1
Row = tuple[Any, ...]


class Recent(NamedTuple):
    """The newest matches of an expression. None is left out from the key `known_from` on."""

    keys: list[int]
    known_from: int

    def within(self, first: int, last: int) -> tuple[int, int] | None:
        """Gives the part of this range of keys in which a match may lie, if there is any."""
        possible = [key for key in self.keys if first <= key <= last]
        possible += [first, min(last, self.known_from - 1)] if first < self.known_from else []
        return (min(possible), max(possible)) if possible else None


NOTHING_KNOWN = Recent([], LAST_KEY)


def any_tag(kind: str, values: Iterable[str]) -> str:
    return "(" + " OR ".join(f'"{tag(kind, value)}"' for value in list(values) or [""]) + ")"


def narrowed(expression: str, wanted: Filter) -> str:
    """Gives the expression, for the filter's projects, types and sources only. An empty one matches every event."""
    parts = [f"({expression})"] if expression else []
    if wanted.projects is not None:
        parts.append(any_tag("project", [project.id for project in wanted.projects]))
    if wanted.sources:
        parts.append(any_tag("source", wanted.sources))
    if wanted.types or not parts:
        parts.append(any_tag("type", wanted.types or VOICE_OF_TYPE))
    return " AND ".join(parts)


def key_range(wanted: Filter) -> tuple[int, int]:
    """Gives the first and last key of the hours that the filter's dates touch."""
    first = hour_of(wanted.since) << HOUR_SHIFT if wanted.since else 0
    return first, (hour_of(wanted.until) + 1 << HOUR_SHIFT) - 1 if wanted.until else LAST_KEY


class FullText(Snapshot):
    """These look-ups give keys, which hold for one snapshot alone."""

    _last_texts: Texts | None = None

    @property
    def _texts(self) -> Texts:
        if not self._last_texts or self._last_texts.index is not self._connection:
            self._last_texts = Texts(self._connection)
        return self._last_texts

    def _shards(
        self, first: int = 0, last: int = LAST_KEY, types: Sequence[str] = (), among: Recent = NOTHING_KNOWN
    ) -> dict[int, tuple[int, int]]:
        """Gives each shard that may hold such events, the newest first, with the first and last key that may be one."""
        typed = f"AND EXISTS (SELECT 1 FROM events WHERE type IN ({marks(types)}) AND key BETWEEN first AND last)"
        sql = f"SELECT number, first, last FROM shards WHERE last >= ? AND first <= ? {typed if types else ''}"
        rows = self._connection.execute(sql, (first, last, *types))
        spans = [
            (shard, span) for shard, start, end in rows if (span := among.within(max(start, first), min(end, last)))
        ]
        return dict(sorted(spans, key=lambda pair: -pair[1][1]))

    def newest(
        self,
        expression: str,
        wanted: Filter,
        *,
        ended: bool | None = None,
        holding: Sequence[str] = (),
        types: Sequence[str] = (),
        among: Recent = NOTHING_KNOWN,
    ) -> Iterator[int]:
        """Gives the keys of matching events, the newest first, and finds them lazily.

        `ended` says whether they must have been rewound or replaced. Their text has all of `holding`, in either case.
        Naming the only `types` that the expression can match, or wider matches `among` which all of its own are,
        spares the shards that have none.
        """
        where, values = wanted.where(events=True)
        if ended is not None:
            where += f" AND ({IS_ENDED}) = {int(ended)}"
        spans, place = self._shards(*key_range(wanted), types or wanted.types, among), f", {PLACE}" if holding else ""
        expression = narrowed(expression, wanted)

        def matches_in(shard: int) -> Iterator[Row]:
            sql = f"""SELECT e.key, e.time, s.id, s.project, e.position{place} FROM words_{shard} w
                      CROSS JOIN events e ON e.key = w.rowid CROSS JOIN sessions s ON s.key = e.session
                      WHERE words_{shard} MATCH ? AND w.rowid BETWEEN ? AND ? AND {where} ORDER BY w.rowid DESC"""
            return self._connection.execute(sql, [expression, *spans[shard], *values])

        rows = _by_hour([(shard, last) for shard, (_, last) in spans.items()], matches_in)
        if pieces := [piece.lower() for piece in holding]:
            text = self._texts.text
            rows = (row for row in rows if all(map(text(*row[5:]).lower().__contains__, pieces)))
        return _in_order(rows)

    def newest_choices(self, wanted: Filter) -> Iterator[int]:
        """Gives the keys of the user's answers to an agent, and of approved plans."""
        return self._newest_with("is_choice", wanted)

    def newest_failures(self, wanted: Filter) -> Iterator[int]:
        """Gives the keys of events with an exit code other than 0."""
        return self._newest_with("has_failed", wanted)

    def _newest_with(self, mark: str, wanted: Filter) -> Iterator[int]:
        """Works like `newest`, for the events that have this mark. An index lists the few that do."""
        where, values = wanted.where(events=True)
        rows = self._connection.execute(
            f"""SELECT e.key, e.time, s.id, s.project, e.position
                FROM events e INDEXED BY events_{mark} CROSS JOIN sessions s ON s.key = e.session
                WHERE {mark} AND e.key BETWEEN ? AND ? AND {where} ORDER BY e.key DESC""",
            [*key_range(wanted), *values],
        )
        return _in_order(rows)

    def newest_keys(self, expression: str, wanted: Filter, limit: int | None) -> list[int]:
        return list(islice(self.newest(expression, wanted), limit))

    def recent_keys(self, expression: str, span: tuple[int, int], about: int, among: Recent = NOTHING_KNOWN) -> Recent:
        """Gives `about` so many of the newest matches, in whole hours. `among` is as for `newest`."""

        def keys(shard: int, first: int, last: int, limit: int) -> list[int]:
            sql = f"""SELECT group_concat(rowid) FROM (
                          SELECT rowid FROM words_{shard} WHERE words_{shard} MATCH ? AND rowid BETWEEN ? AND ?
                          ORDER BY rowid DESC LIMIT ?)"""
            (listed,) = self._connection.execute(sql, (expression, first, last, limit)).fetchone()
            return list(map(int, listed.split(","))) if listed else []

        found, oldest = list[int](), span[0]
        for shard, (first, last) in self._shards(*span, among=among).items():
            if last < oldest:
                break
            newer = len(found) - bisect_right(found, last)
            if more := keys(shard, max(first, oldest), last, about - newer):
                found = sorted(found + more)[-about:]
                oldest = found[0] if len(found) == about else oldest
        if len(found) < about:
            return Recent(found, span[0])
        start = oldest >> HOUR_SHIFT << HOUR_SHIFT
        rest = (keys(shard, start, oldest - 1, -1) for shard in self._shards(start, oldest - 1))
        return Recent([*found, *chain.from_iterable(rest)], start)

    def exists(self, expression: str) -> bool:
        sql = "SELECT 1 FROM words_{0} WHERE words_{0} MATCH ? LIMIT 1"
        return any(self._connection.execute(sql.format(shard), (expression,)).fetchone() for shard in self._shards())

    def stems(self, start: str) -> Iterator[tuple[str, int]]:
        """Gives the stems that start so, in all projects, each with its number of events."""
        counts: dict[str, int] = {}
        for shard in self._shards():
            for stem, events in self._stems_in(shard, start):
                counts[stem] = counts.get(stem, 0) + events
        return iter(sorted(counts.items()))

    def matches_in_a_shard(self, start: str, enough: int) -> int:
        """Counts the matches of the stems that start so in the largest shard, until there are enough."""
        counted = 0
        for (shard,) in self._connection.execute("SELECT number FROM shards ORDER BY size DESC LIMIT 1"):
            for _, events in self._stems_in(shard, start):
                if (counted := counted + events) > enough:
                    break
        return counted

    def shards_asked(self, expression: str, wanted: Filter, matches: int) -> int:
        """Tells how many shards are asked for so many of the newest matches."""
        span = key_range(wanted)
        return len(self._shards(self.recent_keys(narrowed(expression, wanted), span, matches).known_from, span[1]))

    def _stems_in(self, shard: int, start: str) -> Iterator[tuple[str, int]]:
        sql = f"SELECT term, doc FROM vocabulary_{shard} WHERE term >= ?1 AND term < ?1 || char(1114111)"
        return self._connection.execute(sql, (start,))

    def events_between(self, wanted: Filter, first: int, last: int) -> int:
        """Tells how many events the filter's projects have in the hours of these keys."""
        hours, values = _hours(wanted, first, last)
        return int(self._connection.execute(f"SELECT total(events) FROM {hours}", values).fetchone()[0])

    def time_after(self, wanted: Filter, events: int) -> str:
        """Gives a time by which the filter's projects had at least so many events in its dates, or else nothing."""
        hours, values = _hours(wanted, *key_range(wanted))
        sql = f"""SELECT time FROM events WHERE key >= (
                      SELECT hour + 1 FROM (SELECT hour, sum(events) OVER (ORDER BY hour) AS passed FROM {hours})
                      WHERE passed >= ? LIMIT 1) << {HOUR_SHIFT}
                  ORDER BY key LIMIT 1"""
        return str(next(self._connection.execute(sql, [*values, events]), [""])[0])


def _hours(wanted: Filter, first: int, last: int) -> tuple[str, list[object]]:
    """Gives SQL for the counts of the filter's projects in the hours of these keys, with its values."""
    projects = [project.id for project in wanted.projects or ()]
    chosen = "" if wanted.projects is None else f" AND project IN ({marks(projects)})"
    return f"hours WHERE hour BETWEEN ? AND ?{chosen}", [first >> HOUR_SHIFT, last >> HOUR_SHIFT, *projects]


def _by_hour(shards: list[tuple[int, int]], rows_in: Callable[[int], Iterator[Row]]) -> Iterator[Row]:
    """Merges the shards' rows, the newest hour first. A shard is asked only once its last hour is reached."""
    waiting, asked = shards[::-1], list[tuple[int, Iterator[Row], Iterator[Any]]]()

    def go_on(hours: Iterator[Any]) -> None:
        if following := next(hours, None):
            asked.append((following[0], following[1], hours))
            asked.sort(key=lambda each: each[0])

    while waiting or asked:
        if waiting and (not asked or waiting[-1][1] >> HOUR_SHIFT >= asked[-1][0]):
            go_on(groupby(rows_in(waiting.pop()[0]), _hour))
        else:
            _, rows, hours = asked.pop()
            yield from rows
            go_on(hours)


def _hour(row: Row) -> int:
    return int(row[0] >> HOUR_SHIFT)


def _in_order(rows: Iterable[Row]) -> Iterator[int]:
    for _, hour in groupby(rows, _hour):
        ordered = sorted(hour, key=lambda row: (row[2], row[3], -row[4]))
        yield from (row[0] for row in sorted(ordered, key=lambda row: row[1], reverse=True))
