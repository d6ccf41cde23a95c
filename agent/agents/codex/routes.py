"""The ways to put a brief in Codex's context."""

import json
import os
from pathlib import Path

from agent.agents.codex import profile
from agent.agents.codex.profile import INSTRUCTIONS, MAIN_FILE, settings
from agent.base import Launch
from agent.command_line import take_option
from agent.handoff import Handoff
from vault.errors import CvError
from vault.projects import checkout

_PROFILE_BYTES = 30_000


def by_profile(launch: Launch, handoff: Handoff, home: str) -> None:
    """For a new session. Codex takes one profile, so ours takes the place of the user's."""
    chosen, arguments = take_option(launch.arguments, "--profile", "-p")
    overrides, _ = take_option(arguments, "--config", "-c")
    project_file = os.path.join(checkout.find(handoff.run.folder).root, ".codex", MAIN_FILE)
    outranked = any(override.partition("=")[0].strip() == INSTRUCTIONS for override in overrides) or (
        project_file != os.path.join(home, MAIN_FILE) and INSTRUCTIONS in settings(project_file)
    )
    if outranked or "--ignore-user-config" in arguments:
        by_hook(launch, handoff)
        return
    own_file = Path(home, f"{chosen[-1]}.{MAIN_FILE}" if chosen else MAIN_FILE)
    own = settings(own_file).get(INSTRUCTIONS, _own_instructions(home))
    name = profile.create(handoff, own_file, f"{own}\n\n{handoff.within(_PROFILE_BYTES)}".lstrip())
    launch.arguments = ["--profile", name, *arguments]


def by_hook(launch: Launch, handoff: Handoff) -> None:
    """For a resumed session, which keeps the instructions that it began with. Codex asks to approve a new hook."""
    command = handoff.hook(launch, once=True)
    handler = f'{{type="command",command={json.dumps(command)},additionalContextLimit=20000}}'
    launch.arguments[:0] = ["-c", f"hooks.SessionStart=[{{hooks=[{handler}]}}]"]
    handoff.advice = "Codex runs the hook that adds it only once you have trusted it in an interactive session."


def by_pointer(launch: Launch, handoff: Handoff, home: str) -> None:
    """For releases without profile files. Only the brief's path is on the command line."""
    if handoff.run.resumes:
        raise CvError("This release of Codex takes no new context when it resumes.")
    pointer = f"Before you start, read the brief of earlier work on this project in {handoff.file()}"
    instructions = f"{_own_instructions(home)}\n\n{pointer}".lstrip()
    launch.arguments[:0] = ["-c", f"{INSTRUCTIONS}={json.dumps(instructions, ensure_ascii=False)}"]


def _own_instructions(home: str) -> str:
    return str(settings(os.path.join(home, MAIN_FILE)).get(INSTRUCTIONS, ""))
