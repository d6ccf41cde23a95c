"""Capturing agents that were started without the wrapper. A look-up calls this, so the idle path imports little."""

import os

from vault import paths, platform, service_link
from vault.errors import CvError, explain


def catch_up() -> list[str]:
    """What a running service does by itself. Returns notices."""
    if not os.path.exists(paths.FOLLOW_RULES()):
        return []
    from agent.transcripts import ledger

    try:
        if not (platform.service_sees_changes_at_once() and service_link.answers()):
            store_all()
        # Nothing tells that an unwrapped agent was killed. So a command with no result is stored once someone looks.
        _store([(agent, path) for path, agent in ledger.all_of(ledger.UNFINISHED).items()], to_end=True)
    except (CvError, OSError) as error:
        return [explain(error)]
    return []


def store_all() -> None:
    """Store what is new in every transcript."""
    from agent.agents import all_agents
    from agent.transcripts import ledger
    from service.follow.rules import Rules
    from service.follow.start import Start

    if not (earliest := Rules().earliest):
        return
    # A change of rules calls for no second look, since each rule starts from its own time.
    start, seen = Start(earliest), ledger.all_of(ledger.FOLLOWED)
    changed = ((agent.name, path, stamp) for agent in all_agents() for path, _, stamp in start.changed(agent))
    _store([(agent, path) for agent, path, stamp in changed if stamp != seen.get(path)])


def _store(transcripts: list[tuple[str, str]], *, to_end: bool = False) -> None:
    if transcripts:
        from service.follow.capture import FollowedCapture

        FollowedCapture().store(transcripts, to_end=to_end)
