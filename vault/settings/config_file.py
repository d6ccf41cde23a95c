"""Reading, checking and changing `config.toml`."""

import difflib
import os
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, cast

from pydantic import ValidationError

from vault import files, paths
from vault.errors import CvError
from vault.settings.schema import Settings, describe
from vault.wording import MEND_SETTINGS

Mistake = tuple[str, str]  # the section that it concerns, or nothing if that could be any, and its wording


def salvaged_copy(text: str, failure: str, *, last_copy: Any) -> dict[str, Any]:
    """Returns the settings that the file's text gives, and its mistakes. `failure` says why it could not be read."""
    try:
        if failure:
            raise CvError(failure)
        sound, mistakes = _salvage(parse(text, paths.CONFIG()))
    except CvError as error:
        sound, mistakes = Settings(), [("", str(error))]
        with suppress(ValueError, KeyError, TypeError):  # the last good ones, if there are any, are closer
            sound = _salvage(last_copy["settings"])[0]
    return {"settings": sound.model_dump(mode="json"), "descriptions": describe(), "mistakes": mistakes}


def _salvage(table: dict[str, Any]) -> tuple[Settings, list[Mistake]]:
    """A wrong key is left at its default, and every other keeps its value."""
    sound: dict[str, Any] = {}
    mistakes = []
    for section, fields in table.items():
        if not _fault({section: fields}):
            sound[section] = fields
            continue
        if not isinstance(fields, dict) or not fields:
            mistakes.append(("", _fault({section: fields})))
            continue
        for name, value in fields.items():
            tried = {section: sound.get(section, {}) | {name: value}}
            if fault := _fault(tried):
                # A key may stand under the wrong heading, and then concerns the section that has it.
                homes = [key.partition(".")[0] for key in describe() if key.endswith(f".{name}")]
                mistakes.append((next(iter(homes), section if section in Settings.model_fields else ""), fault))
            else:
                sound |= tried
    return Settings(**sound), mistakes


def _fault(table: dict[str, Any]) -> str:
    try:
        validate(table, paths.CONFIG())
    except CvError as error:
        return str(error)
    return ""


def save(changes: dict[str, object]) -> None:
    """Set these dotted keys, or with None return them to their defaults. Nothing is written unless all is valid."""
    import tomlkit

    with files.Lock(paths.EDIT_LOCK()):
        text = files.read_text(paths.CONFIG())
        table, document = parse(text, paths.CONFIG()), tomlkit.parse(text)
        for key, value in changes.items():
            section, _, name = key.partition(".")
            if not isinstance(table.get(section, {}), dict):
                del table[section], document[section]
            fields = table.setdefault(section, {})
            if value is None and name in fields:  # also a misspelt key, which this mends
                del fields[name], cast(Any, document[section])[name]
            elif key not in describe():
                raise CvError(unknown_key(key))
            elif value is not None:
                fields[name] = value
            if not fields and section not in Settings.model_fields:
                del table[section], document[section]
        checked = validate(table, "That value", changed=changes).model_dump(mode="json")
        for key in (key for key, value in changes.items() if value is not None):
            section, _, name = key.partition(".")
            document.setdefault(section, tomlkit.table())[name] = checked[section][name]
        write(tomlkit.dumps(document))


def write(text: str) -> None:
    """Replace the file, or the one in a dotfiles folder that it links to. The caller holds the lock."""
    files.write_atomically(os.path.realpath(paths.CONFIG()), text)


def validate(table: dict[str, Any], origin: str, changed: Iterable[str] = ()) -> Settings:
    """With `changed` keys, `origin` is blamed only for those, and the file for any other."""
    try:
        return Settings(**table)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if key not in Settings.model_fields and isinstance(fields := table.get(key), dict) and fields:
            key += f".{next(iter(fields))}"
        cause = unknown_key(key) if problem["type"] == "extra_forbidden" else f"{key}: {problem['msg']}."
        if changed and not any(f"{key}.".startswith(f"{name}.") or name.startswith(f"{key}.") for name in changed):
            origin = paths.CONFIG()
        raise CvError(f"{origin} is wrong. {cause.replace('Value error, ', '')}{_mend(origin)}") from None


def unknown_key(key: str) -> str:
    named = [known for known in describe() if known.partition(".")[2] == key.lower().rpartition(".")[2]]
    nearest = named or difflib.get_close_matches(key.lower(), describe(), n=1, cutoff=0)
    return f"There is no setting '{key}'; the nearest is '{nearest[0]}'."


def parse(text: str, origin: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise CvError(f"{origin} is not valid TOML: {error}.{_mend(origin)}") from None


def _mend(origin: str) -> str:
    return f" {MEND_SETTINGS}" if origin == paths.CONFIG() else ""
