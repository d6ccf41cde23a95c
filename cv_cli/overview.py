"""Plain `cv`: the recent threads, and how to go on with each."""

import os

from cv_cli import lookup, output
from cv_cli.views import thread_view
from vault.projects import registry
from vault.threads import finder

SHOWN = 5
FIRST_STEPS = """\
cv keeps the context of your coding agents, and hands it to the next one. Nothing has been captured yet.

  cv run codex          work as usual; claude, gemini and others work too
  cv import --agents    bring in the sessions that you already have
  cv setup              capture without typing `cv run`, and add hotkeys and backups
  cv demo               see a hand-off, with no agent

`cv --help` lists the commands."""


def show() -> None:
    """Those of this project or, if it has none, of all."""
    lookup.store_waiting()
    project = registry.find(os.getcwd())
    scopes = [[project], None] if project and project.id != registry.PERSONAL_ID else [None]
    for projects in scopes if project or registry.all_projects() else ():
        index = lookup.open_checked(projects)
        if threads := finder.recent(index, projects, SHOWN + 1):
            place = projects[0].name if projects else "all projects"
            output.say(output.styled(f"Recent threads in {place}\n", output.DIM))
            thread_view.print_threads(index, threads[:SHOWN], projects=not projects)
            listing = "cv list --threads" if projects else "cv list --threads --all"
            more = f"`{listing}` has older ones. " if len(threads) > SHOWN else ""
            output.say(output.styled(f"{more}`cv continue` searches them. `cv --help` lists the commands.", output.DIM))
            return
        index.close()
    output.say(FIRST_STEPS)
