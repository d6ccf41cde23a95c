"""Putting text on the clipboard of the machine that the user sits at."""

import base64
import os
import subprocess

from vault import platform
from vault.errors import CvError

PATIENCE_SECONDS = 5
# Each program, with the variable that shows that its clipboard is there.
_PROGRAMS = (
    ("WAYLAND_DISPLAY", ["wl-copy"]),
    ("DISPLAY", ["xclip", "-selection", "clipboard"]),
    ("DISPLAY", ["xsel", "--clipboard", "--input"]),
)


def copy(text: str) -> str:
    """Returns a sentence that says what was done. A terminal never confirms that it took the text."""
    remote = any(os.environ.get(name) for name in ("SSH_CONNECTION", "SSH_TTY"))
    if not remote and _to_desktop(text):
        return "Copied to the clipboard."
    if os.environ.get("TMUX") and _piped(["tmux", "load-buffer", "-w", "-"], text):
        return "Copied to tmux's buffer, and sent to your terminal's clipboard if it allows that (OSC 52)."
    if _to_terminal(text):
        return "Sent to your terminal's clipboard, if it allows that (OSC 52)."
    if remote and _to_desktop(text):  # a forwarded display
        return "Copied to the clipboard."
    raise CvError(
        "There is no clipboard or terminal to copy to. Install wl-clipboard or xclip, or redirect the output."
    )


def _to_desktop(text: str) -> bool:
    if platform.MACOS:
        return _piped(["pbcopy"], text, LC_ALL="en_US.UTF-8")  # it reads its input in the locale's encoding
    if platform.is_wsl() and _piped(["clip.exe"], text, encoding="utf-16"):
        return True
    return any(os.environ.get(variable) and _piped(command, text) for variable, command in _PROGRAMS)


def _piped(command: list[str], text: str, encoding: str = "utf-8", **variables: str) -> bool:
    try:
        # These programs stay behind to serve the clipboard, and would hold a captured output open.
        result = subprocess.run(
            command,
            input=text.encode(encoding),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | variables,
            timeout=PATIENCE_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):  # it may not be installed
        return False
    return result.returncode == 0


def _to_terminal(text: str) -> bool:
    try:
        with open("/dev/tty", "wb") as terminal:
            terminal.write(b"\x1b]52;c;" + base64.b64encode(text.encode()) + b"\x07")
    except OSError:
        return False
    return True
