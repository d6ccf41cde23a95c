"""The projects that have a vault, and which of them a folder belongs to."""

import os
import re
from collections.abc import Container
from itertools import chain, count
from typing import Any

from vault import files, ids, paths, times
from vault.errors import CvError
from vault.events import Session
from vault.projects import checkout, folder_marks
from vault.projects.checkout import Checkout

PERSONAL_ID = "personal"
PROJECT_FILE = "project.json"
FORMAT_VERSION = 1
# `trees` own their subfolders and `folders` do not. `merged` holds the ids of projects that were merged in.
# `marks` tell which folders stood at those paths, and `copies` marks the repositories that had the id copied in.
IDENTITY_KEYS = ("remotes", "root_commits", "trees", "folders", "merged", "marks", "copies")


class Project:
    """A vault folder. Its `project.json` is read on first use."""

    def __init__(self, id: str, record: dict[str, Any] | None = None) -> None:
        self.id = id
        self.path = paths.vaults(id)
        self._record = record

    def __repr__(self) -> str:
        return f"Project({self.id!r})"

    def file(self, *names: str) -> str:
        return os.path.join(self.path, *names)

    @property
    def record(self) -> dict[str, Any]:
        if self._record is None:
            # With a damaged one its sessions still open, and `update` refuses to overwrite it.
            self._record = files.read_expendable(self.file(PROJECT_FILE))
        return self._record

    @property
    def name(self) -> str:
        return str(self.record.get("name") or self.id)

    @property
    def all_ids(self) -> list[str]:
        """Its own, and those of the projects that were merged into it."""
        return [self.id, *self.known("merged")]

    def known(self, key: str) -> list[str]:
        values = self.record.get(key)
        return [str(value) for value in values] if isinstance(values, list) else []

    def is_known_by(self, key: str, value: str) -> bool:
        known = self.known(key)
        return value in known or (any("[redacted:" in each for each in known) and _storable(value) in known)

    def working_copies(self) -> list[str]:
        """Its worktrees and plain folders, on any machine, but for paths that something else has taken."""
        return [path for path in self.paths() if not os.path.isdir(path) or self.owns(checkout.find(path))]

    def paths(self) -> list[str]:
        """Wherever it has been."""
        return list(dict.fromkeys(self.known("trees") + self.known("folders")))

    def files_in_folders(self) -> list[str]:
        """What cv has put in its folders on this machine: id files, and the links of `cv init`."""
        places = [checkout.find(path) for path in self.working_copies() if os.path.isdir(path)]
        id_files = {os.path.join(each.common_dir, checkout.ID_FILE) for each in places if each.stored_project_id()}
        return sorted({*id_files, *filter(os.path.islink, (f"{each.root}/{checkout.LINK_NAME}" for each in places))})

    def marked(self, key: str = "marks") -> list[folder_marks.FolderMark]:
        return folder_marks.parse(self.known(key))

    def owns(self, place: Checkout) -> bool:
        """Whether `find` gives this project there. It starts git only for a repository that may be this one's."""
        if place.stored_project_id():
            return (owner := _by_stored_id(place) or find(place.root)) is not None and owner.id == self.id
        if folder_marks.include(self.marked(), place.root) and not place.git_dir:
            return True
        return place.root in self.paths() and (owner := find(place.root)) is not None and owner.id == self.id

    def update(self, name: str = "", /, **identity: list[str]) -> None:
        """Rename the project, or add to what identifies it. Creates the vault if need be."""
        with files.Lock(self.path):
            self._record = files.read_json(self.file(PROJECT_FILE), {})
            if (found := self.record.get("format", FORMAT_VERSION)) != FORMAT_VERSION:
                raise CvError(f"{self.path} has format {found}, and this cv writes {FORMAT_VERSION}. Upgrade cv.")
            record = self.record | {"format": FORMAT_VERSION, "name": _masked(name) or self.name}
            for key, added in identity.items():
                if values := list(dict.fromkeys(filter(None, [*self.known(key), *map(_storable, added)]))):
                    record[key] = values
            if record != self.record:
                files.write_json(self.file(PROJECT_FILE), record)
                files.make_folder(self.file("sessions"))
                self._record = record


