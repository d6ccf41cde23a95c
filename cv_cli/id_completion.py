"""The ids that Tab offers, each with its title."""

import os
import re
from collections.abc import Iterator, Sequence

from cv_cli import output
from service.operations.references import NO_CONVERSATIONS
from vault import ids
from vault.entries import lists
from vault.index import queries, storage
from vault.index.database import Index, open_index
from vault.index.filters import Filter
from vault.projects import registry
from vault.projects.registry import Project
from vault.threads.thread import Threads

# What an argument can name. Any other kind is a type of entry.
SESSION, CONVERSATION, EVENT, MEMORY = "session", "conversation", "event", "memory"
MOST_OF_A_KIND = 20
TITLE_LENGTH = 60
# An imported file chooses its own id, and bash puts a completion on the line unquoted.
_PLAIN = re.compile(r"\w[\w.-]*", re.ASCII)


def titled_ids(kinds: Sequence[str], typed: str, project_name: str) -> dict[str, str]:
    """The newest first, of the project named or the current one, or else of all."""
    if not storage.current():  # building the index could hold the key for minutes
        return {}
    project = registry.named(project_name) if project_name else registry.find(os.getcwd())
    projects = [project] if project else None
    found: dict[str, str] = {}
    with open_index(projects) as index:
        for kind in kinds:
            before = len(found)
            for id, title in _of_kind(index, kind, typed, projects):
                is_whole = kind in (SESSION, CONVERSATION) or len(typed) > len(ids.citation(id))
                short = id if is_whole else ids.citation(id)
                if short.startswith(typed) and _PLAIN.fullmatch(short):
                    found.setdefault(short, output.one_line(title, TITLE_LENGTH))
                if len(found) - before == MOST_OF_A_KIND:
                    break
    return found


def _of_kind(index: Index, kind: str, typed: str, projects: list[Project] | None) -> Iterator[tuple[str, str]]:
    if kind in (SESSION, CONVERSATION):
        threads, recent = Threads(index), index.sessions(Filter(projects, limit=MOST_OF_A_KIND))
        older = index.sessions_starting(typed, MOST_OF_A_KIND) if typed else []
        for session in (*recent, *older):
            if kind == SESSION or session.kind not in NO_CONVERSATIONS:
                yield session.id, session.title if session.parent else threads.of(session).title
    elif kind == EVENT:
        if len(typed) >= queries.SHORTEST_PREFIX:  # with less, a large vault has thousands
            events = index.events_starting(typed, MOST_OF_A_KIND)
            yield from ((event.id, f"{event.type}: {event.text}") for event in events)
    elif kind == MEMORY:
        from vault.memory import store

        for project in projects or [Project(registry.PERSONAL_ID)]:
            yield from ((entry.id, f"{entry.status} memory: {entry.summary}") for entry in store.applying(project))
    else:
        wanted = Filter(projects, limit=MOST_OF_A_KIND * (10 if typed else 1))
        yield from ((entry.id, f"{kind}: {entry.text}") for entry in lists.entries(index, kind, wanted))
