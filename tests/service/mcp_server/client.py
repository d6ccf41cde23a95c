"""The real `cv mcp` process, spoken to as an agent does."""

import json
import subprocess
from itertools import count

from tests.support import CV

IDS = count()


class Server:
    def __init__(self, *arguments, program="test-agent", **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([CV, "mcp", *map(str, arguments)], **pipes, **options)
        introduction = {"capabilities": {}, "clientInfo": {"name": program, "version": "1"}}
        self.greeting = self.ask("initialize", protocolVersion="2025-06-18", **introduction)
        self._send(method="notifications/initialized")

    def __call__(self, tool, /, **arguments):
        """The reply's text, after `error: ` if it is one."""
        result = self.ask("tools/call", name=tool, arguments=arguments)
        (content,) = result["content"]
        assert not content["text"].endswith(f"Error executing tool {tool}"), "the tool crashed"
        return "error: " * result.get("isError", False) + content["text"]

    def ask(self, method, **params):
        self._send(id=(asked := next(IDS)), method=method, params=params)
        reply = json.loads(self.process.stdout.readline())
        assert reply["id"] == asked
        return reply["result"]

    def close(self):
        self.process.communicate(timeout=30)
        assert self.process.returncode == 0

    def _send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()
