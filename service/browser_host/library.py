"""The panel's library: every chat, and the other sessions of granted projects."""

import base64
import io

from service.browser_host import access, summaries
from service.operations import transfers
from service.operations.catchup import catch_up
from vault import ids
from vault.errors import CvError, UsageError
from vault.events import ENTRY_TYPES, SHARED, SPOKEN_TYPES, Session
from vault.importing.alignment import current_messages, is_partial
from vault.index.database import Index
from vault.index.filters import Filter
from vault.search import keyword

LISTED = 100
EXCERPT_LENGTH = 140


def search(query: str = "") -> list[dict[str, object]]:
    """The latest first. With a query: those with it in their title, then those with the best matches."""
    catch_up()
    with access.open_readable() as index:
        found = {session.id: _listed(session) for session in index.titled(Filter(limit=LISTED), query)[0]}
        for hit in keyword.search(index, query, Filter(limit=5 * LISTED)):
            if len(found) < LISTED and hit.event.session not in found:
                found[hit.event.session] = _listed(index.session_of(hit.event))
            if hit.event.session in found and not found[hit.event.session]["excerpt"]:
                found[hit.event.session]["excerpt"] = hit.highlighted(EXCERPT_LENGTH)
    return list(found.values())


def read(session: str) -> dict[str, object]:
    with access.open_readable() as index:
        found = access.session_with_id(index, session)
        events = index.session_events(found)
    if found.kind == "chat":
        shown = current_messages(events)
    else:
        shown = [event for event in events if event.type in (*SPOKEN_TYPES, *ENTRY_TYPES, SHARED, "document", "output")]
    return _listed(found) | {
        "partial": found.kind == "chat" and is_partial(shown),
        "summary": summaries.kept(found),
        "messages": [{"id": ids.citation(each.id), "type": each.type, "text": each.text} for each in shown],
    }


def delete(session: str) -> list[str]:
    """As `cv forget`. Returns what to know about copies that remain."""
    from service.operations import forgetting

    with access.open_readable() as index:
        found = access.session_with_id(index, session)
    return forgetting.forget(forgetting.target_of(access.CLIENT, [found])).notices


def export(format: str, session: str = "") -> dict[str, str]:
    """One session, or else every chat."""
    if format not in ("markdown", "zip"):
        raise UsageError("The format is markdown or zip.")
    content = io.BytesIO()
    with access.open_readable() as index:
        transfers.export(access.CLIENT, index, Filter(), _chosen(index, session)).write(format, content)
    name = f"contextvault-{session or 'chats'}.{'zip' if format == 'zip' else 'md'}"
    return {"name": name, "base64": base64.b64encode(content.getvalue()).decode()}


def _chosen(index: Index, session: str) -> list[Session]:
    if session:
        return [access.session_with_id(index, session)]
    if not (chats := [each for each in index.sessions(Filter(sources=["browser"])) if each.kind == "chat"]):
        raise CvError("There is no chat to export.")
    return chats


def _listed(session: Session) -> dict[str, object]:
    fields = {name: getattr(session, name) for name in ("id", "title", "source", "project", "ended_at")}
    return fields | {"is_chat": session.kind == "chat", "excerpt": []}
