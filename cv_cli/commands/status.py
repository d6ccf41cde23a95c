"""Show what is being recorded and where, the service, the last event, usage limits, and anything that failed.

Example:
  cv status
  cv status --short
"""

from typing import Any

from agent.handoff import limits
from cv_cli import output
from cv_cli.parser import Arguments, Parser
from vault import runs, times
from vault.index.database import open_index
from vault.store import exclusions


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("--short", action="store_true", help="one line for a prompt or status bar; empty if all is quiet")
    parser.add_json()


def run(args: Arguments) -> None:
    if args.short:
        facts = _few_facts()
        output.result(facts, output.in_line(" · ".join(facts)), as_json=args.json)
        return
    from service.health import report

    lines = report.status_lines()
    if args.json:
        groups: dict[str, list[dict[str, Any]]] = {_key(label): [] for label in (*report.ORDER, "Problems")}
        for line in lines:
            groups.setdefault(_key(line.label), []).append({**line.data, "text": line.text, "problem": line.problem})
        output.print_json(groups)
        return
    width, previous = max(len(line.label) for line in lines) + 2, ""
    for line in lines:
        label, previous = "" if line.label == previous else line.label, line.label
        style = output.YELLOW if line.problem or line.label == "Paused" else output.BOLD
        output.say(output.styled(label.ljust(width), style), output.in_line(line.text))


def _key(label: str) -> str:
    return label.lower().replace(" ", "_")


def _few_facts() -> list[str]:
    """Usage limits, a pause, and how many programs are being captured."""
    with open_index() as index:
        found = [_usage(limit) for limit in sorted(limits.in_force(index), key=lambda limit: limit.agent)]
    if exclusions.paused_since():
        found.append("paused")
    if running := runs.running():
        found.append(f"{len(running)} running")
    return found


def _usage(limit: limits.Limit) -> str:
    percent = limit.event.data.get("used_percent")
    state = "out" if limit.reached else f"{percent:.0f}%" if isinstance(percent, int | float) else "low"
    until = f" until {times.clock(limit.resets_at)}" if limit.resets_at else ""
    return f"{limit.agent} {state}{until}"
