"""Reading, checking and changing `config.toml`."""

import difflib
import os
import tomllib
from collections.abc import Iterable
from typing import Any, cast

from pydantic import ValidationError

from vault import files, paths
from vault.errors import CvError
from vault.settings import MEND
from vault.settings.schema import Settings


def load() -> Settings:
    path = paths.config_file()
    return validate(parse(files.read_text(path), path), path)


def keys() -> list[str]:
    return [f"{section}.{name}" for section, fields in Settings().model_dump().items() for name in fields]


def save(changes: dict[str, object]) -> None:
    """Set these dotted keys, or with None return them to their defaults. Nothing is written unless all is valid."""
    import tomlkit

    with files.Lock(paths.state("locks", "config")):
        text = files.read_text(paths.config_file())
        table, document = parse(text, paths.config_file()), tomlkit.parse(text)
        for key, value in changes.items():
            section, _, name = key.partition(".")
            if not isinstance(table.get(section, {}), dict):
                del table[section], document[section]
            fields = table.setdefault(section, {})
            if value is None and name in fields:  # also a misspelt key, which this mends
                del fields[name], cast(Any, document[section])[name]
            elif key not in keys():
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
    files.write_atomically(os.path.realpath(paths.config_file()), text)


def validate(table: dict[str, Any], origin: str, changed: Iterable[str] = ()) -> Settings:
    """With `changed` keys, `origin` is blamed only for those, and the file for any other."""
    try:
        return Settings(**table)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        cause = unknown_key(key) if problem["type"] == "extra_forbidden" else f"{key}: {problem['msg']}."
        if changed and not any(f"{key}.".startswith(f"{name}.") or name.startswith(f"{key}.") for name in changed):
            origin = paths.config_file()
        raise CvError(f"{origin} is wrong. {cause.replace('Value error, ', '')}{_mend(origin)}") from None


def unknown_key(key: str) -> str:
    named = [known for known in keys() if known.partition(".")[2] == key.lower().rpartition(".")[2]]
    nearest = named or difflib.get_close_matches(key.lower(), keys(), n=1, cutoff=0)
    return f"There is no setting '{key}'; the nearest is '{nearest[0]}'."


def parse(text: str, origin: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise CvError(f"{origin} is not valid TOML: {error}.{_mend(origin)}") from None


def _mend(origin: str) -> str:
    return f" {MEND}" if origin == paths.config_file() else ""
