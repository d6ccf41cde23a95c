"""Storing what is waiting, when no service has: every command that reads the vault calls this first."""


def catch_up() -> list[str]:
    """Returns notices for the user. With nothing waiting it must cost next to nothing, and it never fails."""
    return []
