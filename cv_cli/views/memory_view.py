"""How memory entries and their conflicts look on a terminal."""

from cv_cli import output
from vault import ids
from vault.memory.conflicts import Conflict, disputed_ids
from vault.memory.entry import ACCEPTED, SUGGESTED, Entry

LINE_LENGTH = 200


def print_line(entry: Entry, *marks: str, indent: str = "") -> None:
    status = "" if entry.status == ACCEPTED else entry.status
    facts = filter(None, [entry.type, "personal" if entry.personal else "", status, *marks])
    cited = output.styled(f"[{ids.citation(entry.id)}]", output.CYAN)
    label = output.styled(f" {', '.join(facts)}: ", output.YELLOW if status or marks else output.DIM)
    output.say(indent, cited, label, output.one_line(entry.statement, LINE_LENGTH))


def print_group(heading: str, entries: list[Entry]) -> None:
    output.say(heading)
    for entry in entries:
        print_line(entry, indent="  ")


def print_list(entries: list[Entry], among: list[Entry]) -> None:
    """`among` are all the entries that they could conflict with."""
    disputed = disputed_ids(among)
    for entry in entries:
        print_line(entry, "in conflict" if entry.id in disputed else "")
        if entry.status == SUGGESTED and entry.evidence not in entry.summary:
            output.say(output.styled(f"    “{output.one_line(entry.evidence, LINE_LENGTH)}”", output.DIM))
    if any(entry.status == SUGGESTED for entry in entries):
        output.notice("A suggestion reaches briefs after `cv memory accept ID`. `cv memory reject ID` turns it down.")
    if any(entry.id in disputed for entry in entries):
        output.notice("`cv memory conflicts` shows what is in conflict.")


def print_entry(entry: Entry) -> None:
    output.say(output.styled(entry.title, output.BOLD))
    facts = [f"memory {entry.id}", entry.type, entry.status, f"by {entry.model or entry.by}", entry.project.name]
    lines = [" · ".join([*facts, f"confidence {entry.confidence:g}"]), entry.path]
    lines += [f"{name}: {', '.join(names)}" for name in ("entities", "tags") if (names := getattr(entry, name))]
    output.say(output.styled("\n".join(lines), output.DIM), "\n\n", entry.summary)
    if entry.evidence:
        cited = f" [{ids.citation(entry.event)}]" if entry.event else ""
        output.say(f"\nEvidence{cited}: “{entry.evidence}”")


def print_conflicts(found: list[Conflict]) -> None:
    for pair in found:
        print_group(f"Conflict: {pair.reason}.", [pair.first, pair.second])
    if found:
        older, newer = (ids.citation(entry.id) for entry in (found[0].first, found[0].second))
        output.notice(f"Name the one to keep first: `cv memory settle {newer} {older}`. Add --both if both hold.")
