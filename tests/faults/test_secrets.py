"""Secrets planted on every route in are nowhere in what cv keeps, shows or backs up."""

import json
import os
import random
import string
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from shellhooks import outbox
from tests.agent.transcripts import Claude, Codex
from tests.backup.helpers import Backup
from tests.service.mcp_server.client import Server
from tests.service.running import service
from tests.shellhooks.shells import DECISION, PROBLEM, Shell
from tests.support import REPOSITORY, git, require, store
from tests.vault.importing.exports import chatgpt, saved
from vault import entries, paths
from vault.index.database import open_index

__all__ = ["service"]

# Each with the length of its random part.
KINDS = {
    "ghp" + "_{}": 36,
    "sk-" + "ant-api03-{}AA": 93,
    "sk_" + "live_{}": 24,
    "DB_PASSWORD={}": 14,
    "postgres://app:{}@db/shop": 14,
    "Authorization: Bearer {}": 30,
}
KEY = "-----BEGIN RSA PRIVATE " + "KEY-----\n{}\n-----END RSA PRIVATE " + "KEY-----"


class Plants:
    """Each place gets secrets of its own, so that a leak names it, and a marker that shows it was captured."""

    def __init__(self):
        self.places, self.markers = {}, []

    def _random(self, place, length):
        letters = random.Random(len(self.places)).choices(string.ascii_letters + string.digits, k=length - 3)
        self.places[secret := "".join(letters) + "7qZ"] = place
        return secret

    def token(self, place):
        return "ghp" + "_" + self._random(place, 36)

    def line(self, place):
        self.markers.append(marker := f"via{place.replace(' ', '')}")
        return " ".join([marker, *(form.format(self._random(place, length)) for form, length in KINDS.items())])

    def text(self, place):
        return f"{self.line(place)}\n{KEY.format(self._random(place, 64))}"

    def leaks(self, contents):
        """By their start, since a title or a file's name may cut them, and in any case."""
        return {
            (place, name)
            for name, content in contents.items()
            for secret, place in self.places.items()
            if secret[:10].lower().encode() in content.lower()
        }


def everything_under(*folders):
    found = {}
    for path in (path for folder in folders for path in Path(folder).rglob("*") if path.is_file()):
        found[str(path)] = os.fsencode(path) + path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as packed:
                found[str(path)] += b"".join(map(packed.read, packed.namelist()))
    return found


def wrapped_programs(plant, cv, home):
    agent = home / "claude"
    agent.write_text(f"#!{sys.executable}\n{(REPOSITORY / 'tests/agent/running/stand_in.py').read_text()}")
    agent.chmod(0o755)
    cv("run", agent, f"announce(); say({plant.text('wrapper')!r})")
    (home / "printed").write_text(plant.text("screen"))
    cv("run", "sh", "-c", "cat ~/printed", plant.line("argument"))
    colours = plant.token("coloured output")
    (home / "printed").write_text(f"{colours[:6]}\x1b[1m{colours[6:]}\x1b[0m\n")
    cv("run", "cat", home / "printed")


def shells(plant, cv, home):
    cv("log", "commands", "on")
    for program in ("bash", "zsh", "fish"):
        shell = Shell(program)
        shell.run(f"false {plant.line(f'{program} command')}")
        shell.log(PROBLEM, "it failed")
        shell.log(DECISION, plant.line(f"{program} hotkey"))
        shell.close()


def entries_by_hand(plant, cv, home):
    (task,) = cv.json("log", "task", plant.line("log"))
    cv("log", "note", "-", input=plant.text("piped log"))
    cv("done", task["id"], plant.line("done"))
    lines = f"/user {plant.line('record')}\n/paste\n{plant.text('paste')}\n/endpaste\n"
    cv("record", "--title", plant.token("title"), "--source", plant.token("source"), input=lines)
    cv("record", input=f"/title {plant.token('typed title')}\n/source {plant.token('typed source')}\nhello\n")
    cv("record", input="x" * 62 + " " + plant.token("cut title"))
    first, second = (store(("user", name), name=name)[0].id for name in "ab")
    cv("link", first, second, plant.token("link"))
    outbox.leave(entries.new_entry(".", "note", plant.line("sandbox")), os.getcwd(), "")


def transcripts(plant, cv, home):
    claude = Claude(os.getcwd()).user(plant.text("prompt"), gitBranch=plant.token("branch")).agent(plant.text("answer"))
    claude.call("Bash", command=plant.line("command")).result(plant.text("output"))
    claude.call("Write", file_path=f"{os.getcwd()}/{plant.token('path')}", content=plant.text("edit")).result("Done")
    claude.call("WebFetch", url=plant.line("tool input")).result(plant.text("tool output"))
    claude.call(plant.token("tool name")).result("Done")
    claude.call("TodoWrite", todos=[{"content": plant.line("plan"), "status": "pending"}]).result("Done")
    claude.row("custom-title", customTitle=plant.token("agent's title"))
    remote = {"repository_url": f"https://me:{plant.token('remote')}@example.org/other.git"}
    Codex("/gone/other", git=remote).user(plant.text("codex"))
    cv("import", "--agents")


