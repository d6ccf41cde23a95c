"""The terms on which a program is run, and how the run ended."""

from collections.abc import Callable
from typing import NamedTuple

from vault import times

Tell = Callable[[str], None]  # shows a notice to the user
Ask = Callable[[str], bool]  # puts a question to the user


class Terms(NamedTuple):
    tell: Tell  # called only while the program is not on the screen
    lasting: bool = False  # another program may follow, so this process keeps its streams
    ends_at_limit: bool = False  # the agent is ended once a usage limit refuses its turn


class AtLimit(NamedTuple):
    """A session whose agent has no usage left."""

    session: str
    resets_at: str  # empty if the agent did not say
    is_cut_off: bool  # false if the turn that used up the rest was still answered
    was_ended: bool = False  # by cv, and not by the user or itself


class Report(NamedTuple):
    """What the capturing process has to say of a run."""

    notices: list[str]
    limit: AtLimit | None = None
    lacked_brief: bool = False  # the hook that was to give the agent its brief never ran


class Outcome(NamedTuple):
    status: int  # for `process.exit_like`
    limit: AtLimit | None = None
    was_stopped: bool = False  # this process was told to end too, so nothing may follow


def limit_reached(title: str, resets_at: str) -> str:
    return f"{title} reached its usage limit{resetting(resets_at)}."


def resetting(resets_at: str) -> str:
    return resets_at and f", which resets at {times.clock(resets_at)}"
