"""Look-ups that follow typing, where the last word may be half typed and the words may be a sentence."""

from typing import NamedTuple

from vault import dates
from vault.entries import lists
from vault.events import BASIC_ENTRY_TYPES
from vault.index.database import Index
from vault.index.filters import Filter, typed_filter
from vault.search.hits import Hit, Spotter
from vault.search.keyword import search
from vault.search.query import open_ended
from vault.text.tokens import parts
from vault.text.words import STOP_WORDS

_FILLERS = STOP_WORDS | {"find", "list", "logged", "made", "make", "open", "regarding", "show"}


class Sentence(NamedTuple):
    """`type` is that of a logged entry, and the times are as `--since` and `--until` take them."""

    query: str
    type: str
    since: str
    until: str


class Found(NamedTuple):
    """`meant` is how the words were read, if as a sentence."""

    hits: list[Hit]
    meant: Sentence | None = None


def search_so_far(index: Index, text: str, wanted: Filter) -> Found:
    """A sentence with a period goes first, since some long message holds words such as `the last month` too.

    Other words are first taken as they stand: `release notes` need not be about notes.
    """
    meant = None if '"' in text else read_sentence(text)
    if meant and meant.since and (hits := _asked_for(index, meant, wanted)):
        return Found(hits, meant)
    for query in dict.fromkeys((text, open_ended(text))):
        if hits := search(index, query, wanted):
            return Found(hits)
    if not meant or meant.since:
        return Found([], meant)
    meant = read_sentence(dates.without_unfinished_period(text)) or meant
    return Found(_asked_for(index, meant, wanted), meant)


def _asked_for(index: Index, meant: Sentence, wanted: Filter) -> list[Hit]:
    """What the sentence names takes the place of the filter's own. Any word may be cut short, as `auth` is."""
    query = " ".join(map(open_ended, meant.query.split()))
    if meant.since:
        period = typed_filter(None, since=meant.since, until=meant.until)
        wanted = wanted._replace(since=period.since, until=period.until)
    events = lists.entries(index, meant.type, wanted, query) if meant.type else lists.history(index, wanted, query)
    titles, spotter = index.session_titles(events), Spotter(parts(query), starts=parts(query))
    return [Hit(event, titles[event.session], 0, spotter) for event in events]


def read_sentence(text: str) -> Sentence | None:
    """Reads a request such as "auth decisions from the last month" as a query with filters.

    Gives None unless the text names a period, or a kind of entry in the plural.
    """
    text, since, until = dates.period_in(" ".join(text.lower().split()))
    words = [word for piece in text.split() if (word := piece.strip("?!,.")) and word not in _FILLERS]
    named = next((entry_type for entry_type in BASIC_ENTRY_TYPES if f"{entry_type}s" in words), "")
    if not (named or since):
        return None
    if named:
        words = [word for word in words if word != f"{named}s"]
    return Sentence(" ".join(words), named, since, until)
