"""The goal and the next step are what a brief loses last."""

import pytest

from tests.support import store
from tests.vault.brief.test_standing import chatter, edit, ran

HOUSE_RULES = "<system_instruction>\nThis is Workbench. Always name branches after birds.\n</system_instruction>\n\n"
ATTACHED = "<system-note>\nOpen these first.\n- /srv/inbox/tariffs.csv\n</system-note>\n"


def test_what_an_app_puts_before_a_request_is_neither_goal_nor_rule(brief):
    store(("user", f"{HOUSE_RULES}{ATTACHED}Price parcels by volume."), ("agent", "Done."), *chatter(3))
    text = brief(budget=400)
    assert "Price parcels by volume." in text.under("Goal")
    assert "/srv/inbox/tariffs.csv" in text.under("Goal")
    assert "Workbench" not in text
    assert "birds" not in text


def test_an_apps_instructions_alone_are_no_request(brief):
    store(("user", "Price parcels by volume."), ("agent", "Parcels are priced by volume."), ("user", HOUSE_RULES))
    assert "unfinished" not in brief()


@pytest.mark.parametrize("typed", ["Why is <system_note>this</system_note> escaped?", "<task>Weigh parcels</task>"])
def test_the_users_own_tags_stay(brief, typed):
    store(("user", typed))
    assert typed in brief().under("Goal").replace("\\", "")


def test_a_correction_sent_straight_after_the_first_request_is_part_of_the_goal(brief):
    store(("user", "Pick up ticket SHIP-41."), ("user", "Pick up ticket SHOP-41."), ("agent", "Done."), *chatter(30))
    assert "SHOP-41" in brief(budget=400).under("Goal")


def test_a_later_task_does_not_push_out_the_one_before(brief):
    said = [("user", "How are parcels priced today?"), ("agent", "By weight.")]
    for number, task in enumerate(["print customs forms", "track couriers", "merge duplicate depots"]):
        said += [("user", f"Next task: {task}."), edit(100 + number, f"part{number}.py"), ("agent", "Done.")]
    store(*said, *chatter(30))
    goal = brief(budget=1000).under("Goal")
    assert "track couriers" in goal
    assert "merge duplicate depots" in goal
    assert "customs" not in goal


def test_the_step_that_a_stopped_agent_announced_is_kept(brief):
    musing = " ".join(f"Depot{n} sends its manifest{n} through the relay{n} queue overnight." for n in range(12))
    store(
        *chatter(30),
        ("user", "Labels print twice."),
        ("agent", f"{musing}\n\nLet me move the label counter into the spooler and lock it per printer."),
        ("agent", "Let me look."),
        ran(200, "ls", "spooler.py", 0),
    )
    assert "move the label counter into the spooler" in brief(budget=400).under("Last turns")


def test_a_wish_typed_under_a_log_is_the_users_and_its_fields_are_not(brief):
    log = "$ ship --all\nERROR: no carrier\n\nParcels sent: 0\nElapsed: 4s\ni want a fallback carrier for islands"
    store(("user", log), ("agent", "Done."), *chatter(30))
    goal = brief(budget=400).under("Goal")
    assert "i want a fallback carrier for islands" in goal
    assert "`i want" not in goal
    assert " Parcels sent" not in goal


def test_announcing_a_cause_is_no_fact(brief):
    store(
        ("user", "Labels print twice."),
        ("agent", "Found the real bug.\n\nThe cause is a retry in the spooler."),
        *chatter(2),
    )
    text = brief()
    assert "a retry in the spooler" in text
    assert "Found the real bug" not in text


@pytest.mark.parametrize("fine", ["✓ shows an error for bad codes", "test_error_page PASSED", "lint: 0 errors"])
def test_a_failed_command_is_not_told_by_what_passed(brief, fine):
    store(("user", "Run the checks."), ran(1, "make check", f"{fine}\nnext\nerror: depot is unset", 2))
    assert "depot is unset" in brief().under("Current state")
