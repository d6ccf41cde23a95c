"""The folders whose agents are captured only under `cv run`: neither following nor an import of history enters them."""

from collections.abc import Callable
from functools import cache
from typing import Any

from vault import files, paths, platform, times
from vault.errors import DamagedFileError
from vault.projects import checkout, registry

Exclusion = dict[str, str]  # `folder`, the `project` that it is the top of, and `until` once it is lifted


def parse(saved: dict[str, Any]) -> list[Exclusion]:
    try:
        return [
            {
                "folder": platform.true_path(str(exclusion["folder"])),
                "project": str(exclusion["project"]),
                "until": exclusion["until"] and times.iso(exclusion["until"]),
            }
            for exclusion in saved.get("exclusions", [])
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise DamagedFileError(paths.FOLLOW_RULES(), repr(error)) from None


def covering(exclusions: list[Exclusion], folder: str, project_ids: list[str]) -> list[Exclusion]:
    """Those of this folder, of one above it, or of its project in another worktree or clone."""
    places = list(filter(None, [folder, checkout.find(folder).common_dir]))
    return [
        exclusion
        for exclusion in exclusions
        if exclusion["project"] in project_ids or any(checkout.lies_in(place, exclusion["folder"]) for place in places)
    ]


def project_ids(folder: str) -> list[str]:
    project = registry.find(folder)
    return project.all_ids if project else []


def checker() -> Callable[[str], bool]:
    """Tells whether a session's folder is excluded now. A session that names none could be from an excluded one."""
    standing = [each for each in parse(files.read_json(paths.FOLLOW_RULES(), {})) if not each["until"]]
    by_project = any(each["project"] for each in standing)

    @cache
    def is_excluded(folder: str) -> bool:
        if not (standing and folder):
            return bool(standing)
        return bool(covering(standing, folder, project_ids(folder) if by_project else []))

    return is_excluded
