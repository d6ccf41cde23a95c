"""Going back into a thread: where it is, whether it is free, and which agent can take it up."""

import os
import re
from contextlib import suppress

from agent import agents
from agent.adapter.base import Agent
from agent.adapter.options import Launch
from agent.adapter.writer import Native
from agent.handoff import limits, native_sessions
from vault import machines, runs, times
from vault.errors import CvError
from vault.events import SHARED
from vault.index.database import Index
from vault.projects import checkout, registry
from vault.threads.thread import Thread
from vault.wording import count

_LISTED_FILES = 5


def check_is_closed(thread: Thread) -> None:
    """Two processes on one session would lose each other's turns."""
    ids = {session.id for session in thread.sessions}
    for run in runs.running():
        if ids.intersection(run.sessions[-1:]):
            raise CvError(
                f"That thread is open in {limits.title_of(run.agent)} (process {run.pid}). "
                f"Go to its terminal, or quit it first. To read it: cv show {thread.id}"
            )


def folder_of(thread: Thread) -> str:
    """Its own folder or, if that is gone, another of its project's. Raises CvError if there is none."""
    project, here = registry.project_of(thread.latest), os.getcwd()
    own = [folder for folder in (thread.latest.cwd, thread.worktree) if folder]
    if project.id == registry.PERSONAL_ID and (not own or thread.other_machine):  # it has no folder here
        return here
    if thread.other_machine:
        return _clone_for(thread, project, here)
    # A session that `cv move` took to another project still works where it did, if nothing has taken the folder since.
    for folder in filter(os.path.isdir, own):
        if not registry.tenant(registry.tenancies(folder), thread.latest.started_at) or _is_in(project, folder):
            return folder
    for folder in filter(os.path.isdir, [here, *project.working_copies()]):
        if _is_in(project, folder):
            return folder
    gone = f"Its folder, {own[0]}, is gone" if own else "It has no folder"
    raise CvError(
        f"{gone}, and {project.name} has no other on this machine. "
        f"Go to where the work is now, and type: cv switch --session {thread.id} {_likeliest(thread)}"
    )


def _clone_for(thread: Thread, project: registry.Project, here: str) -> str:
    """Another machine's paths mean nothing here, unless they lie in the same project."""
    for folder in filter(os.path.isdir, [here, thread.worktree, *project.working_copies()]):
        if (found := registry.find(folder)) and found.id == project.id:
            root, cwd = checkout.find(folder).root, thread.latest.cwd
            same = os.path.join(root, os.path.relpath(cwd, thread.worktree)) if cwd and thread.worktree else root
            return os.path.normpath(same) if os.path.isdir(same) and checkout.lies_in(same, root) else root
    raise CvError(
        f"That thread is from {thread.other_machine}, and no clone of {project.name} is known here. "
        f"Go to one, and type: cv continue {thread.id}"
    )


def missing_code(thread: Thread, folder: str) -> list[str]:
    """Notices of the work that stayed on the thread's machine, since only git carries code."""
    if not (machine := thread.other_machine) or not (clone := checkout.find(folder)).git_dir:
        return []
    there, notices = machines.worktrees(thread.latest.machine).get(thread.worktree), []
    commits = (thread.latest.git_commit, there.commit if there else "")
    for commit in (commit for commit in commits if re.fullmatch("[0-9a-f]{7,64}", commit)):
        if not clone.git("rev-parse", "--quiet", "--verify", f"{commit}^{{commit}}"):
            notices = [f"Its commit {commit[:7]} is not in this clone. Push it on {machine}, and pull it here."]
        elif not notices and clone.git("rev-list", "--max-count=1", f"HEAD..{commit}"):
            notices = [f"Its commit {commit[:7]} is in this clone, but not in what is checked out."]
    if there and there.uncommitted:
        listed = ", ".join(there.uncommitted[:_LISTED_FILES]) + (", …" if there.uncommitted[_LISTED_FILES:] else "")
        left = count(len(there.uncommitted), "file")
        notices.append(f"{machine} had {left} left uncommitted at the sync of {times.clock(there.time)}: {listed}")
    elif not there:
        notices.append(f"cv cannot tell whether {machine} has files left uncommitted. Only `cv sync HOST` brings that.")
    return notices


def enter(folder: str) -> None:
    os.chdir(folder)
    os.environ["PWD"] = folder


def own_agent(thread: Thread) -> tuple[Agent | None, str]:
    """The agent of its latest session, or else why that cannot be opened in a terminal."""
    session = thread.latest
    if session.kind == "chat":
        return None, f"It was last a chat on {session.source}{session.url and f': {session.url}'}"
    if session.kind == SHARED:
        return None, f"{session.shared_by or 'A teammate'} shared it, so no agent here has a session of it yet."
    if session.kind == "recording" or session.source not in agents.names():
        return None, "It was last a recording, which no agent has a session of."
    agent = agents.load(session.source)
    if agent.is_editor:
        return None, f"It was last in {agent.title}. cv cannot open a chat there, but the editor's history has it."
    if not agent.is_installed():
        return None, f"It was last in {agent.title}, which is not installed or on PATH."
    return agent, ""


def stand_in(index: Index, thread: Thread, out: dict[str, limits.Limit]) -> Agent | None:
    """Another agent that has credit: one that took part in the thread, if any did."""
    installed = agents.installed_names()
    for usable in ([name for name in thread.agents if name in installed], installed):
        if name := limits.successor(index, thread.latest.source, out, usable):
            return agents.load(name)
    return None


def reopening(agent: Agent, thread: Thread, arguments: list[str]) -> tuple[list[str], Native] | None:
    """The command that resumes the agent's own session here. None if the conversation must come from the vault."""
    program, session = [agent.program()], thread.latest
    if not (writer := agent.writer(Launch(program, arguments))):
        return None
    with suppress(CvError):  # the hand-off meets the same obstacle, and tells of it
        if not writer.take_choice() and native_sessions.is_same_folder(session.cwd, writer.folder):
            native = native_sessions.find(agent, session.native_id, writer.folder)
            return [*program, *writer.resuming(native)], native
    return None


def _is_in(project: registry.Project, folder: str) -> bool:
    return project.id != registry.PERSONAL_ID and project.owns(checkout.find(folder))


def _likeliest(thread: Thread) -> str:
    installed = agents.installed_names()
    return next((name for name in [thread.latest.source, *installed] if name in installed), agents.LIKELIEST[0])
