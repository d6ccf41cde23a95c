"""List projects, rename one, or merge two that should be one.

Example:
  cv projects
  cv projects rename api billing-api
  cv projects merge shop-2 shop
"""

from cv_cli import lookup, output
from cv_cli.parser import Arguments, Parser
from vault import times
from vault.projects import registry


def configure(parser: Parser) -> None:
    parser.add_action("list", _list, "list the projects", default=True)
    add = parser.add_action("rename", _rename, "give a project another name").add_argument
    add("project", metavar="PROJECT", help="its name or path")
    add("name", metavar="NEW_NAME")
    add = parser.add_action("merge", _merge, "move all of a project into another").add_argument
    add("project", metavar="PROJECT", help="its name or path")
    add("into", metavar="INTO")
    add("--yes", "-y", action="store_true", help="merge without asking")
    parser.add_json()


def _rename(args: Arguments) -> None:
    from vault.edit import project_changes

    lookup.store_waiting()
    before = (project := registry.named(args.project)).name
    project_changes.rename(project, args.name)
    output.say(f"Renamed {before} to {project.name}.")


def _merge(args: Arguments) -> None:
    from vault.edit import project_changes

    lookup.store_waiting()
    project, target = registry.named(args.project), registry.named_or_registered(args.into)
    name = project.name
    # Nothing is lost by a merge, so a script need not agree to it.
    if not output.can_ask() or output.confirm(f"Move all of {name} into {target.name}?", yes=args.yes):
        project_changes.merge(project, target)
        output.say(f"Merged {name} into {target.name}.")


def _list(args: Arguments) -> None:
    lookup.store_waiting()
    projects = lookup.open_checked(None).project_sizes()
    if args.json:
        output.print_json(projects)
    elif projects:
        rows = [["NAME", "SESSIONS", "LAST ACTIVE", "WHERE"]]
        for project in projects:
            last_active = times.local(project["last_active"]) if project["last_active"] else ""
            where = ", ".join(project["folders"] or project["remotes"])
            rows.append([project["name"], str(project["sessions"]), last_active, where])
        output.table(rows)
    else:
        output.notice("No projects yet. The first `cv run` or `cv log` in a folder makes one.")
