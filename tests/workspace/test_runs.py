import subprocess
import sys
import time

import psutil
import pytest

from tabstudio import Drawing, Finetuning, Fitting, Pretraining, Searching, load_model
from tabstudio.model.scoring import Comparison
from tabstudio.model.settings import Evaluation
from tabstudio.sources.samples import orders
from tabstudio.table.edits import Edit
from tabstudio.tasks.evaluating import Evaluate
from tabstudio.tasks.features import SearchFeatures
from tabstudio.tasks.synthesizing import Synthesize
from tabstudio.tasks.training import Pretrain
from tabstudio.workspace.workspace import Workspace

ENDLESS = Pretrain(Pretraining(encoder="none", epochs=50_000))
COPY = Synthesize(Fitting(engine="copula"), Drawing(rows=100))


@pytest.fixture
def table(workspace):
    table = workspace.tables.add(orders(200), "orders")
    yield table
    workspace.delete(table.id)


def family(run):
    supervisor = run._process()
    return [supervisor, *supervisor.children()]


def until_dead(processes):
    for _ in range(500):
        if not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in processes):
            return
        time.sleep(0.02)
    pytest.fail("a process lives on")


def test_a_job_killed_at_many_points_resumes_to_the_same_model(workspace, table, wait):
    job = Pretrain(Pretraining(encoder="none", epochs=60, device="cpu"))
    whole = workspace.start(job, table)
    assert wait(whole).status == "done"
    run = workspace.start(job, table)
    for number, point in enumerate([-1, 0.02, 0.15, 0.3, 0.849, 0.96]):
        wait(run, lambda state, point=point: state.done > point and (point < 0 or state.stage != "Starting"))
        processes = family(run)
        # The supervisor, the stage, or both. Whichever is left must notice.
        for victim in [processes, processes[:1], processes[-1:]][number % 3]:
            victim.kill()
        until_dead(processes)
        run, finished = Workspace(workspace.folder).runs(table.id)
        assert (run.state().status, finished.state().status) == ("interrupted", "done")
        assert ("out of memory" in run.state().message) == (number % 3 == 2)
        run.launch()
    assert wait(run).status == "done"
    weights = [(each.folder / "model/weights.safetensors").read_bytes() for each in (run, whole)]
    assert weights[0] == weights[1] and load_model(run.folder / "model").names


@pytest.mark.parametrize("delay", [0.0, 0.03, 0.07, 0.15, 0.4])
def test_an_app_killed_while_it_writes_leaves_a_whole_workspace(workspace, table, delay):
    code = f"""
from tabstudio.workspace.workspace import Workspace
from tabstudio.table.edits import Edit
from tabstudio.table.samples import orders
tables = Workspace({str(workspace.folder)!r}).tables
print(flush=True)
for n in range(1000):
    tables.get({table.id!r}).edit({{"city": Edit(description=str(n)), "price": Edit(description=str(n))}})
    n % 10 == 9 and tables.add(orders(50)[["city", "price"]], "more")
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as app:
        app.stdout.readline()
        time.sleep(delay)
        app.kill()
    tables, faults = Workspace(workspace.folder).tables.all()
    assert not faults and all(len(t.learning_rows()) == t.info.schema.size for t in tables)
    rows = tables[0].rename("still editable").learning_rows()
    assert rows.column("city").description == rows.column("price").description


def test_jobs_queue_and_can_be_cancelled(workspace, table, wait):
    first = workspace.start(ENDLESS, table)
    wait(first, lambda state: state.status == "running")
    second = workspace.start(COPY, table)
    assert wait(second, lambda state: state.stage.startswith("Waiting")).status == "queued"
    first.cancel()
    assert (first.state().status, wait(second).status) == ("cancelled", "done")
    assert len(second.rows("rows")) == 100 and workspace.reusable_fit(table, COPY) == second.id
    assert "synth ./table.csv --engine copula --rows 100" in second.command()
    edited = table.edit({"city": Edit(included=False)})
    assert second.is_stale(edited) and not second.is_stale(table) and workspace.reusable_fit(edited, COPY) is None


def test_deleting_a_table_stops_its_job(workspace, table, wait):
    run = workspace.start(ENDLESS, table)
    wait(run, lambda state: bool(state.curve))
    processes = family(run)
    workspace.delete(table.id)
    until_dead(processes)
    assert workspace.tables.all() == ([], {}) and not workspace.runs(table.id)


def test_a_failure_is_a_message(workspace, table, wait):
    state = wait(workspace.start(SearchFeatures("order", Searching()), table))
    assert state.status == "failed" and "of kind identifier" in state.message


def test_evaluation_holds_out_the_latest_rows(table, finished):
    job = Evaluate(
        "price", Pretraining(encoder="none", epochs=20), Finetuning(tuning_epochs=20), Evaluation("time", "placed")
    )
    run = finished(job, table)
    scores = run.get("comparison", Comparison).scores
    assert max(scores["Model"]["RMSE"], scores["LightGBM"]["RMSE"]) < scores["Constant guess"]["RMSE"]
    assert run.rows("held out").rows["order"].tolist() == orders(200)["order"][160:].tolist()
