"""Working out what another machine's forgets change here. It writes nothing.

Only ids travel, and never a forgotten text. This machine finds that text in its own copy of what the other has masked.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from difflib import SequenceMatcher

from vault import files, ids, paths, times
from vault.edit.forget.forget_plan import Change, files_of, forgotten_entries
from vault.edit.workspace import adopted_originals
from vault.errors import CvError
from vault.events import FORGOTTEN_MARK
from vault.memory import entry, store
from vault.memory.memory_file import MEMORY_FILE
from vault.projects.registry import Project
from vault.redaction import redact
from vault.store import copies, exclusions, session_file
from vault.store.forgotten_text import Mask, with_masked_lines

# The path of each file that has arrived, by the id of its project here and its name in the vault.
Arrived = Mapping[tuple[str, str], str]
_LINE = re.compile(r"\S{1,300}")
_TOKEN = re.compile(rf"{re.escape(FORGOTTEN_MARK)}|\w+|\W")
_MOST_TOKENS, _MOST_TEXTS = 20_000, 100


class Masks(Mask):
    """Several texts at once."""

    def __init__(self, masks: list[Mask]) -> None:
        self._text, self._masks = "", masks

    def may_be_in(self, content: bytes) -> bool:
        return any(mask.may_be_in(content) for mask in self._masks)

    def text(self, text: str) -> str:
        for mask in self._masks:
            text = mask.text(text)
        return text


def allowed(lines: set[str], spared: list[Project]) -> set[str]:
    """Those that are well formed, and name nothing that the `spared` vaults hold."""
    held = set[str]()
    for project in spared if lines else ():
        for id in project.all_ids:
            held |= {f"project:{id}", f"file:{ids.stable_id(f'{id}/{MEMORY_FILE}')}"}
        held |= {name for each in store.copies(project) for name in (each.id, f"entry:{each.id}")}
        for path, content in _sessions(project):
            held |= {id := session_file.stated_id(path), f"header:{id}", *_event_ids(path, content)}
    fit = (line for line in lines if _LINE.fullmatch(line) and line.isprintable())
    return {line for line in fit if line not in held and (line.rpartition("@")[0] or line) not in held}


def masked_texts(news: set[str], arrived: Arrived) -> Mask | None:
    """The texts that the files which arrived have masked, and that this machine's copies still hold."""
    stamped = exclusions.stamps(news)
    texts: set[str] = set()
    for (project_id, name), path in arrived.items():
        local = Project(project_id).file(name)
        if os.path.isfile(local) and FORGOTTEN_MARK.encode() in (theirs := files.read_bytes(path)):
            with suppress(CvError):  # a damaged file tells nothing
                for ours, masked in _pairs(name, local, files.read_bytes(local), theirs, news, stamped):
                    texts |= _masked_in(ours, masked)
    masks = []
    for text in sorted(texts, key=len, reverse=True)[:_MOST_TEXTS]:
        with suppress(CvError):  # no forget takes a text of that length
            masks.append(Mask(text))
    return Masks(masks) if masks else None


def plan(news: set[str], projects: list[Project], arrived: Arrived) -> list[Change]:
    """A masked event gives way to its copy among the files that have `arrived`."""
    stamped, before = exclusions.stamps(news), exclusions.forgotten_ids()
    sessions = {name: path for (_, name), path in arrived.items() if paths.is_session_file(name)}
    changes = []
    for project in projects:
        for path, content in _sessions(project):
            id = session_file.stated_id(path)
            if id in news or f"header:{id}" in stamped or not news.isdisjoint(_event_ids(path, content)):
                names = (path[len(project.path) + 1 :], *(f"{folder}/{id}.md" for folder in paths.SESSION_FOLDERS))
                theirs = next(filter(None, map(sessions.get, names)), "")
                with suppress(CvError):  # no look-up reads a damaged file, and `cv doctor` names it
                    changes += _session_change(path, content, theirs, before, news, f"header:{id}" in stamped)
        changes += _memory_change(project, stamped, arrived.get((project.id, MEMORY_FILE), ""))
    entries = [each for project in projects for each in store.copies(project)]
    shortened = {change.session.id for change in changes if change.session and change.events}
    # Only the other machine's own lines join the forgotten list.
    return changes + [Change(each.path, each.content) for each in forgotten_entries(entries, news, shortened)]


def forgotten_projects(news: set[str], projects: list[Project]) -> list[Project]:
    stamped = exclusions.stamps(news)
    return [each for each in projects if any(f"project:{id}" in stamped for id in each.all_ids)]


