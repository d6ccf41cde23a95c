"""`cv switch` to a chat site."""

import os
import webbrowser

from cv_cli import brief_flags, clipboard, output
from cv_cli.parser import Arguments
from service.browser_host import briefs, registration, sites
from service.system import editor
from vault import platform
from vault.brief.prepare import save
from vault.errors import CvError, UsageError, explain
from vault.store.sanitizer import clean_text


def switch(site: str, args: Arguments, further: list[str]) -> None:
    title, address = sites.SITES[site]
    if args.then is not None:
        raise UsageError(f"--then needs a coding agent: cv cannot tell when {title} meets a limit.")
    if further:
        raise UsageError(f"{title} takes no arguments. cv's own flags go before its name.")
    args.budget = sites.budget(site, args.budget)
    if not (brief := brief_flags.make_brief(args, args.query, onwards=True, target=sites.BRIEF_TARGET).brief):
        raise CvError(f"Nothing captured here describes the work yet, so there is no brief for {title}.")
    if args.edit:
        brief.text = clean_text(editor.edit_text(brief.text, "hand-off.md"))
        if not brief.text.strip():
            raise CvError("The hand-off was left empty, so nothing is opened.")
    path = save(brief)
    try:
        output.notice(clipboard.copy(brief.text))
    except CvError as error:
        output.notice(f"{explain(error)} The brief is in {path}")
    if registration.registered():
        address = briefs.address_for(site, brief.text, brief.session.id if brief.session else "")
        advice = f"The extension fills the message box if you have allowed it on {title}. If not, paste the brief."
    else:
        advice = "Paste the brief into the message box. With the browser extension (`cv setup`), that is done for you."
    output.notice(f"{'Opened' if _open(address) else 'Open'} {title}. {advice} Nothing is sent for you.")
    output.say(address)


def _open(address: str) -> bool:
    """With no desktop, `webbrowser` would start a text browser in this terminal."""
    return (platform.has_desktop() or bool(os.environ.get("BROWSER"))) and webbrowser.open(address)
