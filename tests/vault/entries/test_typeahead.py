import pytest

from vault.dates import parse_date
from vault.entries.typeahead import read_sentence


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("authentication decisions from the last month", ("authentication", "decision", "last month", "")),
        ("Show me the open Tasks about billing", ("billing", "task", "", "")),
        ("what problems did we have in the past 3 weeks?", ("", "problem", "last 3 weeks", "")),
        ("deploy yesterday", ("deploy", "", "yesterday", "yesterday")),
        ("notes since yesterday", ("", "note", "yesterday", "")),
        ("last week's redis decisions", ("redis", "decision", "last week", "")),
        ("redis this week", ("redis", "", "this week", "")),
    ],
)
def test_a_sentence_gives_its_filters(typed, meant):
    assert read_sentence(typed) == meant
    assert not meant[2] or parse_date(meant[2])


@pytest.mark.parametrize("typed", ["decision tree", "the last monthly report", "connection pool"])
def test_other_queries_are_no_sentences(typed):
    assert read_sentence(typed) is None
