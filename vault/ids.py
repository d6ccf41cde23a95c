"""Ids of sessions, events and machines."""

import os
from _blake2 import blake2b  # which hashlib hands on, once it has loaded all of OpenSSL
from collections.abc import Container

from vault import files, paths

ID_LENGTH = 12
CITATION_LENGTH = 7
CHAT_PREFIX = "browser-"
_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"  # Crockford's base 32: no look-alike letters
_HOST_ID_FILE = "/etc/machine-id"  # only Linux has it
_SYMBOL_OF_BYTE = _ALPHABET.encode() * 8


def stable_id(*keys: object) -> str:
    """The same id on every machine and import. Never pass captured text: ids outlive `cv forget`."""
    key = "\0".join(map(str, keys)).encode(errors="backslashreplace")
    return blake2b(key, digest_size=ID_LENGTH).digest().translate(_SYMBOL_OF_BYTE).decode()


def random_id() -> str:
    return os.urandom(ID_LENGTH).translate(_SYMBOL_OF_BYTE).decode()


def citation(event_id: str) -> str:
    """The short form that `cv show` opens. An imported session's id may start with a word that many share."""
    return event_id[: event_id.find("-", 0, CITATION_LENGTH + 1) + 1 + CITATION_LENGTH]


def machine_id() -> str:
    """Of this data folder on this machine. A copy of the folder, here or elsewhere, gets another."""
    marks = _marks(files.make_folder(paths.state()))
    if (known := _recognised(marks)) and known[1] == marks:
        return known[0]
    with files.Lock(paths.MACHINE_LOCK()):
        if known := _recognised(marks):
            id = known[0]
        else:  # the first to come takes over the id that an earlier release kept for whoever had the folder
            is_first = not files.names_in(paths.MACHINES())
            id = (is_first and files.read_text(paths.FIRST_MACHINE_ID()).strip()) or random_id()
        if not paths.is_read_only():
            files.write_atomically(paths.MACHINES(id), " ".join(marks) + "\n")
    return id


def _marks(folder: str) -> list[str]:
    """Any one may change on its own: a host is renamed, a folder moved, a disk replaced. A copy changes two."""
    host = os.uname().nodename, files.read_text(_HOST_ID_FILE)
    return [stable_id(mark) for mark in (os.stat(folder).st_ino, host, os.path.realpath(folder))]


def _recognised(marks: list[str]) -> tuple[str, list[str]] | None:
    """The id whose marks are most like these, if two are the same, and those marks."""
    found = []
    for id in files.names_in(paths.MACHINES()):
        if id.isalnum():  # and so not a sync tool's conflict copy
            theirs = files.read_text(paths.MACHINES(id)).split()
            same = [ours == mark for ours, mark in zip(marks, theirs, strict=False)]
            if sum(same) >= 2:
                found.append((same, id, theirs))
    return max(found)[1:] if found else None


def masked_id(id: str) -> str:
    """The id of what `forget --text` leaves of an event. The old one must be forgotten, and briefs cite its start."""
    return citation(id) + stable_id(id, "masked")[CITATION_LENGTH:]


def surviving_id(id: str, forgotten: Container[str]) -> str:
    """The id that the event has now, if it was masked and not erased."""
    while id in forgotten:
        id = masked_id(id)
    return id
