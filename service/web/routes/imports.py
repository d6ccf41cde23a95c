"""Importing dropped files, and the agents' own history."""

import time
from collections.abc import Iterable, Iterator
from itertools import starmap
from typing import TypeVar

from service.operations import transfers
from service.web.calls import Call, endpoint
from vault.errors import CvError
from vault.importing.importer import explained
from vault.index import maintenance
from vault.index.filters import Filter

PROGRESS_SECONDS = 0.1
Item = TypeVar("Item")


def _counted(call: Call, items: Iterable[Item], noun: str, total: int | None = None) -> Iterator[Item]:
    told = 0.0
    for number, item in enumerate(items, 1):
        if time.monotonic() - told > PROGRESS_SECONDS:
            call.progress(f"{noun} {number:,}" + (f" of {total:,}" if total else ""))
            told = time.monotonic()
        yield item


@endpoint("POST", "/app/import", "lasting", takes_uploads=True)
def import_files(call: Call) -> object:
    near = call.project.id if call.projects else ""
    with open(call.values["batch"].fileno(), "rb", closefd=False) as packed:
        outcome = transfers.import_packed(
            call.user, packed, call.text("into"), near, lambda items: _counted(call, items, "Reading session")
        )
    if not outcome.understood:
        refused = list(starmap(explained, outcome.skipped + outcome.left_out))
        reasons = "".join(f" {name}: {reason}" for name, reason in refused[:3])
        raise CvError(f"Found nothing to import.{reasons or ' The archive holds no files.'}")
    call.progress("Indexing")
    maintenance.refresh()
    with call.user.open_index(None) as index:  # what is unchanged stays where it first went
        homes = {session.project for session in index.sessions(Filter(None)) if session.id in outcome.added}
    left_out = [{"path": name, "reason": reason} for name, reason in starmap(explained, outcome.left_out)]
    return outcome.as_json() | {"homes": sorted(homes.union(outcome.projects)), "left_out": left_out}


@endpoint("POST", "/app/import/agents", "lasting")
def import_agents(call: Call) -> object:
    return transfers.import_agents(call.user, lambda steps, total: _counted(call, steps, "Reading transcript", total))
