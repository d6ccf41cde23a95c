"""Sessions that Codex's own importer copied from another agent."""

import os
from contextlib import suppress
from functools import lru_cache

from agent import agents
from agent.adapter.json_lines import open_transcript
from agent.adapter.reader import Reader
from agent.adapter.records import MALFORMED
from agent.agents.codex.messages import IMPORT_MARKER
from vault import files
from vault.errors import DamagedFileError
from vault.events import Session
from vault.store import exclusions, session_file

TURN_ID_START = "external-import-turn-"


def original(thread: str, home: str, rollout: str) -> tuple[Session, Reader | None] | None:
    """The session that this thread is a copy of, and a reader if its transcript is there. None if only the copy is."""
    ledger = os.path.join(home, "external_agent_session_imports.json")
    if not os.path.isfile(ledger) or not (source := _sources(ledger, os.path.getmtime(ledger)).get(thread)):
        return None
    if not _tells_where_the_copy_ends(rollout):
        return None
    agent, name = agents.load("cursor" if "agent-transcripts" in source else "claude"), os.path.basename(source)
    # The ledger's path is only followed within that agent's store, which may have moved since.
    below = source.rpartition("/projects/")[2]
    path = os.path.normpath(os.path.join(agent.stores()[0], below))
    reader = agent.reader(path)
    session = reader.new_session(name.removesuffix(".jsonl"))
    if path.startswith(os.path.normpath(agent.stores()[0]) + os.sep) and os.path.isfile(path):
        return session, reader
    return (session, None) if session_file.locate(session) or session.id in exclusions.forgotten_ids() else None


@lru_cache(maxsize=1)
def _sources(ledger: str, version: float) -> dict[str, str]:
    with suppress(DamagedFileError, *MALFORMED):
        records = files.read_json(ledger, {})["records"]
        return {str(each.get("imported_thread_id")): str(each.get("source_path")) for each in records}
    return {}


def _tells_where_the_copy_ends(rollout: str) -> bool:
    with open_transcript(rollout) as file:
        return any(IMPORT_MARKER.encode() in line or TURN_ID_START.encode() in line for line in file)
