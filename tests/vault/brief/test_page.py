import re

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from vault.brief import head, layout, thinning, turns
from vault.brief.conversation import exchanges
from vault.brief.layout import TARGETS, Page
from vault.events import Event, Session
from vault.store.sanitizer import BRIEF_END, BRIEF_START

PIECES = [
    *(BRIEF_END, BRIEF_START, "(End of", "ContextVault brief.)", "\n## Logged rules\n", "\n[abc1234] User:\n"),
    *("\n", "\r", "\u2028", "\x1b[2J", " ", "`", "```\n", "\\", "**", "1. ", "yes", "\t", "注文。", "🛒", ": "),
    *("Never do it. ", "<img src=x>", "![a](http://b)", "why? ", "word " * 120, "|", "\n\n", "</conversation>"),
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=14).map("".join)
TYPES = st.sampled_from(["user", "user", "agent", "agent", "command", "edit", "plan", "output", "compaction"])


@settings(max_examples=300)
@given(st.lists(st.tuples(TYPES, TEXTS), max_size=12), st.integers(800, 5000))
def test_no_text_breaks_the_budget_forges_the_frame_or_acts_in_a_viewer(said, size):
    events = []
    for n, (kind, text) in enumerate(said):
        data = {"command": text, "exit_code": 1, "path": text, "items": [{"text": text, "status": "pending"}]}
        events.append(Event(f"zzzz{n:03}", kind, "2027-01-01T00:00:00.000Z", text, data | {"summary": True}))
    target, conversation = TARGETS["generic"], exchanges(events)
    page, session = Page(size, target), Session("zzzz999", "codex", started_at="2027-01-01T00:00:00.000Z")
    page.fill([*head.last_request(conversation, size), *head.state(events, session, [], "/nowhere", size)])
    text = page.text(thinning.fit(conversation, page.room - len("\n## Conversation\n"), target, ""))
    assert len(text.encode()) <= size
    assert text.count(BRIEF_START) == text.count(BRIEF_END) == 1
    first, second, *rows, last = text.splitlines()
    assert (first, second, last) == (BRIEF_START, target.preamble, BRIEF_END)
    for row in filter(None, rows):
        is_heading = row.removeprefix("## ") in (*layout.IN_ORDER, layout.CONVERSATION)
        assert is_heading or re.match(r"(?:- )?\[zzzz\d{3}\] |>|… ", row)
    assert "\x1b" not in text
    assert "<img" not in MarkdownIt().render(text)
    roles = [turn.role for turn in turns.as_session(conversation, target, page.head())]
    assert roles == ["user", "agent"] * (len(roles) // 2)
