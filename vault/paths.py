"""Where `cv` keeps things: the folders of a vault, and a table of every file and lock outside the vaults.

Paths are strings because importing pathlib would slow every command.
"""

import os
import sys
from collections.abc import Callable
from functools import lru_cache

# Inside each vault.
SESSIONS, CHATS, DOCUMENTS = SESSION_FOLDERS = ("sessions", "imports/browser", "imports/documents")
MEMORY = "memory"
DERIVED_FOLDERS = ("exports", "index")


def user_data() -> str:
    """This folder is every program's, so CV_HOME does not move it."""
    return _xdg_folder("XDG_DATA_HOME", "~/.local/share")


def user_config() -> str:
    return _xdg_folder("XDG_CONFIG_HOME", "~/.config")


def data(*names: str) -> str:
    folder = _data_folder(*map(os.environ.get, ("CV_HOME", "XDG_DATA_HOME", "HOME")))
    return os.path.join(folder, *names) if names else folder


@lru_cache(maxsize=1)
def _data_folder(*variables: str | None) -> str:
    """An import asks thirty times for each session. The variables that it depends on are the cache's key."""
    return _cv_home() or os.path.join(user_data(), "contextvault")


def config(*names: str) -> str:
    return os.path.join(_cv_home() or os.path.join(user_config(), "contextvault"), *names)


def vaults(*names: str) -> str:
    """Each project has a folder here. These hold all that a user would miss."""
    return data("vaults", *names)


def cache(*names: str) -> str:
    """What lies here is made again when it is missing."""
    return data("cache", *names)


def state(*names: str) -> str:
    """What lies here belongs to this machine alone, and is in no backup."""
    return data("state", *names)


# A place may hold captured text, or something made from it, unless it is marked NO_TEXT.
# The other marks say what `cv forget` does about that.
NO_TEXT = "it is left alone"
DELETED = "it is deleted"
EMPTIED = "its files are cut to nothing, since a process may have them open"
MASKED = "the text is masked in its files, which wait to be stored"
OWN_STEP = "it has a step of its own, since others rely on it meanwhile"

PLACES: list["Place"] = []


class Place:
    """A file or folder outside the vaults. Calling it gives its path, or the path of something inside it."""

    def __init__(self, parent: Callable[..., str], name: str, on_forget: str) -> None:
        self._parent, self._name, self.on_forget = parent, name, on_forget
        PLACES.append(self)

    def __call__(self, *names: str) -> str:
        return self._parent(self._name, *names)


def _for_this_data(name: str, *names: str) -> str:
    """A folder that all users share gets one name for each user and data folder."""
    from zlib import crc32

    return os.path.join(f"{name}-{os.getuid()}-{crc32(os.fsencode(data())):08x}", *names)


def _runtime(name: str, *names: str) -> str:
    base = os.environ.get("XDG_RUNTIME_DIR") or os.environ.get("TMPDIR") or "/tmp"
    return os.path.join(base, f"{name}-{os.getuid()}", *names)


CONFIG = Place(config, "config.toml", NO_TEXT)
RESTORED_CONFIG = Place(config, "config.restored.toml", NO_TEXT)
# It is not part of config.toml, which a restore carries to machines where this destination means nothing.
BACKUP_TARGET = Place(config, "backup.json", NO_TEXT)

# These wait to be stored. The spool is not yet redacted. The spares serve while the data folder cannot be written.
SPOOL = Place(data, "spool", MASKED)
SPARE_SPOOL = Place(_for_this_data, "/dev/shm/contextvault", MASKED)  # in memory, which only Linux offers
OUTBOX = Place(_for_this_data, "/tmp/contextvault", MASKED)  # not TMPDIR: the service and a sandbox must agree
RUNS = Place(state, "runs", OWN_STEP)
SPARE_RUNS = Place(_runtime, "contextvault-runs", OWN_STEP)

