"""What `cv setup` offers and does not do unasked: aliases, capturing more, the MCP server, and backups."""

import os
import shutil
from functools import partial

from agent import agents
from agent.adapter.base import Agent
from agent.transcripts import history
from backup import destination, state
from service.follow import rules
from service.health.backup import schedule_advice
from service.mcp_server import handshake_cache
from service.mcp_server.registration import READING_TOOLS, Host, Permissions, hosts, if_readable, permissions, serving
from service.operations.caller import Caller
from service.setup.step import Step, try_each
from shellhooks import loaders
from vault import files, paths
from vault.errors import CvError, explain
from vault.settings import config_file, settings
from vault.wording import count


class Aliases(Step):
    flag = "aliases"
    help = "start agents through `cv run` when you type their plain names"
    question = "Capture agents when you type their plain names?"
    purpose = "`cv run AGENT` always captures. Aliases save typing it, and in a terminal you need no more."

    def changes(self) -> list[str]:
        return [f"Make `{name}` mean `cv run {name}`" for name in _lacking_an_alias()]

    def apply(self) -> list[str]:
        added = _lacking_an_alias()
        config_file.save({"shell.aliases": [*settings().shell.aliases, *added]})
        loaders.refresh()
        return [f"In a new terminal, `command {name}` starts {name} without `cv run`." for name in added[:1]]

    def removals(self) -> list[str]:
        return [f"Remove the alias `{name}`" for name in settings().shell.aliases]

    def undo(self) -> None:
        config_file.save({"shell.aliases": None})


def _lacking_an_alias() -> list[str]:
    names = [agent.programs[0] for agent in agents.all_agents() if not agent.is_editor]
    return [name for name in names if shutil.which(name) and name not in settings().shell.aliases]


class Follow(Step):
    flag = "follow-all"
    help = "capture agents started without cv, in every project"
    question = "Also capture agents that start without cv, such as from an editor?"
    purpose = "You need this only for agents in an editor or an app, or that a script starts."

    def changes(self) -> list[str]:
        if rules.Rules().all_since:
            return []
        return ["Follow agents in every project, from now on", *_only_by_following()]

    def apply(self) -> list[str]:
        rules.follow_all()
        return ["Agents are followed in every project while the service runs. `cv follow --help` has exclusions."]

    def remarks(self) -> list[str]:
        return [] if rules.Rules().earliest else [f"{line} `cv follow` turns it on." for line in _only_by_following()]

    def removals(self) -> list[str]:
        return ["Stop following agents"] if rules.Rules().earliest else []

    def undo(self) -> None:
        rules.stop_all()


def used_outside_the_terminal() -> list[Agent]:
    """The agents that have run here, and that `cv run` cannot start or cannot capture."""
    wrappable = [agent for agent in agents.installed() if not agent.is_editor]
    return [agent for agent in agents.all_agents() if agent not in wrappable and agent.has_run_here()]


def _only_by_following() -> list[str]:
    titles = ", ".join(agent.title for agent in used_outside_the_terminal())
    return [f"Only following can capture what you use in an app or an editor: {titles}."] if titles else []


class History(Step):
    flag = "import-history"
    help = "import your agents' past sessions"
    question = "Import them into your vaults?"

    def changes(self) -> list[str]:
        return [f"Import {count(n, 'past session')} of {title}" for title, n in history.count_unimported().items()]

    def apply(self) -> list[str]:
        from agent.transcripts.backfill import import_history

        report = import_history()
        lines = [f"Imported {count(report.kept, 'session')}. `cv list --all` shows them."]
        if report.skipped:
            lines.append(f"Skipped {count(len(report.skipped), 'transcript')}. `cv import --agents` says why.")
        return lines


class Mcp(Step):
    flag = "mcp"
    help = "let agents search the vault of the project they run in"
    question = "Let agents search the vault themselves? Each sees only the project it runs in."

    def changes(self) -> list[str]:
        return [f"Add the MCP server `cv` to {host.title}, in {host.file}" for host in _lacking_the_server()]

    def apply(self) -> list[str]:
        rehearse = partial(handshake_cache.rehearse, [paths.cv_script(), "mcp"])
        try_each([*(host.register for host in _lacking_the_server()), rehearse])
        return ["Agents have the vault's tools from their next start. `cv grants` shows what else they ask for."]

    def removals(self) -> list[str]:
        return [f"Remove the MCP server `cv` from {host.file}" for host in serving()]

    def undo(self) -> None:
        try_each([host.unregister for host in serving()])


