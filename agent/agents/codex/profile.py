"""The temporary profile that carries a brief. Codex saves settings into it, so it stands in for the user's own file."""

import errno
import tomllib
from pathlib import Path

import tomli_w

from agent.adapter.base import Handoff
from agent.adapter.options import Launch, take_option
from agent.agents.codex.config import MAIN_FILE, Table, merged, settings
from vault import files
from vault.errors import CvError
from vault.projects import checkout
from vault.runs import Run

INSTRUCTIONS = "developer_instructions"
_COPY_OF = ".copy-of."  # in the name of the profile as it began. It may hold tokens, so it stays in Codex's folder.


def stand_in(launch: Launch, handoff: Handoff, home: str) -> None:
    """Codex takes one profile, so ours takes the place of the user's, with the brief after their own instructions."""
    chosen, arguments = take_option(launch.arguments, "--profile", "-p")
    overrides, _ = take_option(arguments, "--config", "-c")
    main, project = Path(home, MAIN_FILE), Path(checkout.find(handoff.run.folder).root, ".codex", MAIN_FILE)
    overridden = any(override.partition("=")[0].strip() == INSTRUCTIONS for override in overrides)
    if overridden or (project != main and INSTRUCTIONS in settings(project)) or "--ignore-user-config" in arguments:
        raise CvError(f"Your own options or the project's {INSTRUCTIONS} would override the profile that carries it.")
    own_file = Path(home, f"{chosen[-1]}.{MAIN_FILE}") if chosen else main
    own = settings(own_file).get(INSTRUCTIONS, settings(main).get(INSTRUCTIONS, ""))
    launch.arguments = ["--profile", _create(handoff, own_file, f"{own}\n\n{handoff.text}".lstrip()), *arguments]


def _create(handoff: Handoff, own: Path, instructions: str) -> str:
    """Returns its name. It is a whole copy, since Codex also saves by removing a key or editing a list."""
    name = f"cv-handoff-{handoff.run.id}"
    path = own.absolute().with_name(f"{name}.{MAIN_FILE}")
    copy = settings(own) | {INSTRUCTIONS: instructions}
    if own.name == MAIN_FILE:  # it is loaded too, so its hooks would run twice
        hooks = copy.pop("hooks", None)
        if isinstance(hooks, dict) and "state" in hooks:
            copy["hooks"] = {"state": hooks["state"]}
    text = tomli_w.dumps(copy)
    handoff.write_outside(str(path), text if own.name == MAIN_FILE else _with_hooks_moved(text, own, path))
    handoff.write_outside(str(path.with_name(f".{name}{_COPY_OF}{own.name}")), text)
    return name


def keep_saved(run: Run) -> None:
    """Make each change that Codex made to the profile in the user's own file."""
    temporary, as_given = map(Path, run.temporary_files)
    own = temporary.with_name(as_given.name.partition(_COPY_OF)[2])
    try:
        before = settings(as_given)
        after = tomllib.loads(_with_hooks_moved(files.read_text(str(temporary)), temporary, own))
        if before.pop(INSTRUCTIONS, None) and after.pop(INSTRUCTIONS, None) and before != after:
            _edit(own.resolve(), before, after, temporary.stat().st_mtime)
    except (CvError, ValueError) as error:
        raise OSError(errno.EINVAL, f"The settings saved in {temporary} cannot be added to {own}: {error}") from None
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):  # Codex could not have written there either
            raise


def _with_hooks_moved(text: str, source: Path, target: Path) -> str:
    """Codex remembers trust in a hook under the path of the hook's file."""
    return text.replace(f"/{source.name}:", f"/{target.name}:")


def _edit(own: Path, before: Table, after: Table, saved_at: float) -> None:
    """Of two changes to one setting, that in the file saved last stays."""
    status = own.stat() if own.exists() else None
    text = own.read_bytes().decode("utf-8-sig") if status else ""
    files.write_atomically(str(own), merged(text, before, after, overrule=not status or status.st_mtime <= saved_at))
    if status:
        own.chmod(status.st_mode)
