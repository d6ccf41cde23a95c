"""The steps in their order."""

from service.setup.backup_step import Backups
from service.setup.capture_steps import Follow, History
from service.setup.mcp_steps import Mcp, McpPermissions
from service.setup.shell_steps import Aliases, Hooks
from service.setup.step import Step
from service.setup.system_steps import Browser, Launcher, ServiceUnit

# They are applied from first to last, and undone from last to first.
STEPS: list[Step] = [
    Hooks(), ServiceUnit(), Launcher(), Browser(), Aliases(), Mcp(), McpPermissions(), Follow(), History(), Backups(),
]  # fmt: skip
