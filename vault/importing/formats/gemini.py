"""Gemini's activity log from Google Takeout, as JSON or HTML: a record for each prompt, newest first."""

import html
import os
import re
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta, timezone
from typing import NamedTuple

from vault import times
from vault.dates import read_moment
from vault.errors import CvError
from vault.importing import messages, records
from vault.importing.items import Conversation, Item
from vault.importing.messages import Message, text_of, time_of
from vault.importing.records import Record
from vault.importing.source_files import LARGEST_TEXT, MEBIBYTE, Skipped, SourceFile
from vault.store import chat_ids

# Older records name no chat, so a pause this long starts another.
CHAT_GAP_SECONDS = 30 * 60
_PRODUCT = re.compile(r'"(?:header|products)"\s*:\s*\[?\s*"[^"]*(?:Gemini|Bard)')
_PROMPTED = re.compile(r"(?:Prompted|Eingegebener Prompt:)\s")
_OTHER_ACTIVITY = re.compile(r"(?:Created Gemini Canvas|Gave feedback|Selected preferred|Used)\b")
_TITLES_TO_LEARN_FROM = 5
_RECORD = re.compile(r"""<div\s+class=["']outer-cell\b""")
_HEADER = re.compile(r"""mdl-typography--title["']>[^<]*(?:Gemini|Bard)""")
_CELL = re.compile(r"""<div\s+class=["']content-cell\b[^>]*>""")
_BREAK = re.compile(r"<br\s*/?>\s*?\n?")
_DATE = re.compile(
    r"(?=.*\d{4})(.{6,40}\d[:.]\d\d[:.]\d\d(?: ?[AaPp]\.?[Mm]\.?)?) ([A-Z]{2,5})(?:([-+−])(\d\d?):?(\d\d)?)?"
)
# Hours from UTC. AST, BST, CST, IST and PST each name several zones, so they are read only as this machine's own.
_ZONES = {
    "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3,
    "MSK": 3, "WAT": 1, "CAT": 2, "SAST": 2, "EAT": 3, "PKT": 5, "WIB": 7, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9,
    "AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "ART": -3,
    "ADT": -3, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10,
}  # fmt: skip
_MEND = "In Takeout, export My Activity as JSON."


class Activity(NamedTuple):
    title: str  # the prompt, after a word or two in the account's language
    answer: str  # HTML
    time: str
    chat: str  # its id, where the record has one


def is_json(file: SourceFile) -> bool:
    return records.has_keys(file, "header|products", "title") and bool(_PRODUCT.search(file.head))


def read_json(file: SourceFile) -> Iterator[Item]:
    found = []
    for number, record in enumerate(records.records(file), 1):
        try:
            if re.search("Gemini|Bard", f"{record.get('header')} {record.get('products')}"):
                found.append(activity(record))
        except records.SHAPE_ERRORS:
            yield Skipped(f"{file.name}, record {number}", "It is not laid out as Google's records are.")
    yield from conversations(file.name, found)


def activity(record: Record) -> Activity:
    answer = "".join(text_of(item.get("html")) for item in record.get("safeHtmlItem") or ())
    chat = chat_in(f"{record.get('details')} {record.get('titleUrl')}")
    return Activity(text_of(record.get("title")).strip(), answer, time_of(record.get("time")), chat)


def chat_in(text: str) -> str:
    addresses = re.findall(r"https://gemini\.google\.com/[\w/-]+", text)
    return next(filter(None, (chat_ids.site_and_id(address)[1] for address in addresses)), "")


def conversations(name: str, log: list[Activity]) -> Iterator[Item]:
    log = [each for each in log if not _OTHER_ACTIVITY.match(each.title)]
    prompts = _in_time_order(_prompts(log))
    if not prompts:
        raise CvError("It holds no prompts to Gemini. In Takeout choose My Activity, then Gemini Apps.")
    if others := len(log) - len(prompts):
        yield Skipped(name, f"{others:,} of its records have no answer and do not open as its prompts do.")
    groups: dict[str, list[Activity]] = {}
    unnamed: list[Activity] = []
    for prompt in prompts:
        if prompt.chat:
            groups.setdefault(prompt.chat, []).append(prompt)
        elif unnamed and times.seconds(prompt.time) - times.seconds(unnamed[-1].time) <= CHAT_GAP_SECONDS:
            unnamed.append(prompt)
        else:
            groups[prompt.time] = unnamed = [prompt]
    for number, group in enumerate(groups.values(), 1):
        try:
            yield conversation(group)
        except CvError as error:
            yield Skipped(f"{name}, chat {number}", str(error))


