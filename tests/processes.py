"""What tests that start processes need, so as not to depend on chance or on the speed of the machine."""

import itertools
import os
import socket
import time
from contextlib import suppress

import pytest

PATIENCE = 600  # seconds; only a test that fails waits so long

# The system gives the ports from 32768 up to any outgoing connection, and Ray uses those under 24000.
_PORTS = range(24_100, 32_700)
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_RUN = os.getppid() if "PYTEST_XDIST_WORKER" in os.environ else os.getpid()
_turns = itertools.count(_RUN * 997 + _WORKER * 200)


def free_port():
    """One that nothing else takes while a server starts on it. Each test process has a stretch of its own."""
    for turn in itertools.islice(_turns, len(_PORTS)):
        with suppress(OSError), socket.create_server(("127.0.0.1", _PORTS[turn % len(_PORTS)])) as probe:
            return probe.getsockname()[1]
    pytest.fail("no port is free")


def until(condition, what, pause=0.02):
    """Wait for a condition, and give its value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(pause)
    return value


def until_listening(port, process):
    def is_listening():
        assert process.poll() is None, "the server has ended"
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    until(is_listening, f"port {port} opens")


def run_first_in_steps(code, folder, monkeypatch):
    """Have the process of each later step of a run begin with `code`."""
    indented = code.replace("\n", "\n    ")
    is_a_step = 'sys.orig_argv[2:3] == ["tabstudio.workspace.worker"] and len(sys.orig_argv) > 4'
    (folder / "sitecustomize.py").write_text(f"import sys\nif {is_a_step}:\n    {indented}")
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
