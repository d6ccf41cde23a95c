"""Show what is being recorded and where, the service, the last event, usage limits, and anything that failed.

Example:
  cv status
  cv status --short
"""

from typing import Any

from cv_cli import output
from cv_cli.parser import Arguments, Parser


def configure(parser: Parser) -> None:
    parser.add_argument(
        "--short", action="store_true", help="one line for a prompt or status bar; empty if all is quiet"
    )
    parser.add_json()


def run(args: Arguments) -> None:
    if args.short:
        from service.operations.status_line import facts

        return output.print_json(facts()) if args.json else output.say(output.in_line(" · ".join(facts())))
    from service.health import report

    lines = report.status_lines()
    if args.json:
        groups: dict[str, list[dict[str, Any]]] = {_key(label): [] for label in (*report.ORDER, "Problems")}
        for line in lines:
            groups.setdefault(_key(line.label), []).append({**line.data, "text": line.text, "problem": line.problem})
        return output.print_json(groups)
    width, previous = max(len(line.label) for line in lines) + 2, ""
    for line in lines:
        label, previous = "" if line.label == previous else line.label, line.label
        urgent = line.problem or line.label == "Paused"
        output.say(
            output.styled(label.ljust(width), output.YELLOW if urgent else output.BOLD), output.in_line(line.text)
        )
    return None


def _key(label: str) -> str:
    return label.lower().replace(" ", "_")
