"""A search through a running `cv mcp`, against `cv search`, in a small and a large project.

Usage: python benchmarks/mcp_search.py [EVENTS ...]
"""

import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from corpus import Writer
from scaling import write_vault
from timing import CV, Timing, isolated, once, report, side_by_side

from vault.search.english import STOP_WORDS


class Server:
    def __init__(self, **options: Any) -> None:
        self.process = psutil.Popen([CV, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        client = {"name": "benchmark", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.send(method="notifications/initialized")

    def send(self, **message: object) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method: str, **params: object) -> Any:
        self.send(id=time.monotonic_ns() % 10**12, method=method, params=params)
        return json.loads(self.process.stdout.readline())["result"]

    def timed(self, tool: str, **arguments: object) -> Timing:
        """Its CPU time is only as fine as the kernel's tick."""
        cpu, start = sum(self.process.cpu_times()[:4]), time.perf_counter()
        result = self.ask("tools/call", name=tool, arguments=arguments)
        wall = time.perf_counter() - start
        if result["isError"] or "[" not in result["content"][0]["text"]:
            raise RuntimeError(f"{tool} cited nothing: {result}")
        return Timing(wall, sum(self.process.cpu_times()[:4]) - cpu, self.process.memory_info().rss / 1024**2)


def compare(home: Path, events: int) -> None:
    write_vault(home, events)
    place = {"cwd": home / "project", "env": isolated(home)}
    run = partial(once, stderr=subprocess.DEVNULL, **place)
    run([CV, "index"])
    rehearse = Server(**place)  # as `cv setup --mcp` does
    rehearse.ask("tools/list")
    rehearse.process.communicate()
    start = time.perf_counter()
    server = Server(**place)
    tools, started = len(json.dumps(server.ask("tools/list"))), time.perf_counter() - start
    print(f"\n{events:,} events. The tool list came {started:.2f} s after the start, and takes {tools:,} bytes.")
    words = [word for word in Writer(seed=7).words if word not in STOP_WORDS]
    for query in (words[0], f"{words[3]} {words[40]}", words[300]):
        print(f"\nSearching for '{query}'")
        contenders = {
            "cv search": partial(run, [CV, "search", query, "--limit", "10"]),
            "MCP search": partial(server.timed, "search", query=query),
        }
        report(side_by_side(contenders), "cv search")
    print("\nThe brief")
    briefs = {"cv prepare": partial(run, [CV, "prepare"]), "MCP brief": partial(server.timed, "brief")}
    report(side_by_side(briefs), "cv prepare")
    server.process.communicate()


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or [1_000, 100_000]):
        with tempfile.TemporaryDirectory() as folder:
            compare(Path(folder).resolve(), count)
