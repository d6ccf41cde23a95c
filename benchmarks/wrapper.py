"""How long `cv run` delays an agent, and how fast it relays another program. Run: python benchmarks/wrapper.py"""

import os
import pty
import shutil
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from timing import BARE_PYTHON, CV, Timing, isolated, once, report, side_by_side

MEGABYTES = 100


def until_started(command: list[str], **options: object) -> Timing:
    """The time to the program's first byte, and the CPU of the whole run."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **options) as process:
        process.stdout.read(1)
        wall = time.perf_counter() - start
        _, _, usage = os.wait4(process.pid, 0)
    return Timing(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def on_terminal(command: list[str], **options: object) -> Timing:
    """The time to show all that the command prints, and to exit."""
    master, slave = pty.openpty()
    start, received = time.perf_counter(), 0
    process = subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave, start_new_session=True, **options)
    os.close(slave)
    try:
        while data := os.read(master, 1 << 16):
            received += len(data)
    except OSError:
        pass  # how a pseudo-terminal ends
    _, _, usage = os.wait4(process.pid, 0)
    os.close(master)
    assert received >= MEGABYTES * 10**6, "output was lost"
    return Timing(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        project, programs = home / "shop", home / "bin"
        programs.mkdir()
        subprocess.run(["git", "init", "--quiet", project], check=True)
        for name in ("codex", "claude", "gemini", "opencode", "copilot", "qwen", "aider", "other"):
            (programs / name).write_text("#!/bin/sh\necho started\n")
            (programs / name).chmod(0o755)
        environment = isolated(home)
        environment["PATH"] = f"{programs}:{environment['PATH']}"
        options = {"cwd": project, "env": environment}

        print("Time until the program has started, and CPU until cv has exited:")
        starts = {
            f"cv run {path.name}": partial(until_started, [CV, "run", path.name], **options)
            for path in sorted(programs.iterdir())
        }
        report(side_by_side({"python": partial(once, BARE_PYTHON, **options), **starts}, 25), "python")

        print(f"\n{MEGABYTES} MB of build log on a terminal:")
        line = b"cc -O2 -Wall -c src/engine/module.c -o build/engine/module.o -I include -DNDEBUG\n"
        (home / "log").write_bytes(line * (MEGABYTES * 10**6 // len(line) + 1))
        cat = ["cat", str(home / "log")]
        commands = {"cat": cat, "cv run cat": [CV, "run", *cat]}
        if shutil.which("script") and os.uname().sysname == "Linux":
            commands["script"] = ["script", "--quiet", "--command", " ".join(cat), os.devnull]
        timings = side_by_side({name: partial(on_terminal, words, **options) for name, words in commands.items()}, 3)
        report(timings, "cat")
        print(", ".join(f"{name} {MEGABYTES / timing.wall:.0f} MB/s" for name, timing in timings.items()))


if __name__ == "__main__":
    main()
