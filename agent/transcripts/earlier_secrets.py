"""Learning again the secrets that were masked in a thread before this process began.

cv keeps nothing from which they could be guessed. The agents' own transcripts still hold them, and are read in memory.
"""

from contextlib import suppress
from weakref import WeakKeyDictionary

from agent import agents
from agent.adapter.base import Agent
from agent.adapter.reader import Reader
from agent.transcripts import written
from vault.errors import CvError
from vault.events import Session
from vault.projects import registry
from vault.projects.registry import Project
from vault.redaction import MARK_START
from vault.store import links, session_file
from vault.store.sanitizer import learn_secrets, thread_secrets

_PIECE_BYTES = 1 << 20
# The sessions whose secrets this process knows, and those that each reader has met.
_learnt: set[str] = set()
_met: WeakKeyDictionary[Reader, set[str]] = WeakKeyDictionary()


def recall(session: Session, reader: Reader, project: Project | None, briefed: str = "") -> None:
    """Before a session's events are stored. `briefed` is the session whose brief it got, if that is not yet a link."""
    if session.id in (met := _met.setdefault(reader, set())):
        return
    met.add(session.id)
    known, carried = thread_secrets(session.id, session.parent), written.find(session.id)
    waiting, seen = [session.parent, briefed, *(carried.sessions if carried else ())], {""}
    if project and not reader.resumed:  # which spares an import the search for each session's file
        waiting += _handed_to(session.id, project)
        _learnt.add(session.id)
    else:
        waiting.append(session.id)
    while waiting:
        if (session_id := waiting.pop()) in seen:
            continue
        seen.add(session_id)
        with suppress(OSError, CvError):  # with its transcript gone, only the rules are left
            if path := session_file.locate(Session(session_id, "")):
                stored, is_own = session_file.own_session(path), session_id == session.id
                waiting += [stored.parent, *_handed_to(session_id, registry.project_of(stored))]
                # A reader that starts from the top passes all the session's secrets anyway.
                if (reader.resumed if is_own else session_id not in _learnt) and _has_marks(path):
                    _learn(stored, reader.path if is_own else "")
                _learnt.add(session_id)
        known.update(thread_secrets(session_id))


def _handed_to(session_id: str, project: Project) -> list[str]:
    try:
        return [link["from"] for link in links.hand_offs(project) if link["to"] == session_id]
    except OSError:  # links that cannot be read must not stop capture
        return []


def _has_marks(path: str) -> bool:
    """Most sessions have none, and their transcripts need no second reading."""
    with open(path, "rb") as file:
        while piece := file.read(_PIECE_BYTES) + file.readline():
            if MARK_START.encode() in piece:
                return True
    return False


def _transcripts_of(session: Session, agent: Agent) -> list[str]:
    """Agents name a transcript by its session's id, or by the start of that."""
    near = [path for path in agent.transcripts() if session.native_id[:8] in path]
    return [path for path in near if session.native_id in path] or near


def _learn(session: Session, transcript: str) -> None:
    if session.source not in agents.names() or not session.native_id:
        return
    agent = agents.load(session.source)
    for path in [transcript] if transcript else _transcripts_of(session, agent):
        for found, events in agent.reader(path).read_to_end():
            if found.id == session.id:
                learn_secrets(session.id, events)
