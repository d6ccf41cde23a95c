"""The child that stores and indexes for the service. Each line on its input asks for a round of steps."""

import json
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

from service import follow, health
from service.follow.capture import FollowedCapture
from service.operations import limit_notices
from service.operations.catchup import catch_up
from service.system import service_records
from shellhooks import loaders
from vault.errors import CvError, describe
from vault.index import maintenance
from vault.projects.registry import Project
from vault.settings import mistakes

LONGEST_ROUND_SECONDS = 1800  # a worker that hangs then ends, and the service starts another
_CAPTURE = FollowedCapture()  # one for the worker's life, which remembers how far it has read


def main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a stray print must not pass for a reply
    for line in sys.stdin:
        signal.alarm(LONGEST_ROUND_SECONDS)
        request = json.loads(line)
        reply = {name: _attempt(step, request[name]) for name, step in STEPS.items() if name in request}
        print(json.dumps(reply), file=replies, flush=True)
        signal.alarm(0)


def _attempt(step: Callable[[Any], object], items: list[Any]) -> dict[str, object]:
    try:
        return {"result": step(items)}
    except Exception as error:
        return {"failure": describe(error)}


def _plan(_: object) -> dict[str, float]:
    """A part that cannot list its jobs is reported by `cv status` and `cv doctor`."""
    return {job.name: job.every for job in health.scheduled_jobs([])}


def _settings(_: object) -> None:
    loaders.refresh()
    for mistake in mistakes():
        raise CvError(mistake)


def _catch_up(_: object) -> list[str]:
    return service_records.keep_notices(catch_up())


def _follow(transcripts: list[list[str] | None]) -> None:
    if None in transcripts:
        follow.store_all()
    else:
        _CAPTURE.store([(agent, path) for agent, path in filter(None, transcripts)])


STEPS: dict[str, Callable[[Any], object]] = {
    "catch_up": _catch_up,
    "follow": _follow,
    "index": lambda projects: maintenance.refresh([Project(name) for name in projects]),
    "notify": lambda projects: limit_notices.notify([Project(name) for name in projects]),
    "settings": _settings,
    "plan": _plan,
}
