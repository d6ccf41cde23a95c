"""An agent's sessions in its own store: finding one, and telling whether it is open or was ever used."""

import os
from contextlib import suppress

from agent import command_line
from agent.adapter.base import Agent
from agent.adapter.options import Launch
from agent.adapter.writer import LATEST, Native
from vault import ids, runs
from vault.errors import CvError
from vault.projects import checkout


def find(agent: Agent, choice: str, folder: str) -> Native:
    """By the agent's own id, or the folder's `LATEST`. Raises CvError if there is none."""
    run = _probe(agent, choice)
    found = agent.changed_since(0) if choice == LATEST else agent.states(agent.transcripts_of(run, lambda _: True))
    for transcript, _, _ in sorted(found, key=lambda state: state[1], reverse=True):
        if not (session := agent.peek(transcript)) or session.kind == "subagent":
            continue
        if is_same_folder(session.cwd, folder) if choice == LATEST else session.native_id == choice:
            return Native(session.native_id, transcript)
    raise CvError("cv cannot find that session among its transcripts.")


def is_same_folder(first: str, second: str) -> bool:
    return bool(first) and os.path.realpath(first) == os.path.realpath(second)


def is_open(agent: Agent, session: Native, folder: str) -> bool:
    """In doubt it is: a process of the agent that does not show its session counts if it works in this worktree."""
    import psutil  # slow to import, and most switches do not ask

    ours = [run for run in runs.running() if run.agent == agent.name and run.native_ids]
    if any(session.id in run.native_ids for run in ours):
        return True
    probe, root = _probe(agent, session.id), checkout.find(folder).root
    agent.launch(Launch([agent.programs[0]], []), probe)  # it notes the traces of processes that have died
    shown = {pid for run in ours for pid in run.living_pids()}
    silent = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.uids().real != os.getuid():
                continue
            if session.id in (held := agent.sessions_held(process, probe)):
                return True
            if held:
                shown |= {process.pid, process.ppid()}  # the parent may be its launcher
            elif command_line.agent_of(process.cmdline()) is agent and checkout.find(process.cwd()).root == root:
                silent.append({process.pid, process.ppid()})
    return any(shown.isdisjoint(family) for family in silent)


def was_used(agent: Agent, session: Native) -> bool:
    """Whether its transcript holds anything but carried turns, captured or not."""
    reader, id = agent.reader(session.transcript), ids.stable_id(agent.name, session.id)
    return any(events and each.id == id for each, events in reader.read_to_end()) or bool(reader.damaged)


def _probe(agent: Agent, native_id: str) -> runs.Run:
    run = runs.Run(agent.name)
    run.stores, run.native_ids = agent.stores(), [native_id]
    return run
