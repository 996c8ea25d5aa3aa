import socket
import time

import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.sources.samples import orders
from tabstudio.synthesis import generation
from tabstudio.tasks.training import PretrainAndExplore
from tests import histories

SEARCH = ts.Searching(top=3, depth=1, budget=400)
TRAINING = ts.Pretraining(encoder="none", epochs=12, device="cpu")


def test_search_and_sampling_equal_the_local_results_though_a_worker_is_killed(cluster, shop, monkeypatch):
    monkeypatch.setattr(generation, "BATCH", 300)
    synthesizer, drawing, killed = ts.fit_synthesizer(shop), ts.Drawing(rows=1_800, seed=4), []

    def kill_a_worker(done, stage):
        if done and not killed:
            killed.extend(cluster.workers("ray::_run")[:1])
            for worker in killed:
                worker.kill()

    with ts.on_cluster(cluster.address):
        search = ts.search_features(shop, "total", SEARCH)
        drawn = ts.synthesize(synthesizer, drawing, progress=kill_a_worker)
        rows = drawn.table().rows
    assert killed, "no task was seen on the cluster"
    here = ts.search_features(shop, "total", SEARCH)
    assert search.recipe.features and (search.recipe, search.findings.funnel) == (here.recipe, here.findings.funnel)
    pd.testing.assert_frame_equal(rows, (local := ts.synthesize(synthesizer, drawing)).table().rows)
    assert drawn.validation == local.validation


@pytest.mark.parametrize("is_killed", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_pretraining_job_reaches_the_local_loss_even_if_a_worker_is_killed(cluster, workspace, wait, is_killed):
    table = workspace.tables.add(orders(1_200), "shop")
    run = workspace.start(
        PretrainAndExplore(table=table.cells, settings=TRAINING, cross_fit=False), table, cluster=cluster.address
    )
    assert wait(run, lambda state: state.done > 0.3).stage == "Pretraining on 2 nodes"
    if is_killed:
        cluster.workers("ray::RayTrainWorker")[-1].kill()
    assert (state := wait(run)).status == "done", state.message
    there, here = ts.load_model(run.result.model), ts.pretrain(table.learning_rows(), TRAINING)
    first, best = here.info.history[0]["validation"], min(point["validation"] for point in here.info.history)
    assert min(point["validation"] for point in there.info.history) == pytest.approx(best, abs=0.1 * (first - best))
    assert f"--ray {cluster.address}" in str(run.command())


@pytest.mark.slow
def test_cancel_stops_the_work_on_the_cluster(cluster, workspace, wait):
    endless = ts.Pretraining(encoder="none", epochs=50_000, device="cpu")
    table = workspace.tables.add(orders(300), "shop")
    run = workspace.start(
        PretrainAndExplore(table=table.cells, settings=endless, cross_fit=False), table, cluster=cluster.address
    )
    assert wait(run, lambda state: state.curve).is_active and cluster.workers("ray::RayTrainWorker")
    run.cancel()
    for _ in range(600):
        if not cluster.workers("ray::RayTrainWorker"):
            break
        time.sleep(0.2)
    assert (run.state().status, cluster.workers("ray::RayTrainWorker")) == ("cancelled", [])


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
