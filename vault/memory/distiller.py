"""Suggesting memory entries from sessions, documents and pasted text. Each rests on words that are in its source.

A model finds them. With none, the sentences whose wording looks worth remembering are picked out.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from vault import files, ids, paths, times
from vault.entries.proven import entries_in
from vault.errors import CvError, UsageError
from vault.events import ENTRY_TYPES, MESSAGE_TYPES, Event, Session
from vault.index.database import Index, open_index
from vault.index.filters import Filter
from vault.llm.model import Model, ModelError, Progress
from vault.llm.model_choice import NO_MODEL, Attributed
from vault.llm.reading import Cache, LabelledText, find_quote, read_in_parts
from vault.memory import conflict_judge, entry_changes, store
from vault.memory.conflicts import Conflict, conflicts
from vault.memory.entry import Entry
from vault.projects.registry import Project, project_of
from vault.store import exclusions
from vault.store.capture import capture, replace
from vault.store.sanitizer import clean_text
from vault.text import cues
from vault.text.passages import Passage, passages
from vault.text.quotes import as_in, words_in
from vault.text.words import COMMON_WORDS, topic_of, words_of

LONGEST_PASTE = 2_000_000  # characters
PASTED = "pasted"
_READ = (*MESSAGE_TYPES, *ENTRY_TYPES, "document")
CONFIDENCE = 0.5  # of a guess
LONGEST_TYPED = 3000  # characters; a longer message is a pasted document, whose rules need not be the user's
# Most rules are for the task at hand. These words make one last.
_LASTING = re.compile(
    r"(?:^(?:\S+ ){0,2}|\b(?:must|should|please|and|but) )(?:always|never(?! mind)|prefers?|every time|whenever)\b"
    r"|\b(?:from now on|going forward|remember that)\b"
)
_UNSURE = re.compile(r"^if\b|\b(?:maybe|might|perhaps|probably|whether|i think|not (?:yet )?decided|\w+n't decided)\b")
_PREFERENCE = re.compile(r"\b(?:i prefer|i like|i want you to always|ask me|tell me|check with me)\b")
_STYLE = re.compile(
    r"\b(?:tabs|indent\w*|spelling|tone|concise|brief\w*|bullet|emojis?|"
    r"naming|docstrings?|comments?|commit messages?)\b"
)
_NAME = re.compile(r"`([^`\s]{2,40})`|(?<=[a-z,] )([A-Z][\w+#]+(?:[.-]\w+)*)")


@dataclass
class Finding:
    """What would become an entry. `evidence` is words of `source`."""

    source: Event
    evidence: str
    type: str
    summary: str
    title: str = ""
    confidence: float = CONFIDENCE
    entities: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)


class Distilled(Attributed):
    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self.known = 0  # already in memory, or rejected before
        self.dropped = 0  # whose evidence is not in the source
        self.conflicts: list[Conflict] = []


def distill_text(
    project: Project, text: str, *, title: str = "", progress: Progress = None, redo: bool = False, hosted: bool = True
) -> Distilled:
    """The text is kept as a document, so that entries can cite it. Without `hosted`, no hosted model is called."""
    if not text.strip() or len(text) > LONGEST_PASTE:
        raise UsageError(f"Give a text of 1 to {LONGEST_PASTE:,} characters. Name a larger one as a file.")
    text = clean_text(text.replace("\r\n", "\n").removeprefix("\ufeff")).strip()
    with open_index([project]) as index:
        same = [one for one in index.events(Filter([project], sources=[PASTED])) if one.text == text]
        session = index.session_of(same[0]) if same else _keep(project, text, title)
    earlier = {entry.id for entry in store.read(project)}
    try:
        with open_index([project]) as index:
            return distill_sessions(index, [session], progress=progress, redo=redo, hosted=hosted)
    except KeyboardInterrupt:  # whoever cancels wants neither the text nor what was found in it
        for entry in store.read(project):
            if entry.session == session.id and entry.id not in earlier:
                files.remove(entry.path)
        if not same:
            replace(session, [], None)
        raise


def distill_sessions(
    index: Index, sessions: list[Session], *, progress: Progress = None, redo: bool = False, hosted: bool = True
) -> Distilled:
    """Entries go to the project of their session. Tool output and shares are not read: neither speaks for the user."""
    result, writers = Distilled(), {}
    for session in sessions:
        events = [event for event in index.session_events(session) if not (event.state or event.shared_by)]
        attempt = Attributed()
        found = attempt.by_first_able(partial(_by_model, session, events, progress, redo), hosted=hosted)
        findings, dropped = found or ([one for event in events for one in _by_wording(event) if one.evidence], 0)
        _save(findings, project_of(session), attempt.written_by, result)
        writers[attempt.written_by] = True
        result.notices += attempt.notices
        result.dropped += dropped
    result.written_by = " and ".join(writers) or NO_MODEL
    _find_conflicts(result, progress, hosted)
    result.notices = list(dict.fromkeys(result.notices))
    return result


def _keep(project: Project, text: str, title: str) -> Session:
    if exclusions.paused_since():
        raise CvError("Capture is paused, so the text was not kept. Run `cv resume`, then try again.")
    session = Session(ids.random_id(), PASTED, title=title, kind="document")
    if not capture(session, [Event(ids.random_id(), "document", times.now(), text)], project):
        raise CvError("The text holds only a brief, which the vault never captures.")
    return session


def _by_model(
    session: Session, events: list[Event], progress: Progress, redo: bool, model: Model
) -> tuple[list[Finding], int]:
    """Gives the findings, and how many more were dropped as their evidence is not in the source."""
    from vault.llm import tasks

    events = [event for event in events if event.type in _READ and event.text.strip()]
    cache = Cache(paths.DISTILLED, model.name, session.id, [session.id, *(event.id for event in events)], redo=redo)
    texts = [LabelledText(event.type, event.text, event) for event in events]
    findings: dict[tuple[str, str], Finding] = {}
    dropped = 0
    for part, reply in read_in_parts(model, tasks.DISTILL, tasks.Suggestions, texts, progress, cache):
        for one in reply.entries:
            if found := find_quote(part, one.passage, one.quote):
                summary = one.summary.strip() or found[1]
                confidence = round(one.confidence, 2) if 0 <= one.confidence <= 1 else CONFIDENCE
                finding = Finding(*found, one.type, summary, one.title, confidence, one.entities, one.tags)
                findings.setdefault((finding.source.id, summary), finding)
            else:
                dropped += 1
    cache.drop_unused()
    if dropped and not findings:
        raise ModelError(f"It gave no evidence that is in the source, so all it found ({dropped}) was dropped.")
    return list(findings.values()), dropped


def _by_wording(event: Event) -> Iterator[Finding]:
    if event.type == "decision" or (event.type == "user" and entries_in(event)):
        yield _finding(event, event.text, "decision")
    elif event.type in ("agent", "document") or (event.type == "user" and len(event.text) <= LONGEST_TYPED):
        for passage in passages(event.text, typed=event.type == "user"):
            if entry_type := _guess(passage, by_agent=event.type == "agent"):
                yield _finding(event, passage.text.strip().removeprefix("- ").removeprefix("* "), entry_type)


def _guess(passage: Passage, *, by_agent: bool) -> str:
    """The type of entry that a sentence may be, if any."""
    if not passage.is_spoken or passage.asks or passage.introduces:
        return ""
    words, hints = " ".join(words_of(passage.text)), cues.cues_in(passage.text)
    if _UNSURE.search(words) or len(topic_of(words)) < 2:
        return ""
    if not by_agent and _LASTING.search(words):
        return "style" if _STYLE.search(words) else "preference" if _PREFERENCE.search(words) else "project"
    return "decision" if cues.CHOICE in hints and cues.NARRATION not in hints else ""


def _finding(event: Event, text: str, entry_type: str) -> Finding:
    names = [code or name for code, name in _NAME.findall(text) if name.lower() not in COMMON_WORDS]
    return Finding(event, as_in(event.text, text), entry_type, " ".join(text.split()), entities=names[:6])


def _save(findings: list[Finding], project: Project, writer: str, result: Distilled) -> None:
    present = store.applying(project) if findings else []
    summaries = {_plain(entry.summary) for entry in present}
    quoted: dict[str, list[str]] = {}
    for entry in present:
        quoted.setdefault(entry.event, []).append(_plain(entry.evidence))
    for finding in findings:
        summary, evidence = _plain(finding.summary), _plain(finding.evidence)
        if summary in summaries or any(evidence in old or old in evidence for old in quoted.get(finding.source.id, ())):
            result.known += 1
            continue
        try:
            by, model = ("wording", "") if writer == NO_MODEL else ("model", writer)
            result.entries.append(entry_changes.add(project, by=by, model=model, **vars(finding)))
        except CvError as error:
            result.notices.append(f"One suggestion was left out. {error}")
        summaries.add(summary)


def _find_conflicts(result: Distilled, progress: Progress, hosted: bool) -> None:
    new = {entry.id for entry in result.entries}
    for project in {entry.project.id: entry.project for entry in result.entries}.values():
        if result.written_by != NO_MODEL:
            checked = conflict_judge.check(project, result.entries, progress, hosted=hosted)
            result.notices += checked.notices
            if checked.written_by != NO_MODEL and checked.written_by not in result.written_by:
                result.notices.append(f"Conflicts were checked by {checked.written_by}.")
        result.conflicts += [one for one in conflicts(store.applying(project)) if new & {one.first.id, one.second.id}]


def _plain(text: str) -> str:
    return f" {' '.join(words_in(text))} "
