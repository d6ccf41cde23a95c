"""What must never be captured: the ids of forgotten things, and the times when capture was paused.

Both lists cover every project, and live in the personal vault so that backups hold them.
"""

from __future__ import annotations

from vault import files, paths, times, uptime
from vault.errors import DamagedFileError
from vault.projects.registry import PERSONAL_ID, personal
from vault.store.markdown import CHAT_PREFIX
from vault.store.unfinished import twin_ids

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from vault.model import Event

    Pause = dict[str, Any]
    Span = tuple[str, str]

FORGOTTEN_FILE = "forgotten.txt"
PAUSES_FILE = "pauses.json"
_DRIFT_SECONDS = 2  # two clocks that part by more than this were set
_LIVE_SECONDS = 10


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


def pauses() -> list[Pause]:
    """Each has `from`, and `to` once it has ended.

    If the clock was set meanwhile, `lasted` has its true seconds, and `events` the ids that no time gives away.
    """
    return read_pauses(paths.vaults(PERSONAL_ID, PAUSES_FILE))


def read_pauses(path: str) -> list[Pause]:
    listed = [pause for pause in files.read_json(path, []) if isinstance(pause, dict) and "from" in pause]
    try:
        for pause in listed:
            pause |= {key: times.iso(str(pause[key])) for key in ("from", "to") if key in pause}
            _spans(pause, widest=True)  # raises for a duration that is out of range
    except ValueError as error:
        raise DamagedFileError(path, error) from None
    return listed


def add_pauses(added: Iterable[Pause]) -> None:
    """Of two pauses that began together, the one already here stays."""
    vault = personal()
    with files.Lock(vault.path):
        before = pauses()
        united = {pause["from"]: pause for pause in (*added, *before)}
        if len(united) > len(before):
            files.write_json(vault.file(PAUSES_FILE), [united[start] for start in sorted(united)])


def paused_since() -> str | None:
    return next((pause["from"] for pause in pauses() if "to" not in pause), None)


def set_paused(paused: bool, meanwhile: Iterable[Event] = ()) -> bool:
    """Returns whether that was a change. `meanwhile` is what is known to have happened during the pause that ends."""
    vault = personal()
    with files.Lock(vault.path):
        if paused == bool(paused_since()):
            return False
        if paused:
            updated = [*pauses(), {"from": times.now(), "uptime": uptime.mark()}]
        else:
            updated = [pause if "to" in pause else _ended(pause, meanwhile) for pause in pauses()]
        files.write_json(vault.file(PAUSES_FILE), updated)
    return True


def spans_so_far() -> list[Span]:
    """All times that an event of the pause that is on may have."""
    return [span for pause in pauses() if "to" not in pause for span in _spans(_ended(pause), widest=True)]


def within(spans: list[Span], time: str) -> bool:
    return any(start <= time < end for start, end in spans)


def allowed(session_id: str, events: Iterable[Event]) -> list[Event]:
    barred = forgotten_ids()
    if session_id in barred:
        return []
    spans = []
    for pause in pauses():
        barred.update(str(pause.get("events", "")).split())
        spans += _spans(pause, widest=session_id.startswith(CHAT_PREFIX))  # a chat site has its own clock
    kept = [event for event in events if not within(spans, event.time)] if spans else list(events)
    return [event for event in kept if barred.isdisjoint(twin_ids(event))] if barred else kept


def _ended(pause: Pause, meanwhile: Iterable[Event] = ()) -> Pause:
    ended: Pause = {"from": pause["from"], "to": times.now()}
    lasted = uptime.since(str(pause.get("uptime")))
    if lasted is not None and abs(times.seconds(ended["to"]) - times.seconds(pause["from"]) - lasted) > _DRIFT_SECONDS:
        ended["lasted"] = round(lasted, 3)
    spans = _spans(ended, widest=False)
    # A command that was begun in the pause may end after it.
    if hidden := {event.id for event in meanwhile if "awaits" in event.data or not within(spans, event.time)}:
        ended["events"] = " ".join(sorted(hidden))
    return ended


def _spans(pause: Pause, *, widest: bool) -> list[Span]:
    """The times that can only be the pause's or, if `widest`, all that may be."""
    start, now = pause["from"], times.now()
    if "to" not in pause:
        began = _shifted(now, -(uptime.since(str(pause.get("uptime"))) or 0))  # by the clock as it is now
        was_set_back = _shifted(began, _DRIFT_SECONDS) < start
        return [(began if was_set_back else start, times.FOREVER)]
    end = pause["to"]
    if isinstance(lasted := pause.get("lasted"), float):
        by_old_clock, by_new_clock = (start, _shifted(start, lasted)), (_shifted(end, -lasted), end)
        if widest:  # a virtual machine's sleep looks like a clock set forward, but is not taken back
            return [by_old_clock, by_new_clock, (start, end)] if end <= now else [by_old_clock, by_new_clock]
        end = min(end, by_old_clock[1])
    if start < now < end and not widest:  # the clock was set back since, and what happens just now is not paused
        return [(start, _shifted(now, -_LIVE_SECONDS)), (_shifted(now, 0.001), end)]
    return [(start, end)]


def _shifted(time: str, seconds: float) -> str:
    return times.iso(times.seconds(time) + seconds)
