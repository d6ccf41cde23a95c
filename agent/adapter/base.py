"""What `cv` needs to know of a coding agent: how to find its transcripts, read them, and hand it the work."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from fnmatch import fnmatch
from typing import TYPE_CHECKING, Any

from agent.adapter.options import Launch, has_option, plain_words, take_option
from vault import files, paths, platform
from vault.errors import CvError
from vault.events import Session
from vault.runs import Run

if TYPE_CHECKING:
    from psutil import Process

    from agent.adapter.reader import Reader
    from agent.adapter.writer import Writer

HOOK_BYTES = 9000  # agents cut what a hook adds at about 10,000 characters
REPORTS = "reports"  # the only part of a run's folder that its agent writes to, and so all that a sandbox need allow
_RECEIPTS = f"{REPORTS}/receipts"
_FOLDER_VARIABLE = "CV_HANDOFF"


class McpSettings:
    """Where an agent lists the MCP servers that it starts, and the form of an entry."""

    def __init__(
        self,
        file: str,
        table: str = "mcpServers",
        *,
        fields: dict[str, object] | None = None,  # of a new entry, besides the command
        arguments: tuple[str, ...] = (),  # for `cv mcp`
        one_list: bool = False,  # true if `command` also holds the arguments
        permissions_file: str = "",  # where a tool can be allowed, if it asks before even one that only reads
    ) -> None:
        self.permissions_file = permissions_file and os.path.abspath(os.path.expanduser(permissions_file))
        self.file = os.path.abspath(os.path.expanduser(file))
        self.table = table
        self.fields = fields or {}
        self.arguments = arguments
        self.one_list = one_list


class Handoff:
    """What an agent's `hand_off` builds its route from. All that it writes is removed when the run ends."""

    def __init__(self, text: str, run: Run) -> None:
        self.text = text
        self.run = run
        self.advice = ""  # for the user, should the hook not have run

    def write(self, name: str, content: str) -> str:
        """A private file in the run's folder. Returns its path."""
        path = self.run.file(name)
        files.write_atomically(path, content, durable=False)
        return path

    def write_outside(self, path: str, content: str) -> None:
        """A private file that the agent reads only from a place of its own."""
        self.run.temporary_files.append(path)
        self.run.save()
        files.write_atomically(path, content, durable=False)

    def file(self) -> str:
        """The whole brief, alone in its folder."""
        return self.write("brief/brief.md", self.text)

    def fits(self, size: int) -> bool:
        return len(self.text.encode()) <= size

    def within(self, size: int) -> str:
        """The brief in at most this many bytes: all of it, or its first lines and where to find the rest."""
        if self.fits(size):
            return self.text
        from vault.store.sanitizer import BRIEF_END  # slow to import

        pointer = f"\n\nThe brief is cut here. Before you start, read all of it in {self.file()}\n{BRIEF_END}"
        first_part = self.text.encode()[: size - len(pointer.encode())].decode(errors="ignore")
        return first_part.rpartition("\n")[0] + pointer

    def hook(self, launch: Launch, size: int = HOOK_BYTES) -> str:
        """The command of a SessionStart hook that adds the brief."""
        added = {"hookEventName": "SessionStart", "additionalContext": self.within(size)}
        self.write("hook.json", json.dumps({"hookSpecificOutput": added}))
        self.write(_RECEIPTS, "")
        receipts = f'"${_FOLDER_VARIABLE}/{_RECEIPTS}"'
        command = f'cat "${_FOLDER_VARIABLE}/hook.json" && cat >> {receipts}'
        launch.environment[_FOLDER_VARIABLE] = self.run.path
        return f"sh -c '{command}'"


def receipts(run: Run) -> str | None:
    """What the agent told the hook each time it ran, which names the sessions. None if the route has no hook."""
    return files.read_text(run.file(_RECEIPTS)) if run.path and os.path.exists(run.file(_RECEIPTS)) else None


