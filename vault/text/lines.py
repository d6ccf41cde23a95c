"""Captured text as part of one line of ours."""

import re
from unicodedata import category

TITLE_LENGTH = 80
INVISIBLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff\ud800-\udfff\U000e0000-\U000e007f]"
_ACTIVE = r"(?<!`)(`++)(?>(?:[^`]++|(?!\1(?!`))`++)+)\1(?!`)|(\\*+)(`|<(?=[A-Za-z/!?])|(?<=!)\[)"
_CITATION = r"(\[(?:[0-9a-hjkmnp-tv-z]{7}|memory\.md))\]"


def size_of(text: str) -> int:
    return len(text.encode(errors="replace"))


def clip(text: str, size: int) -> str:
    """Puts the text on one line of at most `size` bytes, ending on a whole word where it can."""
    line = " ".join(text[: size * 8].split())
    if len(encoded := line.encode(errors="replace")) <= size:
        return line
    start = encoded[: size - 3].decode(errors="ignore")
    space = start.rfind(" ")
    return (start[:space] if space > len(start) * 0.6 else start) + "…"


def as_title(text: str) -> str:
    """Gives the first line that says something, cut to a title's length. The text must be masked already."""
    lines = (line for line in text.splitlines() if line.strip(" \t#"))
    titles = (" ".join(_without_controls(line[:400].lstrip("# ")).split()) for line in lines)
    title = next(filter(None, titles), "Untitled")
    return title if len(title) <= TITLE_LENGTH else title[: TITLE_LENGTH - 1].rstrip() + "…"


def _without_controls(line: str) -> str:
    """Joiners stay, as emoji and Persian words need them, and so do the tags that spell a flag."""
    if line.isprintable():
        return line
    pieces = re.findall(r"(?s)\U0001f3f4[\U000e0020-\U000e007f]{1,8}|.", line)
    return "".join(" " if category(each[0]) in ("Cc", "Cf") and each not in "\u200c\u200d" else each for each in pieces)


def inert(text: str) -> str:
    """Puts the text on one line of Markdown that holds no citation, HTML, image or control character."""
    if not text.isprintable():
        text = re.sub(INVISIBLE, " ", text)
    text = " ".join(text.split())
    if "`" in text or "<" in text or "![" in text:
        text = re.sub(_ACTIVE, lambda match: match[0] if match[1] else f"{match[2] * 2}\\{match[3]}", text)
    return re.sub(_CITATION, r"\1\\]", text) if "]" in text else text
