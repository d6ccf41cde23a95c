"""Reading Codex's rollouts, in the paginated form, the legacy form and any mixture of them."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile

from agent.adapter.events import Misread, tool_event
from agent.adapter.json_lines import HistoryNeededError, LineReader, open_transcript
from agent.adapter.reader import CARRIED_ID_START, Batch, Typed, details, modified, until
from agent.adapter.records import Record, optional, parse_record, string, text_of
from agent.agents.codex import rollouts
from agent.agents.codex.limits import Limits
from agent.agents.codex.messages import Messages
from agent.agents.codex.tools import Tools
from vault import ids, times
from vault.events import Event, Session, command_event, rewind_event
from vault.store import session_file
from vault.store.sanitizer import clean_text

# They repeat what other records say, or say nothing of the work.
_IGNORED = re.compile(
    r"state|world_state|token_usage_record|inter_agent_communication\w*"
    r"|response_item/(?:reasoning|additional_tools|ghost_snapshot|(?:context_)?compaction\w*|tool_search_\w+"
    r"|image_generation_call)"
    r"|event_msg/(?:agent_reasoning\w*|thread_(?:settings_applied|name_updated|goal_cleared)|context_compacted"
    r"|exited_review_mode|(?:mcp_tool_call|web_search|image_generation|collab_\w+)_end|sub_agent_activity"
    r"|undo_completed|view_image_tool_call|item_started)"
    r"|item/(?:Reasoning|ContextCompaction|SubAgentActivity|CollabAgentToolCall|WebSearch|McpToolCall|DynamicToolCall"
    r"|ImageView|ImageGeneration|HookPrompt|ExitedReviewMode|Extension|Sleep)"
)
_USER_COMMAND = re.compile(
    r"<user_shell_command>\n<command>\n(.*?)\n</command>\n<result>\nExit code: (-?\d+)\n.*?Output:\n(.*)</result>",
    re.DOTALL,
)
_FOLDER = re.compile(r"<environment_context>\s*(?:<cwd>(.+)</cwd>|Current working directory: (.+))")
_BARE_ITEM = re.compile(r"message|reasoning|\w+_call(?:_output)?")
_CIPHERTEXT = re.compile(r"[\w+/=-]{60,}")
_RECENT_EVENTS = 5  # among which is any that a later record amends
_BOOKMARKED = ("_stated_time", "_ordinal", "_first_ordinal", "_segment", "_user_command_itemised")


class CodexReader(LineReader):
    """Ids come from call ids and times, which migrating a rollout keeps, unlike positions and item ids."""

    source = "codex"
    record_start = b'{"timestamp"'

    def reset(self) -> None:
        super().reset()
        self._adopt(self.new_session(rollouts.thread_and_segment(self.path)[0]))
        self._time = self._stated_time = self._resumed_at = ""
        self._ordinal = self._first_ordinal = 0
        self._same_time: Counter[tuple[str, str]] = Counter()
        self._timeline: list[tuple[int, str, bool]] = []  # live events: ordinal, id, and whether it starts a turn
        self._copied: deque[str] | None = None  # the parent's prompts, while a legacy fork repeats them
        self._last_copy = ""
        self._user_command_itemised = self._in_carried_turn = False
        self._has_original = self._in_import = False  # of a session that Codex copied from another agent

    def earlier_files(self) -> list[str]:
        thread, segment = rollouts.thread_and_segment(self.path)
        all_files = rollouts.of_thread(thread, self.path) if segment else []
        return [path for path in all_files if rollouts.thread_and_segment(path)[1] < segment]

    def begin_file(self, path: str) -> None:
        self._segment = rollouts.thread_and_segment(path)[1]
        self._meta_due = True

    def own_session(self, record: Record) -> Session | None:
        if (record := _enveloped(record))["type"] != "session_meta":
            return None
        meta = record["payload"]
        source, git = meta.get("source"), meta["git"] if isinstance(meta.get("git"), dict) else {}
        spawned = source.get("subagent") if isinstance(source, dict) else None
        spawn = spawned.get("thread_spawn", {}) if isinstance(spawned, dict) else {}
        parent = optional(meta.get("parent_thread_id") or spawn.get("parent_thread_id") or meta.get("forked_from_id"))
        delegated = bool(spawned) or meta.get("thread_source") == "subagent"
        self.remote_url = optional(git.get("repository_url"))
        return self.new_session(
            string(meta["id"]),
            parent=parent,
            kind="subagent" if delegated else "fork" if parent else "main",
            title=rollouts.title(meta["id"], self.path),
            cwd=optional(meta.get("cwd")) or (self._first_folder() if "bare" in record else ""),
            git_branch=optional(git.get("branch")),
            git_commit=optional(git.get("commit_hash")),
            interactive=not delegated and source != "exec" and meta.get("originator") != "codex_exec",
        )

    def prompt_history(self) -> list[Typed]:
        return self._messages.history()

    def unfinished(self) -> Iterator[Batch]:
        waiting = self._messages.waiting()
        if self._copied is None and not self._in_import and (events := waiting + self._tools.unfinished()):
            yield self._session, events

    def state(self) -> Record | None:
        if self._copied is not None or self._meta_due or self._in_carried_turn or self._has_original:
            return None
        if (messages := self._messages.state()) is None or (tools := self._tools.state()) is None:
            return None
        latest = takewhile(lambda key: key[1] == self._stated_time, reversed(self._same_time))
        return {
            "session": details(self._session),
            "tools": tools,
            "limits": self._limits.state(),
            "messages": messages,
            "model": self._messages.model,
            "same_time": {key[0]: self._same_time[key] for key in latest},
            **{name: getattr(self, name) for name in _BOOKMARKED},
        }

    def restore(self, state: Record) -> None:
        self._adopt(Session(**state["session"]))
        self._tools.restore(state["tools"])
        self._limits.restore(state["limits"])
        self._messages.restore(state["messages"])
        self._messages.model = state["model"]
        vars(self).update({name: state[name] for name in _BOOKMARKED})
        self._same_time = Counter({(kind, self._stated_time): count for kind, count in state["same_time"].items()})
        self._resumed_at, self._meta_due = self._stated_time, False

    def handle(self, record: Record) -> None:
        record = _enveloped(record)
        self._stated_time = times.iso_or(record.get("timestamp"), self._stated_time)
        if self._stated_time < self._resumed_at:  # ids count the records of one time
            raise HistoryNeededError
        self._time = self._stated_time or modified(self.path)
        if isinstance(ordinal := record.get("ordinal"), int):
            self._ordinal = ordinal
            if ordinal < self._first_ordinal:  # a sub-agent's copy of its parent's history
                return
        in_import, turns = self._in_import, self._messages.turns
        events = list(self._events(record))
        if events and record["type"] != "session_meta" and not _holds_a_message(record):
            events[:0] = self._messages.release()
        if self._messages.turns > turns and self._copied is None and not any(map(_starts_turn, events)):
            self._timeline.append((self._ordinal, "", True))
        for event in events:
            self._add(event, copy=in_import)

    def _add(self, event: Event, *, copy: bool) -> None:
        if isinstance(event, Misread):
            self.emit(self._session, event)
        elif copy or (self._copied is not None and self._is_copy(event, self._copied)):
            self.emit(self._session, Misread(event))
        else:
            if event.type != "rewind" and not any(event.id == id for _, id, _ in self._timeline[-_RECENT_EVENTS:]):
                self._timeline.append((self._ordinal, event.id, _starts_turn(event)))
            if event.type in ("user", "delegation"):
                self._limits.reached_this_turn = False
            self.emit(self._session, event)

    def _events(self, record: Record) -> Iterable[Event]:
        kind, payload, time = string(record["type"]), record.get("payload"), self._time
        if kind in ("event_msg", "response_item"):
            kind = f"{kind}/{record['payload']['type']}"
        if kind == "event_msg/item_completed":
            payload = record["payload"]["item"]
            kind = f"item/{payload['type']}"
        fields: Record = payload or {}
        if kind in ("event_msg/task_started", "event_msg/turn_started"):
            self._in_carried_turn = optional(fields.get("turn_id")).startswith(CARRIED_ID_START)
            if turn := optional(fields.get("turn_id")):
                self._in_import = self._has_original and turn.startswith(rollouts.IMPORTED_TURN_START)
            if self._in_carried_turn and self._copied is None:  # a rollback counts it
                self._timeline.append((self._ordinal, "", True))
        elif self._in_carried_turn and kind != "session_meta":
            self._in_carried_turn = kind not in ("event_msg/task_complete", "event_msg/turn_complete")
            return ()
        match kind:
            case "response_item/message":
                typed = self._user_command(text_of(fields["content"])) if fields["role"] == "user" else []
                return [*self._messages.release(), *typed] if typed else self._messages.sent(fields, time)
            case "event_msg/user_message" | "item/UserMessage":
                text = text_of(fields["message" if "message" in fields else "content"])
                return self._messages.shown("user", time, text)
            case "event_msg/agent_message" | "item/AgentMessage":
                text = text_of(fields["message" if "message" in fields else "content"])
                self._in_import = self._in_import and text.strip() != rollouts.IMPORT_MARKER
                return self._messages.shown("agent", time, text)
            case "event_msg/thread_goal_updated":
                objective = string(fields["goal"]["objective"])
                if not self._tools.is_calling("create_goal"):
                    return self._messages.set_goal(time, objective)
                self._messages.goal = objective.strip()  # the agent's own words
            case "event_msg/entered_review_mode" | "item/EnteredReviewMode":
                self._messages.review = f"/review {optional(fields.get('user_facing_hint'))}".strip()
            case "turn_context":
                self._messages.model = optional(fields.get("model"))
                self._tools.cwd = optional(fields.get("cwd")) or self._tools.cwd
                self._session.model = self._session.model or self._messages.model
                self._session.cwd = self._session.cwd or self._tools.cwd
            case "response_item/function_call" | "response_item/custom_tool_call" | "response_item/local_shell_call":
                self._tools.call(fields, time)
            case "response_item/function_call_output" | "response_item/custom_tool_call_output":
                if "call_id" in fields:
                    return self._tools.output(fields, time)
                if (name := string(fields["name"])) != "goal_objective":  # context, in the form of a tool's output
                    return [tool_event(self._id("context"), time, name, "", text_of(fields["output"]))]
            case "item/CommandExecution" | "event_msg/exec_command_end":
                self._user_command_itemised = fields.get("source") == "user_shell"
                return self._tools.command_item(fields, time)
            case "item/FileChange" | "event_msg/patch_apply_end":
                return self._tools.change_item(fields, time)
            case "event_msg/token_count":
                return self._limits.report(fields.get("rate_limits") or {}, time)
            case "event_msg/task_started" | "event_msg/turn_started":
                self.outlasts_limit = True  # Codex lets a turn that uses up the allowance finish
                return [*self._messages.begin_turn(), *self._tools.end_turn(interrupted=False)]
            case "event_msg/turn_aborted":
                return self._tools.end_turn(interrupted=True)
            case "event_msg/task_complete" | "event_msg/turn_complete" | "event_msg/error":
                is_refused = (fields.get("error") or fields).get("codex_error_info") == "usage_limit_exceeded"
                self._messages.review = ""
                self.outlasts_limit &= bool(fields.get("last_agent_message")) and not is_refused
                if fields.get("last_agent_message") and not self._messages.has_replied():
                    self.silent_at = time
                return [*self._messages.release(), *(self._limits.reached(time) if is_refused else ())]
            case "event_msg/thread_rolled_back":
                if self.resumed:
                    raise HistoryNeededError
                for event in self._messages.release():
                    self._add(event, copy=self._in_import)
                starts = [place for place, (_, _, starts_turn) in enumerate(self._timeline) if starts_turn]
                return self._rewind(starts[-fields["num_turns"] :][0]) if starts and fields["num_turns"] else ()
            case "session_meta":
                return self._begin(record) if self._meta_due else ()
            case "compacted":
                return self._messages.compacted(self._id("compaction"), time, optional(fields.get("message")))
            case "item/Plan":
                return self._messages.shown("agent", time, string(fields["text"]), is_plan=True)
            case "response_item/web_search_call":
                return [tool_event(self._id("search"), time, "web_search", fields.get("action"), "")]
            case "response_item/agent_message":
                return self._message_between_agents(fields)
            case _ if not _IGNORED.fullmatch(kind):
                return self.unknown_events(self._id(kind), time, kind, payload or record)
        return ()

    def _adopt(self, session: Session) -> None:
        self._session, self._tools, self._limits = session, Tools(session.id), Limits(session.id)
        self._tools.cwd = session.cwd
        self._messages = Messages(session, rollouts.home_of(self.path), self._id)

    def _first_folder(self) -> str:
        """The earliest rollouts tell it only to the model, in their first message."""
        with open_transcript(self.path) as file:
            for record in filter(None, map(parse_record, islice(file, 20))):
                if record.get("role") == "user" and (found := _FOLDER.search(text_of(record.get("content")))):
                    return found[1] or found[2]
        return ""

    def _begin(self, record: Record) -> Iterable[Event]:
        meta, self._meta_due = record["payload"], False
        base = meta.get("history_base") or {}
        if self._segment and self._timeline:
            end = base.get("end_ordinal_exclusive", 0)
            dropped = (place for place, (ordinal, _, _) in enumerate(self._timeline) if ordinal >= end)
            return self._rewind(next(dropped, len(self._timeline)))
        self._adopt(self.own_session(record) or self._session)
        self._first_ordinal = int(meta.get("subagent_history_start_ordinal") or 0)
        if found := rollouts.original(self._session.native_id, self.path):
            self._session.kind, self._session.parent = "fork", found[0].id
            self._has_original = self._in_import = True
            self.borrowed += [until(found[1], times.FOREVER)] if found[1] else []
        parent = optional(meta.get("forked_from_id"))
        if parent and parent != self._session.native_id and not self._first_ordinal:
            parent_files = rollouts.of_thread(parent, self.path)[-1:]
            self.borrowed += [until(CodexReader(path), self._time) for path in parent_files]
            if not base:
                self._copied = deque(self._prompts_of(parent, parent_files)) or None
        return ()

    def _prompts_of(self, parent: str, parent_files: list[str]) -> Iterator[str]:
        """From the parent's rollout, else from the vault. With neither, the fork keeps its copy."""
        batches = (events for path in parent_files for _, events in until(CodexReader(path), times.FOREVER))
        stored = None if parent_files else session_file.locate(self.new_session(parent))
        for events in [session_file.read(stored)[1]] if stored else batches:
            yield from {event.id: clean_text(event.text) for event in events if event.type == "user"}.values()

    def _is_copy(self, event: Event, prompts: deque[str]) -> bool:
        """A legacy fork repeats its parent with new times and no mark. Its own part starts at the first new prompt."""
        if event.type not in ("user", "delegation") or event.id == self._last_copy:  # an amended one comes twice
            return True
        if prompts and prompts.popleft() == clean_text(event.text):
            self._last_copy = event.id
            return True
        self._copied = None
        return False

    def _user_command(self, text: str) -> list[Event]:
        if not (typed := _USER_COMMAND.match(text)):
            return []
        if self._user_command_itemised:
            self._user_command_itemised = False
            return []
        return [command_event(self._id("shell"), self._time, typed[1], typed[3], int(typed[2]), by="user")]

    def _message_between_agents(self, message: Record) -> Iterator[Event]:
        parts = [string(part.get("text") or part.get("encrypted_content") or "") for part in message["content"]]
        header, _, body = "".join(part for part in parts if not _CIPHERTEXT.fullmatch(part)).partition("Payload:\n")
        if "NEW_TASK" in header:
            text = body.strip() or f"Task {message.get('recipient')} (Codex encrypts its text)."
            yield Event(self._id("task"), "delegation", self._time, text)
        else:
            yield tool_event(self._id("report"), self._time, "agent_message", message.get("author"), body or header)

    def _rewind(self, place: int) -> Iterator[Event]:
        abandoned = [event_id for _, event_id, _ in self._timeline[place:] if event_id]
        del self._timeline[place:]
        if abandoned:
            yield rewind_event(self._id("rewind"), self._time, abandoned)

    def _id(self, kind: str) -> str:
        key = (kind, self._stated_time)
        self._same_time[key] += 1
        return ids.stable_id(self._session.id, self._segment, *key, self._same_time[key])


def _enveloped(record: Record) -> Record:
    """Until September 2025 a rollout had a bare header and bare items, with lines of `state` between them."""
    if "payload" in record:
        return record
    if "record_type" in record:
        return {"type": record["record_type"]}
    if "type" not in record and "id" in record:
        return {"type": "session_meta", "timestamp": record.get("timestamp"), "payload": record, "bare": True}
    is_item = "timestamp" not in record and _BARE_ITEM.fullmatch(optional(record.get("type")))
    return {"type": "response_item", "payload": record} if is_item else record


def _starts_turn(event: Event) -> bool:
    return event.type == "user" and "answer" not in event.data


def _holds_a_message(record: Record) -> bool:
    """If so, `Messages` has itself put what was waiting in its place."""
    payload = record.get("payload") or {}
    kind = (payload.get("item") or payload).get("type")
    shown = ("user_message", "agent_message", "UserMessage", "AgentMessage", "Plan", "thread_goal_updated")
    return kind == "message" or (record["type"] == "event_msg" and kind in shown)
