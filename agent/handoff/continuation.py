"""Going on with a conversation in another agent: which of its sessions gets the turns, and the fall-back.

In order of preference: the session that the user's arguments resume, the agent's own session in this thread, a new
session, and last the brief as instructions.
"""

import os
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from typing import NamedTuple

from agent import command_line
from agent.adapter.base import Agent
from agent.adapter.options import Launch
from agent.adapter.records import MALFORMED
from agent.adapter.writer import Native, Writer
from agent.handoff import native_sessions
from agent.run import wrapper
from agent.run.outcome import Outcome, Tell, Terms
from agent.transcripts import written
from agent.transcripts.written import Written
from vault import ids, times
from vault.brief import scope
from vault.brief.prepare import Brief, prepare, save
from vault.errors import CvError, explain
from vault.events import ENTRY_TYPES, Session
from vault.index.database import Index, open_index
from vault.index.filters import Filter
from vault.projects import checkout, registry
from vault.runs import Run
from vault.settings import settings

LEAST_ROOM = 4000  # tokens; a session with less is not worth going back to
_REFUSAL_SECONDS = 60  # an agent that fails later than this had opened the session
_OBSTACLES = (CvError, OSError, *MALFORMED)  # the last are from a format that has changed

Paste = Callable[[wrapper.Briefing, Agent], wrapper.Briefing | None]  # puts it on the clipboard; None if it cannot


class Prepared(NamedTuple):
    """A session that is ready to be resumed."""

    session: Native
    undo: Callable[[], None]


def hand_over(
    command: list[str], brief: Brief, budget: int, terms: Terms, *, afresh: bool = False, paste: Paste | None = None
) -> Outcome:
    """Run an agent's command under capture, with the brief's conversation.

    `budget` is that of the brief, in tokens. With `afresh`, it goes back only to a session that the command names.
    """
    briefing, tell = _briefing_of(brief), terms.tell
    agent, writer = command_line.agent_of(command), _writer_for(command)

    def fall_back() -> Outcome:
        if not (agent and agent.brief_is_pasted):
            return wrapper.run_program(command, terms, briefing)
        if not paste:
            tell(briefing.undelivered(agent, "You have to paste it."))
        return wrapper.run_program(command, terms, paste(briefing, agent) if paste else None)

    if not (agent and writer and brief.turns):
        return fall_back()
    instead = "a brief to paste" if agent.brief_is_pasted else "a brief as instructions"
    try:
        prepared = _write_session(agent, writer, brief, budget, tell, afresh=afresh)
    except _OBSTACLES as error:
        tell(f"{agent.title} gets {instead}, and not the conversation as a session. {_cause(error)}")
        return fall_back()

    began, untouched = time.monotonic(), _stamp(agent, prepared.session)
    resuming = [*writer.program, *writer.resuming(prepared.session)]
    outcome = wrapper.run_program(resuming, terms._replace(lasting=True), resumed=prepared.session.id)
    failed = 0 < outcome.status < 126 and not outcome.was_stopped
    failed_at_once = failed and time.monotonic() - began < _REFUSAL_SECONDS
    if not failed_at_once or _stamp(agent, prepared.session) != untouched:  # a prompt that was sent is recorded
        return outcome
    with suppress(*_OBSTACLES):
        prepared.undo()
    refused = f"{agent.title} ended before it used the session that cv prepared."
    if not stat.S_ISCHR(os.fstat(0).st_mode):
        tell(f"{refused} It may have read its input, so it is not started again.")
        return outcome
    tell(f"{refused} It starts again, with {instead}.")
    return fall_back()


def brief_of(index: Index, session: Session) -> Brief | None:
    """The conversation up to that session, for an agent that starts in the current folder."""
    worktree, budget = checkout.find(os.getcwd()).root, settings().brief.switch_budget
    return prepare(index, registry.project_of(session), worktree, session=session, budget=budget)


def _briefing_of(brief: Brief) -> wrapper.Briefing:
    """The brief as instructions, with a copy in the vault to which the user can point the agent."""
    try:
        path = save(brief)
    except OSError:  # the agent still gets it
        path = ""
    return wrapper.Briefing(brief.text, brief.session.id if brief.session else "", path)


def _write_session(agent: Agent, writer: Writer, brief: Brief, budget: int, tell: Tell, *, afresh: bool) -> Prepared:
    """Put the conversation where the agent can resume it. Raises if only the fall-back is left."""
    if choice := writer.take_choice():
        named = native_sessions.find(agent, choice, writer.folder)
        return _go_back(agent, writer, named, _news(writer, named, brief, budget, named=True), tell)
    if not (afresh or brief.is_edited) and (own := _own_session(writer, brief)):
        try:
            earlier = native_sessions.find(agent, own.native_id, writer.folder)
            return _go_back(agent, writer, earlier, _news(writer, earlier, brief, budget, named=False), tell)
        except _OBSTACLES as error:
            tell(f"{agent.title} gets a new session, and not its own session {own.id}. {_cause(error)}")
    return _created(writer, writer.create(brief.turns, brief.title), brief)


def _writer_for(command: list[str]) -> Writer | None:
    if not (recognised := command_line.recognise(command)):
        return None
    agent, program, arguments = recognised
    os.environ.update(command_line.assignments(program))
    trial = Launch(program, list(arguments))
    wrapper.adjust(agent, trial, Run(agent.name))
    return agent.writer(Launch(program, arguments)) if trial.converses else None


