"""The records of a JSON export, one at a time, whatever its size."""

import io
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

from vault.errors import CvError
from vault.importing.items import Conversation
from vault.importing.walking import LARGEST_TEXT, MEBIBYTE, Entry, Skipped

Record = dict[str, Any]
# What reading a record of another shape than its site's raises.
SHAPE_ERRORS = (AttributeError, KeyError, IndexError, TypeError, ValueError, RecursionError)
_SURROGATES = re.compile(r"\\u[dD](?:[89abAB]\w\w\\u[dD][c-fC-F]\w\w|([89a-fA-F]\w\w))")
_PAIR_LENGTH = len(r"\ud83d\udc1d")
_WRAPPED = re.compile(r'"conversations"\s*:\s*\[')


def has_keys(entry: Entry, *patterns: str) -> bool:
    """Whether it is JSON whose start has a key for each pattern."""
    is_json = re.match(r'\s*(?:\[\s*(?:null\s*,\s*)*)?\{\s*["}]', entry.head)
    return bool(is_json) and all(re.search(rf'"(?:{pattern})"\s*:', entry.head) for pattern in patterns)


def conversations(entry: Entry, convert: Callable[[Record], Conversation]) -> Iterator[Conversation | Skipped]:
    for number, chat in enumerate(records(entry), 1):
        try:
            yield convert(chat)
        except CvError as error:
            yield Skipped(f"{entry.name}, chat {number}", str(error))
        except SHAPE_ERRORS:
            yield Skipped(f"{entry.name}, chat {number}", "It is not laid out as this site's chats are.")


def records(entry: Entry) -> Iterator[Any]:
    """The items of an array, of `{"conversations": […]}`, or the file's objects: one, or one on each line."""
    import ijson

    is_array = entry.head.lstrip().startswith("[")
    prefix = "item" if is_array else "conversations.item" if _WRAPPED.search(entry.head) else ""
    count = 0
    with io.TextIOWrapper(entry.open(), entry.encoding, "replace") as text:
        source = _Source(text)
        try:
            for record in ijson.items(source, prefix, use_float=True, multiple_values=True, buf_size=MEBIBYTE // 4):
                source.since_record, count = 0, count + 1
                yield record
        except ijson.JSONError as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise CvError(
                f"Its JSON is damaged or cut short after {count:,} records ({cause}). Export or download it again."
            ) from None


class _Source:
    """JSON without halves of surrogate pairs, which the parser garbles or stops at."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self.since_record = 0

    def read(self, size: int) -> bytes:
        parts = [self._take(size)]
        while "\\" in parts[-1][-_PAIR_LENGTH:]:  # never stop inside an escape or a pair of them
            parts.append(self._take(_PAIR_LENGTH * 8))
        return _SURROGATES.sub(_mended, "".join(parts)).encode()

    def _take(self, size: int) -> str:
        self.since_record += len(part := self._text.read(size))
        if self.since_record > LARGEST_TEXT:
            raise CvError(f"One of its chats is larger than {LARGEST_TEXT // MEBIBYTE} MiB. Remove it from the file.")
        return part


def _mended(match: re.Match[str]) -> str:
    start = match.start()
    while start and match.string[start - 1] == "\\":
        start -= 1
    if (match.start() - start) % 2:  # its backslash is itself escaped, so only what follows can be a half
        return match[0] if match[1] else match[0][:6] + r"\ufffd"
    return r"\ufffd" if match[1] else match[0]
