"""Briefs, and answers to questions."""

import os

from service.operations import briefs
from service.web import safe_html
from service.web.calls import Call, endpoint
from vault.answers import ask
from vault.brief import conversation
from vault.brief.prepare import Brief
from vault.settings import settings
from vault.text.lines import clip

THINNED_LISTED, THINNED_LENGTH = 100, 200


@endpoint("GET", "/app/brief")
def preview(call: Call, *, summarize: bool = False) -> object:
    brief = briefs.make(
        call.user,
        call.project.id,
        session=call.text("session"),
        query=call.text("q").strip(),
        budget=call.number("budget") or None,
        target=call.text("target", "generic"),
        summarize=summarize,
        progress=call.progress,
    ).brief
    shown = brief and brief.as_json() | {
        "html": safe_html.cited(brief.text),
        "session": brief.session,
        "thinned": _thinned(brief),
    }
    worktrees = sorted(filter(os.path.isdir, {call.folder, *call.project.working_copies()}))
    return {"brief": shown, "budget": settings().brief.budget, "worktree": call.folder, "worktrees": worktrees}


@endpoint("POST", "/app/brief/summarize", "streamed")
def summary(call: Call) -> object:
    return preview(call, summarize=True)


def _thinned(brief: Brief) -> object:
    """Only the latest are listed. With `partial`, the conversation was too long to be weighed whole."""
    items = conversation.thinned_out(brief.conversation)
    listed = [
        {"id": item.event.id, "label": item.label, "text": clip(item.text, THINNED_LENGTH), "shortened": item.is_shown}
        for item in items[-THINNED_LISTED:]
    ]
    return {"total": len(items), "items": listed, "partial": any(each.is_partial for each in brief.conversation)}


@endpoint("POST", "/app/ask", "streamed")
def answer(call: Call) -> object:
    return ask(call.index, call.required("q"), call.filter(0), progress=call.progress)
