"""A hand-off as a text that the user corrects before it goes."""

import re
from collections.abc import Callable

from vault import ids
from vault.brief.prepare import Brief
from vault.brief.turns import Turn, alternating, quoted
from vault.errors import CvError
from vault.store.sanitizer import BRIEF_END, BRIEF_START, clean_text

_GUIDE = """\
Change or delete anything below, then save and quit. The next agent gets what is left, and the vault stays as it is.
Each line of ==== starts a turn. These two lines are not sent. To call the hand-off off, save an empty file.
"""
_ENDING = "(The conversation that was carried over ends here.)"


def edit(brief: Brief, in_editor: Callable[[str], str]) -> None:
    """Make the brief say what the user leaves of its turns, masked again."""
    key = ids.random_id()  # so that no captured line can pass for the start of a turn
    draft = _GUIDE + "".join(f"\n==== {turn.role} {key} ====\n{turn.text}\n" for turn in brief.turns)
    if (edited := in_editor(draft).replace("\r\n", "\n")) == draft:
        return
    before, *parts = re.split(rf"(?m)^[ \t]*=+ *(user|agent) {key} *=+[ \t]*$", edited)
    blocks = [Turn("user", "\n".join(line for line in before.splitlines() if line not in _GUIDE.splitlines()))]
    for role, text in zip(parts[::2], parts[1::2], strict=True):
        blocks.append(Turn("user" if role == "user" else "agent", text))
    if not (blocks := [Turn(role, clean_text(text.strip("\n"))) for role, text in blocks if text.strip()]):
        raise CvError("The hand-off was left empty, so nothing is started.")
    brief.turns = alternating(blocks if blocks[-1].role == "agent" else [*blocks, Turn("agent", _ENDING)])
    said = "".join(f"\n{turn.role.title()}:\n{quoted(turn.text)}\n" for turn in brief.turns)
    brief.text, brief.is_edited = f"{BRIEF_START}\n\n## Conversation\n{said}\n{BRIEF_END}\n", True
