"""`cv status` and `cv doctor`: what every part has to say, gathered even when some of them fail."""

from service import health
from service.health import Check, Line
from service.operations.catchup import catch_up
from vault import paths
from vault.errors import describe
from vault.settings import mistakes
from vault.wording import MEND_SETTINGS

# Labels that are not named here come before the problems.
ORDER = ("Paused", "Running", "Recording", "Project", "Vaults", "Service", "Last event", "Limits", "Notices")


def status_lines() -> list[Line]:
    lines = [_problem(text) for text in mistakes()]
    lines += [Line("Notices", text) for text in catch_up()]
    lines += health.gather("status", lambda _, error: [_problem(describe(error))])
    unique = {(line.label, line.text): line for line in lines}.values()
    return sorted(unique, key=lambda line: _rank(line.label))


def findings() -> list[Check]:
    def unchecked(part: str, error: Exception) -> list[Check]:
        return [Check(part.capitalize(), "It cannot be checked.", describe(error))]

    found = [Check("Settings", text.removesuffix(f" {MEND_SETTINGS}"), MEND_SETTINGS) for text in mistakes()]
    found = found or [Check("Settings", f"They are valid ({paths.CONFIG()}).")]
    found += [Check("Capture", text, "Run `cv doctor` again to see if it lasts.", True) for text in catch_up()]
    found += health.gather("checks", unchecked)
    return found


def _problem(text: str) -> Line:
    return Line("Problems", text, problem=True)


def _rank(label: str) -> tuple[int, str]:
    return ORDER.index(label) if label in ORDER else len(ORDER) + (label == "Problems"), label
