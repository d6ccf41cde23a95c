"""All that cv asks of a model: the words of each task, and the shape of its reply.

Importing this loads pydantic, which is slow, so a job does that only once it has a model to ask.
"""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel

from vault.store.sanitizer import clean_text

Text = Annotated[str, AfterValidator(clean_text)]  # a model's words are masked before they are cached or shown

DISTILL = """List what will still matter in later conversations. Leave out passing steps, guesses, and what was later \
changed. An empty list is a good answer when nothing lasts. For each entry give:
- passage: the number of the passage that it rests on
- quote: one sentence copied exactly from that passage
- type: project (a fact or rule of the project), decision (a choice made, with its reason), preference (how the user \
likes to work), style (how code or prose should look) or person (who someone is)
- title: a few words
- summary: one sentence that stands alone
- confidence: from 0 to 1
- entities: the tools, files, products and people that it names
- tags: up to three topics"""

JUDGE = (
    "Each passage holds two statements, A and B. List the numbers of the passages whose two statements cannot both "
    "be true or both be followed. Statements that only differ, or that overlap, do not contradict. Most do not."
)

ANSWER = """Answer the question from the passages alone, in up to four claims. If they do not answer it, give an empty \
list. Where they differ, say so and prefer the later. For each claim give:
- passage: the number of the passage that it rests on
- quote: one sentence copied exactly from that passage
- text: one sentence of the answer
The question: """

_POINT = """For each point give:
- passage: the number of the passage that it rests on
- section: goal (what the user wants done), rule (what the user said to do or never do), state (what is done and what \
works now), decision (with its reason), fact (a cause or a finding), failed (what was tried in vain), changed (what no \
longer holds) or open (what is left, and the next step)
- text: one sentence that stands alone. Keep names, paths and numbers exactly."""
SUMMARISE = f"Summarise this work for the person who takes it over, in up to 20 points. Later passages win. {_POINT}"
MERGE = f"These notes on one piece of work are in order of time. Merge them into up to 20 points: drop repeats, and \
where two differ keep the later. {_POINT}"


class Quoting(BaseModel):
    """The quote comes first, so that the rest is written from it."""

    passage: int
    quote: Text


class Suggestion(Quoting):
    type: Literal["project", "decision", "preference", "style", "person"]
    title: Text
    summary: Text
    confidence: float
    entities: list[Text]
    tags: list[Text]


class Suggestions(BaseModel):
    entries: list[Suggestion]


class Verdict(BaseModel):
    contradictions: list[int]


class Claim(Quoting):
    text: Text


class Claims(BaseModel):
    claims: list[Claim]


class Point(BaseModel):
    passage: int
    section: Literal["goal", "rule", "state", "decision", "fact", "failed", "changed", "open"]
    text: Text


class Points(BaseModel):
    points: list[Point]


class Greeting(BaseModel):
    ready: bool
