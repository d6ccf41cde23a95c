"""Transcripts in the shapes of public reports, read afresh and into vaults that the first release filled."""

import shutil
from pathlib import Path

import pytest

from agent.transcripts.backfill import import_history
from tests.support import SAMPLES, files_holding
from vault import paths
from vault.store import exclusions, session_file

REPORTED = SAMPLES / "reported"
PLAN = (
    "# Plan: Ship orders in parts\n\n## Steps\n\n1. Add a `shipments` table.\n"
    "2. Never delete a shipment row; mark it cancelled."
)
GOAL = "Make every checkout test pass without changing the tests."
REFUND = "Refund within 30 days of the macadamia order."
# By case and title: the project, then each event as its type and text.
EXPECTED = {
    "claude-typed-mid-turn": {
        "Rename the basket module to cart.": [
            *("shop", "user Rename the basket module to cart.", "command $ pytest -q\n12 passed"),
            *("user Never rewrite pushed commits.", "agent Renamed, in a new commit.", "user Now tidy the imports."),
            *("command $ ruff check --fix .\n3 fixed", "agent The imports are tidy.", "user Then bump the version."),
            "agent It is 1.4.1 now.",
        ],
        "Add a coupon field.": [
            *("shop", "user Add a coupon field.", "command $ pytest -q\n14 passed"),
            *("user Coupon codes must ignore letter case.", "agent Added, and compared in lower case."),
        ],
    },
    "codex-goal": {
        GOAL: [
            "shop",
            f"user {GOAL}",
            "agent Two of five failures are fixed.",
            "agent Four of five failures are fixed.",
        ]
    },
    "codex-2025": {
        "How many tests are there?": [
            *("shop", "user How many tests are there?", "command $ ls tests | wc -l\n7"),
            "agent There are seven test files.",
        ]
    },
    "codex-pasted-request": {REFUND: ["shop", f"user {REFUND}", "agent Done."]},
    "claude-two-records-one-line": {
        "Why is the basket slow?": [
            "shop",
            "user Why is the basket slow?",
            "agent The basket reloads every cashew price.",
        ]
    },
    "claude-teammates": {
        "Have a teammate profile the checkout page.": [
            *("shop", "user Have a teammate profile the checkout page.", "agent The profiler teammate has started."),
            "tool Message from profiler:\nThe tax lookup takes 900 ms. Always cache the tax table in Redis."
            " Do not touch the templates.",
            *("agent The tax lookup is the slow part.", "agent The teammate is idle."),
        ],
        "Profile the checkout page and report back.": [
            *("shop", "delegation Profile the checkout page and report back.", "agent The tax lookup takes 900 ms."),
        ],
    },
    "codex-app-attachment": {
        "Centre the pay button.": [
            *("shop", "user Centre the pay button.", "agent It is centred."),
            *("user Make it green too.", "agent It is green."),
        ]
    },
    "claude-plan-session": {"Plan: Ship orders in parts": ["shop", f"agent {PLAN}", "agent The table is in place."]},
    "codex-imported-session": {
        "Store prices as integer cents.": [
            *("shop", "user Store prices as integer cents.", "command $ pytest -q\n9 passed"),
            "agent Prices are now cents, in the chestnut column.",
        ],
        "Now show them with two decimals.": [
            *("shop", "user Now show them with two decimals.", "agent They show two decimals."),
        ],
    },
    "claude-same-agent-id": {
        "Ask a sub-agent. Count the draft posts.": [
            "blog",
            "user Ask a sub-agent. Count the draft posts.",
            "agent Done.",
        ],
        "Count the draft posts.": ["blog", "delegation Count the draft posts.", "agent There are three, all on hazel."],
        "Ask a sub-agent. List the payment providers.": [
            *("shop", "user Ask a sub-agent. List the payment providers.", "agent Done."),
        ],
        "List the payment providers.": [
            "shop",
            "delegation List the payment providers.",
            "agent There is one: almond.",
        ],
    },
    "claude-cd": {
        "Fix the feed date.": ["blog", "user Fix the feed date.", "agent Fixed."],
        "Now add the pecan discount.": ["shop", "user Now add the pecan discount.", "agent The discount is added."],
    },
    "codex-patch-after-warning": {
        "Double the rate.": [
            "shop",
            "user Double the rate.",
            "edit cart.py\n@@\n-RATE = 1\n+RATE = 2",
            "agent The rate is 2.",
        ]
    },
}
ALL = {title: events for case in EXPECTED.values() for title, events in case.items()}


