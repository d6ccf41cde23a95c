"""Importing a chat again after it has changed."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import files_holding
from tests.vault.importing.exports import at, bring, chatgpt, current, saved
from vault.events import Event
from vault.importing import alignment, chat_merge, messages
from vault.importing.formats.chatgpt import conversation
from vault.importing.import_run import Import
from vault.importing.messages import Message
from vault.projects import registry
from vault.store.sanitizer import BRIEF_END, BRIEF_START

LONG = "Thatch keeps a shed cool in summer and warm in winter, and lasts for decades where the pitch is steep enough. "


def added(*turns):
    return bring(saved(chatgpt(*turns))).events


def read_from_a_page(*spoken):
    run = Import(lambda: registry.register("."))
    run.add("page", messages.conversation("chatgpt", "c0ffee", spoken))


def test_a_longer_copy_extends_and_a_shorter_changes_nothing(cv):
    assert [added("a", "b"), added("a", "b", "a", "d"), added("a", "b"), added("a")] == [2, 2, 0, 0]
    assert current(cv) == ["a", "b", "a", "d"]


def test_an_edit_ends_the_old_branch_and_the_old_export_does_not_bring_it_back(cv):
    old, new = (
        ("roof?", "which?", "thatch", "steep", "go on", "reeds"),
        ("roof?", "which?", ("steel", 9), ("ridges", 10)),
    )
    assert [added(*old), added(*new), added(*old), added(*new)] == [6, 3, 0, 0]
    assert current(cv) == ["roof?", "which?", "steel", "ridges"]
    assert "thatch" not in cv("prepare").stdout
    assert [event["type"] for event in cv.json("search", "thatch")] == ["rewound"]


@pytest.mark.parametrize(("first", "edited"), [("a+b", "a-b"), ("x < y", "x > y"), ("f(x) == 0", "f(x) != 0")])
def test_a_prompt_that_was_edited_only_in_an_operator_replaces_the_first(cv, first, edited):
    old, new = (f"Explain {first}", "One thing."), ((f"Explain {edited}", 9), ("Another.", 10))
    assert [added(*old), added(*new), added(*old), added(*new)] == [2, 3, 0, 0]
    assert current(cv) == [f"Explain {edited}", "Another."]


def test_an_older_export_with_another_first_prompt_adds_nothing(cv):
    assert [added(("steel", 5), ("yes", 6)), added("thatch", "no", "why", "fire")] == [2, 0]


def test_a_regenerated_answer_that_opens_alike_replaces_the_first(cv):
    added("roof?", LONG + "Use reed.")
    added("roof?", (LONG + "Use straw.", 5))
    assert current(cv) == ["roof?", LONG + "Use straw."]


def test_an_answer_exported_half_written_is_completed_and_never_cut_again(cv):
    for answer in ("Use", "Use reed.", "Use"):
        added("roof?", answer)
    assert current(cv) == ["roof?", "Use reed."]


def test_an_export_supplies_the_start_that_a_page_lacked(cv):
    read_from_a_page(Message("user", "And the gutter?", at(50)), Message("agent", "Zinc is best.", at(50)))
    turns = ("Which roof suits a shed?", "Steel.", "And the gutter?", "Zinc is best.")
    assert [added(*turns), added(*turns)] == [2, 0]
    assert sorted(current(cv)) == sorted(turns)
    brief = cv("prepare").stdout.partition("## Conversation")[2]
    assert brief.index("Which roof suits") < brief.index("And the gutter")


def test_a_record_finds_its_messages_in_any_order_and_a_page_finds_them_by_their_neighbours():
    def spoken(*texts):
        return [Event(text, "agent" if n % 2 else "user", at(0), text) for n, text in enumerate(texts)]

    stored, record = spoken("three", "four", "one", "two"), spoken("one", "two", "three", "four")
    assert [event.text for event in alignment.match_record(record, stored).values()] == ["one", "two", "three", "four"]
    assert alignment.match_page(spoken("go on", "one", "go on", "two"), spoken("go on", "two", "go on", "three")) == [
        (2, 0),
        (3, 1),
    ]


def test_a_chat_that_was_handed_a_brief_is_not_added_again(cv):
    brief = f"{BRIEF_START}\nquoted\n{BRIEF_END}"
    turns = (brief, "Read.", f"{brief}\nGo on", "Done.")
    assert [added(*turns), added(*turns), added(*turns, "more")] == [3, 0, 1]
    assert current(cv) == ["Read.", "Go on", "Done.", "more"]


def test_what_was_forgotten_stays_out_when_the_chat_grows_or_branches(cv):
    turns = ("one", "walrus", "about the narwhal", "four")
    added(*turns)
    cv("forget", cv.json("search", "walrus")[0]["id"], "--yes")
    cv("forget", "--text", "narwhal", "--yes")
    assert [added(*turns), added(*turns, "five")] == [0, 1]
    added(*turns[:3], ("other", 20))
    assert current(cv) == ["one", "about the [forgotten]", "other"]
    assert files_holding("walrus") == files_holding("narwhal") == []


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 6), st.lists(st.sampled_from("abc"), min_size=1, max_size=3)), max_size=5))
def test_after_any_edits_the_newest_branch_is_current_and_no_export_adds_twice(edits):
    turns, exports, stored, clock = [], [], [], 0

    def take(export):
        new = chat_merge.branch_additions("s", conversation(chatgpt(*export)).events, stored, set(), same_start=True)
        stored.extend(new)
        return new

    for kept, texts in edits:
        turns = turns[:kept] + [(f"{text}{clock}" if n == 0 else text, clock + n) for n, text in enumerate(texts)]
        clock += len(texts)
        exports.append(turns)
        take(turns)
        ended = {target for event in stored for target in event.ends}
        standing = [event.text for event in stored if event.type != "rewind" and event.id not in ended]
        assert standing == [text for text, _ in turns]
        assert not any(map(take, exports))
