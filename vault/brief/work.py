"""What was done, as opposed to said: files, commands, the plan, the limit and the worktree."""

from __future__ import annotations

import os
import re

from vault import ids, times
from vault.brief import prose, sections
from vault.brief.page import Line, Quote
from vault.projects import checkout, registry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vault.model import Event, Session

RECENT_COMMANDS, LAST_COMMANDS = 60, 3
LISTED_CHANGES = 8
PLAN_LIFE = 12  # requests, after which a plan that was never touched again has been left behind
# Scores, on the scale of `scoring`. With each older file, item or failure, what is recent fades by its factor.
ESSENTIAL, CHECKOUT, UNCOMMITTED, EARLIER_SESSION, MINOR = 8.0, 7.0, 6.0, 2.0, 1.0
IN_PROGRESS, TO_DO, PLAN_FADING, LEAST_OF_PLAN, ITEM_FADING = 6.0, 5.0, 0.7, 0.25, 0.97
RECENT_FILE, FILE_FADING, EACH_FURTHER_EDIT = 4.0, 0.75, 0.3
FAILING_NOW, FAILED_ONCE, RECENT_FAILURE, FAILURE_FADING, PASSING = 5.0, 0.7, 1.6, 0.92, 2.2
_CHECK = re.compile(r"test|check|lint|build|spec\b|verify|\b(?:make|tsc|mypy|ruff|vet|clippy|tox|nox|mvn|gradlew?)\b")
# These fail when there is nothing to find, which is an answer and no fault.
_PROBES = frozenset(
    "[ cat cd command diff echo fd find grep head ls nl printf pwd rg sed stat tail test type wc which".split()  # noqa: SIM905
)
_ERROR = re.compile(r"(?i)error|fail|fatal|panic|exception|denied|not found|cannot|no such|undefined|expected")
_NO_FAULT = (
    r"(?:[✓✔]|\(pass\)|--- PASS).*|^.* (?:PASSED|\.\.\. ok$)|\b0 (?:fail|error)"  # a passing test, or "0 errors"
)
_FAILED_ANYWAY = r"(?m)^(?:--- FAIL|FAIL(?:ED)?\b|Traceback \(most)|\b[1-9]\d* failed\b"


def about_sessions(sessions: list[Session], latest: Session, worktree: str) -> list[Quote]:
    quotes = []
    for order, session in enumerate([*[other for other in sessions if other.id != latest.id][-3:], latest]):
        line = Line(sections.STATE, order - 20, ids.citation(session.id), "")
        kind = "Last" if session is latest else "Earlier"
        text = f"{kind} session: {prose.clip(session.source, 40)}, {times.local(session.ended_at)}."
        quotes.append(Quote(line, text, ESSENTIAL if session is latest else EARLIER_SESSION, -1))
    return quotes + _about_worktree(quotes[-1].line, latest, worktree)


def _about_worktree(line: Line, session: Session, worktree: str) -> list[Quote]:
    """The branch and uncommitted files as they are now."""
    elsewhere = session.root and session.root != worktree and session.kind != "chat"
    quotes = (
        [Quote(line, f"It ran in another folder, {prose.clip(session.root, 160)}.", ESSENTIAL)] if elsewhere else []
    )
    worktree = session.root if elsewhere else worktree
    place = checkout.find(worktree) if os.path.isdir(worktree) else None
    if place and elsewhere and not _is_in_project(session):
        place = None  # the session was moved, or another project has taken the folder
    if not place or not (status := place.git("status", "--porcelain", "--branch", "--no-ahead-behind")):
        branch = prose.clip(session.git_branch, 80)
        return [*quotes, Quote(line, f"It was on branch {branch}.", CHECKOUT, len(quotes))] if branch else quotes
    changed = [row[3:] for row in status.split("\n")[1:]]
    branch = place.branch()
    text = f"Now on branch {prose.clip(branch, 80)}" if branch else "Now on no branch"
    if session.git_branch and session.git_branch not in (branch, "HEAD"):
        text += f" (the session began on {prose.clip(session.git_branch, 80)})"
    listed = ", ".join(prose.clip(path, 80) for path in changed[:LISTED_CHANGES])
    more = f" and {len(changed) - LISTED_CHANGES:,} more" if len(changed) > LISTED_CHANGES else ""
    if not changed:
        return [*quotes, Quote(line, f"{text}, with nothing uncommitted.", CHECKOUT, len(quotes))]
    return [
        *quotes,
        Quote(line, f"{text}.", CHECKOUT, len(quotes)),
        Quote(line, f"Uncommitted: {listed}{more}.", UNCOMMITTED, len(quotes) + 1),
    ]


