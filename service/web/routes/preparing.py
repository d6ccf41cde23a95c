"""Briefs, and answers to questions."""

from service.web import rendering
from service.web.calls import Call, Endpoint, folder_of
from vault.brief.prepare import prepare
from vault.projects import checkout
from vault.settings import settings


def preview(call: Call) -> object:
    return _shown(call, summarize=False)


def summary(call: Call) -> object:
    return _shown(call, summarize=True)


def _shown(call: Call, *, summarize: bool) -> object:
    session = call.session("session") if call.text("session") else None
    brief = prepare(
        call.index,
        call.project,
        (session and session.root) or checkout.find(folder_of(call.project)).root,
        session=session,
        query=call.text("q").strip(),
        budget=call.number("budget") or None,
        target=call.text("target", "generic"),
        summarize=summarize,
        progress=call.progress,
    )
    shown = brief and brief.as_json() | {"html": rendering.cited(brief.text), "session": brief.session}
    return {"brief": shown, "budget": settings().brief.budget}


def answer(call: Call) -> object:
    from vault.models.asking import ask

    return ask(call.index, call.required("q"), call.filter(0), progress=call.progress)


ENDPOINTS = [
    Endpoint("GET", "/app/brief", preview),
    Endpoint("POST", "/app/brief/summarize", summary, "streamed"),
    Endpoint("POST", "/app/ask", answer, "streamed"),
]
