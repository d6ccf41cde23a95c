"""The entry point of the `cv` script."""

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
    from cv_cli.dispatch import dispatch

    status = dispatch(sys.argv[1:])
    gc.freeze()  # spares the collection at exit, which frees only what the system is about to
    return status
