"""Helpers that tests in every folder share."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import time
import zlib
from contextlib import closing, suppress
from pathlib import Path

import pytest

from vault import ids, paths, times
from vault.events import Event, Session
from vault.store.capture import capture

REPOSITORY = Path(__file__).parent.parent
SAMPLES = REPOSITORY / "tests" / "samples"
CV = str(Path(sys.executable).with_name("cv"))
PACKAGES = ("agent", "backup", "cv_cli", "service", "shellhooks", "vault")
START = 1_798_000_000


class Cv:
    """Runs the installed command, and checks its exit status."""

    def __call__(self, *arguments, status=0, input="", **options):
        result = subprocess.run(
            [CV, *map(str, arguments)], input=input, capture_output=True, text=True, timeout=120, **options
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == status, result.stderr
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    result = subprocess.run(
        ["git", *identity, *map(str, arguments)], cwd=folder, check=True, capture_output=True, text=True
    )
    return result.stdout.strip()


def lacking(what):
    """Skip the test, except in CI, which must run everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def require(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        lacking(", ".join(missing))


def in_own_mounts(script):
    """Run shell code where it may mount, as for a full or read-only disk."""
    require("unshare", "mount")
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        lacking("user namespaces")
    return subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True)


def store(*turns, name="first", source="codex", start=START, **details):
    """Capture a session in the current folder. A turn is an Event, or (type, text) with optional data."""
    session = Session(ids.stable_id(name), source, **{"cwd": os.getcwd(), **details})
    events = [
        turn if isinstance(turn, Event) else Event(ids.stable_id(name, n), turn[0], times.iso(start + n), *turn[1:])
        for n, turn in enumerate(turns)
    ]
    capture(session, events)
    return session, events


def readable(path):
    """A file's bytes and, for the index, also its words in full and whatever is compressed in it, even if deleted."""
    try:
        found = [content := path.read_bytes()]
    except FileNotFoundError:  # A running service or app makes markers that last an instant.
        return b""
    if path.name.startswith("index.sqlite"):
        for start in re.finditer(rb"\x78\x5e", content):  # how a block begins
            with suppress(zlib.error):
                unpack = zlib.decompressobj().decompress
                for at in range(start.start(), start.start() + 4096, 64):
                    found.append(unpack(content[at : at + 64]))
        address = f"{path.absolute().as_uri()}?immutable=1"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as index:
            for (block,) in index.execute("SELECT content FROM blocks WHERE length(content)"):
                with suppress(zlib.error):
                    found.append(zlib.decompress(block))
            for (shard,) in index.execute("SELECT number FROM shards"):
                found += [f" {term}".encode() for (term,) in index.execute(f"SELECT term FROM vocabulary_{shard}")]
    return b"".join(found)


def files_holding(text, folder=None):
    """A case-blind byte search of all that cv keeps."""
    found = [path for path in Path(folder or paths.data()).rglob("*") if path.is_file()]
    return [path for path in found if text.lower().encode() in readable(path).lower()]


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result
