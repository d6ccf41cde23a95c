import re
from pydoc_data.topics import topics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import START, store
from vault import times
from vault.events import Event, rewind_event
from vault.index import shards
from vault.index.database import open_index
from vault.index.filters import Filter
from vault.index.words import Scratch
from vault.search import keyword, prefixes
from vault.search.keyword import matching_events, search, text_filter
from vault.search.query import any_casing
from vault.search.retrieval import retrieve
from vault.search.spelling import near_spelling


def found(query, **filters):
    return [hit.event.text for hit in search(open_index(), query, Filter(**filters))]


@pytest.mark.parametrize(
    ("query", "text", "marked"),
    [
        ("failing", "two tests failed", ["failed"]),
        ("max_retry_count", "raise maxRetryCount now", ["maxRetryCount"]),
        ("maxRetryCount", "raise MAX_RETRY_COUNT now", ["MAX", "RETRY", "COUNT"]),
        ("max-retry-count", "raise MaxRetryCount now", ["MaxRetryCount"]),
        ("server", "the HTTPServer hangs", ["Server"]),
        ("urls", "the URLs are long", ["URLs"]),
        ("auth/login.py", "see src/auth/login.py:40", ["auth", "login", "py"]),
        ("KeyError: 'user_id'", "KeyError: 'user_id'", ["KeyError", "user", "id"]),
        ("cafe", "the Café opens", ["Café"]),
        ("CAFÉ", "the cafe\u0301 opens", ["cafe\u0301"]),
        ("ПРИВЕТ", "привет всем", ["привет"]),
        ("数据库", "修复数据库错误", ["数据库"]),
        ("库", "修复数据库错误", ["库"]),
        ("login", "修复login错误", ["login"]),
        ("데이터", "데이터를 옮긴다", ["데이터"]),
        ("ฐานข้อมูล", "ย้ายฐานข้อมูลแล้ว", ["ฐานข้อมูล"]),
        ("c++", "written in C++ once", ["C++"]),
        ("=>", "x => y", ["=>"]),
        ("🎉", "shipped 🎉", ["🎉"]),
        ("rm -rf", "then rm -rf build", ["rm"]),
        ("code -1", "exit code -1", ["code", "1"]),
        ("--force", "push --force", ["force"]),
        ("NOT OR", "not this or that", ["not", "or"]),
        ("migr*", "the migrations ran", ["migr"]),
        ("connecti*", "the connections closed", ["connections"]),
        ("runni*", "still running", ["running"]),
        ("possibi*", "one possibility", ["possibility"]),
        ("openConnecti*", "call open_connection", ["open", "connection"]),
        ("con*", "a second config", ["con"]),
        ("key*", "the keyboard", ["key"]),
        ("deploy*", "a deployment", ["deploy"]),
        ("a1b2c3d", "commit a1b2c3d4e5f6", ["a1b2c3d"]),
    ],
)
def test_finds_and_marks_what_was_typed(shop, query, text, marked):
    store(("user", text), ("agent", "plain C words, 据数"))
    (hit,) = search(open_index(), query, Filter())
    assert hit.event.text == text
    pieces = hit.highlighted()
    assert "".join(piece for piece, _ in pieces) == text
    assert "".join(piece for piece, is_match in pieces if is_match) == "".join(marked)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("pool exhausted", {0, 1, 2}),
        ('"pool exhausted"', {0}),
        ("“Pool Exhausted”", {0}),
        ("pool -redis", {0, 2}),
        ('pool -"exhausted the"', {0, 2}),
        ("-redis", {0, 2}),
        ('pool "exhausted', {0, 1, 2}),
        ("pool kafka", set()),
    ],
)
def test_phrases_and_exclusions_mean_the_same_in_and_out_of_the_index(shop, query, expected):
    texts = ["the pool exhausted again", "Redis exhausted the pool", "pools exhausting"]
    store(*(("user", text) for text in texts))
    wanted = {texts[number] for number in expected}
    assert set(found(query)) == wanted
    assert {event.text for event in matching_events(open_index(), query, Filter())} == wanted
    assert set(filter(text_filter(query), texts)) == wanted


@pytest.mark.parametrize(
    "word",
    "connection generalizations happiness using university stability keys agreed filesystem keystroke flamingo".split(),  # noqa: SIM905
)
def test_a_word_is_found_at_each_letter_that_is_typed(shop, word):
    store(("user", f"about {word} then"))
    for length in range(1, len(word) + 1):
        assert found(f"{word[:length]}*") == [f"about {word} then"]
        assert text_filter(f"{word[:length]}*")(f"about {word} then")


def test_each_start_of_a_real_word_leads_to_its_stem():
    scratch, shortened = Scratch(), 0
    for word in set(re.findall(r"\b[a-z]{6,}\b", " ".join(topics.values()))):
        for start in (word[:length] for length in range(4, len(word))):
            if not scratch.matching({1: word}, any_casing(f"{start}*")):
                shortened += 1
                assert scratch.stem(word) in prefixes.possible_stems(start, scratch), (start, word)
    assert shortened > 300


def test_a_start_finds_no_shorter_word(shop):
    store(("user", "the file is in"), ("agent", "the filename of init"))
    assert found("filen*") == found("ini*") == ["the filename of init"]


