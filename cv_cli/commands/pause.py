"""Stop all capture, in every project, until `cv resume`. What happens meanwhile is never captured later either.

Example:
  cv pause
"""

from cv_cli import output
from cv_cli.parser import Arguments
from service.operations.pause import set_paused


def run(args: Arguments) -> None:
    state = "Capture is paused." if set_paused(True) else "Capture was already paused."
    output.say(f"{state} Nothing is recorded until `cv resume`.")
