"""What must never be captured: the ids of forgotten things, and the times when capture was paused.

Both lists cover every project, and live in the personal vault so that backups hold them.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from vault import files, paths, times, uptime
from vault.errors import DamagedFileError
from vault.events import Event
from vault.ids import CHAT_PREFIX
from vault.projects.registry import PERSONAL_ID, all_projects, personal
from vault.store.unfinished import twin_ids

Pause = dict[str, Any]
Span = tuple[str, str]

# They hold only ids and times, and every project depends on them.
FORGOTTEN_FILE, PAUSES_FILE = LISTS = ("forgotten.txt", "pauses.json")
_DRIFT_SECONDS = 2  # two clocks that part by more than this were set
_LIVE_SECONDS = 10
_LONGEST_SLEEP_SECONDS = 7 * 86400  # a clock that jumps further was wrong


def forgotten_ids() -> set[str]:
    """Of sessions and events."""
    return read_forgotten(paths.vaults(PERSONAL_ID, FORGOTTEN_FILE))


def read_forgotten(path: str) -> set[str]:
    """With those of the file's conflict copies."""
    return {line for each in paths.with_copies(path) for line in files.read_text(each).split()}


def is_list(path: str) -> bool:
    """Whether it is one of the two lists, or a conflict copy of one."""
    return any(paths.is_copy_of(path, paths.vaults(PERSONAL_ID, each)) for each in LISTS)


def add_forgotten(forgotten: Iterable[str], *, but: Iterable[str] = ()) -> None:
    """Those in `but` leave the list."""
    vault = personal()
    with files.Lock(vault.path):
        lines = sorted((forgotten_ids() | set(forgotten)) - set(but))
        text = "".join(f"{line}\n" for line in lines)
        files.write_atomically(vault.file(FORGOTTEN_FILE), text.encode(errors="replace"))  # an id edited by hand


def stamp(kind: str, name: str) -> str:
    """A line of the forgotten list: copies of this `project`, `file` or session `header` made until now are void."""
    return f"{kind}:{name}@{times.now()}"


def stamps(forgotten: Iterable[str]) -> dict[str, str]:
    """The latest time of each, by `kind:name`."""
    return dict(sorted(line.rpartition("@")[::2] for line in forgotten if "@" in line))


def is_header_void(session_id: str, forgotten: Iterable[str]) -> bool:
    """Whether the session's front matter once held something that has been forgotten."""
    return f"header:{session_id}" in stamps(forgotten)


def pauses() -> list[Pause]:
    """Each has `from`, and `to` once it has ended. docs/reference/vault-format.md lists the other fields."""
    return read_pauses(paths.vaults(PERSONAL_ID, PAUSES_FILE))


def read_pauses(path: str) -> list[Pause]:
    """With those of the file's conflict copies. A pause that any of them has ended is over."""
    listed = _pauses_in(path)
    for copy in paths.with_copies(path)[1:]:
        with suppress(DamagedFileError):  # a restore sets a damaged list aside under such a name
            listed = _united(listed, _pauses_in(copy), take_ends=True)
    return listed


def _united(listed: list[Pause], added: Iterable[Pause], *, take_ends: bool) -> list[Pause]:
    united = {pause["from"]: pause for pause in listed}
    for pause in added:
        kept = united.setdefault(pause["from"], pause)
        if take_ends and "to" in pause and "to" not in kept:
            united[pause["from"]] = pause
        _withhold_in(united[pause["from"]], [*_ids(kept, "withheld"), *_ids(pause, "withheld")])
    return [united[start] for start in sorted(united)]


def _pauses_in(path: str) -> list[Pause]:
    listed = [pause for pause in files.read_json(path, []) if isinstance(pause, dict) and "from" in pause]
    try:
        for pause in listed:
            pause |= {key: times.iso(str(pause[key])) for key in ("from", "to", "not_before") if key in pause}
            _correct_end(pause)
            _spans(pause, widest=True)  # raises for a duration that is out of range
    except ValueError as error:
        raise DamagedFileError(path, error) from None
    return listed


def add_pauses(added: Iterable[Pause]) -> None:
    """Of two pauses that began together, the one already here stays, and gains the ids that the other withholds."""
    with files.Lock(personal().path):
        _save(_united(pauses(), added, take_ends=False))


def withhold(event_ids: Iterable[str]) -> None:
    """A chat's page gives no times, so what recording saw there during a pause is kept out by its ids."""
    with files.Lock(personal().path):
        listed = pauses()
        if listed:
            _withhold_in(listed[-1], event_ids)
        _save(listed)


def withheld_ids() -> set[str]:
    return {event_id for pause in pauses() for event_id in _ids(pause, "withheld")}


