"""Each task gives the same result in the app and through the command that the app shows for it."""

import io
import json
import re
from codecs import BOM_UTF8
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from tabstudio import Field, Outline, Pretraining, Reading, load_rules
from tabstudio.sources.samples import orders
from tabstudio.tasks.evaluating import Evaluate
from tabstudio.tasks.inputs import Upload
from tabstudio.tasks.tables import Describe
from tabstudio.tasks.training import Pretrain, PretrainAndExplore, PretrainTogether
from tabstudio.ui import state


def weights(folder):
    return (Path(folder) / "weights.safetensors").read_bytes()


@pytest.fixture
def pretrained(app, workspace, table):
    app.open("pretrain").set("Epochs", 3).set("Seed", 7).set("Cross-fit the relations", False).click("Pretrain")
    return workspace.runs(table, Pretrain)[0]


def test_pretraining(app, pretrained, succeeds):
    succeeds(app.command())
    assert weights("model") == weights(pretrained.result.model)
    relations = json.loads(
        succeeds("relations shop.csv --columns columns.json --model model --no-cross-fit --json").out
    )
    assert relations == pretrained.result.relations.over(list(orders(1)))


def test_a_base(app, workspace, table, succeeds, monkeypatch):
    monkeypatch.setattr("tabstudio.model.together.ROWS", 60)
    monkeypatch.setattr("tabstudio.ui.bases.Pretraining", partial(Pretraining, epochs=2))
    workspace.tables.add(orders(60, seed=2)[["city", "country", "price"]], "other")
    app.test.session_state["table id"] = table.id
    app.open("pretrain").set("Or make a base from several tables", [each.id for each in workspace.tables.all()[0]])
    app.click("Pretrain a base")
    (run,) = workspace.runs(None, PretrainTogether)
    succeeds(app.set("Start this table from", str(run.result.base)).command())
    assert weights("base") == weights(run.result.base)


def test_starting_from_another_tables_model(app, workspace, table, finished, succeeds):
    other = workspace.tables.add(orders(60, seed=2)[["city", "country", "price"]].add_prefix("old "), "last month")
    once = Pretraining(encoder="none", epochs=1)
    earlier = finished(PretrainAndExplore(table=other.cells, settings=once, cross_fit=False), other)
    app.test.session_state["table id"] = table.id
    app.open("pretrain").set("Start this table from", str(earlier.result.model))
    app.set("Epochs", 1).set("Cross-fit the relations", False).click("Pretrain")
    said = succeeds(app.command()).said
    sentence = workspace.runs(table, Pretrain)[0].result.start.sentence
    assert '"city" as "old city"' in sentence and sentence in app.text and sentence in said
    assert "--start" in app.open("predict").text
    workspace.delete(other.id)
    assert "--start" not in app.run().text


def test_the_sidebars_device_serves_the_task_and_its_command(app, workspace, table):
    assert "CPU" in app.run().test.sidebar.selectbox(key=state.DEVICE).options

    def command_of(button):
        # AppTest draws no sidebar beside a page, and the value of a widget that is not drawn lasts for one run.
        app.test.session_state[state.DEVICE] = "cpu"
        return app.click(button).command()

    app.open("pretrain").set("Epochs", 1).set("Cross-fit the relations", False)
    assert "--device cpu" in command_of("Pretrain")
    app.open("predict", predict="Surprising cells")
    assert "--device cpu" in command_of("Find surprising cells")


def test_scoring_and_then_predicting_a_new_file(app, workspace, table, pretrained, succeeds):
    app.open("predict").set("Column to predict", "price").set("Hold out", "time").set("Fine-tuning epochs", 2)
    printed = json.loads(succeeds(app.click("Fine-tune and score").command(), "--json").out)
    assert printed["scores"] == workspace.runs(table, Evaluate)[0].result.comparison.scores

    new = orders(9, seed=5).drop(columns=["price", "city"]).to_csv(index=False, sep=";").encode()
    app.open("predict", predict="Score a new file").upload("A file of new rows", "new.csv", new).click("Predict")
    succeeds(app.command())
    assert Path("predictions.csv").read_bytes() == app.download("Download the predictions").removeprefix(BOM_UTF8)


