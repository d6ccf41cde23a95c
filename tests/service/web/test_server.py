import os
import plistlib
import socket
import sqlite3
import stat
import subprocess
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from service.web import app_window, clients, instance
from service.web.routes import ENDPOINTS
from tests.service.web.served import Served
from tests.support import files_holding, require, store, wait_for
from vault import paths, platform
from vault.index import storage

pytestmark = pytest.mark.slow

OWN = [("GET", "/app/changes"), ("PUT", "/app/upload"), *((each.method, each.path) for each in ENDPOINTS)]


def test_every_endpoint_refuses_a_missing_or_wrong_token(served):
    for method, path in OWN:
        for token in ("", "wrong", served.token[:-1], "é"):
            assert served.ask(path, method=method, token=token)[0] == 401, path
    assert served.ask(f"/app/projects?token={served.token}", token="", Cookie=f"token={served.token}")[0] == 401
    assert served.ask("/app/projects")[0] == 200


def test_a_foreign_host_or_origin_is_refused_even_with_the_token(served):
    for path in ("/", "/static/1/main.js", "/app/projects"):
        for host in ("site.example", f"site.example:{served.port}", "127.0.0.1:1", ""):
            assert served.ask(path, Host=host)[0] == 403
        for origin in ("https://site.example", "null", "http://127.0.0.1:1", f"https://127.0.0.1:{served.port}"):
            assert served.ask(path, Origin=origin)[0] == 403
        assert served.ask(path, Origin=served.origin)[0] == 200
        assert served.ask(path, Host=f"localhost:{served.port}")[0] == 200
        assert "default-src 'none'; script-src 'self';" in served.headers["Content-Security-Policy"]
        assert not {"set-cookie", "access-control-allow-origin"} & {name.lower() for name in served.headers}
    assert served.ask("/static/1/../guard.py", token="")[0] == 404


def test_it_listens_on_loopback_only_and_keeps_its_token_private(served):
    listening = [each.laddr for each in psutil.Process(served.process.pid).net_connections() if each.status == "LISTEN"]
    assert listening == [("127.0.0.1", served.port)]
    (record,) = files_holding(served.token)
    assert stat.S_IMODE(record.stat().st_mode) == 0o600


def test_a_second_command_reuses_the_server_and_stop_ends_it(served, cv):
    assert cv("ui", "--no-open").stdout.strip() == served.address
    assert cv("ui").stdout.strip() == served.address  # there is no desktop here
    assert "stopped" in cv("ui", "--stop").stdout
    assert served.process.wait(10) == 0
    assert files_holding(served.token) == []
    assert "not running" in cv("ui", "--stop").stdout


def test_an_agent_gets_neither_a_token_nor_a_ticket(served, cv):
    token = cv("ui", "--add-client", "editor").stdout.strip()
    as_agent = {**os.environ, "CLAUDECODE": "1", "BROWSER": "true"}
    for options in ([], ["--no-open"], ["--add-client", "editor"]):
        refused = cv("ui", *options, status=1, env=as_agent)
        assert (refused.stdout, "Only the user can open the app" in refused.stderr) == ("", True)
    assert not os.path.exists(paths.APP_TICKETS())
    assert clients.holder_of(token).name == "editor"


@pytest.mark.linux
def test_with_no_service_it_vouches_for_the_vaults_and_misses_no_change(served):
    session, _ = store(("user", "Hello"), title="Title 0")
    for number in range(20):
        assert served.ask("/app/sessions")[1]["sessions"][0]["title"] == f"Title {number}"
        file = Path(session.path)
        file.write_text(file.read_text().replace(f"Title {number}", f"Title {number + 1}"))
    with closing(sqlite3.connect(storage.address(storage.current(), "ro"), uri=True)) as index:
        wait_for(lambda: served.ask("/app/sessions") and index.execute("SELECT max(token) FROM vaults").fetchone()[0])


def test_a_killed_server_is_replaced_under_a_new_token(served):
    served.process.kill()
    served.process.wait()
    with Served() as second:
        assert second.ask("/app/ping", token=served.token)[0] == 401
        assert second.ask("/app/ping")[0] == 200


def test_it_leaves_when_idle(shop):
    with Served("--idle", "0.01") as server:
        assert server.process.wait(30) == 0
    assert instance.running() is None


def test_a_taken_port_is_explained(cv):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for how in (["--no-open"], []):
            told = cv("ui", *how, "--port", taken.getsockname()[1], status=1).stderr
            assert "Choose another with --port" in told
    cv("ui", "--port", "70000", status=2)


def test_the_browser_gets_a_ticket_that_works_once_and_never_the_token(chromium, shop, home, cv, monkeypatch):
    browser = home / "chromium"
    browser.write_text(f'#!/bin/sh\necho "$@" > {home}/arguments\n')
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    cv("log", "task", "Water the plants")
    try:
        printed = cv("ui", "--port", "0")
        server = instance.running()
        arguments = wait_for(lambda: (home / "arguments").exists() and (home / "arguments").read_text())
        assert server.token not in printed.stdout + printed.stderr + arguments
        assert server.token not in " ".join(psutil.Process(instance.PROCESS.running_pid()).cmdline())
        for expected in ("Water the plants", "This window is not signed in"):
            page = chromium.new_page()
            page.goto(arguments.strip().removeprefix("--app="))
            page.get_by_text(expected).wait_for()
            assert "ticket" not in page.url
            page.close()
    finally:
        cv("ui", "--stop")


