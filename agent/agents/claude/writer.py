"""Writing turns into Claude Code's transcripts."""

import os
from collections.abc import Iterator, Sequence
from uuid import uuid4

from agent.adapter.reader import CARRIED_FIELD, dashed
from agent.adapter.records import Record
from agent.adapter.writer import Native, Writer, append_rows, newest_rows, timed, write_rows
from vault.brief.turns import Turn
from vault.errors import CvError

_LONGEST_FOLDER_NAME = 200  # Claude adds a hash to a longer one, but finds a session by its id in any folder
# A transcript does not name its window. Claude compacts at about these sizes in the usual one and the large one.
_COMPACTED_AT, _COMPACTED_AT_LARGE = 165_000, 950_000
_USUAL_WINDOW = 200_000
_UNRECORDED = "CLAUDE_CODE_SKIP_PROMPT_HISTORY"
_USAGE = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class ClaudeWriter(Writer):
    naming_options = ("--resume", "-r")
    latest_options = ("--continue", "-c")
    barring_options = (
        *("--session-id", "--fork-session", "--from-pr", "--teleport", "--cloud", "--environment"),
        *("--no-session-persistence", "--worktree", "-w"),
    )

    def take_choice(self) -> str:
        if os.environ.get(_UNRECORDED):
            raise CvError(f"{_UNRECORDED} rules out a session that cv writes.")
        return super().take_choice()

    def create(self, turns: Sequence[Turn], title: str) -> Native:
        id = str(uuid4())
        path = os.path.join(self.agent.stores()[0], dashed(self.folder)[:_LONGEST_FOLDER_NAME], f"{id}.jsonl")
        named = {"type": "custom-title", "customTitle": title, "sessionId": id}
        write_rows(path, [*self._rows(id, None, turns), named])
        return Native(id, path)

    def extend(self, session: Native, turns: Sequence[Turn], title: str) -> Native:
        """Claude ignores rows that hang on any but the newest row of the main chain, whatever its type."""
        parent = next((row["uuid"] for row in _main_chain(session) if "uuid" in row), None)
        append_rows(session.transcript, self._rows(session.id, parent, turns))
        return session

    def room(self, session: Native) -> int | None:
        for row in _main_chain(session):
            if row.get("subtype") == "compact_boundary":
                return None
            usage = row["message"].get("usage") if row.get("type") == "assistant" else None
            if used := usage and sum(usage.get(name) or 0 for name in _USAGE):
                return int((_COMPACTED_AT_LARGE if used > _USUAL_WINDOW else _COMPACTED_AT) - used)
        return None

    def _rows(self, id: str, parent: str | None, turns: Sequence[Turn]) -> Iterator[Record]:
        for turn, time in timed(turns):
            role, key = "user" if turn.role == "user" else "assistant", str(uuid4())
            yield {
                "parentUuid": parent,
                "isSidechain": False,
                "type": role,
                "uuid": key,
                "sessionId": id,
                "cwd": self.folder,
                "timestamp": time,
                "entrypoint": "cli",  # else the session leaves the picker after a run with -p
                CARRIED_FIELD: True,
                "message": {"role": role, "content": [{"type": "text", "text": turn.text}]},
            }
            parent = key
        yield {"type": "last-prompt", "leafUuid": parent, "sessionId": id}


def _main_chain(session: Native) -> Iterator[Record]:
    return (row for row in newest_rows(session.transcript) if "parentUuid" in row and not row.get("isSidechain"))