def all_projects() -> list[Project]:
    names = sorted(name for name in files.names_in(paths.vaults()) if not name.startswith("."))
    return [Project(name) for name in names if _is_vault(paths.vaults(name))]


def working_folders() -> set[str]:
    """Where every project is checked out, and the top of the current folder, which may have no project yet."""
    folders = {folder for project in all_projects() for folder in project.paths()}
    try:
        return folders | {checkout.find(os.getcwd()).root}
    except FileNotFoundError:
        return folders


def personal() -> Project:
    project = Project(PERSONAL_ID)
    if not os.path.exists(project.file(PROJECT_FILE)):
        project.update()
    return project


def vault_of(path: str) -> str:
    """The vault folder that holds this file."""
    return paths.vaults(_id_in(path))


def project_of(session: Session) -> Project:
    """The one whose vault holds this stored session."""
    return Project(_id_in(session.path))


def _id_in(path: str) -> str:
    return path[len(paths.vaults()) + 1 :].partition(os.sep)[0]


def find(folder: str) -> Project | None:
    """The folder's project, if it has one yet. Writes nothing."""
    place = checkout.find(folder)
    if checkout.is_shared_folder(place.root):
        return Project(PERSONAL_ID)
    return _by_stored_id(place) or _match(place, place.remote())


def counterpart(project_id: str, record: dict[str, Any], apart: Container[str]) -> Project:
    """The project here for a vault from elsewhere, whose `project.json` is `record`. It may not exist yet.

    That is the same vault, the one it was merged into, or one made here for the same repository and not `apart`.
    """
    if os.path.isdir(paths.vaults(project_id)):
        return Project(project_id)
    theirs = Project(project_id, record)
    projects, remotes = [each for each in all_projects() if each.id not in apart], theirs.known("remotes")
    agreeing = [each for each in projects if not (remotes and each.known("remotes"))]
    found = _with_id(project_id) or _having("remotes", remotes, projects)
    return found or _having("root_commits", theirs.known("root_commits"), agreeing) or Project(project_id)


def named(name_or_path: str) -> Project:
    """The project that `--project` means."""
    projects = all_projects()
    wanted = name_or_path.casefold()
    if wanted == PERSONAL_ID:
        return Project(PERSONAL_ID)
    for project in projects:
        if wanted in (project.name.casefold(), project.id):
            return project
    path = os.path.expanduser(name_or_path)
    if (os.sep in path or os.path.isdir(path)) and (found := find(path)):
        return found
    raise CvError(f"No project is called '{name_or_path}' or lies there. `cv projects` lists them.")


def named_or_registered(name_or_path: str, *, write_id: bool = True) -> Project:
    """As `named`, for a command that writes: a folder with no project yet gets one."""
    try:
        project = named(name_or_path)
    except CvError:
        if not os.path.isdir(os.path.expanduser(name_or_path)):
            raise
        return register(os.path.expanduser(name_or_path), write_id=write_id)
    return personal() if project.id == PERSONAL_ID else project


def register(folder: str, remote_url: str = "", *, write_id: bool = True) -> Project:
    """The folder's project, created if it is new. `remote_url` identifies a repository whose folder is gone.

    Without `write_id`, nothing is written in the repository.
    """
    place = checkout.find(folder or os.sep)
    if checkout.is_shared_folder(place.root):
        return personal()
    project = _by_stored_id(place) if place.git_dir else None if remote_url else _match(place, "")
    if project and not _has_more_to_note(project, place):
        return project
    remote = place.remote() if place.git_dir else checkout.normalise_remote(remote_url)
    root_commit = place.root_commit  # git is asked before the locks are taken
    # The first lock keeps `forget` from clearing away a file that is half written.
    with files.Lock(paths.vaults(), shared=True), files.Lock(paths.PROJECTS_LOCK()):
        by_id = _by_stored_id(place)
        project = by_id or _match(place, remote)
        others = [other for other in all_projects() if not project or other.id != project.id]
        identity = {
            "remotes": [] if any(other.is_known_by("remotes", remote) for other in others) else [remote],
            "root_commits": [root_commit],
            "trees" if place.git_dir else "folders": [place.root],
            "marks": [folder_marks.text_for(path) for path in (place.root, place.common_dir) if os.path.isdir(path)],
        }
        if by_id and _is_copy(by_id, place):
            identity["copies"] = [folder_marks.text_for(place.common_dir)]
        if project and not project.marked() and len(before := project.paths()) == 1 and _by_link(place):
            # It was renamed before it had a mark, and its old path may be another's by now.
            identity["marks"] += [folder_marks.gone_from(path) for path in before if path != place.root]
        name = ""
        if not project:
            project, name = _unused(place, remote or root_commit)
        project.update(name, **identity)  # in one write, so that a kill leaves all of a new project or none
        if write_id:
            _store_id(place, project)
    return project


