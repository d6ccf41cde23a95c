"""Turning an agent's transcript into sessions and events, a little at a time.

A brief imports this to look for uncaptured sessions, so what is slow to import waits until it is needed.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from agent.adapter.events import Misread, excerpt, plan_title
from agent.adapter.records import Record, flattened, optional, string
from vault import files, ids, times
from vault.errors import CvError
from vault.events import MESSAGE_TYPES, Event, Session
from vault.store import exclusions

Batch = tuple[Session, list[Event]]

UNKNOWN_KEPT_PER_KIND = 20
SCRIPTED_SECONDS = 2  # a prompt this soon after the start was not typed
# These mark the turns that cv wrote into an agent's session. The vault has those already, so readers skip them.
# Each agent gets a mark that it keeps through a resume and a fork, and that it does not send to the model.
CARRIED_ID_START = "cv-carried-"  # of a Codex turn's id, and a Gemini message's
CARRIED_FIELD = "cvCarried"  # on a row of Claude Code or Qwen Code, and in the metadata of an OpenCode part
CARRIED_UUID_END = "ca441edca441"  # of a Copilot record's id, which must be a UUID


class UnreadableError(CvError):
    """A whole transcript is damaged. The others can still be read."""


class Typed(NamedTuple):
    """A prompt in the list that an agent keeps for its Up key."""

    time: str
    text: str


class Reader:
    """Reads one file, which may hold many sessions, and remembers how far it got.

    A subclass sets up its state in `reset` and implements `read`. Event ids must not depend on when or how often
    the file is read, so repeating an event is always harmless: a store that cannot be read in part is read whole.
    """

    source: str  # the agent's name

    def __init__(self, path: str) -> None:
        self.path = path
        self.end: int | None = None  # reading stops at this byte, if the format has such places
        self.reset()

    def reset(self) -> None:
        """Forget all that was read, so that the next `read` starts from the top."""
        self.unknown: Counter[str] = Counter()
        self.damaged = 0
        self.remote_url = ""  # identifies the project if its folder is gone
        self.bookmark: Record | None = None  # the latest place from which another reader can `resume`
        self.resumed = False
        self.misread: dict[str, tuple[Session, list[Misread]]] = {}  # by session id, until a caller takes them
        self.heard: list[str] = []  # all that was read in the user's name, to compare with `prompt_history`
        self.silent_at = ""  # when the agent last recorded a turn of which nothing could be read
        self.outlasts_limit = False  # whether the latest turn goes on, or was answered, whatever usage it reported
        self._message_at = ""  # the time of the latest message
        self._worked = False  # whether the agent has called a tool
        self._barred: set[str] = set()  # events that were forgotten under another id
        self._forgotten: set[str] | None = None
        self._spoken: set[str] = set()  # sessions that have had a message
        self._batches: dict[str, Batch] = {}
        self._characters = 0
        self._awaited: dict[str, Batch] = {}  # stand-ins, by the id of their result

    def read(self) -> Iterator[Batch]:
        """What is new since the last call. A caller that does not use every batch must `reset`."""
        raise NotImplementedError

    def unfinished(self) -> Iterator[Batch]:
        """After `read`, a stand-in for each command that has no result yet."""
        return iter(list(self._awaited.values()))

    def read_to_end(self) -> Iterator[Batch]:
        """For a transcript that may never go on."""
        yield from self.read()
        yield from self.unfinished()

    def prompt_history(self) -> list[Typed]:
        """After `read`, what the agent's own history says was typed in this session, if it keeps one."""
        return []

    def grew_without_a_message(self, since: str) -> bool:
        """After `read`, whether it shows activity since then, or at any time, of which no message was read."""
        if self.silent_at and self.silent_at >= since:
            return True
        return self._worked and not self._message_at and not self.resumed

    def may_resume(self) -> bool:
        """Whether the transcript is long enough to have been given a bookmark."""
        return False

    def resume(self, bookmark: Record) -> None:
        raise NotImplementedError

    def peek(self) -> Session | None:
        """The file's session, with its `cwd`, at as little cost as the format allows. Leaves the reader reset."""
        try:
            return next((session for session, _ in self.read_to_end()), None)
        finally:
            self.reset()

    def stamp(self) -> str:
        """Changes whenever there may be more to read."""
        return files.stamp(self.path)

    def new_session(self, native_id: str, *, parent: str = "", works_for: str = "", **details: Any) -> Session:
        """All three ids are the agent's own. A session that `works_for` another is a sub-agent's."""
        if works_for:
            parent, details = works_for, details | {"kind": "subagent", "interactive": False}
        id, parent = ids.stable_id(self.source, native_id), parent and ids.stable_id(self.source, parent)
        return Session(id, self.source, native_id=native_id, parent=parent, **details)

    def await_result(self, session: Session, stand_ins: list[Event]) -> None:
        """They are `unfinished` until their result is emitted."""
        self._awaited |= {event.data["awaits"]: (session, [event]) for event in stand_ins}

    def emit(self, session: Session, event: Event) -> None:
        if isinstance(event, Misread):
            self.misread.setdefault(session.id, (session, []))[1].append(event)
            self.heard += [event.event.text] if event.event.type == "user" else []
            if event.instead and event.id in self.forgotten():
                self._barred.update(id for id in event.instead if id != event.id)
            return
        self._awaited.pop(event.id, None)
        if event.type in (*MESSAGE_TYPES, "delegation"):
            self._message_at = max(self._message_at, event.time)
            self.heard += [event.text] if event.type != "agent" else []
        elif event.data.get("by") == "user":  # the history may have a shell command without its `!`
            self.heard.append(optional(event.data.get("command")))
        self._worked |= event.type in ("edit", "plan") or event.data.get("by") == "agent"
        if event.id in self._barred:
            return
        if session.id not in self._spoken and event.type in MESSAGE_TYPES:
            self._spoken.add(session.id)
            if event.data.get("approved_plan") and not session.title:
                session.title = plan_title(event.text)
        self._characters += len(string(event.text)) + 500
        if session.id not in self._batches:
            self._batches[session.id] = (session, [])
        self._batches[session.id][1].append(event)

    def emit_all(self, session: Session, events: Iterable[Event]) -> None:
        for event in events:
            self.emit(session, event)

    def forgotten(self) -> set[str]:
        if self._forgotten is None:
            self._forgotten = exclusions.forgotten_ids()
        return self._forgotten

    def take(self) -> list[Batch]:
        """All that was emitted since the last call."""
        batches, self._batches, self._characters = list(self._batches.values()), {}, 0
        return batches

    def unknown_events(self, id: str, time: str, kind: str, record: object) -> list[Event]:
        """Count a record of a kind that we do not know. The first few of each kind become events."""
        kind = excerpt(kind, 80)
        self.unknown[kind] += 1
        if self.unknown[kind] > UNKNOWN_KEPT_PER_KIND:
            return []
        return [Event(id, "unknown", time, excerpt("\n".join(flattened(record))), {"record": kind})]


def until(reader: Reader, time: str) -> Iterator[Batch]:
    """What another transcript held at that time: a fork's history. A fork is read even if its parent cannot be."""
    try:
        for session, events in reader.read():
            if earlier := [event for event in events if event.time <= time]:
                yield session, earlier
    except (OSError, CvError, RecursionError):
        return


def details(session: Session) -> Record:
    """What `Session` makes it again from, but for the title, which is captured text."""
    return {name: getattr(session, name) for name in ("id", "source", "interactive", *Session.DETAILS)}


def file_of(transcript: str) -> str:
    """The file that holds it: see `Agent.transcripts`."""
    return transcript if os.path.exists(transcript) else transcript.rpartition("#")[0] or transcript


def dashed(folder: str) -> str:
    """As agents written in JavaScript name a project's folder. There, a character beyond U+FFFF counts as two."""
    return re.sub("[^A-Za-z0-9]", lambda found: "--" if found[0] > "\uffff" else "-", folder)


def modified(path: str) -> str:
    """The time for records that have none."""
    return times.iso(os.path.getmtime(path))
