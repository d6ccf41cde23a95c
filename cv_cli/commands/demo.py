"""Print the brief of a bundled Codex session that ran out of credits. Your own vault is not touched.

Example:
  cv demo
"""

from cv_cli import output
from cv_cli.parser import Arguments
from service.demo import demo_brief


def run(args: Arguments) -> None:
    output.notice("A sample Codex session hit its usage limit. `cv switch claude` would start Claude Code with this:")
    output.say(demo_brief())
    output.notice("To capture your own work, start your agent with `cv run codex` or `cv run claude`.")
