"""The entry point of the `cv` script."""

import os
import sys


def main() -> int:
    # Our packages have common names, and must win over a project's own `agent` or `vault` on PYTHONPATH.
    sys.path.insert(0, os.path.dirname(os.path.dirname(__file__)))
    from cv_cli.dispatch import dispatch

    return dispatch(sys.argv[1:])
