"""Codex's usage limits as events."""

from collections.abc import Iterator

from agent.adapter.records import Record
from vault import ids, times
from vault.events import Event, limit_event

NEAR_PERCENT = 90


class Limits:
    """Usage is reported after every reply. It is worth one warning in each window, and one event a turn when spent."""

    def __init__(self, session_id: str) -> None:
        self._session_id = session_id
        self._warned: dict[str, str] = {}  # until when, by window
        self._fullest: tuple[float, str] | None = None
        self.reached_this_turn = False

    def state(self) -> Record:
        return {"warned": dict(self._warned), "fullest": self._fullest, "reached": self.reached_this_turn}

    def restore(self, state: Record) -> None:
        self._warned, self._fullest, self.reached_this_turn = dict(state["warned"]), state["fullest"], state["reached"]

    def report(self, limits: Record, time: str) -> Iterator[Event]:
        windows = {name: _window(limits[name], time) for name in ("primary", "secondary") if limits.get(name)}
        if not windows:
            return
        self._fullest = max(windows.values())
        # Bought credits carry on past the plan's allowance.
        if self._fullest[0] >= 100 and not (limits.get("credits") or {}).get("has_credits"):
            yield from self.reached(time)
            return
        for name, (percent, resets_at) in windows.items():
            window = f"{limits.get('limit_id')} {name}"
            if percent < NEAR_PERCENT:
                self._warned.pop(window, None)
            elif time >= self._warned.get(window, ""):
                self._warned[window] = resets_at if resets_at > time else times.FOREVER
                event_id = ids.stable_id(self._session_id, "near limit", name, time)
                yield limit_event(event_id, time, reached=False, resets_at=resets_at or None, used_percent=percent)

    def reached(self, time: str) -> Iterator[Event]:
        if not self.reached_this_turn:
            self.reached_this_turn = True
            percent, resets_at = self._fullest if self._fullest and self._fullest[0] >= NEAR_PERCENT else (None, "")
            event_id = ids.stable_id(self._session_id, "limit", time)
            yield limit_event(event_id, time, reached=True, resets_at=resets_at or None, used_percent=percent)


def _window(window: Record, time: str) -> tuple[float, str]:
    resets_at = window.get("resets_at")
    if resets_at is None and window.get("resets_in_seconds") is not None:
        resets_at = times.seconds(time) + window["resets_in_seconds"]
    return round(float(window["used_percent"]) * 100) / 100, times.iso_or(resets_at, "")