def tenancies(folder: str) -> list[tuple[float, float, Project]]:
    """The projects whose folder stood at this one's path before it, each with when that began and ended."""
    root = checkout.find(folder or os.sep).root
    former = [project for project in all_projects() if root in project.paths()]
    if not (former := [project for project in former if folder_marks.show_replaced(project.marked(), root)]):
        return []
    place = folder_marks.place_of(root)
    births = [(int(mark.born), each) for each in former for mark in each.marked() if mark.place == place]
    births.sort(key=lambda birth: birth[0])
    ends = [*(born for born, _ in births[1:]), int(folder_marks.birth_of(root))]
    return [(born / 1e9, end / 1e9, project) for (born, project), end in zip(births, ends, strict=True)]


def tenant(earlier: list[tuple[float, float, Project]], moment: str) -> Project | None:
    """Which of a folder's `tenancies` a session's start lies in, if any."""
    began = times.seconds(moment) if earlier and moment else 0
    return next((project for start, end, project in earlier if start <= began < end), None)


def _is_vault(folder: str) -> bool:
    """A kill may leave the folder of a new project with nothing in it."""
    try:
        return any(not name.endswith(files.TEMPORARY_SUFFIX) for name in files.names_in(folder))
    except OSError:  # whoever reads it names the fault
        return os.path.isdir(folder)


def _with_id(project_id: str) -> Project | None:
    if not project_id:
        return None
    if project_id.replace("-", "").isalnum() and _is_vault(paths.vaults(project_id)):
        return Project(project_id)
    return next((project for project in all_projects() if project_id in project.known("merged")), None)


def _by_stored_id(place: Checkout) -> Project | None:
    """The id is copied with its repository, and a copy that has another remote is another project."""
    project = _with_id(place.stored_project_id())
    if project and _is_copy(project, place) and not project.is_known_by("remotes", place.likely_remote()):
        return project if _shares_remote(project, place.remote()) else None
    return project


def _is_copy(project: Project, place: Checkout) -> bool:
    """Whether this repository came by the project's id other than by a capture in it, or by being moved."""
    if _is_known_copy(project, place):
        return bool(_originals(project))  # the last one left is the original
    if project.is_known_by("trees", place.root) or folder_marks.include(project.marked(), place.common_dir):
        return False
    if originals := _originals(project):
        return all(original.common_dir != place.common_dir for original in originals)
    # A repository that was moved would have kept its mark.
    here = set(map(folder_marks.place_of, project.paths()))
    return any(mark.place in here and mark.born != "0" for mark in project.marked())


def _is_known_copy(project: Project, place: Checkout) -> bool:
    return any(mark.inode == folder_marks.inode_of(place.common_dir) for mark in project.marked("copies"))


def _originals(project: Project) -> list[Checkout]:
    """Its repositories on this machine, without their copies."""
    places = (checkout.find(tree) for tree in project.known("trees") if os.path.isdir(tree))
    with_its_id = (place for place in places if place.stored_project_id() in project.all_ids)
    return [place for place in with_its_id if not _is_known_copy(project, place)]


def _shares_remote(project: Project, remote: str) -> bool:
    """Whether nothing in this remote speaks against the project. It may be a new one, or a path that was cloned."""
    if not remote or project.is_known_by("remotes", remote):
        return True
    if originals := _originals(project):
        return any(remote.rstrip("/.") == each.root or remote == each.remote() for each in originals)
    return not project.known("remotes")


def _has_more_to_note(project: Project, place: Checkout) -> bool:
    """A fresh clone finds its vault by remote or root commit, which a repository may gain or change later."""
    if not place.git_dir and (not os.path.isdir(place.root) or _tree_around(place, [project])):
        return False
    inode = folder_marks.inode_of(place.root)
    if not project.is_known_by("trees" if place.git_dir else "folders", place.root):
        return True
    if all(mark.inode != inode for mark in project.marked()):
        return True
    if place.git_dir and (remote := place.likely_remote()):
        return not project.is_known_by("remotes", remote)
    return bool(place.git_dir) and not project.known("remotes") and not project.known("root_commits")


