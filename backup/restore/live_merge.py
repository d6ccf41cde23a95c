"""Merging unpacked snapshots into this machine's vaults and settings. Nothing that is here is lost."""

import filecmp
import os
import re
import shutil
from collections.abc import Callable
from typing import NamedTuple

from backup import sources
from vault import files, ids, paths
from vault.edit import vault_merge
from vault.edit.vault_merge import Order
from vault.errors import CvError, DamagedFileError
from vault.memory.entry_merge import merge_moved
from vault.projects import registry
from vault.projects.registry import PERSONAL_ID, PROJECT_FILE, Project
from vault.store import exclusions, folders, session_file
from vault.store.forgotten_text import with_masked_lines
from vault.store.links import LINKS_FILE, drop_links, read_links_file

FORGOTTEN = f"{sources.VAULTS}/{PERSONAL_ID}/{exclusions.FORGOTTEN_FILE}"
PAUSES = f"{sources.VAULTS}/{PERSONAL_ID}/{exclusions.PAUSES_FILE}"
_HINT_LINES = re.compile(rb"^(?:ended_at|event_count): .*", re.MULTILINE)


def is_list(name: str) -> bool:
    return paths.is_copy_of(name, FORGOTTEN) or paths.is_copy_of(name, PAUSES)


class Origin(NamedTuple):
    """A snapshot or, by default, a sync, whose files are as new as can be, whatever the two clocks say."""

    machine: str
    id: str = "of a sync"
    time: str = "9999-01-01T00:00:00.000Z"


