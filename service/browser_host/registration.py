"""Telling each browser where the host is."""

import json
import os
import shlex
import sys

from vault import files, paths, platform

NAME = "local.contextvault.cv"
EXTENSION_ID = "ncolnbdagigaibpopcacjeepineakgcc"  # follows from the `key` in the extension's manifest
ORIGIN = f"chrome-extension://{EXTENSION_ID}/"
_IN_CHECKOUT = os.path.normpath(os.path.join(os.path.dirname(__file__), "..", "..", "extension"))
_INSTALLED = os.path.join(sys.prefix, "share", "contextvault", "extension")
EXTENSION_FOLDER = _IN_CHECKOUT if os.path.isdir(_IN_CHECKOUT) else _INSTALLED

# Each browser's user data folder on Linux and on macOS.
_BROWSERS = {
    "Chrome": ("google-chrome", "Google/Chrome"),
    "Chromium": ("chromium", "Chromium"),
    "Brave": ("BraveSoftware/Brave-Browser", "BraveSoftware/Brave-Browser"),
    "Edge": ("microsoft-edge", "Microsoft Edge"),
    "Vivaldi": ("vivaldi", "Vivaldi"),
    "Arc": ("", "Arc/User Data"),
}


def how_to_load() -> str:
    advice = "Open chrome://extensions, turn on Developer mode, and choose Load unpacked"
    # A Mac's file dialog hides folders whose names start with a dot.
    return f"{advice}{'. Press Cmd-Shift-G there, and paste' if platform.MACOS else ''}: {EXTENSION_FOLDER}"


def manifests() -> dict[str, str]:
    """The path of the host's manifest, for each browser that has been started at least once."""
    folders = _data_folders()
    if platform.MACOS and "Brave" in folders:  # which reads only Chrome's manifests there
        folders["Brave"] = os.path.join(_base(), _BROWSERS["Chrome"][1])
    return {browser: _manifest_in(folder) for browser, folder in folders.items()}


def registered() -> list[str]:
    return [browser for browser, path in manifests().items() if os.path.exists(path)]


def wanting() -> list[str]:
    """The browsers that would not start this installation's host."""
    is_ready = files.read_text(script()) == _script_text() and os.access(script(), os.X_OK)
    return [name for name, path in manifests().items() if not is_ready or files.read_text(path) != _manifest_text()]


def register() -> None:
    files.write_atomically(script(), _script_text())
    os.chmod(script(), 0o700)
    for path in manifests().values():
        files.write_atomically(path, _manifest_text())


def unregister() -> None:
    for path in [*manifests().values(), *map(_manifest_in, _data_folders().values()), script()]:
        files.remove(path)


def script() -> str:
    return paths.BROWSER_HOST()


def _base() -> str:
    return os.path.expanduser("~/Library/Application Support") if platform.MACOS else paths.user_config()


def _data_folders() -> dict[str, str]:
    names = {browser: on_mac if platform.MACOS else on_linux for browser, (on_linux, on_mac) in _BROWSERS.items()}
    folders = {browser: os.path.join(_base(), name) for browser, name in names.items() if name}
    return {browser: folder for browser, folder in folders.items() if os.path.isdir(folder)}


def _manifest_in(folder: str) -> str:
    return os.path.join(folder, "NativeMessagingHosts", f"{NAME}.json")


def _manifest_text() -> str:
    fields = {"name": NAME, "description": "ContextVault", "path": script(), "type": "stdio"}
    return json.dumps(fields | {"allowed_origins": [ORIGIN]}, indent=2) + "\n"


def _script_text() -> str:
    """A manifest takes no arguments, and a browser has not read the user's shell start-up files."""
    from service.system import units

    variables = units.environment()
    del variables["PATH"]  # it differs from shell to shell, and the host runs no program of the user's
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
    return f'#!/bin/sh\n{exports}exec {shlex.quote(sys.executable)} -I -m {__package__} "$@"\n'
