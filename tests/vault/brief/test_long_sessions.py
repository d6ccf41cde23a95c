"""What long conversations bring: small talk, pasted logs, tables of options and changing diagnoses."""

import pytest

from tests.support import START, store
from vault import times
from vault.model import edit_event

OPENING = [("user", "Speed up the shop front page."), ("agent", "Sure.")]
CLOSING = [
    ("agent", "Noted."),
    ("user", "Write the release notes."),
    ("agent", "Written."),
    ("user", "Translate them into German."),
    ("agent", "Translated."),
]


def rows_with(text, words):
    return [row for row in text.splitlines() if words in row]


def test_a_rule_is_quoted_without_the_praise_and_the_question_beside_it(brief):
    store(*OPENING, ("user", "Good. Prices must be integer cents. Which modules depend on the rounding?"), *CLOSING)
    text = brief()
    assert text.under("Rules from the user").endswith("turn 2: Prices must be integer cents.")
    assert "Good." not in text


@pytest.mark.parametrize("rule", ["tabs not spaces", "Oh, pnpm, not npm.", "single quotes not double quotes please"])
def test_a_bare_preference_is_a_rule(brief, rule):
    store(*OPENING, ("user", rule), *CLOSING)
    assert rule in brief().under("Rules from the user")


@pytest.mark.parametrize(
    "remark",
    [
        "module not found",
        "it is not images",
        "Keep in mind that the shop is old.",
        "I don't need the coupon after lunch.",
        'The banner says "Never pay for shipping" in red.',
    ],
)
def test_a_remark_is_no_rule(brief, remark):
    store(*OPENING, ("user", remark), *CLOSING)
    assert not brief().under("Rules from the user")


def test_a_bare_value_comes_with_its_question(brief):
    store(OPENING[0], ("agent", "What timeout do you want, in seconds?"), ("user", "90."), *CLOSING)
    decisions = brief().under("Decisions")
    assert "What timeout do you want" in decisions
    assert "90." in decisions


@pytest.mark.parametrize("reply", ["B.", "B. is fine, log each purge"])
def test_an_option_is_found_in_a_table(brief, reply):
    offer = (
        "| Option | Effect |\n|---|---|\n| **A. Nightly expiry** | Stale by day |\n| **B. Purge on sale** | Fresh |\n\n"
        "Option B suits us because:\n- sales are rare\n\nWhich one?"
    )
    store(OPENING[0], ("agent", offer), ("user", reply), *CLOSING)
    text = brief()
    assert "B. Purge on sale" in text.under("Decisions")
    assert "Nightly" not in text


@pytest.mark.parametrize(
    ("said", "reply"),
    [
        ("Does this look right?", ("user", "yes")),
        ("1. Thumbnails are huge.\n2. Fonts block rendering.", ("user", "for 2, which fonts are slow?")),
        ("I'll delete the thumbnails.", ("user", "hold on, open the gallery first", {"answer": True})),
    ],
)
def test_a_nod_a_question_and_a_refused_tool_are_no_decisions(brief, said, reply):
    store(OPENING[0], ("agent", said), reply, *CLOSING)
    assert not brief().under("Decisions")


def test_a_pasted_log_is_told_by_its_error(brief):
    noise = "\n".join(f"INFO: worker {n} took a job from the queue" for n in range(90))
    log = f"{noise}\nTraceback (most recent call last):\n  File \"a.py\", line 3\nKeyError: 'currency'\n{noise}"
    store(("user", f"Find out why checkout dies:\n{log}"), *CLOSING)
    goal = brief(budget=400).under("Goal")
    assert "KeyError: 'currency'" in goal
    assert "Traceback" not in goal


def test_a_cause_that_was_ruled_out_is_marked(brief):
    store(
        ("user", "The front page hangs."),
        ("agent", "The root cause is the proxy dropping idle sockets. The proxy closes them after a minute."),
        ("user", "It hangs on my laptop too."),
        ("agent", "That rules out the proxy, since a laptop connects directly."),
        *CLOSING,
    )
    text = brief()
    assert "early diagnosis" in rows_with(text, "dropping idle sockets")[0]
    assert "idle sockets" not in text.under("Key facts")


@pytest.mark.parametrize(
    ("answer", "disputed"), [("Fair point. I'll revert that.", True), ("You're right, I'll add a note.", False)]
)
def test_work_that_the_agent_takes_back_is_marked(brief, answer, disputed):
    report = "The basket now lives in a cookie, so guests keep their items between visits."
    store(OPENING[0], ("agent", report), ("user", "our lawyers dislike cookies"), ("agent", answer), *CLOSING)
    assert ("then disputed" in rows_with(brief(), "lives in a cookie")[0]) == disputed


