"""What each tool does. A look-up opens an index of only the projects that its client may read.

All that a client can add is entries, which are always an agent's, and requests for access.
"""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from service.mcp_server import replies
from service.operations import briefs, endings, entries, grants, memory, references
from service.operations.grants import PERSONAL_MEMORY, READ, Access, Client
from service.system import notifications
from vault import ids, times
from vault.brief import layout
from vault.brief.prepare import BYTES_PER_TOKEN, SMALLEST_BUDGET
from vault.dates import parse_date
from vault.errors import CvError, UsageError
from vault.events import SPOKEN_TYPES, Event, Session
from vault.index.database import Index
from vault.index.filters import Filter
from vault.memory.conflicts import disputed_ids
from vault.memory.entry import ACCEPTED, Entry
from vault.memory.memory_file import read_users_part
from vault.projects import checkout, registry
from vault.projects.registry import Project
from vault.provenance import why as provenance
from vault.search import keyword, query
from vault.search.retrieval import retrieve
from vault.search.spelling import near_spelling
from vault.store.sanitizer import clean_text
from vault.threads import finder
from vault.wording import count

EVERY_PROJECT = "*"
HITS_ON_A_PAGE = 10
EXCERPT_LENGTH, EXCERPT_BYTES = 320, 480
NEIGHBOURS = 2
MOST_STORIES = 10
NOTHING_CAPTURED = "Nothing has been captured in this project yet."
DONE, PREFERENCE = "done", "preference"


def search(client: Client, text: str, project: str, types: Sequence[str], since: str, page: int) -> str:
    if not text.strip():
        raise UsageError("Say what to find.")
    projects = _chosen(client, project)
    end = page * HITS_ON_A_PAGE
    wanted = Filter(projects, types=types, since=parse_date(since) if since.strip() else "", limit=end + 1)
    found = [] if types or since else _matching_memory(client, projects, text, personal=_with_personal(project))
    remark = ""
    with client.open_index(projects) as index:
        hits = keyword.search(index, text, wanted)
        if not hits and not found and not query.Query(text).excluded and (hits := retrieve(index, text, wanted)):
            remark = "Nothing has all of these words, so these are the closest. "
        if not hits and not found:
            near = near_spelling(index, text, wanted) if projects else ""
            return replies.framed(["Nothing matches.", f"Did you mean: {replies.label(near)}" if near else ""])
    found += [
        [replies.heading(hit.event), replies.quoted_briefly(hit.excerpt(EXCERPT_LENGTH), EXCERPT_BYTES)] for hit in hits
    ]
    if not (shown := found[end - HITS_ON_A_PAGE : end]):
        raise UsageError(f"The last page is {math.ceil(len(found) / HITS_ON_A_PAGE)}.")
    remark += "`open` gives the whole of an [id]. "
    if len(found) > end:
        remark += replies.read_on(page)
    return replies.framed((line for lines in shown for line in lines), remark.strip())