class Agent:
    name: str  # as typed after `cv run`, and the `source` of its sessions
    title: str  # as people call it
    programs: tuple[str, ...]  # its executables, the usual one first
    packages: tuple[str, ...] = ()  # what launchers such as npx call it
    # An agent's module is loaded before its program starts, so it names these two classes and does not import them.
    reader_class = ""  # the dotted path of its `Reader`
    writer_class = ""  # that of its `Writer`, if it can resume a session that cv writes
    transcript_endings: tuple[str, ...] = ()  # of the files in its `transcript_folders` that are transcripts
    store_files: tuple[str, ...] = ()  # patterns of all the names expected in its stores; a folder's ends in `/`
    brief_is_pasted = False  # true if, where no session can be written, only the clipboard can carry a brief
    is_editor = False  # true if its program opens a window and returns, so that only `cv follow` can capture it
    path_variables: tuple[str, ...] = ()  # those that move its files, which the service must be told too
    command_variables: tuple[str, ...] = ()  # set in the commands that it runs: `NAME`, or `NAME=VALUE`
    session_variable = ""  # holds the session's id in those commands
    call_variable = ""  # set only in those that its model asked for, and not in the user's `!command`
    held_file = ""  # a pattern for a file that its process keeps open, with the session's id as the first group
    other_commands: Collection[str] = ()  # its subcommands that hold no conversation
    listing_options: tuple[str, ...] = ("-v",)  # those with which it holds none either
    resuming_options: tuple[str, ...] = ()  # those that go on with an earlier session
    resuming_commands: tuple[str, ...] = ()  # the subcommands that do so
    options_with_value: Collection[str] = ()  # needed only to tell its plain words from the options' values
    one_shot_words: tuple[str, ...] = ()  # those that make it answer one prompt and exit, the one for us to use first
    first_prompt_option = ""  # gives its interface a first prompt, if a plain argument does not
    read_only_option: tuple[tuple[str, ...], str] | None = None  # the names and the value that keep it from editing

    def is_installed(self) -> bool:
        return any(map(platform.which, self.programs))

    def program(self) -> str:
        """The name of the executable that is installed, or else the usual one."""
        return next(filter(platform.which, self.programs), self.programs[0])

    def is_one_shot(self, arguments: list[str]) -> bool:
        return has_option(arguments, *self.one_shot_words) or not (os.isatty(0) and os.isatty(1))

    def prompted(self, prompt: str, *, one_shot: bool) -> list[str]:
        """The arguments that send a prompt at once. There are none for an agent without `one_shot_words`."""
        if not self.one_shot_words:
            return []
        return [*filter(None, [self.one_shot_words[0] if one_shot else self.first_prompt_option]), prompt]

    def is_read_only(self, arguments: list[str]) -> bool:
        names, value = self.read_only_option or ((), "")
        return take_option(arguments, *names)[0][-1:] == [value]

    def read_only_arguments(self) -> list[str]:
        return [self.read_only_option[0][0], self.read_only_option[1]] if self.read_only_option else []

    def stores(self) -> list[str]:
        """The folders that its transcripts are written under, whether or not they exist."""
        raise NotImplementedError

    def has_run_here(self) -> bool:
        """True also of a desktop app or an editor's extension, which shares its files but puts no program on PATH."""
        settings = self.mcp_settings()
        return any(map(os.path.isdir, self.stores())) or bool(settings and os.path.isfile(settings.file))

    def transcript_folders(self) -> list[str]:
        """Those that hold its transcripts, at any depth."""
        return self.stores()

    def is_transcript(self, name: str) -> bool:
        return name.endswith(self.transcript_endings)

    def transcripts(self) -> Iterator[str]:
        """Every transcript on this machine that is quick to find. An agent without `transcript_endings` lists its own.

        One is a file's path. Where a file holds many sessions it is `PATH#SESSION`, and `state` must know that.
        """
        for top in self.transcript_folders():
            for folder, _, names in os.walk(top):
                yield from (f"{folder}/{name}" for name in names if self.is_transcript(name))

    def all_transcripts(self) -> Iterator[str]:
        """As `transcripts`, for an import, which has time to search."""
        return self.transcripts()

    def session_folders(self, run: Run) -> list[str] | None:
        """The folders that hold each session as a `.jsonl` file, if there are such: quicker than `transcripts`."""
        return None

    def state(self, transcript: str) -> tuple[float, str]:
        """When it last changed, and its reader's `stamp`. Raises OSError if it is gone."""
        status = os.stat(transcript)
        return status.st_mtime, files.stamp_of(status)

    def changed_since(self, moment: float) -> Iterator[tuple[str, float, str]]:
        """The transcripts written to since then, each with its `state`."""
        return (found for found in self.states(self.transcripts()) if found[1] >= moment)

    def states(self, transcripts: Iterable[str]) -> Iterator[tuple[str, float, str]]:
        for transcript in transcripts:
            try:
                yield transcript, *self.state(transcript)
            except OSError:  # just archived or deleted
                continue

    def unread(self, since: float) -> list[str]:
        """The tables or files in its stores that cv knows nothing of, and that were written since then.

        They may be where a newer release keeps its conversations. An agent with a database names its unknown tables.
        """
        return unread_files(self.stores(), self.store_files, since) if self.store_files else []

    def reader(self, transcript: str) -> Reader:
        reader_class: type[Reader] = imported(self.reader_class)
        return reader_class(transcript)

    def peek(self, transcript: str) -> Session | None:
        """Its session. None if it does not tell yet, or cannot be read: an import says why."""
        try:
            return self.reader(transcript).peek()
        except (OSError, CvError):
            return None

    def writer(self, launch: Launch) -> Writer | None:
        """What writes a conversation as a session of its own. An agent without one gets the brief by `hand_off`."""
        if not self.writer_class:
            return None
        writer_class: type[Writer] = imported(self.writer_class)
        return writer_class(self, launch)

    def mcp_settings(self) -> McpSettings | None:
        """None if it starts no MCP servers."""
        return None

    def history_file(self) -> str:
        """A file to which it adds a typed `!command` before it runs it, if there is one."""
        return ""

    def launch(self, launch: Launch, run: Run) -> None:
        """Adjust the command so that its sessions can be told from others, and note what it will do.

        That is `launch.converses`, `run.resumes`, and `run.native_ids` if we may choose the id. It must be quick.
        """
        words = plain_words(launch.arguments, self.options_with_value) if self.options_with_value else launch.arguments
        command, is_listing = "".join(words[:1]), has_option(launch.arguments, *self.listing_options)
        launch.converses = not (self.is_editor or is_listing or command in self.other_commands)
        run.resumes = command in self.resuming_commands or has_option(launch.arguments, *self.resuming_options)

    def prepare(self, launch: Launch, run: Run) -> None:
        """After `launch`, the adjustments that need files in the run's folder. The agent starts even if they fail."""

    def finish(self, run: Run) -> None:
        """Called when the run has ended, before its files are removed. After a crash it may be called again."""

    def hand_off(self, launch: Launch, handoff: Handoff) -> None:
        """After `prepare`, adjust the command so that the agent gets the brief. Raises CvError if it cannot.

        For an agent with a `writer` this is the fall-back.
        No turn may be sent, and neither the command line nor the working tree may hold the brief.
        """
        if not self.brief_is_pasted:
            raise NotImplementedError

    def sessions_held(self, process: Process, run: Run) -> list[str]:
        """The agent's own ids of the sessions that this process has now: by its `held_file`, or else by its trace.

        Where no id is ever known, the run gets a session only if nothing else can have written it.
        """
        if not self.held_file:
            return self.sessions_left(process.pid, run)
        return [found[1] for file in process.open_files() if (found := re.search(self.held_file, file.path))]

    def sessions_left(self, pid: int, run: Run) -> list[str]:
        """As `sessions_held`, from a trace that names them, if the process leaves one. It may have ended."""
        return []

    def transcripts_of(self, run: Run, changed: Callable[[str], bool]) -> Iterator[str]:
        """The files of `run.native_ids` and their sub-agents. A folder that has not `changed` may be left out."""
        return (path for path in self.transcripts() if any(native_id in path for native_id in run.native_ids))


