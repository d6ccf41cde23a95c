"""The offers to register the MCP server with each agent, and to let agents read through it unasked."""

from functools import partial

from service.mcp_server import handshake_cache
from service.mcp_server.registration import READING_TOOLS, Host, Permissions, hosts, if_readable, permissions, serving
from service.setup.step import Step, try_each
from vault import paths
from vault.errors import CvError


class Mcp(Step):
    flag = "mcp"
    help = "let agents search the vault of the project they run in"
    question = "Let agents search the vault themselves? Each sees only the project it runs in."

    def changes(self) -> list[str]:
        return [f"Add the MCP server `cv` to {host.title}, in {host.file}" for host in _lacking_the_server()]

    def apply(self) -> list[str]:
        rehearse = partial(handshake_cache.rehearse, [paths.cv_script(), "mcp"])
        try_each([*(host.register for host in _lacking_the_server()), rehearse])
        return ["Agents have the vault's tools from their next start. `cv grants` shows what else they ask for."]

    def removals(self) -> list[str]:
        return [f"Remove the MCP server `cv` from {host.file}" for host in serving()]

    def undo(self) -> None:
        try_each([host.unregister for host in serving()])


def _lacking_the_server() -> list[Host]:
    return [host for host in hosts() if host.is_installed() and if_readable(host.registered) != host.command()]


class McpPermissions(Step):
    flag = "allow-reading"
    help = "let agents use the MCP tools that only read, without asking you"
    question = "Allow those? Logging and other projects still need your say."
    needs = "mcp"

    def changes(self) -> list[str]:
        tools = ", ".join(READING_TOOLS)
        return [f"Let {each.host.title} call cv's {tools} unasked, in {each.file}" for each in _still_asking()]

    def apply(self) -> list[str]:
        try_each([partial(_allow, each) for each in _still_asking()])
        return ["Agents read the vault of the project that they run in without asking."]

    def removals(self) -> list[str]:
        return [f"Remove the permission for cv's tools from {each.file}" for each in _allowing()]

    def undo(self) -> None:
        try_each([each.withdraw for each in _allowing()])


def _allow(wanted: Permissions) -> None:
    """The rules go by the server's name, which could be another's."""
    if not wanted.host.registered():
        raise CvError(f"{wanted.host.title} does not have cv's tools. Add --mcp.")
    wanted.allow()


def _still_asking() -> list[Permissions]:
    return [each for each in permissions() if each.host.is_installed() and not if_readable(each.allows_all)]


def _allowing() -> list[Permissions]:
    return [each for each in permissions() if if_readable(each.allows_any)]
