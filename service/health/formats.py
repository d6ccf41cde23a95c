"""Whether the agents' transcripts are still in a format that we read."""

import heapq
import os
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from agent.adapter.base import Agent
from agent.agents import all_agents
from agent.transcripts import drift
from service.health import Check, Line
from vault import times
from vault.errors import CvError, explain
from vault.index.database import Index, open_index
from vault.index.filters import Filter

RECENT_SECONDS = 30 * 86400
TRANSCRIPTS_TRIED = 3
_SPOKEN = ("user", "agent", "delegation")
UPGRADE = "Upgrade cv. If it is current, please report these kinds, with the agent's version."


def unknown_records(index: Index) -> Iterator[Line]:
    """For the index's part of `cv status`, which spares another scan of the vaults."""
    for source, kinds in _stored_unknown(index).items():
        text = f"{source} wrote records of unknown kinds: {_listed(kinds)}. See `cv doctor`."
        yield Line("Problems", text, {"agent": source, "unknown": dict(kinds)}, problem=True)


def checks() -> Iterator[Check]:
    with open_index() as index:
        stored = _stored_unknown(index)
    for source, kinds in stored.items():
        text = f"The vault keeps records from {source} of unknown kinds: {_listed(kinds)}."
        yield Check("Agents", text, f"`cv history --all --type unknown` shows them. {UPGRADE}", optional=True)
    found = [check for agent in all_agents() for check in _try_reading(agent)]
    yield from found or [Check("Agents", "None that cv reads is installed.", "Install Codex or Claude Code.", True)]


def _stored_unknown(index: Index) -> dict[str, Counter[str]]:
    """By agent, in sessions that were stored or active lately."""
    events = index.events(Filter(types=["unknown"]))
    sessions = index.sessions_called(list({event.session for event in events}))
    recent = {session.id for session in sessions if _is_recent(session.path)}
    kinds: dict[str, Counter[str]] = {}
    for event in events:
        if event.session in recent:
            kinds.setdefault(event.source, Counter())[str(event.data.get("record"))] += 1
    return kinds


def _try_reading(agent: Agent) -> list[Check]:
    """Its newest transcripts are read, and nothing of them is kept."""
    newest = heapq.nlargest(TRANSCRIPTS_TRIED, agent.changed_since(0), key=lambda found: found[1])
    readers = [agent.reader(path) for path, _, _ in newest]
    unknown, messages = Counter[str](), 0
    for reader in readers:
        try:
            messages += sum(event.type in _SPOKEN for _, batch in reader.read_to_end() for event in batch)
        except (CvError, OSError) as error:
            text = f"A transcript of {agent.title} cannot be read: {explain(error)}"
            return [Check("Agents", text, f"Check {reader.path}.")]
        unknown += reader.unknown
        if reader.damaged:
            unknown["(malformed)"] += reader.damaged
    found = [Check("Agents", sign, drift.ADVICE, optional=True) for sign in drift.signs(agent, readers)]
    if unknown:
        text = f"{agent.title}'s newest transcripts hold records of unknown kinds: {_listed(unknown)}."
        found.append(Check("Agents", text, UPGRADE, optional=bool(messages)))
    if found:
        return found
    if not newest:
        place = next(iter(agent.stores()), "the projects that cv knows")
        text = f"{agent.title} is installed, with no transcript yet in {place}."
        return [Check("Agents", text)] if any(map(shutil.which, agent.programs)) else []
    if not messages:
        text = f"{agent.title}'s newest transcripts hold no message that cv can find."
        return [Check("Agents", text, "Upgrade cv, unless those sessions were empty.", optional=True)]
    latest = times.local(times.iso(newest[0][1]))
    return [Check("Agents", f"{agent.title}'s transcripts are understood, up to {latest}.")]


def _listed(kinds: Counter[str]) -> str:
    more = f" and {len(kinds) - 10} more" if len(kinds) > 10 else ""
    return ", ".join(f"{kind} ({count})" for kind, count in kinds.most_common(10)) + more


def _is_recent(path: str) -> bool:
    with suppress(OSError):
        return time.time() - os.path.getmtime(path) < RECENT_SECONDS
    return False
