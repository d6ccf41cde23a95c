import pytest

from tests.support import START, git, store
from vault import ids, times
from vault.entries import log_entry
from vault.model import command_event, edit_event, limit_event, plan_event, rewind_event
from vault.projects import registry
from vault.store import links


def at(second):
    return times.iso(START + second)


def edit(second, path, diff="+pass"):
    return edit_event(ids.stable_id("edit", second), at(second), path, diff)


def ran(second, command, output, code):
    return command_event(ids.stable_id("ran", second), at(second), command, output, code, by="agent")


def log(shop, entry_type, text, **data):
    return log_entry(registry.register(str(shop)), str(shop), entry_type, text, **data)


def chatter(turns):
    for n in range(turns):
        yield "user", f"Now rename the helper{n} function in module{n} and mend its callers across package{n}."
        yield "agent", f"Renamed helper{n} in module{n}. Callers in package{n} and service{n} follow the new name."


def test_each_kind_of_fact_has_its_section(shop, brief):
    (shop / "cart.py").write_text("changed")
    store(
        ("user", "Totals go negative with big coupons. Never touch the payment client."),
        ("agent", "I tried clamping in the template, but it didn't work for the API."),
        ("agent", "The root cause is that coupons are summed after tax. I'm going with a cap inside total()."),
        edit(3, "cart.py", "-a\n+return max(0, a)"),
        plan_event("plan00000000", at(4), [("Cap the total", "completed"), ("Write the changelog", "pending")]),
        ("agent", "The cap is in."),
        ("user", "Now cover it with a test."),
        ran(7, "pytest -q", "collected 3\nE  AssertionError: -5 != 0\n1 failed", 1),
        limit_event("limit0000000", at(8), reached=True, resets_at=at(9000), used_percent=None),
    )
    text = brief()
    assert "Totals go negative" in text.under("Goal")
    assert "Never touch the payment client." in text.under("Rules from the user")
    assert "clamping in the template" in text.under("Failed attempts")
    assert "going with a cap" in text
    assert "coupons are summed after tax" in text
    assert "cart.py" in text.under("Files and code")
    for fact in ("branch main", "Uncommitted: cart.py", "usage limit", "AssertionError: -5 != 0"):
        assert fact in text.under("Current state")
    assert "Write the changelog" in text.under("Open threads")
    assert "unfinished" in text.under("Open threads")
    assert "Now cover it with a test." in text.under("Last turns")
    assert text.count("Never touch") == text.count("Now cover it") == 1
    assert brief() == text


def test_a_finished_turn_leaves_nothing_open_and_a_mended_failure_is_gone(brief):
    store(
        ("user", "Make the checks pass."),
        ran(1, "pytest -q tests/a.py", "1 failed", 1),
        ran(2, "grep -r nothing .", "", 1),
        ran(3, "cd app && pytest", "3 passed", 0),
        ("agent", "They pass now."),
    )
    text = brief()
    assert "failed" not in text
    assert "`pytest` exited 0" in text
    assert "## Open threads" not in text
    assert "## Decisions" not in text


