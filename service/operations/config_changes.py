"""Changing settings, as people type them or in their editor. A wrong value is never put in force."""

import tomllib
from collections.abc import Callable
from contextlib import suppress

from agent import agents
from service.operations.configuration import Setting, as_toml, get, listed, normalised
from service.system import editor
from shellhooks import loaders
from vault import files, ids, paths
from vault.errors import CvError
from vault.projects import registry
from vault.settings import config_file, descriptions, settings

LARGEST_NUMBER = 10**9


def change(key: str, typed: str) -> Setting:
    """A list is typed as in TOML, or with commas."""
    setting = get(key)
    value = _typed_list(typed) if isinstance(setting.default, list) else typed
    _refuse_slips(setting, value)
    config_file.save({setting.key: value})
    _put_in_force()
    return get(key)


def reset(key: str) -> None:
    """Takes a key that is misspelt in the file, too."""
    config_file.save({normalised(key) if normalised(key) in descriptions() else key: None})
    _put_in_force()


def edit(try_again: Callable[[str], bool]) -> bool:
    """Open a draft in the user's editor, and put it in force only once it is valid. Returns whether it changed."""
    before = files.read_text(paths.CONFIG())
    draft, opened = paths.CONFIG_DRAFTS(f"config-{ids.random_id()[:6]}.toml"), before or _template()
    files.write_atomically(draft, opened)
    try:
        while problem := _edit_once(draft):
            if not try_again(problem):
                raise CvError(problem)
        text = files.read_text(draft)
        if text != opened:
            with files.Lock(paths.EDIT_LOCK()):
                if files.read_text(paths.CONFIG()) != before:
                    raise CvError(f"{paths.CONFIG()} changed while you were editing.")
                config_file.write(text)
    except CvError as error:
        if files.read_text(draft) != opened:
            raise CvError(f"{error} The settings are unchanged, and your version is kept in {draft}.") from None
        files.remove(draft)
        raise
    files.remove(draft)
    _put_in_force()
    return text != opened


def _template() -> str:
    """Every setting, explained and commented out."""
    lines, section = ["# Settings for cv. Remove the # before a setting to change it from its default."], ""
    for setting in listed():
        heading, _, name = setting.key.partition(".")
        if heading != section:
            lines.append(f"\n[{(section := heading)}]")
        lines += [f"# {setting.description}", f"# {name} = {as_toml(setting.default)}"]
    return "\n".join(lines) + "\n"


def _refuse_slips(setting: Setting, value: object) -> None:
    """The file itself may hold these, since it can come from a machine with other projects and programs."""
    if type(setting.default) is int:
        with suppress(ValueError):  # the schema words this better
            if float(str(value)) > LARGEST_NUMBER:
                raise CvError(f"That value is wrong. {setting.key} takes a number up to {LARGEST_NUMBER:,}.")
    added = [str(name) for name in value if name not in setting.value] if isinstance(value, list) else []
    if setting.key == "shell.log_commands":
        for name in added:
            registry.named(name)
    elif setting.key == "shell.aliases":
        known = sorted({program for agent in agents.all_agents() for program in agent.programs})
        if unknown := [name for name in added if name not in known]:
            raise CvError(
                f"That value is wrong. '{unknown[0]}' is no agent that cv knows. {setting.key} takes "
                f"{', '.join(known)}. `cv config edit` can add any other program."
            )


def _edit_once(draft: str) -> str:
    """What is wrong with the draft afterwards, if anything."""
    editor.edit_file(draft)
    try:
        config_file.validate(config_file.parse(files.read_text(draft), "The edited file"), "The edited file")
    except CvError as error:
        return str(error)
    return ""


def _put_in_force() -> None:
    settings()  # writes the validated copy, which stays in force if the file is ever broken
    loaders.refresh()


def _typed_list(typed: str) -> object:
    try:
        if typed.lstrip().startswith("["):
            return tomllib.loads(f"v = {typed}")["v"]
    except tomllib.TOMLDecodeError:  # a shell has eaten the quotes
        typed = typed.strip().removeprefix("[").removesuffix("]")
    return [item.strip() for item in typed.split(",") if item.strip()]