def brief(client: Client, subject: str, thread: str, project: str, budget: int) -> str:
    if grants.is_personal_memory(project):
        raise UsageError("Once granted, personal memory is part of every brief. Leave `project` out.")
    subject, thread = subject.strip(), thread.strip()
    others = replies.framed([], "Other threads are recent too. `threads` lists them.")
    if not (subject or thread):
        budget = max(budget - replies.size(others) // BYTES_PER_TOKEN, SMALLEST_BUDGET)
    made = briefs.make(client, project, session=thread, query=subject, onwards=True, budget=budget, target=layout.MCP)
    if made.brief and made.project:
        return made.brief.text + others if made.rivals and not thread else made.brief.text
    return "Nothing in this project bears on that. Try other words." if subject and made.project else NOTHING_CAPTURED


def threads(client: Client, project: str, page: int) -> str:
    if not (projects := _chosen(client, project)):
        return NOTHING_CAPTURED
    with client.open_index(projects) as index:
        found = finder.recent(index, projects, page * HITS_ON_A_PAGE + 1)
        is_own, lines = client.asker("").is_own, []
        for thread in found[(page - 1) * HITS_ON_A_PAGE :][:HITS_ON_A_PAGE]:
            facts = [thread.state_in_words, thread.participants, thread.branch, thread.latest.project]
            facts += [times.local(thread.latest.ended_at), "your own" if any(map(is_own, thread.sessions)) else ""]
            lines.append(f"Thread {replies.label(thread.id)} · {' · '.join(map(replies.label, filter(None, facts)))}")
            lines.append(replies.quoted_briefly(thread.title, 200))
            if thread.last_request:
                lines.append(replies.quoted_briefly(f"Last asked: {clean_text(thread.last_request.text)}", 300))
    more = f" {replies.read_on(page)}" if len(found) > page * HITS_ON_A_PAGE else ""
    return replies.framed(lines, f"`brief` with `thread` gives one.{more}" if lines else "There are no more threads.")


def open_citation(client: Client, reference: str, turns: int, page: int) -> str:
    projects = grants.readable(client)
    if lines := _opened_memory(client, projects, reference):
        return replies.paged(lines, page)
    with client.open_index(projects) as index:
        found = references.resolve(client, index, reference, projects[:1])
        lines = _session_lines(index, found) if isinstance(found, Session) else _event_lines(index, found, turns)
        return replies.paged(lines, page)


def why(client: Client, typed: str, project: str, page: int) -> str:
    """The code itself is left out: the client reads files by its own means, under its own rules."""
    folder = _worktree(client, grants.require(client, project, READ)) if project.strip() else client.folder
    if not folder:
        raise CvError("That project has no folder on this machine.")
    # Before the path is looked at, since an error would tell what is there.
    if not (owner := _owner(client, folder, os.path.join(folder, os.path.expanduser(typed)), typed)):
        return NOTHING_CAPTURED
    subject = provenance.Subject(typed, folder)
    _owner(client, folder, subject.file, typed)
    with client.open_index([owner]) as index:
        answer = provenance.explain(index, subject, Filter([owner], limit=MOST_STORIES))
    return replies.paged(_answer_lines(answer), page)


def log(client: Client, entry_type: str, text: str, ends: str, named: str) -> str:
    if entry_type == PREFERENCE:
        memory.add(client, named, PREFERENCE, text, personal=grants.is_personal_memory(named))
        return "Suggested. It counts once the user accepts it in `cv memory`."
    if grants.is_personal_memory(named):
        raise UsageError(f"Personal memory takes only the type '{PREFERENCE}'.")
    if entry_type == DONE:
        if not ends.strip():
            raise UsageError("Give the id of the task or problem as `ends`.")
        entry = endings.find(client, ends, [client.project_to_write(named)])
        (closed,) = endings.close(client, [entry], text)
        return f"The {entry.type} [{ids.citation(entry.id)}] is {'now done' if closed else f'already {entry.state}'}."
    if ends.strip():
        entry = endings.find(client, ends, [client.project_to_write(named)], (entry_type,))
        logged = endings.replace(client, entry, text)
    else:
        logged = entries.log(client, named, entry_type, text)
    return f"Logged {entry_type} [{ids.citation(logged.id)}], as an agent's."


def request_access(client: Client, asked_for: str, access: Access, reason: str) -> str:
    if grants.has(client, asked_for, access):
        return f"You have {access} access to that already."
    before = times.now()
    asked = grants.request(client, asked_for, access, reason)
    if asked.state == grants.DENIED:
        return "The user denied this request. Go on without it."
    command = f"cv grants approve {asked.id}"
    if asked.time >= before:
        notifications.notify(f"{client.name} asks to {access} {asked.asked_for}", f"To allow it: {command}")
    return (
        f"The request waits for the user. Tell them that they can run `{command}` in a terminal of their own. "
        "You cannot approve it. Once they have, repeat your call."
    )


def _chosen(client: Client, project: str) -> list[Project]:
    """Empty in a folder where nothing was ever captured."""
    if project.strip() == EVERY_PROJECT:
        return grants.readable(client)
    if not grants.is_personal_memory(project):
        return [found] if (found := client.project(project)) else []
    if not client.may_read(PERSONAL_MEMORY):
        raise grants.NotGrantedError(PERSONAL_MEMORY, READ)
    return []


def _with_personal(project: str) -> bool:
    return project.strip() in ("", EVERY_PROJECT) or grants.is_personal_memory(project)


def _worktree(client: Client, project: Project) -> str:
    """Empty if the project has none here. Another repository may since have taken one's place."""
    for folder in (client.folder, *project.working_copies()):
        if os.path.isdir(folder) and (found := registry.find(folder)) and found.id == project.id:
            return checkout.find(folder).root
    return ""


def _owner(client: Client, folder: str, path: str, typed: str) -> Project | None:
    """The project of a path, wherever its links lead. None if that is the client's folder, which has none yet."""
    path, root = os.path.realpath(path), checkout.find(folder).root
    place = checkout.find(path)
    if not place.git_dir:
        inside = not checkout.is_shared_folder(root) and os.path.commonpath([root, path]) == root
        place = checkout.Checkout(root if inside else os.path.dirname(path))
    project = registry.find(place.root)
    if project and client.may_read(project.id):
        return project
    if not project and place.root == checkout.find(client.folder).root:
        return None
    raise grants.NotGrantedError(typed, READ)


def _event_lines(index: Index, event: Event, turns: int) -> Iterator[str]:
    yield from replies.session_heading(index.session_of(event))
    for near in index.turns_from(event, turns) if turns else index.events_around(event, NEIGHBOURS):
        asked = near.id == event.id
        yield replies.heading(near, "the one asked for" if asked else "")
        is_whole = asked or (turns and near.type in SPOKEN_TYPES)
        yield from replies.quoted(near.text) if is_whole else [replies.quoted_briefly(near.text, 200)]


def _session_lines(index: Index, session: Session) -> Iterator[str]:
    yield from replies.session_heading(session)
    with suppress(CvError):
        if session.parent:
            yield f"It comes from session {replies.label(index.resolve(session.parent).id)}."
    for child in index.children(session):
        yield f"It has the {replies.label(child.kind)} {replies.label(child.id)}."
    for event in index.each_event(session):
        yield f"{replies.heading(event)}\n{replies.quoted_briefly(event.text, EXCERPT_BYTES)}"


def _answer_lines(answer: provenance.Explanation) -> Iterator[str]:
    for commit in answer.commits:
        yield f"Commit {commit.id[:10]}\n{replies.quoted_briefly(f'{commit.author}: {commit.subject}', 200)}"
    for story in answer.stories:
        yield "\n".join(replies.session_heading(story.session))
        for role, event in story.steps:
            yield f"{replies.heading(event, role)}\n{replies.quoted_briefly(event.text, 600)}"
    if not answer.stories:
        yield "No evidence: no captured conversation wrote this."
    elif answer.traced < len(answer.code):
        yield f"No evidence for {len(answer.code) - answer.traced} of these {len(answer.code)} lines."
    if answer.changes_left_out:
        yield f"These are the latest changes of {count(answer.sessions, 'session')}. For others, ask about fewer lines."


def _matching_memory(client: Client, projects: list[Project], text: str, *, personal: bool) -> list[list[str]]:
    """The lines of each accepted entry that has the words."""
    applying = memory.applying(client, projects, personal=personal)
    if not (accepted := [entry for entry in applying if entry.status == ACCEPTED]):
        return []
    has_words = keyword.text_filter(text)
    found = [entry for entry in accepted if has_words(" ".join([entry.statement, *entry.entities, *entry.tags]))]
    disputed, lines = disputed_ids(accepted) if found else set(), []
    for entry in found:
        heading = _memory_heading(entry, "contradicted by another" if entry.id in disputed else "")
        lines.append([heading, replies.quoted_briefly(entry.statement, 480)])
    return lines


def _opened_memory(client: Client, projects: list[Project], reference: str) -> Iterator[str] | None:
    """The lines of what a brief cites as memory, or None if the reference is to something else."""
    if reference.strip("[] ") == "memory.md" and (own := client.own_project()):
        return replies.quoted(read_users_part(own))
    typed = reference.strip("[] ").lower()
    found = [entry for entry in memory.applying(client, projects) if entry.id.startswith(typed)]
    return _memory_lines(found[0]) if len(found) == 1 and len(typed) >= ids.CITATION_LENGTH else None


def _memory_lines(entry: Entry) -> Iterator[str]:
    yield _memory_heading(entry, entry.status)
    yield from replies.quoted(entry.statement)
    # A personal entry may have been drawn from any project's conversation, so its quote stays behind.
    if entry.evidence and not entry.personal:
        yield f"Its evidence [{replies.label(ids.citation(entry.event))}]:" if entry.event else "Its evidence:"
        yield from replies.quoted(entry.evidence)


def _memory_heading(entry: Entry, mark: str) -> str:
    marks = ", ".join(replies.label(each) for each in (entry.type, mark) if each)
    return f"[{replies.label(ids.citation(entry.id))}] memory ({marks}) · {replies.label(entry.project.name)}"
