"""`cv ask`: answering a question from the vault, with checked citations. With no model, the evidence is the answer."""

import re
from typing import Any, NamedTuple

from vault import ids, times
from vault.errors import UsageError
from vault.events import REWOUND
from vault.index.database import Index
from vault.index.filters import Filter
from vault.llm.model import Model, ModelError, Progress
from vault.llm.model_choice import Attributed
from vault.llm.reading import LabelledText, find_quote, read_in_parts
from vault.memory import memory_file, relations, store
from vault.memory.conflicts import disputed_ids
from vault.memory.entry import ACCEPTED
from vault.projects.registry import PERSONAL_ID, Project, all_projects
from vault.search.retrieval import retrieve
from vault.text.lines import clip
from vault.text.passages import passages
from vault.text.words import topic_of

UNKNOWN = "The vault does not know."
MOST_HITS, MOST_ENTRIES = 10, 6
LONGEST_QUESTION, LONGEST_EVIDENCE, EXCERPT = 2000, 3000, 300  # characters


class Evidence(NamedTuple):
    """`id` is an event's or a memory entry's, or `memory.md`."""

    id: str
    label: str
    text: str
    excerpt: str

    @property
    def citation(self) -> str:
        return self.id if self.id == memory_file.MEMORY_FILE else ids.citation(self.id)


class Claim(NamedTuple):
    """`quote` was found in the evidence with that `id`."""

    text: str
    quote: str
    id: str
    citation: str


class Answer(Attributed):
    def __init__(self) -> None:
        super().__init__()
        self.text = UNKNOWN  # empty when there is evidence and no model read it
        self.known = False
        self.claims: list[Claim] = []
        self.evidence: list[Evidence] = []

    def as_json(self) -> dict[str, Any]:
        evidence = [each._asdict() | {"citation": each.citation} for each in self.evidence]
        return vars(self) | {"claims": [claim._asdict() for claim in self.claims], "evidence": evidence}


def ask(index: Index, question: str, wanted: Filter, *, personal: bool = True, progress: Progress = None) -> Answer:
    if not question.strip() or len(question) > LONGEST_QUESTION:
        raise UsageError(f"Ask a question of 1 to {LONGEST_QUESTION:,} characters.")
    answer = Answer()
    if not wanted.is_narrowed:
        projects = all_projects() if wanted.projects is None else wanted.projects
        if personal and wanted.projects == []:
            projects = [Project(PERSONAL_ID)]
        answer.evidence = _remembered(index, projects, question, personal, answer.notices)
    found = retrieve(index, question, wanted._replace(limit=wanted.limit or MOST_HITS))
    hits = [hit for hit in found if hit.event.state != REWOUND]
    for hit in hits:
        event = hit.event
        facts = [event.type, event.place or event.origin, times.local(event.time)[:10]]
        if event.state:
            facts.append(f"since {event.state}")
        if wanted.projects is None:
            facts.append(event.project)
        label = ", ".join(facts)
        answer.evidence.append(Evidence(event.id, label, hit.excerpt(LONGEST_EVIDENCE), hit.excerpt(EXCERPT)))
    if not answer.evidence:
        return answer
    if (claims := answer.by_first_able(lambda model: _claims(model, question, answer, progress))) is None:
        answer.text, answer.known = "", True
        return answer
    if long := sum(len(hit.event.text.strip()) > LONGEST_EVIDENCE for hit in hits):
        answer.notices.append(f"Long events of which the model saw only the part around the matches: {long}.")
    answer.claims, answer.known = claims, bool(claims)
    answer.text = " ".join(f"{claim.text} [{claim.citation}]" for claim in claims) or UNKNOWN
    return answer


def _remembered(
    index: Index, projects: list[Project], question: str, personal: bool, notices: list[str]
) -> list[Evidence]:
    applying = [store.applying(project, personal, notices) for project in projects]
    store.mark_superseded(index, [entry for entries in applying for entry in entries])
    disputed = {id for entries in applying for id in disputed_ids(entries)}
    accepted = {entry.id: entry for entries in applying for entry in entries if entry.status == ACCEPTED}
    found = []
    for entry in list(relations.bearing(list(accepted.values()), question, notices))[:MOST_ENTRIES]:
        label = f"memory, {entry.type}" + (", in conflict and not settled" if entry.id in disputed else "")
        found.append(Evidence(entry.id, label, entry.statement, clip(entry.statement, EXCERPT)))
    subject = topic_of(question)
    for project in projects:
        sentences = passages(memory_file.read_users_part(project))
        if text := " ".join(sentence.text for sentence in sentences if topic_of(sentence.text) & subject):
            found.append(Evidence(memory_file.MEMORY_FILE, f"memory, {project.name}", text, clip(text, EXCERPT)))
    return found


def _claims(model: Model, question: str, answer: Answer, progress: Progress) -> list[Claim]:
    """Gives those of the model's claims whose quote is in the evidence, and whose numbers are too."""
    from vault.llm import tasks

    passages = [LabelledText(evidence.label, evidence.text, evidence) for evidence in answer.evidence]
    checked: dict[str, Claim] = {}
    dropped = 0
    for part, reply in read_in_parts(model, tasks.ANSWER + question, tasks.Claims, passages, progress):
        for proposal in reply.claims:
            # Only cv adds citations.
            text = " ".join(re.sub(r"(?<!\w)\[(?:\d+|[0-9a-z]{7,12})\]", "", proposal.text).split())
            source, quote = find_quote(part, proposal.passage, proposal.quote) or (None, "")
            if source and text and _numbers(text) <= _numbers(f"{question} {source.label} {source.text}"):
                checked.setdefault(text, Claim(text, quote, source.id, source.citation))
            else:
                dropped += 1
    if dropped and not checked:
        raise ModelError("Its answer did not rest on the evidence, and was dropped.")
    if dropped:
        answer.notices.append(f"Claims dropped, as they did not rest on the evidence: {dropped}.")
    return list(checked.values())


def _numbers(text: str) -> set[str]:
    return {number.lstrip("0") for number in re.findall(r"\d+", re.sub(r"(?<=\d),(?=\d{3})", "", text))}
