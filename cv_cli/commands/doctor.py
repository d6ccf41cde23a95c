"""Check the settings, shell hooks, service, agents' formats, permissions and index, and say how to fix each fault.

It exits 1 if a check failed. A warning is not a failure.

Example:
  cv doctor
"""

from cv_cli import output
from cv_cli.parser import Arguments, Parser
from service.health import report

COLOURS = {"ok": output.GREEN, "warning": output.YELLOW, "failed": output.RED}


def configure(parser: Parser) -> None:
    parser.add_json()


def run(args: Arguments) -> int:
    checks = report.findings()
    if args.json:
        fields = ("name", "state", "text", "mend")
        output.print_json([{field: getattr(check, field) for field in fields} for check in checks])
    else:
        width = max(len(check.name) for check in checks) + 2
        for check in checks:
            output.say(output.styled(check.state.ljust(9), COLOURS[check.state]), check.name.ljust(width), check.text)
            if check.mend:
                output.say(" " * (9 + width), output.styled(check.mend, output.BOLD))
    return int(any(check.state == "failed" for check in checks))
