"""Taking out of unpacked snapshots what was forgotten, on any machine."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator

from backup import sources
from backup.restore.live_merge import Staged, is_list
from vault import files, paths, times
from vault.edit.forget.returning_files import ForgetScreen
from vault.store import exclusions

# For a file's name, each machine's newest snapshot that has the file, and the file's content there.
Newest = Callable[[str], Iterable[tuple[Staged, bytes]]]


def screen(part: Staged, forgotten: set[str], newest: Newest, *, settled: bool) -> list[str]:
    """Returns notices for the user.

    `settled` means that the snapshot's own machine did all that forgetting, before the snapshot. Only then can
    exports and generated memory, whose origins cannot be traced, come back as they were.
    """
    if not forgotten:
        return []

    def copies(path: str) -> Iterator[bytes]:
        for time, heeded, content in _other_copies(f"{sources.VAULTS}/{path}", newest):
            # A file that starts with NULs is damaged.
            if b"\0" not in content[:64] and (passed := ForgetScreen(time, forgotten, heeded).passed(path, content)):
                yield passed

    screens = {time: ForgetScreen(time, forgotten, part.forgotten, copies) for time in set(part.times.values())}
    for name, time in list(part.times.items()):
        if (
            name == sources.CONFIG
            or is_list(name)
            or (settled and time == part.origin.time and not sources.is_session(name))
        ):
            continue
        if name.split("/")[2:3] == ["exports"]:
            part.discard(name)
            continue
        content = files.read_bytes(part.path(name))
        passed = screens[time].passed(name.partition("/")[2], content)
        if passed is None:
            part.discard(name)
        elif passed != content:
            modified = os.stat(part.path(name)).st_mtime_ns  # by which a sync tells whose words count
            files.write_atomically(part.path(name), passed, durable=False)
            os.utime(part.path(name), ns=(modified, modified))
    kept = {name.split("/")[1] for name in part.times if "/" in name}
    for vault in set(files.names_in(part.path(sources.VAULTS))) - kept:
        shutil.rmtree(part.path(f"{sources.VAULTS}/{vault}"))
    return [
        f"{path} of snapshot {part.origin.id} may hold forgotten text, so "
        + ("a masked copy came in its place." if f"{sources.VAULTS}/{path}" in part.times else "it was left out.")
        for one in screens.values()
        for path in one.withheld
    ]


def _other_copies(name: str, newest: Newest) -> Iterator[tuple[str, set[str], bytes]]:
    """This machine's first. Each with its time and the forgotten list that went with it."""
    if os.path.isfile(paths.data(name)):
        yield times.now(), exclusions.forgotten_ids(), files.read_bytes(paths.data(name))
    for part, content in newest(name):
        yield part.origin.time, part.forgotten, content
