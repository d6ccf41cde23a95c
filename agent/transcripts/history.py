"""Finding a project's sessions that ran without `cv`. Every brief asks, so with nothing new it opens no transcript."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from agent import agents
from agent.adapter.base import Agent
from agent.adapter.reader import Reader
from agent.transcripts import bookmarks, catalogue, ledger
from vault import runs, times
from vault.errors import CvError
from vault.events import Event, Session
from vault.projects import checkout, excluded, registry
from vault.projects.registry import Project
from vault.store import exclusions, session_file
from vault.store.sanitizer import clean_title

Changed = tuple[Agent, str, str]  # with the transcript and its stamp

MOST_OFFERED = 5
# In a copied home every transcript seems new. Only this many are checked for a session file that has since gone.
MOST_VERIFIED = 50


class Uncaptured(NamedTuple):
    agent: Agent
    transcript: str
    session: Session
    modified: str  # the time of its latest event
    related: list[str]  # its other transcripts, and those of its sub-agents


def uncaptured(project: Project | None, newer_than: str = "", folder: str = "") -> list[Uncaptured]:
    """The newest few sessions with something later than that time that the vault lacks, newest first.

    They are those of `project` and of the repository around `folder`, which may have no project yet. With neither,
    it is the current folder.
    """
    belongs = belonging(project, folder or ("" if project else os.getcwd()))
    wrapped = {transcript for run in runs.all_runs() for transcript in run.transcripts}
    changed = [found for found in _changed_since(newer_than, belongs) if found[1] not in wrapped]
    if not (candidates := _in_folders(changed, belongs)):
        return []
    known = catalogue.Stored([transcript for _, transcript, _ in candidates], project)
    found: dict[str, Uncaptured] = {}
    related: dict[str, list[str]] = {}
    tenancies, is_excluded = cache(registry.tenancies), excluded.checker()
    for number, (agent, transcript, stamp) in enumerate(candidates):
        try:
            is_trusted = number >= MOST_VERIFIED and known.was_stored(transcript, stamp)
            if is_trusted or known.stored_files(transcript, stamp) is not None:
                continue
            reader = agent.reader(transcript)
            if not (session := reader.peek()) or is_excluded(session.cwd):
                continue
            former = registry.tenant(tenancies(session.cwd), session.started_at)
            if former and not (project and former.id == project.id):  # it ran in a folder that stood here before
                continue
            if session.kind == "subagent" or session.id in found:
                related.setdefault(session.id if session.id in found else session.parent, []).append(transcript)
            elif len(found) == MOST_OFFERED:
                break
            elif new := _described(agent, reader, session.id, newer_than):
                found[session.id] = new
        except (OSError, CvError):  # `cv import --agents` tells why
            continue
    offered = [each._replace(related=related.get(session_id, [])) for session_id, each in found.items()]
    return sorted(offered, key=lambda each: each.modified, reverse=True)


def count_unimported() -> dict[str, int]:
    """How many sessions the vault lacks altogether, by the agent's title."""
    known, forgotten = catalogue.Stored(), exclusions.forgotten_ids()
    is_excluded = excluded.checker()
    waiting: Counter[str] = Counter()
    for agent in agents.all_agents():
        for path, _, stamp in agent.changed_since(0):
            with suppress(CvError, OSError):  # `cv import --agents` tells why
                if known.stored_files(path, stamp) is None and (session := agent.reader(path).peek()):
                    wanted = session.id not in forgotten and not is_excluded(session.cwd)
                    waiting[agent.title] += wanted and f"{session.id}.md" not in known.vault_files
    return +waiting


def missing_events(reader: Reader) -> Iterator[tuple[Session, list[Event]]]:
    """The reader's batches, with only what capturing them would add."""
    from agent.transcripts import corrections, pause_snapshot

    reader.end = pause_snapshot.length_at_start(reader.path)
    known: dict[str, set[str]] = {}
    for session, events in reader.read_to_end():
        if session.id not in known:
            session.path = session_file.locate(session) or ""
            known[session.id] = set(session_file.event_ids(session.path)) if session.path else set()
        new = {event.id: event for event in exclusions.allowed(session.id, events) if event.id not in known[session.id]}
        if not (session.path or known[session.id] or corrections.is_conversation(events)):
            continue
        known[session.id].update(new)
        yield session, list(new.values())


def belonging(project: Project | None, folder: str = "") -> Callable[[str], bool]:
    """A test of whether a session's folder is in the project or beside `folder`."""
    here = checkout.find(folder) if folder else None

    @cache
    def belongs(cwd: str) -> bool:
        if not cwd:
            return False
        place = checkout.find(cwd)
        near = here is not None and (place.common_dir or place.root) == (here.common_dir or here.root)
        return near or (project is not None and project.owns(place))

    return belongs


def _changed_since(moment: str, belongs: Callable[[str], bool]) -> list[Changed]:
    """Newest first. Of those known to have been stored as they are, only the newest few."""
    earliest, listed = times.seconds(moment) if moment else 0, catalogue.Catalogue(belongs)
    changed = [(found, agent) for agent in agents.all_agents() for found in listed.changed_since(agent, earliest)]
    changed.sort(key=lambda each: each[0][0], reverse=True)
    return [
        (agent, path, stamp)
        for number, ((_, path, stamp, was_stored), agent) in enumerate(changed)
        if number < MOST_VERIFIED or not was_stored
    ]


def _in_folders(candidates: list[Changed], belongs: Callable[[str], bool]) -> list[Changed]:
    """A transcript's folder never changes, so it is looked up once."""
    folders = ledger.some_of(ledger.FOLDER, [transcript for _, transcript, _ in candidates])
    new: ledger.Facts = {}
    for agent, transcript, _ in candidates:
        session = None if transcript in folders else agent.peek(transcript)
        if (folder := catalogue.working_folder(session)) is not None:
            folders[transcript] = new[ledger.FOLDER, transcript] = folder
        if agent.transcript_endings and (known := folders.get(transcript)) and not belongs(known):
            new |= catalogue.outdated(transcript)  # its listing does not yet know it for another project's
    ledger.put(new)
    return [found for found in candidates if belongs(folders.get(found[1], ""))]


def _described(agent: Agent, reader: Reader, session_id: str, newer_than: str) -> Uncaptured | None:
    stamp, found, prompt, stored = reader.stamp(), None, "", set()
    bookmarks.resume(reader, screened=bool(newer_than))
    complete = not reader.resumed
    for session, events in missing_events(reader):
        complete = complete and not events
        stored.add(session.path)
        if session.id == session_id:
            prompt = prompt or next((event.text for event in events if event.type == "user"), "")
            if (latest := max((event.time for event in events), default="")) > newer_than:
                found = Uncaptured(agent, reader.path, session, latest, [])
    if complete and reader.end is None:
        ledger.put(catalogue.as_stored(reader.path, stamp, sorted(stored - {""})) | catalogue.outdated(reader.path))
    if found:
        found.session.title = clean_title(found.session.title or prompt)
    return found
