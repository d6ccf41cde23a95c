"""Briefs for a chat site's composer. One waits for its tab, whose address has the ticket that claims it."""

from service.browser_host import access, sites
from service.operations.catchup import catch_up
from service.system.tickets import Tickets
from vault import paths
from vault.errors import CvError

_TICKETS = Tickets(paths.BROWSER_BRIEFS, life_seconds=15 * 60)


def brief(site: str, session: str = "", project: str = "", query: str = "", ticket: bool = True) -> dict[str, str]:
    """Of a session, or else of where a granted project stands."""
    from service.operations import briefs

    sites.checked(site)
    catch_up()
    named, budget = "" if session else access.project_with_id(project).id, sites.budget(site)
    made, home, *_ = briefs.make(
        access.CLIENT, named, session=session, query=query, budget=budget, target=sites.BRIEF_TARGET
    )
    if not (made and home):
        place = home.name if home else "the library"
        raise CvError(f"Nothing in {place} {'bears on that' if query else 'describes the work yet'}.")
    described = made.session.id if made.session else ""
    return {"text": made.text, "session": described, "url": address_for(site, made.text, described) if ticket else ""}


def address_for(site: str, text: str, session_id: str) -> str:
    """The address of a new chat on the site, in which the extension claims this brief."""
    return f"{sites.SITES[site].new_chat}#cv={_TICKETS.issue(site, {'text': text, 'session': session_id})}"


def claim(site: str, ticket: str) -> dict[str, str]:
    if not (waiting := _TICKETS.redeem(sites.checked(site), ticket)):
        raise CvError("This brief was used already, or has expired. Paste it from the clipboard, or make it again.")
    return waiting
