"""Grants and clients. Only the app's own token reaches these, so no client can approve itself."""

from service.operations import consent, grants
from service.operations.grants import Client, Grant
from service.web import clients
from service.web.calls import Call, endpoint


@endpoint("GET", "/app/grants")
def listed(_: Call) -> object:
    return {"grants": [_described(grant) for grant in grants.listed()], "clients": clients.names()}


def _described(grant: Grant) -> dict[str, str]:
    scope = grant.scope or grants.scope_named(grant.asked_for)
    return grant.as_json() | {"scope": scope, "scope_title": grants.scope_title(scope) if scope else ""}


@endpoint("POST", "/app/grants/approve")
def approve(call: Call) -> object:
    """`scope` is what the user was shown."""
    user = call.user
    user.yes = True  # the button is the answer
    return consent.approve(user, call.required("id"), _span(call), shown=call.text("scope"))


@endpoint("POST", "/app/grants/give")
def give(call: Call) -> object:
    client = Client(clients.KIND, call.choice("name", clients.names()))
    access = grants.WRITE if call.flag("write") else grants.READ
    return consent.give(call.user, client, call.required("scope"), access, _span(call))


def _span(call: Call) -> str:
    """`days` 0 means no expiry."""
    days = call.number("days", grants.DEFAULT_SECONDS // grants.DAY)
    return f"{days}d" if days else "always"


@endpoint("POST", "/app/grants/deny")
def deny(call: Call) -> object:
    return grants.deny(call.required("id"))


@endpoint("POST", "/app/grants/revoke")
def revoke(call: Call) -> object:
    return grants.revoke(call.required("id"))


@endpoint("POST", "/app/clients/add")
def add_client(call: Call) -> object:
    return {"token": clients.add(call.required("name").strip(), replace=False)}


@endpoint("POST", "/app/clients/remove")
def remove_client(call: Call) -> None:
    clients.remove(call.required("name"))
