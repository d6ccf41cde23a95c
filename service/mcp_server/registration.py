"""The server's entry and permissions in each agent's own configuration.

The files are edited directly: not every agent has a command to add a server or remove one, and some rewrite more.
"""

import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import tomlkit

from agent import agents
from agent.adapter.base import Agent, McpSettings
from service.mcp_server import FOLDER_FLAGS, jsonc
from service.system import units
from vault import files, paths
from vault.errors import CvError

NAME = "cv"
READING_TOOLS = ("search", "brief", "threads", "open", "why")
_TABLE, _LIST = "permissions", "allow"
_RULES = [f"mcp__{NAME}__{tool}" for tool in READING_TOOLS]
_POLICY = f"""\
# Written by `cv setup`, and removed by `cv uninstall`. The priority is the lowest, so that your own rules win.
[[rule]]
mcpName = "{NAME}"
toolName = {json.dumps(READING_TOOLS)}
decision = "allow"
priority = 0
"""
Value = TypeVar("Value")


class Host:
    """An agent that can start the server. Its name becomes the client's."""

    def __init__(self, agent: Agent, settings: McpSettings) -> None:
        self.agent, self.settings = agent, settings
        self.name, self.title = agent.name, agent.title
        self.file, self.table = Path(settings.file), settings.table

    def is_installed(self) -> bool:
        return any(map(shutil.which, self.agent.programs)) or self.agent.has_run_here()

    def command(self) -> list[str]:
        carried = units.environment()
        folders = [word for name, flag in FOLDER_FLAGS.items() if name in carried for word in (flag, carried[name])]
        return [paths.cv_script(), "mcp", "--client", self.name, *self.settings.arguments, *folders]

    def registered(self) -> list[str]:
        """The command that it starts as `cv`, or nothing if that is not ours."""
        words = _command_of(self._entry())
        return words if words[1:2] == ["mcp"] and os.path.basename(words[0]) == "cv" else []

    def register(self) -> None:
        """What the user added to an earlier entry, such as a time limit, stays."""
        entry, command = self._entry(), self.command()
        if entry and not self.registered():
            raise CvError(f"{self.file} has another server called '{NAME}'. Rename that one, then try again.")
        launch = {"command": command} if self.settings.one_list else {"command": command[0], "args": command[1:]}
        text = _read_settings(self.file)
        if self.file.suffix == ".toml":
            document = tomlkit.parse(text)
            servers = document.setdefault(self.table, tomlkit.table(is_super_table=True))
            if entry:
                servers[NAME].update(launch)
            else:
                servers[NAME] = launch
            text = document.as_string()
        else:
            text = jsonc.with_member(text, self.table, NAME, self.settings.fields | entry | launch)
        _write_settings(self.file, text)

    def unregister(self) -> None:
        text = _read_settings(self.file)
        if self.file.suffix != ".toml":
            return _write_settings(self.file, jsonc.without_member(text, self.table, NAME))
        document: Any = tomlkit.parse(text)
        del document[self.table][NAME]
        text = document.as_string()
        return _write_settings(self.file, text.removesuffix("\n") if text.endswith("\n\n") else text)

    def _entry(self) -> dict[str, Any]:
        return _setting(self.file, self.table, NAME, dict, f"{self.table} is not a table of servers")


class Permissions:
    """An agent's leave to call the tools that only read, without asking the user each time.

    It is a list under `permissions.allow` in a JSON file, or one TOML policy file of ours among the agent's.
    """

    def __init__(self, host: Host) -> None:
        self.host, self.file = host, Path(host.settings.permissions_file)
        self._is_policy = self.file.suffix == ".toml"

    def allows_any(self) -> bool:
        return self.file.exists() if self._is_policy else bool(self._present())

    def allows_all(self) -> bool:
        return _read_settings(self.file) == _POLICY if self._is_policy else self._present() == _RULES

    def allow(self) -> None:
        if self._is_policy:
            return _write_settings(self.file, _POLICY)
        present = self._present()
        missing = [rule for rule in _RULES if rule not in present]
        return _write_settings(self.file, jsonc.with_items(_read_settings(self.file), _TABLE, _LIST, missing))

    def withdraw(self) -> None:
        if self._is_policy:
            return self.file.unlink()
        return _write_settings(self.file, jsonc.without_items(_read_settings(self.file), _TABLE, _LIST, _RULES))

    def _present(self) -> list[str]:
        allowed = _setting(self.file, _TABLE, _LIST, list, f"{_TABLE}.{_LIST} is not a list")
        return [rule for rule in _RULES if rule in allowed]


def permissions() -> list[Permissions]:
    """Those of the agents that ask before they call a tool."""
    return [Permissions(host) for host in hosts() if host.settings.permissions_file]


def hosts() -> list[Host]:
    return [Host(agent, settings) for agent in agents.all_agents() if (settings := agent.mcp_settings())]


def serving() -> list[Host]:
    """Gives the agents that start the server."""
    return [host for host in hosts() if if_readable(host.registered)]


def if_readable(read: Callable[[], object]) -> object:
    """An agent's unreadable file is reported only to a user who takes the offer, and by `cv doctor`."""
    try:
        return read()
    except (CvError, OSError, ValueError):
        return None


def _setting(file: Path, table: str, name: str, kind: type[Value], complaint: str) -> Value:
    """The value in a table of a TOML or JSON file, which is empty if it is not there."""
    try:
        text = _read_settings(file)
        found = (tomlkit.parse(text).unwrap() if file.suffix == ".toml" else jsonc.loads(text)).get(table, {})
        if not isinstance(found, dict) or not isinstance(value := found.get(name, kind()), kind):
            raise ValueError(complaint)
    except (ValueError, RecursionError, tomlkit.exceptions.TOMLKitError) as error:
        raise CvError(f"{file} cannot be read ({error}). Mend it, then try again.") from None
    return value


def _read_settings(file: Path) -> str:
    return file.read_bytes().decode() if file.exists() else ""


def _write_settings(file: Path, text: str) -> None:
    """A link into a dotfiles folder stays a link, and the file keeps its mode."""
    target = file.resolve()
    mode = target.stat().st_mode if target.exists() else 0o600
    files.write_atomically(str(target), text)
    target.chmod(mode)


def _command_of(entry: dict[str, Any]) -> list[str]:
    parts = (entry.get("command", []), entry.get("args", []))
    return [str(word) for part in parts for word in (part if isinstance(part, list) else [part])]
