"""The service itself, its jobs and its settings."""

from collections.abc import Iterator

import psutil

from service.health import Check, Line, scheduled_jobs
from service.system import notifications, service_process, service_records, units
from vault import paths, platform, service_link, times
from vault.settings import settings

_PING_ATTEMPTS = 100  # each waits a few milliseconds


def condition() -> Line:
    manager, pid = units.native(), service_process.running_pid()
    data: dict[str, object] = {"running": False, "unit": str(manager.file) if manager.installed() else None}
    if not pid and manager.serves_this_data():
        return Line("Service", "installed, but not running. `cv service start` starts it.", data, problem=True)
    if not pid:
        how = "cv service install" if manager.available() else "cv service run"
        return Line("Service", f"not running, so each command stores what is waiting. `{how}` starts it.", data)
    data |= {"running": True, "pid": pid}
    try:
        process = psutil.Process(pid)
        started, memory, state = times.iso(process.create_time()), process.memory_info().rss, process.status()
    except psutil.Error:  # out of sight, from inside a sandbox
        return Line("Service", "running.", data)
    data |= {"started_at": started, "memory_bytes": memory}
    if state == psutil.STATUS_STOPPED:
        return Line("Service", f"suspended. `kill -CONT {pid}` wakes it.", data, problem=True)
    return Line("Service", f"running (since {times.local(started)}, process {pid}, {memory >> 20} MB).", data)


def status() -> Iterator[Line]:
    yield condition()
    for text, moment in service_records.notices().items():
        yield Line("Notices", f"{times.local(times.iso(moment))}: {text}", {"time": times.iso(moment)})
    for name, failure in _failures():
        yield Line("Problems", failure, {"failed": name}, problem=True)


def checks() -> Iterator[Check]:
    yield _service_check()
    for _, failure in _failures():
        yield Check("Service", failure, "Remove that cause, and the service tries again. See `cv service logs`.")
    if settings().service.notify and not notifications.available():
        mend = "Install libnotify (libnotify-bin on Debian), or run `cv config set service.notify false`."
        text = f"{notifications.PROGRAM} is missing, so usage limits are not announced."
        yield Check("Notifications", text, mend, optional=True)


def _service_check() -> Check:
    manager, line = units.native(), condition()
    if not line.data["running"]:
        if manager.serves_this_data():
            return Check("Service", "It is installed, but not running.", "Run `cv service start`.")
        mend = "Run `cv service install`." if manager.available() else units.NO_MANAGER
        return Check("Service", "It is not running, so nothing is backed up or announced.", mend, optional=True)
    if manager.installed() and not manager.current():
        text = f"{manager.file} names other folders or programs than this shell does."
        return Check("Service", text, "If this shell's are right, run `cv service install`.", optional=True)
    if line.problem or (platform.LINUX and not any(service_link.answers() for _ in range(_PING_ATTEMPTS))):
        text = f"It runs, but does not answer on {paths.SERVICE_SOCKET()}."
        return Check("Service", text, "Run `cv service restart`.", optional=not line.problem)
    return Check("Service", f"It is {line.text}")


def _failures() -> Iterator[tuple[str, str]]:
    if service_process.running_pid():
        # Wrong settings are reported at first hand.
        yield from ((step, failure) for step, failure in service_records.failures().items() if step != "settings")
    for job in scheduled_jobs([]):
        if (record := service_records.record(job.name)).failure:
            yield job.name, f"The job {job.name} failed at {times.local(times.iso(record.failed))}: {record.failure}"
