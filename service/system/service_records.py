"""What the service notes for itself and for `cv status`: its jobs' outcomes, its failures and its notices.

They are separate files because different processes write them, and `cv forget` must empty only the notices.
"""

import time
from typing import NamedTuple

from vault import files, paths
from vault.errors import CvError

RETRY_SECONDS = 15 * 60
NOTICE_SECONDS, KEPT_NOTICES = 86400, 5


class JobRecord(NamedTuple):
    """Times are Unix seconds, or 0 for never."""

    succeeded: float = 0
    failed: float = 0
    failure: str = ""

    def seconds_until_due(self, every: float) -> float:
        """It goes by the wall clock, so that what sleep or shutdown made it miss is due at once."""
        last, wait = (self.failed, min(every, RETRY_SECONDS)) if self.failure else (self.succeeded, every)
        passed = time.time() - last
        return wait - passed if 0 <= passed < wait else 0  # a time in the future means that the clock was wrong


def record(name: str) -> JobRecord:
    try:
        saved = JobRecord(**files.read_json(_record_file(name), {}))
        return JobRecord(float(saved.succeeded), float(saved.failed), str(saved.failure))
    except (CvError, TypeError, ValueError):  # the job just runs again
        return JobRecord()


def note_success(name: str) -> None:
    files.write_json(_record_file(name), JobRecord(time.time())._asdict())


def note_failure(name: str, failure: str) -> None:
    files.write_json(_record_file(name), JobRecord(record(name).succeeded, time.time(), failure)._asdict())


def failures() -> dict[str, str]:
    """Each step of the running service that failed the last time, with the cause."""
    saved: dict[str, str] = files.read_json(paths.SERVICE_FAILURES(), {})
    return saved


def save_failures(failures: dict[str, str]) -> None:
    files.write_json(paths.SERVICE_FAILURES(), failures, durable=False)


def notices() -> dict[str, float]:
    """What a command would have told the user, had the service not caught up first, with the time of each."""
    try:
        saved = files.read_json(paths.LOGS("notices.json"), {})
        return {text: moment for text, moment in saved.items() if time.time() - moment < NOTICE_SECONDS}
    except (CvError, TypeError):
        return {}


def keep_notices(texts: list[str]) -> list[str]:
    """Returns those that are new."""
    kept = notices() if texts else {}
    if new := [text for text in texts if text not in kept]:
        latest = [*kept.items(), *((text, time.time()) for text in new)][-KEPT_NOTICES:]
        files.write_json(paths.LOGS("notices.json"), dict(latest), durable=False)
    return new


def _record_file(name: str) -> str:
    return paths.JOBS(f"{name}.json")