def _is_in_project(session: Session) -> bool:
    project = registry.find(session.root)
    return project is not None and project.id == registry.project_of(session).id


def about_limit(events: list[Event]) -> list[Quote]:
    """Only a limit that the work stopped on."""
    for event in reversed(events):
        if event.type == "limit" and event.data.get("reached"):
            resets = times.iso_or(event.data.get("resets_at"), "")
            text = "It stopped on a usage limit" + (f", which resets at {times.local(resets)}." if resets else ".")
            return [Quote(Line(sections.STATE, -15, ids.citation(event.id), ""), text, ESSENTIAL)]
        if event.type in ("agent", "edit"):
            break
    return []


def about_plan(events: list[Event]) -> list[Quote]:
    plan = next((event for event in reversed(events) if event.type == "plan"), None)
    items = plan.data.get("items") if plan else None
    if not plan or not isinstance(items, list):
        return []
    items = [item for item in items if isinstance(item, dict)]
    citation = ids.citation(plan.id)
    age = sum(event.type == "user" for event in events[events.index(plan) :])
    if age > PLAN_LIFE:
        return []
    freshness, name = max(PLAN_FADING**age, LEAST_OF_PLAN), f"Plan of {age} requests ago" if age > 3 else "Plan"
    if all(item.get("status") == "pending" for item in items):
        items = _added_lately(items, events)
    kinds = {
        "in_progress": (Line(sections.THREADS, -3, citation, f"{name}, in progress:"), IN_PROGRESS * freshness),
        "pending": (Line(sections.THREADS, -2, citation, f"{name}, to do:"), TO_DO * freshness),
        "completed": (Line(sections.STATE, -5, citation, f"{name}, done:"), MINOR if age <= 3 else 0),
    }
    quotes = []
    for status, (line, score) in kinds.items():
        texts = [str(item.get("text")) for item in items if item.get("status") == status]
        quotes += [
            Quote(line, prose.clip(text, 240).rstrip(".") + ".", max(score * ITEM_FADING**number, MINOR), number)
            for number, text in enumerate(texts)
            if score
        ]
    return quotes


def _added_lately(items: list[dict[str, str]], events: list[Event]) -> list[dict[str, str]]:
    """A plan that nobody ticks off says nothing of items that turns of edits have since overtaken."""
    earlier: list[object] = []
    planned: list[object] = []
    edited = False
    for event in events:
        if event.type == "plan":
            planned, edited = list(event.data.get("items") or ()), False
        elif event.type == "edit":
            edited = True
        elif event.type == "user" and edited and not event.data.get("answer") and len(event.text) > 40:
            earlier = planned
    return [item for item in items if item not in earlier]


def about_files(events: list[Event], root: str) -> list[Quote]:
    """Each edited file, the latest first, and the code of the last small edits."""
    latest: dict[str, Event] = {}
    counts: dict[str, int] = {}
    for event in reversed(events):
        if event.type == "edit":
            latest.setdefault(path := str(event.data.get("path", "")), event)
            counts[path] = counts.get(path, 0) + 1
    quotes = []
    gone = {path for path in latest if not os.path.lexists(os.path.join(root, path))}
    if len(gone) == len(latest):  # the session ran on another machine or branch
        gone.clear()
    for order, (path, edit) in enumerate(latest.items()):
        line = Line(sections.FILES, order, ids.citation(edit.id), "Edited")
        name = Quote(
            line,
            prose.clip(path, 200) + (" (now gone)" if path in gone else ""),
            MINOR + RECENT_FILE * FILE_FADING**order + EACH_FURTHER_EDIT * min(counts[path] - 1, 4),
        )
        quotes.append(name)
        added = [row[1:].strip() for row in edit.text.split("\n")[1:] if row[:1] == "+" and row[:4] != "+++ "]
        code = " ⏎ ".join(filter(None, added))
        if order < 3 and 20 < len(code) <= 200 and "`" not in code:
            quotes.append(Quote(line, f"(last added: `{code}`)", MINOR, 1))
            quotes[-1].needs.append(name)
    return quotes