def test_a_ticket_needs_this_users_connection_and_grows_old(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()) as peer:
        ports, uid = (peer.getsockname()[1], listener.getsockname()[1]), os.getuid()
        ticket, old = (app_window.TICKETS.issue("window", {}) for _ in range(2))
        for on_linux in (platform.LINUX, False):
            with monkeypatch.context() as patch:
                patch.setattr(platform, "LINUX", on_linux)
                assert app_window.is_own_connection(*ports)
                patch.setattr(os, "getuid", lambda: uid + 1)
                assert not app_window.sign_in(ticket, *ports)
        assert not app_window.sign_in("other", *ports)
        assert app_window.sign_in(ticket, *ports)
        assert not app_window.sign_in(ticket, *ports)
        os.utime(paths.state("ui", "tickets", f"window-{old}"), (0, 0))
        assert not app_window.sign_in(old, *ports)


def test_bad_requests_get_a_reason(served):
    store(("user", "Hello"))
    for path, body, status, reason in [
        ("/app/sessions?since=soonish", None, 400, "is not a date"),
        ("/app/sessions?limit=-1", None, 400, "whole number"),
        ("/app/sessions?project=nowhere", None, 422, "No project is called"),
        ("/app/events?type=poem", None, 400, "no type 'poem'"),
        ("/app/session?id=zzzzzzz", None, 422, "No session or event"),
        ("/app/brief?project=shop&budget=5", None, 400, "at least 200"),
        ("/app/log", {"project": "shop", "type": "task", "text": 5}, 400, "takes text"),
        ("/app/log", {"type": "task", "text": "Homeless"}, 400, "Choose a project"),
        ("/app/log", "[1]", 400, "one JSON object"),
        ("/app/log", "[" * 100_000, 400, "one JSON object"),
        ("/app/log", " " * (16 * 1024**2 + 1), 413, "16 MiB"),
    ]:
        answered, answer = served.ask(path, body)
        assert (answered, reason in answer["error"]) == (status, True), answer


def test_an_upload_is_in_no_file_even_after_a_kill():
    with Served() as server:
        assert server.ask("/app/upload?batch=1&name=walrus.md", b"walrus " * 9999, method="PUT")[0] == 200
        server.process.kill()
    assert files_holding("walrus") == list(Path(paths.data()).rglob("walrus*")) == []


def test_uploads_stay_in_their_folder_stream_and_have_a_limit(served):
    def put(name, content=b"x", **headers):
        return served.ask(f"/app/upload?batch=0123abcd&name={name}", content, method="PUT", **headers)[0]

    assert [put(name) for name in ("../x", "/x", "a/../../x", "", "a%00")] == [400] * 5
    assert put("huge", None, Content_Length=str(17 * 1024**3)) == 413
    before = psutil.Process(served.process.pid).memory_info().rss
    assert put("large", (bytes(1024**2) for _ in range(200)), Content_Length=str(200 * 1024**2)) == 200
    assert psutil.Process(served.process.pid).memory_info().rss - before < 60 * 1024**2
    assert b"Found nothing to import. dropped/large" in served.ask("/app/import", {"batch": "0123abcd"})[1]
    assert "no longer here" in served.ask("/app/import", {"batch": "0123abcd"})[1]["error"]


@pytest.mark.linux
def test_setup_adds_a_launcher_entry_that_starts_the_app(cv, home, monkeypatch):
    require("gio")
    entry, setup = home / ".local/share/applications/contextvault.desktop", ("setup", "--yes", "--no-service")
    cv(*setup)
    assert not entry.exists()  # no desktop
    browser = home / "browser"
    browser.write_text(f'#!/bin/sh\necho "$@" > {home}/arguments\n')
    browser.chmod(0o755)
    monkeypatch.setenv("WAYLAND_DISPLAY", "none")
    monkeypatch.setenv("CV_HOME", str(home / 'my "$data" 100%\\'))
    cv(*setup)
    assert "applications" not in cv(*setup).stdout
    with Served() as server:
        environment = {"HOME": str(home), "PATH": os.environ["PATH"], "BROWSER": str(browser)}
        subprocess.run(["gio", "launch", entry], env=environment, check=True)
        wait_for(lambda: (home / "arguments").exists() and server.origin in (home / "arguments").read_text())
        cv("uninstall", "--yes")
        assert server.process.wait(10) == 0
    assert not entry.exists()


def test_the_macs_app_runs_on_the_processor_that_cv_was_installed_for(macos, cv, home):
    cv("setup", "--yes", "--no-service")
    bundle = plistlib.loads((home / "Applications/ContextVault.app/Contents/Info.plist").read_bytes())
    assert bundle["LSArchitecturePriority"] == [os.uname().machine]


@pytest.mark.linux
def test_under_wsl_the_address_is_printed_for_the_windows_browser(cv, monkeypatch):
    monkeypatch.setenv("WSL_DISTRO_NAME", "Debian")
    monkeypatch.setenv("BROWSER", "true")  # as wslview would be
    with Served() as server:
        assert cv("ui").stdout.startswith(server.origin)
