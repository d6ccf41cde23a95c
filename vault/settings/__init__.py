"""The user's settings. `schema` defines them; commands read a validated copy, as pydantic loads slowly."""

from __future__ import annotations

import os

from vault import __version__, files, paths
from vault.errors import CvError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.settings.schema import Settings

MEND = "Mend it with `cv config edit`."

_loaded: dict[str, Settings] = {}
_forgiving = False


def settings() -> Settings:
    """The current settings, read-only. Raises CvError if `config.toml` is wrong."""
    stamp = _stamp()
    if stamp not in _loaded:
        import json
        from types import SimpleNamespace

        _loaded[stamp] = json.loads(_validated_copy(stamp), object_hook=lambda fields: SimpleNamespace(**fields))
    return _loaded[stamp]


def keep_last_good() -> None:
    """From now on, in this process, a wrong `config.toml` leaves the last good settings in force."""
    global _forgiving
    _forgiving = True


def _stamp() -> str:
    """Changes whenever the copy may be out of date."""
    schema = os.stat(os.path.join(os.path.dirname(__file__), "schema.py")).st_mtime_ns
    return repr((__version__, schema, files.read_text(paths.config_file())))


def _validated_copy(stamp: str) -> str:
    path = paths.cache("settings")
    saved_stamp, _, copy = files.read_text(path).partition("\n")
    if saved_stamp != stamp or not copy.endswith("}"):
        from contextlib import suppress

        from vault.settings.config_file import load

        try:
            copy = load().model_dump_json()
        except CvError:
            if _forgiving and copy.endswith("}"):
                return copy
            raise
        with suppress(OSError):  # look-ups work with the data folder read-only
            files.write_atomically(path, f"{stamp}\n{copy}", durable=False)
    return copy
