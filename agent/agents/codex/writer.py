"""Writing turns into Codex's rollouts."""

import fcntl
import json
import os
import select
import stat
import subprocess
import termios
import threading
import time
from collections.abc import Iterator, Sequence
from uuid import uuid4

from agent.adapter.json_lines import open_transcript
from agent.adapter.options import own_options, take_option
from agent.adapter.reader import CARRIED_ID_START
from agent.adapter.records import Record, parse_record
from agent.adapter.writer import LATEST, PATIENCE_SECONDS, Native, Writer, append_rows, newest_rows, timed, write_rows
from agent.agents.codex.config import MAIN_FILE, settings
from vault import files, times
from vault.brief.turns import Turn
from vault.errors import CvError

_PROVIDER = "model_provider"
_SYSTEM_SETTINGS = "/etc/codex/config.toml"
_COMPACTED_AT = 0.9  # of the window


class CodexWriter(Writer):
    """Going back is by a fork. One wrong row would make a rollout unresumable, so an original is never written to."""

    forks = True
    barring_options = (
        *("--ephemeral", "--remote", "--cloud", "--worktree"),
        *("--oss", "--local-provider", "--ignore-user-config"),  # they choose the provider
    )

    def take_choice(self) -> str:
        """Codex has subcommands: `[exec] [resume ID|--last] [PROMPT]`, with options anywhere."""
        super().take_choice()
        images, arguments = take_option(self.arguments, "--image", "-i")  # as `-i FILE` it would take the next word too
        options, words = own_options(arguments), list[str]()
        self._before: list[str] = [f"--image={image}" for image in images]
        for before, word in zip(["", *options], options, strict=False):
            plain = (word == "-" or not word.startswith("-")) and before not in self.agent.options_with_value
            if plain and not (not words and word in ("exec", "e")):
                words.append(word)
            elif word not in ("--last", "--all", "--include-non-interactive"):
                self._before.append(word)
        choice = ""
        if words[:1] == ["resume"]:
            choice = LATEST if "--last" in options else "".join(words[1:2])
            if not choice:
                raise CvError("`resume` does not say which session.")
            del words[: 1 if choice == LATEST else 2]
        elif words[:1] in (["fork"], ["review"], ["agents"]):
            raise CvError(f"`{words[0]}` rules out a session that cv writes.")
        self._after = words + arguments[len(options) :]
        prompted = not {"exec", "e"}.isdisjoint(self._before) and self._after and self._after[-1] != "-"
        if prompted and not choice and _has_input():
            raise CvError("`codex exec resume` would ignore the input that is piped to it.")
        for folder in take_option(self._before, "--cd", "-C")[0][-1:]:
            self.folder = os.path.realpath(folder)
        return choice

    def resuming(self, session: Native) -> list[str]:
        return [*self._before, "resume", session.id, *self._after]

    def create(self, turns: Sequence[Turn], title: str) -> Native:
        id, rows = str(uuid4()), list(_rows(turns, "", None))
        began = rows[0]["timestamp"]
        path = self.agent.stores()[0] + time.strftime(f"/%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S-{id}.jsonl")
        meta = {"id": id, "timestamp": began, "cwd": self.folder, "originator": "cv", "cli_version": "0.0.0"}
        meta |= {"source": "cli", _PROVIDER: self._provider()}
        self._name(id, title)  # first, so that a failure leaves no session behind
        write_rows(path, [{"timestamp": began, "type": "session_meta", "payload": meta}, *rows])
        return Native(id, path)

    def extend(self, session: Native, turns: Sequence[Turn], title: str) -> Native:
        with open_transcript(session.transcript) as file:
            provider = (parse_record(file.readline()) or {})["payload"].get(_PROVIDER)
        if provider not in (None, self._provider()):
            raise CvError(f"That session ran with another model provider, {provider}.")
        overrides = [f"--config={value}" for value in take_option(self._before, "--config", "-c")[0]]
        asked = {"threadId": session.id, "modelProvider": self._provider(), "excludeTurns": True}
        thread = _request([*self.program, *overrides], "thread/fork", **asked)["thread"]
        fork = Native(thread["id"], thread["path"])
        append_rows(fork.transcript, _rows(turns, fork.id, next(newest_rows(fork.transcript)).get("ordinal")))
        self._name(fork.id, title)
        return fork

    def room(self, session: Native) -> int | None:
        """Codex does not count what we add until it has sent it, so too much would fail the next request."""
        for row in newest_rows(session.transcript):
            match row.get("payload"):
                case {"info": {"last_token_usage": {"total_tokens": int(used)}, "model_context_window": int(window)}}:
                    return int(window * _COMPACTED_AT) - used
        return None

    def remove(self, session: Native) -> None:
        try:
            self.ask("delete", "--force", session.id)  # it clears its databases too, and keeps a fork's parent
        except CvError:  # older releases have no such command
            if "delete" in self.ask("--help").decode().split():
                raise
        files.remove(session.transcript)

    def _name(self, thread: str, title: str) -> None:
        named = {"id": thread, "thread_name": title, "updated_at": times.now()}
        append_rows(f"{files.make_folder(self._home())}/session_index.jsonl", [named])

    def _home(self) -> str:
        return os.path.dirname(self.agent.stores()[0])

    def _provider(self) -> str:
        """Codex refuses a session that names another provider than its settings do."""
        for override in reversed(take_option(self._before, "--config", "-c")[0]):
            key, _, value = override.partition("=")
            if key.strip() == _PROVIDER:
                return value.strip().strip("\"'")
        main = settings(f"{self._home()}/{MAIN_FILE}")
        layers = [main, settings(_SYSTEM_SETTINGS)]
        for name in take_option(self._before, "--profile", "-p")[0][-1:] or filter(None, [main.get("profile")]):
            layers[:0] = [settings(f"{self._home()}/{name}.{MAIN_FILE}"), main.get("profiles", {}).get(name, {})]
        return next((str(layer[_PROVIDER]) for layer in layers if _PROVIDER in layer), "openai")