def keep_corrected_ends() -> None:
    """An end that lies in the future shows itself only until the clock gets there, so its correction is saved."""
    doubtful = [pause for pause in pauses() if "uptime" in pause and "to" in pause]
    if any(pause not in files.read_json(paths.vaults(PERSONAL_ID, PAUSES_FILE), []) for pause in doubtful):
        with files.Lock(personal().path):
            _save(pauses())


def paused_since() -> str | None:
    return next((pause["from"] for pause in pauses() if "to" not in pause), None)


def set_paused(paused: bool, meanwhile: Iterable[Event] = ()) -> bool:
    """Returns whether that was a change. `meanwhile` is what is known to have happened during the pause that ends."""
    with files.Lock(personal().path):
        if paused == bool(paused_since()):
            return False
        if paused:
            begun = {"from": times.now(), "uptime": uptime.mark()}
            if (written := _last_written()) > _shifted(begun["from"], _DRIFT_SECONDS):
                begun["not_before"] = written
            updated = [*pauses(), begun]
        else:
            updated = [pause if "to" in pause else _ended(pause, meanwhile) for pause in pauses()]
        _save(updated)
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
        barred.update(_ids(pause, "events"))
        spans += _spans(pause, widest=session_id.startswith(CHAT_PREFIX))  # a chat site has its own clock
    kept = [event for event in events if not within(spans, event.time)] if spans else list(events)
    return [event for event in kept if barred.isdisjoint(twin_ids(event))] if barred else kept


def _ids(pause: Pause, key: str) -> list[str]:
    return str(pause.get(key, "")).split()


def _withhold_in(pause: Pause, event_ids: Iterable[str]) -> None:
    if united := {*_ids(pause, "withheld"), *event_ids}:
        pause["withheld"] = " ".join(sorted(united))


def _save(listed: list[Pause]) -> None:
    if listed != files.read_json(path := paths.vaults(PERSONAL_ID, PAUSES_FILE), []):
        files.write_json(path, listed)


def _last_written() -> str:
    """A time that has certainly been, whatever the clock says."""
    folders = [project.file(paths.SESSIONS) for project in all_projects()]
    return times.iso(max([paths.installation() / 1e9, *map(os.path.getmtime, filter(os.path.exists, folders))]))


def _ended(pause: Pause, meanwhile: Iterable[Event] = ()) -> Pause:
    ended: Pause = {key: value for key, value in pause.items() if key != "uptime"} | {"to": times.now()}
    lasted = uptime.since(str(pause.get("uptime")))
    if lasted is None or abs(times.seconds(ended["to"]) - times.seconds(pause["from"]) - lasted) > _DRIFT_SECONDS:
        ended["uptime"] = uptime.mark()  # either clock may be the wrong one
        if lasted is not None:
            ended["lasted"] = round(lasted, 3)
            by_the_disk = times.iso(_last_saved())
            if by_the_disk > _shifted(pause["from"], _DRIFT_SECONDS):
                ended.setdefault("not_before", by_the_disk)
    spans = [] if lasted is None else _spans(ended, widest=False)
    # A command that was begun in the pause may end after it.
    if hidden := {event.id for event in meanwhile if "awaits" in event.data or not within(spans, event.time)}:
        ended["events"] = " ".join(sorted(hidden))
    return ended


def _last_saved() -> float:
    candidates = paths.with_copies(paths.vaults(PERSONAL_ID, PAUSES_FILE))
    return os.path.getmtime(next(filter(os.path.exists, candidates)))


def _correct_end(pause: Pause) -> None:
    """Take back an end that was noted by a clock that ran ahead, and has been put right since."""
    now = times.now()
    if "uptime" in pause and pause["from"] <= now and _shifted(now, _DRIFT_SECONDS) < pause.get("to", ""):
        pause["to"] = max(pause["from"], _shifted(now, -max(0, uptime.at_least_since(str(pause["uptime"])))))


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
        if widest:  # a virtual machine's sleep looks like a clock set forward, and is part of the pause
            may_have_slept = "not_before" not in pause and end <= min(now, _shifted(start, _LONGEST_SLEEP_SECONDS))
            return [by_old_clock, by_new_clock] + ([(start, end)] if may_have_slept else [])
        end = min(end, by_old_clock[1])
    elif start < pause.get("not_before", "") <= end:
        start = pause["not_before"]
    if start < now < end and not widest:  # the clock was set back since, and what happens just now is not paused
        return [(start, _shifted(now, -_LIVE_SECONDS)), (_shifted(now, 0.001), end)]
    return [(start, end)]


def _shifted(time: str, seconds: float) -> str:
    return times.iso(times.seconds(time) + seconds)
