import errno
import json
import os
import shutil
import signal
import sqlite3
import sys
import threading
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from service.daemon.children import Schedule
from service.health import storage as storage_part
from service.system import service_process, service_records
from tests.service.running import Codex
from tests.support import REPOSITORY, files_holding, store, wait_for
from vault import files, paths
from vault.index import maintenance, storage


def indexed(word):
    """Without a look-up, which would bring the index up to date by itself."""
    if not (build := storage.current()):
        return False
    with closing(sqlite3.connect(storage.address(build, "ro"), uri=True)) as index:
        return index.execute("SELECT count(*) FROM sessions WHERE title LIKE ?", [f"%{word}%"]).fetchone()[0]


def spool_command(name, folder, command):
    Path(files.make_folder(paths.SPOOL()), name).write_text(f"0\0{time.time()}\0\0{folder}\0{command}\0end")


def copy_of_cv(home):
    """Returns its folder, and the command that runs it."""
    root = home / "installed"
    for package in ("agent", "backup", "cv_cli", "service", "shellhooks", "vault"):
        shutil.copytree(REPOSITORY / package, root / package)
    code = f"import sys; sys.path.insert(0, {str(root)!r}); from cv_cli.launcher import main; sys.exit(main())"
    return root, [sys.executable, "-I", "-c", code]


def test_only_one_runs_and_it_stops_cleanly(cv, service):
    service.start()
    assert f"already running, as process {service.process.pid}" in cv("service", "run", status=1).stderr
    children = wait_for(service.children)

    assert cv("service", "stop").stdout == "The service is stopped.\n"
    assert service.stop() == (0, "")
    assert not any(child.is_running() for child in children)
    assert cv("service", "logs", "-n", "1").stdout.endswith("Stopped.\n")
    assert "was not running" in cv("service", "stop").stdout


def test_it_starts_again_after_a_kill_and_leaves_no_worker(service):
    children = wait_for(service.start().children)
    service.stop(signal.SIGKILL)
    assert service_process.running_pid() is None
    wait_for(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))
    service.start()


def test_it_stores_spooled_commands_from_before_and_after_its_start(shop, service):
    spool_command("1", shop, "make papaya")
    service.start()
    spool_command("2", shop, "make quince")
    wait_for(lambda: files_holding("papaya", paths.vaults()) and files_holding("quince", paths.vaults()))
    wait_for(lambda: not os.listdir(paths.SPOOL()))


def test_it_indexes_new_edited_and_deleted_files(shop, service):
    service.start()
    session, _ = store(("user", "papaya"))
    wait_for(lambda: indexed("papaya"))
    path = Path(session.path)
    path.write_text(path.read_text().replace("papaya", "quince"))
    wait_for(lambda: indexed("quince"))
    path.unlink()
    wait_for(lambda: not indexed("quince"))


def test_work_survives_a_killed_worker(shop, service):
    service.start()
    worker = wait_for(lambda: [child for child in service.children() if "worker" in " ".join(child.cmdline())])[0]
    worker.suspend()
    store(("user", "papaya"))
    time.sleep(0.3)
    worker.kill()
    wait_for(lambda: indexed("papaya"))


def test_the_service_itself_loads_nothing_heavy(cv, home, shop, service):
    (home / ".codex").mkdir()
    cv("follow")
    service.start()
    cv("config", "set", "service.index_check_hours", "5")
    transcript = Codex(shop).user("papaya")
    wait_for(lambda: indexed("papaya") and "index every 18000 s" in service.log())
    mapped = " ".join(region.path for region in psutil.Process(service.process.pid).memory_maps())
    assert transcript.said() == ["papaya"]
    assert "psutil" in mapped
    assert not [library for library in ("pydantic", "sqlite", "cryptography") if library in mapped]


