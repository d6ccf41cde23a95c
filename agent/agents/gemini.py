"""Google's Gemini CLI."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator

from agent import announcing, cursors
from agent.base import Agent, Launch
from agent.calls import Call, shell_report
from agent.command_line import has_option, take_option
from agent.reading import MALFORMED, Batch, LineReader, Reader, Record, modified, optional, parse_record, string
from vault import files, ids, runs, times
from vault.model import Event, Session, command_event, compaction_event, limit_event, rewind_event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agent.handoff import Handoff
    from vault.runs import Run

_SUBCOMMANDS = {"extension", "extensions", "gemma", "hook", "hooks", "mcp", "models", "skill", "skills"}
_LISTINGS = ("-v", "-l", "--list-extensions", "--list-models", "--list-sessions", "--delete-session")
_HOOK_BYTES = 30_000
_INJECTED = r"(?s)\A(?:\s*<(session_context|loaded_context|hook_context|state_snapshot)>.*?</\1>)+"
_NOT_TYPED = ("System: ", "Here is the user's editor context", "Here is a summary of changes in the user's editor")
_SHELL = (
    r"(?s)I ran the following shell command:\n```sh\n(.*?)\n```\n\nThis produced the following result:\n```\n(.*)```"
)
_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"
_LIMIT = r"(?i)quota|\b429\b|RESOURCE_EXHAUSTED|usage limit|exhausted your"
_SCRIPTED_SECONDS = 2  # a prompt this soon after the start was not typed


class Gemini(Agent):
    name = "gemini"
    title = "Gemini CLI"
    programs = ("gemini",)
    packages = ("@google/gemini-cli",)

    def stores(self) -> list[str]:
        return [os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini", "tmp")]

    def transcripts(self) -> Iterator[str]:
        store = self.stores()[0]
        for project in files.names_in(store):
            for folder, _, names in os.walk(os.path.join(store, project, "chats")):
                yield from (os.path.join(folder, name) for name in names if name.endswith((".jsonl", ".json")))

    def reader(self, transcript: str) -> Reader:
        return GeminiReader(transcript)

    def launch(self, launch: Launch, run: Run) -> None:
        arguments = launch.arguments
        launch.converses = _SUBCOMMANDS.isdisjoint(arguments[:1]) and not has_option(arguments, *_LISTINGS)
        run.resumes = has_option(arguments, "-r", "--resume")

    def prepare(self, launch: Launch, run: Run) -> None:
        """Gemini takes hooks from no file but the user's settings and root's. So the run links in an extension."""
        name = f"contextvault-{run.id}"
        announcing.expect(launch, run)
        files.write_json(run.file("extension", "gemini-extension.json"), {"name": name, "version": "1"}, durable=False)
        _write_hooks(launch, run, "")
        link = os.path.join(files.make_folder(os.path.join(os.path.dirname(run.stores[0]), "extensions")), name)
        run.temporary_files.append(link)
        run.save()
        os.symlink(run.file("extension"), link)
        chosen, others = take_option(launch.arguments, "-e", "--extensions")
        if chosen:
            launch.arguments = [f"--extensions={name}", *(others if chosen == ["none"] else launch.arguments)]

    def hand_off(self, launch: Launch, handoff: Handoff) -> None:
        _write_hooks(launch, handoff.run, handoff.hook(launch, size=_HOOK_BYTES))
        handoff.advice = "It needs hooks and extensions to be allowed."
        if not handoff.fits(_HOOK_BYTES):
            launch.arguments.insert(0, f"--include-directories={os.path.dirname(handoff.file())}")

    def transcripts_of(self, run: Run, since: float) -> Iterator[str]:
        endings = tuple(f"-{native_id[:8]}.{suffix}" for native_id in run.native_ids for suffix in ("jsonl", "json"))
        for project in files.names_in(run.stores[0]):
            chats = os.path.join(run.stores[0], project, "chats")
            for name in files.names_in(chats):
                if name.endswith(endings):
                    yield f"{chats}/{name}"
                elif name in run.native_ids:
                    yield from (f"{chats}/{name}/{subagent}" for subagent in files.names_in(f"{chats}/{name}"))


def _write_hooks(launch: Launch, run: Run, brief_hook: str) -> None:
    """Every Gemini that starts meanwhile loads the extension, so its hooks act only in this run's environment."""
    ours = f'test "${announcing.VARIABLE}" = {shlex.quote(launch.environment[announcing.VARIABLE])} || exit 0'

    def hook(matcher: str, command: str) -> Record:
        return {"matcher": matcher, "hooks": [{"type": "command", "name": "cv", "command": f"{ours}; {command}"}]}

    briefs = [hook(source, brief_hook) for source in ("startup", "resume") if brief_hook]
    hooks = {"SessionStart": [hook("*", announcing.HOOK), *briefs], "BeforeAgent": [hook("*", announcing.HOOK)]}
    files.write_json(run.file("extension", "hooks", "hooks.json"), {"hooks": hooks}, durable=False)


