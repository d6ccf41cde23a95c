"""How entries relate to a subject, by their words and meaning, and to each other, by the entities that they name."""

from typing import Any

from vault.errors import CvError
from vault.memory.conflicts import conflicts
from vault.memory.entry import Entry
from vault.settings import settings
from vault.text.words import topic_of


def bearing(entries: list[Entry], subject: str, notices: list[str]) -> dict[Entry, float]:
    """Those that bear on it, the best first, each with a score above 0. Meaning takes an embedding model."""
    wanted = topic_of(subject)
    scores = {entry: len(wanted & entry.topic) / max(len(wanted), 1) for entry in entries}
    if entries and settings().models.embedding_model:
        from vault.memory import embeddings

        try:
            for entry, likeness in embeddings.alike(entries, subject).items():
                scores[entry] += likeness
        except CvError as error:
            notices.append(f"Memory was searched by its words alone. {error}")
    return dict(sorted(((entry, score) for entry, score in scores.items() if score), key=lambda pair: -pair[1]))


def graph(entries: list[Entry]) -> dict[str, list[dict[str, Any]]]:
    """Of the entries that are accepted or suggested."""
    entries = [entry for entry in entries if entry.is_open]
    named = by_entity(entries)
    nodes = [
        {"id": entry.id, "kind": "entry", "label": entry.title, "type": entry.type, "status": entry.status}
        for entry in entries
    ]
    nodes += [{"id": f"entity:{name}", "kind": "entity", "label": name} for name in named]
    edges = [{"from": entry.id, "to": f"entity:{name}", "kind": "mentions"} for name in named for entry in named[name]]
    edges += [{"from": pair.first.id, "to": pair.second.id, "kind": "conflict"} for pair in conflicts(entries)]
    return {"nodes": nodes, "edges": edges}


def by_entity(entries: list[Entry]) -> dict[str, list[Entry]]:
    """The most named entity first. Letter case does not tell entities apart."""
    spellings: dict[str, str] = {}
    named: dict[str, list[Entry]] = {}
    for entry in entries:
        for name in dict.fromkeys(spellings.setdefault(name.casefold(), name) for name in entry.entities):
            named.setdefault(name, []).append(entry)
    return dict(sorted(named.items(), key=lambda item: (-len(item[1]), item[0].casefold())))


def related(entry: Entry, entries: list[Entry]) -> list[Entry]:
    names = {name.casefold() for name in entry.entities}
    sharing = (other for other in entries if names.intersection(map(str.casefold, other.entities)))
    return [other for other in sharing if other.id != entry.id and other.is_open]
