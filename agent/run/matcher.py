"""Finding the transcripts that belong to a run, and no others.

A session is the run's if its agent holds or announces it, or if nothing else can have written it. Any other is left.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import psutil

from agent import command_line
from agent.adapter import announcements
from agent.adapter.base import Agent
from agent.run.inventory import Inventory
from vault import platform, runs
from vault.events import Session
from vault.projects import checkout
from vault.runs import Run
from vault.store import session_file

_SLACK_SECONDS = 1  # some times are in whole seconds
_SHELLS = ("sh", "bash", "dash", "zsh")  # an agent may be a script


class Matcher:
    def __init__(self, agent: Agent, run: Run, *, wrapper: int = 0) -> None:
        """`wrapper` is the pid of the run's wrapper, if this process has watched the run from its start."""
        self._agent = agent
        self._run = run
        self._holders: list[psutil.Process] = []
        self._searched: list[str] = []  # the ids that `_folders` were searched for
        self._folders: dict[str, int] = {}
        self._wrapper = wrapper
        self._has_rival = False
        self.unclaimed = 0  # sessions that may be the run's, and were left

    def observe(self) -> None:
        """Note the sessions that the agent holds now."""
        held = [native_id for holder in self._holders for native_id in self._held_by(holder)]
        if not held:
            # The agent may be a launcher's child. What lies deeper than it are its own commands.
            generation = list(_processes(self._run.living_pids()))
            while generation and not (holders := list(filter(self._held_by, generation))):
                generation = [child for process in generation for child in _children(process)]
            self._holders = holders if generation else []
            for holder in self._holders:
                self._run.note_process(holder.pid)
                held += self._held_by(holder)
        self._note(held)

    def search(self, *, just_ended: bool) -> None:
        """Find all that can be found, whatever it costs."""
        self._searched = []
        self._note_sessions_left()
        self.locate()
        if (just_ended or not self._run.is_running()) and (unshown := self.look_around(over=True)):
            new = self._inventory.new(thorough=True)
            if len(unshown) > 1:  # a wrapped neighbour may have come and gone, and has stored its own
                stored = {path for path in new.intersection(unshown) if session_file.locate(unshown[path])}
                unshown = {path: session for path, session in unshown.items() if path not in stored}
            conversations = {session.native_id for session in unshown.values() if session.kind != "subagent"}
            if len(conversations) == 1 and self._is_only_writer(new.intersection(unshown)):
                self._add(list(unshown))
                self._run.native_ids += filter(None, conversations)  # so that its sub-agents are found
                self.locate()
            else:
                self.unclaimed = len(conversations)

    def locate(self) -> None:
        """Add the transcripts of the sessions noted so far."""
        run = self._run
        self._note(announcements.sessions(run))
        if run.native_ids:
            if run.native_ids != self._searched:
                self._searched, self._folders = list(run.native_ids), {}
            self._add(sorted(self._agent.transcripts_of(run, self._changed)))

    def look_around(self, *, over: bool = False) -> dict[str, Session]:
        """For an agent that is too quick or too old to show its sessions: those here that nobody shows, by transcript.

        One that resumes may show only the id that it had before it loaded the session, which gets no transcript.
        """
        run = self._run
        shown = run.native_ids and (run.transcripts or not run.resumes)
        if run.ended or shown or announcements.trusted(run, over=over):
            return {}
        others = [other for other in runs.all_runs() if other.id != run.id]
        if not (found := dict(self._candidates({path for other in others for path in other.transcripts}, over))):
            return {}
        self._note_strangers()
        busy = {native_id for other in others for native_id in other.native_ids} | {*run.foreign}
        return {path: session for path, session in found.items() if not _names_any(path + session.native_id, busy)}

    @cached_property
    def _inventory(self) -> Inventory:
        return Inventory(self._agent, self._run)

    def _candidates(self, taken: set[str], over: bool) -> Iterator[tuple[str, Session]]:
        run = self._run
        written = set() if run.native_ids else self._inventory.new(thorough=over)
        if run.resumes:
            written.update(self._inventory.changed(run.earliest_start() - _SLACK_SECONDS))
        for path in sorted(written - taken):
            session = self._agent.peek(path)
            if session and session.cwd and checkout.find(session.cwd).root == run.root:
                yield path, session

    def _note_sessions_left(self) -> None:
        """An agent may have died before anyone looked. A pid that another process has now tells nothing."""
        for pid in (int(pid) for pid, _ in self._run.processes):
            with suppress(psutil.Error, OSError):
                if not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                    self._note(self._agent.sessions_left(pid, self._run))

    def _note_strangers(self) -> None:
        """Both what they hold and that they were there are remembered, as they may end before the run does."""
        run, own = self._run, list(_processes(self._run.living_pids()))
        ours = {pid for pid, _ in run.processes}  # also if it has ended, and waits to be reaped
        started_by_ours = {child.pid for process in own for child in _children(process, recursive=True)}
        for process in _processes([pid for pid in psutil.pids() if pid not in ours]):
            if held := self._held_by(process):
                run.foreign = sorted({*run.foreign, *held})
            elif process.pid not in started_by_ours and self._is_agent_here(process):
                # It may be only the launcher of one that shows its session.
                self._has_rival |= not any(map(self._held_by, _children(process, recursive=True)))

    def _is_agent_here(self, process: psutil.Process) -> bool:
        try:
            words = process.cmdline()
            words = words[1:] if words and os.path.basename(words[0]) in _SHELLS else words
            return command_line.agent_of(words) is self._agent and checkout.find(process.cwd()).root == self._run.root
        except (psutil.Error, OSError):
            return False

    def _is_only_writer(self, new_transcripts: set[str]) -> bool:
        """Whether no other such agent was seen here, and the run's processes wrote enough to account for them."""
        if not self._wrapper or self._has_rival:
            return False
        written = platform.bytes_written_by_children(self._wrapper)
        return written is None or written >= max(1, sum(map(os.path.getsize, filter(os.path.isfile, new_transcripts))))

    def _changed(self, folder: str) -> bool:
        try:
            version = os.stat(folder).st_mtime_ns
        except OSError:
            return False
        before, self._folders[folder] = self._folders.get(folder), version
        return before != version

    def _note(self, native_ids: list[str]) -> None:
        self._run.native_ids += [each for each in dict.fromkeys(native_ids) if each not in self._run.native_ids]

    def _add(self, transcripts: list[str]) -> None:
        self._run.transcripts = list(dict.fromkeys(self._run.transcripts + transcripts))

    def _held_by(self, process: psutil.Process) -> list[str]:
        try:
            return self._agent.sessions_held(process, self._run)
        except (psutil.Error, OSError):
            return []


def _processes(pids: list[int]) -> Iterator[psutil.Process]:
    for pid in pids:
        with suppress(psutil.Error):
            yield psutil.Process(pid)


def _names_any(text: str, native_ids: set[str]) -> bool:
    return any(native_id in text for native_id in native_ids)


def _children(process: psutil.Process, *, recursive: bool = False) -> list[psutil.Process]:
    try:
        return process.children(recursive)
    except psutil.Error:
        return []
