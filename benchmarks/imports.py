"""Imports generated ChatGPT exports, as one JSON array and inside a ZIP, and measures time and memory.

python benchmarks/imports.py [MEGABYTES]     (default: 1000; it needs about four times that on disk)
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
import zipfile
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

from timing import CV, isolated, once

SYLLABLES = [first + second for first in "bcdfghklmnprstvw" for second in "aeiou"]


class Export:
    """Chats with what real ones carry: metadata, thinking, tool results, dead branches and broken emoji."""

    def __init__(self) -> None:
        self.random = draw = random.Random(1)
        words = ["".join(draw.choices(SYLLABLES, k=draw.randint(1, 4))) for _ in range(30_000)]
        weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
        self.sentences = [" ".join(draw.choices(words, cum_weights=weights, k=14)) + "." for _ in range(50_000)]

    def write(self, path: Path, size: int) -> int:
        with path.open("w") as file:
            count = written = 0
            while written < size:
                written += file.write((", " if count else "[") + json.dumps(self.chat(count)))
                count += 1
            file.write("]")
        return count

    def chat(self, number: int) -> dict[str, Any]:
        moment, leaf = 1_700_000_000 + number * 3000, self.id()
        mapping: dict[str, Any] = {leaf: {"id": leaf, "message": None, "parent": None, "children": []}}
        for step, (role, kind, text, is_active) in enumerate(self.turns()):
            key = self.id()
            message = {
                "id": key,
                "author": {"role": role, "name": None, "metadata": {}},
                "create_time": moment + step * 7.25,
                "update_time": None,
                "content": {"content_type": kind, "parts": [text]},
                "status": "finished_successfully",
                "end_turn": role == "assistant",
                "weight": 1.0,
                "metadata": {"model_slug": "gpt-4o", "request_id": self.id(), "citations": [], "parent_id": leaf},
                "recipient": "all",
            }
            mapping[key] = {"id": key, "message": message, "parent": leaf, "children": []}
            mapping[leaf]["children"].append(key)
            leaf = key if is_active else leaf
        return {"title": self.text(1), "create_time": moment, "mapping": mapping, "current_node": leaf, "id": self.id()}

    def turns(self) -> Iterator[tuple[str, str, str, bool]]:
        chance = self.random.random
        for _ in range(1 + int(self.random.expovariate(1 / 8))):
            yield "user", "text", self.text(3) + " \ud83d" * (chance() < 0.01), True
            if chance() < 0.3:
                yield "assistant", "thoughts", self.text(10), True
            if chance() < 0.2:
                yield "tool", "text", self.text(80), True
            if chance() < 0.1:
                yield "assistant", "text", self.text(20), False
            yield "assistant", "text", f"{self.text(12)} — 🐝\n\n```py\n{self.text(2)}\n```\n\n{self.text(6)}", True

    def text(self, sentences: int) -> str:
        return " ".join(self.random.choices(self.sentences, k=sentences))

    def id(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128)))


def stored(home: Path) -> int:
    return sum(1 for _ in home.glob(".local/share/contextvault/vaults/*/imports/browser/*.md"))


def measure(label: str, export: Path, home: Path, chats: int, megabytes: int) -> None:
    home.mkdir(exist_ok=True)
    timing = once([CV, "import", str(export)], env=isolated(home), cwd=home)
    assert stored(home) == chats, f"{stored(home)} of {chats} chats were stored"
    print(
        f"{label:24} {megabytes:5} MB {chats:6} chats {timing.wall:7.1f} s {timing.cpu:7.1f} s CPU"
        f" {timing.cpu / megabytes * 1000:5.0f} ms CPU per MB {timing.memory:5.0f} MB peak",
        flush=True,
    )


def kill_halfway(export: Path, home: Path, chats: int) -> None:
    home.mkdir()
    process = subprocess.Popen([CV, "import", str(export)], env=isolated(home), cwd=home, stdout=subprocess.DEVNULL)
    while process.poll() is None and stored(home) < chats // 2:
        time.sleep(0.5)
    process.kill()
    process.wait()


def main(megabytes: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        export, archive, home = (Path(scratch, name) for name in ("conversations.json", "export.zip", "home"))
        for size in (megabytes // 10, megabytes):
            chats = Export().write(export, size * 10**6)
            measure("JSON", export, home, chats, size)
            shutil.rmtree(home)
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
            packed.write(export, export.name)
        export.unlink()
        kill_halfway(archive, home, chats)
        measure(f"ZIP, killed at {stored(home) / chats:.0%}", archive, home, chats, megabytes)
        measure("ZIP, again", archive, home, chats, megabytes)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
