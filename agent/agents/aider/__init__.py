"""Aider. One Markdown file in each project holds all its runs, so a transcript is `FILE#RUN`.

Two runs at once would mix their lines in that file. So a wrapped run writes to a private copy, and its part is
appended to the usual file when it ends. Aider notes its command line there, which keeps the run's identity.
"""

import errno
import os
import re
from collections.abc import Callable, Iterator

from agent.adapter.base import Agent, Handoff
from agent.adapter.options import Launch, has_option, take_option
from agent.agents.aider.chats import HISTORY, chat_of, chats_in, digits, state_of
from vault import files
from vault.projects import registry
from vault.runs import Run

_NO_CHAT = ("--list-models", "--models", "--just-check-update", "--upgrade", "--update", "--shell-completions")
_SEARCH_DEPTH = 4
_UNSEARCHED = ("node_modules", "venv", "Library")


class Aider(Agent):
    name = "aider"
    title = "Aider"
    programs = ("aider",)
    packages = ("aider-chat",)
    reader_class = "agent.agents.aider.reader.AiderReader"
    command_variables = ("OR_APP_NAME=Aider",)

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
                chats = chats_in(path) if os.path.getmtime(path) >= moment else {}
            except OSError:
                continue
            for key, chat in chats.items():
                if key == chat[0].key and any(part.spoken for part in chat) and chat[-1].until >= moment:
                    yield f"{path}#{key}", *state_of(chat)

    def state(self, transcript: str) -> tuple[float, str]:
        return state_of(chat_of(transcript))

    def launch(self, launch: Launch, run: Run) -> None:
        launch.converses = not has_option(launch.arguments, *_NO_CHAT)
        run.stores = [os.path.join(run.root, HISTORY)]

    def prepare(self, launch: Launch, run: Run) -> None:
        run.stores = [os.path.abspath(_setting("chat-history-file", launch, run) or run.stores[0])]
        # The copy starts with the earlier runs, for --restore-chat-history.
        earlier = files.read_bytes(run.stores[0]) if os.path.exists(run.stores[0]) else b""
        last = earlier.rpartition(b"# aider chat started at ")[2][:19].decode(errors="replace")
        private = run.file(f"aider-after-{digits(last)}.md")
        files.write_atomically(private, earlier, durable=False)
        files.write_json(f"{private}.json", {"folder": run.root}, durable=False)
        run.native_ids, run.transcripts = [run.id], [f"{private}#{run.id}"]
        run.save()
        launch.arguments = [f"--chat-history-file={private}", *take_option(launch.arguments, "--chat-history-file")[1]]

    def finish(self, run: Run) -> None:
        private = run.transcripts[0].rpartition("#")[0] if run.transcripts else ""
        if not private or os.path.dirname(private) != run.path:
            return
        content = files.read_bytes(private)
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

    def transcripts_of(self, run: Run, changed: Callable[[str], bool]) -> Iterator[str]:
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


AGENT = Aider()
