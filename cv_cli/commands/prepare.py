"""Print a cited brief of where the work stands.

Example:
  cv prepare
"""

from __future__ import annotations

from cv_cli import briefing, output
from vault.brief.prepare import save

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    briefing.add_flags(parser)


def run(args: Namespace) -> None:
    if brief := briefing.make_brief(args):
        output.say(brief.text.rstrip())
        save(brief)
