"""What `cv` needs to know of a coding agent: how to find its transcripts, read them, and hand it a brief."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from agent.reading import Reader


class Launch:
    """How to start an agent for one run."""

    def __init__(self, argv: list[str], environment: dict[str, str] | None = None) -> None:
        self.argv = argv
        self.environment = environment or {}  # added to the user's own
        self.temporary_files: list[str] = []  # outside the run's folder, to remove afterwards


class Agent:
    name: str  # as typed after `cv run`, and the `source` of its sessions
    title: str  # as people call it

    def stores(self) -> list[str]:
        """The folders that its transcripts are written under, whether or not they exist."""
        raise NotImplementedError

    def transcripts(self) -> Iterator[str]:
        """Every transcript on this machine."""
        raise NotImplementedError

    def reader(self, transcript: str) -> Reader:
        raise NotImplementedError
