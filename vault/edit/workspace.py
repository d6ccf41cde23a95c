"""`cv init`: making a project's vault visible in its folder, where ContextVault's own tools look for it."""

import os

from vault import files, paths, times
from vault.memory import memory_file
from vault.projects import checkout
from vault.projects.checkout import LINK_NAME
from vault.projects.registry import Project

_SET_ASIDE = ".contextvault-adopted"


def lay_out(project: Project) -> None:
    """Create what ContextVault's `init` does, and keep what exists."""
    for folder in (paths.SESSIONS, paths.CHATS, "exports"):
        files.make_folder(project.file(folder))
    memory_file.change(project, str)
    if not os.path.exists(project.file("config.json")):
        folders = {f"{name}_dir": f"{LINK_NAME}/{name}" for name in ("sessions", "exports")}
        config = {"version": 1, "created_at": times.now(), "storage": "local", **folders}
        files.write_json(project.file("config.json"), config)


def link_path(folder: str) -> str:
    """At the top of the worktree, unless ContextVault keeps a vault in this subfolder."""
    here = os.path.join(os.path.realpath(folder), LINK_NAME)
    return here if os.path.lexists(here) else os.path.join(checkout.find(folder).root, LINK_NAME)


def is_real_vault(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def is_committed(path: str) -> bool:
    return bool(checkout.find(os.path.dirname(path)).git("--literal-pathspecs", "ls-files", "--", path))


def set_aside(path: str, project: Project) -> str:
    """Rename an adopted vault, which only `forget` changes, and return its new path."""
    names = files.numbered(os.path.join(os.path.dirname(path), _SET_ASIDE))
    aside = next(name for name in names if not os.path.lexists(name))
    _exclude(path, f"{_SET_ASIDE}*")
    project.update(adopted=[aside])
    os.rename(path, aside)
    return aside


def adopted_originals(project: Project) -> list[str]:
    """Those that the user has not deleted yet."""
    named = (path for path in project.known("adopted") if os.path.basename(path).startswith(_SET_ASIDE))
    return list(filter(is_real_vault, named))


def link(path: str, project: Project) -> bool:
    """Returns whether the link now leads to the vault. Nothing of the user's is replaced."""
    if os.path.realpath(path) != os.path.realpath(project.path):
        if os.path.islink(path) and not is_committed(path) and _was_ours(path):
            os.unlink(path)
        if os.path.lexists(path):
            return False
    _exclude(path, LINK_NAME)  # first, so that git never sees it
    if not os.path.lexists(path):
        os.symlink(project.path, path)
    return True


def _was_ours(link: str) -> bool:
    return os.path.basename(os.path.dirname(os.readlink(link))) == os.path.basename(paths.vaults())


def _exclude(path: str, pattern: str) -> None:
    """In git's local list, so that no tracked file changes."""
    if common_dir := checkout.find(os.path.dirname(path)).common_dir:
        excluded = os.path.join(files.make_folder(os.path.join(common_dir, "info")), "exclude")
        if pattern not in (text := files.read_text(excluded)).splitlines():
            with open(excluded, "a") as file:
                file.write(f"{pattern}\n" if text[-1:] in ("", "\n") else f"\n{pattern}\n")
