#!/usr/bin/env python3
"""The service with a large vault: its memory and CPU when idle, how soon events are searchable, and what look-ups gain.

daemon.py [--sessions 5000] [--idle SECONDS]
"""

import argparse
import json
import sqlite3
import statistics
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import corpus
import psutil
from timing import BARE_PYTHON, CV, Timing, isolated, once, report, side_by_side


class Bench:
    def __init__(self, home: Path) -> None:
        self.home, self.project = home, home / "proj0"
        self.data = home / ".local/share/contextvault"
        self.project.mkdir()
        self.options = {"env": isolated(home), "cwd": self.project}

    def cv(self, *arguments: str) -> Timing:
        return once([CV, *arguments], stderr=subprocess.DEVNULL, **self.options)

    def start(self) -> psutil.Process:
        service = psutil.Popen([CV, "service", "run"], stderr=subprocess.DEVNULL, **self.options)
        wait_until(lambda: (self.data / "state/service.sock").exists())
        return service

    def indexed_events(self) -> int:
        """Read directly: a look-up would store and index the event by itself, and hide the service's delay."""
        database = max((self.data / "cache").rglob("*.sqlite"), key=lambda path: path.stat().st_mtime)
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as index:
            return int(index.execute("SELECT max(key) FROM events").fetchone()[0])

    def delay(self, happen: Callable[[], object]) -> float:
        before, start = self.indexed_events(), time.perf_counter()
        happen()
        wait_until(lambda: self.indexed_events() != before)
        seconds = time.perf_counter() - start
        time.sleep(1)
        return seconds

    def shell_command(self) -> None:
        record = f"0\0{time.time()}\0\0{self.project}\0make test\0end"
        (self.data / "spool" / uuid.uuid4().hex).write_text(record)

    def prompt(self, session: str) -> None:
        row = {"type": "user", "uuid": str(uuid.uuid4()), "parentUuid": None, "sessionId": session}
        row |= {"cwd": str(self.project), "timestamp": datetime.now(UTC).isoformat()}
        with (min(self.home.glob(".claude/projects/*")) / f"{session}.jsonl").open("a") as file:
            file.write(json.dumps(row | {"message": {"role": "user", "content": "Add a test"}}) + "\n")


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 600
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.01)


def settle(service: psutil.Process) -> None:
    time.sleep(2)
    while service.children():
        time.sleep(1)


def idle(service: psutil.Process, seconds: float, label: str) -> None:
    settle(service)
    before = sum(service.cpu_times()[:4])  # with its children's
    time.sleep(seconds)
    used = sum(service.cpu_times()[:4]) - before
    memory = sum(process.memory_info().rss for process in (service, *service.children())) / 2**20
    watches = 0
    with suppress(OSError):
        watches = sum(path.read_text().count("inotify wd:") for path in Path(f"/proc/{service.pid}/fdinfo").iterdir())
    print(f"Idle {label}: {memory:.1f} MB, {100 * used / seconds:.3f}% CPU over {seconds:g} s, {watches} watches")


def searches(bench: Bench, label: str) -> None:
    print(f"\n{label}")
    contenders = {"python": lambda: once(BARE_PYTHON), "cv search": lambda: bench.cv("search", "--all", "exhausted")}
    report(side_by_side(contenders), "python")


def main(sessions: int, idle_seconds: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder).resolve())
        corpus.write(bench.home, sessions, root=str(bench.home))
        bench.cv("follow", "--all")
        service = bench.start()
        try:
            idle(service, 1, "before the import")
            print(f"Import of {sessions:,} sessions beside it: {bench.cv('import', '--agents').wall:.1f} s")
            idle(service, idle_seconds, "after the import")

            running = str(uuid.uuid4())
            print(f"\nSearchable, first event after idling: {bench.delay(lambda: bench.prompt(running)):.2f} s")
            for name, happen in {
                "shell command": bench.shell_command,
                "prompt in a followed session": lambda: bench.prompt(running),
                "new followed session": lambda: bench.prompt(str(uuid.uuid4())),
            }.items():
                delays = [bench.delay(happen) for _ in range(7)]
                print(f"Searchable, {name}: median {statistics.median(delays):.2f} s, worst {max(delays):.2f} s")

            searches(bench, "With the service, following")
            service.suspend()
            searches(bench, "With a suspended service, following")
            service.resume()
        finally:
            service.resume()
            service.terminate()
            service.wait()
        searches(bench, "Without the service, following")
        bench.cv("follow", "--all", "--stop")
        searches(bench, "Without the service, not following")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sessions", type=int, default=5000)
    parser.add_argument("--idle", type=float, default=310, help="the default takes in one periodic scan")
    arguments = parser.parse_args()
    main(arguments.sessions, arguments.idle)
