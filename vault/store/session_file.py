"""Reading and appending to session files, so that a crash leaves no half event.

An append starts with a NUL byte, which no stored text holds. Once all of it is on disk, that one byte becomes a
line feed. Readers stop at the NUL, and the next append cuts the file there.
"""

import os
import re
import time
from collections.abc import Set
from functools import lru_cache
from typing import BinaryIO

from vault import files, ids, paths, platform
from vault.errors import CvError, DamagedFileError
from vault.events import Event, Session
from vault.store import folders, known_ids, markdown, unfinished

_UNFINISHED = re.compile(rb"\0(?:## |#{0,2}\Z)")
_HINTS = re.compile(rb'^ended_at: "(.{24})"\nevent_count: (?=[\d ]{9}\n)(\d+) *\n', re.MULTILINE)
_EVENT_ID = re.compile(rb'\n<!-- context-event: \{"createdAt":"[^"]*","metadata":\{"id":"([^"]+)"')
_APPEND = re.compile(rb"\n## \w+\n" + _EVENT_ID.pattern)
_LINE_COUNT = re.compile(rb',"line_count":(\d{1,9})')
_FRONT_MATTER_BYTES = 4096
_USUAL_NAME = rf"(?:{ids.CHAT_PREFIX})?[0-9a-z]{{{ids.ID_LENGTH}}}\.md"
_EVENT_STARTS = [
    f"\n## {heading}\n\n<!-- context-event: ".encode()
    for heading in ("User", "Agent", "Decision", "Problem", "Task", "Note")
]
# A long import asks for thousands of new sessions, and spends at most this share of its time on looking for them.
_SEARCH_SHARE = 0.005
_moved: dict[str, tuple[float, dict[str, str]]] = {}  # by vaults folder: until when it holds, and `moved_files`


def relative_path(session: Session) -> str:
    """Where in a vault the session is written. The name is made from the id alone, so it is found without a search."""
    folder = {"chat": paths.CHATS, "document": paths.DOCUMENTS}.get(session.kind, paths.SESSIONS)
    return os.path.join(folder, re.sub(r"[^\w-]", "_", session.id) + ".md")


def locate(session: Session) -> str | None:
    """The session's file, in whichever vault and under whichever name it now is."""
    vaults, name = paths.vaults(), relative_path(session)
    candidates = (f"{vaults}/{vault}/{name}" for vault in files.names_in(vaults))
    if usual := next((path for path in candidates if os.access(path, os.F_OK)), None):
        return usual
    began = time.monotonic()
    until, found = _moved.get(vaults, (0, {}))
    if began > until or (session.id in found and not os.path.exists(found[session.id])):
        spent, found = time.thread_time(), moved_files()
        took = time.thread_time() - spent
        _moved[vaults] = (began + took / _SEARCH_SHARE if took > 0.001 else 0), found
    return found.get(session.id)


def moved_files() -> dict[str, str]:
    """The files that cv wrote and someone has renamed or filed in a subfolder, by session id."""
    found: dict[str, str] = {}
    is_usual = re.compile(_USUAL_NAME).fullmatch
    for vault in map(paths.vaults, sorted(files.names_in(paths.vaults()))):
        for folder, names in folders.session_folders(vault):
            for name in names:
                if not is_usual(name) or folder not in paths.SESSION_FOLDERS:
                    path = f"{vault}/{folder}/{name}"
                    found.setdefault(_id_in(path), path)
    found.pop("", None)
    return found


def vault_files() -> dict[str, str]:
    """Every session file by the name that cv gave it."""
    folders = [paths.vaults(vault, paths.SESSIONS) for vault in files.names_in(paths.vaults())]
    moved = {f"{id}.md": path for id, path in moved_files().items()}
    return moved | {name: f"{folder}/{name}" for folder in folders for name in files.names_in(folder)}


def usual_name(path: str) -> str:
    """The name that cv gave the file, should someone have changed it."""
    name = os.path.basename(path)
    return name if re.fullmatch(_USUAL_NAME, name) or not (id := _id_in(path)) else f"{id}.md"