def test_wrong_settings_leave_the_last_good_ones_in_force(cv, home, shop, service):
    (home / ".codex").mkdir()
    cv("config", "set", "capture.output_characters", "300")
    cv("follow")
    service.start()
    Path(paths.CONFIG()).write_text("[capture\noutput_characters = 9000\n")
    wait_for(lambda: "not valid TOML" in service.log())

    transcript = Codex(shop).call("exec_command", cmd="make").result("Process exited with code 0\n" + "word " * 1000)
    (command,) = wait_for(lambda: transcript.stored("command"))
    assert len(command.text) < 500
    assert "not valid TOML" in cv("status").stdout

    Path(paths.CONFIG()).write_text("[service]\nindex_check_hours = 2\n")
    wait_for(lambda: "index every 7200 s" in service.log())


@pytest.mark.parametrize(
    ("record", "due"),
    [
        ({}, True),
        ({"succeeded": -3000}, False),
        ({"succeeded": -4000}, True),
        ({"succeeded": +4000}, True),
        ({"succeeded": -9000, "failed": -60, "failure": "No room."}, False),
        ({"succeeded": -9000, "failed": -1000, "failure": "No room."}, True),
    ],
)
def test_what_is_due(record, due):
    absolute = {key: value if key == "failure" else time.time() + value for key, value in record.items()}
    assert (service_records.JobRecord(**absolute).seconds_until_due(3600) == 0) == due


def test_a_missed_job_runs_on_waking_and_mends_the_index(shop, service):
    store(("user", "papaya " + " ".join(f"word{n}" for n in range(9000))))
    service.start()
    wait_for(lambda: "The job index is done" in service.log() and indexed("papaya"))
    build = storage.current()
    database = max(Path(storage.folder(build)).iterdir(), key=lambda path: path.stat().st_size)
    database.write_bytes(b"damage" * 9000)
    assert maintenance.check()

    files.write_json(paths.state("jobs", "index.json"), {"succeeded": time.time() - 3 * 86400})
    service.tick()
    wait_for(lambda: service.log().count("The job index is done") == 2)
    assert storage.current() != build
    assert indexed("papaya")
    assert service.log().count("The job tidy is done") == 1


def test_a_job_starts_at_its_time_between_two_ticks(service):
    due = time.time() + 3
    files.write_json(paths.JOBS("tidy.json"), {"succeeded": due - 86400})
    service.start()
    wait_for(lambda: "The job tidy is done" in service.log(), 30)
    assert service_records.record("tidy").succeeded >= due


def test_stopping_just_as_a_job_falls_due_is_quiet(monkeypatch):
    schedule, crashes, is_starting = Schedule(SimpleNamespace(call=print)), [], threading.Event()

    def start_slowly(*_):
        is_starting.set()
        time.sleep(0.3)

    monkeypatch.setattr(threading, "excepthook", crashes.append)
    monkeypatch.setattr("apscheduler.executors.base.BaseExecutor.submit_job", start_slowly)
    schedule.plan({"never run before": 60})
    assert is_starting.wait(30)
    schedule.close()
    assert crashes == []


def test_a_failing_job_stops_no_other_and_quotes_nothing(home, service):
    root, command = copy_of_cv(home)
    (root / "service/health/aa_unloadable.py").write_text("raise ValueError('papaya')\n")
    (root / "service/health/ab_failing.py").write_text(
        "import os, time\nfrom service.health import Job\n"
        "def jobs():\n"
        "    yield Job('raises', 60, lambda: int('papaya'))\n"
        "    yield Job('dies', 60, lambda: os._exit(7))\n"
        "    yield Job('hangs', 60, lambda: time.sleep(600))\n"
    )
    service.start(command)
    expected = ("index is done", "tidy is done", "raises failed: ValueError at ab_failing.py:4", "status 7")
    wait_for(lambda: all(text in service.log() for text in expected))
    assert not files_holding("papaya")

    children = service.children()
    assert service.stop() == (0, "")
    assert not any(child.is_running() for child in children)
    assert service_records.record("hangs").seconds_until_due(60) == 0


