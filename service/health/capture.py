"""What is being recorded."""

from collections.abc import Iterator

from service.follow.rules import Rules
from service.health import Check, Line
from vault import runs, times
from vault.store import exclusions


def status() -> Iterator[Line]:
    if since := exclusions.paused_since():
        yield Line("Paused", f"since {times.local(since)}. Nothing is recorded until `cv resume`.", {"since": since})
    for run in filter(lambda run: run.agent, runs.all_runs()):
        data = {"agent": run.agent, "pid": run.pid, "folder": run.folder, "sessions": run.sessions}
        if run.is_running():
            text = f"{run.agent} in {run.folder}, since {times.local(times.iso(run.started))} (process {run.pid})"
            yield Line("Running", text, data | {"started_at": times.iso(run.started)})
        if run.failure:
            yield Line("Problems", f"Capture of {run.agent} in {run.folder} is behind: {run.failure}", data, True)
    yield Line("Recording", "agents started with `cv run` or `cv switch`, and what you log or import", {"what": "runs"})
    for line in following():
        yield Line("Recording", line.text, line.data)


def following() -> Iterator[Line]:
    rules = Rules()
    if rules.all_since:
        but = f", except in {', '.join(rules.excluded_folders)}" if rules.excluded_folders else ""
        data = {"what": "follow", "all": True, "since": rules.all_since, "excluded": rules.excluded_folders}
        yield Line("Following", f"every agent in every project, since {times.local(rules.all_since)}{but}", data)
        return
    for project, since in rules.followed_projects():
        folders = project.working_copies()
        if any(map(rules.since, folders)):  # else an exclusion has come to cover it
            tops = tuple(f"{folder}/" for folder in folders)
            below = [folder for folder in rules.excluded_folders if folder.startswith(tops)]
            but = f", except in {', '.join(below)}" if below else ""
            data = {"what": "follow", "project": project.name, "since": since, "excluded": below}
            yield Line("Following", f"every agent in {project.name}, since {times.local(since)}{but}", data)


def checks() -> Iterator[Check]:
    list(following())  # raises if the rules are damaged
    if since := exclusions.paused_since():
        yield Check("Capture", f"Paused since {times.local(since)}.", "Run `cv resume`.", optional=True)
    for run in runs.all_runs():
        if run.failure:
            text = f"Capture of {run.agent} in {run.folder} is behind: {run.failure}"
            yield Check("Capture", text, "Remove that cause, and the next command stores the rest.")
