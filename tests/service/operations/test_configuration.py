import re
import tomllib
from pathlib import Path

import pexpect
import pytest

from backup import pruning
from service.operations import config_changes, configuration
from tests.support import CV, REPOSITORY
from vault import files, paths
from vault.errors import CvError
from vault.llm.hosted import OpenAI
from vault.settings import mistakes, settings
from vault.settings.schema import Settings


def config(text=None):
    if text is not None:
        files.write_atomically(paths.CONFIG(), text)
    return Path(paths.CONFIG()).read_bytes().decode()


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("brief.budget", "4000", 4000),
        ("Brief.Budget", " 4_000 ", 4000),
        ("capture.output-characters", "500", 500),
        ("service.notify", "Off", False),
        ("shell.note_key", "ctrl-x n", "ctrl-x n"),
        ("shell.aliases", "codex, claude", ["codex", "claude"]),
        ("shell.aliases", '["codex"]', ["codex"]),
        ("shell.aliases", "[codex]", ["codex"]),
        ("shell.aliases", "", []),
    ],
)
def test_values_as_people_type_them(key, typed, value):
    assert config_changes.change(key, typed).value == value


def test_get_set_unset_and_list(cv):
    assert cv("config", "set", "brief.budget=900").stdout == "brief.budget = 900\n"
    assert cv("config", "get", "brief.budget").stdout == "900\n"
    assert "brief.budget = 900  (default: 8000)\n" in cv("config").stdout
    cv("config", "unset", "brief.budget")
    assert cv.json("config", "get", "brief.budget") == 8000
    assert "cv config set KEY VALUE" in cv("config", "set", "brief.budget", status=2).stderr


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_comments_and_a_link_are_kept(home, start, newline):
    text = "# mine\n[brief]\nbudget = 900  # enough\n\n# the end\n".replace("\n", newline)
    (home / "dotfile.toml").write_bytes((start + text).encode())
    files.make_folder(str(Path(paths.CONFIG()).parent))
    Path(paths.CONFIG()).symlink_to(home / "dotfile.toml")
    config_changes.change("brief.budget", "1000")
    config_changes.change("service.notify", "false")
    assert config().startswith(text.replace("900", "1000"))
    assert Path(paths.CONFIG()).is_symlink()
    assert (settings().brief.budget, settings().service.notify) == (1000, False)


@pytest.mark.parametrize("text", ["brief.budget = 900\n", "brief = { budget = 900 }\n", "brief = 3\n", "[brief]"])
def test_other_ways_to_write_a_table(text):
    config(text)
    config_changes.change("brief.budget", "1000")
    config_changes.change("service.notify", "false")
    assert tomllib.loads(config()) == {"brief": {"budget": 1000}, "service": {"notify": False}}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("set brief.budgte 900", "'brief.budgte'; the nearest is 'brief.budget'"),
        ("get budget", "'budget'; the nearest is 'brief.budget'"),
        ("unset breif.budget", "'breif.budget'; the nearest is 'brief.budget'"),
        ("set brief.budget lots", "brief.budget: Input should be a valid integer"),
        ("set brief.budget -5", "greater than or equal to 200"),
    ],
)
def test_a_mistake_is_named_and_saves_nothing(cv, arguments, message):
    before = config("[brief]\nbudget = 900\n")
    assert message in cv("config", *arguments.split(), status=1).stderr
    assert config() == before


def test_a_typo_in_the_file_is_blamed_on_the_file_and_can_be_unset(cv):
    config("[breif]\nbudget = 900\n")
    refusal = cv("config", "set", "service.notify", "false", status=1).stderr
    assert "config.toml is wrong" in refusal
    assert "the nearest is 'brief.budget'" in refusal
    cv("config", "unset", "breif.budget")
    assert settings().brief.budget == 8000


