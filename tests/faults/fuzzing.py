"""Damaged input is read or refused with a message, and what was stored from it never breaks a later command."""

import io
import shutil
import traceback
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import pytest

from cv_cli import dispatch
from tests.faults import mutating
from vault import paths
from vault.errors import CvError
from vault.projects import registry

LOOK_UPS = ("list", "history", "show", "prepare", "decisions", "problems", "tasks", "timeline", "search the", "memory")
LOOK_UPS += ("retrieve cart tests", "prepare cart", "export -o -", "export --format json -o -", "why cart.py:1")


def fuzz(rounds, attempt):
    """Fails with one seed for each place that crashed."""
    crashes = {}
    for seed, chance in mutating.chances(rounds):
        try:
            with suppress(CvError):
                attempt(chance)
        except Exception as error:
            frames = [f"{Path(f.filename).name}:{f.lineno}" for f in traceback.extract_tb(error.__traceback__)[-3:]]
            crashes.setdefault(f"{type(error).__name__} at {' '.join(frames)}", f"seed {seed}: {error!s:.200}")
    if crashes:
        pytest.fail("\n".join(f"{place}, {cause!a}" for place, cause in crashes.items()), pytrace=False)


def command(*arguments):
    """In this process, for speed. It prints as it would to a UTF-8 pipe."""
    with redirect_stdout(io.TextIOWrapper(io.BytesIO())), redirect_stderr(io.TextIOWrapper(io.BytesIO())):
        dispatch.dispatch(list(arguments))


def as_argument(text):
    return text.encode(errors="surrogatepass").decode(errors="surrogateescape").replace("\0", "")


def look_up():
    for line in LOOK_UPS:
        command(*line.split())


def empty_vault():
    shutil.rmtree(paths.data(), ignore_errors=True)
    return registry.register(".")
