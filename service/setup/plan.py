"""The steps in their order."""

from service.setup.defaults import Browser, Hooks, Launcher, ServiceUnit
from service.setup.offers import Aliases, Backups, Follow, History, Mcp, McpPermissions
from service.setup.step import Step

# They are applied from first to last, and undone from last to first.
STEPS: list[Step] = [
    Hooks(), ServiceUnit(), Launcher(), Browser(), Aliases(), Mcp(), McpPermissions(), Follow(), History(), Backups(),
]  # fmt: skip
