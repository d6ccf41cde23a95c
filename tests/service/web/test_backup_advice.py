"""The app rewords the command line's advice by its text, so a change to that text must show here."""

from unittest.mock import Mock

import keyring
import pytest

from service.web.calls import Call
from service.web.routes.backups import set_up
from vault.errors import CvError


def test_a_failing_keyring_names_the_dialogs_box(home, monkeypatch):
    monkeypatch.setattr(keyring, "get_keyring", Mock(side_effect=keyring.errors.KeyringLocked))
    with pytest.raises(CvError, match="Untick “Keep the key in the keyring” to work from"):
        set_up(Call({"destination": str(home / "disk")}))


def test_a_missing_rclone_suggests_no_relative_path(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home))
    with pytest.raises(CvError, match="a folder of that name as ~/drive:cv"):
        set_up(Call({"destination": "drive:cv"}))