def about_commands(events: list[Event]) -> list[Quote]:
    """Those left without a result, failures that nothing has mended since, and the last check that passed."""
    runs = [(position, event) for position, event in enumerate(events) if event.type == "command"][-RECENT_COMMANDS:]
    last_edit = max((position for position, event in enumerate(events) if event.type == "edit"), default=-1)
    quotes: list[Quote] = []
    seen: set[str] = set()
    failures = passes = 0
    for age, (position, event) in enumerate(reversed(runs)):
        command = str(event.data.get("command", ""))
        steps = _steps(command)
        is_pending = "awaits" in event.data and not event.data.get("interrupted")
        if is_pending and age < LAST_COMMANDS and steps != {"cv prepare"}:  # an agent may be asking for this brief
            text = f"{as_code(command)} was started and has no result: it may be half done or still running."
            quotes.append(Quote(Line(sections.STATE, position, ids.citation(event.id), "Command"), text, ESSENTIAL))
        if not steps or event.data.get("interrupted") or "awaits" in event.data:
            continue
        checks = any(_CHECK.search(step) for step in steps)
        repeated, seen = bool(steps & seen), seen | steps
        shown = as_code(command)
        stale = ", before the last edit" if position < last_edit else ""
        if _failed(event, checks) and not repeated:
            section = (
                sections.STATE if age < LAST_COMMANDS or (checks and not passes and not failures) else sections.FAILED
            )
            code = f" with exit {event.data['exit_code']}" if event.data.get("exit_code") else ""
            line = Line(section, position, ids.citation(event.id), "Command")
            score = FAILED_ONCE + RECENT_FAILURE * FAILURE_FADING**age
            score = FAILING_NOW if section == sections.STATE and not failures else score
            quotes.append(Quote(line, f"{shown} failed{code}{stale}{error_of(event)}", score))
            failures += 1
        elif checks and not repeated and not passes and event.data.get("exit_code") == 0 and not _failed(event, checks):
            line = Line(sections.STATE, position, ids.citation(event.id), "Command")
            quotes.append(Quote(line, f"{shown} exited 0{stale}.", MINOR if stale else PASSING))
            passes += 1
    return quotes


def as_code(command: str) -> str:
    """On one line, without the `cd` that agents put first."""
    lines = re.sub(r"\Acd [^\n&;]+(?:\n|&&|;)", "", command).strip().replace("\n", " ⏎ ").replace("`", "'")
    return f"`{prose.clip(lines, 130)}`"


def error_of(event: Event) -> str:
    """The end of a sentence about a failed command: the lines of its output that say why."""
    rows = [row.strip() for row in _output(event).split("\n") if row.strip() and not row.startswith("Exit code")]
    telling = [place for place, row in enumerate(rows) if _ERROR.search(re.sub(_NO_FAULT, "", row[:400]))]
    if not telling:
        chosen = rows[:2] if len(rows) < 8 else rows[-2:]
    else:
        first = telling[-1] if any(row.startswith("Traceback") for row in rows) else telling[0]
        chosen = rows[first : first + 2]
    text = " ⏎ ".join(prose.clip(row, 200) for row in chosen).replace("`", "'")
    return f": `{prose.clip(text, 280)}`" if text else "."


def _output(event: Event) -> str:
    return event.text.removeprefix(f"$ {event.data.get('command', '')}")


def _failed(event: Event, checks: bool) -> bool:
    # A pipe into `tail` hides a test run's exit status.
    piped = checks and "|" in str(event.data.get("command"))
    return bool(event.data.get("exit_code") or (piped and re.search(_FAILED_ANYWAY, _output(event))))


def _steps(command: str) -> set[str]:
    """What a command line runs, without its flags: `cd x && go test -v ./a | tail` gives `go test`."""
    steps = set()
    unquoted = re.sub(r"\"[^\"]*\"|'[^']*'", "", command[:2000].partition("<<")[0])
    for part in re.split(r"&&|\|\||[;\n]", unquoted):
        words = [word for word in part.partition("|")[0].split() if word[0] not in "-#" and not re.search("[=>]", word)]
        if words and words[0] not in _PROBES:
            runs_a_script = words[0] in ("npm", "uv", "pnpm", "yarn", "poetry", "python", "python3")
            steps.add(" ".join(words[: 1 if words[0] == "pytest" else 3 if runs_a_script else 2]))
    return steps
