"""Timing whole commands side by side."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

CV = str(Path(sys.executable).with_name("cv"))
BARE_PYTHON = [sys.executable, "-c", "pass"]


class Timing(NamedTuple):
    wall: float  # seconds
    cpu: float  # seconds, with the children that it waited for
    memory: float  # peak MB of its largest process


def isolated(home: Path, **variables: str) -> dict[str, str]:
    """An environment that knows only this throw-away home."""
    return {
        "HOME": str(home),
        "PATH": f"{Path(CV).parent}:/usr/local/bin:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        **variables,
    }


def once(command: Sequence[str], **options: Any) -> Timing:
    start = time.perf_counter()
    process = subprocess.Popen(command, **{"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, **options})
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Timing(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def side_by_side(contenders: Mapping[str, Callable[[], Timing]], rounds: int = 15) -> dict[str, Timing]:
    """Medians after one warm-up. Contenders take turns, so that a change in load hits them alike."""
    runs = [{name: contender() for name, contender in contenders.items()} for _ in range(rounds + 1)][1:]
    return {
        name: Timing(*map(statistics.median, zip(*(run[name] for run in runs), strict=True))) for name in contenders
    }


def report(timings: Mapping[str, Timing], reference: str) -> None:
    width = max(map(len, timings))
    for name, timing in timings.items():
        ratio = timing.wall / timings[reference].wall
        print(
            f"{name:{width}}  {timing.wall * 1000:9.1f} ms  {timing.cpu * 1000:9.1f} ms CPU  {ratio:6.2f} x {reference}"
        )
