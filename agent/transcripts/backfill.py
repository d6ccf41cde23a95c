"""Importing the agents' history on this machine, with every core. The newest comes first, to be of use at once."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from contextlib import ExitStack
from functools import partial

from agent import agents
from agent.adapter.base import Agent
from agent.adapter.reader import Reader, UnreadableError, file_of
from agent.transcripts import bookmarks, catalogue, history, ledger, pause_snapshot
from agent.transcripts.follower import Follower
from vault import paths, platform, times
from vault.errors import CvError, UsageError, explain
from vault.events import Session
from vault.importing.report import ImportReport
from vault.index import maintenance
from vault.projects import excluded
from vault.projects.registry import Project
from vault.settings import settings

Transcript = tuple[str, str]  # the agent's name, and the path
Outcome = tuple[ImportReport, list[Transcript]]  # with those that were put off
Progress = Callable[[Iterable[None], int], Iterable[None]]

CHUNK_FILES = 50
CHUNK_BYTES = 8_000_000
MOST_WORKERS = 4  # beyond this they only wait for the index
_workers_follower: list[tuple[Follower, ledger.Facts]] = []  # one for each worker, to ask git about a folder once


def import_history(
    sources: Sequence[str] = (),
    *,
    since: str = "",
    project: Project | None = None,
    dry_run: bool = False,
    progress: Progress = lambda steps, total: steps,
) -> ImportReport:
    """Each session goes to the project of its own folder. `sources`, `since` and `project` narrow the choice."""
    settings()  # validated once here, and not by each worker
    report = ImportReport()
    waiting = _waiting(_chosen_agents(sources), since, project, report)
    chunks = _chunks(sorted(waiting, key=waiting.__getitem__, reverse=True))
    with ExitStack() as stack:
        pool = None
        if len(chunks) > 1:
            pool = ProcessPoolExecutor(min(MOST_WORKERS, os.cpu_count() or 1, len(chunks)), initializer=_start_worker)
            # The workers do not wait for the disk after each file. One that a power cut empties is imported again.
            stack.callback(platform.sync_disk, paths.vaults())
            stack.callback(pool.shutdown, cancel_futures=True)

        def start(chunks: list[list[Transcript]], parents_first: bool) -> Iterable[Outcome]:
            work = partial(_import_chunk, dry_run=dry_run, parents_first=parents_first)
            if not pool:
                return map(work, chunks)
            return (future.result() for future in as_completed([pool.submit(work, chunk) for chunk in chunks]))

        def merged(outcomes: Iterable[Outcome]) -> Iterator[str]:
            """Adds each to the report as it comes, and yields the files that it wrote. What was put off comes last."""
            put_off = []
            for result, rest in outcomes:
                report.merge(result)
                put_off += rest
                yield from result.written
                for _ in range(result.files_read):
                    next(steps)
            if put_off:
                yield from merged(start(_chunks(sorted(put_off)), parents_first=False))
            next(steps, None)

        written = merged(start(chunks, parents_first=not dry_run))
        steps = iter(progress([None] * len(waiting), len(waiting)))
        try:
            if chunks and not dry_run:
                maintenance.index_files(written)
            for _ in written:
                pass
        except BrokenExecutor:
            raise CvError("A worker of the import was killed. Run the import again: it keeps what it has.") from None
    return report


def take(found: Iterable[history.Uncaptured]) -> ImportReport:
    return _import_chunk([(each.agent.name, path) for each in found for path in (each.transcript, *each.related)])[0]


def _import_chunk(transcripts: list[Transcript], *, dry_run: bool = False, parents_first: bool = False) -> Outcome:
    """A transcript that cannot be read is skipped. A vault that cannot be written is an error.

    With `parents_first`, a sub-agent or fork is put off unless its parent came just before: it may repeat its secrets.
    """
    report, put_off = ImportReport(), []
    follower, facts = _workers_follower[0] if _workers_follower else _new_follower()
    for name, path in transcripts:
        agent = agents.load(name)
        session = agent.peek(path) if parents_first else None
        if session and session.parent and session.parent not in report.added:
            put_off.append((name, path))
            continue
        report.files_read += 1
        try:
            if dry_run:
                _count(agent.reader(path), report)
            else:
                _store(follower, agent, path, session, report)
                facts |= catalogue.outdated(path)
        except (UnreadableError, OSError) as error:
            if isinstance(error, OSError) and not str(error.filename).startswith((file_of(path), *agent.stores())):
                raise
            report.skip(path, explain(error).removeprefix(f"{path}: "))
    ledger.put(facts)
    facts.clear()
    return report, put_off


def _new_follower(*, durable: bool = True) -> tuple[Follower, ledger.Facts]:
    """It gathers its facts, since writing them one by one would slow the import."""
    facts: ledger.Facts = {}
    leaves_out = excluded.checker()  # a fork may bring its parent from there
    return Follower(cache_projects=True, leaves_out=leaves_out, keep=facts.update, durable=durable), facts


def _store(follower: Follower, agent: Agent, path: str, peeked: Session | None, report: ImportReport) -> None:
    follower.sync(agent, path, to_end=True, peeked=peeked)
    progress = follower.progress(path)
    follower.drop(path)
    stored = {session.id: session.path for session in progress.sessions.values() if session.path}
    for session_id, file in stored.items():
        report.record(session_id, progress.added[session_id])
        report.written += [file] if progress.added[session_id] else []
    report.unknown.update(progress.unknown)
    _account(path, bool(progress.sessions), bool(stored), progress.damaged, report)


def _count(reader: Reader, report: ImportReport) -> None:
    met = kept = False
    for session, events in history.missing_events(reader):
        met = True
        if events or session.path:
            kept = True
            report.foresee(session.id, [event.id for event in events])
    report.unknown.update(reader.unknown)
    _account(reader.path, met, kept, reader.damaged, report)


def _account(path: str, met: bool, kept: bool, damaged: int, report: ImportReport) -> None:
    if kept and damaged:
        report.damaged[path] = damaged
    elif met and not kept:
        report.skip(path, "It was forgotten, or capture was paused at the time.")
    elif not kept and pause_snapshot.length_at_start(path) == 0:
        report.skip(path, "It is new since `cv pause`.")
    elif not kept:
        report.skip(path, "None of its conversation can be read." if damaged else "It holds no conversation.")


def _chosen_agents(sources: Sequence[str]) -> list[Agent]:
    if wrong := [name for name in sources if name not in agents.names()]:
        raise UsageError(f"There is no agent '{wrong[0]}'. Choose from {', '.join(agents.names())}.")
    return [agents.load(name) for name in dict.fromkeys(sources or agents.names())]


def _waiting(chosen: list[Agent], since: str, project: Project | None, report: ImportReport) -> dict[Transcript, float]:
    """The transcripts that must be read, each with when it changed. Those known to be stored are only counted."""
    known, belongs = catalogue.Stored(), history.belonging(project)
    is_excluded, waiting = excluded.checker(), {}
    for agent in chosen:
        for path in sorted(agent.all_transcripts()):
            try:
                if since and not _active_since(agent, agent.reader(path), since):
                    continue
                if project and not ((session := agent.reader(path).peek()) and belongs(session.cwd)):
                    continue
                modified, stamp = agent.state(path)
                stored = known.stored_files(path, stamp)
                if not stored and _ran_in_excluded(agent.reader(path), is_excluded):
                    report.left_out.append((path, "as `cv follow` excludes its folder"))
                    continue
            except (UnreadableError, OSError) as error:
                report.skip(path, explain(error).removeprefix(f"{path}: "))
                continue
            for file in stored or ():
                report.record(os.path.basename(file).removesuffix(".md"), 0)
            if not stored:
                waiting[agent.name, path] = modified
    return waiting


def _ran_in_excluded(reader: Reader, is_excluded: Callable[[str], bool]) -> bool:
    any_is = is_excluded("")  # else no transcript need be opened
    return any_is and (session := reader.peek()) is not None and is_excluded(session.cwd)


def _active_since(agent: Agent, reader: Reader, since: str) -> bool:
    """A copied file is newer than what it holds, so its time can only rule it out."""
    if agent.state(reader.path)[0] < times.seconds(since):
        return False
    bookmarks.resume(reader)
    return any(event.time >= since for _, events in reader.read_to_end() for event in events)


def _chunks(transcripts: Iterable[Transcript]) -> list[list[Transcript]]:
    """Within one they go by their paths, which as a rule puts a session before its forks and sub-agents."""
    chunks: list[list[Transcript]] = []
    size = 0
    for transcript in transcripts:
        if not chunks or len(chunks[-1]) == CHUNK_FILES or size > CHUNK_BYTES:
            chunks.append([])
            size = 0
        chunks[-1].append(transcript)
        size += os.path.getsize(transcript[1]) if os.path.exists(transcript[1]) else 0
    return [sorted(chunk) for chunk in chunks]


def _start_worker() -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    _workers_follower.append(_new_follower(durable=False))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops them
    threading.Thread(target=end_with_parent, daemon=True).start()
    os.nice(5)  # indexing, in the parent, is the part that cannot be shared out
