"""`cv search`: the events that hold all that was typed."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

from vault.events import Event
from vault.index import full_text
from vault.index.database import Index
from vault.index.filters import Filter
from vault.index.full_text import NOTHING_KNOWN, Recent
from vault.index.schema import LOGGED, PRINTED, SPOKEN, WRITTEN, types_with, voice_of
from vault.index.snapshot import healing
from vault.index.words import Scratch
from vault.search import prefixes
from vault.search.hits import Hit, Spotter, load_hits
from vault.search.query import Query, any_casing, has_words, is_start, open_ended, phrase
from vault.text.tokens import folded, parts, spaced, tokens

FEW_MATCHES = 100
MOST_WORDS_APART, MATCHES_APART = 8, 3000
_EARLIER_WORD = re.compile(r"(?<!\S)[^\W_]{3,}(?=\s)")


@healing
def search(index: Index, text: str, wanted: Filter) -> list[Hit]:
    """Gives logged entries, then messages, documents and output.

    Close matches come first, then the newest, and ended events last.
    """
    query, found = _parsed(index, text, wanted), dict[int, float]()
    if not query.text:
        return []
    for rank, key in _ranked(index, query, wanted):
        found.setdefault(key, 1 / rank)
        if len(found) == wanted.limit:
            break
    spelled = [spelling for piece in (*query.words, *query.phrases) for spelling in (*parts(piece), *tokens(piece))]
    joined = ["".join(tokens(word)) for word in query.words]
    completed = [parts(word)[-1] + ending for word, endings in query.endings.items() for ending in endings]
    starts = [start for word in query.words if is_start(word) for start in (parts(word)[-1], "".join(tokens(word)))]
    return load_hits(index, found, Spotter([*spelled, *joined, *completed], query.symbols, starts)) if found else []


@healing
def matching_events(index: Index, text: str, wanted: Filter) -> list[Event]:
    """Gives the events that `search` would find, the newest first."""
    return list(each_matching_event(index, text, wanted))


def each_matching_event(index: Index, text: str, wanted: Filter) -> Iterator[Event]:
    """Gives the same as `matching_events`, for a reader that may stop early."""
    query = _parsed(index, text, wanted)
    if not query.text:
        return iter(index.events(wanted))
    return index.each_by_key(islice(_newest(index, query, query.all_words(), wanted), wanted.limit))


def with_starts(index: Index, typed: str) -> str:
    """Gives the query in which the last word may go on, and so may any other that was never written as it stands."""

    def opened(word: re.Match[str]) -> str:
        return word[0] if index.exists(any_casing(word[0])) else f"{word[0]}*"

    return open_ended(typed if '"' in typed else _EARLIER_WORD.sub(opened, typed, MOST_WORDS_APART))


def sessions_by_word(index: Index, text: str, wanted: Filter) -> dict[str, set[str]]:
    """Gives the ids of the sessions that hold each of several plain words. Only a word's newest matches count."""
    query = _parsed(index, text, wanted)
    is_plain = not (query.phrases or query.symbols or query.excluded or query.excluded_symbols)
    if not (is_plain and 1 < len(query.words) <= MOST_WORDS_APART):
        return {}
    span, about = full_text.key_range(wanted), MATCHES_APART // len(query.words)
    matches = {
        word: index.recent_keys(full_text.narrowed(query.any_form(word), wanted), span, about) for word in query.words
    }
    return {word.rstrip("*"): index.session_ids_of(found.keys, wanted) for word, found in matches.items()}


def text_filter(text: str) -> Callable[[str], bool]:
    """Gives the test of `search`, for text that is not in the index."""
    query, scratch = Query(text), Scratch()
    is_as_typed, required = _exactness(query), query.all_words()

    def passes(candidate: str) -> bool:
        nonlocal required
        for word in query.starts:
            if new := set(prefixes.endings(word, [candidate], scratch)).difference(query.endings.get(word, ())):
                query.endings.setdefault(word, []).extend(new)
                required = query.all_words()
        row = candidate if required else f"anything {candidate}"
        expression = query.without_excluded(required or "anything")
        return bool(scratch.matching({1: row}, expression)) and is_as_typed(candidate)

    return passes


