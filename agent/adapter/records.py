"""The JSON that agents write: parsing it, and taking text from fields that may have any shape."""

import json
import re
from collections.abc import Iterator
from typing import Any

Record = dict[str, Any]

# What a record of the wrong shape raises in code that trusts the shape.
MALFORMED = (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError, StopIteration)


def parse_json(content: bytes) -> Any:
    """None if it is not JSON."""
    import orjson

    try:
        return orjson.loads(content)
    except ValueError:
        try:  # orjson refuses half an emoji, a byte order mark and invalid UTF-8
            return json.loads(content.decode("utf-8-sig", "replace"), strict=False)
        except (ValueError, RecursionError):
            return None


def parse_record(line: bytes) -> Record | None:
    return record if isinstance(record := parse_json(line), dict) else None


def json_object(text: object) -> Record:
    """The object that a text field holds as JSON. Empty if it holds none."""
    return parse_record(optional(text).encode(errors="replace")) or {}


def load(path: str) -> Any:
    """None if it is not JSON."""
    with open(path, "rb") as file:
        return parse_json(file.read())


def load_beside(path: str) -> Any:
    """A file that tells more about a transcript. None if it is missing too."""
    try:
        return load(path)
    except OSError:
        return None


def string(value: object) -> str:
    """A field that must be text."""
    if not isinstance(value, str):
        raise TypeError("text was expected")
    return value


def optional(value: object) -> str:
    """A field that we can do without."""
    return value if isinstance(value, str) else ""


def text_of(content: object) -> str:
    """The text of a message or result, which is a string or a list of parts."""
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if isinstance(part, dict) and optional(part.get("text")))
    return "" if content is None else string(content)


def parts_of(content: object) -> list[Record]:
    """A message's content as a list of parts, even where it is one string."""
    return content if isinstance(content, list) else [{"type": "text", "text": string(content)}]


def flattened(value: object, name: str = "") -> Iterator[str]:
    """JSON as `name: value` lines, in which search and redaction see the text unescaped."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from flattened(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from flattened(item, name)
    elif value not in (None, ""):
        yield f"{name}: {value}" if name else str(value)


def enclosing_tag(text: str) -> str:
    """The name of the tag that a text both opens and closes with, as the notices of most agents do."""
    opened = re.match(r"<([A-Za-z][\w:-]*)[\s>]", text)
    return opened[1] if opened and text.endswith(f"</{opened[1]}>") else ""
