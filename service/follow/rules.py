"""Which projects' agents are captured without the wrapper, and from when."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from service.follow import start
from vault import files, paths, platform, times
from vault.errors import CvError, DamagedFileError
from vault.projects import checkout, excluded, registry
from vault.projects.excluded import project_ids


class Rules:
    """Times are in the stored form, and empty for never. Each names a `Start`, and they are in the true order."""

    def __init__(self) -> None:
        saved = files.read_json(paths.FOLLOW_RULES(), {})
        try:
            self.all_since = saved.get("all") and times.iso(saved["all"])
            self.projects = {project: times.iso(since) for project, since in saved.get("projects", {}).items()}
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise DamagedFileError(paths.FOLLOW_RULES(), repr(error)) from None
        # One that was lifted stays, so that following never captures what happened under it.
        self.exclusions = excluded.parse(saved)
        self.now = times.iso(max([time.time(), *(times.seconds(since) + 0.002 for since in self.starts)]))

    @property
    def starts(self) -> set[str]:
        lifted = (exclusion["until"] for exclusion in self.exclusions)
        return set(filter(None, [self.all_since, *self.projects.values(), *lifted]))

    @property
    def earliest(self) -> str:
        """When following first began, or nothing if no project is followed."""
        return min(filter(None, [self.all_since, *self.projects.values()]), default="")

    @property
    def excluded_folders(self) -> list[str]:
        return [exclusion["folder"] for exclusion in self.exclusions if not exclusion["until"]]

    def followed_projects(self) -> list[tuple[registry.Project, str]]:
        """Those that were opted in one by one, each with its time."""
        found = []
        for project in registry.all_projects():
            if names := self.projects.keys() & set(project.all_ids):
                found.append((project, min(self.projects[name] for name in names)))
        return found

    def since(self, folder: str) -> str:
        """From when an agent that works in this folder is captured, or nothing if it is not."""
        if not folder:  # it could be an excluded one
            return ""
        names = project_ids(folder)
        starts = [self.all_since, *(self.projects.get(name) for name in names)]
        ends = [exclusion["until"] for exclusion in excluded.covering(self.exclusions, folder, names)]
        first = min(filter(None, starts), default="")
        return max([first, *ends]) if first and all(ends) else ""

    def exclude(self, folder: str) -> None:
        folder = platform.true_path(os.path.expanduser(folder))
        if not os.path.isdir(folder):  # a typo must not leave the real folder followed
            raise CvError(f"There is no folder {folder}, so nothing was changed. Check the path.")
        whole_project = checkout.find(folder).root == folder and not checkout.is_shared_folder(folder)
        project = registry.find(folder) if whole_project else None
        self.exclusions = [exclusion for exclusion in self.exclusions if exclusion["folder"] != folder]
        self.exclusions.append({"folder": folder, "project": project.id if project else "", "until": ""})
        if project:
            self.projects.pop(project.id, None)


def follow(folder: str) -> None:
    """Follow the folder's project from now on, lifting an exclusion of just that folder or project."""
    place = checkout.find(folder)
    if checkout.is_shared_folder(place.root):
        raise CvError(f"{place.root} is not a project. Run `cv follow` inside one, or `cv follow --all`.")
    with _changing() as rules:
        names = project_ids(folder)
        for exclusion in excluded.covering(rules.exclusions, folder, names):
            if exclusion["folder"] in (place.root, platform.true_path(folder)) or exclusion["project"] in names:
                exclusion["until"] = exclusion["until"] or rules.now
            elif not exclusion["until"]:
                above = exclusion["folder"]
                raise CvError(f"All of {above} is excluded. `cv follow --include {above}` lifts that.")
        rules.projects.setdefault(registry.register(folder).id, rules.now)


def follow_all(but: Iterable[str] = ()) -> None:
    """Follow every project from now on, but for these folders and earlier exclusions."""
    with _changing() as rules:
        for folder in but:
            rules.exclude(folder)
        rules.all_since = rules.all_since or rules.now


def exclude(folders: Iterable[str]) -> None:
    with _changing() as rules:
        for folder in folders:
            rules.exclude(folder)


def include(folder: str) -> None:
    """Lift the exclusion of this folder, from now on."""
    folder = platform.true_path(os.path.expanduser(folder))
    with _changing() as rules:
        if folder not in rules.excluded_folders:
            raise CvError(f"{folder} is not excluded. `cv follow --list` shows what is.")
        next(exclusion for exclusion in rules.exclusions if exclusion["folder"] == folder)["until"] = rules.now


def stop(folder: str) -> None:
    """Stop following the folder's project, by excluding it if every project is followed."""
    with _changing() as rules:
        for name in project_ids(folder):
            rules.projects.pop(name, None)
        if rules.all_since:
            rules.exclude(checkout.find(folder).root)


def stop_all() -> None:
    """Follow nothing. The exclusions are kept for the next time."""
    if os.path.exists(paths.FOLLOW_RULES()):
        with _changing() as rules:
            rules.all_since, rules.projects = None, {}


@contextmanager
def _changing() -> Iterator[Rules]:
    with files.Lock(paths.FOLLOW_LOCK()):
        yield (rules := Rules())
        if rules.now in rules.starts:
            start.note(rules.now)
        saved = {"all": rules.all_since, "projects": rules.projects, "exclusions": rules.exclusions}
        files.write_json(paths.FOLLOW_RULES(), saved)
        start.keep_only(rules.starts)