class GeminiReader(LineReader):
    """A log of operations on a list of messages. Older releases rewrote one JSON document.

    Compaction appends the recent messages again under new ids, and only the record after them shows that they are
    copies. So a new message waits for the next operation, which Gemini writes at once.
    """

    source = "gemini"
    record_start = b'{"id"'

    def reset(self) -> None:
        super().reset()
        self._session: Session | None = None
        self._time = ""
        self._waiting: list[Record] = []
        self._reopened = False  # whether the last operation was the one that a compaction starts with
        self._seen: set[str] = set()
        self._live: list[tuple[str, str]] = []  # the id and type of each event that no rewind has ended
        self._prompts: dict[str, tuple[int, int]] = {}  # by message id: the place in `_live`, and its words' hash

    def read(self) -> Iterator[Batch]:
        if self.path.endswith(".jsonl"):
            yield from super().read()
            return
        self.reset()
        with open(self.path, "rb") as file:
            document = parse_record(file.read())
        if document is None:  # or it is being rewritten, and will be read again
            self.damaged = 1
            return
        messages = document.get("messages")
        for record in [document, *(messages if isinstance(messages, list) else [])]:
            try:
                self.handle(record)
                self._release()
            except MALFORMED:
                self.damaged += 1
        yield from self.take()

    def peek(self) -> Session | None:
        return super().peek() if self.path.endswith(".jsonl") else Reader.peek(self)

    def own_session(self, record: Record) -> Session | None:
        delegated = record.get("kind") == "subagent"
        return self.new_session(
            optional(record.get("sessionId")) or self._lost_id(),
            parent=os.path.basename(os.path.dirname(self.path)) if delegated else "",
            kind="subagent" if delegated else "main",
            interactive=not delegated,
            started_at=times.iso_or(record.get("startTime"), ""),
            cwd=self._project_root(optional(record.get("projectHash"))),
        )

    def handle(self, record: Record) -> None:
        if not self._session:
            self._session = self.own_session(record)
        if "id" in record:
            self._waiting.append(record)
            if "model" in record or record["type"] not in ("user", "gemini"):  # copies have no model
                self._release()
            return
        if (record.get("$patch") or {}).get("removeIds"):
            copies, self._waiting = self._waiting, []
            self._replace_history(copies)
        self._release()
        changes = record.get("$set") or {}
        self._reopened = "sessionId" in changes
        if "messages" in changes and self._live:
            self._replace_history([message for message in changes["messages"] if message["id"] not in self._prompts])
        elif "messages" in changes:
            self._waiting = list(changes["messages"])
            self._release()
        elif "$rewindTo" in record:
            self._rewind(string(record["$rewindTo"]))
        elif not {"$set", "$patch", "sessionId"} & record.keys():
            self._unknown(f"operation {self.unknown.total()}", next(iter(record)), record)

    def caught_up(self) -> None:
        if not self._reopened:
            self._release()

    def _release(self) -> None:
        waiting, self._waiting = self._waiting, []
        for message in waiting:
            try:
                self._time = times.iso_or(message.get("timestamp"), self._time) or modified(self.path)
                self._message(string(message["id"]), message)
            except MALFORMED:
                self.damaged += 1

    def _message(self, key: str, message: Record) -> None:
        kind, text = message["type"], _words(message)
        if kind == "user":
            self._user(key, text)
        elif kind == "gemini":
            if (model := optional(message.get("model"))) and self._session:
                self._session.model = self._session.model or model
            if text and text != _ACKNOWLEDGEMENT:
                self._add(Event(self._id(key), "agent", self._time, text, {"model": model} if model else None))
            for call in message.get("toolCalls") or ():
                if call["status"] in ("success", "error", "cancelled"):
                    time = times.iso_or(call.get("timestamp"), self._time)
                    self._add(*_call(call).events(self._id(key, call["id"]), time))
        elif kind == "error" and re.search(_LIMIT, text):
            self._add(limit_event(self._id(key), self._time, reached=True, resets_at=None, used_percent=None))
        elif kind not in ("error", "info", "warning"):
            self._unknown(key, string(kind), message)

    def _user(self, key: str, text: str) -> None:
        session = self._session
        if shell := re.fullmatch(_SHELL, text):
            self._add(command_event(self._id(key), self._time, shell[1], shell[2], None, by="user"))
        elif text and session and not text.startswith(_NOT_TYPED):
            if not self._prompts and session.interactive and session.started_at:
                soon = times.seconds(self._time) - times.seconds(session.started_at) < _SCRIPTED_SECONDS
                session.interactive = not soon or session.native_id in self._project_file("logs.json")
            self._prompts.setdefault(key, (len(self._live), hash(text)))
            self._add(Event(self._id(key), "delegation" if session.parent else "user", self._time, text))

    def _replace_history(self, copies: list[Record]) -> None:
        """A later rewind names a copy, so each copied prompt takes the place of its original."""
        originals = sorted(set(self._prompts.values()))
        for copy in reversed(copies):
            text = _words(copy)
            if copy["type"] == "gemini" and text == _ACKNOWLEDGEMENT:
                time = times.iso_or(copy.get("timestamp"), self._time)
                self._add(compaction_event(self._id(copy["id"]), time))
            elif same := [original for original in originals if original[1] == hash(text)]:
                self._prompts[copy["id"]] = same[-1]
                originals.remove(same[-1])

    def _rewind(self, key: str) -> None:
        place = self._prompts.get(key, (len(self._live), 0))[0]
        abandoned = self._live[place:]
        # Gemini also takes back a prompt whose request failed, and the user still wants that done.
        if any(kind not in ("user", "limit") for _, kind in abandoned) and self._session:
            del self._live[place:]
            self._prompts = {other: prompt for other, prompt in self._prompts.items() if prompt[0] < place}
            self.emit(self._session, rewind_event(self._id(key, "rewind"), self._time, [id for id, _ in abandoned]))

    def _unknown(self, key: str, kind: str, record: Record) -> None:
        if event := self.unknown_event(self._id(key), self._time or modified(self.path), kind, record):
            self._add(event)

    def _add(self, *events: Event) -> None:
        for event in events:
            if event.id not in self._seen and self._session:
                self._seen.add(event.id)
                self._live.append((event.id, event.type))
                self.emit(self._session, event)

    def _id(self, *keys: str) -> str:
        return ids.stable_id(self._session and self._session.id, *keys)

    def _lost_id(self) -> str:
        """A Gemini that starts deletes another's file if it has no prompt yet. It is written on without its header."""
        name = os.path.basename(self.path).partition(".")[0]
        if not name.startswith("session-"):
            return name
        whole = rf"\b{re.escape(name[-8:])}-[\w-]{{27}}"
        if found := re.search(whole, " ".join(id for run in runs.all_runs() for id in run.native_ids)):
            return found[0]
        for path in cursors.vault_files().values():
            with open(path, errors="replace") as file:
                if found := re.search(f'\nnative_id: "({whole})"', file.read(1000)):
                    return found[1]
        return name

    def _project_file(self, name: str) -> str:
        return files.read_text(os.path.join(self.path.rpartition("/chats/")[0] or os.path.dirname(self.path), name))

    def _project_root(self, digest: str) -> str:
        """Older releases keep only the folder's hash. The folder is then among our projects or the paths named."""
        if root := self._project_file(".project_root").strip():
            return root
        from hashlib import sha256

        from vault.projects import registry

        named = re.findall(r'"(/[^"\\\n]{1,400})"', files.read_text(self.path))
        for path in {*named, *registry.working_folders()}:
            while path.strip("/"):
                if sha256(os.fsencode(path)).hexdigest() == digest:
                    return str(path)
                path = os.path.dirname(path)
        return ""


def _words(message: Record) -> str:
    content = message.get("displayContent") or message.get("content") or ""
    if not isinstance(content, str):
        parts = content if isinstance(content, list) else [content]
        spoken = (part for part in parts if isinstance(part, str) or not part.get("thought"))
        content = "".join(part if isinstance(part, str) else part.get("text", "") for part in spoken)
    if message["type"] == "user":
        content = re.sub(_INJECTED, "", content).partition("\n--- Content from referenced files ---")[0]
    return content.strip()


def _call(record: Record) -> Call:
    call = Call(record["name"], record.get("args"))
    results = (part["functionResponse"] for part in record.get("result") or () if "functionResponse" in part)
    response: Record = next((each["response"] for each in results if each.get("id") in (None, record["id"])), {})
    call.result = optional(response.get("output") or response.get("error"))
    call.failed, call.interrupted = record["status"] == "error", record["status"] == "cancelled"
    if call.is_command:
        call.result, call.exit_code = shell_report(call.result)
        if not call.exit_code and (call.failed or call.interrupted or call.arguments.get("is_background")):
            call.exit_code = None
    elif isinstance(display := record.get("resultDisplay"), dict):
        call.diff = optional(display.get("fileDiff"))
    return call


AGENT = Gemini()
