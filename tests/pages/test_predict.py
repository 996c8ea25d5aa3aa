"""The Predict page shows what belongs to the choices on it, and nothing else."""

import io
import shutil
from codecs import BOM_UTF8
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tabstudio import Finetuning, Pretraining
from tabstudio.model.settings import Evaluation
from tabstudio.table.edits import Edit
from tabstudio.tasks.evaluating import Evaluate
from tabstudio.tasks.inputs import Upload
from tabstudio.tasks.training import PretrainAndExplore
from tabstudio.ui import charts
from tabstudio.workspace.runs import Run
from tests.shapes import subscribers

ROWS = subscribers(np.random.default_rng(0), 120)[["customer id", "contract", "fee", "plan", "churned"]]
SHORT = Pretraining(encoder="none", epochs=1)
QUICKLY = {"finetuning": Finetuning(tuning_epochs=1), "evaluation": Evaluation(cross_fit=False)}
NEW = b"customer id,contract,fee,plan\nA,monthly,soon,gold\nB,yearly,20,basic\n"


@pytest.fixture
def table(workspace, cli):
    ROWS.to_csv("customers.csv", index=False)
    return workspace.tables.add(Upload("customers.csv", Path("customers.csv").read_bytes()), "customers").use_encoder(
        "none"
    )


@pytest.fixture
def tune(table, finished):
    def start(target):
        return finished(Evaluate(table=table.cells, target=target, pretraining=SHORT, **QUICKLY), table)

    return start


def score_new_file(app):
    return app.open("predict", predict="Score a new file").upload("A file of new rows", "new.csv", NEW).click("Predict")


def test_from_a_threshold_to_a_list_a_what_if_and_their_commands(app, tune, succeeds):
    chances = tune("churned").result.predictions.table().rows["p_yes"]
    app.open("predict").set("Threshold from", "Two costs").set("Cost of a miss", 1.5)
    flags = f"threshold of 40.0% flags {(chances >= 0.4).sum() or 'none'} of"
    assert flags in app.text and flags in app.download("Download the report").decode()
    assert "--report model-report.html" in app.command() and "--miss-cost 1.5" in app.command()

    app.open("predict", predict="Ranked list").set("Cost of a miss", 1.5).click("Make the list")
    succeeds(app.command())
    assert Path("predictions.csv").read_bytes() == app.download("Download the predictions").removeprefix(BOM_UTF8)
    listed, shown = pd.read_csv("predictions.csv"), app.test.main.dataframe[0].value
    assert listed["p_yes"].is_monotonic_decreasing and shown["customer id"].tolist() == listed["customer id"].tolist()
    assert shown["reason 1"][0] == f"{listed['reason_1'][0]} ({100 * listed['effect_1'][0]:+.1f} points)".replace(
        "-", "−"
    )
    assert "earlier settings" not in app.text and "earlier settings" in app.set("Reasons for each row", 1).text
    assert "holds 7 of the 120 rows" in app.set("Rows at most", 7).click("Make the list").text

    app.open("predict", predict="What if").set("Only rows where", "plan = basic").set("Columns to change", ["fee"])
    app.set("Amount", 500.0).click("Predict before and after")
    assert "fee raised by 500" in app.text and "outside its real range" in app.text and "not a cause" in app.text
    succeeds(app.command())
    assert Path("what-if.csv").read_bytes() == app.download("Download the rows").removeprefix(BOM_UTF8)


def test_a_table_with_few_labels_says_so_and_lists_the_rows_to_label(app, workspace, finished, succeeds):
    ROWS.assign(churned=ROWS["churned"].where(ROWS.index < 50)).to_csv("part.csv", index=False)
    table = workspace.tables.add(Upload("part.csv", Path("part.csv").read_bytes()), "part").use_encoder("none")
    finished(Evaluate(table=table.cells, target="churned", pretraining=SHORT, **QUICKLY), table)
    assert "also learned from the 70 rows without churned" in app.open("predict").text
    app.open("predict", predict="Label next").set("Rows to label", 8).click("Choose the rows")
    succeeds(app.command())
    assert Path("predictions.csv").read_bytes() == app.download("Download the predictions").removeprefix(BOM_UTF8)
    listed = pd.read_csv("predictions.csv")
    assert len(listed) == 8 and listed["churned"].isna().all()


def test_a_new_files_bad_cells_are_shown_and_stay_in_the_download(app, tune):
    tune("churned")
    shown = score_new_file(app).text
    assert 'Could not read 1 cell of "fee"' in shown and 'never saw the label in 1 cell of "plan"' in shown
    downloaded = pd.read_csv(io.BytesIO(app.download("Download the predictions")))
    assert downloaded.loc[0, ["fee", "plan"]].tolist() == ["soon", "gold"]


def test_nothing_of_another_target_is_shown(app, tune):
    tune("churned")
    assert "chance that churned is yes" in score_new_file(app).text
    assert "fine-tuned for fee" in app.set("Column to predict", "fee").text and "churned" not in app.text
    tune("fee")
    assert "churned" not in app.run().text and not app.test.main.dataframe
    assert "Predicting fee" in app.open("predict", predict="Predict a column").text
    assert "Predicting" not in app.set("Column to predict", "plan").text
    assert "Predicting churned" in app.set("Column to predict", "churned").text


def test_a_new_result_of_a_stale_model_is_stale(app, table, tune):
    tune("churned")
    table.edit({"plan": Edit(included=False)})
    assert "made with a model from before the table or its columns changed" in score_new_file(app).text
    table.edit({"plan": Edit(included=True)})
    assert "Stale" not in app.run().click("Predict").text


def test_a_cancelled_runs_epochs_are_not_taken_over(app, workspace, table, finished, monkeypatch):
    finished(PretrainAndExplore(table=table.cells, settings=SHORT, cross_fit=False), table)
    monkeypatch.setattr(Run, "launch", lambda run: run.update(status="cancelled"))
    workspace.start(PretrainAndExplore(table=table.cells, settings=Pretraining(epochs=9_000)), table)
    workspace.start(Evaluate(table=table.cells, target="fee", finetuning=Finetuning(tuning_epochs=8_000)), table)
    app.open("predict").click("Fine-tune and score")
    task = workspace.runs(table, Evaluate)[0].task
    assert (task.pretraining.epochs, task.finetuning.tuning_epochs) == (1, None)


def test_the_rows_of_a_confusion_cell_have_the_chance_of_their_predicted_label(app, tune, monkeypatch):
    result = tune("plan").result
    predicted, truth = result.predictions.table().rows, result.held_out.table().rows["plan"]
    labels = list(truth.value_counts().index)
    cell = [labels.index(truth[0]), labels.index(predicted["prediction"][0])]
    monkeypatch.setattr(charts, "click", lambda chart, key: cell)
    (shown,) = (grid.value for grid in app.open("predict").test.main.dataframe if "model: prediction" in grid.value)
    first = shown.iloc[0]
    assert first["model: chance of the predicted label"] == predicted.filter(like="p_").iloc[0].max()
    assert first["model: chance of the real label"] == predicted[f"p_{truth[0]}"][0]


@pytest.mark.parametrize("tab", ["Predict a column", "Score a new file", "Fill blanks"])
def test_results_of_the_first_format_are_still_shown(app, tmp_path, monkeypatch, tab):
    folder = shutil.copytree(Path(__file__).parents[1] / "format_1/every_task", tmp_path / "kept")
    monkeypatch.setenv("TABSTUDIO_WORKSPACE", str(folder))
    app.open("predict", predict=tab)
    assert app.test.main.dataframe and not app.errors and "Stale" not in app.text