def stated_id(path: str) -> str:
    """The id that reading the file would give its session, whoever wrote it. Nothing if it is damaged."""
    with open(path, "rb") as file:
        content = file.read(_FRONT_MATTER_BYTES)
        if b"\n---\n" not in content[3:]:
            content += file.read()
    try:
        return stated_session(content, path).id
    except CvError:
        return ""


def stated_session(content: bytes, path: str) -> Session:
    """Only the front matter is parsed, unless the file ends that in an unusual way."""
    return parse(b"".join(content.partition(b"\n---\n")[:2]), path, 0)[0]


def _id_in(path: str) -> str:
    try:
        head = files.read_bytes(path, _FRONT_MATTER_BYTES) if os.path.isfile(path) else b""
    except OSError:
        return ""
    return markdown.split_front_matter(head.decode(errors="replace"))[0].get("id", "") if is_own(head) else ""


def committed(content: bytes) -> bytes:
    """The content without an append that is under way or was cut short."""
    cut = _UNFINISHED.search(content) if b"\0" in content else None
    return content[: cut.start()] if cut and content[cut.start() - 1] else content


def without_torn_start(content: bytes) -> bytes:
    """The content without the heading or comment of an event, if the file was cut short in the middle of it."""
    start = content.rfind(b"\n\n#") + 1
    if start and len(tail := content[start:]) > 1 and b"-->" not in tail:
        for opening in _EVENT_STARTS:
            if opening.startswith(tail) or (tail.startswith(opening) and b"\n" not in tail[len(opening) :]):
                return content[:start]
    return content


def lacks_front_matter(path: str) -> bool:
    """Whether the file was cut short before its first event could begin, so that it holds nothing to keep."""
    if os.path.getsize(path) >= _FRONT_MATTER_BYTES:
        return False
    content = files.read_bytes(path)
    return b'---\nid: "'.startswith(content[:9]) and b"\n---" not in content and b"\n## " not in content


def seems_cut(path: str) -> bool:
    """Whether a file that cv wrote lacks its end: a line or its line feed, or the event whose time it last noted."""
    try:
        if not os.path.isfile(path):
            return False
        if lacks_front_matter(path):
            return bool(re.fullmatch(_USUAL_NAME, os.path.basename(path)))
        content = committed(files.read_bytes(path))
    except OSError:  # the index names it as damaged
        return False
    if not (hints := _HINTS.search(content, 0, _FRONT_MATTER_BYTES)):
        return False
    if not content.endswith(b"\n") or without_torn_start(content) != content or _lacks_last_lines(content):
        return True
    return b'{"createdAt":"' + hints[1] not in content and int(hints[2]) > 0


def _lacks_last_lines(content: bytes) -> bool:
    if not (start := last_event_start(content)):
        return False
    comment, closed, body = content[start:].partition(b" -->\n")
    stated = _LINE_COUNT.search(comment)
    return bool(closed) and body.count(b"\n") < (int(stated[1]) if stated else 1)


def possibly_cut(path: str) -> dict[str, str]:
    """By id, the text of the last event, and of any that lacks its final line feed because a cut was appended to."""
    status = os.stat(path)
    return _possibly_cut(path, status.st_ctime_ns, status.st_size)


@lru_cache(maxsize=4)
def _possibly_cut(path: str, *_version: int) -> dict[str, str]:
    with open(path, "rb") as file:
        front = own_front_matter(file)
        file.seek(0)
        content = without_torn_start(committed(file.read()))
    starts = [match.start() for match in _APPEND.finditer(content)] if front else []
    spans = zip(starts, [*starts[1:], len(content)], strict=False)
    blocks = (content[start:end] for start, end in spans if end == len(content) or content[end - 1] != ord("\n"))
    return {event.id: event.text for block in blocks for event in parse(front + block, path, 0)[1][:1]}


def read(path: str) -> tuple[Session, list[Event]]:
    with open(path, "rb") as file:
        return parse(committed(file.read()), path, os.fstat(file.fileno()).st_mtime)


