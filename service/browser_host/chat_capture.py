"""Storing a chat that the extension has fetched, with the importers' own code."""

import json
import re
from collections.abc import Callable
from functools import lru_cache

from service.browser_host import access, sites
from service.browser_host.native_messaging import ShapeError
from vault import ids, times, wording
from vault.edit import project_changes
from vault.errors import CvError, UsageError
from vault.events import MESSAGE_TYPES, Event, Session
from vault.importing import messages, page_merge, records
from vault.importing.formats import chatgpt, claude, copilot, deepseek, perplexity
from vault.importing.import_run import Import
from vault.importing.items import Conversation
from vault.projects import registry
from vault.projects.registry import PERSONAL_ID, Project
from vault.store import chat_ids, exclusions, links, session_file
from vault.store.sanitizer import BRIEF_START
from vault.threads import marks

PARTIAL = "Only what the page shows was read, so earlier messages may be missing."
_ENDPOINTS: dict[str, Callable[[records.Record], Conversation]] = {
    "chatgpt": chatgpt.conversation,
    "claude": claude.conversation,
    "deepseek": deepseek.conversation,
    "perplexity": perplexity.conversation,
    "copilot": copilot.conversation,
}
# Noncharacters that carry a prompt's own spacing through the conversion, which would collapse it as HTML's.
_SPACING, _STAND_INS = " \t\n", "\ufdd0\ufdd1\ufdd2"
_HIDE, _RESTORE = str.maketrans(_SPACING, _STAND_INS), str.maketrans(_STAND_INS, _SPACING)


def capture(
    site: str,
    url: str,
    source: str,
    body: str,
    taken: str,
    title: str = "",
    leave_out: str = "",
    project: str = "",
    move: bool = False,
    automatic: bool = False,
    continues: str = "",
) -> dict[str, str]:
    """A known chat stays where it is, unless `move` is set or a click takes it out of the personal vault."""
    found_site, native_id = chat_ids.site_and_id(url)
    if sites.checked(site) != found_site or not native_id:
        raise UsageError(f"That is not the address of a chat on {sites.SITES[site].title}.")
    taken = min(times.iso_or(taken, times.now()), times.now())
    picked = access.project_with_id(project) if project not in ("", PERSONAL_ID) else registry.personal()
    if source == "page":
        conversation = _from_page(site, native_id, body, title=title, leave_out=leave_out, time=taken)
    elif source == "endpoint" and site in _ENDPOINTS:
        conversation = _from_endpoint(site, native_id, body, title)
    else:
        raise UsageError(f"{sites.SITES[site].title} cannot be read from its {source}.")
    session, count = conversation.session, len(conversation.events)
    session.url = chat_ids.address(site, native_id)
    run = Import(lambda: picked)
    run.twins.join(conversation)
    was_briefed = any(BRIEF_START.lstrip("# ") in event.text for event in conversation.events if event.type == "user")
    if session.id in exclusions.forgotten_ids():
        raise CvError("This chat was deleted from the vault for good, so it is not captured again.")
    if source == "page":
        conversation.events = page_merge.additions(session, conversation.events)
    # A page's messages have no times of their own, and its reading may have waited in the browser.
    read_in_a_pause = source == "page" and not exclusions.allowed(session.id, [Event("", "user", taken, "")])
    if read_in_a_pause and automatic:
        exclusions.withhold(event.id for event in conversation.events)
    if read_in_a_pause or exclusions.paused_since():
        raise CvError("Capture is paused, so nothing was stored. `cv resume` ends the pause.")

    added = _store(conversation, run)
    home = _home_of(session)
    if home.id != picked.id and (move or (home.id == PERSONAL_ID and not automatic)):
        project_changes.move([session], home := picked)
    if continues and was_briefed and continues != session.id and re.fullmatch(r"[\w.-]+", continues):
        links.add_link(home, continues, session.id, links.HANDED_OFF)
    if not automatic:
        marks.choose_chat(home, session.id, taken)
    elif added:  # recording also takes an old chat that is merely opened
        marks.choose_chat(home, session.id, conversation.events[-1].time)
    return {"session": session.id, "text": _news(count, added, home), "warning": PARTIAL if source == "page" else ""}


def _news(count: int, added: int, home: Project) -> str:
    read = wording.count(count, "message")
    if added >= count:
        return f"Captured {read} into {home.name}."
    new = f"{added:,}" if added else "none"
    return f"Read {read}, {new} of them new, into {home.name}."


def _from_endpoint(site: str, native_id: str, body: str, title: str) -> Conversation:
    try:
        chat = json.loads(body)
        if site == "copilot":
            chat |= {"id": native_id, "title": title}
        conversation = _ENDPOINTS[site](chat)
    except (CvError, *records.SHAPE_ERRORS):
        raise ShapeError(f"{sites.SITES[site].title}'s reply is not laid out as cv expects.") from None
    # Perplexity's id is not in its address, and a reply may name none.
    if site != "perplexity" or not conversation.session.native_id:
        conversation.session.id, conversation.session.native_id = chat_ids.chat_id(site, native_id), native_id
    return conversation


def _from_page(site: str, native_id: str, body: str, *, title: str, leave_out: str, time: str) -> Conversation:
    """`body` is JSON: each message's speaker, its HTML, and the id that the page marks it with, if any."""
    from soupsieve import SelectorSyntaxError

    try:
        shown = [(speaker, _page_text(speaker, html, leave_out), mark) for speaker, html, mark in json.loads(body)]
    except (*records.SHAPE_ERRORS, SelectorSyntaxError):
        raise CvError("The page's messages could not be read. Reload the extension, so that it matches cv.") from None
    if not (shown := [each for each in shown if each[1]]):
        raise CvError("The page's messages hold no text. The site may have changed: upgrade cv, or import its export.")
    spoken = [messages.Message(speaker, text, time) for speaker, text, _ in shown]
    read = messages.conversation(site, native_id, spoken, title=title)
    for event, (*_, mark) in zip(read.events, shown, strict=True):
        event.data["partial"] = True
        if mark and event.type == "user":
            event.data["mark"] = ids.stable_id(mark)
    return read


@lru_cache(maxsize=4096)  # a recording sends the same messages after each answer
def _page_text(speaker: str, html: str, leave_out: str) -> str:
    from vault.importing.markup import html_to_markdown

    if speaker not in MESSAGE_TYPES or not isinstance(html, str):
        raise TypeError
    if speaker == "user" and "<code" not in html:
        html = re.sub("(?<=>)[^<>]+", lambda text: text[0].translate(_HIDE) if text[0].strip() else text[0], html)
    return html_to_markdown(html, leave_out=leave_out).translate(_RESTORE).strip()


def _store(conversation: Conversation, run: Import) -> int:
    if conversation.events:
        run.add(conversation.session.url, conversation)
    report = run.finish()
    if report.skipped:
        raise CvError(report.skipped[0][1])
    return report.events


def _home_of(session: Session) -> Project:
    if not (path := session_file.locate(session)):
        raise CvError("Nothing was stored: the chat holds only a brief, or only what was said during a pause.")
    session.path = path
    return registry.project_of(session)
