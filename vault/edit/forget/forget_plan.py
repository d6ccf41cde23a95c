"""Working out what a forget changes in each file of the vaults. It writes nothing."""

import json
import os
import re
from collections.abc import Container, Iterator, Set
from dataclasses import dataclass, field

from vault import files, ids, paths, times
from vault.edit.workspace import adopted_originals
from vault.errors import CvError, explain
from vault.events import Event, Session
from vault.importing import moments
from vault.index.database import open_index
from vault.memory import memory_file, store
from vault.memory.entry import ACCEPTED, Entry, render
from vault.memory.entry_merge import surviving
from vault.paths import DERIVED_FOLDERS
from vault.projects import checkout
from vault.projects.registry import PERSONAL_ID, PROJECT_FILE, Project, all_projects
from vault.store import chat_ids, copies, exclusions, markdown, session_file
from vault.store.exclusions import LISTS, is_list
from vault.store.forgotten_text import Mask
from vault.store.sanitizer import clean_title

_HEAD_BYTES = 8192
_MOST_UNSEEN_MASKINGS = 3
_HEADER_FIELDS = ("title", "source", *(name for name in Session.DETAILS if name not in ("kind", "parent")))
_READ_FOLDERS = (*paths.SESSION_FOLDERS, os.path.dirname(paths.CHATS), paths.MEMORY)
# A file that a program wrote as a session has an id in its front matter. Any other is someone's own note.
_DESCRIBED = re.compile(rb"(?:\xef\xbb\xbf)?\s*---\s*\n(?:(?!---).*\n)*?(?:id|conversation_?[iI]d|platform):")


@dataclass
class Target:
    """What is to be forgotten: ids of sessions, of events or memory entries, the id of a project, or a text."""

    sessions: list[str] = field(default_factory=list)
    events: list[str] = field(default_factory=list)
    project: str = ""
    mask: Mask | None = None
    within: list[Project] | None = None  # the only vaults to look in, where another machine has asked

    @property
    def is_by_id(self) -> bool:
        return not (self.mask or self.project)


@dataclass
class Change:
    path: str
    content: bytes | None = None  # None removes the file
    session: Session | None = None
    events: list[Event] = field(default_factory=list)  # those removed from a file that stays, or as masked
    forgotten: list[str] = field(default_factory=list)  # lines for the forgotten list
    renamed: dict[str, str] = field(default_factory=dict)  # a masked event's old id to its new one
    new_name: str = ""  # for a file whose name may hold what goes


def plan(target: Target) -> list[Change]:
    """Reads every file but those that the index knows to hold none of the ids.

    The index cannot rule out a text, since it has only masked words, and none of a file's other content.
    """
    changes = []
    projects = all_projects() if target.within is None else target.within
    entries = [entry for project in projects for entry in store.copies(project)]
    passed_over = {entry.path for entry in entries}
    if target.is_by_id:
        with open_index(target.within) as index:
            passed_over |= index.files_without(target.sessions, target.events)
    for project in projects:
        if target.project and target.project != project.id:
            continue
        for folder in (project.path, *adopted_originals(project)):
            for path in files_of(folder, but=passed_over):
                content = files.read_bytes(path)
                if not target.mask or target.mask.may_be_in(content) or target.mask.may_be_in(os.fsencode(path)):
                    changes.append(_change(target, project, folder, path, content))
    made = [change for change in changes if change]
    if target.is_by_id and (others := _other_ids(target, made)):
        return plan(Target([*target.sessions, *others], [*target.events, *others]))
    if target.mask:
        return made + _masked_entries(entries, target.mask, new_ids(made))
    gone = {*target.sessions, *target.events, *(line for change in made for line in change.forgotten)}
    shortened = {change.session.id for change in made if change.session}
    return [*made, *forgotten_entries(entries, gone, shortened, target.project)]


def new_ids(changes: list[Change]) -> dict[str, str]:
    """Those of the masked events, by their old ones."""
    return {old: new for change in changes for old, new in change.renamed.items()}


