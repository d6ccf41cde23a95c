"""The user's settings. `schema` defines them; commands read a validated copy, as pydantic loads slowly.

A mistake in `config.toml` never stops capture: what is right in the file still holds, and `mistakes` names the rest.
"""

from __future__ import annotations

import os
from functools import cache
from types import SimpleNamespace
from typing import TYPE_CHECKING, cast

from vault import caches, files, paths
from vault.errors import CvError, explain

if TYPE_CHECKING:
    from vault.settings.schema import Description, Settings


def settings() -> Settings:
    """The current settings, read-only."""
    return cast("Settings", _current().settings)


def descriptions() -> dict[str, Description]:
    """What the schema says of each setting, by its dotted key."""
    return cast("dict[str, Description]", _current().descriptions)


def mistakes() -> list[str]:
    """What is wrong in `config.toml`, worded for the user."""
    return [text for _, text in _current().mistakes] if os.path.lexists(paths.CONFIG()) else []


def insist_on(section: str, consequence: str) -> None:
    """Raise CvError if this section may not say what the user meant, where a default would delete or send data."""
    for concerned, text in _current().mistakes:
        if concerned in (section, ""):
            raise CvError(f"{consequence} {text}")


def _current() -> SimpleNamespace:
    """Returns the settings, their descriptions, and the mistakes with the section that each concerns."""
    try:
        text, failure = files.read_text(paths.CONFIG()), ""
    except OSError as error:
        text, failure = "", explain(error)
    return _validated(os.stat(os.path.join(os.path.dirname(__file__), "schema.py")).st_mtime_ns, text, failure)


@cache
def _validated(schema_time: int, text: str, failure: str) -> SimpleNamespace:
    path, stamp = paths.VALIDATED_SETTINGS(), (schema_time, text, failure)
    if not (copy := caches.recall(path, stamp)):
        from vault.settings.config_file import salvaged_copy

        caches.keep(path, stamp, copy := salvaged_copy(text, failure, last_copy=caches.read(path)[1]))
    sections = {section: SimpleNamespace(**fields) for section, fields in copy["settings"].items()}
    return SimpleNamespace(**copy | {"settings": SimpleNamespace(**sections)})
