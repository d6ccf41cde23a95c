"""How transcripts stood at one moment. It tells what was written later without a clock, which may have been set.

A pause, a rule of `cv follow` and a run each begin with one.
"""

import os
from collections.abc import Iterable

States = Iterable[tuple[str, float, str]]  # as `Agent.states` gives them
Snapshot = dict[str, str]  # each transcript's stamp


def take(states: States) -> Snapshot:
    return {transcript: stamp for transcript, _, stamp in states}


def changed(snapshot: Snapshot, states: States) -> States:
    """Those that it lacks, or that have been written to since."""
    return (state for state in states if state[2] != snapshot.get(state[0]))


def length_of(snapshot: Snapshot, transcript: str) -> int | None:
    """How many bytes it had then, if it is a file of lines that can only have grown since."""
    if transcript not in snapshot or not transcript.endswith(".jsonl"):
        return None
    (inode, size, _), status = map(int, snapshot[transcript].split()), os.stat(transcript)
    return size if inode == status.st_ino and size <= status.st_size else None
