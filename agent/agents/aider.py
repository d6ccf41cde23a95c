"""Aider. One Markdown file in each project holds all its runs, so a transcript is `FILE#RUN`.

Two runs at once would mix their lines in that file. So a wrapped run writes to a private copy, and its part is
appended to the usual file when it ends. Aider notes its command line there, which keeps the run's identity.
"""

from __future__ import annotations

import errno
import os
import re
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from agent import cursors
from agent.base import Agent, Launch
from agent.command_line import has_option, take_option
from agent.reading import Batch, Reader, signed, tool_event
from vault import files, ids, times
from vault.model import Event, Session, command_event, edit_event, limit_event
from vault.projects import checkout, registry
from vault.store import exclusions, session_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agent.handoff import Handoff
    from vault.runs import Run

HISTORY = ".aider.chat.history.md"
_NO_CHAT = ("--list-models", "--models", "--just-check-update", "--upgrade", "--update", "--shell-completions")
_START = r"# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) *\n"
_PRIVATE = r"/(\w{12})/aider-after-(\d*)\.md"  # the run's id, and when the run before it started
_SPOKEN = r"\n#### (?!<blank>|/(?!ask|code|architect|context|help|run|test|git)[\w-]+\s)"  # more than `/add` or `/exit`
_NOTICE = ("> Tokens: ", "> ^C", "> Applied edit to ", "> litellm.")  # never a reply's own quotation
_COMMAND = r"#### (?:!|<blank>|/[\w-]+(?:\s|$))"
_REPLACEMENT = r"(?ms)^<{5,9} SEARCH *\n(.*?)^={5,9} *\n(.*?)^>{5,9} REPLACE"
_AGREED = r"^> (?:Add file|Attempt to fix|Edit the files).*\]: [ya] *$"  # the model is asked again
_SEARCH_DEPTH = 4
_UNSEARCHED = ("node_modules", "venv", "Library")


class Aider(Agent):
    name = "aider"
    title = "Aider"
    programs = ("aider",)
    packages = ("aider-chat",)

    def stores(self) -> list[str]:
        return []

    def transcripts(self) -> Iterator[str]:
        return (transcript for transcript, _, _ in self.changed_since(0))

    def all_transcripts(self) -> Iterator[str]:
        found = {os.path.realpath(folder) for folder in _search(os.path.expanduser("~"), _SEARCH_DEPTH)}
        return (transcript for transcript, _, _ in self._changed(found | _known_folders(), 0))

    def changed_since(self, moment: float) -> Iterator[tuple[str, float, str]]:
        return self._changed(_known_folders(), moment)

    def _changed(self, folders: set[str], moment: float) -> Iterator[tuple[str, float, str]]:
        for path in (os.path.join(folder, HISTORY) for folder in folders):
            try:
                chats = _chats(path) if os.path.getmtime(path) >= moment else {}
            except OSError:
                continue
            for key, chat in chats.items():
                if key == chat[0].key and any(part.spoken for part in chat) and chat[-1].until >= moment:
                    yield f"{path}#{key}", *_state(chat)

    def state(self, transcript: str) -> tuple[float, str]:
        return _state(_chat(transcript))

    def reader(self, transcript: str) -> Reader:
        return AiderReader(transcript)

    def launch(self, launch: Launch, run: Run) -> None:
        launch.converses = not has_option(launch.arguments, *_NO_CHAT)
        run.stores = [os.path.join(run.root, HISTORY)]

    def prepare(self, launch: Launch, run: Run) -> None:
        run.stores = [os.path.abspath(_setting("chat-history-file", launch, run) or run.stores[0])]
        earlier = b""  # for --restore-chat-history
        if os.path.exists(run.stores[0]):
            with open(run.stores[0], "rb") as file:
                earlier = file.read()
        last = earlier.rpartition(b"# aider chat started at ")[2][:19].decode(errors="replace")
        private = run.file(f"aider-after-{_digits(last)}.md")
        files.write_atomically(private, earlier, durable=False)
        files.write_json(f"{private}.json", {"folder": run.root}, durable=False)
        run.native_ids, run.transcripts = [run.id], [f"{private}#{run.id}"]
        run.save()
        launch.arguments = [f"--chat-history-file={private}", *take_option(launch.arguments, "--chat-history-file")[1]]

    def finish(self, run: Run) -> None:
        private = run.transcripts[0].rpartition("#")[0] if run.transcripts else ""
        if not private or os.path.dirname(private) != run.path:
            return
        with open(private, "rb") as file:
            content = file.read()
        before, named, _ = content.partition(f"/{run.id}/".encode())
        written = content[before.rfind(b"\n# aider chat started at ") :] if named else b""
        try:
            if written and f"/{run.id}/" not in files.read_text(run.stores[0]):
                os.makedirs(os.path.dirname(run.stores[0]), exist_ok=True)
                with open(run.stores[0], "ab") as file:
                    file.write(written)
        except OSError as error:  # Aider could not have written there either
            if run.failure or error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
                raise
        run.transcripts = [f"{run.stores[0]}#{run.id}"]

    def hand_off(self, launch: Launch, handoff: Handoff) -> None:
        """`--read` would replace the `read` list in the user's configuration."""
        own = _setting("load", launch, handoff.run)
        commands = f'/read-only "{handoff.file()}"\n' + (f"/load {own}\n" if own else "")
        launch.arguments = take_option(launch.arguments, "--load")[1]
        launch.arguments.insert(1, f"--load={handoff.write('commands', commands)}")

    def transcripts_of(self, run: Run, since: float) -> Iterator[str]:
        return iter(())  # `prepare` has named it


