"""Reading Claude Code's transcripts: which session each row belongs to."""

import os
import re
from collections.abc import Iterator, Set
from contextlib import suppress
from functools import lru_cache

from agent.adapter import prompt_history
from agent.adapter.events import Misread
from agent.adapter.json_lines import LineReader
from agent.adapter.reader import CARRIED_FIELD, Batch, Typed, details, modified, until
from agent.adapter.records import Record, optional, string, text_of
from agent.agents.claude import moves
from agent.agents.claude.conversation import Conversation
from vault import files, ids, times
from vault.errors import DamagedFileError
from vault.events import Event, Session
from vault.store import session_file

_CONVERSATION = ("user", "assistant", "system", "attachment")
_PARTS = re.compile(r"text|image|document|\w*thinking|\w*tool_(?:use|result|reference)|fallback")
_TITLES = {"ai-title": "aiTitle", "custom-title": "customTitle"}
_BOOKKEEPING = re.compile(
    r"(?:api-request|file-history|agent|attribution|worktree|marble-origami|pr)(?:-.*)?|(?:permission-)?mode"
    r"|queue-operation|last-prompt|call-started|tools-used|atis-latch|cost-state|summary|progress|tag"
    r"|content-replacement|task-summary|speculation-accept|bridge-session|relocated"
)
# Claude Code's own errands, such as suggesting the next prompt. They repeat the conversation and add nothing to it.
_ERRANDS = ("aprompt_suggestion", "acompact")
_UNIQUE_AGENT_ID = 16  # characters; shorter ids repeat across sessions
_UUID_FIELD = re.compile(rb'"uuid": ?"([\w-]+)"')
_COPY_MARK = re.compile(rb'"(?:requestSessionId|forkedFrom)":')
_HEAD_BYTES = 32 * 1024