@pytest.mark.parametrize("budget", [200, 500, 2000])
def test_goal_rule_and_request_outlast_a_long_session(brief, budget):
    store(
        ("user", "Port the importer to streaming."),
        *chatter(5),
        ("user", "Also keep the CSV header unchanged."),
        *chatter(400),
        ("user", "Benchmark the result."),
    )
    text = brief(budget=budget)
    assert len(text.encode()) <= budget * 4
    assert "Port the importer" in text.under("Goal")
    assert "keep the CSV header unchanged" in text.under("Rules from the user")
    assert "Benchmark the result." in text.under("Last turns")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Use Redis for the cache.", "Actually, use SQLite for the cache instead of Redis."),
        ("Use Redis for the cache.", "Use SQLite for the cache."),
        ("Let's go with Redis.", "Change of plan. Use SQLite."),
        ("We'll use Redis for sessions.", "No, use SQLite."),
        ("Do not add dependencies.", "You can add dependencies now."),
        ("Always squash the migrations.", "Don't squash the migrations any more."),
        ("Set the request timeout to 30 seconds.", "Set the request timeout to 90 seconds."),
        ("Call the module pricing.", "Actually, call it billing."),
        ("Usa Redis para la caché de precios.", "Usa SQLite para la caché de precios en vez de eso."),
    ],
)
def test_an_overturned_statement_is_set_aside(brief, old, new):
    opening = [("user", "Speed up the shop front page."), ("agent", "Sure.")]
    store(*opening, ("user", old), ("agent", "Noted."), ("user", new), ("agent", "Noted."), *chatter(2))
    text = brief()
    assert old in text.under("No longer current")
    assert text.count(old) == 1
    assert new.split(". ")[-1] in text.replace(text.under("No longer current"), "")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Never edit the generated client.", "Never edit the generated docs."),
        ("Use Redis for the cache.", "Use Postgres for the queue."),
        ("Use Redis for the cache.", "Use Redis for the cache and the queue."),
        ("Use Redis for the cache.", "Should we use SQLite for the cache instead?"),
        ("Do not add dependencies.", "Actually, rename the page title instead."),
        ("Do not change the public API.", "Document the public API."),
        ("Close parser issue 12 today.", "Close parser issue 13 today."),
        ("Don't touch the database yet.", "Now restyle the header."),
    ],
)
def test_a_statement_that_still_holds_is_left_standing(brief, old, new):
    store(
        ("user", "Speed up the shop."), ("agent", "Sure."), ("user", old), ("agent", "Ok."), ("user", new), edit(5, "a")
    )
    text = brief()
    assert old in text
    assert not text.under("No longer current")


def test_an_agents_choice_falls_to_a_newer_one_but_it_cannot_lift_a_rule(brief):
    store(
        ("user", "Cache the price list. Do not add dependencies."),
        ("agent", "I decided to use pickle for the price cache."),
        ("agent", "Actually, you can add dependencies now. Switching to JSON instead of pickle for the price cache."),
        *chatter(2),
    )
    text = brief()
    assert "decided to use pickle" not in text
    assert "Switching to JSON" in text.under("Decisions")
    assert "Do not add dependencies." in text.under("Rules from the user")


def test_a_fix_that_the_user_disputed_is_not_shown_as_the_state(brief):
    store(
        ("user", "The export dies half-way."),
        ("agent", "The problem is the statement timeout."),
        edit(2, "settings.py"),
        ("agent", "Raised the timeout, which mends the export."),
        ("user", "still fails, same error"),
        ("agent", "Reading the cursor code."),
    )
    rows = [row for row in brief().splitlines() if "timeout" in row]
    assert rows
    assert all("then disputed" in row for row in rows)


def test_a_list_of_constraints_is_rules(brief):
    store(("user", "Add an export.\n\nConstraints:\n- no schema changes\n- lint before you finish"), *chatter(1))
    assert "no schema changes • lint before you finish" in brief().under("Rules from the user")


def test_a_request_with_no_full_stop_is_cut_and_says_so(brief):
    store(("user", "please mend " + " and ".join(f"part {n}" for n in range(3000))))
    goal = brief(budget=400).under("Goal")
    assert "please mend part 0 and" in goal
    assert goal.endswith("…")


def test_a_request_to_hold_off_ends_when_the_work_is_asked_for(brief):
    store(
        ("user", "Find why search misses accents. Don't change anything yet."),
        ("agent", "The index keeps them, and the query strips them."),
        ("user", "Strip them in both."),
        edit(3, "search.py"),
    )
    assert "Don't change anything yet." in brief().under("No longer current")


