"""Answering a client's first questions while the SDK is still loading.

That takes about a second, and Codex starts its turn without the tools of a server that takes longer. So the SDK's
own answers are kept from one start to the next. It still gets every message, and only its repeat is held back.
"""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from vault import __version__, caches, paths

_HANDSHAKE_PROTOCOLS = ("2025-06-18", "2025-11-25")
_PROTOCOLS = (*_HANDSHAKE_PROTOCOLS, "2026-07-28")
_QUESTIONS = ("initialize", "server/discover", "tools/list")
_META = "io.modelcontextprotocol/"


@contextmanager
def answering_early() -> Iterator[None]:
    """Within it, standard input and output reach the client through a `_Relay`."""
    relay = _Relay(os.fdopen(os.dup(1), "wb"))
    (server_reads, to_server), (from_server, server_writes) = os.pipe(), os.pipe()
    inward = threading.Thread(target=relay.pass_in, args=(os.dup(0), to_server), daemon=True)
    outward = threading.Thread(target=relay.pass_out, args=(from_server,), daemon=True)
    for descriptor, standard in ((server_reads, 0), (server_writes, 1)):
        os.dup2(descriptor, standard)
        os.close(descriptor)
    inward.start()
    outward.start()
    try:
        yield
    finally:
        os.dup2(2, 1)
        outward.join(timeout=0.5)


def rehearse(command: list[str]) -> None:
    """Greet the server in each protocol, so that an agent's first start is quick too."""
    import subprocess

    servers = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in _PROTOCOLS]
    for server, protocol in zip(servers, _PROTOCOLS, strict=True):
        with suppress(BrokenPipeError), server:
            assert server.stdin
            assert server.stdout
            for message in _opening(protocol):
                _send(server.stdin, _line(message))
                if "id" in message:
                    server.stdout.readline()


def _opening(protocol: str) -> list[dict[str, Any]]:
    client = {"name": "cv", "version": __version__}
    if protocol not in _HANDSHAKE_PROTOCOLS:
        meta = {f"{_META}clientInfo": client, f"{_META}clientCapabilities": {}, f"{_META}protocolVersion": protocol}
        return [{"id": method, "method": method, "params": {"_meta": meta}} for method in _QUESTIONS[1:]]
    hello = {"protocolVersion": protocol, "capabilities": {}, "clientInfo": client}
    return [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]


class _Relay:
    def __init__(self, to_client: IO[bytes]) -> None:
        self._to_client = to_client
        self._writing = threading.Lock()
        self._protocol = ""
        self._awaited: dict[str, tuple[str, object]] = {}  # by id: the question, and the answer that we gave

    def pass_in(self, source: int, sink: int) -> None:
        with suppress(BrokenPipeError), open(source, "rb") as from_client, open(sink, "wb") as to_server:
            for line in from_client:
                message = _parsed(line)
                if question := self._question(message):
                    answer = caches.recall(paths.MCP_HANDSHAKES(question), _stamp())
                    self._awaited[repr(message["id"])] = question, answer
                    if answer:
                        self._tell(_line({"id": message["id"], "result": answer}))
                _send(to_server, line)

    def pass_out(self, source: int) -> None:
        with suppress(BrokenPipeError), open(source, "rb") as from_server:
            for line in from_server:
                message = _parsed(line) if self._awaited else {}
                is_answer = "id" in message and "method" not in message
                question, given = self._awaited.pop(repr(message["id"]), ("", None)) if is_answer else ("", None)
                if question and message.get("result") not in (None, given):
                    caches.keep(paths.MCP_HANDSHAKES(question), _stamp(), message["result"])
                if not given:
                    self._tell(line)

    def _question(self, message: dict[str, Any]) -> str:
        """What the answer depends on, or nothing for any other message."""
        if message.get("method") not in _QUESTIONS or "id" not in message:
            return ""
        try:
            params = message.get("params") or {}
            self._protocol = params.get("protocolVersion") or self._protocol
            protocol = params.get("_meta", {}).get(f"{_META}protocolVersion", self._protocol)
        except AttributeError:  # the SDK will say what is wrong with it
            return ""
        return f"{message['method'].replace('/', '-')}-{protocol}" if protocol in _PROTOCOLS else ""

    def _tell(self, line: bytes) -> None:
        with self._writing:
            _send(self._to_client, line)


def _stamp() -> int:
    return os.stat(os.path.join(os.path.dirname(__file__), "server.py")).st_mtime_ns


def _parsed(line: bytes) -> dict[str, Any]:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}


def _line(message: dict[str, Any]) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"


def _send(stream: IO[bytes], line: bytes) -> None:
    stream.write(line)
    stream.flush()
