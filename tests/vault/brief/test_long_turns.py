"""A turn's place in a brief goes by the work done in it, and not by how much the agent said."""

import pytest

from tests.support import store
from tests.vault.brief.test_standing import chatter, edit, ran

OPENING = ("user", "How are parcels priced today?"), ("agent", "By weight.")


def notes(count):
    """An agent thinking aloud between commands, each time of something else."""
    for n in range(count):
        yield "agent", f"The `relay{n}` queue{n} cannot reach depot{n} since gate{n} drops manifest{n} at dock{n}."
        yield ran(1000 + n, f"cat relay{n}.log", "", 0)


@pytest.mark.parametrize(
    ("order", "edits", "is_goal"),
    [
        ("port the couriers to metric units", 24, True),
        ("port the couriers to metric units", 4, False),
        ("yes, do that", 24, False),
        ("no, the courier labels still show ounces", 24, False),
    ],
)
def test_a_short_order_is_a_goal_if_much_work_followed(brief, order, edits, is_goal):
    work = [edit(100 + n, f"courier{n}.py") for n in range(edits)]
    store(*OPENING, ("user", order), *work, ("agent", "Done."), *chatter(30))
    assert (order in brief(budget=500).under("Goal")) == is_goal


def test_a_long_turn_leaves_room_for_what_earlier_ones_came_to(brief):
    store(
        *OPENING,
        ("user", "Price them by volume."),
        edit(100, "tariff.py"),
        ("agent", "Oversize parcels pay the pallet tariff from two cubic metres."),
        *chatter(1),
        ("user", "Labels print twice."),
        *notes(70),
    )
    text = brief(budget=1500)
    assert "pallet tariff" in text
    assert "relay69" in text.under("Last turns")


@pytest.mark.parametrize(("since", "stands"), [(4, True), (70, False)])
def test_a_guess_from_early_in_a_long_last_turn_is_left_behind(brief, since, stands):
    guess = "Perhaps the thermal printer ignores its cancel signal."
    store(("user", "Labels print twice."), ("agent", guess), ran(100, "ls", "", 0), *notes(since))
    assert (guess in brief(budget=8000)) == stands


def test_the_pull_request_last_linked_is_part_of_the_state(brief):
    pulls = "https://example.com/post/parcels/pull"
    said = [f"Opened {pulls}/7 for review.", f"Replaced it with {pulls}/8 today.", f"Answered {pulls}/7#note-3 too."]
    store(*OPENING, *(each for text in said for each in (("user", "Publish it."), ("agent", text))), *chatter(30))
    state = brief(budget=500).under("Current state")
    assert f"{pulls}/8" in state
    assert f"{pulls}/7" not in state
