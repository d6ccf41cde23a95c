"""Whoever runs a command, as the operations know them."""

from __future__ import annotations

import os
import sys
from functools import cached_property
from typing import TYPE_CHECKING

from cv_cli import lookup, output, standard_input
from service.operations.caller import USER, Caller
from vault.index.database import Index
from vault.projects.registry import Project

if TYPE_CHECKING:
    from vault.threads.choice import Asker
    from vault.threads.thread import Thread


class CommandCaller(Caller):
    """The user or an agent, in the current folder. `piped` says that the arguments do not hold all that is written."""

    def __init__(self, *, yes: bool = False, piped: bool = False) -> None:
        self.yes = yes
        self._arguments = None if piped else sys.argv[1:]

    @cached_property
    def folder(self) -> str:  # type: ignore[override]
        return os.getcwd()

    @cached_property
    def by(self) -> str:
        from agent import authorship

        return authorship.author(self._arguments)

    @property
    def during(self) -> str | None:
        from agent import authorship

        return authorship.enclosing_session()

    @property
    def is_certainly_user(self) -> bool:
        """A `!cv` line does not count here, since the agent could type the answer."""
        return CommandCaller(piped=True).by == USER

    @property
    def is_user_in_person(self) -> bool:
        return self.can_ask and self.is_certainly_user

    @property
    def can_ask(self) -> bool:
        return output.can_ask()

    def open_index(self, projects: list[Project] | None) -> Index:
        return lookup.open_checked(projects)

    def asker(self, worktree: str) -> Asker:
        from agent.asker import of_command

        return of_command(worktree, sys.argv[1:])

    def tell(self, notice: str) -> None:
        output.notice(notice)

    def show(self, text: str) -> None:
        with output.paged(wanted=not self.yes):
            output.say(text)
        sys.stdout.flush()

    def confirm(self, question: str, *, default: bool = False) -> bool:
        return output.confirm(question, yes=self.yes, default=default)

    def ask(self, question: str, *, secret: bool = False) -> str:
        return standard_input.secret(f"{question} ") if secret else output.ask(question)

    def pick(self, index: Index, project: Project, threads: list[Thread]) -> Thread | None:
        if not self.can_ask:
            return None
        from cv_cli import picker
        from vault.threads.finder import Finder

        if not picker.is_possible():
            return None
        return picker.pick(Finder(index, [project], threads), "Which thread?", projects=False)
