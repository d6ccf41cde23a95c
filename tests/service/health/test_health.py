import os
import signal
import subprocess
import time
from pathlib import Path

from service.system import service_records, units
from tests.service.running import Claude, Codex
from tests.support import CV, store, wait_for
from vault import files, paths, runs
from vault.index import storage


def findings(cv, state, status=0):
    checks = cv.json("doctor", status=status)
    return "\n".join(f"{check['text']} {check['mend']}" for check in checks if check["state"] == state)


def test_a_new_machine_has_no_problem(cv):
    status = cv.json("status")
    assert (status["problems"], status["last_event"], status["service"][0]["running"]) == ([], [], False)
    assert findings(cv, "failed") == ""


def test_status_says_what_is_recorded_and_where(cv, shop, service):
    assert "every agent" not in cv("status").stdout
    cv("follow")
    cv("log", "commands", "on")
    store(("user", "papaya"))
    cv("log", "decision", "quince")
    service.start()

    status = cv.json("status")
    recording = [line["text"] for line in status["recording"]]
    assert [text for text in recording if text.startswith("every agent in shop, since")]
    assert [text for text in recording if "commands" in text and "shop" in text]
    assert len(os.listdir(status["project"][0]["path"] + "/sessions")) == status["project"][0]["sessions"] == 2
    assert status["service"][0]["pid"] == service.process.pid
    assert status["last_event"][0]["type"] == "decision"


def test_status_shows_a_wrapped_program(cv, shop):
    with subprocess.Popen([CV, "run", "cat"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL):
        wait_for(runs.running)
        assert f"cat in {shop}" in cv.json("status")["running"][0]["text"]


def test_pause_comes_first_and_keeps_later_imports_out(cv, shop):
    assert "is paused" in cv("pause").stdout
    assert "already paused" in cv("pause").stdout
    assert cv("status").stdout.startswith("Paused")
    assert "cv resume" in findings(cv, "warning")
    transcript = Claude(shop).user("papaya")
    cv("resume")
    assert "not paused" in cv("resume").stdout
    transcript.user("quince")
    cv("import", "--agents")
    assert transcript.said() == ["quince"]


def test_wrong_settings_stop_neither_pause_status_nor_doctor(cv, shop):
    store(("user", "papaya"))
    files.write_atomically(paths.CONFIG(), "[brief]\nbudgte = 900\n")
    cv("pause")
    status = cv.json("status")
    assert status["paused"]
    assert status["last_event"]
    assert ["the nearest is 'brief.budget'" in problem["text"] for problem in status["problems"]] == [True]
    assert findings(cv, "failed", status=1).count("cv config edit") == 1


def test_settings_that_were_never_good_get_one_mend(cv):
    files.write_atomically(paths.CONFIG(), "[brief]\nbudgte = 900\n")
    assert findings(cv, "failed", status=1).count("cv config edit") == 1


def test_documents_do_not_count_as_sessions(cv, shop):
    store(("user", "papaya"))
    Path("notes.md").write_text("quince")
    cv("import", "notes.md")
    status = cv.json("status")
    assert [each[0]["sessions"] for each in (status["vaults"], status["project"], cv.json("projects"))] == [1, 1, 1]


def test_unknown_record_kinds_are_named(cv, shop):
    session = Codex(shop).record("hologram", text="lychee").record("hologram", text="plum")
    assert "hologram (2)" in findings(cv, "failed", status=1)  # before anything is stored, and with no message at all
    session.user("Pick the fruit.")
    cv("import", "--agents")
    assert [problem["unknown"] for problem in cv.json("status")["problems"]] == [{"hologram": 2}]


def test_doctor_names_a_mend_that_works_for_permissions(cv, shop):
    store(("user", "papaya"))
    os.chmod(paths.vaults(), 0o755)
    subprocess.run(findings(cv, "failed", status=1).split("`")[1], shell=True, check=True)
    assert findings(cv, "failed") == ""


def test_doctor_names_a_mend_that_works_for_the_index(cv, shop):
    store(("user", "papaya"))
    cv("list")
    with storage.writing(storage.current()) as index:
        # Where a look-up runs into damage, it mends it by itself.
        index.execute("CREATE TABLE t AS SELECT 1 AS n")
        index.execute("CREATE INDEX lacking ON t (n) WHERE n > 5")
        index.execute("PRAGMA writable_schema = 1")
        index.execute("UPDATE sqlite_master SET sql = replace(sql, '> 5', '> 0') WHERE name = 'lacking'")
    cv(*findings(cv, "failed", status=1).split("`")[1].split()[1:])
    assert findings(cv, "failed") == ""


def test_a_damaged_session_and_a_failed_job_are_named(cv, shop):
    session, _ = store(("user", "papaya"))
    Path(session.path).write_bytes(b"\0" * 100)
    service_records.note_failure("tidy", "No room.")
    for report in (cv("status").stdout, findings(cv, "failed", status=1)):
        assert session.path in report
        assert f"The job tidy failed at {time.strftime('%Y')}" in report


def test_a_stopped_or_suspended_service_is_a_fault(cv, service):
    for path in (str(units.native().file), paths.state("installed-unit")):
        files.write_atomically(path, units.native().content())
    assert "cv service start" in findings(cv, "failed", status=1)
    service.start()
    assert "running (since" in findings(cv, "ok")
    service.process.send_signal(signal.SIGSTOP)
    assert "suspended" in cv("status").stdout
    assert "cv service restart" in findings(cv, "failed", status=1)
    assert "is stopped" in cv("service", "stop").stdout


def test_doctor_notices_that_a_login_shell_lacks_cv(cv, home, monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/bash")
    (profile := home / ".bash_profile").write_text("PATH=/nowhere\n")
    (mend,) = [check["mend"] for check in cv.json("doctor") if check["name"] == "PATH"]
    assert mend.endswith("~/.bash_profile.")
    profile.write_text(f"PATH=/nowhere\n{mend.split('`')[1]}\n")
    assert "login shell" not in findings(cv, "warning")
