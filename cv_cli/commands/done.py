"""Close tasks, problems or rules, so that lists and briefs leave them out.

It takes several ids. Words after them are a note on how they ended. An agent can close only what an agent logged.

Example:
  cv done 4f7kq2m
  cv done 4f7kq2m "The pool was too small"
"""

import re

from cv_cli import lookup, output
from cv_cli.caller import CommandCaller
from cv_cli.parser import Arguments, Parser
from service.operations import endings
from vault import ids
from vault.errors import CvError
from vault.events import Event
from vault.projects.registry import Project

# As cv prints ids: in base 32, here with a digit, and with a letter that no commit's hash has.
_PRINTED_ID = re.compile(r"(?=.*\d)(?=.*[g-z])([0-9a-hjkmnp-tv-z]{7}|[0-9a-hjkmnp-tv-z]{12})")


def configure(parser: Parser) -> None:
    parser.add_argument("id", help="as `cv tasks` or `cv problems` shows it")
    parser.add_argument("words", nargs="*", metavar="ID|NOTE", help="more ids, and then how they ended")
    parser.add_project()
    parser.add_json()


def run(args: Arguments) -> None:
    lookup.store_waiting()
    caller, near, words = CommandCaller(), lookup.chosen_projects(args), list(args.words)
    named = [endings.find(caller, args.id, near)]
    while words and (further := _further_entry(caller, words[0], near)):
        named.append(further)
        del words[0]
    entries, note = list({entry.id: entry for entry in named}.values()), " ".join(words)
    results = endings.close(caller, entries, note)
    closed = list(filter(None, results))
    lines = []
    for entry, ending in zip(entries, results, strict=True):
        what = f"{entry.type} [{ids.citation(entry.id)}]"
        told = f"Closed {what}" if ending else f"The {what} is already {entry.state}"
        lines.append(f"{told}: {output.one_line(entry.text, 100)}")
    if note.strip():
        lines.append(f"Note: {output.one_line(closed[0].text, 100)}" if closed else "The note is logged by itself.")
    output.result(closed, *lines, as_json=args.json)


def _further_entry(caller: CommandCaller, word: str, near: list[Project]) -> Event | None:
    """None if the word begins the note. A mistyped id is an error, so that it does not pass for one."""
    typed = word.strip("[],").lower()
    if " " in typed or (typed.isalpha() and len(typed) < ids.CITATION_LENGTH):  # a short word may start an id by chance
        return None
    try:
        return endings.find(caller, typed, near)
    except CvError as error:
        if _PRINTED_ID.fullmatch(typed):
            raise CvError(f"{error} Nothing was closed. If it begins the note, quote the whole note.") from None
        return None
