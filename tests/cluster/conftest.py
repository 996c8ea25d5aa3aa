import importlib.util
import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.processes import PATIENCE, free_port, until_listening

# Ray would report usage, and find its own address by opening a socket to a public one.
LOOPBACK_ONLY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "off",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RES_OPTIONS": "attempts:0",  # torch would ask the name server about the loopback address
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
}
# At Ray's own low priority, the other tests would starve its workers.
ON_NODES = {"GRPC_ENABLE_FORK_SUPPORT": "0", "RAY_worker_niceness": "0"}
# On a busy machine, a process of Ray's needs longer to start than Ray waits for it.
ON_NODES |= dict.fromkeys(
    (
        "RAY_CLIENT_SERVER_CHECK_CHANNEL_TIMEOUT_S",
        "RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S",
        "RAY_worker_register_timeout_seconds",
    ),
    str(PATIENCE),
)


class Nodes:
    def __init__(self, home):
        # Without this file, Ray asks the clouds' metadata addresses where it runs, even with usage statistics off.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        self.port = free_port()
        self.address = f"ray://127.0.0.1:{self.port}"
        self.process = psutil.Popen(
            [sys.executable, Path(__file__).with_name("nodes.py"), str(self.port)],
            env=os.environ | {"HOME": str(home), "RAY_TMPDIR": str(home)} | ON_NODES,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def wait_until_ready(self):
        assert b"ready\n" in self.process.stdout, "the cluster did not start"
        until_listening(self.port, self.process)

    def workers(self, name):
        """The processes of these nodes whose title has `name`."""
        found = []
        for process in self.process.children(recursive=True) if self.process.poll() is None else ():
            with suppress(psutil.Error):
                found += [process] * (name in " ".join(process.cmdline()[:1]))
        return found

    def stop(self):
        for process in [*self.workers(""), self.process]:
            with suppress(psutil.Error):
                process.kill()
        self.process.communicate()


@pytest.fixture(scope="module")
def cluster():
    if not importlib.util.find_spec("ray"):  # Ray reads its settings on import, so it is not imported yet
        pytest.skip("Ray is not installed")
    # pytest's own folders are too deep for a socket's name.
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        for name, value in (
            LOOPBACK_ONLY | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        ).items():
            patch.setenv(name, value)
        nodes = Nodes(Path(home))
        try:
            nodes.wait_until_ready()
            yield nodes
        finally:
            nodes.stop()