def test_an_upgrade_takes_over_the_running_service(home, service):
    root, command = copy_of_cv(home)
    service.start(command)
    wait_for(lambda: "index is done" in service.log() and "tidy is done" in service.log())
    (root / "vault/__init__.py").write_text('__version__ = "99.0.0"\n')
    (root / "service/daemon/loop.py").rename(home / "loop.py")  # half-way through
    (attempts := home / "attempts").touch()
    (root / "service/daemon/loop.py").write_text(f"open({str(attempts)!r}, 'a').write('x')\nraise ImportError\n")
    for count in (1, 2):  # a second attempt to import it shows that the service outlived the first
        service.tick()
        wait_for(lambda count=count: len(attempts.read_text()) >= count)
    assert service.process.poll() is None
    assert "Starting again" not in service.log()
    (home / "loop.py").rename(root / "service/daemon/loop.py")
    service.tick()
    wait_for(lambda: f"Started cv 99.0.0, as process {service.process.pid}" in service.log())
    wait_for(lambda: service_process.running_pid() == service.process.pid)


def test_it_recovers_when_the_data_folder_is_deleted(shop, service):
    service.start()
    wait_for(lambda: "index is done" in service.log() and "tidy is done" in service.log())
    shutil.rmtree(paths.data())
    service.tick()
    wait_for(lambda: service_process.running_pid() == service.process.pid)
    store(("user", "papaya"))
    wait_for(lambda: indexed("papaya"))


def test_the_log_is_private_and_rotated(cv, service):
    files.write_atomically(service_process.log_file(), "an old line\n" * 50_000)
    service.start()
    wait_for(lambda: "Started" in files.read_text(service_process.log_file()))
    assert os.stat(service_process.log_file()).st_size < 2000
    assert os.stat(service_process.log_file()).st_mode & 0o777 == 0o600
    assert "an old line" in cv("service", "logs").stdout


def test_a_failure_shows_in_status_until_it_is_over(cv, shop, service):
    cv("follow")
    service.start()
    Path(paths.state("follow.json")).write_text("{")
    wait_for(lambda: "follow" in service_records.failures())
    assert any("follow.json is damaged" in problem["text"] for problem in cv.json("status")["problems"])
    Path(paths.state("follow.json")).write_text(json.dumps({}))
    service.tick()
    wait_for(lambda: not service_records.failures())


def test_a_notice_that_the_service_took_reaches_the_user(cv, service):
    files.write_json(paths.state("forgetting.json"), {"sessions": [], "events": [], "project": "", "text": True})
    service.start()
    wait_for(lambda: "was interrupted" in service.log())
    assert "was interrupted" in cv.json("status")["notices"][0]["text"]


def test_only_abandoned_temporary_files_are_removed(shop):
    session, _ = store(("user", "papaya"))
    old, young = (Path(session.path).with_name(f".{name}{files.TEMPORARY_SUFFIX}") for name in ("old", "young"))
    old.touch()
    young.touch()
    for path in (old, session.path):
        os.utime(path, (0, 0))
    storage_part.remove_abandoned_files()
    assert (old.exists(), young.exists(), os.path.exists(session.path)) == (False, True, True)


def test_on_a_mac_a_transcript_that_is_held_open_is_taken_at_the_next_tick(macos, cv, home, shop, service):
    (home / ".codex").mkdir()
    cv("follow")
    service.start()
    transcript = Codex(shop).user("papaya")
    wait_for(transcript.said)
    with transcript.path.open("a"):
        transcript.agent("quince")
        service.tick()
        wait_for(lambda: transcript.said() == ["papaya", "quince"])


def test_a_service_that_starts_on_a_full_disk_can_be_found(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "pwrite", full)
    service_process.claim()
    assert service_process.running_pid() is None
    service_process.PROCESS.announce()
    assert service_process.running_pid() == os.getpid()
    service_process.PROCESS.release()
