"""`cv retrieve`: the evidence for a question, best first."""

from vault.index.database import Index
from vault.index.filters import Filter
from vault.index.snapshot import healing
from vault.search import candidates
from vault.search.hits import Hit, Spotter, load_hits
from vault.search.question import Question
from vault.search.relevance import OPENING_LENGTH, REACH, Passage, Scorer


@healing
def retrieve(index: Index, text: str, wanted: Filter) -> list[Hit]:
    """Gives events that match the question or stand next to those that do. Rewound and superseded ones come last."""
    question = Question(text)
    if not question.terms:  # only symbols
        from vault.search.keyword import search

        return search(index, text, wanted)
    matches = candidates.matches_of(index, question.terms, wanted)
    if not matches:
        return []
    keys = candidates.candidate_keys(index, question, matches, wanted)
    spotter = Spotter(form for found in matches for form in found.term.forms)
    scorer = Scorer(question, matches, spotter)
    scores = scorer.scores(_passages(index, keys, wanted))
    ranked = sorted(scores, key=lambda passage: passage.place)
    ranked.sort(key=lambda passage: (not passage.is_ended, scores[passage], passage.time), reverse=True)
    return load_hits(index, {passage.key: scores[passage] for passage in ranked[: wanted.limit]}, spotter)


def _passages(index: Index, keys: set[int], wanted: Filter) -> list[Passage]:
    """Gives the candidates and the messages around them, in the order of their sessions."""
    rows = index.surroundings(keys, wanted, REACH, OPENING_LENGTH)
    return sorted((Passage(row, row[0] in keys) for row in rows), key=lambda passage: passage.place)
