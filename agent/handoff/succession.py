"""After a usage limit: which agent is next, whether it may start, and starting it."""

import os
from typing import NamedTuple

from agent import agents
from agent.adapter.base import Agent
from agent.handoff import continuation, limits, resumption
from agent.run.outcome import Ask, AtLimit, Outcome, Terms, limit_reached
from vault import runs
from vault.brief.prepare import Brief
from vault.errors import CvError, explain
from vault.events import Session
from vault.index.database import Index, open_index
from vault.projects import checkout
from vault.settings import settings
from vault.store.sanitizer import CARRY_ON


class Succession(NamedTuple):
    waiting: list[str]  # the agents that may start unasked; each is taken off when it does, so there is no loop
    terms: Terms
    ask: Ask | None
    environment: dict[str, str]  # the user's own, without what `env NAME=VALUE agent` set for one agent
    is_one_shot: bool
    is_read_only: bool

    def carry_on(self, agent: Agent, outcome: Outcome) -> int:
        """Returns the status of the last agent, or 1 if cv ended it and nothing could follow."""
        while limit := outcome.limit:
            os.environ.clear()
            os.environ.update(self.environment)
            try:
                with open_index() as index:
                    chosen = self._next(index, agent, limit, may_start=not outcome.was_stopped)
            except (CvError, OSError) as error:
                reached = limit_reached(agent.title, limit.resets_at)
                self.terms.tell(f"{reached} cv cannot hand over session {limit.session}: {explain(error)}")
                chosen = None
            if not chosen:
                return 1 if limit.was_ended else outcome.status
            agent, brief = chosen
            budget = settings().brief.switch_budget
            outcome = continuation.hand_over(self._command(agent, limit), brief, budget, self.terms)
        return outcome.status

    def _next(self, index: Index, stopped: Agent, limit: AtLimit, *, may_start: bool) -> tuple[Agent, Brief] | None:
        if not (session := index.session_called(limit.session)):
            raise CvError("It is not in the vault.")
        out, neighbour = limits.exhausted(index), _neighbour(session)
        planned = next((name for name in self.waiting if name not in out and self._fits(name)), "")
        name = planned or limits.successor(index, stopped.name, out, [*filter(self._fits, agents.installed_names())])
        may_start = may_start and bool(name) and not neighbour
        if may_start and planned and limit.is_cut_off:
            self.terms.tell(f"{limit_reached(stopped.title, limit.resets_at)} Going on in {limits.title_of(name)}.")
        else:
            self._tell_way_on(index, stopped, limit, name, neighbour)
            if not (may_start and self.ask and self.ask(f"Continue in {limits.title_of(name)}?")):
                return None
        self.waiting[:] = [each for each in self.waiting if each != name]
        if os.path.isdir(session.cwd):  # the agent may have been told to work elsewhere
            resumption.enter(session.cwd)
        if not (brief := continuation.brief_of(index, session)):
            raise CvError("It holds nothing to go on from.")
        return agents.load(name), brief

    def _tell_way_on(self, index: Index, stopped: Agent, limit: AtLimit, offered: str, neighbour: str) -> None:
        """How to go on by hand, and why no agent starts unasked."""
        tell, reached = self.terms.tell, limit_reached(stopped.title, limit.resets_at)
        by_hand = f"cv switch --session {limit.session} {offered}" if offered else ""
        way_on = by_hand or limits.way_on(index, stopped.name, limit.session)
        tell(f"{reached} Carry on with `{way_on}`." if way_on.startswith("cv ") else f"{reached} {way_on}")
        if self.is_read_only and (unfit := [name for name in self.waiting if not self._fits(name)]):
            tell(f"{limits.title_of(unfit[0])} was passed over: cv cannot keep it to reading, as {stopped.title} was.")
        if neighbour and offered:
            tell(f"No agent is started, since {neighbour} is running in this worktree and may edit the same files.")

    def _fits(self, name: str) -> bool:
        return not self.is_read_only or bool(agents.load(name).read_only_option)

    def _command(self, agent: Agent, limit: AtLimit) -> list[str]:
        """None of the first agent's arguments is passed on, so the next has the permissions of its own settings."""
        arguments = agent.prompted(CARRY_ON, one_shot=self.is_one_shot) if limit.is_cut_off else []
        restriction = agent.read_only_arguments() if self.is_read_only else []
        return [agent.program(), *arguments, *restriction]


def _neighbour(session: Session) -> str:
    """Another wrapped agent in the session's worktree, by name."""
    others = (run for run in runs.running(checkout.find(session.cwd or os.getcwd()).root) if run.stores)
    return next((f"{limits.title_of(run.agent)} (process {run.pid})" for run in others), "")