def _setting(name: str, launch: Launch, run: Run) -> str:
    """An option of one value, from wherever Aider would take it."""
    arguments, variable = launch.arguments, "AIDER_" + name.upper().replace("-", "_")
    folders = (run.folder, run.root, os.path.expanduser("~"))
    dotenvs = [*take_option(arguments, "--env-file")[0], *(f"{folder}/.env" for folder in folders)]
    configs = take_option(arguments, "-c", "--config")[0] or [f"{folder}/.aider.conf.yml" for folder in folders]

    def written(key: str, paths: list[str]) -> list[str]:
        line = rf"""(?m)^{key}[ \t]*["']?(.*?)["']?(?:[ \t]+#.*)?[ \t\r]*$"""
        return [
            value for path in paths if os.path.isfile(path) for value in re.findall(line, files.read_text(path))[-1:]
        ]

    values = take_option(arguments, f"--{name}")[0][-1:] + written(f"(?:export )?{variable} *=", dotenvs)
    return next(filter(None, [*values, os.environ.get(variable), *written(f"{name} *:", configs)]), "")


def _known_folders() -> set[str]:
    return {os.path.realpath(folder) for folder in registry.working_folders() if os.path.exists(f"{folder}/{HISTORY}")}


def _search(folder: str, depth: int) -> Iterator[str]:
    try:
        entries = {entry.name: entry for entry in os.scandir(folder)}
    except OSError:
        return
    if HISTORY in entries:
        yield folder
    if depth and (depth == _SEARCH_DEPTH or ".git" not in entries):
        for name, entry in entries.items():
            if not name.startswith(".") and name not in _UNSEARCHED and entry.is_dir(follow_symlinks=False):
                yield from _search(entry.path, depth - 1)


class Part:
    """What one run of Aider wrote."""

    def __init__(self, started: str, text: str) -> None:
        self.text = text
        self.started = self.until = _seconds(started)
        self.opening = text.partition("\n#### ")[0]
        self.spoken = bool(re.search(_SPOKEN, text))
        self.restored = "\n> Restored previous conversation history." in self.opening
        wrapped = re.search(_PRIVATE, self.opening) if "/aider-after-" in self.opening else None
        self.key, self.after = (wrapped[1], wrapped[2]) if wrapped else (_digits(started), "")
        self.wrapped = bool(wrapped)

    def is_being_written(self) -> bool:
        """A file that was only just copied or checked out is not."""
        return time.time() - self.until < 60 and (self.wrapped or self.until - self.started < 86400)


def _chats(path: str) -> dict[str, list[Part]]:
    return _split(path, cursors.file_stamp(path))


@lru_cache(maxsize=32)
def _split(path: str, stamp: str) -> dict[str, list[Part]]:
    """By each part's key, the parts of its conversation: a run that restores the history continues the one before."""
    pieces = re.split(f"\n{_START}", "\n" + files.read_text(path).replace("\r\n", "\n"))
    chats: dict[str, list[Part]] = {}
    by_start: dict[str, list[Part]] = {}
    repeats: Counter[str] = Counter()
    chat: list[Part] = []
    for started, text in zip(pieces[1::2], pieces[2::2], strict=True):
        part = Part(started, text)
        if chat:
            chat[-1].until = max(chat[-1].started, part.started)
        repeats[part.key] += 1
        part.key += f"-{repeats[part.key]}" if repeats[part.key] > 1 else ""
        chat = by_start.get(part.after, chat) if part.restored else []
        chat.append(part)
        chats[part.key] = by_start[_digits(started)] = chat
    if chat:
        chat[-1].until = os.path.getmtime(path)
    return chats


