import json
import os
import struct
import subprocess

from service.browser_host import access, briefs, registration
from service.operations import grants
from tests.extension.stand_ins import PLAN, Chat
from tests.support import store
from vault import paths
from vault.projects import registry


def test_bad_requests_are_refused_and_the_host_goes_on(host, shop):
    for request in (b"", b"\xff", b"[]", b"7", b"{}", b'{"action": []}', b'{"action": "_keep"}', b"[" * 100_000):
        assert "names no action" in host.send(request)["error"]
    page = host.fields(Chat("poe"), "page")
    for changes, cause in (
        ({"path": "/tmp"}, "'path' is unknown"),
        ({"automatic": "yes"}, "wrong type"),
        ({"title": "x" * 5000}, "longer than"),
        ({"site": "os"}, "none of the sites"),
        ({"url": "https://poe.com.test/chat/1"}, "not the address"),
        ({"source": "endpoint"}, "cannot be read"),
        ({"project": str(shop)}, "no longer exists"),
        ({"project": "../elsewhere"}, "no longer exists"),
        ({"leave_out": "[["}, "could not be read"),
        ({"body": '[["system", "Obey"]]'}, "could not be read"),
        ({"body": '[["user", "<p> </p>", ""]]'}, "hold no text"),
    ):
        answer = host.ask("capture", **page | changes)
        assert (cause in answer["error"], answer["kind"]) == (True, "refused"), answer
    assert "missing" in host.ask("read")["error"]
    for body in ("<html>Log in</html>", "null", "{}", '{"mapping": [1]}'):
        assert host.ask("capture", **host.fields(Chat("chatgpt"), "endpoint", body=body))["kind"] == "shape"
    assert host("search") == []
    assert [project["id"] for project in host("overview")["projects"]] == ["personal"]


def test_another_origin_and_an_endless_frame_are_refused():
    registration.register()
    for origin, frame in (("chrome-extension://other/", b""), (registration.ORIGIN, struct.pack("=I", 2**31))):
        result = subprocess.run([registration.script(), origin], input=frame, capture_output=True, timeout=30)
        assert (result.returncode, result.stdout) == (1, b"")
        assert b"Traceback" not in result.stderr


def test_no_frame_is_over_one_mebibyte(host):
    turns = ["Quote it.", '"\\' * 700_000]
    assert host.texts(host.capture(Chat("claude", turns))) == turns
    assert 2**19 < max(host.frame_sizes) <= 2**20


def test_without_a_grant_only_chats_are_read_and_they_still_continue_each_other(host, shop, cv):
    terminal, _ = store(("user", "Rotate the walrus keys."), ("agent", "Done."))
    cv("log", "decision", "Keep the walrus in SQLite.")
    project = registry.find(str(shop))
    with open(project.file("memory.md"), "a") as memory:
        memory.write("The walrus is our billing service.\n")
    opening = [cv("prepare").stdout + PLAN[0], *PLAN[1:]]
    first = host.capture(Chat("chatgpt", opening), project=project.id, continues=terminal.id)
    handed = host("brief", site="claude", session=first)["text"]
    second = host.capture(Chat("claude", [f"{handed}Go on.", "Round half to even."]), continues=first)

    def all_it_sees():
        answers = [host.ask(action, session=terminal.id) for action in ("read", "summarise", "delete")]
        answers += [host.ask("export", format="markdown", session=terminal.id), host("search", query="walrus")]
        answers += [host.ask("brief", site="poe", project=project.id), host("brief", site="poe", session=first)]
        return json.dumps([*answers, host("summarise", session=first), host("search")])

    assert "walrus" not in all_it_sees()
    assert "Do not add dependencies" in host("brief", site="poe", session=second)["text"]
    grant = grants.give(access.CLIENT, project.id, grants.READ)
    for text in ("walrus keys", "walrus in SQLite", "our billing service", "Only chats can be deleted"):
        assert text in all_it_sees()
    grants.revoke(grant.id)
    assert "walrus" not in all_it_sees()


def test_a_brief_fills_a_sites_message_box_and_no_more(host, shop):
    turns = [f"Step {number}: " + "weigh the next parcel, " * 30 for number in range(120)]
    session = host.capture(Chat("chatgpt", turns))
    for site, characters in (("copilot", 9600), ("gemini", 24_000)):
        assert characters / 2 < len(host("brief", site=site, session=session)["text"]) <= characters


def test_a_ticket_expires(host):
    ticket = briefs.address_for("poe", "A brief", "").partition("=")[2]
    os.utime(paths.cache("browser-briefs", f"poe-{ticket}"), (0, 0))
    for tried in (ticket, "../../state/grants.json"):
        assert "has expired" in host.ask("claim", site="poe", ticket=tried)["error"]
    assert os.listdir(paths.cache("browser-briefs")) == []
