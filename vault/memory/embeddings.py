"""Finding memory entries by meaning, with the Ollama embedding model that the user named."""

import base64
import math
from array import array
from collections.abc import Sequence
from contextlib import suppress
from operator import add, mul

from vault import paths
from vault.llm.model import ModelError, TooMuchError
from vault.llm.ollama import Ollama
from vault.llm.reading import Cache, cut_near
from vault.memory.entry import Entry
from vault.settings import settings
from vault.store.sanitizer import clean_text

Vector = Sequence[float]

BATCH = 32
# Models differ in how alike unrelated texts come out, so an entry must also come near the best one.
LEAST_LIKENESS, NEAR_THE_BEST, MOST_FOUND = 0.25, 0.8, 8


def alike(entries: list[Entry], subject: str) -> dict[Entry, float]:
    """Those whose meaning is near the subject's, with their likeness."""
    model = Ollama(settings().models.embedding_model)
    (wanted,) = _embed(model, [clean_text(subject)])
    return nearest(wanted, vectors(entries, model, len(wanted)))


def vectors(entries: list[Entry], model: Ollama | None = None, length: int = 0) -> dict[Entry, Vector]:
    """From the cache where it has them. `length` is the model's, if known: a name may now stand for another model."""
    model = model or Ollama(settings().models.embedding_model)
    found: dict[Entry, Vector] = {}
    for project in {entry.project.id for entry in entries}:
        own = [entry for entry in entries if entry.project.id == project]
        cache = Cache(paths.EMBEDDINGS, model.name, project, (entry.id for entry in own))
        for entry in own:
            with suppress(ValueError):
                kept = array("f", base64.b64decode(cache.get(entry.statement) or ""))
                if kept and length in (0, len(kept)):
                    found[entry] = kept
        if missing := [entry for entry in own if entry not in found]:
            found |= zip(missing, _embed(model, [entry.statement for entry in missing]), strict=True)
            cache.put({one.statement: base64.b64encode(array("f", found[one])).decode() for one in missing})
    return found


def nearest(wanted: Vector, among: dict[Entry, Vector]) -> dict[Entry, float]:
    ranked = sorted(((entry, sum(map(mul, wanted, vector))) for entry, vector in among.items()), key=lambda p: -p[1])
    return {
        entry: like for entry, like in ranked[:MOST_FOUND] if like >= max(LEAST_LIKENESS, ranked[0][1] * NEAR_THE_BEST)
    }


def _embed(model: Ollama, texts: list[str]) -> list[Vector]:
    """A text that is too long for the model is embedded in halves, whose mean stands for it."""
    try:
        if len(texts) <= BATCH:
            return list(map(_unit, model.embed(texts)))
    except TooMuchError:
        if len(texts) == 1:
            if not (cut := cut_near(texts[0], len(texts[0]) // 2)):
                raise
            first, second = _embed(model, [texts[0][:cut], texts[0][cut:]])
            return [_unit(list(map(add, first, second)))]
    except ModelError as error:
        raise ModelError(f"{model.name} failed. {error}") from None
    return [vector for half in (texts[: len(texts) // 2], texts[len(texts) // 2 :]) for vector in _embed(model, half)]


def _unit(vector: Vector) -> Vector:
    length = math.hypot(*vector) or 1
    return [number / length for number in vector]
