"""Imports, the index and the settings."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from service import configuration
from service.web.calls import Call, Endpoint
from vault import paths
from vault.errors import CvError
from vault.index import maintenance, queries
from vault.projects import registry
from vault.settings import config_file

PROGRESS_SECONDS = 0.1
Item = TypeVar("Item")


def counted(call: Call, items: Iterable[Item], noun: str, total: int | None = None) -> Iterator[Item]:
    told = 0.0
    for number, item in enumerate(items, 1):
        if time.monotonic() - told > PROGRESS_SECONDS:
            call.progress(f"{noun} {number:,}" + (f" of {total:,}" if total else ""))
            told = time.monotonic()
        yield item


def import_files(call: Call) -> object:
    from vault.importing.importer import import_dropped

    with open(call.values["batch"].fileno(), "rb", closefd=False) as packed:
        outcome = import_dropped(
            packed,
            lambda: call.project if call.projects else registry.personal(),
            progress=lambda items: counted(call, items, "Reading session"),
        )
    if not outcome.understood:
        reasons = "".join(f" {name}: {reason}" for name, reason in (outcome.skipped + outcome.left_out)[:3])
        raise CvError(f"Found nothing to import.{reasons}")
    call.progress("Indexing")
    maintenance.refresh()
    return outcome


def import_agents(call: Call) -> object:
    from agent.backfill import import_history

    return import_history(progress=lambda steps, total: counted(call, steps, "Reading transcript", total))


def index(call: Call) -> object:
    damaged = queries.damaged_files(call.index)
    return maintenance.totals(call.index) | {"bytes": maintenance.size(), "damaged": damaged}


def rebuild(_: Call) -> object:
    return maintenance.rebuild()


def check(_: Call) -> object:
    return maintenance.check()


def settings(_: Call) -> object:
    return {"file": paths.config_file(), "settings": configuration.listed(config_file.load())}


def change_setting(call: Call) -> object:
    if call.flag("reset"):
        configuration.reset(call.required("key"))
        return configuration.get(call.required("key"))
    return configuration.change(call.required("key"), call.text("value"))


ENDPOINTS = [
    Endpoint("POST", "/app/import", import_files, "streamed", takes_uploads=True),
    Endpoint("POST", "/app/import/agents", import_agents, "streamed"),
    Endpoint("GET", "/app/index", index),
    Endpoint("POST", "/app/index/rebuild", rebuild, "job"),
    Endpoint("POST", "/app/index/check", check, "job"),
    Endpoint("GET", "/app/settings", settings),
    Endpoint("POST", "/app/settings", change_setting),
]
