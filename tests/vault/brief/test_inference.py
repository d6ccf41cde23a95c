import pytest

from vault.brief.inference import infer
from vault.model import Event


def inferred(*turns):
    events = [Event(f"e{n}", kind, f"2027-01-01T00:00:{n:02}.000Z", text) for n, (kind, text) in enumerate(turns)]
    return [(entry.type, entry.text) for entry in infer(events)]


@pytest.mark.parametrize(
    ("who", "text", "kind"),
    [
        ("user", "Let's use Postgres for the queue.", "decision"),
        ("agent", "Going with integer cents.", "decision"),
        ("agent", "I'll use a heap because inserts dominate.", "decision"),
        ("agent", "The root cause is a stale lock file.", "problem"),
        ("agent", "Raising the timeout did not help with the duplicates.", "problem"),
        ("user", "The nightly export crashes on empty carts.", "problem"),
    ],
)
def test_what_is_inferred(who, text, kind):
    assert inferred((who, f"Hello there. {text}")) == [(kind, text)]


@pytest.mark.parametrize(
    ("who", "text"),
    [
        ("agent", "I'll use grep to find the callers."),
        ("agent", "Let me look for the root cause of this hang."),
        ("agent", "The problem might be a stale lock file."),
        ("agent", "Should we go with Redis?"),
        ("agent", "Options:\n1. Go with Redis.\n2. Go with SQLite."),
        ("user", "We haven't decided on a database."),
        ("user", "Make sure the build fails on warnings."),
        ("user", "```\nwe decided to panic\n```"),
    ],
)
def test_what_is_not(who, text):
    assert inferred((who, text)) == []


def test_a_reply_is_joined_to_its_option_and_a_heading_names_a_decision():
    offer = "Options:\nA. Poll each minute.\nB. Push by webhook.\n\nWhich one?"
    assert inferred(("agent", offer), ("user", "B"), ("agent", "## Decision\n\nSign each payload.")) == [
        ("decision", "B. Push by webhook. → B"),
        ("decision", "Sign each payload."),
    ]


def test_only_the_decision_that_stands_is_given():
    turns = [("user", "Let's use Redis for the cache."), ("agent", "Going with Redis.")]
    assert inferred(*turns, ("user", "Actually, use SQLite for the cache.")) == [
        ("decision", "Actually, use SQLite for the cache.")
    ]