class ClaudeReader(LineReader):
    """A fork begins with copies of its parent's rows. They go to the parent's session, under the same ids.

    Only a copied reply says that it is a copy, so the rows before the first reply wait for it.
    """

    source = "claude"
    record_start = b'{"parentUuid"'

    def reset(self) -> None:
        super().reset()
        self._name = _session_name(self.path)
        self._sessions: dict[str, Session] = {}
        self._main = Conversation(delegated=False, history=self.prompt_history)
        self._sidechains: dict[str, Conversation] = {}
        self._errands: set[str] = set()
        self._parent_rows: set[str] | None = None
        self._moves = moves.Moves(self.path)
        self._title = self._time = ""
        self._rows = 0
        self._recognised = False
        self._piped = False  # whether the first prompt was queued, the only sign of `-p` in early versions
        self._current = ""  # the session of the latest row that was not a sub-agent's
        self._replied = False  # whether the file's own session has had a reply, after which nothing is a copy
        self._waiting: list[tuple[Record, Event]] = []
        self._origin = ""  # the session that the latest copied row came from
        self._origin_rows: set[str] = set()
        self._origin_events: Set[str] = set()

    def own_session(self, record: Record) -> Session | None:
        if "cwd" not in record:
            return None
        if record.get("isSidechain") and "agentId" in record:
            return self._subagent(string(record["agentId"]), record)
        return self._session(self._owner(record), record)

    def peek(self) -> Session | None:
        """Of a session that has moved, the part in the folder where it now is."""
        session = super().peek()
        return moves.latest_part(self.path, session) if session and session.kind != "subagent" else session

    def prompt_history(self) -> list[Typed]:
        home = self.path.rpartition("/projects/")[0]
        return [] if "/subagents/" in self.path else prompt_history.of_session(f"{home}/history.jsonl", self._name)

    def handle(self, record: Record) -> None:
        self._rows += 1
        kind = string(record["type"])
        if kind in _TITLES:
            self._title = optional(record.get(_TITLES[kind]))
            if self._name in self._sessions:
                self._sessions[self._name].title = self._title
            return
        if kind not in _CONVERSATION and "uuid" not in record and _BOOKKEEPING.fullmatch(kind):
            self._recognised = True
            self._piped = self._piped or (kind == "queue-operation" and not self._main.parents)
            if kind == "queue-operation":
                time = times.iso_or(record.get("timestamp"), self._time) or modified(self.path)
                self.heard.append(text_of(record.get("content")))  # it may be taken back, and then has no event
                self._main.queue.operate(record, time, next(reversed(self._main.parents), ""))
            elif kind == "relocated":
                self._moves.announced = optional(record.get("relocatedCwd"))
            return
        self._time = times.iso_or(record.get("timestamp"), self._time) or modified(self.path)
        key = optional(record.get("uuid")) or f"{self._name} {self._rows}"
        if record.get("isSidechain"):
            self._handle_sidechain(record, key)
        elif CARRIED_FIELD in record:
            self._main.parents[key] = optional(record.get("parentUuid")) or None
        elif key not in self._main.parents:
            self._handle_main(record, key)

    def caught_up(self) -> None:
        if self._recognised and not self._sessions and all(event.type == "unknown" for _, event in self._waiting):
            return  # a session that is starting has yet to tell its project
        # A prompt that another transcript has too may be the start of a copy that is still being written.
        if self._waiting and (self._sessions or not _twins(self.path)):
            self._release("")

    def unfinished(self) -> Iterator[Batch]:
        own = {self._current: self._main} if self._replied else {}
        for native_id, conversation in (own | self._sidechains).items():
            if native_id not in self._errands and (events := conversation.unfinished()):
                yield self._moves.part_of(self._sessions[native_id]), events

    def state(self) -> Record | None:
        if not self._replied or self._sidechains or self._moves.any():
            return None
        if (conversation := self._main.state()) is None:
            return None
        session = details(self._sessions[self._current])
        return {"session": session, "rows": self._rows, "time": self._time, "conversation": conversation}

    def restore(self, state: Record) -> None:
        session = Session(**state["session"])
        self._sessions, self._current, self._replied = {session.native_id: session}, session.native_id, True
        self._rows, self._time = state["rows"], state["time"]
        self._main.restore(state["conversation"], self.path)

    def _events(self, conversation: Conversation, row: Record, key: str) -> list[Event]:
        events = conversation.events(row, key, self._time)
        if row["type"] in ("user", "assistant") and not events and _has_only_unknown_parts(row):
            self.silent_at = self._time
        if row["type"] in _CONVERSATION or _BOOKKEEPING.fullmatch(row["type"]):
            return events
        return self.unknown_events(ids.stable_id(self.source, key), self._time, row["type"], row)

    def _handle_main(self, row: Record, key: str) -> None:
        events = self._events(self._main, row, key)
        owner = self._owner(row)
        if self._replied:
            session = self._session(owner, row)
            self._moves.follow(session, row)
            for event in events:
                self._emit_moved(session, self._moves.part_of(session), event)
            return
        self._waiting += [(row, event) for event in events]
        origin = optional(row.get("requestSessionId") or (row.get("forkedFrom") or {}).get("sessionId"))
        if row["type"] == "assistant" and not (origin or self._origin):
            self._release_unmarked_copies(owner)
        if origin and origin != owner:
            self._meet_origin(origin)
            self._release(origin)
        elif key in self._origin_rows or any(event.id in self._origin_events for event in events):
            self._release(self._origin)
        elif row["type"] == "assistant":
            self._release("")
            self._session(owner, row)
            self._replied = True

    def _emit_moved(self, former: Session, session: Session, event: Event) -> None:
        """The vault may hold it in `former`, and what was forgotten with that session stays so."""
        if former.id != session.id:
            if former.id in self.forgotten() and not session_file.locate(session):
                return
            if not isinstance(event, Misread):
                self.emit(former, Misread(event, event, moved=True))
            elif not event.is_withdrawal:  # there it may stand as it was misread
                self.emit(former, Misread(event.event, event.event, moved=True))
        self.emit(session, event)

    def _release(self, origin: str) -> None:
        """Give the waiting events to the session that they were copied from, or else to their own."""
        for row, event in self._waiting:
            self.emit(self._session(origin or self._owner(row), row), event)
        self._waiting = []
        if origin:
            self._main.disown()

    def _meet_origin(self, origin: str) -> None:
        if origin == self._origin:
            return
        path = os.path.join(os.path.dirname(self.path), f"{os.path.basename(origin)}.jsonl")
        if not self._origin:  # what came before a compaction is not copied
            self.borrowed.append(until(ClaudeReader(path), self._time))
        self._origin, self._origin_rows, self._origin_events = origin, _row_ids(path), self._stored_events(origin)

    def _release_unmarked_copies(self, owner: str) -> None:
        """Some copies have no mark. Of transcripts that start alike, the one that the vault has counts as the first."""
        if not (twins := _twins(self.path)):
            return
        names = [_session_name(path) for path in _possible_originals([self.path, *twins])]
        waiting = {event.id for _, event in self._waiting}
        original = min(names, key=lambda name: not waiting & self._stored_events(name), default=owner)
        if original not in (owner, self._name):
            self._meet_origin(original)
            own = [(row, event) for row, event in self._waiting if row.get("uuid") not in self._origin_rows]
            self._waiting = self._waiting[: len(self._waiting) - len(own)]
            self._release(original)
            self._waiting = own

    def _stored_events(self, native_id: str) -> Set[str]:
        stored = session_file.locate(self.new_session(native_id))
        return session_file.event_ids(stored) if stored else set()

    def _handle_sidechain(self, row: Record, key: str) -> None:
        # Early versions name no agent, and mix their rows into the main file.
        chains = (name for name, chain in self._sidechains.items() if row.get("parentUuid") in chain.parents)
        agent_id = optional(row.get("agentId")) or next(chains, key)
        if agent_id not in self._sidechains:
            self._sidechains[agent_id] = Conversation(delegated=True)
            if agent_id.startswith(_ERRANDS) or _is_warm_up(row):
                self._errands.add(agent_id)
        session, former = self._subagent(agent_id, row), self.new_session(agent_id)
        void = agent_id in self._errands or self._is_parents(row, agent_id, key)
        for event in self._events(self._sidechains[agent_id], row, key):
            if not void:
                self._emit_moved(former, session, event)
            elif not isinstance(event, Misread):
                self.emit(former, Misread(event))

    def _is_parents(self, row: Record, agent_id: str, key: str) -> bool:
        """A side question starts with copies of the session's rows. Its agent has a name, and not only a number."""
        if re.fullmatch(r"[\da-f-]+", agent_id) or "/subagents/" not in self.path:
            return False
        if self._parent_rows is None:
            self._parent_rows = _row_ids(self.path.rpartition("/subagents/")[0] + ".jsonl")
        return key in self._parent_rows

    def _owner(self, row: Record) -> str:
        return optional(row.get("sessionId")) or self._current or self._name

    def _session(self, native_id: str, row: Record) -> Session:
        if native_id not in self._sessions:
            self._sessions[native_id] = self.new_session(
                native_id,
                parent=self._current,
                kind="fork" if self._current else "main",
                title=self._title if native_id == self._name else "",
                interactive=not _scripted(row, self._piped),
            )
        self._current = native_id
        return _described(self._sessions[native_id], row)

    def _subagent(self, agent_id: str, row: Record) -> Session:
        if agent_id not in self._sessions:
            parent = optional(row.get("sessionId"))
            session = self.new_session(agent_id, parent=parent, kind="subagent", interactive=False)
            if len(agent_id) < _UNIQUE_AGENT_ID and not _is_stored_under_its_parent(session):
                session.id = ids.stable_id(self.source, parent, agent_id)
            self._sessions[agent_id] = session
        return _described(self._sessions[agent_id], row)