def imports(plant, cv, home):
    chat = chatgpt(plant.text("chat"), "Fine", title=plant.token("chat title"))
    (document := home / f"{plant.token('file name')}.md").write_text(f"# {plant.token('heading')}\n{plant.text('doc')}")
    (sessions := home / "old/.contextvault/sessions").mkdir(parents=True)
    metadata = json.dumps({"metadata": {"note": plant.token("metadata"), plant.token("metadata key"): 1}})
    (sessions / "one.md").write_text(
        f"---\nid: vt-1\ntitle: {plant.token('old title')}\nurl: https://example.org/?token={plant.token('url')}\n"
        f"event_count: 1\n---\n## User\n<!-- context-event: {metadata} -->\n{plant.text('old vault')}\n"
    )
    (sessions / f"{plant.token('session file name')}.md").write_text("## User\nHello\n")
    (sessions.parent / "memory.md").write_text(f"# ContextVault Project Memory\n\n{plant.text('old memory')}")
    link = {"from": "vt-1", "to": plant.token("old link's end"), "relationship": plant.token("old link")}
    (sessions.parent / "links.json").write_text(json.dumps({"version": 1, "links": [link]}))
    cv("import", saved(chat, name=str(home / "export.json")), document, sessions.parent)


def folders(plant, cv, home):
    (folder := home / plant.token("project folder")).mkdir()
    git(folder, "init", f"--initial-branch={plant.token('git branch')}")
    git(folder, "remote", "add", "origin", f"https://{plant.token('git remote')}@example.org/shop.git")
    (inner := home / "shop" / plant.token("subfolder")).mkdir()
    cv("log", "note", "in a subfolder", cwd=inner)
    cv("log", "note", "in another project", cwd=folder.rename(home / "other"))


def memory(plant, cv, home):
    labels = [f"--{name}={plant.token(f'memory {name}')}" for name in ("title", "entities", "tags")]
    entry = cv.json("memory", "add", "decision", plant.text("memory"), *labels)
    cv("memory", "add", "project", "To be edited")
    other = next(one for one in cv.json("memory", "list") if one != entry and "edited" in one["summary"])
    cv("memory", "edit", other["id"], plant.line("edited memory"))


def mcp(plant, cv, home):
    with closing(Server(program=plant.token("client's name"))) as server:
        server("log", type="decision", text=plant.text("mcp"))
        server("log", type="preference", text=plant.line("mcp preference"))
        server("request_access", project=plant.token("wanted project"), access="read", reason=plant.token("reason"))
        server("search", query=plant.token("mcp query"))


def queries(plant, cv, home):
    cv("log", "note", plant.line("found"))
    cv("search", plant.token("search"))
    cv("prepare", "viafound", plant.token("brief's query"))
    assert not plant.leaks(everything_under(paths.vaults()))  # before the next brief replaces this one


@pytest.mark.parametrize(
    "route", [wrapped_programs, shells, entries_by_hand, transcripts, imports, folders, memory, mcp, queries]
)
def test_no_secret_is_kept(route, cv, shop, home, tmp_path, monkeypatch, service):
    require("git")
    (temporary := tmp_path / "run").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    disk, plant = Backup(tmp_path / "disk", tmp_path / "scratch"), Plants()
    service.start()
    route(plant, cv, home)
    commands = ("history --all --json", "list --all --json", "prepare", "status", "memory", "timeline")
    shown = {command: cv(*command.split()).stdout.encode() for command in commands}
    for format in ("markdown", "json", "zip"):
        cv("export", "--format", format)
    service.stop()
    cv("backup", "now")
    disk.restore(to=str(tmp_path / "restored"))
    with closing(open_index()) as index:  # the full-text index shares the starts of its words, which hides them
        shown["index"] = repr(index.execute("SELECT term FROM vocabulary").fetchall()).encode()

    kept = everything_under(paths.data(), Path(paths.config_file()).parent, temporary, outbox.folder())
    restored = everything_under(tmp_path / "restored")
    assert not dict(plant.leaks(restored | shown | kept))
    assert [marker for marker in plant.markers if marker.encode() not in b"".join(restored.values())] == []


def test_a_leak_is_noticed(home):
    plant = Plants()
    with zipfile.ZipFile(home / "export.zip", "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("session.md", plant.token("zipped").upper() * 9)
    assert plant.leaks(everything_under(home)) == {("zipped", str(home / "export.zip"))}
