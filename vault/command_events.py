"""What a stored command ran, whether it failed, and why."""

import re
from typing import NamedTuple

from vault.events import Event
from vault.text.lines import clip
from vault.text.passages import reports_a_fault

_CODE_SIZE = 130  # bytes
# These fail when there is nothing to find, which is an answer and no fault.
_PROBES = frozenset(
    "[ cat cd command diff echo fd find grep head ls nl printf pwd rg sed stat tail test type wc which".split()  # noqa: SIM905
)
_RUNS_A_SCRIPT = ("npm", "npx", "uv", "pnpm", "yarn", "bun", "poetry", "python", "python3")
_REPORTS_FAULTS = (
    r"(?m)^(?:--- FAIL|FAIL(?:ED)?\b|Traceback \(most|error(?:\[\w+\])?:| *[×✗] )|\b[1-9]\d* (?:failed|errors?)\b"
)


class ProgramCall(NamedTuple):
    """One program with its subcommand, such as `go test`. The last call of a command line is its purpose."""

    program: str
    operands: tuple[str, ...]


def command_of(event: Event) -> str:
    return str(event.data.get("command", ""))


def output_of(event: Event) -> str:
    return event.text.removeprefix(f"$ {command_of(event)}")


def calls_in(command: str) -> list[ProgramCall]:
    """What a line runs, without flags or mere looking: `cd x && go test -v ./a | tail` runs `go test` on ./a."""
    calls = []
    unquoted = re.sub(r"\"[^\"]*\"|'[^']*'| -C \S+", "", command[:2000].partition("<<")[0])
    for part in re.split(r"&&|\|\||[;\n]", unquoted):
        words = [word for word in part.partition("|")[0].split() if word[0] not in "-#" and {"=", ">"}.isdisjoint(word)]
        if words and words[0] not in _PROBES:
            named = 1 if words[0] == "pytest" else 3 if words[0] in _RUNS_A_SCRIPT else 2
            calls.append(ProgramCall(" ".join(words[:named]), tuple(words[named:])))
    return calls


def mends(run: Event, failed: ProgramCall) -> bool:
    """Whether a run passed, and did the same as the call that failed, on the same files or on more."""
    if not has_ended(run) or may_have_failed(run):
        return False
    return any(
        not call.operands or any(old.startswith(new.rstrip("./")) for new in call.operands for old in failed.operands)
        for call in calls_in(command_of(run))
        if call.program == failed.program
    )


def has_ended(event: Event) -> bool:
    return "awaits" not in event.data and not event.data.get("interrupted")


def has_failed(event: Event) -> bool:
    """Only the exit status proves it."""
    return has_ended(event) and bool(event.data.get("exit_code")) and bool(calls_in(command_of(event)))


def may_have_failed(event: Event) -> bool:
    """A pipe into `tail` hides a check's exit status, so its output is worth quoting."""
    command = command_of(event)
    piped = "|" in command and bool(calls_in(command))
    return has_failed(event) or (piped and bool(re.search(_REPORTS_FAULTS, output_of(event))))


def as_code(command: str) -> str:
    """Puts it on one line, without the `cd` that agents put first."""
    lines = re.sub(r"\Acd [^\n&;]+(?:\n|&&|;)", "", command[: _CODE_SIZE * 16]).strip()
    return "`" + clip(lines.replace("\n", " ⏎ ").replace("`", "'"), _CODE_SIZE) + "`"


def error_in(output: str, size: int) -> str:
    """The lines of a failed command's output that say why, as code on one line."""
    rows = [row.strip() for row in output.split("\n") if row.strip() and not row.startswith("Exit code")]
    telling = (place for place, row in enumerate(rows) if reports_a_fault(row))
    # Python names the error last. Other programs name the first fault first.
    first = max(telling, default=None) if any(row.startswith("Traceback") for row in rows) else next(telling, None)
    if first is None:
        first = 0 if len(rows) < 8 else len(rows) - 2
    chosen = [clip(row, max(size // 2, 200)) for row in rows[first : first + max(size // 80, 2)]]
    return "`" + clip(" ⏎ ".join(chosen).replace("`", "'"), size) + "`" if chosen else ""


def awaits_a_brief(event: Event) -> bool:
    """Whether it is the agent's request for the very brief that is being made."""
    return "awaits" in event.data and [call.program for call in calls_in(command_of(event))] == ["cv prepare"]
