"""A Codex thread's other files. Rollouts are named `rollout-<time>-<thread>[_<segment>].jsonl[.zst]`."""

import os
import re
from contextlib import suppress
from functools import lru_cache

from agent import agents
from agent.adapter.json_lines import open_transcript
from agent.adapter.reader import Reader
from agent.adapter.records import MALFORMED, json_object
from vault import files
from vault.errors import DamagedFileError
from vault.events import Session
from vault.store import exclusions, session_file

# Codex's own importer copies sessions from other agents. These show where such a copy ends.
IMPORT_MARKER, IMPORTED_TURN_START = "<EXTERNAL SESSION IMPORTED>", "external-import-turn-"
_STORES = ("sessions", "archived_sessions")
_NAME = re.compile(r"(?:rollout-)?(?:\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-)?(.*?)(?:_([0-9a-f-]{36}))?\.jsonl(?:\.zst)?")


def thread_and_segment(path: str) -> tuple[str, str]:
    """A rewind starts a new segment. The first has no id of its own."""
    match = _NAME.fullmatch(name := os.path.basename(path))
    return (match[1], match[2] or "") if match else (name, "")


def of_thread(thread: str, beside: str) -> list[str]:
    """Oldest first: segment ids grow with time."""
    home = home_of(beside)
    found = {}
    for store in [os.path.join(home, name) for name in _STORES] if home else [os.path.dirname(beside)]:
        for folder, _, names in os.walk(store):
            for name in names:
                if thread in name and (parts := thread_and_segment(name))[0] == thread:
                    found[parts[1]] = os.path.join(folder, name)
    return [found[segment] for segment in sorted(found)]


def title(thread: str, beside: str) -> str:
    try:
        index = os.path.join(home_of(beside) or os.path.dirname(beside), "session_index.jsonl")
        return _titles(index, os.path.getsize(index)).get(thread, "")
    except OSError:
        return ""


@lru_cache(maxsize=1)
def _titles(index: str, size: int) -> dict[str, str]:
    titles = {}
    for line in files.read_text(index).split("\n"):
        match json_object(line):
            case {"id": str(thread), "thread_name": str(name)}:
                titles[thread] = name
    return titles


def home_of(path: str) -> str:
    """Codex's folder, or nothing for a rollout that lies elsewhere."""
    return max((path.rpartition(f"/{store}/")[0] for store in _STORES), key=len)


def original(thread: str, rollout: str) -> tuple[Session, Reader | None] | None:
    """The session that this thread is a copy of, and a reader if its transcript is there. None if only the copy is."""
    ledger = os.path.join(home_of(rollout), "external_agent_session_imports.json")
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
        return any(IMPORT_MARKER.encode() in line or IMPORTED_TURN_START.encode() in line for line in file)