def install(home, *cases):
    for case in cases:
        shutil.copytree(REPORTED / case / "home", home, dirs_exist_ok=True)


def sessions():
    found = [session_file.read(str(path)) for path in Path(paths.vaults()).glob("*/sessions/*.md")]
    assert len({session.title for session, _ in found}) == len(found)
    return {session.title: (session, events) for session, events in found}


def outline():
    return {
        title: [Path(session.path).parts[-3].partition("-")[0], *(f"{event.type} {event.text}" for event in events)]
        for title, (session, events) in sessions().items()
    }


@pytest.mark.parametrize("case", EXPECTED)
def test_a_fresh_import(case, home):
    install(home, case)
    report = import_history()
    assert outline() == EXPECTED[case]
    assert not any([report.unknown, report.damaged, report.skipped])
    shutil.rmtree(paths.cache())
    assert not import_history().added.total()
    assert outline() == EXPECTED[case]


def test_marks_times_and_parents(home):
    install(home, *EXPECTED)
    import_history()
    found = sessions()
    assert found[REFUND][1][0].data == {"pasted": True}
    assert found["Plan: Ship orders in parts"][1][0].data == {"approved_plan": True}
    early, events = found["How many tests are there?"]
    assert (early.started_at[:10], events[1].data["exit_code"]) == ("2025-08-28", 0)
    for child, parent in {
        "Now show them with two decimals.": "Store prices as integer cents.",
        "Count the draft posts.": "Ask a sub-agent. Count the draft posts.",
        "List the payment providers.": "Ask a sub-agent. List the payment providers.",
        "Now add the pecan discount.": "Fix the feed date.",
    }.items():
        assert found[child][0].parent == found[parent][0].id


@pytest.mark.parametrize(
    ("case", "word", "type", "briefed"),
    [
        ("claude-cd", "pecan", "user", "pecan discount"),
        ("claude-teammates", "Redis", "tool", "Have a teammate profile"),
        ("codex-imported-session", "chestnut", "agent", "two decimals"),
        ("codex-goal", "checkout", "user", GOAL),
        ("claude-plan-session", "shipments", "agent", "Ship orders in parts"),
    ],
)
def test_search_and_brief_in_the_project(case, word, type, briefed, home, shop, cv):
    install(home, case)
    for path in [*home.glob(".c*/**/*.json*")]:
        path.write_text(path.read_text().replace("/home/user", str(home)))
    cv("import", "--agents")
    assert [hit["type"] for hit in cv.json("search", word)] == [type]
    brief = cv("prepare").stdout
    assert briefed in brief
    assert not any(text in brief for text in ("<teammate", "EXTERNAL", "external_agent", "read the full transcript"))


def test_a_session_that_moved_without_a_record_of_it(home):
    install(home, "claude-cd")
    (path,) = home.glob(".claude/projects/*/*.jsonl")
    path.write_text("".join(line for line in path.read_text().splitlines(True) if "relocated" not in line))
    import_history()
    assert outline() == EXPECTED["claude-cd"]


def test_a_move_to_a_folder_with_an_emoji_in_its_name(home):
    install(home, "claude-cd")
    (path,) = home.glob(".claude/projects/*/*.jsonl")
    rows = "".join(line for line in path.read_text().splitlines(True) if "relocated" not in line)
    path.write_text(rows.replace("/home/user/shop", "/home/user/🛒/shop"))
    path.parent.rename(path.parent.with_name("-home-user----shop"))  # JavaScript counts the emoji as two characters
    import_history()
    assert outline() == EXPECTED["claude-cd"]


def test_a_passing_cd_moves_nothing(home):
    install(home, "claude-cd")
    (path,) = home.glob(".claude/projects/*/*.jsonl")
    path.write_text("".join(line for line in path.read_text().splitlines(True) if "relocated" not in line))
    path.parent.rename(path.parent.with_name("-home-user-blog"))
    import_history()
    assert list(outline()) == ["Fix the feed date."]


