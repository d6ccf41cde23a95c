"""A real Ollama with tiny models. They prove the plumbing; their wording is never asserted."""

import re

import pytest

from tests.support import store
from tests.vault.llm.mock_api import proposal
from tests.vault.llm.real_ollama import teach, use
from vault.llm.model import TooMuchError
from vault.llm.ollama import Ollama
from vault.llm.tasks import Greeting
from vault.store.sanitizer import BRIEF_END, BRIEF_START

pytestmark = pytest.mark.slow

DECISION = "We decided to use SQLite for the cache."


def by_the_model(result):
    assert result["written_by"] == "taught (Ollama, on this device)", result["notices"]
    return result


@pytest.fixture(autouse=True)
def named(ollama, shop):
    use(ollama, "chat")


def test_distill(cv, ollama):
    _, (event,) = store(("user", DECISION))
    teach(ollama, lambda text: {"entries": [proposal(text, title="A choice")]})
    entries = by_the_model(cv.json("distill"))["entries"]
    assert {(entry["evidence"] in DECISION, entry["event"]) for entry in entries} == {(True, event.id)}


def test_summarize(cv, ollama):
    _, (event,) = store(("user", DECISION))
    teach(ollama, lambda text: {"points": [{"passage": 1, "section": "decision", "text": text}]})
    brief = by_the_model(cv.json("prepare", "--summarize", "--budget", 300))
    assert re.fullmatch(
        rf"(?s){BRIEF_START}\n.*## Summary\n- \[{event.id[:7]}\] .*{re.escape(BRIEF_END)}\n", brief["text"]
    )
    assert brief["tokens"] <= 300


def test_ask(cv, ollama):
    _, (event,) = store(("user", DECISION))
    teach(ollama, lambda text: {"claims": [{"passage": 1, "quote": text, "text": text}]})
    claims = by_the_model(cv.json("ask", "What do we use for the cache?"))["claims"]
    assert {(claim["quote"] in DECISION, claim["id"]) for claim in claims} == {(True, event.id)}


def test_too_long_an_input_is_refused_and_not_cut():
    with pytest.raises(TooMuchError, match=r"context (length|size)"):
        Ollama("chat").answer("Answer in JSON.", "1 2 3 4 " * 2000, Greeting)


def test_a_missing_model_names_its_mend(cv):
    cv("models", "use", "ollama")
    assert "ollama pull gemma" in cv("models", "test", status=1).stdout


def test_memory_is_found_by_meaning(cv):
    cv("models", "off", "ollama")
    cv("memory", "add", "decision", "Invoices are stored in PostgreSQL")
    cv("memory", "add", "person", "Dana reviews the pull requests. " + "She walks her dog at noon. " * 200)
    question = "which database holds billing records"
    assert cv("ask", question).stdout == "The vault does not know.\n"
    cv("models", "use", "embeddings", "vectors")
    for found in (cv("ask", question), cv("prepare", question), cv("memory", "list", question)):
        assert ("PostgreSQL" in found.stdout, "Dana" in found.stdout, "words alone" in found.stderr) == (
            True,
            False,
            False,
        )


def test_entries_with_no_word_in_common_are_put_to_the_judge(cv):
    cv("memory", "add", "decision", "Invoices are stored in PostgreSQL")
    cv("memory", "add", "decision", "Billing data goes to a MySQL database")
    assert "Checked by no model" in cv("memory", "conflicts", "--check").stderr
    cv("models", "use", "embeddings", "vectors")
    assert "Checked by chat" in cv("memory", "conflicts", "--check").stderr
