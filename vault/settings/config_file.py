"""Reading, checking and changing `config.toml`."""

import difflib
import tomllib
from typing import Any

import tomli_w
from pydantic import ValidationError

from vault import files, paths
from vault.errors import CvError
from vault.settings.schema import Settings


def load() -> Settings:
    return validate(_read(), paths.config_file())


def keys() -> list[str]:
    return [f"{section}.{name}" for section, fields in Settings().model_dump().items() for name in fields]


def save(changes: dict[str, object]) -> None:
    """Set these dotted keys, or with None return them to their defaults. Nothing is written unless all is valid."""
    with files.Lock(paths.state("locks", "config")):
        table = _read()
        for key, value in changes.items():
            if key not in keys():
                raise CvError(unknown_key(key))
            section, _, name = key.partition(".")
            table[section] = {**table.get(section, {}), name: value}
            if value is None:
                del table[section][name]
        checked = validate(table, "That value").model_dump(mode="json", exclude_unset=True)
        files.write_atomically(paths.config_file(), tomli_w.dumps(checked))


def validate(table: dict[str, Any], origin: str) -> Settings:
    try:
        return Settings(**table)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        cause = unknown_key(key) if problem["type"] == "extra_forbidden" else f"{key}: {problem['msg']}."
        raise CvError(f"{origin} is wrong. {cause}") from None


def unknown_key(key: str) -> str:
    nearest = difflib.get_close_matches(key.lower(), [*keys(), *Settings.model_fields], n=1, cutoff=0)
    return f"There is no setting '{key}'; the nearest is '{nearest[0]}'."


def _read() -> dict[str, Any]:
    try:
        return tomllib.loads(files.read_text(paths.config_file()))
    except tomllib.TOMLDecodeError as error:
        raise CvError(f"{paths.config_file()} is not valid TOML: {error}. Mend it with `cv config edit`.") from None