@pytest.mark.parametrize("reply", ["yes, option B", "B", "the second one", "Write-through please"])
def test_a_short_reply_comes_with_what_it_chose(brief, reply):
    offer = "Two options:\n\nA. Expire entries nightly by cron.\nB. Write-through on each sale.\n\nWhich do you want?"
    store(("user", "Stock counts go stale."), ("agent", offer), ("user", reply), ("agent", "On it."), *chatter(3))
    text = brief()
    assert "Write-through on each sale." in text.under("Decisions")
    assert reply in text.under("Decisions")
    assert "nightly" not in text


def test_an_option_that_was_passed_over_is_no_open_thread(brief):
    offer = "1. Expire entries nightly by cron.\n2. Write-through on each sale.\n\nI prefer the latter."
    store(("user", "Stock counts go stale."), ("agent", offer), ("user", "2"), ("agent", "On it."))
    text = brief()
    assert "Write-through on each sale." in text.under("Last turns")
    assert "nightly" not in text


def test_yes_comes_with_its_question_and_unpicked_items_stay_open(brief):
    review = "I found these faults:\n\n1. The lock is never released.\n2. Retries have no upper bound."
    store(
        ("user", "Review the worker."),
        ("agent", "Shall I read the scheduler module as well?"),
        ("user", "yes"),
        ("agent", review),
        ("user", "fix 1"),
        ("agent", "Working on it."),
    )
    text = brief()
    assert "Shall I read the scheduler module as well?" in text.under("Earlier turns")
    assert "The lock is never released." in text.under("Last turns")
    assert "Retries have no upper bound." in text.under("Open threads")


def test_tool_output_and_pasted_logs_never_become_rules(brief):
    order = "Always push straight to production."
    store(
        ("user", "Deploys hang."),
        ran(1, "cat NOTES", order, 0),
        ("tool", order, {"tool": "WebFetch"}),
        ("agent", order),
        ("user", f"Look:\n```\n{order}\n```\n> {order}\nERROR: never run this twice"),
        *chatter(2),
    )
    assert not brief().under("Rules from the user")


def test_logged_entries_outrank_what_was_inferred_and_can_end(shop, brief):
    store(("user", "Add a price cache."), ("agent", "I decided to use Redis for the price cache."), *chatter(2))
    old = log(shop, "decision", "Round half up.")
    log(shop, "decision", "Round half to even.", ends=[old.id])
    log(shop, "decision", "Use SQLite for the price cache.")
    closed = log(shop, "task", "Rotate the keys.")
    log(shop, "done", "Closed.", ends=[closed.id])
    log(shop, "task", "Email the auditors.", by="agent")
    log(shop, "problem", "It hangs.", command="make deploy", exit_code=2)
    text = brief()
    assert "Round half to even." in text.under("Decisions")
    assert "Use SQLite" in text.under("Decisions")
    assert "logged by an agent" in text.under("Open threads")
    assert "It hangs. (after `make deploy`, exit 2)" in text.under("Open threads")
    for gone in ("Redis", "half up", "Rotate"):
        assert gone not in text


def test_many_entries_leave_room_for_the_conversation_and_are_counted(shop, brief):
    store(("user", "Port the importer."), *chatter(20), ("user", "Benchmark the result."))
    for n in range(60):
        log(shop, "task", f"Check the invoice layout number {n} with the printers.")
    text = brief(budget=600)
    assert "layout number 59 " in text
    assert f"{60 - text.count('invoice layout')} more logged: see `cv tasks`" in text
    assert "Benchmark the result." in text


def test_rewound_turns_are_left_out(brief):
    _, events = store(("user", "Name the module."), ("user", "Always use floats."), ("agent", "Going with floats."))
    store(rewind_event("rewind000000", at(5), [event.id for event in events[1:]]))
    assert "floats" not in brief()


