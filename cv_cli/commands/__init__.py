"""One module for each command.

A module's docstring is the command's help, `configure(parser)` declares any arguments, and `run(args)` does the
work and may return an exit status. A command with actions gives each its own function, by `parser.add_action`.
Only the module of the command in use is imported.
"""

import sys

from cv_cli.parser import Parser

GROUPS = {
    "Capture": ["run", "log", "record", "import", "follow", "pause", "resume"],
    "Hand off": ["prepare", "switch", "continue"],
    "Exchange": ["sync", "share"],
    "Look up": [
        "search", "retrieve", "list", "show", "history", "decisions", "problems", "tasks", "timeline", "why", "ask",
        "ui", "mcp",
    ],
    "Curate": ["done", "link", "memory", "distill", "export", "forget", "projects", "move", "grants"],
    "Operate": [
        "demo", "setup", "uninstall", "init", "status", "doctor", "config", "models", "index", "hook", "service",
        "backup",
    ],
}  # fmt: skip
NAMES = [name for names in GROUPS.values() for name in names]
# Two names are Python's keywords, and the four lists differ only in the type that they show.
_MODULES = {"import": "import_", "continue": "continue_"} | dict.fromkeys(
    ("history", "decisions", "problems", "tasks"), "event_lists"
)


def parser_for(name: str) -> Parser:
    """What it parses has the function to call as `run`."""
    __import__(module := f"{__name__}.{_MODULES.get(name, name)}")
    command = sys.modules[module]
    parser = Parser(prog=f"cv {name}", description=command.__doc__)
    parser.set_defaults(run=getattr(command, "run", None))
    if hasattr(command, "configure"):
        command.configure(parser)
    return parser
