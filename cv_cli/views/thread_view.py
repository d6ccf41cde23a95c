"""How threads look in a terminal."""

import os
from collections.abc import Iterable

from cv_cli import output
from cv_cli.output import BOLD, DIM, GREEN, RED, YELLOW, styled
from vault import times
from vault.index.database import Index
from vault.threads.thread import FINISHED, INTERRUPTED, LIMIT, RUNNING, Thread

LISTED_FILES = 4
_STYLES = {RUNNING: GREEN, LIMIT: RED, INTERRUPTED: YELLOW, FINISHED: DIM}


def place(thread: Thread, *, project: bool) -> str:
    """Its agents, branch and time. A worktree is named unless it is the current folder's, or else its machine."""
    folder = thread.worktree.replace(os.path.expanduser("~") + os.sep, "~/", 1) if _is_elsewhere(thread) else ""
    if thread.other_machine:
        folder = f"on {thread.other_machine}"
    facts = [thread.latest.project if project else "", thread.participants, thread.branch, folder]
    return output.in_line(" · ".join(filter(None, [*facts, times.local(thread.last_active or thread.latest.ended_at)])))


def print_threads(index: Index, threads: Iterable[Thread], *, projects: bool) -> None:
    """Uncommitted files belong to a worktree, so they stand under the latest thread there."""
    worktrees, width = set(), max(os.get_terminal_size().columns, 60) if os.isatty(1) else 120
    for thread in threads:
        output.say(styled(output.one_line(thread.title, width - 16), BOLD), "  ", styled(thread.id, YELLOW))
        state = styled(thread.state_in_words, _STYLES[thread.state])
        output.say("  ", state, styled(f" · {place(thread, project=projects)}", DIM))
        if thread.last_request and not thread.last_request.text.strip().startswith(thread.title.rstrip("…")):
            output.say("  Last asked: ", output.one_line(thread.last_request.text, width - 16))
        if (worktree := (thread.other_machine, thread.worktree)) not in worktrees and (changed := thread.uncommitted):
            more = f" and {len(changed) - LISTED_FILES:,} more" if len(changed) > LISTED_FILES else ""
            output.say("  Uncommitted: ", output.one_line(", ".join(changed[:LISTED_FILES]), width - 28), more)
        worktrees.add(worktree)
        output.say("  ", _way_on(index, thread), "\n")


def _is_elsewhere(thread: Thread) -> bool:
    return not (os.getcwd() + os.sep).startswith(thread.worktree + os.sep)


def _way_on(index: Index, thread: Thread) -> str:
    if thread.is_held_by_a_limit:
        from agent.handoff import limits

        folder = thread.worktree if _is_elsewhere(thread) and os.path.isdir(thread.worktree) else ""
        return limits.way_on(index, thread.latest.source, thread.id, folder=folder)
    if thread.is_open:
        return f"It is open in another terminal. To read it: cv show {thread.id}"
    return f"cv continue {thread.id}"