def _chat(transcript: str) -> list[Part]:
    path, _, key = transcript.rpartition("#")
    if not os.path.exists(path) or not (chat := _chats(path).get(key)):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), transcript)
    return chat


def _state(chat: list[Part]) -> tuple[float, str]:
    return chat[-1].until, str(sum(len(part.text) for part in chat))


def _digits(text: str) -> str:
    return "".join(filter(str.isdecimal, text))


def _seconds(local_time: str) -> float:
    from datetime import datetime

    try:
        return datetime.fromisoformat(local_time).timestamp()
    except (ValueError, OverflowError):
        return 0


class AiderReader(Reader):
    source = "aider"

    def stamp(self) -> str:
        return AGENT.state(self.path)[1]

    def peek(self) -> Session | None:
        first, path = _chat(self.path)[0], self.path.rpartition("#")[0]
        folder = files.read_json(f"{path}.json", {}).get("folder") or os.path.dirname(path)
        model = re.search(r"\n> (?:Main model|Models?): (\S+)", first.opening)
        return self.new_session(
            first.key if first.wrapped else _scope(first, self._first_folder(first, folder)),
            cwd=folder,
            started_at=times.iso(first.started),
            model=model[1] if model else "",
            interactive=not re.search(
                r"\n> \S*aider\S* (?:.* )?(?:--message(?:-file)?|--msg|-m|-f)[ =]", first.opening
            ),
        )

    def _first_folder(self, first: Part, folder: str) -> str:
        """An unwrapped run is known by its start and its folder, which may have been moved or copied since."""
        forgotten = exclusions.forgotten_ids()
        for place in (folder, *sorted(registry.working_folders() - {folder})):
            session = self.new_session(_scope(first, place))
            path = session_file.locate(session)
            if session.id in forgotten or (path and (place == folder or _is_copy(first, place, path))):
                return place
        return folder

    def read(self) -> Iterator[Batch]:
        """All of the conversation, each time."""
        if not (session := self.peek()):
            return
        inputs = os.path.join(checkout.find(session.cwd).root, ".aider.input.history")
        typed_at = _typed_at(inputs, cursors.file_stamp(inputs)) if os.path.isfile(inputs) else {}
        chat, folder = _chat(self.path), session.native_id.partition(" ")[2]
        if not folder and not all(part.wrapped for part in chat):  # a wrapped run that was continued without cv
            folder = session_file.read(path)[0].cwd if (path := session_file.locate(session)) else session.cwd
        for part in chat:
            for event in _events(part, _scope(part, folder), typed_at):
                self.emit(session, event)
        yield from self.take()


def _is_copy(part: Part, place: str, session_path: str) -> bool:
    """Whether it is the run that was stored from `place`, and not one that began there in the same second."""
    from vault.store.cleaning import clean_text

    said = {event.id: event.text for event in session_file.read(session_path)[1] if event.type in ("user", "agent")}
    shared = [event for event in _events(part, _scope(part, place), {}) if event.id in said]
    if os.path.exists(os.path.join(place, HISTORY)) and not any(event.type == "agent" for event in shared):
        return False  # a script may give both one prompt
    return all(said[event.id].split() == clean_text(event.text).split() for event in shared)


def _scope(part: Part, folder: str) -> str:
    return part.key if part.wrapped else f"{part.key} {folder}"


@lru_cache(maxsize=4)
def _typed_at(path: str, stamp: str) -> dict[str, list[float]]:
    """When each prompt was sent, which only the file of input history tells."""
    found: dict[str, list[float]] = {}
    for moment, lines in re.findall(r"(?m)^# (.+)\n((?:\+.*\n?)+)", files.read_text(path).replace("\r\n", "\n")):
        found.setdefault("".join(re.sub(r"(?m)^\+", "", lines).split()), []).append(_seconds(moment))
    return {words: sorted(moments) for words, moments in found.items()}


