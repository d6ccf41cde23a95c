import time

import pytest

from vault.events import command_event
from vault.store.sanitizer import OWN_OUTPUT_STUB, clean_event


def stored_text(command):
    return clean_event(command_event("a", "2026-01-01T00:00:00.000Z", command, "1 failed", 1)).text


@pytest.mark.parametrize(
    "command",
    [
        "cv search fruit",
        "cv",
        "cd x && NO_COLOR=1 ~/.local/bin/cv show 2>&1 | head -40",
        'cv log note "a; pytest | b" && cv tasks',
        "echo ---; timeout 5 uv run cv list --json | jq '.[0]'",
        "cv log note <<'END'\npytest fails\nEND",
        "cv search \\\n  fruit # then pytest",
    ],
)
def test_what_only_cv_printed_is_a_stub(command):
    assert stored_text(command) == f"$ {command}\n{OWN_OUTPUT_STUB}"


@pytest.mark.parametrize(
    "command",
    [
        'cv log task "fix cart"; pytest -q',
        'grep -E "(cv score|auc)" train.log',
        "git commit -m 'Tune model\n\ncv folds raised to 10' && pytest -q",
        "cat <<END\ncv search fruit\nEND",
        "cv log note <<END\nx\nEND\npytest",
        "cv prepare | claude -p",
        "cv tasks; cat notes",
        "cv run pytest",
        "echo cv list",
        "python cv.py",
    ],
)
def test_the_output_of_other_programs_is_kept(command):
    assert stored_text(command) == f"$ {command}\n1 failed"


def test_a_line_that_forgets_a_text_does_not_store_it_again():
    assert "plum" not in stored_text("cv forget --text plum -y; grep -r plum .")
    assert "plum" in stored_text("grep 'cv forget --text plum' docs")


@pytest.mark.parametrize("line", ["A=1\n", "\n", "A=1 ", "'"])
@pytest.mark.parametrize("opening", ["cat > cv.env <<END\n", "cv list\n"])
def test_a_long_command_takes_time_in_proportion(opening, line):
    start = time.process_time()
    stored_text(opening + line * 40_000 + "END")
    assert time.process_time() - start < 2
