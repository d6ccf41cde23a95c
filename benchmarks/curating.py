#!/usr/bin/env python3
"""Time the commands that list, export, import and forget, against a bare Python start.

curating.py [SESSIONS] [PROJECTS]
"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import corpus
from timing import BARE_PYTHON, CV, isolated, once, report, side_by_side

EVERYDAY = ["history", "history connection pool", "decisions", "problems", "tasks", "memory", "init", "export"]
SECRET = "Quokkas-Jumping9"


def main(sessions: str = "5000", projects: str = "20") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve() / "home"
        corpus.write(home, int(sessions), projects=int(projects), root=str(home / "work"))
        options = {"env": isolated(home), "cwd": home, "stderr": subprocess.DEVNULL}

        def cv(*arguments: str, **more: object) -> str:
            return subprocess.check_output([CV, *arguments], text=True, **options, **more)

        cv("import", "--agents")
        folder = Path(json.loads(cv("list", "--all", "--limit", "1", "--json"))[0]["cwd"])
        folder.mkdir(parents=True, exist_ok=True)
        options["cwd"] = folder
        (folder / "pool.py").write_text("POOL_SIZE_PER_WORKER = 20\n")
        for arguments in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-m", "Pool"],
        ):
            subprocess.run(["git", *arguments], check=True, stdout=subprocess.DEVNULL, **options)
        cv("record", input="".join(f"/decision Choice {n}\n/task Job {n}\n" for n in range(20)) + f"/note {SECRET}")
        task = json.loads(cv("tasks", "--json"))[0]["id"]
        first, second = (session["id"] for session in json.loads(cv("list", "--limit", "2", "--json")))

        def timed(command: str) -> object:
            return once([CV, *command.split()], **options)

        first_run = {"decisions, first run": timed("decisions")}
        everyday = [*EVERYDAY, "why pool.py:1", "why HEAD", f"done {task}", f"link {first} {second}", "record"]
        timings = side_by_side(
            {"python": partial(once, BARE_PYTHON, **options)} | {name: partial(timed, name) for name in everyday}, 7
        )
        rare = ["timeline", "export --format json", f"export -o {home}/all.zip", f"import {home}/all.zip"]
        timings |= first_run | {name.replace(f"{home}/", ""): timed(name) for name in rare}
        elsewhere = options | {"env": isolated(home, CV_HOME=str(home / "other")), "cwd": home}
        timings["import all.zip, new vault"] = once([CV, "import", "all.zip"], **elsewhere)
        timings |= {name: timed(name) for name in (f"forget -y --text {SECRET}", f"forget -y {second}")}
        report(timings, "python")


if __name__ == "__main__":
    main(*sys.argv[1:])
