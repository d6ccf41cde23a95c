"""Where `cv` keeps things. Paths are strings because importing pathlib would slow every command."""

import os

# Inside each vault.
SESSIONS, CHATS, DOCUMENTS = SESSION_FOLDERS = ("sessions", "imports/browser", "imports/documents")
MEMORY = "memory"


def _user_folder(variable: str, default: str) -> str:
    if home := os.environ.get("CV_HOME"):
        return os.path.abspath(os.path.expanduser(home))
    base = os.environ.get(variable, "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser(default), "contextvault")


def data(*names: str) -> str:
    return os.path.join(_user_folder("XDG_DATA_HOME", "~/.local/share"), *names)


def config_file() -> str:
    return os.path.join(_user_folder("XDG_CONFIG_HOME", "~/.config"), "config.toml")


def vaults(*names: str) -> str:
    """One folder for each project: all that a user would miss."""
    return data("vaults", *names)


def cache(*names: str) -> str:
    """What is rebuilt when missing: the index, readers' cursors and the validated settings."""
    return data("cache", *names)


def state(*names: str) -> str:
    """What belongs to this machine alone: its id, running sessions, locks and logs."""
    return data("state", *names)


def spool(*names: str) -> str:
    """Shell events that are not yet redacted and stored."""
    return data("spool", *names)


def is_read_only() -> bool:
    """Whether the data folder cannot be written or made, as inside an agent's sandbox."""
    folder = data()
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    return not os.access(folder, os.W_OK)
