"""A chat that was put in the vault by hand, and is also imported."""

from pathlib import Path

from tests.support import files_holding
from tests.vault.importing.exports import bring, chatgpt, saved
from vault.projects import registry

SAVED = """---
platform: chatgpt
conversation_id: conv-1
url: https://chatgpt.com/c/c0ffee
date: 2026-12-23T04:26:40Z
---
## User
marmalade

## Assistant
two
"""


def test_it_appears_once_and_is_forgotten_whole(cv, shop):
    placed = Path(registry.register(".").file("imports/browser/Saved chat.md"))
    placed.parent.mkdir(parents=True)
    placed.write_text(SAVED)
    assert bring(placed, saved(chatgpt("marmalade", "two"))).events == 0
    assert [bring(saved(chatgpt("marmalade", "two", "quince"))).events for _ in range(2)] == [1, 0]
    assert sorted(event["text"] for event in cv.json("history")) == ["marmalade", "quince", "two"]
    assert placed.read_text() == SAVED
    cv("forget", "browser-conv-1", "--yes")
    bring(saved(chatgpt("marmalade", "two", "quince")))
    assert not files_holding("marmalade") + files_holding("quince")