INDEX = Place(cache, "index", OWN_STEP)
VALIDATED_SETTINGS = Place(cache, "settings", NO_TEXT)
MCP_HANDSHAKES = Place(cache, "mcp", NO_TEXT)
AGENT_RELEASES = Place(cache, "releases", NO_TEXT)
EVENT_IDS = Place(cache, "event-ids", DELETED)
FILES_WITHOUT_SECRETS = Place(cache, "without-secrets", DELETED)
EMBEDDINGS = Place(cache, "embeddings", DELETED)
DISTILLED = Place(cache, "distilled", DELETED)
SUMMARIES = Place(cache, "summaries", DELETED)
BROWSER_SUMMARIES = Place(cache, "browser-summaries", DELETED)
BROWSER_BRIEFS = Place(cache, "browser-briefs", DELETED)
DOWNLOADS = Place(cache, "downloads", DELETED)
BACKUP_SCRATCH = Place(cache, "scratch", DELETED)
SYNC_SCRATCH = Place(cache, "sync-scratch", DELETED)
SYNC_INVENTORIES = Place(cache, "sync-inventories", DELETED)
SYNC_MERGED = Place(cache, "sync-merged", DELETED)
OTHER_WORKTREES = Place(cache, "other-worktrees", DELETED)

# These describe the agents' transcripts.
LEDGER = Place(cache, "ledger", DELETED)
INVENTORIES = Place(cache, "inventories", DELETED)
FOLLOW_STARTS = Place(state, "follow-starts", NO_TEXT)
PAUSED_TRANSCRIPTS = Place(state, "paused-transcripts.json", NO_TEXT)
WRITTEN_SESSIONS = Place(state, "written", NO_TEXT)

MACHINES = Place(state, "machines", NO_TEXT)
MACHINE_NAMES = Place(state, "machine-names.json", NO_TEXT)
SYNC_PEERS = Place(state, "sync.json", NO_TEXT)  # no restore or sync may change what a host gets
SYNC_TAKEN = Place(state, "sync-snapshots.json", NO_TEXT)
FIRST_MACHINE_ID = Place(state, "machine-id", NO_TEXT)  # only cv 0.1 wrote it
TERMINALS = Place(state, "terminals", NO_TEXT)
FOLLOW_RULES = Place(state, "follow.json", NO_TEXT)
GRANTS = Place(state, "grants.json", NO_TEXT)  # no restore or merge may bring a revoked grant back
FORGET_JOURNAL = Place(state, "forgetting.json", NO_TEXT)
BACKUP_STATE = Place(state, "backup", OWN_STEP)  # its catalogue lists the names of the vaults' files
PUSHED_SHARES = Place(state, "pushed", NO_TEXT)
STRUCK_LINES = Place(state, "struck", NO_TEXT)  # only their numbers, for each share
CONFIG_DRAFTS = Place(state, "config-drafts", NO_TEXT)
SHELL_LOADERS = Place(state, "shell", NO_TEXT)
RC_FILES = Place(state, "rc-files.json", NO_TEXT)
INSTALLED_UNIT = Place(state, "installed-unit", NO_TEXT)
ICON = Place(state, "icon.svg", NO_TEXT)
BROWSER_HOST = Place(state, "browser/host", NO_TEXT)
WITHHELD_IDS = Place(state, "browser/withheld.txt", NO_TEXT)  # only cv 0.1 wrote it
APP_CLIENTS = Place(state, "ui/clients.json", NO_TEXT)
APP_TICKETS = Place(state, "ui/tickets", NO_TEXT)
SERVICE_SOCKET = Place(state, "service.sock", NO_TEXT)
JOBS = Place(state, "jobs", NO_TEXT)
SERVICE_FAILURES = Place(state, "service-failures.json", NO_TEXT)
ANNOUNCED_LIMITS = Place(state, "notified.json", NO_TEXT)
LOGS = Place(state, "logs", EMPTIED)  # with the service's notices

