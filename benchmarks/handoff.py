"""How many labelled facts a brief keeps, and how long it takes, through the real commands.

Usage: python benchmarks/handoff.py FOLDER [--keep BRIEFS] [--misses]

FOLDER holds Claude Code transcripts (NAME.jsonl), their facts.json and the score.py that counts them.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import BARE_PYTHON, CV, isolated, once, report, side_by_side

BUDGETS = (2000, 1000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keep", type=Path, metavar="BRIEFS", help="save the briefs here, to read them")
    parser.add_argument("--misses", action="store_true", help="list the facts that were lost")
    args = parser.parse_args()
    facts = json.loads((args.folder / "facts.json").read_text())
    with tempfile.TemporaryDirectory() as scratch:
        homes = {
            session["name"]: imported(Path(scratch), args.folder, session, facts["cwd"])
            for session in facts["sessions"]
        }
        for budget in BUDGETS:
            briefs = (args.keep or Path(scratch)) / f"budget-{budget}"
            briefs.mkdir(parents=True, exist_ok=True)
            for name, home in homes.items():
                (briefs / f"{name}.md").write_bytes(cv(home, "prepare", "--budget", str(budget)))
            print(f"\n--budget {budget}", flush=True)
            score = [sys.executable, args.folder / "score.py", briefs, "--limit", str(budget * 4)]
            subprocess.run([*score, *["--misses"] * args.misses], check=True)
        longest = max(facts["sessions"], key=lambda session: session["dialogue_bytes"])["name"]
        print(f"\nTime on {longest}")
        timed = partial(once, env=isolated(homes[longest]), cwd=homes[longest] / "work", stderr=subprocess.DEVNULL)
        contenders = {"python": partial(timed, BARE_PYTHON), "cv prepare": partial(timed, [CV, "prepare"])}
        report(side_by_side(contenders), "python")


def imported(scratch: Path, folder: Path, session: dict[str, str], recorded_cwd: str) -> Path:
    """A home whose one project, a git repository, has this session."""
    home = scratch.resolve() / session["name"]
    (home / "work").mkdir(parents=True)
    subprocess.run([shutil.which("git") or "git", "init", "-q"], cwd=home / "work", env=isolated(home), check=True)
    transcript = home / ".claude" / "projects" / "work" / f"{session['session_id']}.jsonl"
    transcript.parent.mkdir(parents=True)
    recorded = (folder / f"{session['name']}.jsonl").read_bytes()
    transcript.write_bytes(recorded.replace(recorded_cwd.encode(), bytes(home / "work")))
    cv(home, "import", "--agents")
    return home


def cv(home: Path, *arguments: str) -> bytes:
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    result = subprocess.run([CV, *arguments], cwd=home / "work", env=isolated(home), **options)
    if result.returncode:
        sys.exit(result.stderr.decode())
    return result.stdout


if __name__ == "__main__":
    main()
