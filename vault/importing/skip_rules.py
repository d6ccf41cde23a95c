"""Which files are not imported from a folder or archive, and why."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from vault import files, paths
from vault.projects import checkout

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

IGNORED, HIDDEN, LINK, DEPENDENCIES = "ignored by git", "hidden", "symbolic link", "dependencies or caches"
SECRET, LOCK, BUNDLE, BINARY = "secret file", "lock file", "bundle or generated", "binary"
DATA, EMPTY, TOO_LARGE = "data in no chat format", "empty", "too large"
ACCOUNT = "account data or other part of an export"
NOT_ASKED_FOR = "chat or vault inside a repository (name it to import it)"
IGNORE_FILE = ".gitignore"
VAULT_FOLDER = ".contextvault"

_DEPENDENCIES = ("__MACOSX", "__pycache__", "node_modules", "bower_components", "site-packages")
_BY_NAME = {
    SECRET: r"\.env(?:[.-].*)?|\.envrc|.*\.env|.*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|ovpn)"
    r"|.*\.(?:tfvars|tfstate(?:\.backup)?)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)\w*|[._]?(?:netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|kubeconfig)"
    r"|(?:.*[._-])?(?:secrets?|credentials?|passwords?)(?:\.(?:json|ya?ml|toml|ini|cfg|conf|txt|xml|csv|properties))?"
    r"|.*(?:recovery|backup)[ _-]?codes.*\.txt",
    LOCK: r".*\.lock[b]?|.*\.lockfile|.*[.-]lock\.(?:json|ya?ml|hcl)|npm-shrinkwrap\.json|go\.(?:work\.)?sum"
    r"|pylock\..*toml|package\.resolved",
    BUNDLE: r".*[.-](?:min|bundle|chunk)\.(?:[mc]?js|css)|bundle\.(?:js|css)|.*\.(?:[mc]?js|css|ts)\.map|.*\.svg",
}
_NAMES = re.compile("|".join(f"({pattern})" for pattern in _BY_NAME.values()), re.IGNORECASE)
_EXPORT_FILE = re.compile(r"conversations(?:-[\w.-]+)?\.(?:json|zip)|archive_browser\.html", re.IGNORECASE)
_EXPORT_FOLDER = re.compile(r"Takeout(?: \d+)?|(?:light_metadata|memories|projects)-\d{3}(?:\.zip)?|user_data_export.*")


class LeftOut(NamedTuple):
    """As users expect, where a `Skipped` is a fault."""

    name: str
    reason: str


def by_name(name: str) -> str:
    """Why a file of this name is no document, or nothing."""
    found = _NAMES.fullmatch(name)
    return list(_BY_NAME)[found.lastindex - 1] if found and found.lastindex else ""


def passed_over(name: str) -> str:
    """Why a file or folder of this name is not even opened, or nothing."""
    if name.startswith(".") and name not in (".", "..", VAULT_FOLDER):
        return by_name(name) or HIDDEN
    return DEPENDENCIES if name in _DEPENDENCIES else ""


def is_export(folder: str, names: Collection[str]) -> bool:
    """Whether the folder or archive is a chat site's export, where all but the chats may be about the account."""
    if _EXPORT_FOLDER.fullmatch(os.path.basename(os.path.abspath(folder))):
        return True
    return ".git" not in names and any(map(_EXPORT_FILE.fullmatch, names))


def is_repository(names: Collection[str]) -> bool:
    """The chats and vaults in one may be fixtures or someone else's words. A vault kept in git is not meant."""
    return ".git" in names and not ("sessions" in names and ("memory.md" in names or "project.json" in names))


class IgnoreRules:
    """Git's rules for one folder: its own, and those of the folders above it."""

    def __init__(self, rules: "tuple[tuple[str, GitIgnoreSpec], ...]" = ()) -> None:
        self._rules = rules

    @classmethod
    def above(cls, top: str) -> "IgnoreRules | None":
        """Those that reach into the folder, or None if they ignore it whole."""
        place, rules, top = checkout.find(top), cls(), os.path.realpath(top)
        if not place.git_dir:
            return rules
        for path in (_global_excludes(place.root), f"{place.common_dir}/info/exclude"):
            rules = rules._with_file(place.root, path)
        folder = place.root
        for name in filter(None, top[len(folder) :].split(os.sep)):
            rules, folder = rules.entering(folder), os.path.join(folder, name)
            if rules.ignores(folder + "/"):
                return None
        return rules

    @classmethod
    def within(cls, folder: str) -> "IgnoreRules | None":
        rules = cls.above(folder)
        return rules and rules.entering(folder)

    def entering(self, folder: str) -> "IgnoreRules":
        return self._with_file(folder, os.path.join(folder, IGNORE_FILE))

    def in_packed_repository(self, top: str, excludes: str) -> "IgnoreRules":
        """Adds the user's own rules and the text of `info/exclude`, for a repository that lies in an archive."""
        return self._with_file(top, _global_excludes("")).extended(top, excludes)

    def _with_file(self, folder: str, path: str) -> "IgnoreRules":
        return self.extended(folder, files.read_text(path)) if os.path.isfile(path) else self

    def extended(self, folder: str, text: str) -> "IgnoreRules":
        if not text.strip():
            return self
        return IgnoreRules(((folder.rstrip("/") + "/", _compiled(text)), *self._rules))

    def ignores(self, path: str) -> bool:
        """A folder's path ends with a slash. Vaults are ignored as a rule, and are what the user wants."""
        if f"/{VAULT_FOLDER}" in path:
            return False
        verdicts = (spec.check_file(path[len(folder) :]).include for folder, spec in self._rules)
        return next((verdict for verdict in verdicts if verdict is not None), False)


@lru_cache(maxsize=64)
def _compiled(text: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    for line in text.splitlines():
        with suppress(ValueError, re.error):  # git passes over such a line too
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(patterns)


@lru_cache(maxsize=64)
def _global_excludes(root: str) -> str:
    """Without the `root` of a repository, only the user's own git settings count."""
    import subprocess

    asked, configured = ("--path", "core.excludesFile"), ""
    if root:
        configured = checkout.find(root).git("config", *asked)
    else:
        with suppress(OSError):  # git may be missing
            told = subprocess.run(["git", "config", "--global", "--includes", *asked], capture_output=True)
            configured = os.fsdecode(told.stdout).strip()
    return configured or os.path.join(paths.user_config(), "git", "ignore")
