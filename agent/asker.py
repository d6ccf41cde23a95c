"""Who is asking for a thread: a person at a terminal, or an agent from inside a session of its own."""

from contextlib import suppress

from agent import authorship, command_line
from agent.adapter.base import Agent
from vault import ids, runs, times
from vault.threads import marks
from vault.threads.choice import Asker, IsOwn


def of_command(worktree: str, arguments: list[str]) -> Asker:
    """`arguments` are those after `cv`. A user who types `!cv` inside an agent means the session that they are in."""
    if authorship.author(arguments) == "agent":
        return of_agent(worktree)
    if inside := authorship.enclosing_session():
        return Asker(worktree, marks.Mark(inside, times.now()))
    return Asker(worktree, marks.last_ended(marks.this_terminal()), continued=marks.last_continued(worktree))


def of_agent(worktree: str) -> Asker:
    """For a process that an agent has started: a command in its shell, or the MCP server."""
    return Asker(worktree, is_own=_own_sessions())


def _own_sessions() -> IsOwn:
    """Known by the agent's variables, by what its process holds, or else as those that it began since it started."""
    import psutil

    known = {ids.stable_id(agent.name, id) for agent, id in authorship.native_sessions().items()}
    name = started = ""
    with suppress(psutil.Error):  # a sandbox may hide other processes
        parents = psutil.Process().parents()
        pids = {parent.pid for parent in parents}
        known.update(session for run in runs.running() if run.pid in pids for session in run.sessions[-1:])
        for parent in parents:
            if recognised := _agent_of(parent.cmdline()):
                run = runs.Run(name := recognised.name)
                run.stores, started = recognised.stores(), times.iso(parent.create_time() - 1)
                known.update(ids.stable_id(name, held) for held in recognised.sessions_held(parent, run))
                break
    if known:
        return lambda session: session.id in known
    return lambda session: session.source == name and session.started_at >= started


def _agent_of(command: list[str]) -> Agent | None:
    """An agent that is a script shows as its interpreter, then any flags, then its own name."""
    starts = (command[place:] for place in range(min(len(command), 4)))
    return next(filter(None, map(command_line.agent_of, starts)), None)
