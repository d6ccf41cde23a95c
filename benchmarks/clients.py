"""Callers of cv's three servers. Each speaks its protocol as the real client does, and fails on a refusal."""

import json
import struct
import subprocess
import sys
from http.client import HTTPConnection
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

from timing import CV

from service.browser_host.registration import ORIGIN

_LENGTH = struct.Struct("=I")


class Piped:
    def __init__(self, command: list[str], **options: Any) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)

    def send(self, content: bytes) -> None:
        self.process.stdin.write(content)
        self.process.stdin.flush()

    def close(self) -> None:
        self.process.terminate()
        self.process.communicate()


class Mcp(Piped):
    def __init__(self, **options: Any) -> None:
        super().__init__([CV, "mcp"], **options)
        self._asked = 0
        client = {"name": "benchmark", "version": "1"}
        self._ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self._tell(method="notifications/initialized")
        self("search", query="start")  # the first call waits for the SDK's import

    def __call__(self, tool: str, **arguments: object) -> None:
        if (result := self._ask("tools/call", name=tool, arguments=arguments))["isError"]:
            raise RuntimeError(result)

    def _tell(self, **message: object) -> None:
        self.send(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def _ask(self, method: str, **params: object) -> Any:
        self._asked += 1
        self._tell(id=self._asked, method=method, params=params)
        return json.loads(self.process.stdout.readline())["result"]


class NativeHost(Piped):
    def __init__(self, **options: Any) -> None:
        super().__init__([sys.executable, "-m", "service.browser_host", ORIGIN], **options)

    def __call__(self, action: str, **fields: object) -> Any:
        request = json.dumps({"action": action, **fields}).encode()
        self.send(_LENGTH.pack(len(request)) + request)
        frames = []
        while not frames or frames[-1].get("more", True):
            frames.append(json.loads(self.process.stdout.read(*_LENGTH.unpack(self.process.stdout.read(_LENGTH.size)))))
        if "error" in (answer := json.loads("".join(frame.get("part", "") for frame in frames))):
            raise RuntimeError(answer)
        return answer["value"]


class App(Piped):
    def __init__(self, **options: Any) -> None:
        super().__init__([CV, "ui", "--no-open", "--port", "0"], **options)
        address = urlsplit(self.process.stdout.readline().decode().strip())
        values = parse_qs(address.fragment.partition("?")[2])
        self._project, self._token = values["project"][0], values["token"][0]
        self._host = address.netloc

    def __call__(self, path: str, method: str = "GET", **values: object) -> None:
        connection, query = HTTPConnection(self._host), urlencode({"project": self._project, **values})
        connection.request(method, f"/app/{path}?{query}", headers={"Authorization": f"Bearer {self._token}"})
        response = connection.getresponse()
        body = response.read()
        connection.close()
        if response.status != 200:
            raise RuntimeError(body)
