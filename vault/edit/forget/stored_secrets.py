"""Secrets that lie unmasked in a vault's files, where an earlier release or a person put them."""

import os
from collections.abc import Iterator
from contextlib import suppress

from vault import caches, files, paths
from vault.edit.forget import forget_plan
from vault.errors import CvError
from vault.index import freshness, schema
from vault.memory import memory_file, store
from vault.projects.registry import all_projects
from vault.redaction import KnownSecrets, redact_together
from vault.store import copies, links, session_file
from vault.store.forgotten_text import Mask


class SecretsMask(Mask):
    """For `cv forget --secrets`: what today's rules recognise in any vault, wherever it recurs."""

    def __init__(self) -> None:
        self._text, self._known = "", KnownSecrets()
        self._holds_one: dict[int, bool] = {}  # by the hash of a file's content
        for path in _readable_files():
            content = files.read_bytes(path)
            self._holds_one[hash(content)] = _holds_secrets(content, path, self._known)

    def may_be_in(self, content: bytes) -> bool:
        """Files that cv does not read, such as an editor's settings with their own keys, are left alone."""
        if (holds_one := self._holds_one.get(hash(content))) is None:
            return session_file.is_own(content)  # captured since
        return holds_one or any(self._known.spans(content.decode(errors="replace")))

    def text(self, text: str) -> str:
        return redact_together([text], self._known)[0]


def files_with_secrets() -> list[str]:
    """Those that were clean last time, and have not changed, are not read again."""
    was_clean, clean, found = set(caches.recall(paths.FILES_WITHOUT_SECRETS(), schema.VERSION) or ()), [], []
    for path in _readable_files():
        with suppress(OSError), open(path, "rb") as file:
            status = os.fstat(file.fileno())
            version = f"{status.st_ino}:{freshness.stamp(status)}"
            if version not in was_clean and _holds_secrets(file.read(), path, KnownSecrets()):
                found.append(path)
            else:
                clean.append(version)
    caches.keep(paths.FILES_WITHOUT_SECRETS(), schema.VERSION, clean)
    return found


def _readable_files() -> Iterator[str]:
    for project in all_projects():
        for path in forget_plan.files_of(project.path):
            name = path[len(project.path) + 1 :]
            is_shared = name in (memory_file.MEMORY_FILE, links.LINKS_FILE)
            if is_shared or paths.is_session_file(name) or store.is_entry_file(name):
                yield path


def _holds_secrets(content: bytes, path: str, known: KnownSecrets) -> bool:
    try:
        return copies.masked(content, path, known) is not content
    except CvError:  # `cv doctor` names a damaged file as such
        return False