def with_sub_agents(sessions: list[str]) -> list[str]:
    """They may have worked in other projects. A fork is a conversation of its own, and is left out."""
    if not sessions:
        return []
    with open_index() as index:
        passed_over = index.files_without([], [], children=True)
    children: dict[str, list[str]] = {}
    for path in all_files(but=passed_over):
        if b"\nparent: " in (head := files.read_bytes(path, _HEAD_BYTES)):
            fields = markdown.split_front_matter(head.decode(errors="replace"))[0]
            if fields.get("kind") != "fork" and {"id", "parent"} <= fields.keys():
                children.setdefault(fields["parent"], []).append(fields["id"])
    found = list(sessions)
    for session in found:
        found += children.pop(session, [])
    return found


def all_files(*, temporary: bool = False, but: Container[str] = ()) -> Iterator[str]:
    for project in all_projects():
        yield from files_of(project.path, temporary=temporary, but=but)


def links_not_followed(project: Project) -> list[str]:
    """Folders that the user has linked into the vault, and that no look-up reads."""
    linked = (project.file(name) for name in sorted(files.names_in(project.path)) if name not in DERIVED_FOLDERS)
    return [path for path in linked if os.path.isdir(path) and not _is_followed(project.path, path)]


def _other_ids(target: Target, changes: list[Change]) -> set[str]:
    """Those under which a chat that was placed by hand, or its messages, may also have been imported."""
    of_chats = (change for change in changes if change.session and change.session.url)
    forgotten = {line for change in of_chats for line in change.forgotten if "@" not in line}
    forgotten = {line for line in forgotten if not line.startswith(moments.PREFIX)}
    return forgotten - {*target.sessions, *target.events}


