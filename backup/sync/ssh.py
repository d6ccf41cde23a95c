"""Starting cv on another machine, through the user's own ssh and its settings."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from backup.sync.wire import ClosedError, Wire
from vault.errors import CvError, UsageError

# No part starts with a hyphen, and nothing in it means anything to the shell that runs a ProxyCommand.
_HOST = re.compile(r"(ssh://)?(\w[\w.+-]*@)*(\w[\w.:%+-]*|\[[0-9A-Fa-f:]+\](:\d+)?)", re.ASCII)
_PROGRAM = re.compile(r"(~?/)[\w./+@-]+", re.ASCII)
_SERVE = "sync --serve"
# The user's shell there may be fish or csh, so this is one line with no single quote, backslash or exclamation mark.
_FIND_AND_SERVE = (
    'for cv in "$(command -v cv)" "$HOME/.local/bin/cv"; do '
    f'[ -x "$cv" ] && exec "$cv" {_SERVE}; done; '
    'cv=$("${SHELL:-sh}" -lc "command -v cv" </dev/null 2>/dev/null | tail -n 1); '
    f'[ -x "$cv" ] && exec "$cv" {_SERVE}; exit 127'
)
_OPTIONS = (
    # What the user has set up for logging in by hand would get in the way of a pipe.
    *("ClearAllForwardings=yes", "RemoteCommand=none", "PermitLocalCommand=no", "ServerAliveInterval=30"),
    "ControlMaster=no",  # it may use a connection that is open, but is ended too soon to be one that others use
)
_UNATTENDED = ("BatchMode=yes", "ConnectTimeout=30")
_NOT_FOUND, _WRONG_USAGE, _SSH_FAILED = (126, 127), 2, 255
_PARTING_SECONDS = 5


def check(host: str, program: str) -> None:
    if len(host) > 255 or not _HOST.fullmatch(host):
        raise UsageError(
            f"'{host[:60]}' is no host. Give what you give to ssh, such as `box`, `dev@10.0.0.7` or "
            "`ssh://dev@box:2222`. Options belong in ~/.ssh/config."
        )
    if program and not _PROGRAM.fullmatch(program):
        raise UsageError("--cv takes a path on that machine that starts with / or ~/, and has no spaces or quotes.")


@contextmanager
def connected(host: str, program: str, *, can_ask: bool) -> Iterator[Wire]:
    """Returns at once, so that the caller works while ssh logs in. `program` is cv's path there, if it was given."""
    check(host, program)
    options = [word for option in (*_OPTIONS, *(() if can_ask else _UNATTENDED)) for word in ("-o", option)]
    remote = f"{program} {_SERVE}" if program else f"exec sh -c '{_FIND_AND_SERVE}'"
    with tempfile.TemporaryFile() as complaints:
        try:
            pipe = subprocess.PIPE
            process = subprocess.Popen(
                ["ssh", "-T", "-x", *options, "--", host, remote], stdin=pipe, stdout=pipe, stderr=complaints
            )
        except FileNotFoundError:
            raise CvError("ssh is not on the PATH. Install OpenSSH's client.") from None
        assert process.stdin
        assert process.stdout
        with process:
            try:
                yield (wire := Wire(process.stdout.fileno(), process.stdin.fileno()))
            except ClosedError:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_PARTING_SECONDS)
                complaints.seek(max(complaints.seek(0, 2) - 2000, 0))
                said = complaints.read().decode(errors="replace").strip().rpartition("\n")[2].strip()
                raise CvError(_why_closed(host, program, process.returncode, said, wire.is_greeted)) from None
            finally:
                process.terminate()


def _why_closed(host: str, program: str, status: int | None, said: str, was_greeted: bool) -> str:
    said = f" ({said[-300:].rstrip('.')})" if said else ""
    if was_greeted:
        return f"The connection was lost{said}. Nothing is harmed: `cv sync` takes up what is left."
    if status in _NOT_FOUND:
        missing = f"{program} cannot be run there" if program else "cv is not installed there, or is on no PATH"
        return f"{missing}. Install it, or give its path: cv sync {host} --cv PATH"
    if status == _WRONG_USAGE:
        return f"The cv there cannot sync{said}. Upgrade it."
    if status == _SSH_FAILED:
        return f"ssh could not log in{said}. Check that `ssh {host}` works."
    return f"cv did not answer there{said}. Check that `ssh {host} cv --version` works."
