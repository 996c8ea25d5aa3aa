"""What format 1 stored opens in every later version. Never write these fixtures again: add newer ones beside them."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.features.findings import Findings
from tabstudio.relations.matrices import Relations
from tabstudio.report.figures import Report
from tabstudio.workspace.workspace import Workspace

STORED = Path(__file__).parent / "format_1"


@pytest.fixture
def stored(tmp_path):
    workspace = Workspace(shutil.copytree(STORED / "workspace", tmp_path / "workspace"))
    (table,), faults = workspace.tables.all()
    assert not faults
    return table, {run.order.job.job: run for run in workspace.runs(table.id)}


def test_the_workspace(stored):
    table, runs = stored
    rows = table.learning_rows()
    assert (len(rows), rows.column("price").description) == (120, "Price of one item")
    assert {run.state().status for run in runs.values()} == {"done"}
    assert not any(run.is_stale(table) for run in runs.values())
    assert runs["pretrain"].get("relations", Relations).columns == rows.names
    assert runs["search"].get("findings", Findings).target == "total"
    assert runs["synthesize"].get("report", Report).rows == len(runs["synthesize"].rows("rows")) == 30


def test_the_model_and_the_recipe_give_what_they_gave(stored):
    table, runs = stored
    rows, expected = table.learning_rows().take(slice(5)), json.loads((STORED / "expected.json").read_text())
    predicted = ts.predict(ts.load_model(runs["pretrain"].folder / "model", "cpu"), rows, "price").rows
    pd.testing.assert_frame_equal(predicted, pd.DataFrame(expected["predicted"]), rtol=1e-3)
    widened = ts.transform(rows, ts.load_recipe(runs["search"].folder / "recipe.json")).rows
    pd.testing.assert_frame_equal(widened.drop(columns=rows.names), pd.DataFrame(expected["features"]))


def test_the_rules_and_the_synthesizer(stored):
    table, runs = stored
    rules = ts.load_rules(table.folder / "rules.json")
    assert {"total = quantity × price", "city determines country"} <= set(map(str, rules.enabled))
    rows = ts.synthesize(ts.load_synthesizer(runs["synthesize"].folder / "synthesizer")).table()
    assert len(rows) == 120 and not any(finding.left for finding in ts.validate(rows, rules))


def test_the_schema():
    rules = ts.load_outline(STORED / "schema.json").checked_rules()
    assert {"total = items × price", "genre is one of crime, poetry"} <= set(map(str, rules.enabled))


def test_the_base_gives_what_it_gave(stored):
    rows = stored[0].learning_rows()
    model = ts.pretrain(rows, ts.Pretraining(start=str(STORED / "base"), epochs=0, device="cpu"))
    predicted = ts.predict(model, rows.take(slice(3)), "price").rows["prediction"]
    assert predicted.tolist() == pytest.approx([17.209, 20.59, 20.051], rel=1e-3)
