"""Text that the user pipes in, or types unseen."""

import sys


def decoded(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace")


def text(most_bytes: int = -1) -> str:
    return decoded(sys.stdin.buffer.read(most_bytes))


def secret(prompt: str, most_bytes: int = 4096) -> str:
    if not sys.stdin.isatty():
        return text(most_bytes)
    import getpass

    try:
        return getpass.getpass(prompt)
    except EOFError:
        raise KeyboardInterrupt from None