def _session_change(
    path: str, content: bytes, theirs: str, before: set[str], news: set[str], is_header_void: bool
) -> list[Change]:
    ours = copies.parse(content, path, os.stat(path).st_mtime)
    if ours.session.id in news:
        return [Change(path, None, ours.session)]
    ours.spare_new_notes(content, before)
    arrived = [copies.read(theirs, main=False)] if theirs else []
    others = [copy for copy in arrived if copy.session.id == ours.session.id]
    gone = [event for event in ours.events if event.id in news]
    # Their front matter is no use if it is from before one of this machine's own forgets.
    if clean := [copy for copy in others if is_header_void and before.isdisjoint(event.id for event in copy.events)]:
        ours.session, ours.properties, ours.preamble = clean[0].session, clean[0].properties, clean[0].preamble
    if not (gone or clean):
        return []
    united = copies.unite([ours, *others], before | news)
    kept = {event.id for event in united.events}
    erased = [event for event in gone if ids.surviving_id(event.id, news) not in kept]
    rendered = united.render() if united.events or united.preamble else None
    new_name = os.path.basename(session_file.relative_path(united.session)) if is_header_void else ""
    return [] if rendered == content else [Change(path, rendered, united.session, erased, new_name=new_name)]


def _memory_change(project: Project, stamped: dict[str, str], theirs: str) -> list[Change]:
    if not os.path.isfile(path := project.file(MEMORY_FILE)):
        return []
    if any(times.iso(os.stat(path).st_mtime) <= stamped.get(f"project:{id}", "") for id in project.all_ids):
        return [Change(path)]
    if not any(f"file:{ids.stable_id(f'{id}/{MEMORY_FILE}')}" in stamped for id in project.all_ids):
        return []
    masked = with_masked_lines(content := files.read_bytes(path), files.read_bytes(theirs) if theirs else b"")
    masked = redact(masked.decode(errors="surrogateescape")).encode(errors="surrogateescape")  # for `--secrets`
    return [] if masked == content else [Change(path, masked)]


def _pairs(
    name: str, path: str, ours: bytes, theirs: bytes, news: set[str], stamped: dict[str, str]
) -> Iterator[tuple[str, str]]:
    """Each text here with what may be its masked form. Nobody's edit by hand may pass for a forget."""
    if paths.is_session_file(name):
        local, other = (copies.parse(content, path, 0) for content in (ours, theirs))
        masked = {event.id: event for event in other.events}
        for event in local.events:
            twin = masked.get(ids.surviving_id(event.id, news))
            # Two machines that mask different texts in one event give it the same new id.
            if twin and (event.id in news or FORGOTTEN_MARK in event.text):
                yield event.text, twin.text
        if f"header:{local.session.id}" in stamped:
            yield local.session.title, other.session.title
    elif store.is_entry_file(name):
        one, two = (entry.parse(content, path, Project("")) for content in (ours, theirs))
        if f"entry:{one.id}" in stamped:
            yield from ((one.summary, two.summary), (one.evidence, two.evidence))
    elif name == MEMORY_FILE and any(key.startswith("file:") for key in stamped):
        lines = (content.decode(errors="replace").split("\n") for content in (ours, with_masked_lines(ours, theirs)))
        yield from zip(*lines, strict=True)


def _masked_in(ours: str, theirs: str) -> set[str]:
    """The parts of `ours` for which `theirs` has the mark. None, unless the two differ in nothing but marks."""
    if ours == theirs or FORGOTTEN_MARK not in theirs:
        return set()
    one, two = _TOKEN.findall(ours), _TOKEN.findall(theirs)
    start = _shared_start(one, two)
    end = _shared_start(one[start:][::-1], two[start:][::-1])
    one, two = one[start : len(one) - end], two[start : len(two) - end]
    if max(len(one), len(two)) > _MOST_TOKENS:
        return set()
    found = set()
    for tag, *span in SequenceMatcher(None, one, two).get_opcodes():
        here, there = "".join(one[span[0] : span[1]]), "".join(two[span[2] : span[3]])
        before, mark, after = there.partition(FORGOTTEN_MARK)
        if tag == "equal" or FORGOTTEN_MARK in here:
            continue
        if not mark:
            return set()
        if FORGOTTEN_MARK not in after and here.startswith(before) and here.endswith(after):
            found.add(here[len(before) : len(here) - len(after)])
    # Where a title or an output was cut, only a piece of the text was masked, and that piece may be a common word.
    whole = (text for text in found if not any(cut in ours for cut in (f"{text}…", f"{text}\n[…", f"…]\n{text}")))
    return {text for text in whole if text.casefold() not in theirs.casefold()}


def _shared_start(one: list[str], two: list[str]) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, two, strict=False)) if a != b), min(len(one), len(two)))


def _sessions(project: Project) -> Iterator[tuple[str, bytes]]:
    """With the copies that lie elsewhere in the vault, and those that `cv init` set aside."""
    for folder in (project.path, *adopted_originals(project)):
        for path in files_of(folder):
            content = files.read_bytes(path)
            if paths.is_session_file(path[len(folder) + 1 :]) or session_file.is_own(content):
                yield path, content


def _event_ids(path: str, content: bytes) -> Iterable[str]:
    stated = session_file.event_ids_in(content)
    if content.count(b"\n##") > len(stated):  # an event that was written by hand does not spell out its id
        with suppress(CvError):
            return stated | {event.id for event in session_file.parse(content, path, 0)[1]}
    return stated