# The lock order. Whoever holds one of these locks may wait only for those that stand below it.
#   1. JOB_LOCKS, BACKUP_LOCK or SYNC_LOCK, FORGET_LOCK, in that order
#   2. FOLLOW_LOCK or SHELL_LOCK
#   3. the folder `vaults()`: shared by whoever appends, and held alone by whoever rewrites or moves files
#   4. MEMORY_LOCK, PROJECTS_LOCK, in that order
#   5. the folder of one vault
#   6. MACHINE_LOCK or EDIT_LOCK
# The index has an order of its own: INDEX_REBUILD_LOCK, then the folder INDEX.
JOB_LOCKS = Place(state, "locks/jobs", NO_TEXT)
BACKUP_LOCK = Place(state, "locks/backup", NO_TEXT)
SYNC_LOCK = Place(state, "locks/sync", NO_TEXT)
FORGET_LOCK = Place(state, "locks/forget", NO_TEXT)
FOLLOW_LOCK = Place(state, "locks/follow-rules", NO_TEXT)
SHELL_LOCK = Place(state, "locks/shell", NO_TEXT)
MEMORY_LOCK = Place(state, "locks/memory", NO_TEXT)
PROJECTS_LOCK = Place(state, "locks/projects", NO_TEXT)
MACHINE_LOCK = Place(state, "locks/machine-id", NO_TEXT)
EDIT_LOCK = Place(state, "locks/edits", NO_TEXT)  # for config.toml and `files.editing_json`
INDEX_REBUILD_LOCK = Place(state, "locks/index-rebuild", NO_TEXT)
# Nobody waits for these, or for the two in each run's folder. A process holds one to show that it lives.
SERVICE_LOCK = Place(state, "service.lock", NO_TEXT)
APP_LOCK = Place(state, "ui.lock", NO_TEXT)


def marked(on_forget: str) -> list[str]:
    """The paths of the places with this mark. Whatever lies in the cache and is not in the table counts as DELETED."""
    cached = map(cache, os.listdir(cache()) if os.path.isdir(cache()) else [])
    marks = dict.fromkeys(cached, DELETED) | {place(): place.on_forget for place in PLACES}
    return [path for path, mark in marks.items() if mark == on_forget]


def forgotten_lists() -> list[str]:
    return list(filter(os.path.exists, with_copies(vaults("personal", "forgotten.txt"))))


def with_copies(path: str) -> list[str]:
    """The file, whether or not it exists, and then the conflict copies of it that a sync tool has made."""
    folder = os.path.dirname(path)
    found = (f"{folder}/{name}" for name in sorted(os.listdir(folder) if os.path.isdir(folder) else []))
    return [path, *(each for each in found if each != path and is_copy_of(each, path) and os.path.isfile(each))]


def is_copy_of(name: str, original: str) -> bool:
    """Whether it is that file or a conflict copy beside it. Sync tools add words before or after the extension."""
    stem, _, extension = original.rpartition(".")
    added = name[len(stem) :]
    return name.startswith(stem) and f".{extension}" in added and "/" not in added and not added[0].isalpha()


def is_session_file(name: str) -> bool:
    """`name` is relative to its vault."""
    return name.startswith(tuple(f"{folder}/" for folder in SESSION_FOLDERS)) and name.lower().endswith(".md")


def is_read_only() -> bool:
    """Whether the data folder cannot be written or made, as inside an agent's sandbox."""
    folder = data()
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    return not os.access(folder, os.W_OK)


def current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:  # a checkout has removed it, and the shell still knows where it was
        return os.environ.get("PWD") or os.sep


def cv_script() -> str:
    """This installation's `cv`, for whatever starts it without the user's PATH."""
    if os.path.exists(beside_python := os.path.join(os.path.dirname(sys.executable), "cv")):
        return beside_python
    import shutil

    return os.path.abspath(shutil.which("cv") or sys.argv[0])


def installation() -> int:
    """Changes each time that cv is installed, on whichever Python. It is 0 half-way through."""
    try:
        return os.stat(cv_script()).st_mtime_ns
    except OSError:
        return 0


def _cv_home() -> str:
    home = os.environ.get("CV_HOME", "")
    return home and os.path.abspath(os.path.expanduser(home))


def _xdg_folder(variable: str, default: str) -> str:
    """The specification has a relative path ignored."""
    folder = os.environ.get(variable, "")
    return folder if os.path.isabs(folder) else os.path.expanduser(default)
