"""The steps in their order, and running them so that one's failure does not stop the others."""

from collections.abc import Callable
from dataclasses import dataclass, field

from service.setup.backup_step import Backups
from service.setup.capture_steps import Follow, History
from service.setup.mcp_steps import Mcp, McpPermissions
from service.setup.shell_steps import Aliases, Hooks
from service.setup.step import Step
from service.setup.system_steps import Browser, Launcher, ServiceUnit
from vault.errors import CvError, explain

# They are applied from first to last, and undone from last to first.
STEPS: list[Step] = [
    Hooks(), ServiceUnit(), Launcher(), Browser(), Aliases(), Mcp(), McpPermissions(), Follow(), History(), Backups(),
]  # fmt: skip


@dataclass
class Attempts:
    failures: list[str] = field(default_factory=list)

    def run(self, action: Callable[[], list[str] | None]) -> list[str]:
        try:
            return action() or []
        except (CvError, OSError) as error:
            if explain(error) not in self.failures:
                self.failures.append(explain(error))
            return []

    def raise_failures(self) -> None:
        if self.failures:
            raise CvError("\n  ".join(["Not everything was done:", *self.failures]))
