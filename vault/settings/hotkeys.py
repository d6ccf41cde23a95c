"""Hotkeys as the settings spell them: `ctrl-x y`, `alt-j`."""

import re
from itertools import pairwise

_PRESS = re.compile(r"(?:(?P<ctrl>(?:ctrl|control|c)[-+]|\^)|(?P<alt>(?:alt|option|meta|m)[-+]))?(?P<key>[a-z0-9])")
# The terminal keeps these for itself, or sends them for Enter, Tab and Backspace.
_TAKEN = {f"ctrl-{key}" for key in "cdhijmqsz0123456789"}


def normalise(spelling: str) -> str:
    """Raises ValueError for what not every shell can bind. Nothing, or `none`, means no key."""
    words = spelling.lower().replace(",", " ").split()
    if words in ([], ["none"]):
        return ""
    found = [match for word in words if (match := _PRESS.fullmatch(word))]
    presses = [("ctrl-" if match["ctrl"] else "alt-" if match["alt"] else "") + match["key"] for match in found]
    if len(found) != len(words) or len(found) > 2 or "-" not in presses[0]:
        raise ValueError("give a letter with ctrl or alt, and at most one more key, such as 'ctrl-x y' or 'alt-j'")
    if taken := _TAKEN.intersection(presses):
        raise ValueError(f"the terminal does not pass {min(taken)} on, so choose another key")
    return " ".join(presses)


def check_distinct(keys: list[str]) -> None:
    bound = sorted(filter(None, keys))
    for key, following in pairwise(bound):
        if f"{following} ".startswith(f"{key} "):
            raise ValueError(f"'{key}' and '{following}' clash, so choose another key for one")
