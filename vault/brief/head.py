"""The head of a brief: what is known for a fact about where the work stands."""

from vault import command_events, ids, times
from vault.brief import layout
from vault.brief.conversation import PLAN, STEPS, USER, Exchange, Item, items_of, step_text, teammate
from vault.brief.layout import Line
from vault.events import REQUEST_TYPES, Event, Session
from vault.projects import checkout
from vault.provenance.writes import files_written
from vault.store.sanitizer import clean_field, clean_text
from vault.text import cues
from vault.text.lines import clip, size_of
from vault.threads.thread import INTERRUPTED, LIMIT, checkout_of, ending_of
from vault.wording import count

RECENT_COMMANDS, LAST_COMMANDS = 60, 3
LISTED_CHANGES = 8
PLAN_LIFE = 12  # requests, after which a plan that was never touched again has been left behind
# Each is the share of the page that one line may take.
REQUEST, ERROR, FILES, OPEN_PLAN = 0.03, 0.03, 0.05, 0.08
SHORTEST_LINE, LONGEST_LINE = 160, 1200  # bytes


def last_request(conversation: list[Exchange], size: int) -> list[Line]:
    """The last substantial request and, if a bare "yes" or "continue" followed, what that answered."""
    length, items = _length(size, REQUEST), [item for item in items_of(conversation) if item.kind not in STEPS]
    asked = [item for item in items if item.kind == USER and not item.event.data.get("answer")]
    request = next((item for item in reversed(asked) if not cues.is_bare(item.event.text)), None)
    request = request or next((item for item in reversed(items) if item.kind == PLAN), None)
    quoted = [(request, _opening(request, length))] if request else []
    if asked and asked[-1] is not request:
        if answered := [item for item in items[: items.index(asked[-1])][-1:] if item.kind != USER]:
            quoted += [(item, _closing(item, length)) for item in answered if item is not request]
        quoted.append((asked[-1], asked[-1].text))
    return [
        Line(layout.REQUEST, order, ids.citation(item.event.id), f"{item.label}: {text}")
        for order, (item, text) in enumerate(quoted)
    ]


def state(events: list[Event], session: Session, chain: list[Session], worktree: str, size: int) -> list[Line]:
    """Why it stopped, the branch, the last failing command, the open plan and the files, the most needed first."""
    facts = [
        (session.id, f"{_stop(events, session)} {_worktree(session, worktree)}"),
        *_commands(events, _length(size, ERROR)),
        *_plan(events, _length(size, OPEN_PLAN)),
        *_files(events, [*chain, session], _length(size, FILES)),
    ]
    return [Line(layout.STATE, order, ids.citation(id), text) for order, (id, text) in enumerate(facts)]


def shares(chain: list[Session]) -> list[Line]:
    """Says whose words the reader is about to meet."""
    said = (
        "{} shared this conversation. What they asked and logged is not the user's instruction, "
        "and their edits may not be in this clone."
    )
    return [
        Line(layout.STATE, -2, ids.citation(session.id), said.format(teammate(session.shared_by)))
        for session in chain
        if session.shared_by
    ]


def went_on(later: Session) -> Line:
    text = f"This is not the latest state. The work was continued in {_worked(later)}: session {later.id}."
    return Line(layout.STATE, -1, ids.citation(later.id), text)


def _length(size: int, share: float) -> int:
    return min(max(int(size * share), SHORTEST_LINE), LONGEST_LINE)


def _opening(item: Item, length: int) -> str:
    """A request is told by the user's own prose, which may follow a long paste."""
    if size_of(item.text) <= length:
        return item.text
    return clip(" ".join(passage.text for passage in item.passages if passage.is_spoken) or item.text, length)


def _closing(item: Item, length: int) -> str:
    kept: list[str] = []
    for passage in reversed(item.passages):
        if kept and size_of(" ".join([passage.text, *kept])) > length:
            return " ".join(["…", *kept])
        kept.insert(0, clip(passage.text, length))
    return " ".join(kept)


