"""Bring the project's memory.md up to date, and print it.

Write what agents should always know in that file. cv changes only its generated block, which lists the logged
decisions, tasks and problems that stand.

Example:
  cv memory
  $EDITOR "$(cv memory --path)"
"""

from __future__ import annotations

from cv_cli import lookup, output
from vault import files
from vault.curating import generated_memory
from vault.memory import memory_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--path", action="store_true", help="print only where the file is")
    lookup.add_project(parser)
    lookup.add_json(parser)


def run(args: Namespace) -> None:
    lookup.store_waiting()
    project = lookup.project_to_write(args)
    events = generated_memory.update(lookup.open_checked([project]), project)
    path = project.file(memory_file.MEMORY_FILE)
    if args.json:
        output.print_json({"path": path, "text": memory_file.read_users_part(project), "events": events})
    else:
        output.say(path if args.path else files.read_text(path).rstrip())