def conversation(prompts: list[Activity]) -> Conversation:
    """From one chat's prompts, oldest first, whose titles are the prompts alone."""
    from vault.importing.markup import html_to_markdown

    spoken = []
    for prompt in prompts:
        spoken.append(Message("user", prompt.title, prompt.time))
        spoken.append(Message("agent", prompt.answer and html_to_markdown(prompt.answer), prompt.time))
    return messages.conversation("gemini", prompts[0].chat, spoken)


def _prompts(log: list[Activity]) -> Iterator[Activity]:
    learnt = _shared_opening({each.title for each in log if each.answer and not _PROMPTED.match(each.title)})
    for each in log:
        if known := _PROMPTED.match(each.title):
            yield each._replace(title=each.title[known.end() :])
        elif each.answer or (learnt and each.title.startswith(learnt)):
            yield each._replace(title=each.title.removeprefix(learnt))


def _shared_opening(titles: set[str]) -> str:
    """The words for "Prompted" in another language."""
    shared = os.path.commonprefix(list(titles))[:60] if len(titles) >= _TITLES_TO_LEARN_FROM else ""  # noqa: RUF071
    opening = re.match(r".*?[:：]\s*|.*\s", shared)
    return opening[0] if opening else ""


def _in_time_order(prompts: Iterable[Activity]) -> list[Activity]:
    """Times are cut to the second, as in the HTML export. A record with none takes its neighbour's."""
    oldest_first = list(prompts)[::-1]
    time = next((each.time for each in oldest_first if each.time), "")
    if oldest_first and not time:
        raise CvError(f"None of its times can be read. {_MEND}")
    timed = [each._replace(time=(time := each.time or time)[:20] + "000Z") for each in oldest_first]
    return sorted(timed, key=lambda each: each.time)


def is_html(file: SourceFile) -> bool:
    if not file.head.lstrip().startswith("<") or "mdl-" not in file.head:
        return False
    with file.open_text() as page:  # a long style sheet comes before the first record
        start = page.read(MEBIBYTE)
    return bool(_RECORD.search(start) and _HEADER.search(start))


def read_html(file: SourceFile) -> Iterator[Item]:
    return conversations(file.name, [_html_activity(each) for each in _html_records(file) if _HEADER.search(each)])


def _html_records(file: SourceFile) -> Iterator[str]:
    unfinished = ""
    with file.open_text() as page:
        while part := page.read(max(MEBIBYTE, len(unfinished))):
            *finished, unfinished = _RECORD.split(unfinished + part)
            yield from finished
            if len(unfinished) > LARGEST_TEXT:
                raise CvError(f"One of its records is larger than {LARGEST_TEXT // MEBIBYTE} MiB. {_MEND}")
    yield unfinished


def _html_activity(record: str) -> Activity:
    """The first cell has the prompt, the date and the answer between line breaks. Later ones may name the chat."""
    _, body, *others = [*_CELL.split(record), ""]
    lines = _BREAK.split(body.strip().removesuffix("</div>"))
    texts = [html.unescape(re.sub(r"<[^<>]*>", "", line)) for line in lines]
    dates = {n: date for n, text in enumerate(texts) if n and (date := _DATE.fullmatch(" ".join(text[:200].split())))}
    # A prompt may quote a date on a line of its own. The record's is the last before the answer's markup.
    answer = next((n for n, line in enumerate(lines) if re.match(r"\s*<(?!a\b|img\b)\w", line)), len(lines))
    at = max((n for n in dates if n < answer), default=0)
    if not at:
        raise CvError(f"A record has no date that cv can read. {_MEND}")
    prompt, reply = "\n".join(texts[:at]).strip(), "<br>".join(lines[at + 1 :])
    has_reply = any(map(str.strip, texts[at + 1 :]))
    return Activity(prompt, reply if has_reply else "", _time(dates[at]), chat_in("".join(others)))


def _time(date: re.Match[str]) -> str:
    written, zone, sign, hours, minutes = date.groups()
    own = {time.tzname[1]: -time.altzone / 3600, time.tzname[0]: -time.timezone / 3600}
    try:
        offset = int(hours) + int(minutes or 0) / 60 if sign else (_ZONES | own)[zone]
        if sign in ("-", "−"):
            offset = -offset
        moment = read_moment(written, dayfirst=bool(re.match(r"\d\d?[./]", written)))
        return times.iso(moment.replace(tzinfo=timezone(timedelta(hours=offset))))
    except KeyError:
        mend = "Import it with TZ set to the account's zone, such as TZ=America/Chicago"
        raise CvError(f"cv cannot tell which zone {zone} is. {mend}, or export My Activity as JSON.") from None
    except (ValueError, OverflowError):
        raise CvError(f"cv cannot tell which time '{date[0]}' is. {_MEND}") from None
