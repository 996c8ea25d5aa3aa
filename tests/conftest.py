import gc
import os
import time

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

import tabstudio
from tabstudio.cli import main
from tabstudio.sources.samples import SAMPLES, orders
from tabstudio.workspace import stages
from tabstudio.workspace.runs import Run
from tabstudio.workspace.worker import Reporter
from tabstudio.workspace.workspace import Workspace

# The tests run in several processes, and OpenMP crawls when threads outnumber cores.
os.environ["OMP_NUM_THREADS"] = "1"
gc.set_threshold(50_000)  # with torch loaded, each full collection is slow
settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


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
def finished(workspace, monkeypatch):
    """Runs a job's stages in this process, which spares each of them its imports."""

    def launch(run):
        for stage in run.order.job.needed_stages():
            getattr(stages, stage)(run, run.order.job, Reporter(run))
        run.update(status="done", done=1)

    monkeypatch.setattr(Run, "launch", launch)
    return workspace.start


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in a scratch folder, and gives its exit code, output and messages."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        code = main(list(map(str, words)))
        return code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def wait():
    def until(run, condition=lambda state: not state.is_active):
        for _ in range(12_000):
            if condition(state := run.state()) or not state.is_active:
                return state
            time.sleep(0.02)
        pytest.fail(f"the run is stuck at {state}")

    return until
