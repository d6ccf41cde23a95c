"""Sessions, memory and links as Markdown, JSON or a ZIP archive. All are written a session at a time."""

import json
import os
from collections.abc import Iterator
from functools import cache
from typing import IO

from vault import files, ids, paths, times
from vault.events import OUTPUT_TYPES, Event, Session
from vault.index import queries
from vault.index.database import Index
from vault.index.filters import Filter
from vault.memory import generated_block, memory_file, store
from vault.memory.entry import ACCEPTED, render
from vault.projects import registry
from vault.projects.registry import Project
from vault.redaction import KnownSecrets
from vault.store import copies, exclusions, links, markdown, session_file
from vault.store.text import as_markdown
from vault.text.lines import inert

FILE_NAMES = {
    "markdown": "contextvault-terminal-export.md",
    "json": "contextvault-export.json",
    "zip": "contextvault-export.zip",
}
TIMELINE_FILE = "context-timeline.md"
MARKDOWN_SESSIONS = 10


class Export:
    """`chosen` sessions stand alone: nothing else of their projects goes with them."""

    def __init__(self, index: Index, wanted: Filter, chosen: list[Session] | None = None) -> None:
        self._index, self._wanted = index, wanted
        self.sessions = (chosen or index.sessions(wanted))[::-1]
        self._projects = [] if chosen else registry.all_projects() if wanted.projects is None else wanted.projects

    def write(self, format: str, file: IO[bytes]) -> None:
        if format == "zip":
            self._zip(file)
        else:
            parts = self._json() if format == "json" else (f"{part}\n\n" for part in self._markdown())
            file.writelines(part.encode(errors="replace") for part in parts)

    def _events(self, session: Session) -> list[Event]:
        types = self._wanted.types
        return [event for event in self._index.session_events(session) if not types or event.type in types]

    def _markdown(self) -> Iterator[str]:
        yield f"# ContextVault Terminal Export\n\nGenerated at: {times.now()}"
        for project in self._projects:
            if text := memory_file.read_users_part(project):
                yield f"## Project Memory: {inert(project.name)}\n\n{as_markdown(text)}"
            if accepted := [entry for entry in store.read(project) if entry.status == ACCEPTED]:
                lines = (f"- [{ids.citation(one.id)}] {one.type.title()}: {inert(one.statement)}" for one in accepted)
                yield f"## Memory Entries: {inert(project.name)}\n\n" + "\n".join(lines)
        for session in self.sessions:
            facts = (f"session {session.id}", session.source, session.project, times.local(session.started_at))
            yield f"## {inert(session.title)}\n\n{inert(' · '.join(facts))}"
            yield from (f"### {_label(event)}\n\n{_body(event)}" for event in self._events(session))
        if self._projects:
            standing = generated_block.standing(self._index, self._wanted._replace(limit=None))
            yield f"## Decisions, tasks and problems\n\n{generated_block.as_lists(self._index, standing)}"

    def _json(self) -> Iterator[str]:
        projects = [
            {"name": project.name, "memory": memory_file.read_users_part(project), "links": links.read_links(project)}
            | {"entries": [entry.as_json() for entry in store.read(project)]}
            for project in self._projects
        ]
        yield f'{{"exported_at": "{times.now()}", "projects": {json.dumps(projects)}, "sessions": ['
        for number, session in enumerate(self.sessions):
            events = [event.as_json() for event in self._events(session)]
            yield (",\n" if number else "\n") + json.dumps(session.as_json() | {"events": events})
        yield "\n]}\n"

    def _zip(self, file: IO[bytes]) -> None:
        """Each project is a folder laid out as a vault, which `cv import` and ContextVault both read."""
        import zipfile

        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            for project in self._projects:
                shared = [project.file(memory_file.MEMORY_FILE), *paths.with_copies(project.file(links.LINKS_FILE))]
                for name in filter(os.path.exists, shared):
                    content = copies.masked(files.read_bytes(name), name, KnownSecrets())
                    archive.writestr(f"{project.id}/{os.path.basename(name)}", content)
                for entry in store.read(project):
                    archive.writestr(f"{project.id}/{paths.MEMORY}/{entry.id}.md", render(entry))
            for session in self.sessions:
                content = session_file.committed(files.read_bytes(session.path))
                if self._wanted.types:
                    content = markdown.render_session(session, self._events(session)).encode()
                elif united := self._index.united_from(session):
                    found = [copies.read(path, main=path == session.path) for path in united]
                    content = copies.unite(found, exclusions.forgotten_ids()).render()
                archive.writestr(queries.file_of(session), copies.masked(content, session.path, KnownSecrets()))


def write_timeline(index: Index, events: list[Event], project: Project, path: str) -> None:
    parts = _timeline(index, events, project)
    files.write_streamed(
        path, lambda file: file.writelines(f"{part}\n".encode(errors="replace") for part in parts), durable=False
    )


def _timeline(index: Index, events: list[Event], project: Project) -> Iterator[str]:
    titles = index.session_titles(events)
    repeated = cache(inert)  # for what many events share
    yield f"# ContextVault Timeline\n\nGenerated at: {times.now()}"
    for event in events:
        facts = f"- session: {repeated(event.session)}\n- source: {repeated(event.origin)}\n- type: {event.type}"
        facts += f"\n- id: {inert(event.id)}"
        if event.state:
            facts += f"\n- state: {event.state}"
        yield f"\n## {event.time} - {repeated(titles[event.session])}\n\n{facts}\n\n{_body(event)}"
    if linked := links.read_links(project):
        yield "\n## Session Links\n"
        yield from ("- " + inert(f"{link['from']} → {link['to']} ({link['relationship']})") for link in linked)


def _label(event: Event) -> str:
    state = f" ({event.state})" if event.state else ""
    return f"{event.type.title()}{state} · {times.local(event.time)} · {inert(ids.citation(event.id))}"


def _body(event: Event) -> str:
    return as_markdown(event.text, fence=event.type in OUTPUT_TYPES)
