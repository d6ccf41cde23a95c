"""What the shell hooks cost: at start-up, for each command, and until a hotkey's prompt shows.

Run: python benchmarks/hooks.py
atuin is measured too if it is on PATH. In bash it needs bash-preexec: pass --bash-preexec FILE.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import pexpect
import psutil
from timing import BARE_PYTHON, CV, Timing, isolated, once, report, side_by_side

COMMANDS = 200
RC_FILES = {"bash": ".bashrc", "zsh": ".zshrc", "fish": ".config/fish/config.fish"}
FLAGS = {"bash": ["--noprofile"], "zsh": ["--no-globalrcs"], "fish": []}
PROMPTS = {"bash": "PS1='ready> '", "zsh": "PS1='ready> '", "fish": "function fish_prompt; printf 'ready> '; end"}


def prepare(home: Path, shell: str, line: str = "", *commands: list[str]) -> dict[str, str]:
    for folder in ("shop/src/cart", ".config/fish", ".local/share/fish/generated_completions"):
        (home / folder).mkdir(parents=True)
    (home / RC_FILES[shell]).write_text(f"{PROMPTS[shell]}\n{line}\n")
    environment = isolated(home, TERM="xterm", SHELL=shell)
    for command in (["git", "init"], *commands):
        subprocess.run(command, cwd=home / "shop", env=environment, check=True, capture_output=True)
    return environment


def contenders(folder: Path, shell: str, bash_preexec: str) -> dict[str, dict[str, str]]:
    setup = [CV, "setup", "--yes", "--no-service"]
    found = {
        "no hook": prepare(folder / "none", shell),
        "cv": prepare(folder / "cv", shell, "", setup),
        "cv, logging": prepare(folder / "log", shell, "", setup, [CV, "log", "commands", "on"]),
    }
    if (atuin := shutil.which("atuin")) and (shell != "bash" or bash_preexec):
        line = {"bash": f'. {bash_preexec}; eval "$(atuin init bash)"', "zsh": 'eval "$(atuin init zsh)"'}
        found["atuin"] = prepare(folder / "atuin", shell, line.get(shell, "atuin init fish | source"))
        found["atuin"]["PATH"] += os.pathsep + os.path.dirname(atuin)
    return found


class Session:
    def __init__(self, shell: str, environment: dict[str, str], folder: Path) -> None:
        self.child = pexpect.spawn(shutil.which(shell), [*FLAGS[shell], "-i"], env=environment, cwd=folder)
        self.child.delaybeforesend = self.child.delayafterread = None
        self.until("ready>")

    def until(self, text: str) -> None:
        while self.child.expect_exact([text, "\x1b[0c"]):  # fish 4 asks what the terminal is
            self.child.send("\x1b[?62c")

    def cpu(self) -> float:
        return sum(psutil.Process(self.child.pid).cpu_times()[:4])

    def commands(self) -> Timing:
        start, cpu = time.perf_counter(), self.cpu()
        for number in range(COMMANDS):
            self.child.send(f"printf 'do%s\\n' {number}\r")
            self.until(f"do{number}")
            self.until("ready>")
        return Timing((time.perf_counter() - start) / COMMANDS, (self.cpu() - cpu) / COMMANDS, 0)

    def hotkey(self) -> Timing:
        time.sleep(0.05)
        start, cpu = time.perf_counter(), self.cpu()
        self.child.send("\x18y")
        self.until("decision> ")
        wall = time.perf_counter() - start
        self.child.send("\x03")
        self.until("ready>")
        return Timing(wall, self.cpu() - cpu, 0)


def report_added(heading: str, timings: dict[str, Timing]) -> None:
    print(heading)
    bare = timings.pop("no hook")
    for name, timing in timings.items():
        print(f"  {name:12} {(timing.wall - bare.wall) * 1000:+7.2f} ms  {(timing.cpu - bare.cpu) * 1000:+7.2f} ms CPU")


def measure(folder: Path, shell: str, bash_preexec: str) -> None:
    homes = contenders(folder, shell, bash_preexec)
    # With -i and no input a shell reads its rc file and ends.
    quiet = {"stderr": subprocess.DEVNULL, "start_new_session": True}
    command = [shutil.which(shell) or shell, *FLAGS[shell], "-i", "-c", "true"]
    starts = {name: partial(once, command, env=home, **quiet) for name, home in homes.items()}
    report_added(f"{shell}: added to start-up", side_by_side(starts, rounds=30))
    sessions = {name: Session(shell, home, Path(home["HOME"], "shop/src/cart")) for name, home in homes.items()}
    report_added(f"{shell}: added to a command", side_by_side({n: s.commands for n, s in sessions.items()}, rounds=5))
    python = partial(once, BARE_PYTHON, env=homes["cv"])
    report(side_by_side({"python -c pass": python, f"{shell}: prompt": sessions["cv"].hotkey}), "python -c pass")
    for session in sessions.values():
        session.child.close(force=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bash-preexec", default="", metavar="FILE")
    args = parser.parse_args()
    for shell in filter(shutil.which, RC_FILES):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder).resolve(), shell, args.bash_preexec)
        print()


if __name__ == "__main__":
    main()
