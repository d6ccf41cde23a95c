"""One thing that `cv setup` can do and `cv uninstall` can take back."""

from collections.abc import Callable, Iterable
from typing import Any

from service.operations.caller import Caller
from vault.errors import CvError, explain


class Step:
    """Lines that a step returns are shown to the user: "Add one line to ~/.zshrc"."""

    # An offer is applied only if the user says yes to its question or gives its flag. `--yes` takes none.
    flag: str  # `follow-all` for `cv setup --follow-all`
    help: str
    question = ""
    on_by_default = False  # a step that is applied unless the user gives `--no-FLAG`
    needs = ""  # the flag of an earlier step, without which this one is not offered
    purpose = ""  # said before the question, where it is not plain who needs the offer

    def changes(self) -> list[str]:
        """What `apply` would do: nothing if it is done already or has no use here. Writes nothing."""
        raise NotImplementedError

    def interview(self, user: Caller) -> None:
        """Asks what `apply` must know, before any step is applied. Writes nothing."""

    def apply(self) -> list[str]:
        """Returns what the user should know afterwards. A CvError is reported, and the other steps go on."""
        raise NotImplementedError

    def remarks(self) -> list[str]:
        """What the user should know whether or not anything changed, such as why the step has no use here."""
        return []

    def removals(self) -> list[str]:
        """What `undo` would do. Writes nothing."""
        return []

    def undo(self) -> None:
        """Never touches a vault."""


class Attempts:
    """Runs actions so that one's failure does not stop the others."""

    def __init__(self) -> None:
        self.failures: list[str] = []

    def run(self, action: Callable[[], list[str] | None]) -> list[str]:
        try:
            return action() or []
        except (CvError, OSError) as error:
            self.failures.append(explain(error))
            return []

    def raise_failures(self) -> None:
        if self.failures:
            raise CvError("\n  ".join(["Not everything was done:", *dict.fromkeys(self.failures)]))


def try_each(actions: Iterable[Callable[[], Any]]) -> None:
    """Runs them all, and then raises one error that names each failure."""
    attempts = Attempts()
    for action in actions:
        attempts.run(action)
    if attempts.failures:
        raise CvError("\n  ".join(attempts.failures))
