"""The list of typed prompts that an agent keeps for its Up key. Nothing else is in it, so it tells whose a text is."""

import codecs
import os
import re
from contextlib import suppress
from functools import lru_cache

from agent.adapter.reader import Typed
from agent.adapter.records import MALFORMED, parse_record, string
from vault import times

_EXPANDING_SECONDS = 5


def of_session(path: str, native_id: str) -> list[Typed]:
    """Empty if there is no such file, or the prompts came from a script, an editor or an app."""
    try:
        status = os.stat(path)
        return _by_session(path, status.st_size, status.st_mtime_ns).get(native_id, [])
    except OSError:
        return []


def command_behind(history: list[Typed], time: str, text: str) -> str:
    """The slash command that was typed just before this text was sent, if the text itself never was."""
    if not any(typed.text.startswith("/") for typed in history) or has(history, text):
        return ""
    moment = times.seconds(time)
    near = [typed for typed in history if -1 <= moment - times.seconds(typed.time) <= _EXPANDING_SECONDS]
    return near[-1].text if near and re.match(r"/[\w:.-]+(?:\s|$)", near[-1].text) else ""


def has(history: list[Typed], text: str) -> bool:
    return any(typed.text == text for typed in history)


@lru_cache(maxsize=1)  # the second record is mostly the same text
def squeezed(text: str) -> str:
    """For comparing two records of one message, which may differ in white space."""
    return "".join(text.split())


@lru_cache(maxsize=2)
def _by_session(path: str, *version: int) -> dict[str, list[Typed]]:
    """Claude Code and Codex keep JSON Lines, and Gemini CLI and Qwen Code one JSON list. Each names the fields anew."""
    found: dict[str, list[Typed]] = {}
    with open(path, "rb") as file:
        lines = file if path.endswith(".jsonl") else [b'{"list":%b}' % file.read().removeprefix(codecs.BOM_UTF8)]
        for record in filter(None, map(parse_record, lines)):
            for entry in record["list"] if isinstance(record.get("list"), list) else [record]:
                with suppress(*MALFORMED):
                    moment = entry["ts"] if "ts" in entry else entry["timestamp"]
                    time = times.iso(moment / 1000 if "display" in entry else moment)
                    text = string(entry.get("text") or entry.get("display") or entry["message"]).strip()
                    found.setdefault(entry.get("session_id") or entry["sessionId"], []).append(Typed(time, text))
    return found
