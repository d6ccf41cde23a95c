"""Small exports in each site's shape."""

import json
from pathlib import Path

from tests.support import START
from vault import times
from vault.importing.importer import import_paths
from vault.projects import registry


def chatgpt(*turns, id="c0ffee", **fields):
    """Speakers alternate. A turn is its text, or its text and the seconds since the start."""
    mapping, leaf = {"root": {"message": None, "parent": None}}, "root"
    for number, turn in enumerate(turns):
        text, seconds = (turn, number) if isinstance(turn, str) else turn
        author, content = {"role": "assistant" if number % 2 else "user"}, {"content_type": "text", "parts": [text]}
        message = {"author": author, "create_time": START + seconds, "content": content}
        mapping[f"n{number}"] = {"message": message | {"metadata": {"model_slug": "gpt-5"}}, "parent": leaf}
        leaf = f"n{number}"
    return {"title": "A chat", "create_time": START, "mapping": mapping, "current_node": leaf, "id": id, **fields}


def at(seconds):
    return times.iso(START + seconds)


def saved(*records, name="export.json"):
    Path(name).write_text(json.dumps(records))
    return name


def bring(*given, **options):
    return import_paths(list(map(str, given)), lambda: registry.register("."), **options)


def current(cv):
    """The messages that stand in the latest session."""
    events = cv.json("show")["events"]
    return [event["text"] for event in events if event["type"] in ("user", "agent") and "state" not in event]


def said(conversation):
    return [(event.type, event.text) for event in conversation.events]