def files_of(vault: str, *, temporary: bool = False, but: Container[str] = ()) -> Iterator[str]:
    """All but derived files, the lists of ids, and the history of a vault kept in git.

    It follows links wherever look-ups do. A folder that cannot be reached is an error, as it may hold what must go.
    """

    def refuse(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            raise CvError(f"Nothing was forgotten, since a folder cannot be searched: {explain(error)}")

    for path in (os.path.join(vault, name) for name in _READ_FOLDERS):
        if os.path.islink(path) and not os.path.exists(path):
            raise CvError(
                f"Nothing was forgotten, since {path} links to {os.readlink(path)}, which is not there. "
                "Connect that folder, or remove the link."
            )
    seen = {os.path.realpath(vault), os.path.realpath(paths.vaults())}
    for folder, subfolders, names in os.walk(vault, onerror=refuse, followlinks=True):
        if folder == vault:
            subfolders[:] = [name for name in subfolders if name not in (*DERIVED_FOLDERS, chat_ids.ALIASES)]
            names = [name for name in names if name not in LISTS and not is_list(f"{vault}/{name}")]
        entered = []
        for name in sorted(subfolders, key=lambda name: (os.path.islink(f"{folder}/{name}"), name)):
            path = f"{folder}/{name}"
            if name != ".git" and _is_followed(vault, path) and (real := os.path.realpath(path)) not in seen:
                seen.add(real)
                entered.append(name)
        subfolders[:] = entered
        wanted = (f"{folder}/{name}" for name in names if name.endswith(files.TEMPORARY_SUFFIX) == temporary)
        yield from sorted(path for path in wanted if path not in but and os.path.isfile(path))


def _is_followed(vault: str, folder: str) -> bool:
    return not os.path.islink(folder) or folder[len(vault) + 1 :].partition("/")[0] in _READ_FOLDERS


def _change(target: Target, project: Project, vault: str, path: str, content: bytes) -> Change | None:
    name = path[len(vault) + 1 :]
    is_described = session_file.is_own(content) or _DESCRIBED.match(content)
    # A link may lead to a folder that the user keeps other things in.
    if target.project and not is_described and "/" in name and not checkout.lies_in(path, vault):
        return None
    # A copy of a session may lie anywhere, as in a sync tool's folder of old versions.
    if paths.is_session_file(name) or session_file.is_own(content):
        try:
            if is_described or not target.mask or target.mask.text(name) != name:
                return _session_change(target, path, content)
        except CvError as error:  # a damaged file is treated as plain bytes
            if target.is_by_id and _names_any(target, content.replace(b"\0", b"")):
                raise CvError(f"Nothing was forgotten, since {path} holds it and cannot be read. {error}") from None
    if target.project:
        return None if (project.id, name) == (PERSONAL_ID, PROJECT_FILE) else Change(path)
    if not target.mask or (masked := _masked_file(target.mask, name, content)) == content:
        return None
    if vault != project.path:  # no backup holds it
        return Change(path, masked)
    if name == memory_file.MEMORY_FILE and _users_memory(content) == _users_memory(masked):
        return Change(path, masked)  # a restore leaves the generated block out anyway
    stamps = [exclusions.stamp("file", ids.stable_id(f"{id}/{name}")) for id in project.all_ids]
    return Change(path, masked, forgotten=stamps)


def forgotten_entries(entries: list[Entry], gone: Set[str], shortened: Set[str], project: str = "") -> Iterator[Change]:
    """`gone` are the ids that go, with the whole of `project`. `shortened` sessions lose only some events."""
    for entry in entries:
        # Any part of its session may have gone into a model's words, and nobody has vouched for these.
        unread = entry.by == "model" and entry.status != ACCEPTED and entry.session in shortened
        cited = entry.event, entry.session
        if unread or entry.project.id == project or not surviving(entry, gone):
            yield Change(entry.path, forgotten=[entry.id])
        elif (entry.event, entry.session) != cited:
            yield Change(entry.path, render(entry))


def _masked_entries(entries: list[Entry], mask: Mask, renamed: dict[str, str]) -> list[Change]:
    """An entry follows its event to a new id. Once it is changed, its older copies are void."""
    changed = set()
    for entry in entries:
        before = dict(vars(entry))
        entry.change_texts(mask.text)
        entry.event = renamed.get(entry.event, entry.event)
        if vars(entry) != before:
            changed.add(entry.id)
    changes = {entry.path: Change(entry.path) for entry in entries if entry.id in changed}
    for entry in store.newest_copies(entry for entry in entries if entry.id in changed):
        stamp = exclusions.stamp("entry", entry.id)
        entry.updated_at = max(times.now(), entry.updated_at)
        changes[entry.path] = Change(entry.path, render(entry), forgotten=[stamp])
    return list(changes.values())


def _users_memory(content: bytes) -> str:
    return memory_file.users_part(content.decode(errors="replace"))


def _masked_file(mask: Mask, name: str, content: bytes) -> bytes:
    try:
        value = json.loads(content) if name.endswith(".json") else None
    except (ValueError, RecursionError):
        value = None
    if value is None:
        return mask.content(content)
    return content if (masked := mask.value(value)) == value else (json.dumps(masked, indent=2) + "\n").encode()


def _session_change(target: Target, path: str, content: bytes) -> Change | None:
    ours = session_file.is_own(content)
    if ours and target.is_by_id and not (_names_any(target, content) or _may_hold_unnamed(target, content)):
        return None
    copy = copies.parse(content, path, os.stat(path).st_mtime)
    session, events = copy.session, copy.events
    names = _session_ids(session, ours)
    aliases = names[1:]
    if target.project or not {session.id, *names}.isdisjoint(target.sessions):
        lines = names or [event.id for event in events]
        return Change(path, None, session, forgotten=lines + moments.forgotten_lines(session, events, whole_chat=True))
    change, forgotten = Change(path, None, session), exclusions.forgotten_ids()
    if target.mask and session.id in forgotten:
        return change
    # A copy from before an earlier forget must not get those events back under the ids of masked ones.
    returned = forgotten & session_file.event_ids_in(content)
    copy.events = [event for event in events if event.id not in returned]
    if returned and exclusions.is_header_void(session.id, forgotten):
        session.title = copies.title_from(copy.events)

    if mask := target.mask:
        header_changed = _mask_header(mask, copy)
        copy.events = [_masked_event(mask, event, change) for event in copy.events]
        needs_new_name = mask.text(name := os.path.basename(path)) != name
        if not (change.events or header_changed or needs_new_name or returned or _is_in_unread(mask, content)):
            return None
        old_ids = set(change.renamed)
    else:
        change.events = _named_events(target.events, events, aliases)
        if not change.events:
            return None
        old_ids = {*target.events, *(event.id for event in change.events)}
        copy.events = [event for event in copy.events if event.id not in old_ids]
        if header_changed := _has_title_from(session, events, change.events):
            session.title = copies.title_from(copy.events)
        needs_new_name = header_changed  # a file is often named by its title
        # Another machine may meanwhile have masked a text in these events, which gives them new ids.
        erased = (event.id for event in change.events if event.id not in returned)  # that one's masked form stays
        change.forgotten += [masked for id in erased for masked in _ids_once_masked(id)]

    by_position = {position: event for position, event in enumerate(events, 1) if event.id in old_ids}
    change.forgotten += [*old_ids, *(ids.stable_id(alias, position) for alias in aliases for position in by_position)]
    change.forgotten += moments.forgotten_lines(session, by_position.values(), whole_chat=False)
    change.forgotten += [exclusions.stamp("header", id) for id in names if header_changed]
    if mask and not names:  # its id is its file's name, which holds the text
        session.id = (ids.CHAT_PREFIX if session.kind == "chat" else "") + ids.random_id()
    if needs_new_name or not ours:  # ContextVault puts the title in a file's name
        change.new_name = os.path.basename(session_file.relative_path(session))
    copy.spare_new_notes(content, forgotten)
    change.content = copy.render() if copy.events or copy.preamble else None
    return change


def _mask_header(mask: Mask, copy: copies.SessionCopy) -> bool:
    """Masks all that stands before the first event, and returns whether that was a change."""
    before = (vars(copy.session).copy(), copy.properties, copy.preamble)
    copy.properties, copy.preamble = mask.text(copy.properties), mask.text(copy.preamble)
    for name in _HEADER_FIELDS:
        setattr(copy.session, name, mask.text(getattr(copy.session, name)))
    return before != (vars(copy.session), copy.properties, copy.preamble)


def _is_in_unread(mask: Mask, content: bytes) -> bool:
    """Reading passes over an unfinished append and, in another program's file, odd headings and comments."""
    unread = content[len(session_file.without_torn_start(session_file.committed(content))) :]
    return mask.content(unread) != unread or (not session_file.is_own(content) and mask.content(content) != content)


def _named_events(wanted: list[str], events: list[Event], aliases: list[str]) -> list[Event]:
    """By their own ids, as another copy's words for one of those, or by the ids that an import would give them."""
    cited = {ids.citation(id) for id in wanted}
    return [
        event
        for position, event in enumerate(events, 1)
        if event.id in wanted
        or (event.id in event.ends and ids.citation(str(event.data.get(copies.VERSION_OF))) in cited)
        or any(ids.stable_id(alias, position) in wanted for alias in aliases)
    ]


def _has_title_from(session: Session, events: list[Event], erased: list[Event]) -> bool:
    loses_opening = session.kind != "log" and copies.opening_of(events) in erased  # a log's title is its day
    return loses_opening or any(clean_title(event.text) == session.title for event in erased)


def _ids_once_masked(id: str) -> list[str]:
    chain = [id]
    for _ in range(_MOST_UNSEEN_MASKINGS):
        chain.append(ids.masked_id(chain[-1]))
    return chain[1:]


def _names_any(target: Target, content: bytes) -> bool:
    head = content[:_HEAD_BYTES]
    url = re.search(rb'\nurl: "(.+)"', head)
    if url and chat_ids.id_at(url[1].decode(errors="replace")) in target.sessions:
        return True
    return any(id.encode() in head for id in target.sessions) or any(id.encode() in content for id in target.events)


def _may_hold_unnamed(target: Target, content: bytes) -> bool:
    """An event that was written by hand has an id that its file does not spell out."""
    return bool(target.events) and content.count(b"\n##") > content.count(b'"metadata":{"id":"')


def _session_ids(session: Session, ours: bool) -> list[str]:
    """Its id, and the one that importing it would give. None where the id is the user's words."""
    if not ours and (session.id == os.path.basename(session.path)[:-3] and not re.match("vt-|browser-", session.id)):
        return []
    names = [session.id, chat_ids.id_at(session.url)]
    return [name for name in dict.fromkeys(names) if len(name.split()) == 1]


def _masked_event(mask: Mask, event: Event, change: Change) -> Event:
    text, data = mask.text(event.text), mask.value(event.data)
    if (text, data) == (event.text, event.data):
        return event
    change.renamed[event.id] = new_id = ids.masked_id(event.id)
    change.events.append(masked := Event(new_id, event.type, event.time, text, data))
    return masked
