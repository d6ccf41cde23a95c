#!/usr/bin/env python3
"""Write a seeded home folder of Claude Code and Codex transcripts, for timing cv beside its peers.

    corpus.py HOME SESSIONS [--seed N] [--projects N] [--root DIR]

A session is 10 turns of prompt, command, result and reply: 40 messages, about 52 KB.
Words are Zipf-distributed. One session in 25 contains PHRASE.
"""

import argparse
import itertools
import json
import random
import re
import uuid
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any, NamedTuple

PHRASE = "The connection pool was exhausted under load."
Record = dict[str, Any]


class Turn(NamedTuple):
    prompt: str
    command: str
    result: str
    reply: str
    edited: str = ""  # a file that Claude Code fills with the result, in place of running the command


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        counts = Counter(re.findall(r"[a-z]{2,14}", " ".join(topics.values()).lower()))
        words = [word for word, _ in counts.most_common()]
        rare = words[50:]
        self.words = words + ["".join(self.random.choices(rare, k=2)) for _ in range(20_000)]
        self.weights = list(itertools.accumulate(1 / rank for rank in range(1, len(self.words) + 1)))

    def text(self, least: int, most: int) -> str:
        words = self.random.choices(self.words, cum_weights=self.weights, k=self.random.randint(least, most))
        return "\n".join(" ".join(words[i : i + 14]) + "." for i in range(0, len(words), 14))

    def id(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def turn(self) -> Turn:
        command = f"pytest tests/test_{self.random.choice(self.words)}.py -q"
        return Turn(self.text(15, 60), command, self.text(60, 400), self.text(60, 240))


def clock(start: datetime) -> Iterator[str]:
    for step in itertools.count():
        yield f"{start + timedelta(seconds=5 * step):%Y-%m-%dT%H:%M:%S}.000Z"


def claude(writer: Writer, session: str, cwd: str, start: datetime, turns: list[Turn]) -> Iterator[Record]:
    times, parent = clock(start), None
    envelope = {"isSidechain": False, "userType": "external", "cwd": cwd, "sessionId": session, "version": "2.1.100"}
    for turn in turns:
        call = f"toolu_{writer.id()[:8]}"
        use = {"name": "Bash", "input": {"command": turn.command}}
        if turn.edited:
            use = {"name": "Write", "input": {"file_path": f"{cwd}/{turn.edited}", "content": turn.result}}
        for role, content in [
            ("user", turn.prompt),
            ("assistant", [{"type": "tool_use", "id": call, **use}]),
            ("user", [{"type": "tool_result", "tool_use_id": call, "content": turn.result, "is_error": False}]),
            ("assistant", [{"type": "text", "text": turn.reply}]),
        ]:
            own = writer.id()
            message: Record = {"role": role, "content": content}
            if role == "assistant":
                message |= {"id": f"msg_{own[:13]}", "type": "message", "model": "claude-sonnet-4-5"}
            yield envelope | {
                "parentUuid": parent,
                "uuid": own,
                "type": role,
                "message": message,
                "timestamp": next(times),
            }
            parent = own


def codex(writer: Writer, session: str, cwd: str, start: datetime, turns: list[Turn]) -> Iterator[Record]:
    times = clock(start)

    def record(kind: str, **payload: Any) -> Record:
        return {"timestamp": next(times), "type": kind, "payload": payload}

    yield record(
        "session_meta",
        id=session,
        timestamp=next(times),
        cwd=cwd,
        originator="codex_cli_rs",
        cli_version="0.120.0",
        source="cli",
    )
    for turn in turns:
        call, arguments = f"call_{writer.id()[:8]}", json.dumps({"cmd": turn.command})
        yield record("turn_context", cwd=cwd, model="gpt-5-codex")
        yield record(
            "response_item", type="message", role="user", content=[{"type": "input_text", "text": turn.prompt}]
        )
        yield record("event_msg", type="user_message", message=turn.prompt)
        yield record("response_item", type="function_call", name="exec_command", arguments=arguments, call_id=call)
        yield record("response_item", type="function_call_output", call_id=call, output=turn.result)
        yield record("event_msg", type="agent_message", message=turn.reply)
        yield record(
            "response_item", type="message", role="assistant", content=[{"type": "output_text", "text": turn.reply}]
        )


def write(
    home: Path,
    sessions: int,
    seed: int = 7,
    projects: int = 10,
    root: str = "/home/dev",
    length: int = 10,
    edits: bool = False,
) -> None:
    """`length` is a session's number of turns. With `edits`, every other turn of Claude Code writes one of 50 files."""
    writer = Writer(seed)
    for number in range(sessions):
        session, cwd = writer.id(), f"{root}/proj{number // 2 % projects}"
        start = datetime(2026, 12, 1) + timedelta(minutes=number * 40_000 // sessions)
        turns = [writer.turn() for _ in range(length)]
        if edits:
            turns[::2] = [turn._replace(edited=f"part{n * 7 % 50}.py") for n, turn in enumerate(turns[::2], number)]
        if number % 25 == 0:
            turns[4] = turns[4]._replace(reply=f"{turns[4].reply} {PHRASE}")
        if number % 2:
            agent, name = codex, f".codex/sessions/{start:%Y/%m/%d}/rollout-{start:%Y-%m-%dT%H-%M-%S}-{session}.jsonl"
        else:
            agent, name = claude, f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', cwd)}/{session}.jsonl"
        path = home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        records = agent(writer, session, cwd, start, turns)
        with path.open("w") as file:
            file.writelines(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("home", type=Path)
    parser.add_argument("sessions", type=int)
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--projects", type=int, default=10)
    parser.add_argument("--root", default="/home/dev", help="the folder that the sessions' projects are said to be in")
    write(**vars(parser.parse_args()))
