"""Capture again after `cv pause`.

Example:
  cv resume
"""

from argparse import ArgumentParser, Namespace

from cv_cli import output
from service.pausing import set_paused


def configure(parser: ArgumentParser) -> None:
    """It takes no arguments."""


def run(args: Namespace) -> None:
    resumed = set_paused(False)
    output.say(
        "Capture is on again. What happened during the pause stays out." if resumed else "Capture is not paused."
    )
