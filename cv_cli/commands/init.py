"""Give this project a vault, and a git-excluded .contextvault link to it.

It is optional: the first capture makes the vault anyway. If ContextVault left a real .contextvault folder here,
it offers to adopt that.

Example:
  cv init
"""

import os

from cv_cli import output
from cv_cli.parser import Arguments, Parser
from vault.edit import workspace
from vault.projects import registry
from vault.projects.registry import Project


def configure(parser: Parser) -> None:
    parser.add_argument("--yes", "-y", action="store_true", help="adopt an existing .contextvault without asking")


def run(args: Arguments) -> None:
    project = registry.register(os.getcwd())
    workspace.lay_out(project)
    output.say(f"The vault of {project.name} is {project.path}")
    path = workspace.link_path(os.getcwd())
    if workspace.is_real_vault(path) and not _adopt(path, project, args.yes):
        return
    if workspace.link(path, project):
        output.say(f"{output.in_line(path)} links to it, and git ignores the link.")
    else:
        output.notice(f"{path} is something else, and was left alone. Remove it and run `cv init` for a link.")


def _adopt(path: str, project: Project, yes: bool) -> bool:
    """Returns whether the link can take its place."""
    from cv_cli.views import import_view
    from vault.importing.importer import import_paths

    committed = workspace.is_committed(path)
    whose = "came with the repository, so someone else may have written it" if committed else "is a ContextVault vault"
    if not (yes or output.can_ask()) or not output.confirm(f"{path} {whose}. Adopt it?", yes=yes):
        output.notice(f"{path} was not read. `cv init --yes` adopts it.")
        return False
    outcome = import_paths([path], lambda: project, progress=import_view.progress)
    import_view.print_notices(outcome)
    import_view.print_counts(outcome)
    if committed:
        output.say(f"{path} is tracked by git, so it stays as it is.")
    else:
        aside = workspace.set_aside(path, project)
        output.say(f"The original is now {aside}, with its secrets unmasked. Delete it when you no longer need it.")
    return not committed