def _parsed(index: Index, text: str, wanted: Filter) -> Query:
    query = Query(text)
    for word in query.starts:
        scratch = Scratch()
        query.endings[word] = prefixes.indexed_endings(index, word, wanted, scratch)
        if prefixes.is_common(index, word, query.quick_words(word), wanted, scratch):
            query.common_starts.append(word)
    return query


def _ranked(index: Index, query: Query, wanted: Filter) -> Iterator[tuple[int, int]]:
    """Gives each match with the number of its tier. A later tier may repeat it."""
    ways = *close, loose = query.closeness()
    order = [*((LOGGED, way) for way in ways), *((SPOKEN, way) for way in close)]
    if len(tokens(query.text)) > 2:  # an error's own line says more than a message with its words far apart
        order += [(PRINTED, way) for way in close[:1]]
    order += [(SPOKEN, loose), *((voice, way) for voice in (WRITTEN, PRINTED) for way in ways)]
    if query.excluded and not query.phrases:  # `rm -rf build` may be a command to look for, and no exclusion
        yield from ((1, key) for key in index.newest(phrase(query.text), wanted, ended=False, holding=[query.text]))
    span = full_text.key_range(wanted)
    # Each tier is a pass over the shards, which is slow for words that seldom meet. So their few meetings come first.
    near = anywhere = index.recent_keys(full_text.narrowed(loose, wanted), span, FEW_MATCHES)
    if not anywhere.keys:
        return
    if close:
        near = index.recent_keys(full_text.narrowed(close[-1], wanted), span, FEW_MATCHES, anywhere)
    for rank, (voice, way) in enumerate(dict.fromkeys(order), 1):
        keys, known_from = near if way in close else anywhere
        among = Recent([key for key in keys if voice_of(key) == voice], known_from)
        if among.within(*span):
            tags = full_text.any_tag("type", types := types_with(voice))
            expression = f"{tags} AND ({way})" if way else tags
            found = _newest(index, query, expression, wanted, ended=False, types=types, among=among)
            yield from ((rank, key) for key in found)
    yield from ((len(order) + 1, key) for key in _newest(index, query, loose, wanted, ended=True, among=anywhere))


def _newest(
    index: Index,
    query: Query,
    expression: str,
    wanted: Filter,
    *,
    ended: bool | None = None,
    types: Sequence[str] = (),
    among: Recent = NOTHING_KNOWN,
) -> Iterator[int]:
    expression = query.without_excluded(expression or full_text.narrowed("", wanted))
    bare = [symbol for symbol in query.symbols if not has_words(symbol)]
    newest = partial(index.newest, wanted=wanted, ended=ended, holding=bare, types=types, among=among)
    keys = newest(expression)
    if query.common_starts:
        common = " AND ".join(map(query.any_form, query.common_starts))
        keys = prefixes.holding(index, common, keys, newest(f"({expression}) AND {common}"))
    if not (query.phrases or query.symbols or query.excluded_symbols):
        return keys
    is_as_typed = _exactness(query)
    return (key for key in keys if is_as_typed(index.searched_texts([key])[key]))


def _exactness(query: Query) -> Callable[[str], bool]:
    """Gives the test for what the index cannot tell: symbols, and the exact form of quoted words."""
    if not (query.phrases or query.symbols or query.excluded_symbols):
        return lambda _: True
    quoted = [
        re.compile(r"(?<![^\W_])" + r"[\W_]+".join(map(re.escape, tokens(_plain(text)))) + r"(?![^\W_])")
        for text in query.phrases
    ]

    def is_as_typed(text: str) -> bool:
        lower, plain = text.lower(), _plain(text) if quoted else ""
        return (
            all(symbol.lower() in lower for symbol in query.symbols)
            and not any(symbol.lower() in lower for symbol in query.excluded_symbols)
            and all(pattern.search(plain) for pattern in quoted)
        )

    return is_as_typed


def _plain(text: str) -> str:
    return folded(spaced(text))
