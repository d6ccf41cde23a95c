"""The small file that each shell loads: the settings as shell variables, then the hook that ships with cv.

A running shell compares the file's first line at every prompt, and loads it again when that has changed.
"""

import os
import shlex

from shellhooks.command_log import logged_projects
from vault import __version__, files, ids, paths, times
from vault.events import BASIC_ENTRY_TYPES
from vault.projects import registry
from vault.settings import settings
from vault.store import exclusions

SHELLS = ("bash", "zsh", "fish")
_NO_ROOM = (
    "cv: Commands cannot be logged just now: is the disk full? They wait in this shell, and are lost if it ends first."
)

Variables = dict[str, str | list[str]]


def path(shell: str) -> str:
    return paths.SHELL_LOADERS(f"cv.{shell}")


def is_installed() -> bool:
    return all(os.path.exists(path(shell)) for shell in SHELLS)


def install() -> None:
    files.make_folder(paths.SHELL_LOADERS())
    refresh()


def uninstall() -> None:
    """Running shells let go of their keys and aliases at the next prompt."""
    with files.Lock(paths.SHELL_LOCK()):
        files.remove_tree(paths.SHELL_LOADERS())


def refresh() -> None:
    """Pass a change of settings, pause or version on to the shells. Does nothing where no hook is installed."""
    if not os.path.isdir(paths.SHELL_LOADERS()):
        return
    with files.Lock(paths.SHELL_LOCK()):
        files.make_folder(paths.SPOOL())
        inputs = [paths.CONFIG(), paths.vaults(registry.PERSONAL_ID, exclusions.PAUSES_FILE)]
        # A loader is dated like its inputs, so that a hook knows a hand edit by its being newer.
        newest = max((os.stat(name).st_mtime_ns for name in inputs if os.path.exists(name)), default=0)
        variables = {
            "inputs": inputs,
            "spool": paths.SPOOL(),
            "spare_spool": paths.SPARE_SPOOL(),
            "warning": _NO_ROOM,
            "aliases": settings().shell.aliases,
            **_logging(),
        }
        for shell in SHELLS:
            text = _render(shell, {**variables, **_keys(shell)})
            if text != files.read_text(path(shell)):
                files.write_atomically(path(shell), text)
            os.utime(path(shell), ns=(newest, newest))


def hotkeys() -> dict[str, str]:
    """The key that logs each type of entry, for those that have one."""
    return {name: key for name in BASIC_ENTRY_TYPES if (key := getattr(settings().shell, f"{name}_key"))}


def quote(shell: str, text: str) -> str:
    if shell == "fish":
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
    return shlex.quote(text)


def _logging() -> Variables:
    projects = [] if exclusions.paused_since() else logged_projects()
    resumed = max((times.seconds(pause["to"]) for pause in exclusions.pauses() if "to" in pause), default=0)
    return {
        "projects": [name for project in projects for name in project.all_ids],
        "trees": [folder for project in projects for folder in project.known("trees")],
        "folders": [folder for project in projects for folder in project.known("folders")],
        "resumed": str(int(resumed * 1_000_000)),
    }


def _keys(shell: str) -> Variables:
    bound = {name: key.split() for name, key in hotkeys().items()}
    if shell == "fish":  # fish 4 names keys, where fish 3 takes their bytes
        return {
            "types": list(bound),
            "keys": [",".join(presses) for presses in bound.values()],
            "key_bytes": [_spell(presses, "\\c") for presses in bound.values()],
        }
    return {"types": list(bound), "keys": [_spell(presses, "\\C-") for presses in bound.values()]}


def _spell(presses: list[str], control: str) -> str:
    return "".join(presses).replace("ctrl-", control).replace("alt-", "\\e")


def _render(shell: str, variables: Variables) -> str:
    program = paths.cv_script()
    script = os.path.join(os.path.dirname(os.path.abspath(__file__)), f"hook.{shell}")
    variables = {**variables, "program": program, "loader": path(shell)}
    stamp = "# " + ids.stable_id(__version__, os.stat(script).st_mtime_ns, script, variables)
    lines = [_assignment(shell, f"_cv_{name}", value) for name, value in {**variables, "stamp": stamp}.items()]
    script, program = quote(shell, script), quote(shell, program)
    # An upgrade to another Python moves the script. Only then does a shell start cv, once.
    if shell == "fish":
        lines.append(
            f"if test -r {script}; source {script}; else if test -x {program}; {program} hook fish | source; end"
        )
    else:
        renew = f'eval "$({program} hook {shell})"'
        lines.append(f"if [ -r {script} ]; then . {script}; elif [ -x {program} ]; then {renew}; fi")
    return "\n".join([stamp, "# Written by cv. Change it with `cv config`.", *lines, ""])


def _assignment(shell: str, name: str, value: str | list[str]) -> str:
    words = " ".join(quote(shell, word) for word in ([value] if isinstance(value, str) else value))
    if shell == "fish":
        return f"set -g {name} {words}"
    return f"{name}={words}" if isinstance(value, str) else f"{name}=({words})"
