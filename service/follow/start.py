"""Telling what agents wrote after an opt-in by where it stands in their transcripts, since the clock may be set."""

import math
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from agent import agents
from agent.adapter.base import Agent
from agent.adapter.json_lines import LineReader
from agent.adapter.reader import Reader
from agent.transcripts import snapshot
from vault import files, ids, paths, times, uptime
from vault.errors import CvError
from vault.events import Event, Session
from vault.store.unfinished import twin_ids

_SLACK_SECONDS = 2  # a file's time comes from a coarser clock than an event's
_MOST_LISTED = 20


def note(since: str) -> None:
    """Note how each transcript stands now, as the start of the rules that are dated `since`."""
    noted: dict[str, object] = {"time": time.time(), "uptime": uptime.mark()}
    found = [(agent, *state) for agent in agents.all_agents() for state in agent.changed_since(0)]
    noted["states"] = {path: state for _, path, *state in found}
    # A transcript that is rewritten, and not appended to, has no length to go by. The latest ones' events are listed.
    rewritten = sorted((each for each in found if not each[1].endswith(".jsonl")), key=lambda each: -each[2])
    noted["events"] = listed = {}
    for agent, path, _, _ in rewritten[:_MOST_LISTED]:
        with suppress(OSError, CvError):  # capture cannot read it either
            listed[path] = [event.id for _, events in agent.reader(path).read_to_end() for event in events]
    files.write_json(paths.FOLLOW_STARTS(_name(since)), noted)


def keep_only(starts: Iterable[str]) -> None:
    for name in {*files.names_in(paths.FOLLOW_STARTS())} - {*map(_name, starts)}:
        files.remove(paths.FOLLOW_STARTS(name))


class Start:
    """The moment from which a rule holds. Without its note, times alone decide."""

    def __init__(self, since: str) -> None:
        noted = files.read_json(paths.FOLLOW_STARTS(_name(since)), {})
        self._time: float = noted.get("time", times.seconds(since))
        self._mark: str = noted.get("uptime", "")
        self._states: dict[str, tuple[float, str]] = noted.get("states", {})
        self._snapshot = snapshot.take((path, *state) for path, state in self._states.items())
        self._events: dict[str, list[str]] = noted.get("events", {})

    def changed(self, agent: Agent) -> snapshot.States:
        """The transcripts written to since."""
        return snapshot.changed(self._snapshot, agent.changed_since(0 if self._mark else self._time - _SLACK_SECONDS))

    def precedes(self, session: Session, transcript: str) -> bool:
        """Whether all of the session is later."""
        return transcript not in self._snapshot and session.started_at >= times.iso(self._by_either_clock())

    def sieve(self, reader: Reader) -> Callable[[Session, Event], bool]:
        """Tells whether an event of this transcript is later. It uses the reader up."""
        path, floor = reader.path, self._by_either_clock()
        grows = isinstance(reader, LineReader) and path.endswith(".jsonl")
        if listed := set(self._events.get(path, ())):
            return lambda _, event: listed.isdisjoint(twin_ids(event))
        if path in self._snapshot:
            changed_at = self._states[path][0]
            if grows and (length := snapshot.length_of(self._snapshot, path)):
                earlier = _ids_within(reader, length, changed_at)
                return lambda _, event: earlier.isdisjoint(twin_ids(event))
            floor = max(floor, changed_at + 0.001)
        elif grows and os.path.getctime(path) > os.path.getmtime(path) + _SLACK_SECONDS:  # moved or copied here
            floor = max(self._time, time.time() - (uptime.since(self._mark) or math.inf))
        first = times.iso(floor)
        if not (grows and (own := reader.peek())):
            return lambda _, event: event.time >= first
        # What a new file repeats from another, such as a fork's parent, is judged there.
        repeated = _ids_within(reader, 0, math.inf)
        return lambda session, event: (
            (session.native_id == own.native_id or session.kind == "subagent")
            and event.time >= first
            and event.id not in repeated
        )

    def _by_either_clock(self) -> float:
        """Its time by the clock as it was then or, if that has been set back, as it is now."""
        if not self._mark:
            return self._time
        by_new_clock = time.time() - uptime.at_least_since(self._mark)
        return by_new_clock if by_new_clock < self._time - _SLACK_SECONDS else self._time


def _ids_within(reader: Reader, length: int, changed_at: float) -> set[str]:
    """Of the events that it held when it was that long. They are cached, as each look-up asks again."""
    from agent.transcripts import ledger  # the service itself must not load SQLite

    kind = ledger.EARLIER.format(length, changed_at)
    if kept := ledger.get(kind, reader.path):
        return set(kept)
    reader.end = length
    found = [(event.id, event.time) for _, events in reader.read_to_end() for event in events]
    while found and times.seconds(found[-1][1]) > changed_at + _SLACK_SECONDS:  # a rewind cut it, and it grew again
        found.pop()
    if earlier := {id for id, _ in found}:
        ledger.put({(kind, reader.path): list(earlier)})
    return earlier


def _name(since: str) -> str:
    return f"{ids.stable_id(since)}.json"
