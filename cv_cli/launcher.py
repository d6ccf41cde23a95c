"""The entry point of the `cv` script."""

import atexit
import gc
import os
import sys


def main() -> int:
    # A look-up ends before it has made this many objects, so it never pauses to collect them.
    gc.set_threshold(50_000)
    # Our packages have common names, and must win over a project's own `agent` or `vault` on PYTHONPATH.
    sys.path.insert(0, os.path.dirname(os.path.dirname(__file__)))
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by whoever started us
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    status = None

    @atexit.register  # The first handler runs last, when all others and all threads have ended.
    def leave() -> None:
        """Spares Python from taking every module apart, which frees only what the system is about to."""
        if status == 0:  # After a failure, output may still wait to be written.
            os._exit(0)

    from cv_cli.dispatch import dispatch

    status = dispatch(sys.argv[1:])
    return status
