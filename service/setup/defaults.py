"""What `cv setup` does unless told not to: making cv known to the shells, service manager, browsers and launcher."""

import os
import plistlib
import re
import shlex
from functools import partial
from pathlib import Path

from service.browser_host import registration
from service.setup.step import Step, try_each
from service.system import service_process, units
from service.web import instance
from shellhooks import command_log, loaders, rc_files, spool
from vault import files, paths, platform
from vault.settings import config_file, settings

ICON = Path(instance.__file__).with_name("static") / "icon.svg"


class Hooks(Step):
    flag = "hooks"
    help = "hotkeys and completions in your shells"
    on_by_default = True

    def changes(self) -> list[str]:
        lines = [
            f"{'Update the line in' if rc.is_marked() else 'Add one line to'} {rc}, for hotkeys and completions"
            for rc in rc_files.found()
            if not rc.is_current()
        ]
        return lines or ([] if loaders.is_installed() else ["Write the files that your shells load"])

    def apply(self) -> list[str]:
        loaders.install()
        try_each([partial(rc_files.add, rc) for rc in rc_files.found()])
        keys = [f"{key} logs a {name}" for name, key in loaders.hotkeys().items()]
        return [f"In a new terminal, {', '.join(keys)}."] if keys else []

    def removals(self) -> list[str]:
        lines = [f"Remove cv's line from {rc}" for rc in rc_files.marked()]
        lines = lines or (["Remove the files that your shells load"] if loaders.is_installed() else [])
        return lines + [f"Stop logging shell commands in {project.name}" for project in command_log.logged_projects()]

    def undo(self) -> None:
        removals = [partial(rc_files.remove, rc) for rc in rc_files.marked()]
        try_each([loaders.uninstall, *removals, spool.drain, _stop_logging])


def _stop_logging() -> None:
    """Or a later `cv setup` would take it up again unasked."""
    if settings().shell.log_commands:
        config_file.save({"shell.log_commands": None})


class ServiceUnit(Step):
    flag = "service"
    help = "the background service"
    on_by_default = True

    def changes(self) -> list[str]:
        if not (manager := units.manager()):
            return []
        if not manager.current():
            return [f"Install and start the background service, with {manager.name}: {manager.file}"]
        return [] if service_process.running_pid() else ["Start the background service"]

    def apply(self) -> list[str]:
        units.install()
        return ["The service is running."]

    def remarks(self) -> list[str]:
        return [] if units.manager() or service_process.running_pid() else [units.NO_MANAGER]

    def removals(self) -> list[str]:
        if (manager := units.native()).installed():
            return [f"Stop the background service, and remove {manager.file}"]
        return ["Stop the background service"] if service_process.running_pid() else []

    def undo(self) -> None:
        units.uninstall()


class Browser(Step):
    flag = "browser"
    help = "let the browser extension reach cv"
    on_by_default = True

    def changes(self) -> list[str]:
        manifests = registration.manifests()
        return [f"Let the extension in {name} reach cv: {manifests[name]}" for name in registration.wanting()]

    def apply(self) -> list[str]:
        registration.register()
        return []

    def remarks(self) -> list[str]:
        if not registration.manifests() and platform.is_wsl():
            return ["A Windows browser cannot reach cv inside WSL. The extension needs a browser installed in Linux."]
        if not registration.manifests():
            return ["For the browser extension, start Chrome, Chromium, Brave or Edge once, then run `cv setup` again."]
        return [f"To add the browser extension: {registration.how_to_load()}"]

    def removals(self) -> list[str]:
        return [f"Remove {registration.manifests()[name]}" for name in registration.registered()]

    def undo(self) -> None:
        registration.unregister()


class Launcher(Step):
    flag = "launcher"
    help = "the app's entry in the desktop's launcher"
    on_by_default = True

    def changes(self) -> list[str]:
        is_current = all(path.exists() and path.read_bytes() == content for path, content in _contents().items())
        is_wanted = platform.has_desktop() and not is_current
        return [f"Add ContextVault to your applications: {_entry()}"] if is_wanted else []

    def apply(self) -> list[str]:
        for path, content in _contents().items():
            files.write_atomically(str(path), content)
            if content.startswith(b"#!"):
                path.chmod(0o700)
        return ["ContextVault is among your applications. `cv ui` opens it too."]

    def removals(self) -> list[str]:
        lines = [f"Remove {_entry()}"] if _entry().exists() else []
        return [*lines, "Stop the app's server"] if instance.running() else lines

    def undo(self) -> None:
        instance.stop()
        files.remove_tree(str(_entry()))
        files.remove(paths.ICON())


def _entry() -> Path:
    if platform.MACOS:
        return Path.home() / "Applications" / "ContextVault.app"
    return Path(paths.user_data(), "applications", "contextvault.desktop")


def _contents() -> dict[Path, bytes]:
    # A launcher reads no shell's rc file. Its own PATH stays, since that finds the browser.
    variables = [f"{name}={value}" for name, value in units.environment().items() if name != "PATH"]
    command = [*(["/usr/bin/env", *variables] if variables else []), paths.cv_script(), "ui"]
    if platform.MACOS:
        bundle = {
            "CFBundleExecutable": "ContextVault",
            "CFBundleIdentifier": "local.contextvault.app",
            "CFBundleName": "ContextVault",
            "CFBundlePackageType": "APPL",
            "LSArchitecturePriority": [os.uname().machine],  # or a bundle with only a script runs under Rosetta
            "LSUIElement": True,
        }
        return {
            _entry() / "Contents" / "Info.plist": plistlib.dumps(bundle),
            _entry() / "Contents" / "MacOS" / "ContextVault": os.fsencode(f"#!/bin/sh\nexec {shlex.join(command)}\n"),
        }
    fields = {
        "Type": "Application",
        "Name": "ContextVault",
        "Comment": "Read, search and hand off your coding agents' sessions",
        "Exec": " ".join(map(_quoted, command)),
        "Icon": paths.ICON(),
        "Categories": "Development;",
        "Terminal": "false",
    }
    lines = [f"{name}={value}".replace("\\", "\\\\").replace("\n", "\\n") for name, value in fields.items()]
    # The icon is a copy, since the installed one moves when an upgrade changes Python's version.
    return {_entry(): os.fsencode("\n".join(["[Desktop Entry]", *lines, ""])), Path(paths.ICON()): ICON.read_bytes()}


def _quoted(argument: str) -> str:
    """As the Desktop Entry Specification asks for `Exec`."""
    return '"' + re.sub(r'["`$\\]', r"\\\g<0>", argument).replace("%", "%%") + '"'
