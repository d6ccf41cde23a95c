"""Showing settings. `config_changes` stands apart, since it needs pydantic, which is slow to load."""

from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import tomli_w

from vault.errors import CvError
from vault.settings import descriptions, settings


@dataclass(frozen=True)
class Setting:
    key: str
    value: Any
    default: Any
    description: str


def listed() -> list[Setting]:
    return [get(key) for key in descriptions()]


def choices() -> dict[str, list[str]]:
    """Gives the values of each setting that takes only a few."""
    return {key: described["choices"] for key, described in descriptions().items() if described["choices"]}


def get(key: str) -> Setting:
    if not (described := descriptions().get(known := normalised(key))):
        from vault.settings import config_file

        raise CvError(config_file.unknown_key(key))
    return Setting(known, attrgetter(known)(settings()), described["default"], described["text"])


def as_toml(value: object) -> str:
    if isinstance(value, list):  # on one line
        return f"[{', '.join(map(as_toml, value))}]"
    return tomli_w.dumps({"v": "" if value is None else value}).removeprefix("v = ").rstrip()


def normalised(key: str) -> str:
    return key.strip().lower().replace("-", "_")
