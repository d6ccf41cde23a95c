"""Asking a model which entries contradict each other, where their wording alone does not show it."""

from heapq import nlargest

from vault.errors import CvError
from vault.llm.model import Model, Progress
from vault.llm.model_choice import Attributed
from vault.llm.reading import LabelledText, read_in_parts
from vault.memory import entry_changes, store
from vault.memory.conflicts import are_reconciled, conflicts
from vault.memory.entry import Entry
from vault.projects.registry import Project
from vault.settings import settings

Pair = tuple[Entry, Entry]

RIVALS = 3  # for each entry, by words and again by meaning


def check(
    project: Project, only: list[Entry] | None = None, progress: Progress = None, *, hosted: bool = True
) -> Attributed:
    """Compare every entry, or `only` these, with its nearest, and mark the conflicts in their files."""
    result = Attributed()
    entries = [entry for entry in store.applying(project) if entry.is_open]
    chosen = {entry.id for entry in (entries if only is None else only)}
    pairs = _near_pairs([entry for entry in entries if entry.id in chosen], entries, result.notices)
    found = result.by_first_able(lambda model: _judge(model, pairs, progress), hosted=hosted) if pairs else None
    for one, other in found or []:
        entry_changes.mark_conflict(*sorted((one, other), key=lambda entry: entry.personal))
    return result


def _near_pairs(chosen: list[Entry], entries: list[Entry], notices: list[str]) -> list[Pair]:
    topics = {entry: entry.topic for entry in entries}
    pairs: list[Pair] = []
    for entry in chosen:
        shared = {other: len(topics[entry] & topic) for other, topic in topics.items() if other is not entry}
        pairs += [(entry, other) for other in nlargest(RIVALS, shared, key=shared.__getitem__) if shared[other]]
    if settings().models.embedding_model and chosen and entries[1:]:
        from vault.memory import embeddings

        try:
            vectors = embeddings.vectors(entries)
        except CvError as error:
            notices.append(f"Entries were compared by their words alone. {error}")
        else:
            for entry in chosen:
                others = {other: vector for other, vector in vectors.items() if other is not entry}
                pairs += [(entry, other) for other in list(embeddings.nearest(vectors[entry], others))[:RIVALS]]
    known = {frozenset((pair.first, pair.second)) for pair in conflicts(entries)}
    unique = {frozenset(pair): pair for pair in pairs if not are_reconciled(*pair)}
    return [pair for both, pair in unique.items() if both not in known]


def _judge(model: Model, pairs: list[Pair], progress: Progress) -> list[Pair]:
    from vault.llm import tasks

    passages = [
        LabelledText("memory", f"A: {a.statement}\nB: {b.statement}", (a, b), divisible=False) for a, b in pairs
    ]
    return [
        passage.source
        for part, verdict in read_in_parts(model, tasks.JUDGE, tasks.Verdict, passages, progress)
        for number, passage in enumerate(part, 1)
        if number in verdict.contradictions
    ]
