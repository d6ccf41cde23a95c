"""The panel's library: every chat, and the other sessions of granted projects, with their summaries."""

import base64
import io
from collections.abc import Callable

from service.browser_host import access
from service.operations import transfers
from service.operations.catchup import catch_up
from vault import caches, ids, paths
from vault.errors import CvError, UsageError
from vault.events import ENTRY_TYPES, SHARED, SPOKEN_TYPES, Session
from vault.importing.alignment import current_messages, is_partial
from vault.index.database import Index
from vault.index.filters import Filter
from vault.search import keyword
from vault.store.sanitizer import BRIEF_END, clean_text

LISTED = 100
EXCERPT_LENGTH = 140


def search(query: str = "") -> list[dict[str, object]]:
    """The latest first. With a query: those with it in their title, then those with the best matches."""
    catch_up()
    with access.CLIENT.open_index(None) as index:
        found = {session.id: _listed(session) for session in index.titled(Filter(limit=LISTED), query)[0]}
        for hit in keyword.search(index, query, Filter(limit=5 * LISTED)):
            if len(found) < LISTED and hit.event.session not in found:
                found[hit.event.session] = _listed(index.session_of(hit.event))
            if hit.event.session in found and not found[hit.event.session]["excerpt"]:
                found[hit.event.session]["excerpt"] = hit.highlighted(EXCERPT_LENGTH)
    return list(found.values())


def read(session: str) -> dict[str, object]:
    with access.CLIENT.open_index(None) as index:
        found = _session_with_id(index, session)
        events = index.session_events(found)
    if found.kind == "chat":
        shown = current_messages(events)
    else:
        shown = [event for event in events if event.type in (*SPOKEN_TYPES, *ENTRY_TYPES, SHARED, "document", "output")]
    return _listed(found) | {
        "partial": found.kind == "chat" and is_partial(shown),
        "summary": caches.recall(_summary_file(found), found.event_count),
        "messages": [{"id": ids.citation(each.id), "type": each.type, "text": each.text} for each in shown],
    }


def delete(session: str) -> list[str]:
    """As `cv forget`. Returns what to know about copies that remain."""
    from service.operations import forgetting

    with access.CLIENT.open_index(None) as index:
        found = _session_with_id(index, session)
    return forgetting.forget(forgetting.target_of(access.CLIENT, [found])).notices


def export(format: str, session: str = "") -> dict[str, str]:
    """One session, or else every chat."""
    if format not in ("markdown", "zip"):
        raise UsageError("The format is markdown or zip.")
    content = io.BytesIO()
    with access.CLIENT.open_index(None) as index:
        transfers.export(access.CLIENT, index, Filter(), _chosen(index, session)).write(format, content)
    name = f"contextvault-{session or 'chats'}.{'zip' if format == 'zip' else 'md'}"
    return {"name": name, "base64": base64.b64encode(content.getvalue()).decode()}


def _session_with_id(index: Index, session_id: str) -> Session:
    if not (found := index.session_called(session_id)):
        raise CvError(access.CLIENT.not_found)
    return found


def _chosen(index: Index, session: str) -> list[Session]:
    if session:
        return [_session_with_id(index, session)]
    if not (chats := [each for each in index.sessions(Filter(sources=["browser"])) if each.kind == "chat"]):
        raise CvError("There is no chat to export.")
    return chats


def _listed(session: Session) -> dict[str, object]:
    fields = {name: getattr(session, name) for name in ("id", "title", "source", "project", "ended_at")}
    return fields | {"is_chat": session.kind == "chat", "excerpt": []}


def summarise(session: str, progress: Callable[[str], None], again: bool = False) -> dict[str, object]:
    """By the chain of `cv prepare --summarize`, without the project's log and memory."""
    from service.operations import briefs

    brief = briefs.make(
        access.CLIENT, session=session, alone=True, personal=False, summarize=True, redo=again, progress=progress
    ).brief
    if not (brief and brief.session):
        raise CvError("This session holds nothing to summarise.")
    sections = brief.text[brief.text.find("\n## ") + 1 :].replace(BRIEF_END, "").strip()
    return _keep(brief.session, sections, brief.written_by) | {"notices": brief.notices}


def keep_summary(session: str, body: str) -> dict[str, object]:
    """One that the browser's on-device model wrote."""
    with access.CLIENT.open_index(None) as index:
        return _keep(_session_with_id(index, session), clean_text(body), "the browser's on-device model")


def _keep(session: Session, text: str, written_by: str) -> dict[str, object]:
    """A summary is kept until its session grows."""
    summary = {"text": text, "written_by": written_by, "events": session.event_count}
    caches.keep(_summary_file(session), session.event_count, summary)
    return summary


def _summary_file(session: Session) -> str:
    """In the cache, which `cv forget` clears."""
    return paths.BROWSER_SUMMARIES(ids.stable_id(session.id))
