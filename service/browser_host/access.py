"""What the extension may have: the chats of any project, and all else only of projects that the user has granted."""

from service.operations import grants
from vault.errors import CvError
from vault.index.database import Index, open_confined
from vault.projects import registry
from vault.projects.registry import PERSONAL_ID, Project
from vault.store import exclusions


class _Extension(grants.Client):
    not_found = "That session is not in the library any more."

    def project(self, named: str = "") -> Project | None:
        project = project_with_id(named) if named else None
        if project and not self.may_read(project.id):
            raise grants.NotGrantedError(project.name, grants.READ)
        return project

    def open_index(self, projects: list[Project] | None) -> Index:
        """Opens an index in which nothing else exists."""
        return open_confined(grants.readable(self), every_chat=True)


CLIENT = _Extension("browser", "extension")


def overview() -> dict[str, object]:
    projects = sorted(_registered(), key=lambda project: (project.id != PERSONAL_ID, project.name.casefold()))
    listed = [{"id": project.id, "name": project.name, "granted": CLIENT.may_read(project.id)} for project in projects]
    return {"projects": listed, "paused": bool(exclusions.paused_since())}


def request_access(project: str) -> str:
    """Returns the command with which the user can grant it."""
    name = project_with_id(project).name
    return f"cv grants approve {grants.request(CLIENT, name, grants.READ, 'to put its brief in a chat').id}"


def project_with_id(project_id: str) -> Project:
    """A request never names a path, and never makes a project."""
    for project in _registered():
        if project_id in project.all_ids:
            return project
    raise CvError("That project no longer exists. Choose another in the panel.")


def _registered() -> list[Project]:
    return [Project(PERSONAL_ID), *(project for project in registry.all_projects() if project.id != PERSONAL_ID)]
