"""Which agents can ask the vault, and what they were granted."""

import os
from collections.abc import Iterator
from itertools import pairwise

from service.health import Check, Line
from service.mcp_server import FOLDER_FLAGS
from service.mcp_server.registration import hosts, serving
from service.operations import grants
from vault import paths, times
from vault.errors import CvError, explain

SETUP = "Run `cv setup --mcp`."


def status() -> Iterator[Line]:
    if served := serving():
        text = f"{', '.join(host.title for host in served)} can ask about the project they run in (MCP)"
        yield Line("Access", text, {"what": "mcp", "agents": [host.name for host in served]})
    for grant in grants.listed():
        if grant.state == grants.GRANTED:
            until = f" until {times.local(grant.expires)}" if grant.expires else ""
            text = f"{grant.client} may {grant.access} {grants.scope_title(grant.scope)}{until}"
            yield Line("Access", text, {"what": "grant"} | grant.as_json())
        elif grant.state == grants.PENDING:
            text = f"{grant.client} asks to {grant.access} '{grant.asked_for}': see `cv grants`"
            yield Line("Access", text, {"what": "request"} | grant.as_json())


def checks() -> Iterator[Check]:
    for host in hosts():
        try:
            command = host.registered()
        except (CvError, OSError) as error:
            yield Check("MCP", explain(error), SETUP, optional=True)
            continue
        if not command:
            continue
        if os.sep in command[0] and not os.access(command[0], os.X_OK):
            yield Check("MCP", f"{host.title} starts {command[0]}, which is gone.", SETUP)
        elif _folders(command) != _folders(host.command()):
            yield Check("MCP", f"{host.title} is given other vault folders than this shell.", SETUP, optional=True)
        else:
            yield Check("MCP", f"The server is registered with {host.title}.")
    try:
        grants.listed()
    except CvError:
        yield Check("Grants", f"{paths.GRANTS()} is damaged, so it grants nothing.", "Delete it, and grant again.")


def _folders(command: list[str]) -> set[tuple[str, str]]:
    return {(flag, value) for flag, value in pairwise(command) if flag in FOLDER_FLAGS.values()}