def _own_session(writer: Writer, brief: Brief) -> Session | None:
    """The agent's latest in this thread and folder. Some agents find no other folder's, and others would work there."""
    forked = {session.parent for session in brief.sessions}
    own = (
        session
        for session in (brief.sessions if brief.session else ())
        if session.source == writer.agent.name and session.native_id and session.id not in forked
        if session.kind in ("main", "fork") and native_sessions.is_same_folder(session.cwd, writer.folder)
    )
    return max(own, key=lambda session: session.ended_at, default=None)


def _news(writer: Writer, session: Native, brief: Brief, budget: int, *, named: bool) -> Brief:
    """What that session lacks, within the room that it has left. One that the user `named` takes it in any case."""
    if not brief.session or brief.is_edited:
        return brief
    id, room = ids.stable_id(writer.agent.name, session.id), writer.room(session)
    told = written.find(id)
    with open_index([brief.project]) as index:
        known = _known_to(index, id, told, brief.session, brief)
        if not (known or named):
            raise CvError("It ran beside another session of this thread, and lacks those turns.")
        fitting = budget if room is None else min(budget, max(room, LEAST_ROOM))
        worktree = checkout.find(writer.folder).root
        news = prepare(index, brief.project, worktree, session=brief.session, known_to=known, budget=fitting) or brief
        # What was logged is news too, even if nothing was said.
        logged = Filter([brief.project], types=ENTRY_TYPES, since=told.until if told else "", limit=1)
        news.is_addition = news.is_addition and not index.events(logged)
    if news.turns and room is not None and room < LEAST_ROOM and not named:
        raise CvError("It has no room left.")
    return news


def _known_to(index: Index, id: str, told: Written | None, latest: Session, brief: Brief) -> Session | None:
    """That session, with `ended_at` as the time up to which it knows the thread. None if there is no such time."""
    counts = told.sessions if told else {}
    stored = next((each for each in brief.sessions if each.id == id), None)
    if not stored and latest.id not in counts:
        return None
    known = copy(stored) if stored else Session(id, "")  # else it was written, and never typed into
    told_until = max(known.started_at, told.until if told else "")
    others = [each for each in brief.sessions if each.id != id]
    if index.has_messages([each.id for each in others], told_until, known.ended_at):
        return None
    # A slow clock, a sync or a chat that was linked later brings turns that are dated before it was told.
    untold = {each.id for each in others if _has_more_until(index, each, counts.get(each.id, 0), told_until)}
    if untold and stored:  # it may have got the sessions that it came from as a brief, or as a fork's history
        untold -= {each.id for each in scope.lineage(index, brief.project, stored, 1)[0] if each.id not in counts}
    known.ended_at = max(known.ended_at, told_until)
    return None if untold else known


def _has_more_until(index: Index, session: Session, count: int, until: str) -> bool:
    """Whether more than `count` of its events are dated up to that time."""
    if session.event_count <= count:
        return False
    return len(index.last_places(session, (0, session.event_count), count + 1, until=until)) > count


def _go_back(agent: Agent, writer: Writer, session: Native, news: Brief, tell: Tell) -> Prepared:
    if writer.forks and (news.turns or native_sessions.is_open(agent, session, writer.folder)):
        prepared = _created(writer, writer.extend(session, news.turns, news.title), news)
    elif not writer.forks and native_sessions.is_open(agent, session, writer.folder):
        raise CvError("That session may still be open.")
    elif news.turns:
        prepared = _extended(writer, session, news)
    else:
        prepared = Prepared(session, lambda: None)
    added = "with what happened since" if news.turns else "which lacks nothing"
    tell(f"{agent.title} goes back to its session {ids.stable_id(agent.name, session.id)}, {added}.")
    return prepared


def _created(writer: Writer, session: Native, brief: Brief) -> Prepared:
    record = _register(writer.agent.name, session, brief, created=True)

    def undo() -> None:
        writer.remove(session)
        record.drop()

    return Prepared(session, undo)


def _extended(writer: Writer, session: Native, news: Brief) -> Prepared:
    earlier = written.find(ids.stable_id(writer.agent.name, session.id))
    size = os.path.getsize(session.transcript) if os.path.isfile(session.transcript) else None
    writer.extend(session, news.turns, news.title)
    record = _register(writer.agent.name, session, news, created=bool(earlier and earlier.created))

    def undo() -> None:
        if size is not None:  # else it is in a database, where the agent itself put the turns
            os.truncate(session.transcript, size)
            (earlier.save if earlier else record.drop)()

    return Prepared(session, undo)


def _register(agent: str, session: Native, brief: Brief, *, created: bool) -> Written:
    id = ids.stable_id(agent, session.id)
    projects, sessions = {brief.project.id}, {each.id: each.event_count for each in brief.sessions if each.id != id}
    if earlier := written.find(id):
        projects, sessions = projects.union(earlier.projects), earlier.sessions | sessions
    until = max([times.now(), *(each.ended_at for each in brief.sessions)])
    origin = brief.session.id if brief.session and brief.session.id != id else ""
    record = Written(agent, *session, created, sorted(projects), sessions, until, origin)
    with suppress(OSError):  # a full or read-only data folder must not keep the agent from starting
        record.save()
    return record


def _stamp(agent: Agent, session: Native) -> str:
    return "".join(stamp for _, _, stamp in agent.states([session.transcript]))


def _cause(error: Exception) -> str:
    return explain(error) if isinstance(error, CvError | OSError) else "Its files are not in a form that cv knows."
