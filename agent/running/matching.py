"""Finding the transcripts that belong to a run, and no others."""

import time
from collections.abc import Iterator

import psutil

from agent import announcing
from agent.base import Agent
from vault import runs, times
from vault.errors import CvError
from vault.projects import checkout
from vault.runs import Run

_SLACK_SECONDS = 0.05  # file times come from a coarser clock
_LAST_MOMENT_SECONDS = 5  # a session held for longer than this would have been seen
UNSEEN_START_SECONDS = 120  # how late a session may begin in a run whose end nobody saw


class Matcher:
    def __init__(self, agent: Agent, run: Run) -> None:
        self._agent = agent
        self._run = run
        self._holders: list[psutil.Process] = []
        self._searched: list[str] = []

    def watch(self, pid: int) -> None:
        try:
            process = [pid, psutil.Process(pid).create_time()]
        except psutil.Error:
            return
        self._run.processes = list(({known[0]: known for known in self._run.processes} | {pid: process}).values())

    def observe(self) -> None:
        """Note the sessions that the agent holds now."""
        held = [native_id for holder in self._holders for native_id in self._held_by(holder)]
        if not held:
            # The agent may be a launcher's child. What lies deeper than it are its own commands.
            generation = list(self._processes(self._run.living_pids()))
            while generation and not (holders := list(filter(self._held_by, generation))):
                generation = [child for process in generation for child in _children(process)]
            self._holders = holders if generation else []
            for holder in self._holders:
                self.watch(holder.pid)
                held += self._held_by(holder)
        self._run.native_ids = list(dict.fromkeys(self._run.native_ids + held))

    def search(self) -> None:
        """Find all that can be found, whatever it costs."""
        self._searched = []
        self.locate()
        self.guess()
        self.locate()

    def locate(self) -> None:
        """Add the transcripts of the sessions noted so far."""
        run = self._run
        run.native_ids += [native_id for native_id in announcing.sessions(run) if native_id not in run.native_ids]
        if run.native_ids:
            since = 0 if run.native_ids != self._searched else run.started - 1
            self._searched = list(run.native_ids)
            self._add(sorted(self._agent.transcripts_of(run, since)))

    def guess(self) -> None:
        """For an agent that was too quick or too old to show its sessions: those of its folder and time.

        One that resumes may show only the id that it had before it loaded the session, which gets no transcript.
        """
        run = self._run
        if announcing.trusted(run) or (run.native_ids and (run.transcripts or not run.resumes or run.is_running())):
            return
        others = [other for other in runs.all_runs() if other.id != run.id]
        taken = {path for other in [run, *others] for path in other.transcripts}
        if candidates := list(self._candidates(taken)):
            busy = {native_id for other in others for native_id in other.native_ids} | self._held_elsewhere()
            found = {path: native_id for path, native_id in candidates if not any(map((path + native_id).count, busy))}
            self._add(list(found))
            if run.native_ids:  # so that its sub-agents are found
                run.native_ids += found.values()

    def _candidates(self, taken: set[str]) -> Iterator[tuple[str, str]]:
        run = self._run
        begin = run.started - _SLACK_SECONDS
        end = run.ended or (time.time() if run.is_running() else run.started + UNSEEN_START_SECONDS)
        # If the clock was set meanwhile, the run has one span by the old time and another by the new.
        lasted = run.ticks[-1] - run.ticks[0] + _SLACK_SECONDS
        spans = [(begin, run.started + lasted), (end - lasted, end)] if run.ticks[1:] else [(begin, end)]
        earliest_write = run.ended - _LAST_MOMENT_SECONDS if run.native_ids else begin
        for path, modified, _ in self._agent.changed_since(min(spans)[0]):
            try:
                session = self._agent.reader(path).peek() if path not in taken else None
            except (OSError, CvError):
                continue
            if session and session.cwd and checkout.find(session.cwd).root == run.root:
                began = times.seconds(session.started_at) if session.started_at else modified
                resumed = run.resumes and began < begin and earliest_write <= modified <= end
                if resumed or (any(first <= began <= last for first, last in spans) and not run.native_ids):
                    yield path, session.native_id

    def _held_elsewhere(self) -> set[str]:
        ours = self._run.living_pids()
        strangers = (process for process in self._processes(psutil.pids()) if process.pid not in ours)
        return {native_id for process in strangers for native_id in self._held_by(process)}

    def _add(self, transcripts: list[str]) -> None:
        self._run.transcripts = list(dict.fromkeys(self._run.transcripts + transcripts))

    def _held_by(self, process: psutil.Process) -> list[str]:
        try:
            return self._agent.sessions_held(process, self._run)
        except (psutil.Error, OSError):
            return []

    @staticmethod
    def _processes(pids: list[int]) -> Iterator[psutil.Process]:
        for pid in pids:
            try:
                yield psutil.Process(pid)
            except psutil.Error:
                continue


def _children(process: psutil.Process) -> list[psutil.Process]:
    try:
        return process.children()
    except psutil.Error:
        return []