@pytest.mark.parametrize(
    "text",
    ["[brief]\nbudgett = 3000\n", "[breif]\n", "budget = 3\n", "[capture]\noutput_characters = 'x'\n", "[[", None],
)
def test_a_mistake_in_the_file_is_one_warning_and_stops_nothing(cv, shop, text):
    if text is None:
        files.make_folder(paths.CONFIG())
    else:
        config(text)
    for command in (["run", "echo", "valuable"], ["log", "decision", "keep this"], ["prepare"], ["config"]):
        assert cv(*command).stderr.count("config.toml") == 1
    assert "valuable" in cv("search", "valuable").stdout
    assert [event["text"] for event in cv.json("decisions")] == ["keep this"]


def test_what_is_right_in_a_wrong_file_still_holds():
    config('[brief]\nbudgett = 1\nbudget = 900\n[shell]\nnote_key = "ctrl-x y"\nlog_commands = ["shop"]\n')
    shell = settings().shell
    assert (settings().brief.budget, shell.note_key, shell.log_commands) == (900, "ctrl-x o", ["shop"])
    assert ["'brief.budget'" in mistakes()[0], "clash" in mistakes()[1]] == [True, True]
    config("[brief")
    assert settings().brief.budget == 900


@pytest.mark.parametrize(
    ("text", "stopped"),
    [
        ("[backup]\nkeep_dailly = 365\n", ["prune"]),
        ("[brief]\nkeep_daily = 365\n", ["prune"]),
        ("[models]\nhosted_ulr = 'https://gateway.example'\n", ["send"]),
        ("[bakup]\nkeep = 1\n", ["prune", "send"]),
        ("[[", ["prune", "send"]),
        ("[brief]\nbudgett = 1\n", []),
    ],
)
def test_no_default_deletes_or_sends_in_the_place_of_a_mistake(monkeypatch, text, stopped):
    config(text)
    monkeypatch.setattr("vault.keyring_store.get", lambda *_: "a-made-up-key")
    refused = []
    for name, act in (("prune", lambda: pruning.retained([])), ("send", lambda: OpenAI("", "").server)):
        try:
            act()
        except CvError:
            refused.append(name)
    assert refused == stopped


def test_edit_starts_from_a_template_of_every_setting(cv, monkeypatch):
    monkeypatch.setenv("EDITOR", "true")
    assert cv("config", "edit").stdout == "Nothing changed.\n"
    monkeypatch.setenv("EDITOR", "sed -i.bak -E 's/^# ([a-z_]+ = )/\\1/'")
    assert cv("config", "edit").stdout == "Saved.\n"
    assert Settings(**tomllib.loads(config())) == Settings()
    assert len(re.findall(r"^\w+ = ", config(), re.MULTILINE)) == len(configuration.listed())


@pytest.mark.parametrize("editor", ["echo 'budgte = 1' >>", "echo '[[' >>", "f() { echo '# x' >>\"$1\"; exit 3; }; f"])
def test_a_broken_or_abandoned_edit_never_comes_into_force(cv, monkeypatch, editor):
    before = config("[brief]\nbudget = 900\n")
    monkeypatch.setenv("EDITOR", editor)
    draft = re.search(r"kept in (.*)\.$", cv("config", "edit", status=1).stderr)[1]
    assert config() == before
    assert len(Path(draft).read_text().removeprefix(before).splitlines()) == 1


def test_on_a_terminal_a_broken_edit_is_offered_again(monkeypatch):
    config("[brief]\nbudget = 900\n")
    monkeypatch.setenv("EDITOR", "sed -i.bak -e s/oops/700/ -e s/900/oops/")
    terminal = pexpect.spawn(CV, ["config", "edit"], timeout=60)
    terminal.expect("not valid TOML.*Edit it again")
    assert settings().brief.budget == 900
    terminal.sendline()
    terminal.expect("Saved")
    terminal.close()
    assert settings().brief.budget == 700


def test_the_manual_lists_every_setting_with_its_default():
    page = (REPOSITORY / "docs/reference/configuration.md").read_text()
    documented = dict(re.findall(r"^\| `(\w+\.\w+)` \| `(.*?)` \|", page, re.MULTILINE))
    assert documented == {each.key: configuration.as_toml(each.default) for each in configuration.listed()}
