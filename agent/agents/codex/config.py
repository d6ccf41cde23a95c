"""Codex's files of settings: reading one, and changing one so that its comments and layout stay."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from vault import files
from vault.errors import CvError

MAIN_FILE = "config.toml"

Table = dict[str, Any]

# To tomlkit, the comments above a table are the end of the one before. So they ride on the table's own line meanwhile.
_COMMENTED_HEADER = re.compile(r"(?m)^((?:[ \t]*#.*\n)+\n*)([ \t]*\[.*\].*)$")
_RIDING_COMMENTS = re.compile("(?m)^(.*) #\ue000(.*)$")
_LINE_END = "\ue001"


def settings(path: str | os.PathLike[str]) -> Table:
    try:
        return tomllib.loads(files.read_text(str(path)))
    except tomllib.TOMLDecodeError as error:
        raise CvError(f"{path} is not valid TOML: {error}.") from None


def merged(text: str, before: Table, after: Table, *, overrule: bool) -> str:
    """The text with the changes from `before` to `after`. May raise ValueError.

    A value that was changed in the text too stays, unless we `overrule` it.
    """
    newline, text = "\r\n" if "\r\n" in text else "\n", text.replace("\r\n", "\n")
    for path, value in _changes(tomllib.loads(text), before, after, overrule):
        text = _with(text, path, value)
    return text.replace("\n", newline)


def _changes(current: Table, before: Table, after: Table, overrule: bool) -> Iterator[tuple[list[str], Any]]:
    """Each as the path of a key and its value, which is None for a removal."""
    for key in after | before:  # removals last, or a table with no line of its own could vanish meanwhile
        now, old, new = current.get(key), before.get(key), after.get(key)
        if new in (old, now):
            continue
        if isinstance(now, dict) and all(isinstance(each, dict | None) for each in (old, new)) and (new or now != old):
            yield from (([key, *path], value) for path, value in _changes(now, old or {}, new or {}, overrule))
        elif now == old or overrule:
            yield [key], new


def _with(text: str, path: list[str], value: Any) -> str:
    """tomlkit gets some layouts wrong, such as a new table below a dotted key. A value written inline is safer."""
    import tomlkit  # slow to import, and seldom needed

    _put(wanted := tomllib.loads(text), path, value)
    riding = _COMMENTED_HEADER.sub(lambda found: f"{found[2]} #\ue000" + found[1].replace("\n", _LINE_END), text)
    for inline in (False, True):
        with suppress(tomlkit.exceptions.TOMLKitError, ValueError, LookupError):
            _put(document := tomlkit.parse(riding), path, value, inline=inline)
            edited = _RIDING_COMMENTS.sub(r"\2\1", document.as_string()).replace(_LINE_END, "\n")
            if tomllib.loads(edited) == wanted:
                return edited
    raise ValueError(f"its layout has no place for {'.'.join(path)}")


def _put(document: Table, path: list[str], value: Any, *, inline: bool = False) -> None:
    import tomlkit

    table, key = reduce(getitem, path[:-1], document), path[-1]
    if value is None:
        del table[key]
    elif inline:
        table[key] = tomlkit.item([0, value])[1]  # as it is written within an array
    elif value and isinstance(value, list) and isinstance(table.get(key), list):
        _edit_list(table[key], value)
    else:
        table[key] = value


def _edit_list(items: list[Any], wanted: list[Any]) -> None:
    """The items that stay keep their comments."""
    kept = 0
    for item in list(items):
        if wanted[kept : kept + 1] == [item]:
            kept += 1
        else:
            del items[kept]
    items.extend(wanted[kept:])
