"""What may come in from another machine: which vault it is for, and nothing that reaches past the limit."""

import os
from collections.abc import Mapping
from typing import Any

from backup import sources
from backup.restore.live_merge import Staged
from backup.sync import inventory
from backup.sync.peers import Limit
from backup.sync.wire import LARGEST_FILE
from vault import files, paths
from vault.errors import CvError
from vault.memory import store
from vault.projects import registry
from vault.projects.registry import PERSONAL_ID, PROJECT_FILE, Project
from vault.store import copies, folders, links, session_file

MOST_VAULTS, MOST_FILES = 10_000, 1_000_000
# Of a project's record, only these travel. The rest would point cv at folders of this machine.
IDENTITY = ("remotes", "root_commits", "trees", "folders")
_MOST_VALUES, _LONGEST_VALUE, _LONGEST_NAME = 1000, 1000, 100


def too_large(name: str) -> str:
    return f"{name} is larger than {LARGEST_FILE // 10**6} MB, and was left out."


def record_of(record: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a `project.json` that travels."""
    name = record.get("name")
    is_fit = isinstance(name, str) and inventory.is_plain_name(name) and len(name) <= _LONGEST_NAME
    kept: dict[str, Any] = {"name": name} if is_fit else {}
    for key in IDENTITY:
        if isinstance(values := record.get(key), list):
            texts = [value for value in values[:_MOST_VALUES] if isinstance(value, str) and value.isprintable()]
            is_path = key in ("trees", "folders")
            kept[key] = [text for text in texts if len(text) <= _LONGEST_VALUE and (not is_path or text[:1] == "/")]
    return kept


def homes(records: Mapping[str, Mapping[str, Any]], limit: Limit) -> dict[str, Project]:
    """The project here for each of that machine's vaults that the limit lets in."""
    if len(records) > MOST_VAULTS:
        raise CvError(f"It has more than {MOST_VAULTS:,} projects, which is more than a sync takes.")
    found = {}
    for vault, record in records.items():
        if inventory.is_plain_name(vault) and (vault.casefold() != PERSONAL_ID or limit.covers(vault)):
            home = Project(vault) if vault == PERSONAL_ID else registry.counterpart(vault, record_of(record), records)
            if limit.covers(home.id) and not os.path.isfile(home.path):
                found[vault] = home
    return found


def stage_records(part: Staged, records: Mapping[str, Mapping[str, Any]], limit: Limit) -> None:
    """A machine with a limit must not say what belongs to a project, or it could draw other folders into it."""
    for vault in part.vaults():
        record = record_of(records[vault])
        if limit.projects is not None or vault == PERSONAL_ID:
            record = {key: value for key, value in record.items() if key == "name"}
        if vault != PERSONAL_ID and str(record.get("name")).casefold() == PERSONAL_ID:
            del record["name"]
        name = f"{sources.VAULTS}/{vault}/{PROJECT_FILE}"
        files.write_json(part.path(name), {"format": registry.FORMAT_VERSION, **record}, durable=False)
        part.times[name] = part.origin.time


def turn_away(part: Staged, limit: Limit) -> list[str]:
    """A merge follows a session or an entry to whichever vault has it, so those of other vaults must not get there."""
    outside = limit.outside() if part.times else []
    held = {os.path.basename(path).casefold() for project in outside for path in folders.session_paths(project.path)}
    if held:
        vaults = tuple(project.file("") for project in outside)
        held |= {_file_name(id) for id, path in session_file.moved_files().items() if path.startswith(vaults)}
    entries = {each.id for project in outside for each in store.copies(project)}
    notices = []
    for name in list(part.times):
        path, inner = part.path(name), sources.in_vault(name)
        try:
            if inner == links.LINKS_FILE:
                given = links.read_links_file(path)
                kept = [one for one in given if held.isdisjoint(map(_file_name, (one["from"], one["to"])))]
                if kept != given:
                    files.write_json(path, {"version": 1, "links": kept}, durable=False)
            elif store.is_entry_file(inner):
                if store.read_file(path, Project("")).id in entries:
                    part.discard(name)
            elif held and paths.is_session_file(inner) and not _admit_session(part, name, held):
                part.discard(name)
        except CvError:
            notices.append(f"{name} is damaged there, and was left out.")
            part.discard(name)
    return notices


def _admit_session(part: Staged, name: str, held: set[str]) -> bool:
    """False if it is one of the sessions `held` outside. Else it loses whatever would rename or join their threads."""
    content = files.read_bytes(path := part.path(name))
    stated = session_file.stated_session(content, path)
    if not held.isdisjoint((os.path.basename(path).casefold(), _file_name(stated.id))):
        return False
    joins = _file_name(stated.parent) in held
    if joins or b'"of"' in content or b"\\u006" in content:  # JSON can spell that key with escapes
        copy = copies.parse(content, path, os.path.getmtime(path))
        titles = [each for each in copy.events if each.type == "title" and _file_name(each.data.get("of")) in held]
        if joins or titles:
            copy.session.parent = "" if joins else stated.parent
            copy.events = [event for event in copy.events if event not in titles]
            part.rewrite(name, copy.render())
    return True


def _file_name(session_id: object) -> str:
    return f"{session_id}.md".casefold()
