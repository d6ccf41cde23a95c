"""Writes the command reference from the parsers, so that it cannot drift from them."""

import argparse
import textwrap

from cv_cli.commands import GROUPS, parser_for
from cv_cli.parser import Parser

OPENING = """\
# Commands

This page is generated from `cv COMMAND --help` by `scripts/command-reference`.

- Results go to stdout, and notices and progress to stderr. Colour, progress bars and questions need a terminal;
  `--yes` answers the questions.
- The exit status is 0 for success or no match, 1 for failure and 2 for wrong usage. `run` and `switch` exit as the
  program did.
- With `--json`, events are one array of `{id, session, project, type, source, time, text, …}`, with
  [further fields by type](vault-format.md#a-session). `list` gives an array of
  `{id, title, source, started_at, event_count, path, …}`, and `show` one such object with `events`.

Filters mean the same wherever a command takes them:
"""


def arguments(parser):
    """Each argument as it is typed, with its help. A flag that all of a command's actions take is named once."""
    own = {}
    for argument in parser.arguments:
        if argument.dest != "help" and argument.help != argparse.SUPPRESS:
            value = argument.metavar or "|".join(argument.choices or ()) or argument.dest.upper()
            own[" ".join([*argument.option_strings[:1], *[value] * (argument.nargs != 0)])] = argument.help or ""
    of_actions = {name: dict(arguments(action)) for name, action in parser.actions.items()}
    for name, rows in of_actions.items():
        operands = [typed for typed in rows if not typed.startswith("-")]
        yield " ".join([name, *operands]), parser.actions[name].summary
        for typed, text in rows.items():
            if all(typed in others for others in of_actions.values()):
                own[typed] = text
            elif text:
                yield f"{name} {typed}", text
    yield from own.items()


def table(rows):
    cells = [(f"`{typed}`", text.replace("%%", "%")) for typed, text in rows]
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in cells]
    return "\n".join(["| | |", "|---|---|", *lines]) if lines else ""


def reference():
    shared = Parser()
    shared.add_filters()
    filters = dict(arguments(shared))
    parts = [OPENING.rstrip(), table(filters.items())]
    for group, names in GROUPS.items():
        parts.append(f"## {group}")
        for name in names:
            parser = parser_for(name)
            about, _, example = parser.description.partition("Example:\n")
            example, _, more = example.partition("\n\n")
            rows = list(arguments(parser))
            filtered = filters.keys() <= dict(rows).keys()
            own = [row for row in rows if not (filtered and filters.get(row[0]) == row[1])]
            parts += [f"### cv {name}", prose(about) + " Takes the filters." * filtered]
            parts += [f"```sh\n{textwrap.dedent(example).strip()}\n```", prose(more), table(own)]
    return "\n\n".join(filter(None, parts)) + "\n"


def prose(text):
    paragraphs = text.strip("\n").split("\n\n")
    return "\n\n".join(f"```\n{each}\n```" if "\n  " in f"\n{each}" else each for each in paragraphs)


if __name__ == "__main__":
    print(reference(), end="")
