import socket
import subprocess
import sys

import pandas as pd
import psutil
import pytest

import tabstudio as ts
from tabstudio.cluster.connection import Cluster
from tabstudio.sources.samples import orders
from tabstudio.synthesis import generation
from tabstudio.tasks.training import PretrainAndExplore
from tests import histories
from tests.processes import run_first_in_steps, until

SEARCH = ts.Searching(top=3, depth=1, budget=400)
TRAINING = ts.Pretraining(encoder="none", epochs=12, device="cpu")


def test_search_and_sampling_equal_the_local_results_though_a_worker_is_killed(cluster, shop, monkeypatch, tmp_path):
    monkeypatch.setattr(generation, "BATCH", 300)
    synthesizer, drawing, killed = ts.fit_synthesizer(shop), ts.Drawing(rows=1_800, seed=4), tmp_path / "killed"
    map_there = Cluster.map

    def map_with_a_death(self, work, *arguments, **options):
        def dying_once(shared, item):
            if not killed.exists():
                killed.write_text(psutil.Process().cmdline()[0])
                psutil.Process().kill()
            return work(shared, item)

        return map_there(self, dying_once, *arguments, **options)

    with ts.on_cluster(cluster.address):
        search = ts.search_features(shop, "total", SEARCH)
        monkeypatch.setattr(Cluster, "map", map_with_a_death)
        drawn = ts.synthesize(synthesizer, drawing)
        rows = drawn.table().rows
    assert killed.read_text().startswith("ray::")
    here = ts.search_features(shop, "total", SEARCH)
    assert search.recipe.features and (search.recipe, search.findings.funnel) == (here.recipe, here.findings.funnel)
    pd.testing.assert_frame_equal(rows, (local := ts.synthesize(synthesizer, drawing)).table().rows)
    assert drawn.validation == local.validation


# A worker kills itself a third of the way through, so that the kill is neither early nor late on any machine.
DYING_ONCE = """
import os, pathlib, psutil
from tabstudio.cluster.connection import Cluster
def train(self, work, *arguments, there=Cluster.train, killed=pathlib.Path({!r})):
    def dying_once(progress, checkpoint):
        def watch(done, stage, /, **figures):
            progress(done, stage, **figures)
            if done > 0.3 and os.environ["RANK"] == "1" and not killed.exists():
                killed.touch()
                psutil.Process().kill()
        return work(watch, checkpoint)
    return there(self, dying_once, *arguments)
Cluster.train = train
"""


def test_a_pretraining_job_reaches_the_local_loss_though_a_worker_is_killed(
    cluster, workspace, wait, tmp_path, monkeypatch
):
    run_first_in_steps(DYING_ONCE.format(str(tmp_path / "killed")), tmp_path, monkeypatch)
    table = workspace.tables.add(orders(1_200), "shop")
    run = workspace.start(
        PretrainAndExplore(table=table.cells, settings=TRAINING, cross_fit=False), table, cluster=cluster.address
    )
    assert wait(run).status == "done" and (tmp_path / "killed").exists(), run.state().message
    there, here = ts.load_model(run.result.model), ts.pretrain(table.learning_rows(), TRAINING)
    first, best = here.info.history[0]["validation"], min(point["validation"] for point in here.info.history)
    assert min(point["validation"] for point in there.info.history) == pytest.approx(best, abs=0.1 * (first - best))
    assert f"--ray {cluster.address}" in str(run.command())


@pytest.mark.slow
def test_a_causal_network_with_soap_reaches_the_local_loss(cluster):
    table, fitting = ts.read(orders(2_500)), ts.Fitting(engine="neural", encoder="none", epochs=8, device="cpu")
    with ts.on_cluster(cluster.address):
        there = ts.fit_synthesizer(table, fitting)
    losses_there, losses_here = (
        [point["validation"] for point in fit.engine.model.info.history]
        for fit in (there, ts.fit_synthesizer(table, fitting))
    )
    assert min(losses_there) == pytest.approx(min(losses_here), abs=0.1 * (losses_here[0] - min(losses_here)))


def test_cancel_stops_the_work_on_the_cluster(cluster, workspace, wait):
    endless = ts.Pretraining(encoder="none", epochs=100_000, device="cpu")
    table = workspace.tables.add(orders(60)[["city", "price"]], "shop")
    run = workspace.start(
        PretrainAndExplore(table=table.cells, settings=endless, cross_fit=False), table, cluster=cluster.address
    )
    try:
        assert wait(run, lambda state: state.curve).stage == "Pretraining on 2 nodes"
        assert cluster.workers("ray::RayTrainWorker")
    finally:
        run.cancel()
    until(lambda: not cluster.workers("ray::RayTrainWorker"), "the workers have stopped", pause=0.5)
    assert run.state().status == "cancelled"


def test_histories_equal_the_local_ones(cluster):
    synthesizer = ts.fit_synthesizer(ts.read(histories.orders_with_lines(60)))
    with ts.on_cluster(cluster.address):
        there = ts.synthesize(synthesizer).table()
    assert there.rows.equals(ts.synthesize(synthesizer).table().rows)


def test_a_closed_port_is_refused_before_the_file_is_read(cli, tmp_path):
    (empty := tmp_path / "empty.csv").touch()  # which reading would refuse
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        code, _, said = cli("synth", empty, "--ray", f"127.0.0.1:{unused.getsockname()[1]}")
    assert code == 2 and said.startswith("The table's rows will be sent") and "No Ray cluster answers" in said


WITH_A_LOST_CONNECTION = """
import sys
from tabstudio.cluster.connection import Cluster
cluster = Cluster(sys.argv[1])
cluster.is_connected = True
cluster._connect().init = lambda: sys.exit("Ray was about to start a cluster")
list(cluster.map(max, 1, [2]))
"""


def test_a_lost_connection_is_one_message_and_starts_no_cluster_here(monkeypatch):
    monkeypatch.delenv("RAY_ENABLE_AUTO_CONNECT")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"ray://127.0.0.1:{server.getsockname()[1]}"
        ended = subprocess.run([sys.executable, "-c", WITH_A_LOST_CONNECTION, address], capture_output=True, text=True)
    assert f"InputError: The connection to the cluster at {address} was lost." in ended.stderr
