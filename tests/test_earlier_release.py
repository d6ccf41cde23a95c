"""What the first release stored or set up goes on working. That release is installed from this repository's history."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pexpect
import pytest

from service.browser_host import registration
from service.system import service_process
from shellhooks import rc_files
from tests.service.mcp_server.client import Server
from tests.service.running import Codex, repository, service
from tests.shellhooks.shells import DECISION, Shell
from tests.support import REPOSITORY, SAMPLES, files_holding, lacking, wait_for
from tests.vault.importing.exports import chatgpt, saved
from vault import ids, paths, service_link

pytestmark = pytest.mark.slow

__all__ = ["service"]

RELEASE = "5e821ba"
OWN_ENVIRONMENT = dict(os.environ)  # before a test has emptied it
LOOK_UPS = ("list --all", "history --all", "list --all --source document", "link")


def install(source, venv):
    command = [REPOSITORY / "scripts/uv", "sync", "--quiet", "--no-dev", "--no-editable", "--python", sys.executable]
    environment = OWN_ENVIRONMENT | {"UV_PROJECT_ENVIRONMENT": str(venv)}
    environment.pop("VIRTUAL_ENV", None)
    subprocess.run([*command, "--reinstall-package=contextvault-agent"], cwd=source, env=environment, check=True)


@pytest.fixture
def released(tmp_path_factory):
    """The path of its `cv`."""
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "archive", RELEASE], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        lacking(f"the git history back to {RELEASE}")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    install(folder, folder / "venv")
    return folder / "venv/bin/cv"


@pytest.fixture
def old(released):
    def run(*arguments):
        result = subprocess.run([released, *map(str, arguments)], input="", capture_output=True, text=True, timeout=120)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout) if "--json" in arguments else result.stdout

    return run


def use_it(old, home):
    """Returns the backup's recovery code."""
    shutil.copytree(SAMPLES / "codex/resume/home", home, dirs_exist_ok=True)
    shutil.copytree(SAMPLES / "claude/resume/home", home, dirs_exist_ok=True)
    old("config", "set", "capture.output_characters", "9000")
    old("import", "--agents")
    Path("plan.md").write_text("Prices are cents.")
    old("import", "plan.md", saved(chatgpt("Why cents?", "Floats round.")), SAMPLES / "contextvault/vault")
    code = old("backup", "init", home / "disk", "--no-keyring", "--json")["recovery_code"]
    old("backup", "now")
    task, _, erased = (old("log", "task", text, "--json")[0] for text in ("Round", "Change Quokka99", "Walrus"))
    old("done", task["id"])
    old("link", *(session["id"] for session in old("list", "--json")[:2]), "follows")
    old("memory", "add", "preference", "Prefer small commits")
    old("forget", erased["id"], "--yes")
    old("forget", "--text", "Quokka99", "--yes")
    old("pause")
    old("resume")
    old("backup", "now")
    old("log", "note", "After the full snapshot")
    old("backup", "now")
    return code


def vault_files():
    top = Path(paths.vaults())
    kept = (path for path in top.rglob("*") if path.is_file() and path.parent.name != "exports")
    return {str(path.relative_to(top)): path.read_bytes() for path in kept}


def assert_same_answers(cv, answers):
    """A later release may add fields."""
    for look_up, before in answers.items():
        now = cv.json(*look_up.split())
        assert len(now) == len(before) > 0, look_up
        for row, old_row in zip(now, before, strict=True):
            assert row.items() >= old_row.items(), look_up


def test_its_vault_config_and_backup_open_whole(old, cv, shop, home):
    code = use_it(old, home)
    answers = {look_up: old(*look_up.split(), "--json") for look_up in (*LOOK_UPS, "memory list")}
    stored, config = vault_files(), Path(paths.CONFIG()).read_text()
    machine = Path(paths.state("machine-id")).read_text().strip()

    assert_same_answers(cv, answers)
    assert vault_files() == stored
    assert cv("config", "get", "capture.output_characters").stdout.strip() == "9000"
    assert ids.machine_id() == machine
    cv("backup", "verify", "--recovery-code", "-", input=code)
    shutil.copytree(home / "disk", home / "old disk")
    cv("log", "note", "After the upgrade")
    cv("backup", "now")
    assert [snapshot["machine"] for snapshot in cv.json("backup", "list")] == [machine] * 4

    shutil.rmtree(paths.data())
    shutil.rmtree(os.path.dirname(paths.CONFIG()))
    cv("backup", "restore", "--from", home / "old disk", "--recovery-code", "-", input=code)
    assert (vault_files(), Path(paths.CONFIG()).read_text()) == (stored, config)
    assert_same_answers(cv, answers)
    assert files_holding("quokka") + files_holding("walrus") == []


def stored(text):
    """No command is run to look, since that would store what the service has not."""
    return bool(files_holding(text, paths.vaults()))


def ask_host(manifest, **request):
    """The browser's host is started as a browser starts it."""
    body = json.dumps(request).encode()
    command = [json.loads(manifest.read_text())["path"], registration.ORIGIN]
    return subprocess.check_output(command, input=len(body).to_bytes(4, "little") + body, cwd="/", timeout=60)


@pytest.mark.linux
def test_all_that_it_set_up_keeps_working_when_cv_is_installed_over_it(old, released, shop, home, service, request):
    (home / ".config/chromium").mkdir(parents=True)
    (home / ".bashrc").touch()
    old("setup", "--yes", "--no-service")
    old("follow")
    old("log", "commands", "on")
    old("log", "note", "Quokka", "--project", repository(home / "other"))
    old("import", saved(chatgpt("Why cents?", "Floats round.")))
    with pexpect.spawn(str(released), ["grants", "give", "claude", "other"], timeout=60) as terminal:
        terminal.sendline("y")
        terminal.expect("Granted")
    (manifest,) = (home / ".config/chromium/NativeMessagingHosts").iterdir()
    assert rc_files.RcFile("bash", home / ".bashrc").is_current()
    request.addfinalizer((shell := Shell("bash")).close)
    service.start([released])
    agent = Codex(shop).user("papaya")
    wait_for(lambda: stored("papaya") and "index is done" in service.log() and "tidy is done" in service.log())
    old("pause")
    agent.user("private, before")

    install(REPOSITORY, released.parents[1])
    upgraded = old  # the same path now starts the new cv
    assert list(released.parents[1].glob("lib/*/site-packages/vault/caches.py"))
    service.tick()
    wait_for(lambda: service.log().count("Started cv") == 2 and service_link.answers(), 60)
    assert service_process.running_pid() == service.process.pid

    agent.user("private, after")
    shell.run("true private")
    assert "paused" in upgraded("status").lower()
    upgraded("resume")
    agent.user("quince")
    shell.run("")  # a shell learns of the change at its next prompt
    shell.run("true lychee")
    shell.log(DECISION, "Keep medlar")
    wait_for(lambda: stored("quince") and stored("true lychee") and stored("Keep medlar"))
    assert not stored("private")
    assert b"A chat" in ask_host(manifest, action="search")
    for client, is_granted in (("claude", True), ("codex", False)):
        with closing(Server("--client", client)) as server:
            assert ("Quokka" in server("search", query="quokka", project="other")) == is_granted
    assert service.log().count("tidy is done") == 1
    assert "ERROR" not in service.log().rpartition("Started cv")[2]
