"""Drive a full-screen terminal program through a pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time

ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P_].*?(?:\x07|\x1b\\)|[()].|.)", re.DOTALL)
# Terminal queries that the agents block on, with a plain xterm's answers.
ANSWERS = {
    b"\x1b[6n": b"\x1b[1;1R",
    b"\x1b[c": b"\x1b[?62;22c",
    b"\x1b]10;?": b"\x1b]10;rgb:ffff/ffff/ffff\x1b\\",
    b"\x1b]11;?": b"\x1b]11;rgb:0000/0000/0000\x1b\\",
}


class Terminal:
    def __init__(self, argv, env=None, cwd=None):
        self.fd, child = pty.openpty()
        fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 140, 0, 0))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *argv], env=env, cwd=cwd, stdin=child, stdout=child, stderr=child
        )
        os.close(child)
        self.raw = b""

    @property
    def text(self):
        """Everything printed so far without escape codes. It is a stream, not a rendered screen."""
        return ESCAPES.sub("", self.raw.decode("utf-8", "replace"))

    def pause(self, seconds):
        """Keep reading output for this long."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            if not select.select([self.fd], [], [], left)[0]:
                return
            try:
                data = os.read(self.fd, 65536)
            except OSError:  # the program has closed the terminal
                data = b""
            if not data:
                time.sleep(left)
                return
            self.raw += data
            for _, answer in sorted((data.find(q), a) for q, a in ANSWERS.items() if q in data):
                os.write(self.fd, answer)

    def wait(self, condition, what, timeout=90):
        end = time.monotonic() + timeout
        while not condition():
            if (self.process.poll() is not None and not condition()) or time.monotonic() > end:
                raise TimeoutError(f"never saw {what}; last output:\n{self.text[-1500:]}")
            self.pause(0.2)

    def shows(self, pattern):
        """Search for a regex. White space is ignored because programs move the cursor instead."""
        return re.search(pattern.replace(" ", ""), re.sub(r"\s", "", self.text)) is not None

    def wait_for(self, pattern, timeout=90):
        self.wait(lambda: self.shows(pattern), pattern, timeout)

    def keys(self, keys):
        os.write(self.fd, keys.encode())
        self.pause(0.8)

    def submit(self, text):
        self.keys(text if text.startswith(("/", "!")) else f"\x1b[200~{text}\x1b[201~")
        self.keys("\r")

    def close(self, grace=10):
        """Wait for the program to leave, end it if it does not, and return its exit status."""
        end = time.monotonic() + grace
        while self.process.poll() is None and time.monotonic() < end:
            self.pause(0.2)
        if self.process.poll() is None:
            self.process.kill()
        os.close(self.fd)
        return self.process.wait()
