"""A memory entry, and the Markdown file that holds it. See docs/reference/memory.md."""

import json
import re
from collections.abc import Callable
from typing import Any

from vault import ids, times
from vault.errors import DamagedFileError
from vault.projects.registry import PERSONAL_ID, Project
from vault.store import markdown
from vault.store import text as stored_text
from vault.store.sanitizer import clean_title
from vault.text.words import topic_of

TYPES = ("project", "decision", "preference", "style", "person")
PERSONAL_TYPES = ("preference", "style")  # in the personal vault, these apply to every project
ACCEPTED, SUGGESTED, REJECTED, REPLACED = STATUSES = ("accepted", "suggested", "rejected", "replaced")
MARK = "cv_memory"

_TEXTS = ("id", "type", "title", "status", "by", "model", "event", "session", "created_at", "updated_at")
_LISTS = ("entities", "tags", "contradicts", "agrees", "overrides")
_KEY = re.compile(r"^([A-Za-z_]+)[ \t]*:.*\n(?:[ \t-].*\n)*", re.MULTILINE)
_ITEM = re.compile(r'"(?:[^"\\\n]|\\.)*"|[^\s,"\[\]][^,\n\[\]]*')
_EVIDENCE = re.compile(r"^##[ \t]+evidence[ \t]*$", re.IGNORECASE | re.MULTILINE)


class Entry:
    """One thing to remember. A plain class, as every brief reads these."""

    def __init__(self, id: str, type: str, summary: str, project: Project) -> None:
        self.id = id
        self.type = type
        self.title = ""
        self.summary = summary
        self.status = ACCEPTED
        self.by = "user"  # or agent, model, or wording when it was picked out with no model
        self.model = ""
        self.confidence = 1.0
        self.entities: list[str] = []
        self.tags: list[str] = []
        self.evidence = ""  # quoted from `event`, which is in `session`
        self.event = self.session = ""
        self.created_at = self.updated_at = ""
        self.contradicts: list[str] = []  # ids of entries, as a model or the user judged
        self.agrees: list[str] = []  # those that the user said hold as well
        self.overrides: list[str] = []  # personal entries that do not apply in this one's project
        self.other_keys = ""  # front matter that the user added
        self.project = project
        self.path = ""

    def __repr__(self) -> str:
        return f"Entry({self.id!r}, {self.type!r}, {self.summary!r}, {self.status!r})"

    @property
    def personal(self) -> bool:
        return self.project.id == PERSONAL_ID

    @property
    def applies_everywhere(self) -> bool:
        return self.personal and self.type in PERSONAL_TYPES

    @property
    def is_open(self) -> bool:
        return self.status in (ACCEPTED, SUGGESTED)

    @property
    def statement(self) -> str:
        """The summary, after the title unless that only repeats it."""
        repeats = self.title.rstrip("…. ").casefold() in " ".join(self.summary.split()).casefold()
        return self.summary if repeats else f"{self.title}: {self.summary}"

    @property
    def topic(self) -> frozenset[str]:
        return topic_of(" ".join([self.title, self.summary, *self.entities, *self.tags]))

    def change_texts(self, change: Callable[[str], str]) -> None:
        """Pass all that came from outside through `change`."""
        for name in ("title", "summary", "evidence", "model", "other_keys"):
            setattr(self, name, change(getattr(self, name)))
        self.entities, self.tags = list(map(change, self.entities)), list(map(change, self.tags))

    def as_json(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "other_keys"}
        return fields | {"project": self.project.name, "personal": self.personal}


def render(entry: Entry) -> bytes:
    fields = {name: value for name in (*_TEXTS, "confidence", *_LISTS) if (value := getattr(entry, name)) != ""}
    shown = {name: value for name, value in fields.items() if value != [] or name in ("entities", "tags")}
    front = "".join(f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in shown.items())
    front = front.replace("<", "\\u003c").replace("![", "!\\u005b")  # some viewers render front matter
    body = stored_text.as_markdown(entry.summary, fence=entry.summary.startswith("```"))
    if entry.evidence:
        body += f"\n\n## Evidence\n\n{stored_text.as_markdown(entry.evidence, fence=True)}"
    return f"---\n{MARK}: 1\n{front}{entry.other_keys}---\n\n{body}\n".encode(errors="replace")


def parse(content: bytes, path: str, project: Project) -> Entry:
    """Every key is optional, so that a file of one plain sentence is an entry."""
    try:
        text = content.decode(json.detect_encoding(content)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeError:
        raise DamagedFileError(path, "it is not UTF-8 text") from None
    fields, body = markdown.split_front_matter(text)
    if not fields and text.lstrip().startswith("---"):
        raise DamagedFileError(path, "its front matter has no closing ---")
    summary, *evidence = (part.strip() for part in _EVIDENCE.split(body, maxsplit=1))
    entry = Entry(id_from_name(path), TYPES[0], _decoded(summary), project)
    entry.path, entry.evidence = path, _decoded("".join(evidence))
    for name in _TEXTS:
        setattr(entry, name, fields.get(name) or getattr(entry, name))
    front = text.removesuffix(body).strip().removeprefix("---").removesuffix("---").lstrip()
    for key in _KEY.finditer(front):
        if (name := key[1].lower()) in _LISTS:
            setattr(entry, name, _items(key[0].partition(":")[2]))
    own = {MARK, "confidence", *_TEXTS, *_LISTS}
    entry.other_keys = _KEY.sub(lambda key: "" if key[1].lower() in own else key[0], front)
    entry.type, entry.status, entry.summary = entry.type.lower(), entry.status.lower(), entry.summary or entry.title
    entry.title = entry.title or clean_title(entry.summary)
    entry.created_at, entry.updated_at = times.iso_or(entry.created_at, ""), times.iso_or(entry.updated_at, "")
    try:
        entry.confidence = confidence_of(fields.get("confidence") or "1")
        check(entry)
    except ValueError as error:
        raise DamagedFileError(path, error) from None
    return entry


def check(entry: Entry) -> None:
    for name, allowed in (("type", TYPES), ("status", STATUSES)):
        if getattr(entry, name) not in allowed:
            raise ValueError(f"the {name} must be one of {', '.join(allowed)}")
    if not entry.summary:
        raise ValueError("the entry has no text")
    if not re.fullmatch(r"[0-9a-z]{4,40}", entry.id):
        raise ValueError("the id must be 4 to 40 small letters and digits")


def confidence_of(typed: object) -> float:
    """From 0.8, `0,8` or `80%`."""
    number = re.fullmatch(r"\s*(\d+[.,]?\d*|[.,]\d+)\s*(%?)\s*", str(typed))
    if not number or (value := float(number[1].replace(",", ".")) / (100 if number[2] else 1)) > 1:
        raise ValueError("the confidence must be a number from 0 to 1")
    return round(value, 2)


def id_from_name(path: str) -> str:
    """For a file written by hand. Its vault's folder is part of it, as two vaults may each have a `rules.md`."""
    return ids.stable_id(*path.split("/")[-3:])


def _decoded(body: str) -> str:
    return stored_text.decode(body, {"fenced": True})


def _items(value: str) -> list[str]:
    """A YAML list on one line or on several, or words between commas."""
    items = _ITEM.findall(re.sub(r"\n\s*-\s", "\n", value))
    return list(filter(None, (markdown.unquote(item.strip()) for item in items)))
