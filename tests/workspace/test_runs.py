import shutil
import subprocess
import sys
import time

import pytest

from tabstudio import Drawing, Finetuning, Fitting, Pretraining, load_model
from tabstudio.model.settings import Evaluation
from tabstudio.sources.samples import orders
from tabstudio.system import living_process
from tabstudio.table.edits import Edit
from tabstudio.tasks.base import Task
from tabstudio.tasks.evaluating import Evaluate
from tabstudio.tasks.features import SearchFeatures
from tabstudio.tasks.synthesizing import Synthesize
from tabstudio.tasks.training import PretrainAndExplore
from tabstudio.workspace.synthesizing import prepared
from tabstudio.workspace.workspace import Workspace
from tests.processes import run_first_in_steps, until


def pretraining(table, epochs):
    settings = Pretraining(encoder="none", epochs=epochs, device="cpu")
    return PretrainAndExplore(table=table.cells, settings=settings, cross_fit=False)


@pytest.fixture
def table(workspace):
    table = workspace.tables.add(orders(200), "orders")
    yield table
    workspace.delete(table.id)


def family(run):
    supervisor = run.process()
    return [supervisor, *supervisor.children()]


def has_a_step(state):
    return state.status == "running" and state.stage != "Starting"


def until_dead(processes):
    until(lambda: not any(living_process(process.pid) for process in processes), "the processes have ended")


def test_a_job_killed_at_many_points_resumes_to_the_same_model(workspace, table, wait, tmp_path, monkeypatch):
    task = pretraining(table, 60)
    whole = workspace.start(task, table)
    assert wait(whole).status == "done"
    # However late a kill comes, it finds the step alive.
    lingering = "import atexit, os, time\nif 'LINGER' in os.environ: atexit.register(time.sleep, 3600)"
    run_first_in_steps(lingering, tmp_path, monkeypatch)
    monkeypatch.setenv("LINGER", "1")
    run = workspace.start(task, table)
    for number, point in enumerate([-1, 0.02, 0.15, 0.3, 0.849, 0.96]):
        # Until the step has spoken, `done` is that of the try before.
        wait(run, lambda state, point=point: point < 0 or (state.done > point and has_a_step(state)))
        processes = family(run)
        # The supervisor, the step, or both. Whichever is left must notice.
        for victim in [processes, processes[:1], processes[-1:]][number % 3]:
            victim.kill()
        until_dead(processes)
        run, finished = Workspace(workspace.folder).runs(table, Task)
        assert (run.state().status, finished.state().status) == ("interrupted", "done")
        assert ("out of memory" in run.state().message) == (number % 3 == 2)
        if point == 0.96:
            monkeypatch.delenv("LINGER")
        run.launch()
    assert wait(run).status == "done"
    weights = [(each.folder / "model/weights.safetensors").read_bytes() for each in (run, whole)]
    assert weights[0] == weights[1] and load_model(run.folder / "model").names


@pytest.mark.parametrize("delay", [0.0, 0.03, 0.07, 0.15, 0.4])
def test_an_app_killed_while_it_writes_leaves_a_whole_workspace(workspace, table, delay):
    code = f"""
from tabstudio.workspace.workspace import Workspace
from tabstudio.table.edits import Edit
from tabstudio.sources.samples import orders
tables = Workspace({str(workspace.folder)!r}).tables
print(flush=True)
for n in range(10**9):
    tables.get({table.id!r}).edit({{"city": Edit(description=str(n)), "price": Edit(description=str(n))}})
    if n % 10 == 9:
        tables.add(orders(50)[["city", "price"]], "more")
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as app:
        app.stdout.readline()
        time.sleep(delay)
        assert app.poll() is None
        app.kill()
    tables, faults = Workspace(workspace.folder).tables.all()
    assert not faults and all(len(t.learning_rows()) == t.info.schema.size for t in tables)
    rows = tables[0].rename("still editable").learning_rows()
    assert rows.column("city").description == rows.column("price").description


def test_jobs_queue_and_can_be_cancelled(workspace, table, wait):
    first = workspace.start(pretraining(table, 50_000), table)
    wait(first, lambda state: state.status == "running")
    copy = Synthesize(table=table.cells, fitting=Fitting(engine="copula"), drawing=Drawing(rows=100))
    second = workspace.start(copy, table)
    assert wait(second, lambda state: state.stage.startswith("Waiting")).status == "queued"
    first.cancel()
    assert (first.state().status, wait(second).status) == ("cancelled", "done")
    assert len(second.result.rows) == 100 and prepared(workspace, table, copy)[0].same_fit == second.result.fit
    edited = table.edit({"city": Edit(included=False)})
    assert second.is_stale(edited) and not second.is_stale(table)
    assert prepared(workspace, edited, copy)[0].same_fit is None


def test_deleting_a_table_stops_its_job(workspace, table, wait):
    run = workspace.start(pretraining(table, 50_000), table)
    wait(run, lambda state: bool(state.curve))
    processes = family(run)
    workspace.delete(table.id)
    until_dead(processes)
    assert workspace.tables.all() == ([], {}) and not workspace.runs(table, Task)


def test_a_failure_is_a_message(workspace, table, wait):
    state = wait(workspace.start(SearchFeatures(table=table.cells, target="order"), table))
    assert state.status == "failed" and "of kind identifier" in state.message


def test_evaluation_holds_out_the_latest_rows(table, finished):
    task = Evaluate(
        table=table.cells,
        target="price",
        pretraining=Pretraining(encoder="none", epochs=20),
        finetuning=Finetuning(tuning_epochs=20),
        evaluation=Evaluation("time", "placed"),
    )
    result = finished(task, table).result
    scores = result.comparison.scores
    assert max(scores["Model"]["RMSE"], scores["LightGBM"]["RMSE"]) < scores["Constant guess"]["RMSE"]
    assert result.held_out.table().rows["order"].tolist() == orders(200)["order"][160:].tolist()


def test_a_workspace_can_be_moved_with_its_runs(workspace, table, finished, tmp_path):
    run = finished(Synthesize(table=table.cells, fitting=Fitting(engine="copula")), table)
    rows = run.result.rows.table().rows
    moved = Workspace(shutil.copytree(workspace.folder, tmp_path / "elsewhere"))
    workspace.delete(table.id)
    (again,) = moved.runs(moved.tables.get(table.id), Synthesize)
    again.launch()
    assert again.state().status == "done" and again.result.rows.table().rows.equals(rows)
