"""What Codex saves into the hand-off's profile reaches the user's own file."""

import os
import tomllib

import pytest
import tomli_w

from agent.adapter.base import Handoff
from agent.adapter.options import Launch
from agent.agents.codex import AGENT
from agent.run.recovery import recover
from tests.support import files_holding
from vault import runs

OWN = """\
# My settings
model = "small"  # cheap
service_tier = "fast"
developer_instructions = "Be brief."
tui.theme = "dark"
notice = { seen = true }

[projects."/w/one"]
trust_level = "trusted"

# Slow to start
[[skills.config]]
path = "a"

[[hooks.Stop]]
hooks = [{ type = "command", command = "true" }]

[projects."/w/two"]
trust_level = "trusted"
"""


class Switch:
    """A hand-off whose `cv` is killed, so that the next command ends it."""

    def __init__(self, home, shop, *arguments):
        run = runs.Run("codex", str(shop))
        run.stores = AGENT.stores()
        for lock in run.register().values():
            os.close(lock)
        launch = Launch(["codex"], list(arguments))
        AGENT.hand_off(launch, Handoff("THE BRIEF", run))
        self.profile = home / ".codex" / f"{launch.arguments[1]}.config.toml"
        self.settings = tomllib.loads(self.profile.read_text())

    def save(self, **changes):
        self.profile.write_text(tomli_w.dumps(self.settings | changes))


@pytest.fixture
def config(home):
    (home / ".codex").mkdir()
    (path := home / ".codex/config.toml").write_text(OWN)
    return path


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", ["config.toml", "work.config.toml"])
def test_every_kind_of_change_is_kept_with_the_layout(home, shop, config, name, newline):
    (own := config.with_name(name)).write_text(OWN, newline=newline)
    switch = Switch(home, shop, *["-p", "work"] * (own != config))
    expected = tomllib.loads(OWN)
    for settings in (switch.settings, expected):
        del settings["service_tier"], settings["projects"]["/w/one"]
        settings |= {"model": "large", "model_reasoning_effort": "low", "features": {"apps": True}}
        settings["projects"]["/w/three"] = {"trust_level": "trusted"}
        settings["tui"] |= {"animations": False, "shown": {"gpt-6.1": 1}}
        settings["notice"] |= {"hidden": True, "migrations": {"old": "new"}}
        settings["skills"]["config"].append({"path": "b"})
    switch.save()
    assert recover() == []
    text = own.read_bytes().decode()
    assert tomllib.loads(text) == expected
    assert text.startswith(f'# My settings{newline}model = "large"  # cheap{newline}')
    assert f"# Slow to start{newline}[[skills.config]]" in text
    assert text.count("\n") == text.count(newline)
    assert not switch.profile.exists()
    assert own == config or config.read_text() == OWN


def test_the_users_tokens_stay_in_codexs_folder(home, shop, config):
    token = "ghp_" + "a1" * 18
    config.write_text(f'[mcp_servers.github.env]\nGITHUB_TOKEN = "{token}"\n')
    Switch(home, shop)
    assert {path.parent for path in files_holding(token, home)} == {config.parent}
    recover()
    assert files_holding(token, home) == [config]


def test_a_comment_stays_above_its_table(home, shop, config):
    config.write_text('model = "small"\n\n# Looks\n[tui]  # mine\ntheme = "dark"\n\n# Quiet\n[notice]\n')
    Switch(home, shop).save(service_tier="fast", tui={"theme": "dark", "animations": False})
    recover()
    assert config.read_text() == (
        'model = "small"\nservice_tier = "fast"\n\n'
        '# Looks\n[tui]  # mine\ntheme = "dark"\nanimations = false\n\n# Quiet\n[notice]\n'
    )


def test_with_nothing_saved_or_the_profile_gone_nothing_is_written(home, shop, config):
    inode = config.stat().st_ino
    Switch(home, shop)
    Switch(home, shop).profile.unlink()
    assert (recover(), runs.all_runs()) == ([], [])
    assert (config.read_text(), config.stat().st_ino) == (OWN, inode)


def test_a_first_setting_creates_the_file(home, shop):
    Switch(home, shop).save(model="large")
    recover()
    assert (home / ".codex/config.toml").read_text() == 'model = "large"\n'


def test_a_link_stays_one_and_the_mode_stays(home, shop, config):
    config.rename(dotfile := home / "dotfile").chmod(0o640)
    config.symlink_to(dotfile)
    Switch(home, shop).save(model="large")
    recover()
    assert (dotfile.read_text(), dotfile.stat().st_mode & 0o777) == (OWN.replace("small", "large"), 0o640)


@pytest.mark.parametrize(("later_by", "model"), [(-60, "large"), (60, "medium")])
def test_of_two_changes_to_one_setting_the_later_stays(home, shop, config, later_by, model):
    switch = Switch(home, shop)
    switch.save(model="large", service_tier="flex")
    config.write_text(OWN.replace("small", "medium").replace("dark", "light"))
    os.utime(config, (0, switch.profile.stat().st_mtime + later_by))
    recover()
    assert config.read_text() == OWN.replace("small", model).replace("dark", "light").replace("fast", "flex")


def test_the_settings_wait_while_the_file_is_broken(home, shop, config):
    Switch(home, shop).save(model="large")
    config.write_text("model = ")
    assert f"cannot be added to {config}: Invalid value" in recover()[0]
    config.write_text(OWN)
    assert recover() == []
    assert config.read_text() == OWN.replace("small", "large")


def test_hooks_run_once_and_stay_trusted(home, shop, config):
    assert "hooks" not in Switch(home, shop).settings
    work = config.with_name("work.config.toml")
    work.write_text(f'[hooks.state."{work}:stop:0:0"]\ntrusted_hash = "1"\n')
    switch = Switch(home, shop, "--profile=work")
    assert list(switch.settings["hooks"]["state"]) == [f"{switch.profile}:stop:0:0"]
    switch.settings["hooks"]["state"][f"{switch.profile}:stop:1:0"] = {"trusted_hash": "2"}
    switch.save()
    recover()
    assert list(tomllib.loads(work.read_text())["hooks"]["state"]) == [f"{work}:stop:0:0", f"{work}:stop:1:0"]
