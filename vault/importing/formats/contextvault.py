"""The files of a ContextVault vault or export: sessions, memory and links, and the threads that `cv share` writes."""

import json
import os
import re
from collections.abc import Iterator

from vault import ids
from vault.errors import CvError
from vault.events import Event
from vault.importing.items import Conversation, Item, Links, MemoryText
from vault.importing.source_files import SourceFile
from vault.memory import entry as memory
from vault.memory import memory_file
from vault.projects.registry import Project
from vault.sharing import share_file
from vault.store import chat_ids, markdown, session_file
from vault.store.links import checked_links

_SPEAKER = re.compile(r"^##[ \t]+(?:user|agent|assistant|note|decision|task|problem)[ \t]*$", re.I | re.M)
_SESSION_KEYS = {"platform", "conversation_id", "started_at", "event_count", "cv_format"}
_PLAIN_ID = re.compile(r"[A-Za-z0-9_-]{1,100}")
_LINKS = re.compile(r'\s*\{\s*(?:"version"[^,]*,\s*"links"|"links"\s*:\s*\[\s*\{\s*"(?:from|to|createdAt)")')
_DERIVED = re.compile(
    r'\s*(?:# ContextVault (?:Timeline|Prepared Context|Terminal Export)\b|\{[^{]*"(?:sessions_dir|sessionCount)")'
)
_OF_CV = ("project.json", "forgotten.txt", "pauses.json")


def is_share(file: SourceFile) -> bool:
    return share_file.is_share(file.head)


def read_share(file: SourceFile) -> Iterator[Item]:
    if file.size > share_file.LARGEST:
        raise CvError(share_file.TOO_LARGE)
    yield share_file.parse(file.text())


def is_session(file: SourceFile) -> bool:
    """A session or chat, as ContextVault's recorder, its browser extension and `cv` write it."""
    fields, body = markdown.split_front_matter(file.head)
    if "conversation_id" in fields or "event_count" in fields:
        return True
    in_a_vault = os.path.basename(os.path.dirname(file.name)) == "sessions" and file.name.lower().endswith(".md")
    described = bool(_SESSION_KEYS & fields.keys()) or {"id", "source"} <= fields.keys()
    return (described or in_a_vault) and bool(_SPEAKER.search(body))


def read_session(file: SourceFile) -> Iterator[Conversation]:
    share_file.refuse_unmarked(text := file.text())
    content = session_file.committed(text.encode())
    fields, _ = markdown.split_front_matter(file.head)
    session, events = session_file.parse(content, file.name, file.modified)
    if not events:
        raise CvError("It holds no messages.")
    former_id, ours = session.id, "cv_format" in fields
    site, native_id = chat_ids.site_and_id(session.url)
    if session.kind == "chat" and site:
        session.source = site
    if session.kind == "chat" and native_id and not ours:
        session.id, session.native_id = chat_ids.chat_id(site, native_id), native_id
    elif not fields.get("id") and not fields.get("conversation_id"):  # a file's name alone is not unique
        session.id = ids.CHAT_PREFIX if session.kind == "chat" else ""
        session.id += ids.stable_id(former_id, fields.get("started_at") or fields.get("date") or file.modified)
    else:
        session.id = _plain(session.id)
    if session.title == "Untitled":
        session.title = ""
    session.path, session.root = "", session.root or session.cwd
    yield Conversation(session, [_as_captured(event, ours) for event in events], former_id)


def _plain(name: str) -> str:
    """Ids become file names and lines of the forgotten list."""
    if _PLAIN_ID.fullmatch(name):
        return name
    prefix = ids.CHAT_PREFIX if name.startswith(ids.CHAT_PREFIX) else ""
    return prefix + ids.stable_id(name)


def _as_captured(event: Event, ours: bool) -> Event:
    event.id = _plain(event.id) if ours else ""
    if event.type == "edit":  # storing puts the path first again
        event.data["path"] = str(event.data.get("path", ""))
        event.text = event.text.removeprefix(event.data["path"]).removeprefix("\n")
    return event


def is_memory_entry(file: SourceFile) -> bool:
    return memory.MARK in file.head and memory.MARK in markdown.split_front_matter(file.head)[0]


def read_memory_entry(file: SourceFile) -> Iterator[Item]:
    yield memory.parse(file.read(), file.name, Project(""))


def is_extra(file: SourceFile) -> bool:
    """The links, `memory.md`, and the files that are made from the rest."""
    return _is_links(file) or _is_memory(file) or bool(_DERIVED.match(file.head)) or _in_a_vault(file, *_OF_CV)


def read_extra(file: SourceFile) -> Iterator[Item]:
    if _is_memory(file):
        yield MemoryText(memory_file.users_part(file.text()))
    elif _is_links(file):
        try:
            yield Links(checked_links(json.loads(file.text()), file.name))
        except (ValueError, RecursionError) as error:
            raise CvError(f"It is not valid JSON ({error}). Mend it, then import it again.") from None
    elif file.given:
        raise CvError("It was made from a vault's sessions. Import the vault's folder instead.")


def _is_links(file: SourceFile) -> bool:
    return bool(_LINKS.match(file.head)) or _in_a_vault(file, "links.json")


def _is_memory(file: SourceFile) -> bool:
    marked = file.base_name == memory_file.MEMORY_FILE and memory_file.START in file.head
    return marked or file.head.lstrip().startswith(memory_file.HEADING) or _in_a_vault(file, memory_file.MEMORY_FILE)


def _in_a_vault(file: SourceFile, *names: str) -> bool:
    return file.base_name in names and "sessions" in file.folder.names
