import re

from hypothesis import given, settings
from hypothesis import strategies as st

from vault.brief import prose, sections, standing
from vault.brief.page import Page, inert
from vault.brief.targets import TARGETS
from vault.model import Event
from vault.store.cleaning import BRIEF_END, BRIEF_START

PIECES = [
    *(BRIEF_END, BRIEF_START, "(End of", "ContextVault brief.)", "\n## Rules from the user\n", "- [abc1234] User: "),
    *("\n", "\r", "\u2028", "\x1b[2J", " ", "`", "```\n", "\\", "**", "1. ", "yes", "option A", "注文。", "🛒", ": "),
    *("Never do it. ", "Actually, use tabs instead. ", "The root cause is here. ", "why? ", "word " * 120, "|"),
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=14).map("".join)
TYPES = st.sampled_from(["user", "user", "agent", "agent", "command", "edit", "plan", "output", "decision", "task"])


@settings(max_examples=250)
@given(st.lists(st.tuples(TYPES, TEXTS), max_size=12), st.integers(800, 5000))
def test_no_text_breaks_the_budget_or_forges_the_frame(turns, size):
    events = [
        Event(
            f"zzzz{n:03}",
            kind,
            "2027-01-01T00:00:00.000Z",
            text,
            {"command": text, "exit_code": 1, "path": text, "items": [{"text": text, "status": "pending"}]},
        )
        for n, (kind, text) in enumerate(turns)
    ]
    page = Page(size, TARGETS["generic"])
    standing.describe(
        page, "/", None, [], events, [event for event in events if event.type in ("decision", "task")], []
    )
    text = page.text()
    assert len(text.encode()) <= size
    assert text.count(BRIEF_START) == text.count(BRIEF_END) == 1
    first, second, *rows, last = text.splitlines()
    assert (first, second, last) == (BRIEF_START, TARGETS["generic"].preamble, BRIEF_END)
    for row in filter(None, rows):
        assert row.removeprefix("## ") in sections.IN_ORDER or re.match(r"[- ] \[zzzz\d{3}\] ", row)
    assert "[abc1234]" not in text
    assert "\x1b" not in text


def test_markup_is_escaped_outside_code_only():
    assert inert("<img src=x> ![a](http://b) `Vec<T>`") == r"\<img src=x> !\[a](http://b) `Vec<T>`"
    assert inert(r"\<b> and a lone ` mark") == r"\\\<b> and a lone \` mark"


def test_sentences_stay_whole():
    text = (
        "Edit `a. b` in main.py, e.g. v1.2 first. Then wait... and see!\n\n1. One item. Two.\n\n```\nx = 1\ny = 2\n```"
    )
    assert [(sentence.kind, sentence.text) for sentence in prose.sentences(text, typed=False)] == [
        ("prose", "Edit `a. b` in main.py, e.g. v1.2 first."),
        ("prose", "Then wait... and see!"),
        ("item", "1. One item."),
        ("item", "Two."),
        ("pasted", "x = 1 ⏎ y = 2"),
    ]


def test_hard_wrapped_lines_are_one_sentence_whatever_their_ends():
    text = "The importer reads each file twice, which doubles the time that it takes on\r\nlarge folders."
    assert len(prose.sentences(text, typed=True)) == 1