def _has_input() -> bool:
    """Waits for the first byte or the end, as `codex exec` would, but reads nothing."""
    if stat.S_ISCHR(os.fstat(0).st_mode):
        return False
    select.select([0], [], [])
    return any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))


def _rows(turns: Sequence[Turn], thread: str, last_ordinal: int | None) -> Iterator[Record]:
    """A paginated rollout has ordinals, which must go on without a gap."""
    turn_id, ordinal = "", last_ordinal
    for turn, timestamp in timed(turns):
        if turn.role == "user":
            turn_id = f"{CARRIED_ID_START}{uuid4()}"
        for kind, payload in _records(turn, turn_id, thread, paginated=ordinal is not None):
            place = {} if ordinal is None else {"ordinal": (ordinal := ordinal + 1)}
            yield {"timestamp": timestamp, **place, "type": kind, "payload": payload}


def _records(turn: Turn, turn_id: str, thread: str, *, paginated: bool) -> Iterator[tuple[str, Record]]:
    """A `response_item` is for the model, and an `event_msg` for the screen."""
    if by_user := turn.role == "user":
        yield "event_msg", {"type": "task_started", "turn_id": turn_id}
    content = [{"type": "input_text" if by_user else "output_text", "text": turn.text}]
    yield "response_item", {"type": "message", "role": "user" if by_user else "assistant", "content": content}
    if paginated:
        content = [{"type": "text" if by_user else "Text", "text": turn.text}]
        item = {"type": "UserMessage" if by_user else "AgentMessage", "id": str(uuid4()), "content": content}
        yield "event_msg", {"type": "item_completed", "thread_id": thread, "turn_id": turn_id, "item": item}
    else:
        yield "event_msg", {"type": "user_message" if by_user else "agent_message", "message": turn.text}
    if not by_user:
        yield "event_msg", {"type": "task_complete", "turn_id": turn_id}


def _request(command: list[str], method: str, **parameters: object) -> Record:
    """Asks a private `codex app-server`. By the time of the result it has ended, and so has let go of any thread."""
    hello = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "cv", "version": "0"}}}
    pipe = subprocess.PIPE
    with subprocess.Popen([*command, "app-server"], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as server:
        assert server.stdin
        assert server.stdout
        deadline = threading.Timer(PATIENCE_SECONDS, server.terminate)  # npm's launcher passes that signal on
        deadline.start()
        try:
            for asked in (hello, {"id": 2, "method": method, "params": parameters}):
                server.stdin.write(json.dumps(asked).encode() + b"\n")
                server.stdin.flush()
                replies = filter(None, map(parse_record, server.stdout))
                reply = next((each for each in replies if each.get("id") == asked["id"] and "method" not in each), {})
                if "result" not in reply:
                    cause = reply.get("error", {}).get("message", "it gave no answer")
                    raise CvError(f"Its app-server failed at {asked['method']}: {cause}.")
            server.communicate()
        finally:
            deadline.cancel()
    return dict(reply["result"])
