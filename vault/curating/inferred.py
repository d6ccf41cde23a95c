"""The decisions and problems that nobody logged, across sessions.

The full-text index lists the messages that hold a cue, the newest first, and reading stops when there are enough.
"""

from __future__ import annotations

import json
import marshal
import os
from functools import partial
from itertools import islice

from vault import files, paths
from vault.brief import inference
from vault.index import matching, queries
from vault.index.database import healing
from vault.index.queries import Filter
from vault.index.schema import IS_MESSAGE
from vault.model import MESSAGE_TYPES, REWOUND, Event
from vault.search.query import phrase

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from sqlite3 import Connection

LOADED_AT_ONCE = 100
_STANDS = f"{queries.STATE} != '{REWOUND}'"
_MESSAGES = "events e CROSS JOIN sessions s ON s.key = e.session CROSS JOIN bodies b ON b.key = e.key"
_FIELDS = "e.id, e.type, e.time, b.text, b.data"


@healing
def inferred_entries(index: Connection, wanted: Filter, query: str, *, closed: bool) -> list[Event]:
    """Those of `wanted`'s one type, the newest first."""
    (entry_type,), matches, required = wanted.types, None, ""
    untyped = Filter(wanted.projects, sources=wanted.sources, since=wanted.since, until=wanted.until)
    if query.strip():
        from vault.search.finding import required_words, text_filter

        matches, required = text_filter(query), required_words(index, query, untyped)
    cache = _Cache(entry_type)
    found: dict[str, tuple[int, str]] = {}  # by id, as a fork can repeat its parent's messages
    for key, stamp, place, said in _located(index, _candidates(index, entry_type, required, untyped, closed=closed)):
        text = cache.texts.get((stamp, said.id)) if stamp else None  # a file that was read in mid-write has no stamp
        if text is None:
            text = cache.texts[stamp, said.id] = inference.stated(said, entry_type, partial(_nearby, index, *place))
        if text and (not matches or matches(text)):
            found.setdefault(said.id, (key, text))
            if len(found) == wanted.limit:
                break
    cache.save(index)
    texts = dict(found.values())
    return [inference.entry(said, entry_type, texts[key]) for key, said in queries.events_by_key(index, texts).items()]


def entry_in(index: Connection, said: Event, entry_type: str) -> Event | None:
    """The decision or the problem that a stored message states, closed or not."""
    sql = f"SELECT e.key FROM {_MESSAGES} WHERE e.id = ? AND s.id = ? AND NOT shadowed AND {_STANDS}"
    keys = (key for (key,) in index.execute(sql, (said.id, said.session)))
    texts = (
        inference.stated(said, entry_type, partial(_nearby, index, *place)) for _, _, place, _ in _located(index, keys)
    )
    return next((inference.entry(said, entry_type, text) for text in texts if text), None)


def _candidates(index: Connection, entry_type: str, required: str, wanted: Filter, *, closed: bool) -> Iterator[int]:
    phrases = {words for who in MESSAGE_TYPES for words in inference.HINTS[entry_type, who].phrases}
    # Phrases are slow to match, and one that holds another finds nothing more.
    ways = [phrase(words) for words in sorted(phrases) if sum(f" {other} " in f" {words} " for other in phrases) == 1]
    expression = f"({' OR '.join(ways)}) AND {required}" if required else " OR ".join(ways)
    if entry_type == "decision":  # a reply's entry also has words of the message before it
        expression = f"({expression}) OR {matching.any_tag('form', ['reply'])}"
    state = _STANDS if closed else f"{queries.STATE} = ''"
    condition = f"{IS_MESSAGE} AND s.kind NOT IN ('subagent', 'log', 'document') AND {state}"
    return matching.newest(index, expression, wanted, condition)


def _located(index: Connection, keys: Iterator[int]) -> Iterator[tuple[int, int, tuple[int, int], Event]]:
    """Each key with the stamp of its file, its session and turn, and its message."""
    while some := list(islice(keys, LOADED_AT_ONCE)):
        sql = f"SELECT e.key, stamp, session, turn, {_FIELDS} FROM {_MESSAGES} WHERE e.key IN {queries.listed(some)}"
        rows = {row[0]: row for row in index.execute(sql)}
        for key, stamp, session, turn, *fields in map(rows.__getitem__, some):
            yield key, stamp, (session, turn), _message(*fields)


def _nearby(index: Connection, session: int, turn: int) -> list[Event]:
    sql = f"""SELECT {_FIELDS} FROM {_MESSAGES} WHERE session = ? AND {IS_MESSAGE} AND turn BETWEEN ? AND ?
              AND (type = 'user' OR turn <= ?) AND {_STANDS} ORDER BY turn"""
    span = turn - inference.BEFORE, turn + inference.USERS_AFTER, turn + inference.AFTER
    return [_message(*row) for row in index.execute(sql, (session, *span))]


def _message(event_id: str, event_type: str, time: str, text: str, data: str) -> Event:
    return Event(event_id, event_type, time, text, json.loads(data) if '"answer"' in data else None)


class _Cache:
    """What messages were found to state, by their file's stamp and their id. An upgrade may infer differently."""

    def __init__(self, entry_type: str) -> None:
        self._path = paths.cache(f"inferred-{entry_type}s")
        self._version = os.stat(os.path.dirname(inference.__file__)).st_mtime_ns
        try:
            with open(self._path, "rb") as file:
                version, texts = marshal.loads(file.read())
        except (OSError, EOFError, ValueError, TypeError):
            version = texts = None
        self.texts: dict[tuple[int, str], str] = texts if version == self._version else {}
        self._loaded = len(self.texts)

    def save(self, index: Connection) -> None:
        if len(self.texts) == self._loaded:
            return
        stamps = {stamp for (stamp,) in index.execute("SELECT stamp FROM sessions")}
        current = {(stamp, event_id): text for (stamp, event_id), text in self.texts.items() if stamp in stamps}
        try:
            files.write_atomically(self._path, marshal.dumps((self._version, current)), durable=False)
        except OSError:  # read-only inside an agent's sandbox
            return
