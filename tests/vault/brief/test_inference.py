import pytest

from tests.support import store
from vault.brief import cues
from vault.brief.inference import infer
from vault.curating.inferred import inferred_entries
from vault.index import queries
from vault.index.database import open_index
from vault.index.queries import Filter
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


def test_a_yes_decides_only_if_a_choice_was_proposed():
    assert inferred(("agent", "Want me to rerun the importer on the fixtures?"), ("user", "yes")) == []
    assert inferred(("agent", "Shall we use a queue for the mails?"), ("user", "yes")) == [
        ("decision", "Shall we use a queue for the mails? → yes")
    ]


def test_a_decision_falls_to_a_change_of_mind_many_turns_later():
    between = [("agent", "Tidied."), ("user", "Tidy the next module.")] * 60
    turns = [("user", "Let's use Redis for the cache."), *between, ("user", "Use SQLite instead of Redis.")]
    assert inferred(*turns) == [("decision", "Use SQLite instead of Redis.")]


def test_a_cause_that_was_disputed_or_replaced_is_no_problem():
    first, second = "The root cause is a stale lock file.", "The real problem is the full upload disk."
    assert inferred(("user", "Look."), ("agent", first), ("user", "No, that's wrong.")) == []
    assert inferred(("user", "Look."), ("agent", first), ("agent", second)) == [("problem", second)]


@pytest.mark.parametrize("cue", [cues.DECISION, cues.CAUSE, cues.FAILURE, cues.FAULT, cues.RULE, cues.REVERSAL])
def test_the_quick_check_misses_no_phrase_of_a_cue(cue):
    hint = cues.Hint(cue)
    for phrase in hint.phrases:
        for text in (f"{phrase} x", f"Hello.\n- **{phrase.capitalize()}**: x", f"Hello! So, {phrase} x"):
            assert hint.is_in(text), text
    assert not hint.is_in("A decision aside, the reason was plain.")


def test_the_index_finds_all_that_reading_every_message_does(shop):
    turns = [
        *(
            ("user", f"{phrase} plan{'x' * n} queue{'x' * n} mail{'x' * n}.")
            for n, phrase in enumerate(cues.Hint(cues.DECISION).phrases)
        ),
        *(
            ("agent", f"{phrase} lock{'x' * n} disk cron job.")
            for n, phrase in enumerate(cues.Hint(cues.CAUSE).phrases)
        ),
    ]
    said = [turn for one in turns for turn in (one, ("user", "Next, tidy the following module of the shop."))]
    offer = ("agent", "Options:\nA. Poll each minute.\nB. Push by webhook.\n\nWhich one?")
    form = (
        "user",
        "Which currency should the invoices of customers abroad be written in? → Their own",
        {"answer": True},
    )
    store(*said, offer, ("user", "B"), ("agent", "Fine."), form)
    index = open_index()
    read = infer(queries.session_events(index, queries.sessions(index, Filter())[0]))[::-1]
    for entry_type in ("decision", "problem"):
        expected = [(entry.id, entry.text) for entry in read if entry.type == entry_type]
        assert len(expected) > 30
        for _ in ("afresh", "cached"):
            found = inferred_entries(index, Filter(types=[entry_type]), "", closed=False)
            assert [(entry.id, entry.text) for entry in found] == expected


def test_a_change_of_plan_is_the_new_decision():
    turns = [("user", "Let's go with Redis."), ("agent", "Ok."), ("user", "Change of plan. Use SQLite.")]
    assert inferred(*turns) == [("decision", "Use SQLite.")]