def test_filling_blanks(app, pretrained, succeeds):
    app.open("predict", predict="Fill blanks").set("Seed", 3).click("Fill the blanks")
    succeeds(app.command())
    assert Path("filled.csv").read_bytes() == app.download("Download the filled table").removeprefix(BOM_UTF8)


def test_surprising_cells(app, pretrained, succeeds):
    succeeds(app.open("predict", predict="Surprising cells").click("Find surprising cells").command())
    assert Path("surprises.csv").read_bytes() == app.download("Download the list").removeprefix(BOM_UTF8)


def test_a_feature_search(app, table, succeeds):
    succeeds(app.open("features").set("Column to predict", "total").set("Order", 1).click("Search").command())
    assert Path("widened.csv").read_bytes() == app.download("Download the widened table").removeprefix(BOM_UTF8)
    assert json.loads(Path("recipe.json").read_bytes()) == json.loads(app.download("Recipe"))


def test_finding_rules(app, table, succeeds):
    succeeds(app.open("synthesize", synthesize="Rules").command())
    assert load_rules("rules.json").rules == table.rules().rules


def assert_same_synthesis(app, succeeds):
    app.click("Generate")
    assert not app.errors
    line = app.command()
    succeeds(line)
    assert Path("synthetic.csv").read_bytes() == app.download("Download the rows").removeprefix(BOM_UTF8)
    assert (
        Path("report.html").read_text().replace(line.split()[1], "shop") == app.download("Download the report").decode()
    )
    return line, pd.read_csv("synthetic.csv")


def test_synthesis_and_again_from_the_same_fit(app, table, succeeds):
    assert_same_synthesis(app.open("synthesize"), succeeds)
    app.set("Rows", 40).set("Rebalance", "returned").set("Seed", 4)
    _, rows = assert_same_synthesis(app, succeeds)
    assert rows["returned"].value_counts().tolist() == [20, 20]


def test_synthesis_with_the_pretrained_model(app, pretrained, succeeds):
    line, _ = assert_same_synthesis(app.open("synthesize").set("Engine", "neural").set("Epochs", 1), succeeds)
    assert "--model" in line


def test_completing_a_partial_table(app, table, succeeds):
    app.open("synthesize").upload("Complete the rows of a partial table", "mine.csv", b"city,price\nLyon,9.5\nGraz,\n")
    line, rows = assert_same_synthesis(app, succeeds)
    assert "--complete partial.csv" in line and rows["country"].tolist() == ["France", "Austria"]


def test_pooling_rare_labels(app, table, succeeds):
    real = orders(160)
    real.loc[[5, 6], ["city", "country"]] = ["Tromsø", "Norway"]
    real.to_csv("shop.csv", index=False)
    table.reload(Upload("shop.csv", Path("shop.csv").read_bytes()), Reading())
    app.open("synthesize").set("Rows", 2000).set("Pool labels rarer than", 3)
    _, rows = assert_same_synthesis(app, succeeds)
    assert "Other" in set(rows["city"]) and not re.search("Tromsø|Norway", rows.to_csv() + app.text)


def test_a_table_that_came_from_no_file(app, workspace, succeeds):
    workspace.tables.add(orders(100), "shop")
    line, _ = assert_same_synthesis(app.open("synthesize").set("Engine", "copula"), succeeds)
    assert line.startswith("synth table.csv")


def test_inventing(app, workspace, succeeds):
    fields = Field("animal", "label", values="cat, dog"), Field("age", "whole number", values="1 to 9")
    workspace.keep_outline(Outline("pets", fields))
    app.open("invent").set("Rows", 30).click("Invent the rows")
    succeeds(app.command())
    assert Path("invented.csv").read_bytes() == app.download("Download the rows").removeprefix(BOM_UTF8)
    assert len(pd.read_csv(io.BytesIO(app.download("Download the rows")))) == 30


def test_drafting_descriptions(app, workspace, succeeds):
    table = workspace.tables.add(orders(30)[["city", "price"]], "table")
    app.open("columns").set("Language model", "HuggingFaceTB/SmolLM2-135M-Instruct")
    printed = succeeds(app.click("Draft the missing descriptions").command()).out
    assert json.loads(printed) == workspace.runs(table, Describe)[0].result.drafts
