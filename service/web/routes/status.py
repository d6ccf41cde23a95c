"""How cv itself stands: its status, the pause, the index and the settings."""

from service.health import report
from service.operations import configuration
from service.operations.pause import set_paused
from service.web.calls import Call, endpoint
from vault import paths
from vault.index import maintenance
from vault.settings import mistakes


@endpoint("GET", "/app/status")
def status(_: Call) -> object:
    return report.status_lines()


@endpoint("POST", "/app/pause")
def pause(call: Call) -> object:
    return set_paused(call.flag("paused"))


@endpoint("GET", "/app/index")
def index(call: Call) -> object:
    damaged = call.index.damaged_files()
    return call.index.totals() | {"bytes": maintenance.size(), "damaged": damaged}


@endpoint("POST", "/app/index/rebuild", "job")
def rebuild(_: Call) -> object:
    return maintenance.rebuild()


@endpoint("POST", "/app/index/check", "job")
def check(_: Call) -> object:
    return maintenance.check()


@endpoint("GET", "/app/settings")
def settings(_: Call) -> object:
    listed, choices = configuration.listed(), configuration.choices()
    return {"file": paths.CONFIG(), "settings": listed, "choices": choices, "mistakes": mistakes()}


@endpoint("POST", "/app/settings")
def change_setting(call: Call) -> object:
    from service.operations import config_changes  # it is slow to load

    if call.flag("reset"):
        config_changes.reset(call.required("key"))
        return configuration.get(call.required("key"))
    return config_changes.change(call.required("key"), call.text("value"))
