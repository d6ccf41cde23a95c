import pytest

from tests.support import START, store
from vault import ids, times
from vault.model import edit_event

OPENING = [("user", "Speed up the shop front page."), ("agent", "Sure.")]
CLOSING = [("agent", "Noted."), ("user", "Write the release notes."), ("agent", "Written.")]
OPTIONS = "Three options:\n\n1. Celery with Redis\n2. A Postgres table polled by a worker\n3. SQS\n\nWhich one?"
CHOSEN = [
    ("agent", OPTIONS),
    ("user", "Let's go with Celery and Redis."),
    ("agent", "We'll use Celery as the queue."),
    ("user", "Show the unread count in the header."),
    ("agent", "Shown."),
]
OFFER = "Jest cannot load modules. We could add a plugin or move to Vitest."


def edit(second):
    return edit_event(ids.stable_id("edit", second), times.iso(START + second), "a.py", "+pass")


@pytest.mark.parametrize(
    ("old", "reply", "new"),
    [
        ("Use port 3000, the callback depends on it.", "Ok.", "The port should be 8080 now, they moved it."),
        ("Never change anything under legacy/.", "Ok.", "You can edit legacy/ now, the branch is merged."),
        ("For tests let's keep Jest for now.", OFFER, "ugh fine, Vitest then"),
        ("Use black for formatting.", "Ok.", "replace black with ruff"),
        ("Use poetry.", "Ok.", "let's move from poetry to uv"),
        ("Allow 100 requests per minute.", "Ok.", "make it 60 per minute, not 100"),
        ("Target Python 3.9.", "Ok.", "we dropped 3.9, target 3.12"),
        ("store the preference in localStorage", "Ok.", "hm no, store it in the profile so it syncs across devices"),
        ("Usa Auth0.", "Hecho.", "Mejor usa Keycloak, Auth0 es muy caro."),
        ("Als Trennzeichen nehmen wir Komma.", "Gut.", "Doch lieber Semikolon statt Komma, wegen Excel."),
        ("Don't fix anything yourself.", "There are two bugs.", "Go ahead and fix the paging bug."),
    ],
)
def test_a_change_in_other_words_sets_the_old_statement_aside(brief, old, reply, new):
    store(*OPENING, ("user", old), ("agent", reply), ("user", new), edit(5), *CLOSING)
    text = brief()
    assert old in text.under("No longer current")
    assert text.count(old) == 1
    assert new in text


@pytest.mark.parametrize(
    ("old", "reply", "new"),
    [
        ("Use port 3000 for the site.", "Ok.", "The port should be 5432 for the database now."),
        ("Use port 3000, the callback depends on it.", "Ok.", "Now open port 22."),
        ("Never change anything under legacy/.", "Ok.", "You can read legacy/ for ideas."),
        ("Never change anything under legacy/.", "Ok.", "You can edit vendor/ now."),
        ("For tests let's keep Jest for now.", OFFER, "No, not Vitest."),
        ("Don't fix anything yourself.", "There are two bugs.", "Explain the paging bug."),
        ("Use black for formatting.", "Ok.", "Never replace black with another tool."),
        ("Use black for formatting.", "Ok.", "Replace the banner with a logo."),
        ("Allow 100 requests per minute.", "Ok.", "The banner is 60 wide, not 100"),
        ("Store the preference in the profile.", "I used a cookie.", "No, store it in the profile."),
        ("Don't change anything else.", "Ok.", "Fix the paging bug."),
    ],
)
def test_a_similar_request_overturns_nothing(brief, old, reply, new):
    store(*OPENING, ("user", old), ("agent", reply), ("user", new), edit(5), *CLOSING)
    text = brief()
    assert old in text
    assert not text.under("No longer current")


def test_taking_another_option_later_ends_the_first_choice(brief):
    store(OPENING[0], *CHOSEN, ("user", "Scrap that, we'll do the Postgres table."), *CLOSING)
    text = brief()
    assert "Let's go with Celery" in text.under("No longer current")
    assert "Postgres table" in text.under("Decisions")
    assert "Celery" not in text.replace(text.under("No longer current"), "")


def test_mentioning_another_option_does_not(brief):
    store(OPENING[0], *CHOSEN, ("user", "Log each message to a Postgres table."), *CLOSING)
    assert "Let's go with Celery" in brief().under("Decisions")


def test_a_short_request_announced_as_new_joins_the_goal(brief):
    store(*OPENING, ("user", "Different thing: add dark mode to the settings page."), edit(3), *CLOSING)
    assert "add dark mode" in brief().under("Goal")


@pytest.mark.parametrize("rule", ["can you stop adding comments everywhere?", "and no emojis in commit messages"])
def test_a_rule_put_casually_is_a_rule(brief, rule):
    store(*OPENING, ("user", rule), *CLOSING)
    assert rule in brief().under("Rules from the user")
