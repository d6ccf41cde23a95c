"""For agents whose process does not show its session: a hook or plugin announces each one in the run's folder."""

import os
import re

from agent.adapter.base import REPORTS
from agent.adapter.options import Launch
from vault import files
from vault.runs import Run

VARIABLE = "CV_SESSIONS"  # names the file, to which JSON with a `session_id` is appended
# For the start of a session and of a turn: a session picked from a list has no start. It leaves the prompt out.
HOOK = f"""grep -o '"session_id": *"[^"]*"' >> "${VARIABLE}" || true"""
_FILE = f"{REPORTS}/announced"
_PATIENCE_SECONDS = 60


def expect(launch: Launch, run: Run) -> None:
    files.write_atomically(run.file(_FILE), "", durable=False)
    launch.environment[VARIABLE] = run.file(_FILE)


def sessions(run: Run) -> list[str]:
    return list(dict.fromkeys(re.findall(r'"session_id": ?"([\w-]+)"', _announced(run))))


def transcripts(run: Run) -> list[str]:
    """For a plugin that also names each session's file, on a line of its own."""
    return list(dict.fromkeys(re.findall(r"(?m)^/.+", _announced(run))))


def trusted(run: Run, *, over: bool) -> bool:
    """Whether no session need be looked for: announcing works, or may yet."""
    if not run.path or not os.path.exists(run.file(_FILE)):
        return False
    return bool(_announced(run)) or (run.age() < _PATIENCE_SECONDS and not over)


def _announced(run: Run) -> str:
    return files.read_text(run.file(_FILE)) if run.path else ""