class Staged:
    """Files that wait in a private folder to be merged. Every sync waits for this module, so it is no dataclass."""

    def __init__(self, origin: Origin, folder: str, homes: dict[str, Project] | None = None) -> None:
        self.origin = origin
        self.folder = folder
        self.homes = homes or {}  # the project here for each vault, where that is settled
        self.times: dict[str, str] = {}  # each file, and when the snapshot that it came from was made
        self.forgotten: set[str] = set()

    def path(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def discard(self, name: str) -> None:
        if self.times.pop(name, None):
            files.remove(self.path(name))

    def rewrite(self, name: str, content: bytes) -> None:
        """The file keeps its time, by which a sync tells whose words count."""
        status = os.stat(path := self.path(name))
        files.write_atomically(path, content, durable=False)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def vaults(self) -> dict[str, list[str]]:
        """The files of each vault, the personal one first, without the lists that cover every project."""
        found: dict[str, list[str]] = {}
        for name in sorted(self.times, key=lambda name: not name.startswith(f"{sources.VAULTS}/{PERSONAL_ID}/")):
            if name.count("/") > 1 and not is_list(name):
                found.setdefault(name.split("/")[1], []).append(name)
        return found


def place(staged: list[Staged], forgotten: set[str], notices: list[str], standing: Order = "equal") -> int:
    """Returns how many files were added or changed. `forgotten` is what the snapshots were screened for."""
    changed, pauses = 0, []
    news = set(exclusions.stamps(forgotten - exclusions.forgotten_ids()))
    if any(PAUSES in part.times for part in staged):
        _set_aside_if_damaged(paths.data(PAUSES), exclusions.read_pauses)
    for part in staged:
        pauses += _ended_pauses(part, notices)
        for name in list(filter(is_list, part.times)):
            part.discard(name)
        vaults = part.vaults()
        # Two projects of one snapshot are two here as well, though one began as a copy of the other.
        apart = {*vaults, *files.names_in(part.path(sources.VAULTS))}
        for vault, names in vaults.items():
            # This is most of the work, and is done while capture can still write.
            for name in names if os.path.isdir(paths.vaults(vault)) else ():
                if os.path.isfile(paths.data(name)) and _adds_nothing(part.path(name), paths.data(name), name):
                    part.discard(name)
            with files.Lock(paths.vaults()):
                if not exclusions.forgotten_ids() <= forgotten:
                    raise CvError("Something was forgotten during the restore or sync. Run it again.")
                if not (added := [name for name in names if name in part.times]):
                    continue
                if vault not in part.homes:
                    record = files.read_expendable(part.path(f"{sources.VAULTS}/{vault}/{PROJECT_FILE}"))
                    part.homes[vault] = registry.counterpart(vault, record, apart)
                if news:
                    _mask_alike(part, vault, added, news)
                changed += _place_vault(part, vault, added, forgotten, notices, standing)
        for name in part.times:
            if name.count("/") == 1 and not os.path.lexists(paths.data(name)):
                os.rename(part.path(name), os.path.join(files.make_folder(paths.vaults()), name.partition("/")[2]))
                changed += 1
    _unite_forgotten(forgotten)
    if pauses:
        exclusions.add_pauses(pauses)
    config = next((part.path(sources.CONFIG) for part in staged if sources.CONFIG in part.times), None)
    return changed + bool(config and _place_config(config, notices))


def _mask_alike(part: Staged, vault: str, names: list[str], news: set[str]) -> None:
    """Where another machine has since masked text in memory or links, merging would keep the line both ways."""
    for name in names:
        local = part.homes[vault].file(sources.in_vault(name))
        if f"file:{ids.stable_id(name.partition('/')[2])}" in news and os.path.isfile(local):
            masked = with_masked_lines(files.read_bytes(local), files.read_bytes(part.path(name)))
            folders.write_through_links(local, masked)


def _place_vault(
    part: Staged, vault: str, names: list[str], forgotten: set[str], notices: list[str], standing: Order
) -> int:
    folder = part.path(f"{sources.VAULTS}/{vault}")
    record, project = files.read_expendable(os.path.join(folder, PROJECT_FILE)), part.homes[vault]
    moved = merge_moved(folder, project)
    names = [name for name in names if sources.is_session(name) or os.path.lexists(part.path(name))]
    if not os.path.lexists(project.path) and _clashes_with_nothing(names, record):
        os.rename(folder, project.path)
        changed = len(names)
    else:
        _unite_forgotten(forgotten)
        for file, read in ((PROJECT_FILE, lambda path: files.read_json(path, {})), (LINKS_FILE, read_links_file)):
            if _set_aside_if_damaged(project.file(file), read):
                notices.append(f"{project.file(file)} was damaged, and is now {file}.damaged.")
            _set_aside_if_damaged(os.path.join(folder, file), read)
        changed = sum(
            _place_whole(part.path(name), project.file(sources.in_vault(name)), name)
            for name in names
            if os.path.exists(part.path(name))
        )
        is_ours = part.origin.machine == ids.machine_id()
        changed += vault_merge.merge_vault(folder, Project(project.id), "later" if is_ours else standing)
    if project.id != vault:  # a repository's git folder may still hold the old id
        project.update(merged=[vault])
    if forgotten:
        drop_links(project, forgotten)
    return changed + moved


def _set_aside_if_damaged(path: str, read: Callable[[str], object]) -> bool:
    try:
        read(path)
    except DamagedFileError:
        os.replace(path, f"{path}.damaged")
        return True
    return False


def _clashes_with_nothing(names: list[str], record: dict[str, object]) -> bool:
    sessions = {sources.in_vault(name) for name in names}
    for project in registry.all_projects():
        if project.name.casefold() == str(record.get("name")).casefold():
            return False
        for folder in paths.SESSION_FOLDERS:
            if not sessions.isdisjoint(f"{folder}/{name}" for name in files.names_in(project.file(folder))):
                return False
    return True


def _adds_nothing(source: str, local: str, name: str) -> bool:
    if filecmp.cmp(source, local, shallow=False):
        return True
    return sources.is_session(name) and _comparable(local).startswith(_comparable(source))


def _place_whole(source: str, target: str, name: str) -> bool:
    """Move the file in, byte for byte, where merging has nothing to add: the one here is only its beginning."""
    if sources.is_session(name):
        fits = os.path.isfile(target) and _comparable(source).startswith(_comparable(target))
    elif os.path.isfile(target):
        fits = os.path.getsize(target) == 0
    else:  # merging keeps a project's name unique, and would pass over an export
        fits = os.path.basename(name) != PROJECT_FILE
    if fits:
        files.make_folder(os.path.dirname(target))
        with open(source, "rb") as file:  # a link may lead to another disk
            files.write_streamed(os.path.realpath(target), lambda copy: shutil.copyfileobj(file, copy))
        files.remove(source)
    return fits


def _comparable(path: str) -> bytes:
    front_matter, line, events = session_file.committed(files.read_bytes(path)).partition(b"\n---\n")
    return _HINT_LINES.sub(b"", front_matter) + line + events


def _unite_forgotten(forgotten: set[str]) -> None:
    if not forgotten <= exclusions.forgotten_ids():
        exclusions.add_forgotten(forgotten)


def _ended_pauses(part: Staged, notices: list[str]) -> list[dict[str, str]]:
    """A pause that was still on in the snapshot ends there, or it would stop capture on this machine for good."""
    try:
        pauses = exclusions.read_pauses(part.path(PAUSES))
    except DamagedFileError:
        return []
    here = {pause["from"] for pause in exclusions.pauses()}
    if any("to" not in pause and pause["from"] not in here for pause in pauses) and not exclusions.paused_since():
        notices.append("Capture was paused when the snapshot was made. It is not paused here; `cv pause` pauses it.")
    return [pause | {"to": pause.get("to", part.origin.time)} for pause in pauses]


def _place_config(source: str, notices: list[str]) -> bool:
    target = paths.CONFIG()
    if os.path.isfile(target) and filecmp.cmp(source, target, shallow=False):
        return False
    import tomllib

    from vault.settings.config_file import validate  # pydantic is slow to load

    reason = "This machine's settings were kept." if files.read_text(target).strip() else ""
    if not reason:
        try:
            validate(tomllib.loads(files.read_text(source)), "The backup's config.toml")
        except (CvError, tomllib.TOMLDecodeError) as error:
            reason = f"The backup's settings were not applied, as this cv cannot use them ({error})"
    if reason:
        target = paths.RESTORED_CONFIG()
        notices.append(f"{reason} The backup's are in {target}.")
    folders.write_through_links(target, files.read_bytes(source))
    return not reason
