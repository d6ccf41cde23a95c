"""Who asks for an operation: from which folder, with what rights, and how they are asked and told things."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from vault.errors import CvError, UsageError
from vault.index.database import Index, open_index
from vault.projects import registry
from vault.projects.registry import Project

if TYPE_CHECKING:
    from vault.threads.choice import Asker
    from vault.threads.thread import Thread

USER, AGENT = "user", "agent"
# A scope is a project's id, or this: the personal vault's memory without its chats and sessions.
PERSONAL_MEMORY = "personal memory"
# No vault has this id, so it stands in where there is no project but personal memory still applies.
NO_VAULT = ".none"


class Caller:
    """The user, who may read and write everything. Each face has a subclass, and `grants.Client` narrows the rights."""

    folder = ""  # where they work; empty for one who is in none, such as a tool of the API
    is_confined = False  # to what was granted, so no answer may tell what else exists
    not_found = "No single event or session that you may read has that id. `search` shows ids."  # if confined
    yes = False  # they have agreed beforehand to what they would be asked
    patience: float | None = None  # the seconds to wait for another writer of the index

    @property
    def by(self) -> str:
        """What they write is marked as the user's or as an agent's."""
        return USER

    @property
    def during(self) -> str | None:
        """The id of the session that they ask from, if that is known. It is empty if the session is not captured."""
        return None

    @property
    def is_certainly_user(self) -> bool:
        """Only such a caller may pass the vault's text on to other people."""
        return self.by == USER and not self.is_confined

    @property
    def is_user_in_person(self) -> bool:
        """Only such a caller may widen what others are allowed."""
        return self.by == USER

    @property
    def can_ask(self) -> bool:
        """Someone is there to answer a question now."""
        return False

    def require_user(self, action: str, *, in_person: bool = False) -> None:
        """Refuses the action to any but a caller who is certainly the user."""
        if not (self.is_user_in_person if in_person else self.is_certainly_user):
            raise CvError(
                f"Only the user can {action}. They must run this in a terminal of their own, outside an agent."
            )

    def may_read(self, scope: str) -> bool:
        return True

    def require_write(self, scope: str, named: str) -> None:
        """Raises CvError, with the name that they know it by, unless they may write there. Only a client may not."""

    def project(self, named: str = "") -> Project | None:
        """Gives the project of this name or path, or else their folder's. None if nothing was ever captured there."""
        return registry.named(named) if named else registry.find(self.folder) if self.folder else None

    def near(self) -> list[Project]:
        """Gives their folder's project as a list, which is empty if there is none."""
        return [project] if (project := self.project()) else []

    def project_to_write(self, named: str = "") -> Project:
        """As `project`, but a folder with no project gets one, and a caller with no folder has the personal vault."""
        return registry.named_or_registered(named) if named else registry.register(self.folder)

    def project_if_any(self, named: str = "") -> Project | None:
        """Gives what `project_to_write` would, without registering a new one."""
        try:
            return self.project(named)
        except CvError:
            if os.path.isdir(os.path.expanduser(named)):
                return None
            raise

    def folder_for(self, project: Project) -> str:
        """Gives the folder in which they write to the project: their own, or else one of the project's."""
        known = [self.folder] if self.folder else project.working_copies()
        return next(filter(os.path.isdir, known), known[0] if known else os.path.expanduser("~"))

    def open_index(self, projects: list[Project] | None) -> Index:
        """Opens an index that is up to date for these projects, or for all, and holds only what they may read."""
        return open_index(projects, self.patience)

    def asker(self, worktree: str) -> Asker:
        """Gives what is known of them that helps to tell which thread they mean."""
        from vault.threads.choice import Asker

        return Asker(worktree)

    def tell(self, notice: str) -> None:
        """Passes a notice on at once. One who cannot be told misses it, so what matters belongs in the result."""

    def show(self, text: str) -> None:
        """Puts a long text before them, which they are about to be asked about."""
        raise UsageError("This needs the command line, where cv can show what it is about.")

    def confirm(self, question: str, *, default: bool = False) -> bool:
        """One who cannot be asked gets the question as an error, and may call again with a yes."""
        if not self.yes:
            raise UsageError(question)
        return True

    def ask(self, question: str, *, secret: bool = False) -> str:
        raise UsageError(question)

    def pick(self, index: Index, project: Project, threads: list[Thread]) -> Thread | None:
        """Lets them choose among threads that are all likely. None if they cannot."""
        return None
