"""What must never be captured: the ids of forgotten things, and the times when capture was paused.

Both lists cover every project, and live in the personal vault so that backups hold them.
"""

from __future__ import annotations

from vault import files, paths, times
from vault.projects.registry import PERSONAL_ID, personal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from vault.model import Event

FORGOTTEN_FILE = "forgotten.txt"
PAUSES_FILE = "pauses.json"


def forgotten_ids() -> set[str]:
    """Of sessions and events."""
    return set(files.read_text(paths.vaults(PERSONAL_ID, FORGOTTEN_FILE)).split())


def add_forgotten(forgotten: Iterable[str]) -> None:
    vault = personal()
    with files.Lock(vault.path):
        lines = sorted(forgotten_ids() | set(forgotten))
        text = "".join(f"{line}\n" for line in lines)
        files.write_atomically(vault.file(FORGOTTEN_FILE), text.encode(errors="replace"))  # an id edited by hand


def stamp(kind: str, name: str) -> str:
    """A line of the forgotten list: copies of this `project`, `file` or session `header` made until now are void."""
    return f"{kind}:{name}@{times.now()}"


def stamps(forgotten: Iterable[str]) -> list[tuple[str, str]]:
    """Each as `kind:name` and time."""
    return [line.rpartition("@")[::2] for line in forgotten if "@" in line]


def pauses() -> list[dict[str, str]]:
    """Each has `from`, and `to` once it has ended."""
    return read_pauses(paths.vaults(PERSONAL_ID, PAUSES_FILE))


def read_pauses(path: str) -> list[dict[str, str]]:
    listed = files.read_json(path, [])
    return [pause for pause in listed if isinstance(pause, dict) and "from" in pause]


def add_pauses(added: Iterable[dict[str, str]]) -> None:
    """Of two pauses that began together, the one already here stays."""
    vault = personal()
    with files.Lock(vault.path):
        before = pauses()
        united = {pause["from"]: pause for pause in (*added, *before)}
        if len(united) > len(before):
            files.write_json(vault.file(PAUSES_FILE), [united[start] for start in sorted(united)])


def paused_since() -> str | None:
    return next((pause["from"] for pause in pauses() if "to" not in pause), None)


def set_paused(paused: bool) -> bool:
    """Returns whether that was a change."""
    vault = personal()
    with files.Lock(vault.path):
        if paused == bool(paused_since()):
            return False
        now = times.now()
        updated = [*pauses(), {"from": now}] if paused else [pause | {"to": pause.get("to", now)} for pause in pauses()]
        files.write_json(vault.file(PAUSES_FILE), updated)
    return True


def allowed(session_id: str, events: Iterable[Event]) -> list[Event]:
    forgotten = forgotten_ids()
    if session_id in forgotten:
        return []
    kept = [event for event in events if event.id not in forgotten]
    for pause in pauses():
        kept = [event for event in kept if not pause["from"] <= event.time < pause.get("to", "9999")]
    return kept
