"""Which projects have opted in to logging shell commands."""

from vault.errors import CvError
from vault.projects import registry
from vault.projects.registry import Project
from vault.settings import settings


def logged_projects() -> list[Project]:
    return [project for name in settings().shell.log_commands if (project := project_named(name))]


def set_logged(project: Project, logged: bool) -> None:
    from vault.settings import config_file

    if logged and project.id == registry.PERSONAL_ID:
        raise CvError("The home and temporary folders are no project. Go to the project's folder, or add --project.")
    others = [name for name in settings().shell.log_commands if getattr(project_named(name), "id", "") != project.id]
    config_file.save({"shell.log_commands": [*others, project.id] if logged else others or None})


def project_named(name: str) -> Project | None:
    """A list that came from another machine may name projects that are not here."""
    try:
        project = registry.named(name)
    except CvError:
        return next((project for project in registry.all_projects() if name in project.known("merged")), None)
    return None if project.id == registry.PERSONAL_ID else project
