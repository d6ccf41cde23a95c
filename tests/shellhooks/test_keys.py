import pytest

from vault.errors import CvError
from vault.settings import config_file, settings


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("Ctrl-X W", "ctrl-x w"),
        (" ^X  w", "ctrl-x w"),
        ("ctrl+x,ctrl+w", "ctrl-x ctrl-w"),
        ("M-j", "alt-j"),
        ("None", ""),
    ],
)
def test_spellings(typed, stored):
    config_file.save({"shell.note_key": typed})
    assert settings().shell.note_key == stored


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("y", "ctrl or alt"),
        ("ctrl-x $(y)", "ctrl or alt"),
        ("ctrl-c", "terminal"),
        ("ctrl-x", "clash"),
        ("^x y", "clash"),
    ],
)
def test_keys_that_cannot_work_are_refused(typed, cause):
    with pytest.raises(CvError, match=cause):
        config_file.save({"shell.note_key": typed})
