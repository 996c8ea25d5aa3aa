"""What a release stored opens in every later one. Never write these fixtures again: add newer ones beside them."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.privacy.differential.spending import Spending
from tabstudio.storage.formats import VERSION
from tabstudio.tasks.base import Task
from tabstudio.tasks.results import Document, Rows
from tabstudio.tasks.synthesizing import Synthesize
from tabstudio.tasks.training import Pretrain, PretrainAndExplore
from tabstudio.workspace.synthesizing import has_rules_of
from tabstudio.workspace.workspace import Workspace

TESTS = Path(__file__).parent


@pytest.fixture(params=range(1, VERSION + 1), ids="format {}".format)
def stored(request):
    return TESTS / f"format_{request.param}"


def opened(folder, tmp_path):
    workspace = Workspace(shutil.copytree(folder, tmp_path / "copy"))
    (table,), faults = workspace.tables.all()
    assert not faults
    return workspace, table


def every_run(workspace, table):
    runs = [*workspace.runs(table, Task), *workspace.runs(None, Task)]
    assert len(runs) == len(list((workspace.folder / "runs").glob("*-*")))
    return runs


def read_whole(result):
    """The names of the parts that a result has, each of which is read."""
    names = set()
    for name, part in ((name, part) for kind in type(result).__mro__ for name, part in vars(kind).items()):
        if isinstance(part, Document) and (result.folder / part.format.file_name).exists():
            assert getattr(result, name) is not None
            names.add(name)
        if isinstance(part, Rows) and (result.folder / f"{part.name}.parquet").exists():
            assert len(getattr(result, name).table()) == len(getattr(result, name)) > 0
            names.add(name)
    return names


PARTS = {
    "explore": {"history", "relations", "held_back", "mapped_rows", "map"},
    "evaluate": {"held_out", "predictions", "comparison"},
    "predict": {"rows", "absent"},
    "impute": {"rows", "marks", "counts"},
    "surprises": {"rows", "searched"},
    "try feature": {"findings", "offered"},
    "synth": {"rows", "report"},
    "describe": {"drafts"},
    "draft schema": {"outline"},
    "invent": {"rows", "findings"},
}
PARTS_SINCE_FORMAT_2 = {
    "evaluate": PARTS["evaluate"] | {"drivers"},
    "predict": PARTS["predict"] | {"file_check", "reading_notes", "listed"},
    "whatif": {"rows", "effect"},
}


def test_every_kind_of_run_opens_whole(stored, tmp_path):
    workspace, table = opened(stored / "every_task", tmp_path)
    runs = every_run(workspace, table)
    assert {run.state().status for run in runs} == {"done", "failed", "cancelled"}
    done = [run for run in runs if run.state().status == "done"]
    parts = PARTS if stored.name == "format_1" else PARTS | PARTS_SINCE_FORMAT_2
    assert {run.info.task_name for run in done} >= set(parts)
    for run in done:
        assert read_whole(run.result) >= parts.get(run.info.task_name, set())
        assert all(use.path.exists() for use in run.task.inputs())
    for command in filter(None, (run.command() for run in runs)):
        assert all(make() for make in command.attachments.values())
    assert not any(run.is_stale(table) for run in workspace.runs(table, Task))
    assert table.rules() and workspace.last_table_id() == table.id
    assert all(has_rules_of(run, table) for run in workspace.runs(table, Synthesize))


@pytest.mark.parametrize("version", range(2, VERSION + 1), ids="format {}".format)
def test_a_database_opens_with_its_links_and_its_run(version, tmp_path):
    workspace = Workspace(shutil.copytree(TESTS / f"format_{version}/with_database", tmp_path / "copy"))
    (database,), faults = workspace.databases.all()
    (run,) = workspace.runs(database, Task)
    assert not faults and database.is_as_in(run.task) and database.info.links.lookups == ("products",)
    assert read_whole(run.result) == {"names", "links", "report"}
    assert run.result.tables().keys() == database.read().tables.keys()


def test_a_stopped_run_goes_on_from_its_checkpoint(stored, tmp_path, at_once):
    workspace, table = opened(stored / "every_task", tmp_path)
    (run,) = (run for run in workspace.runs(table, Pretrain) if run.state().status == "cancelled")
    before = run.state().curve
    run.launch()
    assert run.state().status == "done"
    assert [point["validation"] for point in run.result.history[:2]] == [point["validation"] for point in before[:2]]


@pytest.mark.parametrize("engine", ["trees", "copula", "neural", "language"])
def test_a_kept_fit_draws_valid_rows(stored, engine):
    synthesizer = ts.load_synthesizer(stored / "fits" / engine)
    rows = ts.synthesize(synthesizer, ts.Drawing(rows=8)).table()
    assert len(rows) == 8 and not any(finding.left for finding in ts.validate(rows, synthesizer.info.rules))


def test_a_kept_fit_of_a_pretrained_model_draws_rows():
    synthesizer = ts.load_synthesizer(TESTS / "format_2/fits/pretrained")
    assert not synthesizer.info.notes and len(ts.synthesize(synthesizer, ts.Drawing(rows=8)).table()) == 8


@pytest.mark.parametrize("engine", ["trees", "copula"])
def test_a_kept_fit_draws_what_it_drew(stored, engine):
    """Cell for cell, but for what takes the place of a refused row, which is not the fit's to say."""
    synthesizer = ts.load_synthesizer(stored / "fits" / engine)
    generation = ts.synthesize(synthesizer, ts.Drawing(rows=20))
    rows = generation.table().rows
    refused = sum(finding.repairs.get("drawn again", 0) for finding in generation.validation.findings)
    expected = ts.read(stored / f"fits/{engine}.csv", like=synthesizer.columns).rows
    learned = [name for name in rows if name not in synthesizer.info.plan.made_up_names]
    assert len(rows[learned].merge(expected[learned])) >= max(15, 20 - refused)


