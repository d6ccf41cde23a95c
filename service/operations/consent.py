"""The user's yes to a grant. Nobody else can give it, and the user first sees what it is for."""

from service.operations import grants
from service.operations.caller import Caller
from service.operations.grants import Access, Client, Grant
from vault import times
from vault.dates import parse_duration
from vault.errors import CvError

_FOR_EVER = ("always", "ever", "forever")


def approve(caller: Caller, request_id: str, span: str, shown: str | None = None) -> Grant | None:
    """Grants a request for a `span` such as 8h or always. `shown` is the scope that the user has seen, if any."""
    asked, seconds = grants.find(request_id), _seconds(span)
    caller.require_user("grant access", in_person=True)
    if shown not in (None, grants.scope_named(asked.asked_for)):
        raise CvError(f"'{asked.asked_for}' now names another project. Look at the request again.")
    scope = asked.scope or _scope(asked.asked_for)
    program = f", which calls itself {asked.program}," if asked.program else ""
    place = f" from {asked.folder}" if asked.folder else ""
    caller.tell(f"{asked.client}{program} asked{place} at {times.local(asked.time)}.")
    if asked.reason:
        caller.tell(f"Its own words: “{asked.reason}”")
    agreed = _agrees(caller, asked.client, asked.access, scope, span)
    return grants.approve(asked.id, scope, seconds) if agreed else None


def give(caller: Caller, client: Client, named: str, access: Access, span: str) -> Grant | None:
    """As `approve`, with no request. Either returns None if the user says no."""
    seconds = _seconds(span)
    caller.require_user("grant access", in_person=True)
    scope = _scope(named)
    return grants.give(client, scope, access, seconds) if _agrees(caller, client.id, access, scope, span) else None


def _agrees(caller: Caller, client_id: str, access: str, scope: str, span: str) -> bool:
    lasting = "until you revoke it" if _seconds(span) is None else f"for {span}"
    return caller.confirm(f"Let {client_id} {access} {grants.scope_title(scope)}, wherever it runs, {lasting}?")


def _scope(named: str) -> str:
    if not (scope := grants.scope_named(named)):
        raise CvError(f"No project is called '{named}' or lies there. `cv projects` lists them.")
    return scope


def _seconds(span: str) -> float | None:
    return None if span.strip().lower() in _FOR_EVER else parse_duration(span)
