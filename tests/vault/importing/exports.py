"""Small exports in each site's shape, and documents."""

import json
import zipfile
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


def takeout(date):
    prompt = "Prompted\xa0Why &lt;b&gt;?<br>Tell me."
    cells = f'<div class="content-cell a">{prompt}<br>{date}<br><p>Because.<br>Truly.</p><br></div>'
    cells += '<div class="content-cell b">Details: <a href="https://gemini.google.com/app/f00">chat</a></div>'
    record = f'<div class="outer-cell"><p class="mdl-typography--title">Gemini Apps<br></p>{cells}</div>'
    Path("activity.html").write_text(f"<html><style>{'.mdl-x{color:red}' * 9000}</style>{record}</html>")
    return "activity.html"


def pdf(*pages):
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for text in pages:
        font, drawn = (
            "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>",
            f"BT/F 9 Tf 9 50 Td({text})Tj ET",
        )
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 99]/Resources{font}/Contents {len(objects) + 2} 0 R>>"
        )
        objects.append(f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream")
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF"


def docx(path, body):
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        archive.writestr("word/document.xml", f'<document xmlns="{namespace}"><body>{body}</body></document>')