@pytest.mark.parametrize("version", range(2, VERSION + 1), ids="format {}".format)
@pytest.mark.parametrize("name", ["ledger", "orders", "prices"])
def test_a_kept_fit_of_histories_draws_what_it_drew(version, name):
    synthesizer = ts.load_synthesizer(TESTS / f"format_{version}/fits/{name}")
    rows = ts.synthesize(synthesizer, ts.Drawing(rows=30)).table()
    expected = ts.read(TESTS / f"format_{version}/fits/{name}.csv", like=synthesizer.columns)
    pd.testing.assert_frame_equal(rows.rows, expected.rows, rtol=1e-3)


@pytest.mark.parametrize("version", range(2, VERSION + 1), ids="format {}".format)
def test_a_fit_keeps_its_mixture_network_and_a_report_its_advice(version, tmp_path):
    stored = TESTS / f"format_{version}"
    synthesizer = ts.load_synthesizer(stored / "fits/mixture")
    rows = ts.synthesize(synthesizer, ts.Drawing(rows=20)).table().rows
    assert synthesizer.engine.models[-1].mixture
    assert len(rows.merge(ts.read(stored / "fits/mixture.csv", like=synthesizer.columns).rows)) >= 15

    workspace, table = opened(stored / "with_advice", tmp_path)
    (run,) = workspace.runs(table, Synthesize)
    assert run.result.report.better_engine.engine == "trees"


@pytest.mark.parametrize("version", range(2, VERSION + 1), ids="format {}".format)
def test_a_report_on_histories_opens(version, tmp_path):
    workspace, table = opened(TESTS / f"format_{version}/with_histories", tmp_path)
    (run,) = workspace.runs(table, Synthesize)
    assert run.result.report.histories and run.result.report.verdict[1].heading == "Valid"


@pytest.mark.parametrize("version", range(2, VERSION + 1), ids="format {}".format)
def test_a_private_fit_draws_what_it_drew_and_a_table_knows_what_it_has_spent(version, tmp_path):
    stored = TESTS / f"format_{version}"
    synthesizer = ts.load_synthesizer(stored / "fits/private")
    rows = ts.synthesize(synthesizer, ts.Drawing(rows=30)).table().rows
    expected = ts.read(stored / "fits/private.csv", like=synthesizer.columns).rows
    assert (synthesizer.guarantee.epsilon, synthesizer.guarantee.entity) == (5, "order")
    assert (rows["city"] == expected["city"]).mean() > 0.8  # the estimate's last digits depend on the processor

    workspace, table = opened(stored / "with_a_budget", tmp_path)
    (run,) = workspace.runs(table, Synthesize)
    assert run.result.report.verdict[2].heading == "Differentially private"
    assert Spending(run.task.spending).budgets == [(5, 1e-6)] and run.task.spending.is_relative_to(workspace.folder)


@pytest.mark.parametrize("version", range(2, VERSION + 1), ids="format {}".format)
def test_a_model_keeps_its_start(version):
    model = ts.load_model(TESTS / f"format_{version}/with_a_start", "cpu")
    rows = ts.read(TESTS / f"format_{version}/with_a_start.csv", like=model.columns)
    assert model.info.start.matches == {"town": "city", "price": "price"}
    assert ts.predict(model.start, rows, "price").numbers("prediction") == pytest.approx(
        rows.numbers("prediction"), 1e-3
    )


def test_a_fit_can_be_saved_over_one_that_was_kept(stored, tmp_path):
    folder = shutil.copytree(stored / "fits/trees", tmp_path / "fit")
    (folder / "notes.txt").write_text("mine")
    ts.load_synthesizer(stored / "fits/copula").save(folder)
    expected = {"notes.txt", "contents.json", "synthesizer.json", "copula.json", "hashes.safetensors"}
    assert {path.name for path in folder.iterdir()} == expected


def test_every_kind_of_rule_says_what_it_said(stored):
    rules = ts.load_rules(stored / "every_rule.json")
    assert list(map(str, rules.rules)) == (stored / "every_rule.txt").read_text().splitlines()


def test_the_schema(stored):
    rules = ts.load_outline(stored / "schema.json").checked_rules()
    assert {"total = items × price", "genre is one of crime, poetry"} <= set(map(str, rules.enabled))


def test_the_model_the_recipe_and_the_base_give_what_they_gave(tmp_path):
    stored = TESTS / "format_1"
    workspace, table = opened(stored / "workspace", tmp_path)
    runs = {run.info.task_name: run for run in every_run(workspace, table)}
    real, expected = table.learning_rows(), json.loads((stored / "expected.json").read_text())
    assert (len(real), real.column("price").description) == (120, "Price of one item")
    rows = real.take(slice(5))
    (model,) = (run.result.model for run in workspace.runs(table, PretrainAndExplore))
    predicted = ts.predict(ts.load_model(model, "cpu"), rows, "price").rows
    pd.testing.assert_frame_equal(predicted, pd.DataFrame(expected["predicted"]), rtol=1e-3)
    widened = ts.transform(rows, runs["features"].result.offered).rows
    pd.testing.assert_frame_equal(widened.drop(columns=rows.names), pd.DataFrame(expected["features"]))
    untrained = ts.pretrain(real, ts.Pretraining(start=str(stored / "base"), epochs=0, device="cpu"))
    predicted = ts.predict(untrained, real.take(slice(3)), "price").rows["prediction"]
    assert predicted.tolist() == pytest.approx([17.209, 20.59, 20.051], rel=1e-3)