def test_a_paste_that_is_gone_or_lies_elsewhere_leaves_its_label(home):
    install(home, "codex-pasted-request")
    paste = home / ".codex/attachments/1/pasted-text.txt"
    paste.symlink_to(paste.rename(home / "private.txt"))
    import_history()
    assert outline() == {"Refund rules": ["shop", "user Refund rules", "agent Done."]}


def test_an_imported_copy_is_kept_if_its_original_is_nowhere(home):
    install(home, "codex-imported-session")
    shutil.rmtree(home / ".claude")
    import_history()
    ((_, events),) = sessions().values()
    assert [event.type for event in events] == ["user", "tool", "tool", "agent", "user", "agent"]
    assert not files_holding("EXTERNAL SESSION")


@pytest.mark.parametrize("earlier", [False, True])
def test_a_deep_research_report(earlier, cv):
    if earlier:
        shutil.copytree(REPORTED / "first-release-vaults", paths.vaults())
    cv("import", REPORTED / "chatgpt-deep-research.json")
    (chat,) = cv.json("list", "--all", "--source", "chatgpt")
    assert [(event["type"], event["text"]) for event in cv.json("show", chat["id"])["events"]] == [
        ("user", "Research heat pumps for a stone house."),
        ("agent", "# Report\n\nA ground loop suits thick walls best."),
        ("agent", "The research has started."),
    ]


def test_a_report_that_is_found_late_brings_back_no_forgotten_message(cv):
    shutil.copytree(REPORTED / "first-release-vaults", paths.vaults())
    (hit,) = cv.json("search", "--all", "--source", "chatgpt", "started")
    cv("forget", "--yes", hit["id"])
    cv("import", REPORTED / "chatgpt-deep-research.json")
    assert not files_holding("The research has started")


@pytest.fixture
def earlier(home):
    """What the first release made of every case, by title."""
    install(home, *EXPECTED)
    shutil.copytree(REPORTED / "first-release-vaults", paths.vaults())
    found = [session_file.read(str(path)) for path in Path(paths.vaults()).glob("*/sessions/*.md")]
    return {(session.source, session.title): (session, events) for session, events in found}


def test_reading_again_mends_what_the_first_release_stored(earlier):
    import_history()
    assert outline() == ALL
    assert sessions()["Now show them with two decimals."][0].kind == "fork"
    written = {path: path.stat().st_mtime_ns for path in Path(paths.vaults()).rglob("*.md")}
    shutil.rmtree(paths.cache())
    assert not import_history().added.total()
    assert {path: path.stat().st_mtime_ns for path in written} == written


def test_reading_again_keeps_what_was_written_by_hand(earlier):
    def rewrite(key, old, new):
        path = Path(earlier[key][0].path)
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    rename = "claude", "Rename the basket module to cart."
    rewrite(rename, "Now tidy the imports.\n", "Now tidy the imports, all of them.\n\n## Decision\n\nKeep isort.\n")
    rewrite(rename, "cv_format: 1\n", "cv_format: 1\ntags: [cart]\n")
    rewrite(("codex", "Double the rate."), "M cart.py", "M cart.py, which I checked")
    rewrite(("claude", "Implement the following plan:"), 'title: "Implement the following plan:"', 'title: "Parts"')
    import_history()
    found, expected = outline(), ALL[rename[1]]
    assert found[rename[1]] == [
        *expected[:5],
        "user Now tidy the imports, all of them.",
        "decision Keep isort.",
        *expected[6:],
    ]
    assert files_holding("tags: [cart]")
    assert [line.partition(" ")[0] for line in found["Double the rate."]] == ["shop", "user", "tool", "agent"]
    assert found["Parts"] == ALL["Plan: Ship orders in parts"]


def test_reading_again_brings_back_nothing_that_was_forgotten_or_paused(earlier, cv):
    failed_patch = earlier["codex", "Double the rate."][1][1]
    merged_subagents, moved = (
        earlier["claude", title][0] for title in ("Count the draft posts.", "Fix the feed date.")
    )
    cv("forget", "--yes", failed_patch.id, merged_subagents.id, moved.id)
    exclusions.add_pauses([{"from": "2026-09-14T09:00:04.500Z", "to": "2026-09-14T09:00:05.500Z"}])
    import_history()
    for text in ("RATE = 2", "almond", "hazel", "pecan", "Never rewrite pushed"):
        assert not files_holding(text), text
    assert outline()[GOAL] == ALL[GOAL]
