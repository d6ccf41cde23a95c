"""Tickets, which hand something to a browser through an address. Each counts once, and only for a short while."""

import os
import secrets
import time
from contextlib import suppress
from typing import Any

from vault import files, paths


class Tickets:
    """Each is a file that holds what the ticket gives. One that is issued for a `holder` counts for no other."""

    def __init__(self, folder: paths.Place, life_seconds: float) -> None:
        self._folder, self._life_seconds = folder, life_seconds

    def issue(self, holder: str, content: dict[str, Any]) -> str:
        self._drop_expired()
        ticket = secrets.token_hex(16)
        files.write_json(self._folder(f"{holder}-{ticket}"), content, durable=False)
        return ticket

    def is_valid(self, holder: str, ticket: str) -> bool:
        self._drop_expired()
        sent = os.fsencode(f"{holder}-{ticket}")  # which must not be taken for a path
        return any(secrets.compare_digest(sent, os.fsencode(name)) for name in files.names_in(self._folder()))

    def redeem(self, holder: str, ticket: str) -> dict[str, Any] | None:
        """What it gives, or None if it is unknown, used or too old."""
        if self.is_valid(holder, ticket):
            with suppress(FileNotFoundError):  # another process has just redeemed it
                content: dict[str, Any] = files.read_json(path := self._folder(f"{holder}-{ticket}"), {})
                os.unlink(path)
                return content
        return None

    def _drop_expired(self) -> None:
        for name in files.names_in(self._folder()):
            with suppress(FileNotFoundError):
                if time.time() - os.path.getmtime(self._folder(name)) > self._life_seconds:
                    os.unlink(self._folder(name))