def parse(content: bytes, path: str, modified: float, parts: list[str] | None = None) -> tuple[Session, list[Event]]:
    """`parts` is as for `markdown.parse_session`."""
    if b"\0" in content[:64]:
        raise DamagedFileError(path, "it is not UTF-8 text")
    text = without_torn_start(content).decode(errors="replace").replace("\0", "\ufffd")
    session, events = markdown.parse_session(text, os.path.basename(path)[:-3], modified, parts)
    session.path = path
    return session, events


def is_own(content: bytes) -> bool:
    """Whether cv wrote the file that starts so, rather than ContextVault or a person."""
    front_matter_end = max(content.find(b"\n---", len(b"---")), 0)
    return b"\ncv_format: " in content[:front_matter_end]


def own_front_matter(file: BinaryIO) -> bytes:
    """The front matter of a file just opened, if cv wrote it. Else nothing."""
    front, closed, _ = file.read(_FRONT_MATTER_BYTES).partition(b"\n---\n")
    return front + closed if is_own(front + closed) else b""


def own_session(path: str) -> Session:
    """As `own_front_matter`, parsed. Of a file that cv did not write, only the name is used."""
    with open(path, "rb") as file:
        return parse(own_front_matter(file), path, 0)[0]


def parse_addition(front_matter: bytes, added: bytes, path: str) -> tuple[Session, list[Event]] | None:
    """The events that `append` wrote in this part of a file. None if anything else was written there."""
    if added and not _APPEND.match(added):
        return None
    session, events = parse(front_matter + added, path, 0)
    # An event written by hand takes its id and time from those before it.
    return (session, events) if len(events) == len(_EVENT_ID.findall(added)) else None


def last_event_start(content: bytes) -> int:
    """Where the last event that `append` wrote begins, or 0."""
    start = len(content)
    while (start := content.rfind(b"\n## ", 0, start)) > 0:
        if _APPEND.match(content, start):
            return start
    return 0


def hints_span(content: bytes) -> tuple[int, int]:
    """The part of a file that an append changes in place."""
    hints = _HINTS.search(content, 0, _FRONT_MATTER_BYTES)
    return hints.span() if hints else (0, 0)


def write(path: str, session: Session, events: list[Event], *, durable: bool = True) -> None:
    folders.write_through_links(path, markdown.render_session(session, events), durable=durable)


def event_ids(path: str) -> Set[str]:
    with open(path, "rb") as file:
        return _scan(file, path)[0]


def event_ids_in(content: bytes) -> set[str]:
    """Of the events that cv wrote, found without parsing."""
    return {found.decode(errors="replace") for found in _EVENT_ID.findall(committed(content))}


def append(path: str, events: list[Event]) -> list[Event]:
    """Add the events that the file lacks, and return them. The caller holds the vault's lock."""
    try:
        with open(path, "r+b") as file:
            before = os.fstat(file.fileno())
            known, length = _scan(file, path)
            events = unfinished.settled([event for event in events if event.id not in known], known)
            if not events:
                return []
            block = "".join(map(markdown.render_event, events)).encode()
            file.seek(length)
            file.truncate()
            file.write(b"\0" + block[1:])
            file.flush()
            platform.sync(file.fileno())
            os.pwrite(file.fileno(), block[:1], length)
            if hints := _HINTS.search(os.pread(file.fileno(), _FRONT_MATTER_BYTES, 0)):
                ended_at = max(hints[1].decode(errors="replace"), *(event.time for event in events))
                updated = markdown.render_hints(ended_at, len(known) + len(events)).encode()
                if len(updated) == len(hints[0]):
                    os.pwrite(file.fileno(), updated, hints.start())
            platform.sync(file.fileno())
            known_ids.extend(path, before, os.fstat(file.fileno()), known, {event.id for event in events})
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    return events


def _scan(file: BinaryIO, path: str) -> tuple[set[str], int]:
    """The file's event ids and committed length."""
    status = os.fstat(file.fileno())
    if (known := known_ids.recall(path, status)) is not None:
        return known, status.st_size
    content = without_torn_start(committed(file.read()))
    known = event_ids_in(content)
    if len(content) == status.st_size:  # an unfinished append can end without changing the size
        known_ids.keep(path, status, known)
    return known, len(content)
