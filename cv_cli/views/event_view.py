"""How events and hits look in a terminal. Their text is indented, so that it cannot pass for a heading of ours."""

from typing import TYPE_CHECKING

from cv_cli import output
from cv_cli.output import BOLD, CYAN, DIM, RED, YELLOW, Styled, styled
from vault import ids, times
from vault.events import Event

if TYPE_CHECKING:
    from vault.search.hits import Hit

TITLE_LENGTH = 48


def heading(event: Event, *, origin: bool = True, project: bool = False) -> Styled:
    """`origin` adds the source, and `project` the project's name."""
    marks = [event.state] if event.state else []
    if event.data.get("exit_code"):
        marks.append(f"exit {event.data['exit_code']}")
    if "awaits" in event.data:
        marks.append("no result")
    if event.data.get("inferred"):
        marks.append(f"inferred from {event.data.get('basis')}")
    elif event.type != "command" and event.data.get("by") == "agent":
        marks.append("by the agent")
    place = [event.place or times.local(event.time)]
    if event.shared_by or (origin and not event.place):
        place.append(event.origin)
    if project:
        place.append(event.project)
    parts = [
        styled(f"[{ids.citation(event.id)}]", YELLOW),
        styled(event.type, f"{BOLD};{CYAN}"),
        *([styled(f"({', '.join(marks)})", RED)] if marks else []),
        styled(" · ".join(place), DIM),
    ]
    return Styled(" ".join(parts))


def print_event(event: Event, *, origin: bool = True, project: bool = False) -> None:
    output.say(heading(event, origin=origin, project=project))
    text = event.text.strip("\n")
    if event.type == "problem" and event.data.get("command"):  # one logged by hotkey knows the command that failed
        text += f"\n$ {event.data['command']}"
    output.say("    " + text.replace("\n", "\n    "), "\n")


def print_hit(hit: "Hit", length: int, *, project: bool, one_line: bool) -> None:
    title = "" if hit.event.place else styled(f" · {output.one_line(hit.title, TITLE_LENGTH)}", DIM)
    output.say(heading(hit.event, project=project), title)
    pieces = [
        (_squeezed(text) if one_line else text.replace("\n", "\n    "), is_match)
        for text, is_match in hit.highlighted(length)
    ]
    output.say("    ", *(styled(text, f"{BOLD};{RED}") if is_match else text for text, is_match in pieces), "\n")


def _squeezed(text: str) -> str:
    """Each run of white space as one space, also at the ends."""
    return " ".join(f"|{text}|".split())[1:-1]
