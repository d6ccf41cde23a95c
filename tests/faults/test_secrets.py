"""Secrets planted on every route in are nowhere in what cv keeps, shows or backs up."""

import json
import os
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from shellhooks import outbox
from tests.agent.transcript_files import Claude, Codex
from tests.backup.helpers import Backup
from tests.extension.stand_ins import RECORDS, SITES, START, Chat
from tests.faults.plants import Plants, everything_under
from tests.service.browser_host.host import Host
from tests.service.mcp_server.client import Server
from tests.service.running import service
from tests.service.web.served import Served
from tests.shellhooks.shells import DECISION, PROBLEM, Shell
from tests.support import REPOSITORY, git, require, store
from tests.vault.importing.exports import chatgpt, docx, pdf, saved
from tests.vault.llm.mock_api import MockApi, ollama_says, proposal
from vault import files, paths
from vault.entries import logbook
from vault.projects import registry

pytestmark = pytest.mark.slow

__all__ = ["service"]


def wrapped_programs(plant, cv, home):
    agent = home / "claude"
    agent.write_text(f"#!{sys.executable}\n{(REPOSITORY / 'tests/agent/run/stand_in.py').read_text()}")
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
    outbox.leave(logbook.new_entry(".", "note", plant.line("sandbox")), os.getcwd(), "")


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
    (home / "manual.pdf").write_text(pdf(plant.token("PDF")))
    docx(home / "plan.docx", f"<p><r><t>{plant.line('DOCX')}</t></r></p>")
    with zipfile.ZipFile(home / "all.zip", "w") as archive:
        archive.writestr(f"{plant.token('packed folder')}/a.md", plant.text("packed"))
    given = [home / name for name in ("manual.pdf", "plan.docx", "all.zip")]
    cv("import", saved(chat, name=str(home / "export.json")), document, sessions.parent, *given)


def folders(plant, cv, home):
    (folder := home / plant.token("project folder")).mkdir()
    git(folder, "init", f"--initial-branch={plant.token('git branch')}")
    git(folder, "remote", "add", "origin", f"https://{plant.token('git remote')}@example.org/shop.git")
    (inner := home / "shop" / plant.token("subfolder")).mkdir()
    cv("log", "note", "in a subfolder", cwd=inner)
    (plain := home / plant.token("plain folder")).mkdir()
    for place in (folder, plain, plain):
        cv("log", "note", "in another project", cwd=place)
        (place / "notes.md").write_text("Notes")
        cv("import", ".", cwd=place)
        cv("run", "true", cwd=place)
    assert len(cv.json("projects")) == 3
    cv("projects", "rename", "shop", plant.token("project's name"))


def memory(plant, cv, home):
    labels = [f"--{name}={plant.token(f'memory {name}')}" for name in ("title", "entities", "tags")]
    entry = cv.json("memory", "add", "decision", plant.text("memory"), *labels)
    cv("memory", "add", "project", "To be edited")
    other = next(one for one in cv.json("memory", "list") if one != entry and "edited" in one["summary"])
    labels = [f"--{name}={plant.token(f'edited {name}')}" for name in ("title", "entities", "tags")]
    cv("memory", "edit", other["id"], plant.line("edited memory"), *labels)
    cv("distill", "-", input=f"We decided on {plant.text('distilled paste')}")
    (home / "rules.md").write_text(f"---\ncv_memory: 1\nmine: {plant.token('memory key')}\n---\n{plant.text('entry')}")
    cv("import", home / "rules.md")


def models(plant, cv, home):
    """What they are sent, and what they answer, which is cached."""
    quote = "We decided to use cents."
    store(("user", f"{quote} {plant.line('asked')}"))
    entry = proposal(quote, plant.line("suggestion"), title=plant.token("suggested title"), tags=[plant.token("tag")])
    said = {"passage": 1, "quote": quote, "section": "decision", "text": f"{quote * 9} {plant.token('answer')}"}
    with MockApi() as api:
        cv("models", "use", "ollama", "--url", api.url)
        api.will(ollama_says(entries=[entry], points=[said], claims=[said], contradictions=[]))
        cv("distill")
        cv("prepare", "--summarize")
        cv("ask", "cents", plant.token("question"))
        assert len(api.requests) >= 3
        assert not plant.leaks({"requests": repr(api.requests).encode()})


