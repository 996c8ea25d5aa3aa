import gc
import os
import shlex
import sys
import time
from collections import namedtuple

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

import tabstudio
from tabstudio.cli.entry import main
from tabstudio.sources.samples import SAMPLES, orders
from tabstudio.workspace import worker
from tabstudio.workspace.runs import Run
from tabstudio.workspace.workspace import Workspace
from tests.processes import PATIENCE

# The tests run in several processes, and OpenMP crawls when threads outnumber cores.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # a cluster that Ray started by itself would not keep to loopback
gc.set_threshold(50_000)  # with torch loaded, each full collection is slow
settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

Printed = namedtuple("Printed", "out said")
MAIN = sys.modules["__main__"]


def pytest_collection_modifyitems(items):
    """Files of long tests come first, so that no core is idle at the end."""
    long = ("tests/browser", "tests/cluster", "tests/workspace/test_runs", "tests/test_formats", "tests/test_long")
    items.sort(key=lambda item: not item.nodeid.startswith(long))


@pytest.fixture(autouse=True)
def own_main_module():
    """Streamlit leaves a page's script as the main module, which any process that is spawned later would run."""
    sys.modules["__main__"] = MAIN


@pytest.fixture(scope="session")
def shop():
    return tabstudio.read(orders(1200), columns=SAMPLES["Orders"].descriptions)


@pytest.fixture(scope="session")
def shop_model(shop, tmp_path_factory, worker_id):
    """Trained by whichever test process first needs it."""
    own = tmp_path_factory.getbasetemp()
    folder = (own if worker_id == "master" else own.parent) / "shop-model"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            tabstudio.pretrain(shop, tabstudio.Pretraining(epochs=25, device="cpu")).save(folder)
    return tabstudio.load_model(folder, "cpu")


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


@pytest.fixture
def at_once(monkeypatch):
    """Runs are worked off in this process as they are started, which spares each step its imports."""

    def launch(run):
        run.update(status="running", message="")
        if all(worker.work(run, number) for number in range(len(run.task.steps()))):
            run.update(status="done", done=1)

    monkeypatch.setattr(Run, "launch", launch)


@pytest.fixture
def finished(workspace, at_once):
    """Like `workspace.start`, but the run is done when it returns."""

    def start(*arguments):
        run = workspace.start(*arguments)
        assert run.state().status == "done", run.state().message
        return run

    return start


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in a scratch folder, and gives its exit code, output and messages."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        code = main(list(map(str, words)))
        return code, *capsys.readouterr()

    return run


@pytest.fixture
def succeeds(cli):
    """Runs a command line that must end well, and gives its output and its messages."""

    def run(line, *more_words):
        code, out, said = cli(*shlex.split(line), *more_words)
        assert code == 0, said
        return Printed(out, said)

    return run


@pytest.fixture
def refused(cli):
    """Runs a command line that must be refused, and gives the message."""

    def run(line, *more_words):
        code, out, said = cli(*shlex.split(line), *more_words)
        assert (code, out) == (2, ""), said
        return said.splitlines()[-1]

    return run


@pytest.fixture
def shop_file(cli):
    orders(400).to_csv("shop.csv", index=False)


@pytest.fixture(scope="session")
def wait():
    """Waits for as long as the run moves. One that is stuck is cancelled, as it would slow the later tests."""

    def until(run, condition=lambda state: not state.is_active):
        last, moved = None, time.monotonic()
        while time.monotonic() - moved < PATIENCE:
            state = run.state()
            if condition(state) or not state.is_active:
                return state
            if state != last:
                last, moved = state, time.monotonic()
            time.sleep(0.05)
        run.cancel()
        pytest.fail(f"the run is stuck at {state}")

    return until