def _lacking_the_server() -> list[Host]:
    return [host for host in hosts() if host.is_installed() and if_readable(host.registered) != host.command()]


class McpPermissions(Step):
    flag = "allow-reading"
    help = "let agents use the MCP tools that only read, without asking you"
    question = "Allow those? Logging and other projects still need your say."
    needs = "mcp"

    def changes(self) -> list[str]:
        tools = ", ".join(READING_TOOLS)
        return [f"Let {each.host.title} call cv's {tools} unasked, in {each.file}" for each in _still_asking()]

    def apply(self) -> list[str]:
        try_each([partial(_allow, each) for each in _still_asking()])
        return ["Agents read the vault of the project that they run in without asking."]

    def removals(self) -> list[str]:
        return [f"Remove the permission for cv's tools from {each.file}" for each in _allowing()]

    def undo(self) -> None:
        try_each([each.withdraw for each in _allowing()])


def _allow(wanted: Permissions) -> None:
    """The rules go by the server's name, which could be another's."""
    if not wanted.host.registered():
        raise CvError(f"{wanted.host.title} does not have cv's tools. Add --mcp.")
    wanted.allow()


def _still_asking() -> list[Permissions]:
    return [each for each in permissions() if each.host.is_installed() and not if_readable(each.allows_all)]


def _allowing() -> list[Permissions]:
    return [each for each in permissions() if if_readable(each.allows_any)]


class Backups(Step):
    flag = "backup"
    help = "keep encrypted backups on a disk or an rclone remote"
    question = "Turn on encrypted backups?"
    _address: str | None = None  # empty if the user named none
    _missing = ""
    _user: Caller

    def changes(self) -> list[str]:
        if state.target():
            return []
        return ["Back up the vaults every hour, encrypted, to a place you name. Agents delete their own transcripts."]

    def interview(self, user: Caller) -> None:
        self._user, self._address = user, None
        while self._address is None:
            typed = user.ask("Back up to which folder or rclone remote (NAME:PATH)?")
            try:
                place = destination.parse(typed) if typed else None
                missing = place.missing_parent() if isinstance(place, destination.Folder) else ""
            except CvError as error:
                user.tell(f"{error} Enter alone leaves backups off.")
                continue
            if not missing or user.confirm(f"{missing} does not exist. Create it?", default=True):
                self._address, self._missing = place.address if place else "", missing

    def apply(self) -> list[str]:
        if (address := self._address) is None:
            raise CvError("There is no terminal to ask for the backups' place on. Run `cv backup init DEST`.")
        if not address:
            return ["Backups stay off. `cv backup init DEST` turns them on."]
        if self._missing:
            os.makedirs(self._missing, exist_ok=True)
        return _turn_on(self._user, address)

    def removals(self) -> list[str]:
        target = state.target()
        return [f"Stop backing up to {target.destination} (its snapshots and its key are kept)"] if target else []

    def undo(self) -> None:
        files.remove(paths.BACKUP_TARGET())


def _turn_on(user: Caller, address: str) -> list[str]:
    from backup import first_setup
    from service.operations import backups, snapshots

    try:
        if not (on := backups.turn_on(user, address)):
            return []
    except (CvError, OSError) as error:
        raise CvError(f"Backups were not turned on. {explain(error)} Try again with `cv backup init DEST`.") from None
    if code := on.done.recovery_code:  # at once, so that it is not lost if a later step is interrupted
        user.tell(f"Recovery code:\n  \n    {code}\n  \n  {first_setup.KEEP_THE_CODE}")
    restored = [on.restored.summary(), *on.restored.notices, *on.restored.problems] if on.restored else []
    for line in [*restored, first_setup.key_advice(on.done)]:
        user.tell(line)
    try:
        notices = snapshots.back_up_now().notices
    except (CvError, OSError) as error:
        raise CvError(f"The first backup failed. {explain(error)} Mend that, then run `cv backup now`.") from None
    reminder = " Keep the recovery code above." if code else ""
    return [*notices, f"The first backup is in {address}.{reminder}", schedule_advice()]