@pytest.mark.parametrize("query", ["con*", "pool con*", "con* -redis", "c* p*", "connecti*"])
@pytest.mark.parametrize("most_tested", [2, 600])
def test_a_common_start_finds_the_same_as_a_rare_one(shop, monkeypatch, query, most_tested):
    texts = ["pool connection", "second pool", "redis config", "no match", "the poolConnect", "Cönsole"]
    store(*((kind, text) for kind in ("user", "note", "tool") for text in texts))
    by_index = [hit.event.id for hit in search(open_index(), query, Filter())]
    for name, value in {"MANY_MATCHES": 0, "FEW_MATCHES": 0, "TESTED_AT_ONCE": 2, "MOST_TESTED": most_tested}.items():
        monkeypatch.setattr(prefixes, name, value)
    assert [hit.event.id for hit in search(open_index(), query, Filter())] == by_index != []


@pytest.mark.parametrize("few", [1, 5, 100])
def test_the_order_is_the_same_however_few_matches_are_read_first(shop, monkeypatch, few):
    monkeypatch.setattr(shards, "SHARD_BYTES", 1)
    apart = "red " + "hay " * 20 + "fox"
    texts = {"red fox": [0, 7], "fox so red": [2, 9, 10], apart: [1, 4, 5, 8, 11], "red": [3], "fox": [6]}
    for hour, text in sorted((hour, text) for text, hours in texts.items() for hour in hours):
        time = times.iso(START + hour * 3600)
        store(*(Event(f"{kind}{hour}", kind, time, text) for kind in ("user", "tool")), name=hour)
        open_index()
    assert len(open_index()._shards()) == 12
    monkeypatch.setattr(keyword, "FEW_MATCHES", few)
    order = [f"{kind}{hour}" for kind in ("user", "tool") for hour in (7, 0, 10, 9, 2, 11, 8, 5, 4, 1)]
    assert [hit.event.id for hit in search(open_index(), "red fox", Filter())] == order


def test_no_input_is_a_syntax_error(shop):
    store(("user", "a NEAR b: c* (d) 库"))
    index = open_index()
    awkward = st.sampled_from(
        [*"\"'-*^():{}+,. \0ab库½\u0301\ud800\ue000İ", "NEAR", " OR ", " NOT ", "may 5", "2026-99-99"]
    )

    @given(st.lists(awkward | st.characters(), max_size=10).map("".join))
    def check(text):
        for hit in [*search(index, text, Filter()), *retrieve(index, text, Filter())]:
            assert hit.excerpt(100) == "a NEAR b: c* (d) 库"
        assert len(matching_events(index, text, Filter())) <= 1
        assert near_spelling(index, text, Filter()) != text or not text
        if text.replace("\0", " ").strip():
            assert text_filter(text)("a NEAR b: c* (d) 库") == bool(matching_events(index, text, Filter()))

    check()


def test_entries_and_people_come_before_documents_and_output_and_ended_events_last(shop):
    _, events = store(
        ("decision", "queue in redis"),
        ("user", "queue rewound"),
        ("decision", "queue in postgres"),
        ("user", "queue, older"),
        ("agent", "queue, newer"),
        ("document", "queue manual"),
        ("tool", "queue output"),
    )
    later = times.iso(START + 99)
    store(
        Event("r1", "decision", later, "no more", {"ends": [events[0].id]}), rewind_event("r2", later, [events[1].id])
    )
    hits = search(open_index(), "queue", Filter())
    assert [hit.event.id for hit in hits] == [events[n].id for n in (2, 4, 3, 5, 6, 1, 0)]
    assert [hit.event.state for hit in hits[-2:]] == ["rewound", "replaced"]


def test_words_in_a_row_come_before_scattered_ones(shop):
    texts = ["disk is full", "full, so is the disk", "disk " + "and so on " * 20 + "is full"]
    store(*(("agent", text) for text in texts))
    assert found("disk is full") == texts


def test_filters_narrow_the_search(shop):
    store(("user", "cache one"), ("note", "cache two"))
    store(("user", "cache three"), name="second", source="Claude", start=START + 10)
    assert found("cache", types=["note"]) == ["cache two"]
    assert found("cache", sources=["claude"]) == ["cache three"]
    assert found("cache", since=times.iso(START + 1), until=times.iso(START + 9)) == ["cache two"]
    assert found("cache", projects=[]) == []
    assert found("cache", limit=1) == ["cache two"]


def test_a_chat_is_found_by_its_title(shop):
    store(("user", "hello"), ("agent", "hi"), source="chatgpt", kind="chat", title="Sourdough plans")
    assert found('"sourdough plans"') == ["hello"]
    assert found("sourdough", sources=["browser"]) == ["hello"]


def test_the_excerpt_shows_the_words_where_they_stand_together(shop):
    store(("agent", "pool " + "filler " * 200 + "the pool was exhausted " + "filler " * 200))
    (hit,) = search(open_index(), "pool exhausted", Filter())
    excerpt = hit.excerpt(80)
    assert "the pool was exhausted" in excerpt
    assert excerpt.startswith("…filler ")
    assert excerpt.endswith(" filler…")
    assert len(excerpt) <= 82


@pytest.mark.parametrize(
    ("typed", "suggested"),
    [
        ("conection pool", "connection pool"),
        ("connection pol", "connection pool"),
        ("idempotensy", "idempotency"),
        ("conn", "connection"),
        ("cnonection -redis", "connection -redis"),
        ("zebra", ""),
        ("conection idempotency", ""),
    ],
)
def test_a_near_spelling_is_one_that_finds_something(shop, typed, suggested):
    store(("user", "the connection pool"), ("user", "idempotency keys in PostgreSQL"))
    assert near_spelling(open_index(), typed, Filter()) == suggested
