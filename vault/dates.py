"""Dates as people type them after `--since` and `--until`."""

import re
from datetime import datetime, timedelta

from vault import times
from vault.errors import UsageError

_UNIT_SECONDS = {
    "m min mins minute minutes": 60,
    "h hr hrs hour hours": 3600,
    "d day days": 86400,
    "w wk wks week weeks": 7 * 86400,
    "mo month months": 30 * 86400,
    "y yr yrs year years": 365 * 86400,
}
_DAYS_BACK = {"today": 0, "yesterday": 1}
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


def parse_date(text: str, *, end: bool = False) -> str:
    """The stored form of the first moment that `text` names, or with `end` the last."""
    try:
        first, last = _span(" ".join(text.split()), datetime.now())
        return times.iso(last if end else first)
    except (ValueError, OverflowError):
        raise UsageError(f"'{text}' is not a date. Write it like 2w, yesterday, 2026-12-01 or '1 Dec 2026'.") from None


def parse_duration(text: str) -> float:
    """In seconds."""
    seconds = _seconds(" ".join(text.lower().split()))
    if not seconds or seconds > 100 * max(_UNIT_SECONDS.values()):
        raise UsageError(f"'{text}' is not a length of time. Write it like 90m, 8h, 30d or 1y.")
    return seconds


def _seconds(words: str) -> float | None:
    if length := re.fullmatch(r"(\d+(?:\.\d+)?|an? )? ?([a-z]+)", words):
        for names, unit in _UNIT_SECONDS.items():
            if length[2] in names.split():
                return unit * (float(length[1]) if length[1] and length[1][0].isdigit() else 1)
    return None


def _span(text: str, now: datetime) -> tuple[datetime, datetime]:
    words = text.lower()
    if words == "now":
        return now, now
    if (ago := _seconds(words.removeprefix("last ").removeprefix("past ").removesuffix(" ago"))) is not None:
        moment = now - timedelta(seconds=ago)
        return moment, moment
    weekdays = {name: (now.weekday() - day) % 7 for day, full in enumerate(_WEEKDAYS) for name in (full, full[:3])}
    days_back = _DAYS_BACK | weekdays | {f"last {name}": days or 7 for name, days in weekdays.items()}
    if words in days_back:
        day = datetime(now.year, now.month, now.day) - timedelta(days=days_back[words])
        return day, day + timedelta(days=1, milliseconds=-1)
    return _calendar_span(text, now)


def read_moment(text: str, *, default: datetime | None = None, dayfirst: bool = False) -> datetime:
    """dateutil's reading. All that it cannot read is a ValueError, also a time zone that it would pass over."""
    import warnings

    from dateutil.parser import UnknownTimezoneWarning, parse

    try:
        with warnings.catch_warnings(action="error", category=UnknownTimezoneWarning):
            return parse(text, default=default, dayfirst=dayfirst)
    except (ArithmeticError, UnknownTimezoneWarning) as error:
        raise ValueError(text) from error


def _calendar_span(text: str, now: datetime) -> tuple[datetime, datetime]:
    if text.isdigit() and len(text) not in (4, 8):
        raise ValueError(text)
    # Whatever the text leaves out is taken from the start, or the end, of the year (of the day, for a bare time).
    start, end = datetime(now.year, 1, 1), datetime(now.year, 12, 31, 23, 59, 59, 999_000)
    if re.fullmatch(r"\d\d?(:\d\d)*( ?[ap]m)?", text, re.IGNORECASE):
        start, end = (datetime.combine(now, moment.time()) for moment in (start, end))
    first, last = read_moment(text, default=start), read_moment(text, default=end)
    if re.match(r"\d\d?[-/.]\d", text) and (other := read_moment(text, default=start, dayfirst=True)) != first:
        raise UsageError(f"'{text}' could be {first:%Y-%m-%d} or {other:%Y-%m-%d}. Write the one that you mean.")
    if not re.search(r"\d{4}", text) and first.timestamp() > now.timestamp() + 86400:
        return _calendar_span(f"{text} {now.year - 1}", now)  # "1 Dec", typed in January
    return first, last