def test_a_failed_attempt_keeps_its_section_beside_a_cause(brief):
    report = "Bigger workers did not help. The root cause is **a missing index on the orders table**, which I added."
    store(OPENING[0], ("agent", report), *CLOSING)
    assert "Bigger workers did not help." in brief().under("Failed attempts")


def test_a_labelled_cause_comes_with_its_heading(brief):
    report = "## Slow thumbnail requests\n\n**File:** `thumbs.py`\n\n**Root cause:** each one decodes the full image."
    store(OPENING[0], ("agent", report), *CLOSING)
    assert "Slow thumbnail requests" in rows_with(brief(), "decodes the full image")[0]


def test_a_review_is_told_by_its_faults(brief):
    praise = "\n".join(f"- ✅ The {part} handler validates its input and returns early." for part in ("cart", "tax"))
    store(OPENING[0], ("agent", f"{praise}\n- The refund handler never releases its lock."), *CLOSING)
    text = brief()
    assert "never releases its lock" in text
    assert "validates" not in text


def test_the_request_that_began_the_file_in_hand_joins_the_goal(brief):
    request = (
        "I'd like a load test that runs against a real copy of the shop. It should fill a large basket, pay with the "
        "sandbox card and then ask for a refund. Have it print how long each of those steps took, slowest first."
    )
    edit = edit_event("edit00000000", times.iso(START + 3), "load.py", "+pass")
    store(*OPENING, ("user", request), edit, *CLOSING)
    assert "I'd like a load test" in brief().under("Goal")


def test_a_number_in_pasted_data_picks_no_option(brief):
    offer = "1. Expire entries nightly by cron.\n2. Purge on each sale.\n\nWhich one?"
    store(OPENING[0], ("agent", offer), ("user", 'The counts look odd\n\n"stock": 2,\n"sold": 1'), *CLOSING)
    assert not brief().under("Decisions")


def test_what_would_fail_is_no_failed_attempt(brief):
    store(OPENING[0], ("agent", "Caching the basket won't work if two tabs share one session."), *CLOSING)
    assert not brief().under("Failed attempts")


def test_how_things_were_before_a_change_is_not_quoted(brief):
    report = "**Before:** guests lost their basket on each visit.\n\n**After:** guests keep their basket for a month."
    store(OPENING[0], ("agent", report), *CLOSING)
    text = brief()
    assert "keep their basket" in text
    assert "lost their basket" not in text


@pytest.mark.parametrize(
    "comment",
    [
        "The totalPrice helper will always round down here, which leaves the basket one cent short of the invoice.",
        "Consider moving this into one function to avoid repeating it.",
        "I guess we don't always know the currency.",
        "You can close that tab.",
    ],
)
def test_a_pasted_review_comment_or_a_passing_leave_is_no_rule(brief, comment):
    store(*OPENING, ("user", comment), *CLOSING)
    assert not brief().under("Rules from the user")


def test_an_earlier_guess_or_question_of_the_agents_is_left_out(brief):
    guess, report = "Maybe the problem is that the proxy drops idle sockets.", "The orders table had no index at all."
    work = ("tool", "read", {"tool": "Read"})
    store(OPENING[0], ("agent", guess), work, ("agent", f"{report} Which other pages feel slow to you?"), *CLOSING[1:])
    text = brief()
    assert report in text
    assert "idle sockets" not in text
    assert "Which other pages" not in text


def test_a_reply_that_changes_the_subject_is_no_decision(brief):
    store(
        OPENING[0],
        ("agent", "Should the thumbnail cache expire hourly or daily?"),
        ("user", "look at the build"),
        *CLOSING,
    )
    assert not brief().under("Decisions")


def test_a_list_that_is_cut_short_says_so(brief):
    steps = "".join(f"\n- Step{n}." for n in range(3))
    store(
        OPENING[0], ("agent", f"Findings:\n- The root cause is a missing index on the orders table.{steps}"), *CLOSING
    )
    assert rows_with(brief(), "missing index")[0].endswith("orders table. …")


def test_a_very_long_session_keeps_its_first_rule_and_its_turns_apart(brief):
    work = [("tool", "read", {"tool": "Read"})] * 4
    turns = [turn for n in range(700) for turn in (("user", f"Tidy module{n}."), *work, ("agent", "Tidied."))]
    store(*OPENING, *turns[:60], ("user", "Never touch the invoices table."), ("agent", "Ok."), *turns[60:], *CLOSING)
    text = brief()
    assert "Speed up the shop front page." in text.under("Goal")
    assert text.under("Rules from the user").endswith("turn 12: Never touch the invoices table.")
    assert "Translate them into German." in text.under("Last turns")


def test_the_last_request_outlasts_much_pasted_after_it(brief):
    pastes = [("user", f"Sample {n}:\n" + "id,price,stock\n" * 150) for n in range(12)]
    store(*OPENING, ("user", "Import these price lists."), *pastes)
    assert "Import these price lists." in brief().under("Last turns")