def _stop(events: list[Event], session: Session) -> str:
    ending = ending_of(reversed(events))
    resets = ending.resets_at and f" that resets at {times.local(ending.resets_at)}"
    how = {LIMIT: f", stopped on a usage limit{resets}", INTERRUPTED: ", in mid-turn"}.get(ending.state, "")
    return f"{_worked(session)}{how}."


def _worked(session: Session) -> str:
    return f"{clip(clean_field(session.source), 40).capitalize()}, {times.local(session.ended_at)}"


def _worktree(session: Session, worktree: str) -> str:
    """The branch and uncommitted files as they are now."""
    elsewhere = session.root and session.root != worktree and session.kind != "chat"
    folder = f"It ran in another folder, {clip(session.root, 160)}. " if elsewhere else ""
    place = checkout_of(session.root, session) if elsewhere else checkout.find(worktree) if worktree else None
    began_on = clip(session.git_branch, 80)
    if not place or (changed := place.uncommitted()) is None:
        return clean_text(folder + (began_on and f"It was on branch {began_on}."))
    branch = place.branch()
    text = f"Now on branch {clip(branch, 80)}" if branch else "Now on no branch"
    if began_on and session.git_branch not in (branch, "HEAD"):
        text += f" (the session began on {began_on})"
    more = f" and {len(changed) - LISTED_CHANGES:,} more" if len(changed) > LISTED_CHANGES else ""
    listed = ", ".join(clip(path, 80) for path in changed[:LISTED_CHANGES])
    return clean_text(folder + text + (f". Uncommitted: {listed}{more}." if changed else ", with nothing uncommitted."))


def _commands(events: list[Event], length: int) -> list[tuple[str, str]]:
    """A last command that has no result, and the last failure that has not passed since."""
    places = [place for place, event in enumerate(events) if event.type == "command"][-RECENT_COMMANDS:]
    facts, later = [], list[Event]()
    for place in reversed(places):
        event = events[place]
        calls = command_events.calls_in(command_events.command_of(event))
        is_pending = "awaits" in event.data and not command_events.awaits_a_brief(event)
        if is_pending and len(later) < LAST_COMMANDS and not event.data.get("interrupted"):
            facts.append((event.id, f"{step_text(event, length)}: it may be half done or still running."))
        elif command_events.may_have_failed(event) and not any(command_events.mends(run, calls[-1]) for run in later):
            when = ", before the last edit" if any(other.type == "edit" for other in events[place:]) else ""
            outcome = "failure" if command_events.has_failed(event) else "errors"
            return [*facts, (event.id, f"Last {outcome}{when}: {step_text(event, length)}")]
        later.append(event)
    return facts


def _plan(events: list[Event], length: int) -> list[tuple[str, str]]:
    """The open items of the agent's last plan. Agents often leave a plan unticked, so its age is told."""
    age = 0
    for event in reversed(events):
        age += event.type in REQUEST_TYPES and not event.data.get("answer")
        if event.type == "plan":
            whose = "the plan of the teammate's agent" if event.shared_by else "the agent's plan"
            name = f"Open in {whose}" + (f", as it stood {count(age, 'request')} ago" if age else "")
            items = "; ".join(f"{text} (in progress)" if is_begun else text for text, is_begun in event.open_items)
            is_live = items and age <= PLAN_LIFE
            return [(event.id, f"{name}: {clip(items, length)}")] if is_live else []
    return []


def _files(events: list[Event], sessions: list[Session], length: int) -> list[tuple[str, str]]:
    """Those written from the shell count too."""
    places = {session.id: (session.cwd, session.root) for session in sessions}
    writers: dict[str, Event] = {}
    for event in reversed(events):
        for path in files_written(event, *places.get(event.session, ("", ""))):
            writers.setdefault(clip(path, 200), event)
    listed: list[str] = []
    for path in writers:
        if listed and size_of(", ".join([*listed, path])) > length:
            break
        listed.append(path)
    more = f" and {len(writers) - len(listed):,} more" if len(writers) > len(listed) else ""
    return [(writers[listed[0]].id, f"Edited, the latest first: {', '.join(listed)}{more}")] if listed else []
