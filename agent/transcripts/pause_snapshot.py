"""Telling what agents wrote during a pause by where it stands in their transcripts, since the clock may be set."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from agent import agents
from agent.adapter.base import Agent
from agent.adapter.json_lines import LineReader
from agent.adapter.reader import Reader
from agent.adapter.records import Record
from agent.transcripts import bookmarks, snapshot
from vault import files, paths, runs, times
from vault.errors import CvError
from vault.events import Event
from vault.store import exclusions

_LIVE_SECONDS = 60  # a file that changed this near its last event was written by an agent, and not copied here


def note_start() -> None:
    """Note how each transcript stands as the pause begins."""
    stamps = snapshot.take(state for agent in agents.all_agents() for state in _states(agent))
    stores = [store + os.sep for agent in agents.all_agents() for store in agent.stores()]
    noted = {"from": exclusions.paused_since(), "stores": stores, "stamps": stamps}
    files.write_json(paths.PAUSED_TRANSCRIPTS(), noted)


def clear() -> None:
    files.remove(paths.PAUSED_TRANSCRIPTS())


def length_at_start(transcript: str) -> int | None:
    """How many bytes of it were there before the pause that is on. None if there is no pause, or no telling."""
    if not (noted := _noted()) or not transcript.endswith(".jsonl"):
        return None
    if transcript in noted["stamps"]:
        return snapshot.length_of(noted["stamps"], transcript)
    return 0 if transcript.startswith(tuple(noted["stores"])) else None


def events_since_start() -> Iterator[Event]:
    """What has been written during the pause that is on."""
    start, spans = _noted().get("stamps", {}), exclusions.spans_so_far()
    since = 0 if start else times.seconds(min(spans)[0]) - 1
    for agent in agents.all_agents():
        for path, _, _ in snapshot.changed(start, _states(agent, since)):
            with suppress(OSError, CvError):  # capture cannot read it either
                yield from _written(agent.reader(path), spans)


def _written(reader: Reader, spans: list[tuple[str, str]]) -> list[Event]:
    length = length_at_start(reader.path)
    if length is not None and isinstance(reader, LineReader):
        own = reader.peek()
        bookmarks.resume(reader)
        later = _after(reader, length, own.id if own and not length else "")
        if length or _is_new(reader.path, later):
            return later
        reader.reset()
    return [event for _, events in reader.read_to_end() for event in events if exclusions.within(spans, event.time)]


def _after(reader: LineReader, length: int, only_session: str) -> list[Event]:
    """A new fork repeats its parent, so of a new file only its own session counts."""
    resumed, reader.end = reader.resumed, length
    before = {event.id for _, events in reader.read_to_end() for event in events}
    reader.end = None
    batches = (events for session, events in reader.read_to_end() if only_session in ("", session.id))
    after = [event for events in batches for event in events if event.id not in before]
    if resumed and not reader.resumed:  # it had to go back to the top, so `before` is not complete
        reader.reset()
        return _after(reader, length, only_session)
    return after


def _is_new(path: str, events: list[Event]) -> bool:
    return bool(events) and abs(times.seconds(events[-1].time) - os.path.getctime(path)) < _LIVE_SECONDS


def _states(agent: Agent, since: float = 0) -> snapshot.States:
    yield from agent.changed_since(since)
    # A run may keep them elsewhere.
    yield from agent.states(path for run in runs.all_runs() if run.agent == agent.name for path in run.transcripts)


def _noted() -> Record:
    try:
        noted = _read(paths.PAUSED_TRANSCRIPTS(), files.stamp(paths.PAUSED_TRANSCRIPTS()))
    except (OSError, CvError):
        return {}
    return noted if noted.get("from", "") == exclusions.paused_since() else {}


@lru_cache(maxsize=1)
def _read(path: str, stamp: str) -> Record:
    return dict(files.read_json(path, {}))
