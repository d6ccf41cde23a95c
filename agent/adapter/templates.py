"""Custom commands, for agents that record only what one expands to. One is known while its file is unchanged."""

import os
import re
from typing import NamedTuple

from vault import files

# An argument, or a shell command whose output takes its place.
_PLACEHOLDER = r"(\$(?:\d+|@|ARGUMENTS|\{[\d@][^}\n]*\})|!`[^`\n]+`)"
_LEAST_FIXED = 20  # characters, as fewer could be the user's own by chance


class Template(NamedTuple):
    name: str
    fixed: list[str]  # the text around the placeholders
    placeholders: list[str]


def in_folders(*folders: str, placeholder: str = _PLACEHOLDER, least_fixed: int = _LEAST_FIXED) -> list[Template]:
    found = []
    for top in folders:
        for folder, _, names in os.walk(top):
            for path in (f"{folder}/{name}" for name in names if name.endswith(".md")):
                if os.path.isfile(path) and os.access(path, os.R_OK):
                    body = re.sub(r"(?s)\A---\n.*?\n---", "", files.read_text(path).replace("\r\n", "\n"))
                    parts = [part.strip() for part in re.split(placeholder, body)]
                    if sum(map(len, parts[::2])) >= least_fixed:
                        found.append(Template(os.path.relpath(path, top).removesuffix(".md"), parts[::2], parts[1::2]))
    return found


def command_behind(templates: list[Template], text: str) -> str:
    """As it would have been typed. Nothing if the text fits no template."""
    for template in templates:
        if (gaps := _gaps(text.replace("\r\n", "\n"), template)) is not None:
            pairs = zip(gaps, [*template.placeholders, "$@"], strict=True)
            arguments = dict.fromkeys(gap for gap, placeholder in pairs if gap and placeholder.startswith("$"))
            return " ".join([f"/{template.name}", *arguments])
    return ""


def _gaps(text: str, template: Template) -> list[str] | None:
    """What fills each placeholder, then what follows. OpenCode adds the arguments there if it has no place for them."""
    first, *others = template.fixed
    if not text.startswith(first):
        return None
    gaps, rest = [], text.removeprefix(first)
    for number, piece in enumerate(others, 1):
        if piece not in rest:
            return None
        if number == len(others):
            gap, _, rest = rest.rpartition(piece) if piece else (rest, "", "")
        else:
            gap, _, rest = rest.partition(piece) if piece else ("", "", rest)
        gaps.append(gap.strip())
    takes_arguments = any(placeholder.startswith("$") for placeholder in template.placeholders)
    return None if rest.strip() and takes_arguments else [*gaps, rest.strip()]
