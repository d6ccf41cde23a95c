"""Real programs that run beside a test."""

import os
import subprocess
import tempfile
from contextlib import ExitStack, closing, contextmanager

import pytest

from tests.support import require, wait_for


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture
def lock_keyring(monkeypatch):
    """Starts a throw-away keyring on a bus of its own, and gives the function that locks it."""
    require("dbus-daemon", "gnome-keyring-daemon")
    import secretstorage

    def on_bus(action):
        with closing(secretstorage.dbus_init()) as bus:
            return action(bus)

    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())  # short enough for a socket's path
        environment = {"PATH": os.environ["PATH"], "HOME": folder, "XDG_RUNTIME_DIR": folder}
        command = ["dbus-daemon", "--session", "--nofork", "--print-address", f"--address=unix:path={folder}/bus"]
        bus = stack.enter_context(running(*command, env=environment, stdout=subprocess.PIPE, text=True))
        environment["DBUS_SESSION_BUS_ADDRESS"] = address = bus.stdout.readline().strip()
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", address)
        command = ["gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"]
        keyring = stack.enter_context(running(*command, env=environment, stdin=subprocess.PIPE))
        keyring.stdin.write(b"test")
        keyring.stdin.close()
        from jeepney.bus_messages import message_bus

        question = message_bus.NameHasOwner("org.freedesktop.secrets")
        wait_for(lambda: on_bus(lambda bus: bus.send_and_get_reply(question).body[0]))
        yield lambda: on_bus(lambda bus: secretstorage.get_default_collection(bus).lock())
