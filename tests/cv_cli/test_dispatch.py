import pytest

from cv_cli.dispatch import dispatch
from vault import __version__


@pytest.mark.parametrize("command", ["list", "log note hello", "prepare", "why a.py", "export", "follow"])
def test_a_deleted_current_folder_is_named_as_the_cause(command, tmp_path, monkeypatch, capsys):
    gone = tmp_path / "gone"
    gone.mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    assert dispatch(command.split()) == 1
    assert "The current folder has been deleted" in capsys.readouterr().err


@pytest.mark.parametrize("spelling", ["--version", "-V", "-v", "version"])
def test_the_version_is_given_however_it_is_asked_for(spelling, capsys):
    assert dispatch([spelling]) == 0
    assert capsys.readouterr().out == f"cv {__version__}\n"


def test_optional_words_are_not_called_required(capsys):
    assert dispatch(["done"]) == 2
    assert "required: id." in capsys.readouterr().err
