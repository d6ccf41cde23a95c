"""The projects that have a vault, and which of them a folder belongs to."""

from __future__ import annotations

import os

from vault import files, ids, paths
from vault.errors import CvError, DamagedFileError
from vault.projects import checkout
from vault.projects.checkout import Checkout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from vault.model import Session

PERSONAL_ID = "personal"
PROJECT_FILE = "project.json"
FORMAT_VERSION = 1
# `trees` own their subfolders and `folders` do not. `merged` holds the ids of projects that were merged in.
IDENTITY_KEYS = ("remotes", "root_commits", "trees", "folders", "merged")


class Project:
    """A vault folder. Its `project.json` is read on first use."""

    def __init__(self, id: str) -> None:
        self.id = id
        self.path = paths.vaults(id)
        self._record: dict[str, Any] | None = None

    def __repr__(self) -> str:
        return f"Project({self.id!r})"

    def file(self, *names: str) -> str:
        return os.path.join(self.path, *names)

    @property
    def record(self) -> dict[str, Any]:
        if self._record is None:
            try:
                self._record = files.read_json(self.file(PROJECT_FILE), {})
            except DamagedFileError:  # its sessions still open; `update` refuses to overwrite it
                self._record = {}
        return self._record

    @property
    def name(self) -> str:
        return str(self.record.get("name") or self.id)

    def known(self, key: str) -> list[str]:
        values = self.record.get(key)
        return [str(value) for value in values] if isinstance(values, list) else []

    def is_known_by(self, key: str, value: str) -> bool:
        known = self.known(key)
        return value in known or (any("[redacted:" in each for each in known) and _storable(value) in known)

    def working_copies(self) -> list[str]:
        """Its worktrees and plain folders, on any machine."""
        return self.known("trees") + self.known("folders")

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
                files.make_folder(self.file("sessions"))
                files.write_json(self.file(PROJECT_FILE), record)
                self._record = record


def all_projects() -> list[Project]:
    names = sorted(name for name in files.names_in(paths.vaults()) if not name.startswith("."))
    return [Project(name) for name in names if os.path.isdir(paths.vaults(name))]


def working_folders() -> set[str]:
    """Where every project is checked out, and the top of the current folder, which may have no project yet."""
    folders = {folder for project in all_projects() for folder in project.working_copies()}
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
    return paths.vaults(path[len(paths.vaults()) + 1 :].partition(os.sep)[0])


def project_of(session: Session) -> Project:
    """The one whose vault holds this stored session."""
    return Project(os.path.basename(vault_of(session.path)))


def find(folder: str) -> Project | None:
    """The folder's project, if it has one yet. Writes nothing."""
    place = checkout.find(folder)
    if checkout.is_shared_folder(place.root):
        return Project(PERSONAL_ID)
    return _by_stored_id(place) or _match(place, place.remote(), place.root_commit)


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


def named_or_registered(name_or_path: str) -> Project:
    """As `named`, for a command that writes: a folder with no project yet gets one."""
    try:
        project = named(name_or_path)
    except CvError:
        if not os.path.isdir(os.path.expanduser(name_or_path)):
            raise
        return register(os.path.expanduser(name_or_path))
    return personal() if project.id == PERSONAL_ID else project


def register(folder: str, remote_url: str = "") -> Project:
    """The folder's project, created if it is new. `remote_url` identifies a repository whose folder is gone."""
    place = checkout.find(folder or os.sep)
    if checkout.is_shared_folder(place.root):
        return personal()
    project = _by_stored_id(place)
    if project and project.is_known_by("trees", place.root) and not _identity_may_have_grown(project, place):
        return project
    if not place.git_dir and not remote_url and (project := _match(place, "", str)):
        return project
    remote = place.remote() if place.git_dir else checkout.normalise_remote(remote_url)
    root_commit = place.root_commit()
    with files.Lock(paths.state("locks", "projects")):
        project = _by_stored_id(place) or _match(place, remote, lambda: root_commit)
        project = project or _create(place, remote or root_commit)
        owned = {"trees" if place.git_dir else "folders": [place.root]}
        project.update(remotes=[remote], root_commits=[root_commit], **owned)
        _store_id(place, project)
    return project


def _by_stored_id(place: Checkout) -> Project | None:
    if not (stored := place.stored_project_id()):
        return None
    if stored.replace("-", "").isalnum() and os.path.isdir(paths.vaults(stored)):
        return Project(stored)
    return next((project for project in all_projects() if stored in project.known("merged")), None)


def _identity_may_have_grown(project: Project, place: Checkout) -> bool:
    """A fresh clone finds its vault by remote or root commit, which a new repository gains only later."""
    if project.known("remotes"):
        return False
    return not project.known("root_commits") or "[remote " in files.read_text(os.path.join(place.common_dir, "config"))


def _match(place: Checkout, remote: str, root_commit: Callable[[], str]) -> Project | None:
    projects = all_projects()

    def having(key: str, value: str, among: list[Project]) -> Project | None:
        return next((project for project in among if project.is_known_by(key, value)), None)

    if remote and (found := having("remotes", remote, projects)):
        return found
    if place.git_dir:
        # Forks and templates share a root commit, so it decides only where one side has no remote.
        candidates = [project for project in projects if not (remote and project.known("remotes"))]
        if found := having("root_commits", root_commit(), candidates):
            return found
        # Another repository may have stood at this path before.
        candidates = [project for project in candidates if not project.known("root_commits")]
        return having("folders", place.root, candidates) or having("trees", place.root, candidates)
    if found := having("folders", place.root, projects):
        return found
    folder = place.root
    while folder != os.sep and not (found := having("trees", folder, projects)):
        folder = os.path.dirname(folder)
    return found


def _create(place: Checkout, identity: str) -> Project:
    import re
    from itertools import count

    # All worktrees are named after the main one.
    main = os.path.dirname(place.common_dir) if os.path.basename(place.common_dir) == ".git" else place.root
    parent, base = ("".join(filter(str.isprintable, part)) for part in os.path.split(_masked(main)))
    slug = re.sub(r"[^a-z0-9]+", "-", base.lower()).strip("-")[:40] or "project"
    taken = {PERSONAL_ID, *(project.name.casefold() for project in all_projects())}
    names = [base, f"{os.path.basename(parent)}-{base}", *(f"{base}-{number}" for number in range(2, len(taken) + 3))]
    # The same on every machine, so that two machines' vaults of one repository merge.
    candidates = (Project(f"{slug}-{ids.stable_id(identity or place.root, attempt)[:6]}") for attempt in count())
    project = next(candidate for candidate in candidates if not os.path.exists(candidate.path))
    project.update(next(name for name in names if name.casefold() not in taken))
    return project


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
