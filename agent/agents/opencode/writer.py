"""Writing turns into OpenCode's database, through its own `import`."""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence

from agent.adapter.options import take_option
from agent.adapter.reader import CARRIED_FIELD
from agent.adapter.records import Record, json_object, optional, parse_record
from agent.adapter.writer import Native, Writer, milliseconds, timed
from agent.agents.opencode.database import FIRST, SECOND, Database, locate, undone_from
from vault import times
from vault.brief.turns import Turn
from vault.errors import CvError

_NO_TOKENS = {"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}}
_UNDO_PENDING = "It has an undo pending, and its next prompt would delete what cv adds."
_LAST_PROMPT = (
    'SELECT data FROM message WHERE data LIKE \'{"role":"user"%\' AND session_id LIKE ? ORDER BY id DESC LIMIT 1'
)


class OpenCodeWriter(Writer):
    table, message_table = FIRST, "message"
    import_command: tuple[str, ...] = ("import",)
    naming_options = ("--session", "-s")
    latest_options = ("--continue", "-c")
    # It ignores --prompt in a resumed session.
    barring_options: tuple[str, ...] = ("--fork", "--attach", "--dir", "--prompt")

    def take_choice(self) -> str:
        first = "".join(self.arguments[:1])
        if first in ("acp", "pr", "serve", "web") or (first != "run" and os.path.isdir(first) and first != "."):
            raise CvError(f"`{first}` does not open a session in this folder.")
        return super().take_choice()

    def resuming(self, session: Native) -> list[str]:
        at = int(self.arguments[:1] in (["run"], ["mini"]))
        return [*self.arguments[:at], f"--session={session.id}", *self.arguments[at:]]

    def create(self, turns: Sequence[Turn], title: str) -> Native:
        id = _id("ses", ~(milliseconds(times.now()) << 12))  # the newest sorts first
        return self._add(id, title, {}, turns)

    def extend(self, session: Native, turns: Sequence[Turn], title: str) -> Native:
        if any(undone_from(revert) for (revert,) in self._rows("SELECT revert FROM session WHERE id = ?", session.id)):
            raise CvError(_UNDO_PENDING)
        return self._add(session.id, title, self._last_prompt(session.id), turns)

    def remove(self, session: Native) -> None:
        self.ask("session", "delete", session.id)

    def _model(self) -> Record:
        """A resumed session keeps the model of its last prompt, so ours must name the one that the user would get."""
        named = "".join(take_option(self.arguments, "--model", "-m")[0][-1:])
        named = named or optional((parse_record(self.ask("debug", "config")) or {}).get("model"))
        if named:
            return dict(zip(("providerID", "modelID"), named.partition("/")[::2], strict=True))
        if model := self._last_prompt("%").get("model"):
            return dict(model)
        raise CvError("It has no model chosen yet.")

    def _last_prompt(self, session_pattern: str) -> Record:
        rows = self._rows(_LAST_PROMPT, session_pattern)
        return json_object(rows[0][0]) if rows else {}

    def _rows(self, query: str, value: str) -> list[tuple[str]]:
        """From each channel's database, the one that was written last coming first."""
        rows = []
        for path in sorted(filter(os.path.exists, self.agent.stores()), key=os.path.getmtime, reverse=True):
            with Database(path, path) as database:
                rows += database.rows(query, value) if self.table in database.tables else []
        return rows

    def _messages(self, session: str, prompt: Record, turns: Sequence[Turn]) -> Iterator[Record]:
        agent, model, parent = prompt["agent"], prompt["model"], ""
        for turn, time in timed(turns):
            created = milliseconds(time)
            id = _id("msg", created << 12)
            info: Record = {"id": id, "sessionID": session, "agent": agent}
            if turn.role == "user":
                info |= {"role": "user", "time": {"created": created}, "model": model}
                parent = id
            else:
                info |= {"role": "assistant", "time": {"created": created, "completed": created}, "parentID": parent}
                info |= {"providerID": model["providerID"], "modelID": model["modelID"], "mode": agent}
                info |= {"path": {"cwd": self.folder, "root": self.folder}, "cost": 0, "finish": "stop"}
                info["tokens"] = _NO_TOKENS
            part = {"id": _id("prt", created << 12), "sessionID": session, "messageID": id, "type": "text"}
            yield {"info": info, "parts": [part | {"text": turn.text, "metadata": {CARRIED_FIELD: {}}}]}

    def _add(self, id: str, title: str, last_prompt: Record, turns: Sequence[Turn]) -> Native:
        """Of a session that exists, OpenCode keeps the details and adds the messages."""
        messages = list(self._messages(id, last_prompt or {"agent": "build", "model": self._model()}, turns))
        began, ended = (message["info"]["time"]["created"] for message in (messages[0], messages[-1]))
        info = {"id": id, "slug": "carried", "title": title, "version": "0.0.0"}
        return self._import(info | {"time": {"created": began, "updated": ended}}, messages, messages[-1]["info"]["id"])

    def _import(self, info: Record, messages: list[Record], last_id: str) -> Native:
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump({"info": info, "messages": messages}, file)
            file.flush()
            self.ask(*self.import_command, file.name)
        if not self._rows(f"SELECT id FROM {self.message_table} WHERE id = ?", last_id):
            raise CvError("Its import left the turns out.")
        return Native(info["id"], locate(info["id"], self.agent.stores()))


class OpenCode2Writer(OpenCodeWriter):
    """Its import refuses a session that exists, so turns are added to a copy. No call may start the shared service."""

    table, message_table = SECOND, "session_message"
    import_command = ("session", "import", "--standalone")
    forks = True
    barring_options = ("--fork", "--server", "--no-standalone")

    def create(self, turns: Sequence[Turn], title: str) -> Native:
        return self._import_new({"projectID": "global", "cost": 0, "tokens": _NO_TOKENS, "title": title}, [], turns)

    def extend(self, session: Native, turns: Sequence[Turn], title: str) -> Native:
        exported = parse_record(self.ask("session", "export", "--standalone", session.id)) or {}
        info, messages = exported.get("info"), exported.get("messages")
        if not (isinstance(info, dict) and isinstance(messages, list)):
            raise CvError("Its export is in a format that cv does not know.")
        if info.get("revert"):
            raise CvError(_UNDO_PENDING)
        return self._import_new(info, messages, turns)

    def remove(self, session: Native) -> None:
        self.ask("session", "delete", "--standalone", session.id)

    def _import_new(self, info: Record, earlier: list[Record], turns: Sequence[Turn]) -> Native:
        now, messages = milliseconds(times.now()), list(earlier)
        for turn, time in timed(turns):
            created = milliseconds(time)
            if turn.role == "user":
                messages.append({"type": "user", "time": {"created": created}, "text": turn.text})
            else:  # it goes on with the session's model, or the user's own, whatever a reply names
                reply: Record = {"type": "assistant", "time": {"created": created, "completed": created}}
                reply |= {"agent": "build", "model": {"id": "carried", "providerID": "carried"}, "finish": "stop"}
                messages.append(reply | {"content": [{"type": "text", "text": turn.text}]})
        for number, message in enumerate(messages):
            message["id"] = _id("msg", (now << 12) - len(messages) + number)
            message["metadata"] = (message.get("metadata") or {}) | {CARRIED_FIELD: True}
        id = _id("ses", ~(now << 12))
        info = info | {"id": id, "time": {"created": now, "updated": now}, "location": {"directory": self.folder}}
        return self._import(info, messages, messages[-1]["id"])


def _id(kind: str, order: int) -> str:
    """OpenCode sorts by id, which starts with the low 48 bits of a time and a counter."""
    return f"{kind}_{order % (1 << 48):012x}{os.urandom(7).hex()}"
