"""Asking the running service one short question. Every look-up does, so this imports next to nothing."""

import _socket  # `socket` would import enum and selectors
import os
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from vault import paths

TOKENS, PING = b"T", b"P"
END = b".\n"
# A service that is suspended or busy costs a look-up this long, and then the scan.
PATIENCE_SECONDS = 0.006
_LONGEST_ADDRESS = 100
# A lasting process that can watch the vaults itself puts its own way to an answer here.
own_tokens: Callable[[], str] | None = None


def vault_tokens() -> dict[str, str]:
    """For each project that the service watches, a token that changes whenever a file in its vault does.

    Ask first, then scan and index, then keep the token with the index: while the service gives that token again,
    the index is current. A project that is left out, as all are without a service, must be scanned.
    """
    lines = (own_tokens() if own_tokens else service_tokens(PATIENCE_SECONDS)).split("\n")
    return {project: token for token, _, project in (line.partition(" ") for line in lines) if project}


def service_tokens(patience: float) -> str:
    return os.fsdecode(_ask(TOKENS, patience) or b"")


def answers() -> bool:
    """Whether a service is running, and awake."""
    return _ask(PING, PATIENCE_SECONDS) is not None


def address(state_folder: int) -> str:
    """A socket's address is short, so a long path goes through a descriptor of its folder."""
    path = paths.SERVICE_SOCKET()
    fits = len(os.fsencode(path)) <= _LONGEST_ADDRESS
    return path if fits else f"/proc/self/fd/{state_folder}/{os.path.basename(path)}"


def _ask(question: bytes, patience: float) -> bytes | None:
    # There may be no service, a silent one, or a sandbox that allows no socket.
    with suppress(OSError), ExitStack() as opened:
        folder = os.open(paths.state(), os.O_RDONLY)
        opened.callback(os.close, folder)
        connection = opened.enter_context(closing(_socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)))
        connection.settimeout(patience)
        connection.connect(address(folder))
        connection.sendall(question)
        answer = b""
        while received := connection.recv(65536):
            answer += received
            if (b"\n" + answer).endswith(b"\n" + END):
                return answer.removesuffix(END)
    return None