def _events(part: Part, scope: str, typed_at: dict[str, list[float]]) -> Iterator[Event]:
    moment, reply, asked, limited, offered = part.started, "", "", False, False
    passages = list(_passages(part.text))
    last_prompt = max((n for n, (speaker, _) in enumerate(passages) if speaker == "user"), default=0)
    for number, (speaker, text) in enumerate(passages):
        if speaker == "user":
            moments = typed_at.get("".join(text.split()), [])
            later = moments[bisect_left(moments, moment) :][:1]
            timely = [sent for sent in later if sent <= part.until + 1 or part.wrapped]
            recent = number == last_prompt and part.is_being_written()
            moment, limited = timely[0] if timely else max(moment, part.until) if recent else moment, False
        moment += 0.001
        id, when = ids.stable_id("aider", scope, number), times.iso(moment)
        if speaker == "agent":
            reply, limited = text, False
            yield Event(id, "agent", when, text)
        elif speaker == "user":
            if command := re.fullmatch(r"(?s)(?:!|/run |/test |/(?=git ))\s*(.+)", text):
                yield command_event(id, when, command[1], "", None, by="user")
            elif question := re.fullmatch(r"(?s)/(?:ask|code|architect|context|help)\s+(.+)", text):
                yield Event(id, "user", when, asked := question[1])
                continue
            # Aider logs such a question again, and an architect's reply as a prompt to the editor model.
            elif text not in (asked, reply, "<blank>", "") and not re.match(r"/[\w-]+(?:\s|$)", text):
                yield Event(id, "user", when, text)
            asked = ""
        elif text.startswith("Applied edit to "):
            path = text.removeprefix("Applied edit to ")
            yield edit_event(id, when, path, "\n".join(_changes(reply, path)))
        elif text.startswith("Running ") and offered:
            yield command_event(id, when, text.removeprefix("Running "), "", None, by="agent")
        elif text.startswith("Removed: "):
            yield tool_event(id, when, "undo", "", text)
        elif text.startswith("litellm.RateLimitError") and not limited:  # each retry is logged
            limited = True
            yield limit_event(id, when, reached=True, resets_at=None, used_percent=None)
        offered = speaker == "tool" and (offered or text.startswith("Run shell command"))


def _passages(text: str) -> Iterator[tuple[str, str]]:
    """Who wrote each stretch: `user`, `agent` or `tool`.

    Replies are not escaped, so a line's `#### ` or `> ` proves little. But Aider ends its own lines in two spaces,
    unless an editor has trimmed them since, and puts blank lines around a reply.
    """
    lines, at, prompted, reply_due = text.split("\n"), 0, False, False
    ending = "  " if re.search(r"(?m)^> .*  $", text) else ""

    def is_prompt(at: int) -> bool:
        return at < len(lines) and f"{lines[at]} ".startswith("#### ") and lines[at].endswith(ending)

    def is_trimmed_prompt(at: int) -> bool:
        """Where a reply is due, such a line is its heading."""
        return lines[at].startswith("#### ") and not lines[at - 1] and at + 1 < len(lines) and not reply_due

    def ends_reply(at: int) -> bool:
        if lines[at - 1] or not lines[at]:
            return False
        if lines[at].startswith(_NOTICE) or (is_prompt(at) and not lines[at - 2]):
            return True
        last = at
        while last + 1 < len(lines) and lines[last + 1].startswith(">"):
            last += 1
        return bool(ending) and lines[at].startswith("> ") and lines[last].endswith(ending)

    while at < len(lines):
        start, at = at, at + 1
        if is_prompt(start) or is_trimmed_prompt(start):
            prompted, reply_due = True, not re.match(_COMMAND, lines[start])
            while at < len(lines) and f"{lines[at]} ".startswith("#### "):
                at += 1
            yield "user", "\n".join(line[5:].removesuffix("  ") for line in lines[start:at]).strip()
        elif f"{lines[start]} ".startswith("> "):
            continues = not lines[start].endswith(ending)  # its further lines have no mark
            ends_turn = lines[start].startswith(_NOTICE)
            reply_due = (reply_due and not ends_turn) or bool(re.search(_AGREED, lines[start]))
            while continues and at < len(lines) and not (is_prompt(at) and not lines[at - 1]):
                if ends_turn and is_trimmed_prompt(at):
                    break
                continues, at = lines[at] != lines[at].rstrip() + ending or not lines[at].strip(), at + 1
            yield "tool", lines[start][2:].strip()
        elif prompted and lines[start].strip() and (ending or not lines[start - 1]):
            while at < len(lines) and not ends_reply(at):
                at += 1
            reply_due = False
            if at < len(lines) or text.endswith("\n\n"):  # else it is still being written
                yield "agent", "\n".join(lines[start:at]).strip()


def _changes(reply: str, path: str) -> Iterator[str]:
    """The reply's SEARCH/REPLACE blocks for that file. A block with no file name above it is for the last one."""
    named, position = "", 0
    for block in re.finditer(_REPLACEMENT, reply):
        lines = reply[position : block.start()].splitlines()
        above = [line.strip("*#`: ") for line in lines if not re.match(r"```|</?\w+>", line)]  # without the fences
        position, named = block.end(), above[-1] if above and above[-1] else named
        if named and (path.endswith(named) or named.endswith(path)):
            yield from signed("-", block[1]) + signed("+", block[2])


AGENT = Aider()
