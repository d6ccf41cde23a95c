"""Writing turns into Gemini CLI's recorded chats."""

import os
import re
from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import count
from uuid import uuid4

from agent.adapter.options import has_option, plain_words
from agent.adapter.reader import CARRIED_ID_START
from agent.adapter.records import Record
from agent.adapter.writer import Native, Writer, append_rows, timed, write_rows
from vault import files, times
from vault.brief.turns import Turn
from vault.errors import CvError

_OPTIONS_WITH_VALUE = {
    *("-m", "--model", "-p", "--prompt", "--approval-mode", "--policy", "--admin-policy", "-e", "--extensions"),
    *("--allowed-mcp-server-names", "--allowed-tools", "--include-directories", "-o", "--output-format"),
}
_DROPPED_STARTS = ("/", "?", "<session_context>", "<hook_context>")
_OWNER = ".project_root"


class GeminiWriter(Writer):
    naming_options = ("--resume", "-r")
    barring_options = ("--session-id", "--session-file", "--worktree", "-w")

    def take_choice(self) -> str:
        choice = super().take_choice()
        prompted = plain_words(self.arguments, _OPTIONS_WITH_VALUE) or "--" in self.arguments
        if has_option(self.arguments, "-i", "--prompt-interactive") or (prompted and os.isatty(0) and os.isatty(1)):
            raise CvError("Its interface sends a first prompt without the earlier turns.")
        return choice

    def create(self, turns: Sequence[Turn], title: str) -> Native:
        id, rows = str(uuid4()), list(_rows(turns))
        began, digest = rows[0]["timestamp"], sha256(os.fsencode(self.folder)).hexdigest()
        name = f"session-{began[:16].replace(':', '-')}-{id[:8]}.jsonl"
        path = os.path.join(self._project_folder(digest), "chats", name)
        header = {"sessionId": id, "projectHash": digest, "startTime": began, "lastUpdated": began, "kind": "main"}
        write_rows(path, [header | {"summary": title}, *rows])
        return Native(id, path)

    def extend(self, session: Native, turns: Sequence[Turn], title: str) -> Native:
        if not session.transcript.endswith(".jsonl"):
            raise CvError("That session is in the format of an older release.")
        append_rows(session.transcript, _rows(turns))
        return session

    def _project_folder(self, digest: str) -> str:
        """Gemini takes the folder that names the project as its owner. If there is none, we claim one as it would."""
        store = self.agent.stores()[0]
        known = files.read_json(os.path.join(os.path.dirname(store), "projects.json"), {}).get("projects", {})
        for name in filter(None, [known.get(self.folder), *sorted(files.names_in(store))]):
            folder = f"{store}/{name}"
            if os.path.isdir(folder) and files.read_text(f"{folder}/{_OWNER}").strip() == self.folder:
                return folder
        if os.path.exists(f"{store}/{digest}"):  # Gemini moves those chats only into a folder that it makes itself
            raise CvError("It keeps this folder's chats as an older release did.")
        stem = re.sub(r"[^a-z0-9]+", "-", os.path.basename(self.folder).lower()).strip("-") or "project"
        taken = {*known.values(), *files.names_in(store), *files.names_in(f"{os.path.dirname(store)}/history")}
        names = (f"{stem}-{number}" if number else stem for number in count())
        name = known.get(self.folder) if known.get(self.folder) not in files.names_in(store) else None
        folder = f"{store}/{name or next(name for name in names if name not in taken)}"
        files.write_atomically(f"{folder}/{_OWNER}", os.fsencode(self.folder), durable=False)
        return folder


def _rows(turns: Sequence[Turn]) -> Iterator[Record]:
    for turn, time in timed(turns):
        # On resume Gemini drops a prompt that starts like a command, as a path does. A word joiner hides that start.
        prompt = f"\u2060{turn.text}" if turn.text.lstrip().startswith(_DROPPED_STARTS) else turn.text
        kind, content = ("user", [{"text": prompt}]) if turn.role == "user" else ("gemini", turn.text)
        yield {"id": f"{CARRIED_ID_START}{uuid4()}", "timestamp": time, "type": kind, "content": content}
    yield {"$set": {"lastUpdated": times.now()}}
