"""Changing one member of a JSON file that may hold comments, and leaving every other byte as its owner wrote it."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_STRING = r'"(?>(?:[^"\\]++|\\.)*)"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/|\A\ufeff", re.DOTALL)
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])")
_KEY = re.compile(rf"[\s,]*+({_STRING})\s*+:\s*+")


class _Member(NamedTuple):
    key: str
    start: int
    value_start: int
    end: int


def loads(text: str) -> dict[str, Any]:
    """Raises ValueError unless it is an object, or blank."""
    value = json.loads(_strict(text).rstrip(" \t\r\n") or "{}")
    if not isinstance(value, dict):
        raise ValueError("it holds no JSON object")
    return value


def with_member(text: str, table: str, name: str, value: object) -> str:
    """`text` must load, and `table` in it must be an object or missing."""
    text = text if _strict(text).strip() else f"{text}\n{{}}\n".lstrip("\n")
    top = _strict(text).index("{")
    if not (outer := _member(text, top, table)):
        return _inserted(text, top, table, {name: value}, "  ")
    if inner := _member(text, outer.value_start, name):
        return text[: inner.value_start] + _dumped(text, value, "    ") + text[inner.end :]
    return _inserted(text, outer.value_start, name, value, "    ")


def without_member(text: str, table: str, name: str) -> str:
    """The member must exist. An emptied table goes too, unless it is all the file has: Copilot CLI needs it."""
    outer, inner = _table_and_member(text, table, name)
    others = text[outer.value_start + 1 : inner.start] + text[inner.end : outer.end - 1]
    removed = inner if others.strip(", \t\r\n") or len(loads(text)) == 1 else outer
    plain = _blanked(_COMMENT, text)
    before, after = text[: removed.start], text[removed.end :]
    if (comma := len(plain) - len(plain[removed.end :].lstrip())) < len(plain) and plain[comma] == ",":
        after = text[removed.end : comma] + text[comma + 1 :]
    elif plain[comma := len(plain[: removed.start].rstrip()) - 1] == ",":
        before = text[:comma] + text[comma + 1 : removed.start]
    if not before.rstrip().endswith(("{", ",")) or "//" in before.rstrip().rpartition("\n")[2]:
        return before.rstrip(" \t") + after.removeprefix("\r").removeprefix("\n")  # a comment keeps its line's end
    is_emptied = before.rstrip().endswith("{") and after.lstrip().startswith("}")
    return before.rstrip() + (after.lstrip() if is_emptied else after)


def with_items(text: str, table: str, name: str, items: list[str]) -> str:
    """At the start of the list `name`, which is made if it is missing or empty."""
    if not loads(text).get(table, {}).get(name):
        return with_member(text, table, name, items)
    start = _table_and_member(text, table, name)[1].value_start + 1
    indent = re.split(r"\S", text[start:], maxsplit=1)[0]
    return text[:start] + "".join(f"{indent}{json.dumps(item)}," for item in items) + text[start:]


def without_items(text: str, table: str, name: str, items: list[str]) -> str:
    """The list must exist. If it holds nothing else, it goes too."""
    if all(item in items for item in loads(text)[table][name]):
        return without_member(text, table, name)
    for item in map(re.escape, map(json.dumps, items)):
        while True:
            _, inner = _table_and_member(text, table, name)
            pattern = re.compile(rf"{item}(?P<after>\s*+,)|(?P<before>,)\s*+{item}(?=\s*+\])")
            if not (found := pattern.search(_blanked(_COMMENT, text), inner.value_start, inner.end)):
                break
            start, end = found.span()
            if found["after"]:  # a comment between the item and its comma stays, as does one that ends the line before
                head = text[:start].rstrip()
                head = text[:start] if "//" in head.rpartition("\n")[2] else head
                text = head + text[found.start("after") : end - 1] + text[end:]
            else:
                between = text[start + 1 : text.rindex('"', 0, end - 1)]
                text = text[:start] + (between if between.strip() else "") + text[end:]
    return text


def _table_and_member(text: str, table: str, name: str) -> tuple[_Member, _Member]:
    outer = _member(text, _strict(text).index("{"), table)
    inner = outer and _member(text, outer.value_start, name)
    assert outer
    assert inner
    return outer, inner


def _inserted(text: str, brace: int, key: str, value: object, indent: str) -> str:
    """As the first member, where no comma or comment of the owner's is in the way."""
    newline, rest = _newline(text), text[brace + 1 :]
    member = f"{newline}{indent}{json.dumps(key)}: {_dumped(text, value, indent)}"
    if next(_members(text, brace), None):
        member += ","
    elif rest.startswith("}"):
        member += newline + indent[2:]
    return text[: brace + 1] + member + rest


def _dumped(text: str, value: object, indent: str) -> str:
    return json.dumps(value, indent=2).replace("\n", _newline(text) + indent)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _member(text: str, brace: int, key: str) -> _Member | None:
    return {member.key: member for member in _members(text, brace)}.get(key)


def _members(text: str, brace: int) -> Iterator[_Member]:
    strict, end = _strict(text), brace + 1
    while found := _KEY.match(strict, end):
        _, end = json.JSONDecoder().raw_decode(strict, found.end())
        yield _Member(json.loads(found[1]), found.start(1), found.end(), end)


def _strict(text: str) -> str:
    """Plain JSON of the same length."""
    return _blanked(_LAST_COMMA, _blanked(_COMMENT, text))


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: found[1] or " " * len(found[0]), text)