def _session_name(path: str) -> str:
    return os.path.basename(path).removesuffix(".jsonl")


def _is_stored_under_its_parent(session: Session) -> bool:
    """The first release knew a sub-agent by its id alone. A session that it stored keeps that name."""
    try:
        return bool(path := session_file.locate(session)) and session_file.read(str(path))[0].parent == session.parent
    except DamagedFileError:
        return True


def _has_only_unknown_parts(row: Record) -> bool:
    content = row["message"]["content"]
    return isinstance(content, list) and bool(content) and not any(_PARTS.fullmatch(part["type"]) for part in content)


def _is_warm_up(row: Record) -> bool:
    return row["type"] == "user" and text_of(row["message"]["content"]) == "Warmup"


def _scripted(row: Record, piped: bool) -> bool:
    """Editors and the desktop app send prompts through the SDK too, but name themselves."""
    entrypoint = optional(row.get("entrypoint"))
    teammate = bool(row.get("teamName")) and row.get("agentName", "team-lead") != "team-lead"
    return teammate or entrypoint.startswith("sdk") or (not entrypoint and piped)


def _described(session: Session, row: Record) -> Session:
    if not session.cwd:
        session.cwd, session.git_branch = optional(row.get("cwd")), optional(row.get("gitBranch"))
    if not session.model and row["type"] == "assistant":
        session.model = optional(row["message"].get("model")).replace("<synthetic>", "")
    return session


def _row_ids(path: str) -> set[str]:
    with suppress(OSError), open(path, "rb") as file:
        return {found.decode() for line in file for found in _UUID_FIELD.findall(line)}
    return set()


def _twins(path: str) -> list[str]:
    """The other transcripts in its folder that start with the same row."""
    folder = os.path.dirname(path)
    same = _by_first_row(folder, os.stat(folder).st_mtime_ns).get(_first_row(path), [])
    return [other for other in same if other != path]


def _possible_originals(paths: list[str]) -> list[str]:
    """Those whose first reply is not marked as a copy, the longest untouched first."""
    found = []
    for path in paths:
        with suppress(OSError), open(path, "rb") as file:
            if not _COPY_MARK.search(next(filter(moves.REPLY.search, file), b"")):
                found.append((os.path.getmtime(path), path))
    return [path for _, path in sorted(found)]


@lru_cache(maxsize=256)  # an import goes by time, and so to and fro between the projects
def _by_first_row(folder: str, version: int) -> dict[bytes, list[str]]:
    found: dict[bytes, list[str]] = {}
    for name in files.names_in(folder):
        if name.endswith(".jsonl") and (row := _first_row(path := os.path.join(folder, name))):
            found.setdefault(row, []).append(path)
    return found


def _first_row(path: str) -> bytes:
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        if match := _UUID_FIELD.search(file.read(_HEAD_BYTES)):
            return match[1]
    return b""
