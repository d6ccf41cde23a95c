"""Search as you type."""

from service.web.calls import Call, Endpoint
from service.web.routes.events import listed, shown
from vault.curating import listing
from vault.search.finding import search
from vault.search.retrieval import retrieve
from vault.search.sentences import read_sentence
from vault.search.spelling import near_spelling

HITS, EXCERPT_LENGTH = 25, 280


def hits(call: Call) -> object:
    """`meant` is how a sentence was read, whose words as such match nothing."""
    wanted, query, ranked = call.filter(HITS), call.required("q"), call.text("mode") == "retrieve"
    found = (retrieve if ranked else search)(call.index, query, wanted)
    if not found and not ranked and query[-1].isalnum():  # the last word may be half typed
        found = search(call.index, f"{query}*", wanted)
    if not found and not ranked and (meant := read_sentence(query)):
        return {"hits": listed(call.index, listing.asked_for(call.index, meant, wanted)), "meant": meant._asdict()}
    length = EXCERPT_LENGTH * (2 if ranked else 1)
    return {
        "hits": [shown(hit.event, 0) | {"session_title": hit.title, "pieces": hit.highlighted(length)} for hit in found]
    }


def spelling(call: Call) -> object:
    return near_spelling(call.index, call.required("q"), call.filter(HITS))


ENDPOINTS = [Endpoint("GET", "/app/search", hits), Endpoint("GET", "/app/spelling", spelling)]