def imported(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(__import__(module, fromlist=[name]), name)


def unread_files(stores: list[str], expected: tuple[str, ...], since: float) -> list[str]:
    """One example of each ending among the files that fit no pattern. One that ends in `/` passes over a folder."""
    by_ending: dict[str, list[str]] = {}
    usual = tuple(each[1:] for each in expected if each.rfind("*") == 0)  # far quicker to rule out than patterns
    for store in stores:
        for folder, folders, names in os.walk(store):
            folders[:] = [name for name in folders if not _fits(f"{name}/", expected)]
            for name in [name for name in names if not name.endswith(usual)]:
                if not _fits(name, expected) and _is_written(path := f"{folder}/{name}", since):
                    by_ending.setdefault(name.partition(".")[2], []).append(path)
    return [f"{found[0]} ({len(found):,} such files)" if len(found) > 1 else found[0] for found in by_ending.values()]


def _fits(name: str, patterns: tuple[str, ...]) -> bool:
    return name.startswith(".") or any(fnmatch(name, pattern) for pattern in patterns)


def _is_written(path: str, since: float) -> bool:
    try:
        status = os.stat(path)
    except OSError:
        return False
    return status.st_size > 0 and status.st_mtime >= since


def editor_folder(editor: str) -> str:
    """Where VS Code, or an editor built on it, keeps what agents write. `editor` is such as `Code - Insiders`."""
    parent = os.path.expanduser("~/Library/Application Support") if platform.MACOS else paths.user_config()
    return os.path.join(parent, editor, "User")