def web_app(plant, cv, home):
    def post(path, token=None, **fields):
        status, answer = app.ask(path, {"project": "shop", **fields}, token=token)
        assert status == 200, answer
        return answer

    cv("init")
    with Served() as app:
        names = {"title": plant.token("app title"), "source": plant.token("app source")}
        first, second = (post("/app/record", type="user", text=plant.text(f"recorder {n}"), **names) for n in "ab")
        post("/app/link", relationship=plant.token("app link"), **{"from": first["id"], "to": second["id"]})
        task, decision = (post("/app/log", type=kind, text=plant.text(f"app {kind}")) for kind in ("task", "decision"))
        post("/app/close", id=task["id"], text=plant.text("app close"))
        post("/app/replace", id=decision["id"], type="decision", text=plant.text("app replace"))
        labels = {name: plant.token(f"app {name}") for name in ("title", "entities", "tags")}
        entry = post("/app/memory/save", type="project", summary="To be edited", **labels)
        post("/app/memory/save", id=entry["id"], type="project", summary=plant.text("app memory"), **labels)
        post("/app/memory/extract", text=f"We decided on {plant.text('app paste')}")
        post("/app/ask", q=plant.token("app question"))
        for path in ("search", "brief"):
            app.ask(f"/app/{path}?project=shop&q=viaapptask+{plant.token(f'app {path}')}")

        for batch in ("imported", "abandoned"):
            name = f"{plant.token(f'{batch} folder')}/{plant.token(f'{batch} name')}.md"
            content = plant.text("upload") if batch == "imported" else plant.token("abandoned upload")
            assert app.ask(f"/app/upload?batch={batch}&name={name}", content, method="PUT")[0] == 200
        post("/app/import", batch="imported")

        token = app.ask("/app/clients/add", {"name": "editor"})[1]["token"]
        post("/api/v1/grants", token, project=plant.token("API's project"))
        asked = post("/api/v1/grants", token, access="write", reason=plant.token("API's reason"))
        post("/app/grants/approve", id=asked["id"], scope=registry.named("shop").id)
        post("/api/v1/extract", token, text=f"We decided on {plant.text('API')}", title=plant.token("API's title"))
        app.process.kill()  # so that it clears nothing away


def extension(plant, cv, home):
    host = Host()
    for site in SITES:
        for source in ["page"] + ["endpoint"] * (site in RECORDS):
            turns = [plant.text(f"{site} {source} {part}") for part in ("prompt", "answer")]
            chat = Chat(site, turns, id=source, title=plant.token(f"{site} title"), start=START + len(source))
            session = host.capture(chat, source, url=f"{chat.url}?key={plant.token('address')}")
    link = f'<a href="https://example.org/?key={plant.token("link in a page")}">Here</a>'
    split = f"<p><span>{plant.token('split by markup').replace('_', '</span>_')}</p>"
    host.capture(Chat("poe", id="marked"), "page", body=json.dumps([["user", link + split, plant.token("mark")]]))
    host("keep_summary", session=session, body=plant.token("browser's summary"))
    host("search", query=plant.token("library search"))
    host("brief", site="poe", session=session, query=plant.token("panel's subject"))
    host.process.communicate(timeout=30)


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


ROUTES = [wrapped_programs, shells, entries_by_hand, transcripts, imports, folders, memory, models, mcp, queries]


@pytest.mark.parametrize("route", [*ROUTES, web_app, extension])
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

    kept = everything_under(paths.data(), Path(paths.CONFIG()).parent, temporary, paths.OUTBOX())
    restored = everything_under(tmp_path / "restored")
    leaks = sorted(plant.leaks(restored | shown | kept))
    assert not leaks, "\n".join(map(repr, leaks))
    assert [marker for marker in plant.markers if marker.encode() not in b"".join(restored.values())] == []


def test_what_is_written_by_hand_stays_in_its_file(cv, shop):
    plant, project = Plants(), registry.register(".")
    store(("user", "Hello"))
    written = {name: project.file(name) for name in ("memory.md", "memory/rules.md", "sessions/mine.md")}
    for name, path in written.items():
        files.write_atomically(path, "## User\n" * ("mine" in name) + f"Always use {plant.token(name)} here.\n")
    commands = ("prepare", "memory", "history", "ask always", "export -o -", "export --format json -o -")
    shown = {command: cv(*command.split()).stdout.encode() for command in commands}
    assert plant.leaks(shown | everything_under(paths.data())) == set(written.items())


def test_a_leak_is_noticed(home):
    plant = Plants()
    with zipfile.ZipFile(home / "export.zip", "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("session.md", plant.token("zipped").upper() * 9)
    assert plant.leaks(everything_under(home)) == {("zipped", str(home / "export.zip"))}