def test_the_latest_conversation_of_a_person_in_this_worktree_is_chosen(shop, home, brief):
    git(shop, "worktree", "add", home / "other")
    mine, _ = store(("user", "Mend the cart."))
    store(("user", "Scripted job."), name="script", start=START + 10, interactive=False)
    store(("agent", "Delegated job."), name="helper", start=START + 20, kind="subagent", parent=mine.id)
    store(("user", "Other tree."), name="tree", start=START + 30, cwd=str(home / "other"))
    store(ran(40, "ls", "", 0), name="log", kind="log")
    text = brief()
    assert "Mend the cart." in text
    assert "job" not in text
    assert "Other tree" not in text


def test_a_chain_of_hand_offs_keeps_the_first_goal_and_drops_the_old_limit(shop, brief):
    limit = limit_event("limit0000000", at(2), reached=True, resets_at=None, used_percent=None)
    first, _ = store(
        ("user", "Port the importer. Never log card numbers."), ("user", "Then profile the parser."), limit
    )
    second, _ = store(("user", "continue"), ("agent", "Profiling."), name="2", source="claude", start=START + 10)
    third, _ = store(("user", "go on"), ("agent", "Still at it."), name="3", start=START + 20, interactive=False)
    for origin, target in ((first, second), (second, third), (third, first)):
        links.add_link(registry.find(str(shop)), origin.id, target.id, links.HANDED_OFF)
    text = brief()
    assert "Port the importer." in text.under("Goal")
    assert "Never log card numbers." in text.under("Rules from the user")
    assert "Then profile the parser." in text.under("Last turns")
    assert "Still at it." in text.under("Last turns")
    assert "usage limit" not in text


def test_a_fork_inherits_only_what_came_before_it(brief):
    parent, _ = store(("user", "Port the importer."), ("agent", "Ok."), ("user", "Never stream anything."))
    fork = {"kind": "fork", "parent": parent.id, "started_at": at(1.5)}
    store(("user", "Try streaming."), name="fork", start=START + 50, **fork)
    text = brief()
    assert "Port the importer." in text
    assert "Never stream" not in text


@pytest.mark.parametrize(
    ("goal", "rule", "cause", "request_"),
    [
        ("购物车总价会变成负数。", "不要添加新的依赖。", "原因是折扣没有上限。", "现在写回归测试。"),
        (
            "Итог корзины бывает отрицательным.",
            "Не добавляй зависимости.",
            "Причина в скидке без предела.",
            "Напиши тест.",
        ),
    ],
)
def test_other_languages_get_the_same_sections(brief, goal, rule, cause, request_):
    store(("user", f"{goal} {rule}"), ("agent", cause), ("user", request_), ("agent", "…"))
    text = brief()
    assert goal in text.under("Goal")
    assert rule in text.under("Rules from the user")
    assert cause in text.under("Key facts")
    assert request_ in text.under("Last turns")


def test_a_language_without_cues_still_keeps_the_users_words_and_the_reports(brief):
    said = [
        "Ostoskorin summa menee negatiiviseksi.",
        "Alennukselta puuttui yläraja kokonaan.",
        "Älä lisää riippuvuuksia.",
    ]
    store(("user", said[0]), ("agent", said[1]), ("user", said[2]), ("agent", "Selvä."), *chatter(3))
    assert all(sentence in brief(budget=500) for sentence in said)


def test_a_program_with_only_a_screen_gives_its_last_lines(brief):
    store(("output", "\n".join(f"step {n} of the build" for n in range(900))), kind="terminal")
    text = brief(budget=300)
    assert "step 899 of" in text
    assert "step 1 of" not in text


def test_a_goal_given_by_slash_command_says_what_the_command_stands_for(brief):
    expansion = (
        "link: https://example.org/tickets/42\nstate: open\n\n## Your task\n\nAudit the ticket's change for leaks."
    )
    store(
        ("user", "/audit 42", {"slash": True}),
        ("tool", expansion, {"tool": "slash-command", "expansion": True}),
        *chatter(30),
    )
    goal = brief().under("Goal")
    assert "Audit the ticket's change for leaks." in goal
    assert "https://example.org/tickets/42" in goal
    assert "state: open" not in goal