def _match(place: Checkout, remote: str) -> Project | None:
    projects = all_projects()
    if remote and (found := _having("remotes", [remote], projects)):
        return found
    if not place.git_dir:
        itself = _by_mark(place, projects) or _by_link(place) or _by_path(place, projects, "folders")
        return itself or _tree_around(place, projects)
    if refused := _with_id(place.stored_project_id()):
        projects = [project for project in projects if project.id != refused.id]
    # Forks and templates share a root commit, so it decides only where the remotes do not differ.
    for project in projects:
        if project.is_known_by("root_commits", place.root_commit) and _shares_remote(project, remote):
            return project
    # Another repository may have stood at this path before.
    projects = [each for each in projects if not (each.known("root_commits") or (remote and each.known("remotes")))]
    return _by_mark(place, projects) or _by_path(place, projects, "folders") or _by_path(place, projects, "trees")


def _having(key: str, values: list[str], projects: list[Project]) -> Project | None:
    return next((project for project in projects if any(project.is_known_by(key, value) for value in values)), None)


def _by_mark(place: Checkout, projects: list[Project]) -> Project | None:
    return next((project for project in projects if folder_marks.include(project.marked(), place.root)), None)


def _by_path(place: Checkout, projects: list[Project], key: str) -> Project | None:
    listing = (project for project in projects if project.is_known_by(key, place.root))
    return next((project for project in listing if not folder_marks.show_replaced(project.marked(), place.root)), None)


def _by_link(place: Checkout) -> Project | None:
    """The link of `cv init` follows a plain folder to another disk. In a copy, it does not count."""
    target = os.path.realpath(os.path.join(place.root, checkout.LINK_NAME))
    if place.git_dir or os.path.dirname(target) != os.path.realpath(paths.vaults()):
        return None
    project = _with_id(os.path.basename(target))
    others = [path for path in project.paths() if path != place.root] if project else []
    is_copy = any(os.path.realpath(os.path.join(path, checkout.LINK_NAME)) == target for path in others)
    return None if is_copy else project


def _tree_around(place: Checkout, projects: list[Project]) -> Project | None:
    """For a folder whose worktree has been deleted."""
    folder = place.root
    while folder != os.sep and not (found := _by_path(Checkout(folder), projects, "trees")):
        folder = os.path.dirname(folder)
    return found


def _unused(place: Checkout, identity: str) -> tuple[Project, str]:
    """A project that does not exist yet, and a name for it."""
    # All worktrees are named after the main one.
    main = os.path.dirname(place.common_dir) if os.path.basename(place.common_dir) == ".git" else place.root
    parent, base = ("".join(filter(str.isprintable, part)) for part in os.path.split(_masked(main)))
    slug = re.sub(r"[^a-z0-9]+", "-", base.lower()).strip("-")[:40] or "project"
    taken = {PERSONAL_ID, *(project.name.casefold() for project in all_projects())}
    names = chain([base, f"{os.path.basename(parent)}-{base}"], files.numbered(base))
    # The same on every machine, so that two machines' vaults of one repository merge.
    candidates = (Project(f"{slug}-{ids.stable_id(identity or place.root, attempt)[:6]}") for attempt in count())
    project = next(candidate for candidate in candidates if not _is_vault(candidate.path))
    return project, next(name for name in names if name.casefold() not in taken)


def _store_id(place: Checkout, project: Project) -> None:
    # A read-only repository is still matched by its remote, root commit or path.
    if place.common_dir and place.stored_project_id() != project.id and os.access(place.common_dir, os.W_OK):
        files.write_atomically(os.path.join(place.common_dir, checkout.ID_FILE), project.id + "\n")


def _storable(identity: str) -> str:
    """A folder or remote with a secret in its name is still told from others, by a hash."""
    return identity if (masked := _masked(identity)) == identity else f"{masked}#{ids.stable_id(identity)}"


def _masked(text: str) -> str:
    from vault.redaction import redact

    return redact(text)
